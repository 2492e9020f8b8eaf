package optimize

import (
	"slices"

	"github.com/beamcql/beamcql/internal/plan"
)

// rewriteExprs applies rewrite to each expression of a filter or functor, and reports whether it changed any.
func rewriteExprs(n *node, rewrite func(e plan.Expr) plan.Expr) (changed bool) {
	if !is[*plan.Filter](n) && !is[*plan.Functor](n) {
		return false
	}
	n.MapExprs(func(e plan.Expr) plan.Expr {
		rewritten := rewrite(e)
		changed = changed || rewritten.Tree() != e.Tree() || len(rewritten.Columns) != len(e.Columns)
		return rewritten
	})
	return changed
}

func foldConstants(g *graph, n *node, _ plan.Body) bool {
	return rewriteExprs(n, func(e plan.Expr) plan.Expr {
		return e.WithTree(g.fold(e.Tree()))
	})
}

// dropNeedlessReads removes from an expression's Columns those that its tree does not name, unless a bad row depends on
// their being read.
func dropNeedlessReads(g *graph, n *node, _ plan.Body) bool {
	return rewriteExprs(n, func(e plan.Expr) plan.Expr {
		if isReference(e) {
			return e
		}
		uses := countUses(e.Tree(), map[string]int{})
		e.Columns = slices.DeleteFunc(slices.Clone(e.Columns), func(name string) bool {
			return uses[name] == 0 && g.isCheckedAnyway(n.input(), name)
		})
		return e
	})
}

// isCheckedAnyway reports whether a column of n makes the same bad rows whether or not anything after n reads it.
func (g *graph) isCheckedAnyway(n *node, name string) bool {
	for ; g.spend(len(n.Schema)); n = n.input() {
		switch body := n.Body.(type) {
		case *plan.Input:
			return body.Time != nil && slices.Contains(body.Time.Columns, name)
		case *plan.Filter, *plan.Previous:
			if slices.Contains(n.Reads(0, n.input().Schema), name) {
				return true
			}
		case *plan.Functor:
			i := n.Schema.Index(name)
			if i < 0 {
				return false
			}
			e := body.Exprs[i]
			if !isReference(e) {
				return len(e.Columns) == 0 && !g.fails(e.Tree())
			}
			name = e.Tree().Name
		default:
			return false
		}
	}
	return false
}
