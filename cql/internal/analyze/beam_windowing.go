package analyze

// This file gives a query without a window of its own the Beam windows of the PCollections that it reads.

import (
	"slices"

	"github.com/beamcql/beamcql/cql/internal/syntax"
	"github.com/beamcql/beamcql/internal/diag"
	"github.com/beamcql/beamcql/internal/plan"
)

// windowingOf returns the Beam windows that the rows of some nodes are in.
func (a *analyzer) windowingOf(nodes ...*node) plan.Windowing {
	if !slices.ContainsFunc(a.options.Bindings, func(b plan.Binding) bool { return b.Window.Inherited }) {
		return plan.Windowing{}
	}
	known := map[*node]plan.Windowing{}
	var ofAll func(nodes []*node) plan.Windowing
	ofAll = func(nodes []*node) (all plan.Windowing) {
		for _, n := range nodes {
			if _, seen := known[n]; !seen && n != nil {
				known[n] = plan.Windowing{} // so that a cycle of streams ends; it is reported later
				known[n] = ofAll(n.inputs).After(&n.op, a.options.Bindings)
			}
			all = all.With(known[n])
		}
		return all
	}
	return ofAll(nodes)
}

// offerBeamWindow lets the clauses of a query over one source be bound under that source's Beam windows.
// Only then is it known whether the query needs them; see settleBeamWindow.
func (a *analyzer) offerBeamWindow(q *query) {
	if q.joins != nil || q.window.written() {
		return
	}
	if w := a.windowingOf(q.source.node); w.Kept() {
		q.window = window{Window: w.Window, at: q.syntax.At}
	}
}

// settleBeamWindow takes the window back from a query that handles each row alone, so that its rows need not wait.
func (a *analyzer) settleBeamWindow(q *query, shape plan.Shape) {
	readsBounds := slices.ContainsFunc(q.results(), func(t *term) bool { return slices.ContainsFunc(t.Columns(), isBound) })
	spansRows := q.aggregates(shape) || q.ranks() || len(q.lags) > 0 || readsBounds
	switch {
	case q.joins != nil && slices.ContainsFunc(q.joins, func(j *joined) bool { return j.window.Inherited }):
		q.table = false
	case q.window.Inherited && spansRows:
		q.table = false // DISTINCT, ORDER BY and LIMIT act inside each window, as in CQL
	case q.window.Inherited:
		q.window = window{}
	case spansRows && q.joins == nil && !q.window.written() && a.windowingOf(q.source.node).Mixed:
		a.refuseMixedWindows(q.syntax.At)
	}
}

// partitionByBeamWindow makes an OVER that numbers rows, or that aggregates whole partitions, act inside each Beam window.
// Any other OVER has a frame, which is a window of its own.
func (c *chain) partitionByBeamWindow(a *plan.Analytic) {
	w := c.windowingOf(c.last)
	if !w.Kept() || c.updates(c.last) || a.Number == "" && a.OrderBy != nil {
		return
	}
	carried := slices.DeleteFunc(c.withoutEmission(), isBound).Names()
	assign := &plan.Aggregate{Window: w.Window, Shape: plan.PerRow, Carry: carried, Bounds: true, Distribution: a.Distribution}
	if w.Window.Measure == plan.BySession {
		assign.Window.PartitionBy, assign.GroupBy = slices.Clone(a.PartitionBy), slices.Clone(a.PartitionBy)
	} else {
		assign.Prompt = true
	}
	c.last = c.add(assign, assign.Output(c.last.op.Schema), c.last)
	c.last.needsClock = &c.last.at
	a.PartitionBy = append(a.PartitionBy, plan.WindowEnd)
}

// joinInBeamWindows gives each source of a join its Beam windows, unless the query has a window of its own.
func (a *analyzer) joinInBeamWindows(q *query) {
	var all plan.Windowing
	for _, source := range q.joins {
		all = all.With(a.windowingOf(source.node)).With(plan.Windowing{Own: source.window.written()})
	}
	switch {
	case all.Mixed:
		a.refuseMixedWindows(q.syntax.From.At)
	case all.Window.Measure == plan.BySession && len(a.inBeamWindows(q.source.parts)) > 1:
		a.Report(diag.BadWindow, q.syntax.From.At, "use fixed or sliding windows, or give each source a window of its own",
			"the sources are in %s, within which rows cannot be joined", all.Window.Text)
	case all.Kept() && all.Window.Measure == plan.ByTime:
		for _, source := range q.joins {
			if a.windowingOf(source.node).Kept() {
				source.window = window{Window: all.Window, at: source.at}
			}
		}
	}
}

// meetInBeamWindows reports whether a join of tables pairs rows that are in Beam windows, and so is a join of batches.
func (a *analyzer) meetInBeamWindows(from *syntax.From, parts []*relation) bool {
	looksUp := slices.ContainsFunc(from.Joins, func(j syntax.Join) bool { return j.Source.AsOf != nil })
	return !looksUp && len(a.inBeamWindows(parts)) > 1
}

func (a *analyzer) inBeamWindows(parts []*relation) []*relation {
	return slices.DeleteFunc(slices.Clone(parts), func(part *relation) bool { return !a.windowingOf(part.node).Kept() })
}

func (a *analyzer) refuseMixedWindows(at diag.Span) {
	a.Report(diag.BadWindow, at, "give the PCollections the same windows, or the query a window of its own",
		"the query has no window of its own, and its inputs are in different Beam windows")
}
