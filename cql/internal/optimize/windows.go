package optimize

import (
	"slices"

	"github.com/beamcql/beamcql/internal/plan"
)

// dropIdleWindows removes a window that emits each row as it comes and aggregates nothing.
// The filter still reads the window's columns, so that a NULL clock stays a bad row.
func dropIdleWindows(g *graph, n *node, a *plan.Aggregate) bool {
	w := a.Window
	if len(a.Calls) > 0 || a.Shape != plan.PerRow || w.Batch || w.SortBy != "" || w.Measure == plan.ByChanges || a.Bounds || a.Marks {
		return false
	}
	condition := plan.Expr{CEL: boolean(true).String()}
	if a.Where != "" {
		condition = reference(a.Where)
	}
	unread := names{}.add(a.Carry, condition.Columns).without(slices.Concat(w.Columns(), a.GroupBy))
	condition.Columns = append(condition.Columns, unread...)
	g.insert(n, 0, &plan.Filter{Condition: condition}, n.input().Schema)
	n.Body = projection(n.Schema)
	return true
}

// pushWhereBelowWindows drops the rows that fail WHERE before the window. Under ROWS 2 it must not:
// such a row pushes an older one out.
func pushWhereBelowWindows(g *graph, n *node, a *plan.Aggregate) bool {
	if a.Where == "" || !holdsRowsApart(a.Window) || isFinal(a.Window) { // the last row dates the final batch
		return false
	}
	g.insertFilter(n, 0, reference(a.Where))
	unfiltered := *a
	n.Body, unfiltered.Where = &unfiltered, ""
	return true
}

// holdsRowsApart reports whether no row has a say in when another enters or leaves.
func holdsRowsApart(w plan.Window) bool {
	return w.SortBy == "" && (w.Measure == plan.Unbounded || w.Measure == plan.ByTime || w.Measure == plan.ByRows && w.Size == 0)
}
