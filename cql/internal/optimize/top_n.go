package optimize

import (
	"cmp"
	"slices"

	"github.com/beamcql/beamcql/cql/internal/lower"
	"github.com/beamcql/beamcql/internal/expr/tree"
	"github.com/beamcql/beamcql/internal/plan"
)

// limitNumbers makes a Top-N of an OVER that numbers rows, where a later condition keeps only the first numbers.
func limitNumbers(g *graph, n *node, body plan.Body) bool {
	switch body := body.(type) {
	case *plan.Filter:
		return g.limitByFilter(n, body)
	case *plan.Aggregate:
		return g.limitByWhere(n, body)
	default:
		return false
	}
}

// limitByFilter also drops the conditions that the limit makes true. If nothing else then reads the number, the Top-N
// need not retract a row whose number alone has changed.
func (g *graph) limitByFilter(n *node, f *plan.Filter) bool {
	before := n.input()
	rest := g.applyBounds(n, f.Condition.Tree())
	if n.input() == before {
		return false
	}
	if rest == nil {
		n.remove()
		return true
	}
	condition := plan.ExprOf(rest)
	condition.CQL = f.Condition.CQL
	n.Body = &plan.Filter{Condition: condition}
	return true
}

// limitByWhere handles the WHERE of a window, which a functor before it computes. Under ROWS 2 it must not:
// a row that fails WHERE still pushes an older one out.
func (g *graph) limitByWhere(n *node, a *plan.Aggregate) bool {
	if a.Where == "" || !rowsAreIndependent(a.Window) {
		return false
	}
	for column := a.Where; ; {
		functor, ok := private[*plan.Functor](n)
		if !ok {
			return false
		}
		n = n.input()
		definition := functor.Exprs[n.Schema.Index(column)].Tree()
		if !definition.IsColumn() {
			before := n.input()
			g.applyBounds(n, definition)
			return n.input() != before
		}
		column = definition.Name
	}
}

// applyBounds limits the numbers among n's input that a condition bounds. It returns what must still be tested, or nil.
func (g *graph) applyBounds(n *node, condition *tree.Expr) *tree.Expr {
	args := condition.Args
	switch {
	case condition.Calls("and"):
		left, right := g.applyBounds(n, args[0]), g.applyBounds(n, args[1])
		if left == nil || right == nil {
			return cmp.Or(left, right)
		}
		return lower.Must("and", left, right)
	case condition.Calls("if") && args[2].Calls("null"): // WHERE after a lookup is tested only in the rows that were found
		rest := g.applyBounds(n, args[1])
		if rest == nil {
			return args[0]
		}
		return lower.Guard(args[0], rest)
	}
	column, limit, ok := upperBound(condition)
	if !ok || !g.limitInput(n, column, max(limit, 1)) {
		return condition
	}
	if limit == 1 || limit > 1 && !condition.Calls("=") {
		return nil
	}
	return condition
}

// upperBound recognizes a comparison that holds a column to at most a literal.
func upperBound(condition *tree.Expr) (column string, limit int64, ok bool) {
	if len(condition.Args) != 2 {
		return "", 0, false
	}
	low, high := condition.Args[0], condition.Args[1]
	switch {
	case condition.Calls(">"), condition.Calls(">="), condition.Calls("=") && low.IsLiteral():
		low, high = high, low
	case !condition.Calls("<") && !condition.Calls("<=") && !condition.Calls("="):
		return "", 0, false
	}
	limit, ok = high.Integer()
	if !ok || !low.IsColumn() || limit != int64(int32(limit)) {
		return "", 0, false
	}
	if condition.Calls("<") || condition.Calls(">") {
		limit--
	}
	return low.Name, limit, true
}

// limitInput follows a column of n's input back to the OVER that numbers it, and reports whether there is one.
// If so, n reads a limited copy of that and of the operators in between. Any other readers keep the originals.
func (g *graph) limitInput(n *node, column string, limit int64) bool {
	var between []*node
	for from := n.input(); from.Schema.Index(column) >= 0; from = from.input() {
		switch body := from.Body.(type) {
		case *plan.Analytic:
			if body.Number != column || body.Limit >= 0 || !g.hasRoomFor(1+len(between)) {
				return false
			}
			limited := *body
			limited.Limit = limit
			n.redirect(0, from.inputs[0])
			g.insert(n, 0, &limited, from.Schema).Label = from.Label
			for _, original := range slices.Backward(between) {
				g.insert(n, 0, original.Body, original.Schema).Label = original.Label
			}
			return true
		case *plan.Functor:
			definition := body.Exprs[from.Schema.Index(column)].Tree()
			if !definition.IsColumn() {
				return false
			}
			column = definition.Name
		case *plan.Filter, *plan.Lookup, *plan.Retime:
		default:
			return false
		}
		between = append(between, from)
	}
	return false
}
