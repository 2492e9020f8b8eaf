package analyze

import (
	"slices"

	"github.com/beamcql/beamcql/internal/data/types"
	"github.com/beamcql/beamcql/internal/diag"
	"github.com/beamcql/beamcql/internal/plan"
)

// overs adds the operators of the query's OVER calls. Those that number rows come last, where a limit can reach them.
func (c *chain) overs(q *query) {
	for _, numbers := range []bool{false, true} {
		for _, o := range q.overs {
			if numbers == (o.number != nil) {
				c.forgetColumns()
				q.emissions = nil
				c.over(o, q)
			}
		}
	}
}

// over adds the logical operator of an OVER. What its keys say of time decides whether its results are final,
// or a changelog.
func (c *chain) over(o *over, q *query) {
	a, added := c.analytic(o, q)
	c.partitionByBeamWindow(a)
	var first timing
	if a.OrderBy != nil {
		first = c.timingOfColumn(c.last, a.OrderBy[0].Column)
	}
	bound := slices.IndexFunc(a.PartitionBy, func(key string) bool { return c.timingOfColumn(c.last, key).namesWindow() })
	switch onlyAdded := !c.updates(c.last); {
	case onlyAdded && bound >= 0 && (a.Number != "" || a.OrderBy == nil):
		c.withinWindows(a, a.PartitionBy[bound])
	case onlyAdded && followsTime(a, first):
		c.inArrivalOrder(a, first)
	case a.Number != "":
		last := c.timingOfColumn(c.last, a.OrderBy[len(a.OrderBy)-1].Column)
		breakTies(a, last, last.isAttribute())
	case spansTime(a):
		c.refuseRange(o)
	}
	c.last = c.add(a, slices.Concat(c.withoutEmission(), added), c.last)
}

// analytic computes the expressions of an OVER as columns, and returns its operator with the columns that it adds.
func (c *chain) analytic(o *over, q *query) (a *plan.Analytic, added types.Schema) {
	a = &plan.Analytic{PartitionBy: c.columnsOf(o.partitionBy), Frame: o.frame, Limit: -1, Distribution: q.singleShard()}
	for i, key := range o.orderBy {
		a.OrderBy = append(a.OrderBy, plan.SortKey{Column: c.column(key), Descending: o.descending[i]})
	}
	for _, call := range o.calls {
		for _, arg := range call.args {
			call.Args = append(call.Args, c.column(arg))
		}
		a.Calls = append(a.Calls, call.Call)
		added = append(added, call.Output)
	}
	for _, l := range o.lags {
		a.Lags = append(a.Lags, plan.OverLag{Lag: plan.Lag{Column: c.column(l.value), Back: l.back}, Output: l.output})
		added = append(added, l.output)
	}
	if o.number != nil {
		a.Number = o.number.output.Name
		a.Numbering = o.number.numbering
		added = append(added, o.number.output)
	}
	c.extend()
	return a, added
}

// withoutEmission returns the columns of the last operator without Emission, which no operator that reorders rows can keep.
func (c *chain) withoutEmission() types.Schema {
	return slices.DeleteFunc(slices.Clone(c.last.op.Schema), func(column types.Column) bool { return column.Name == plan.Emission })
}

// spansTime reports whether the frame is a RANGE of some length.
func spansTime(a *plan.Analytic) bool {
	return a.Calls != nil && !a.Frame.Rows && a.Frame.Preceding >= 0
}

// followsTime reports whether an OVER's order is that of the rows' time, with any further keys only breaking ties.
// first is the timing of its first key. A window's bound grows with the time of its rows, but not by the same amount,
// so it cannot measure a RANGE.
func followsTime(a *plan.Analytic, first timing) bool {
	grows := first.kind == atRow || first.kind == atClock || first.namesWindow() && !spansTime(a)
	if !grows || a.OrderBy[0].Descending {
		return false
	}
	tiesMatter := a.Calls != nil && !a.Frame.Rows || a.Numbering != plan.ByRowNumber
	if first.finer && !spansTime(a) { // rows of one time may still differ in the key
		return !tiesMatter
	}
	return len(a.OrderBy) == 1 || first.kind != atClock && !tiesMatter
}

// withinWindows completes an OVER that is partitioned by a bound of its rows' windows.
func (c *chain) withinWindows(a *plan.Analytic, bound string) {
	c.last = c.dated(c.last, bound)
	a.Within = new(c.timingOfColumn(c.last, bound).batches())
	a.PartitionBy = slices.DeleteFunc(a.PartitionBy, func(key string) bool { // the window itself tells these
		t := c.timingOfColumn(c.last, key)
		return t.namesWindow() && !t.pending
	})
	if a.Number != "" {
		last := c.timingOfColumn(c.last, a.OrderBy[len(a.OrderBy)-1].Column)
		breakTies(a, last, last.kind == atFormer)
	}
}

// breakTies settles the order of rows that tie in a numbering, given the timing of its last key.
// If that key follows the order of arrival, then so do the ties, in the key's direction.
func breakTies(a *plan.Analytic, last timing, followsArrival bool) {
	final := len(a.OrderBy) - 1
	if followsArrival || last.kind == atClock {
		a.Newest = a.OrderBy[final].Descending
	}
	if last.kind == atClock { // no two rows arrive together, so none tie
		a.Numbering = plan.ByRowNumber
		a.OrderBy = a.OrderBy[:final]
	}
}

// inArrivalOrder completes an OVER that follows the rows' time, by making that the order in which they arrive.
func (c *chain) inArrivalOrder(a *plan.Analytic, first timing) {
	c.last = c.dated(c.last, a.OrderBy[0].Column)
	if first.finer && !spansTime(a) {
		c.last = c.sortTies(c.last, a.PartitionBy, a.OrderBy, a.Distribution)
	} else if len(a.OrderBy) > 1 {
		c.last = c.sortTies(c.last, a.PartitionBy, a.OrderBy[1:], a.Distribution)
	}
	a.InTimeOrder = true
	a.OrderBy = nil
	switch {
	case first.kind != atClock:
	case spansTime(a):
		c.last = c.onClock(c.last)
	default: // no two rows arrive together, so none tie
		a.Numbering = plan.ByRowNumber
		a.Frame.Rows = true
	}
}

// sortTies puts the rows of each time in order, by numbering them.
func (a *analyzer) sortTies(n *node, partitionBy []string, orderBy []plan.SortKey, d plan.Distribution) *node {
	ties := &plan.Number{
		Column: a.generate("tie"), PartitionBy: partitionBy, PerWindow: true, OrderBy: orderBy, Limit: -1, Distribution: d,
	}
	return a.add(ties, a.chainFrom(n).withoutEmission(), n)
}

// refuseRange reports why a RANGE frame of some length does not follow the rows' time.
func (c *chain) refuseRange(o *over) {
	if len(o.orderBy) == 1 && !o.descending[0] {
		c.onTime(c.last, o.orderBy[0], "a RANGE frame")
		return
	}
	c.Report(diag.BadWindow, o.at, "order it by the rows' time alone, or write a ROWS frame",
		"a RANGE frame of some length needs ORDER BY with one ascending key")
}
