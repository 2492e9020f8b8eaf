package optimize

import (
	"slices"

	"github.com/beamcql/beamcql/internal/plan"
)

// rewriteExprs replaces each expression of a filter or functor for which rewrite, given its tree, reports a change.
func (g *graph) rewriteExprs(n *node, rewrite func(e plan.Expr, t *term) (plan.Expr, bool)) (changed bool) {
	apply := func(exprs ...plan.Expr) []plan.Expr {
		exprs = slices.Clone(exprs)
		for i, t := range g.scope(n.input().Schema).readAll(exprs) {
			if e, ok := rewrite(exprs[i], t); ok {
				exprs[i], changed = e, true
			}
		}
		return exprs
	}
	switch body := n.Body.(type) {
	case *plan.Filter:
		n.Body = &plan.Filter{Condition: apply(body.Condition)[0]}
	case *plan.Functor:
		n.Body = &plan.Functor{Exprs: apply(body.Exprs...)}
	}
	return changed
}

func foldConstants(g *graph, n *node, _ plan.Body) bool {
	return g.rewriteExprs(n, func(e plan.Expr, t *term) (plan.Expr, bool) {
		folded := g.fold(t)
		if folded != t {
			e.CEL = folded.String()
		}
		return e, folded != t
	})
}

// dropNeedlessReads takes out of an expression's Columns those that its CEL does not name, where no bad row depends on them.
func dropNeedlessReads(g *graph, n *node, _ plan.Body) bool {
	return g.rewriteExprs(n, func(e plan.Expr, t *term) (plan.Expr, bool) {
		if isReference(e) {
			return e, false
		}
		uses, before := t.uses(map[string]int{}), len(e.Columns)
		e.Columns = slices.DeleteFunc(slices.Clone(e.Columns), func(name string) bool { return uses[name] == 0 && g.isSettled(n.input(), name) })
		return e, len(e.Columns) < before
	})
}

// isSettled reports whether a column of n makes the same bad rows whether or not anything after n reads it.
func (g *graph) isSettled(n *node, name string) bool {
	for ; g.spend(len(n.Schema)); n = n.input() {
		switch body := n.Body.(type) {
		case *plan.Input:
			return body.Time != nil && slices.Contains(body.Time.Columns, name)
		case *plan.Filter, *plan.Previous:
			if slices.Contains(needs(n, 0), name) {
				return true
			}
		case *plan.Functor:
			i := n.Schema.Index(name)
			if i < 0 {
				return false
			}
			e := body.Exprs[i]
			if !isReference(e) {
				return len(e.Columns) == 0 && !g.scope(nil).read(e).fails
			}
			name = e.CEL
		default:
			return false
		}
	}
	return false
}
