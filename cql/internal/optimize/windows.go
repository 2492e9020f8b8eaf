package optimize

import (
	"slices"

	"github.com/beamcql/beamcql/internal/data/types"
	"github.com/beamcql/beamcql/internal/plan"
)

// dropIdleWindows removes a window that emits each row as it arrives and aggregates nothing. A filter in its place
// still reads the window's columns, so that a NULL clock stays a bad row.
func dropIdleWindows(g *graph, n *node, a *plan.Aggregate) bool {
	w := a.Window
	if len(a.Calls) > 0 || a.Shape != plan.PerRow || w.Batch || w.SortBy != "" || w.Measure == plan.ByChanges || a.Bounds || a.TagsEmissions {
		return false
	}
	if g.plan.Settings.EmitUpdates && leadsToExpiries(n, map[*node]bool{}) {
		return false
	}
	condition := alwaysTrue()
	if a.Where != "" {
		condition = whereOf(a)
	}
	unread := names{}.add(a.Carry, condition.Columns).without(slices.Concat(w.Columns(), a.GroupBy))
	condition.Columns = append(condition.Columns, unread...)
	g.insert(n, 0, &plan.Filter{Condition: condition}, n.input().Schema)
	n.Body = projection(n.Schema)
	return true
}

func whereOf(a *plan.Aggregate) plan.Expr {
	return reference(types.Column{Name: a.Where, Type: types.Boolean.Type()})
}

// leadsToExpiries reports whether a window after n slides on row time. When such windows expire rows in the same
// millisecond, their results are ordered by the number of windows before each. Removing an idle window would change
// that order.
func leadsToExpiries(n *node, visited map[*node]bool) bool {
	expires := func(w plan.Window) bool { return w.Measure == plan.ByTime && !w.Batch }
	return slices.ContainsFunc(n.readers, func(reader *node) bool {
		if visited[reader] {
			return false
		}
		visited[reader] = true
		switch body := reader.Body.(type) {
		case *plan.Aggregate:
			if expires(body.Window) && (len(body.Calls) > 0 || body.Shape == plan.PerGroup || body.Window.SortBy != "") {
				return true
			}
		case *plan.Join:
			if slices.ContainsFunc(body.Sides, func(side plan.Side) bool { return expires(side.Window) }) {
				return true
			}
		default:
		}
		return leadsToExpiries(reader, visited)
	})
}

// pushWhereBelowWindows drops the rows that fail WHERE before the window. Under ROWS 2 it must not:
// such a row pushes an older one out.
func pushWhereBelowWindows(g *graph, n *node, a *plan.Aggregate) bool {
	if a.Where == "" || !rowsAreIndependent(a.Window) || isFinal(a.Window) { // the last row dates the final batch
		return false
	}
	g.insertFilter(n, 0, whereOf(a))
	unfiltered := *a
	n.Body, unfiltered.Where = &unfiltered, ""
	return true
}

// rowsAreIndependent reports whether the time that a row spends in a window does not depend on any other row.
func rowsAreIndependent(w plan.Window) bool {
	return w.SortBy == "" && (w.Measure == plan.Unbounded || w.Measure == plan.ByTime || w.Measure == plan.ByRows && w.Size == 0)
}
