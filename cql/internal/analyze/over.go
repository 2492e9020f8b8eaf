package analyze

import (
	"fmt"
	"slices"

	"github.com/beamcql/beamcql/internal/data/types"
	"github.com/beamcql/beamcql/internal/diag"
	"github.com/beamcql/beamcql/internal/expr/agg"
	"github.com/beamcql/beamcql/internal/plan"
)

// overs adds the operators of the query's OVER calls. Those that number rows come last, where a limit can reach them.
func (c *chain) overs(q *query) {
	for _, numbers := range []bool{false, true} {
		for _, o := range q.overs {
			if numbers == (o.number != nil) {
				c.columns, q.emissions = map[string]string{}, nil
				c.over(o, q)
			}
		}
	}
}

// overColumns is an over whose expressions are columns of the chain's last operator.
type overColumns struct {
	*over
	partitionBy []string
	orderBy     []plan.SortKey
	calls       []agg.Call
	lags        []plan.Lag
	added       types.Schema
	spread      plan.Distribution
}

func (c *chain) overColumns(o *over, q *query) overColumns {
	columns := overColumns{over: o, partitionBy: c.columnsOf(o.partitionBy), spread: q.unsharded()}
	for i, key := range o.orderBy {
		columns.orderBy = append(columns.orderBy, plan.SortKey{Column: c.column(key), Descending: o.descending[i]})
	}
	for _, call := range o.calls {
		for _, arg := range call.args {
			call.Args = append(call.Args, c.column(arg))
		}
		columns.calls = append(columns.calls, call.Call)
		columns.added = append(columns.added, call.Output)
	}
	for _, l := range o.lags {
		columns.lags = append(columns.lags, plan.Lag{Column: c.column(l.value), Back: l.back})
		columns.added = append(columns.added, l.output)
	}
	if o.number != nil {
		columns.added = types.Schema{o.number.output}
	}
	c.extend()
	return columns
}

// handedOn returns the columns of the last operator that one which depends on time can hand on.
func (c *chain) handedOn() types.Schema {
	return slices.DeleteFunc(slices.Clone(c.last.op.Schema), func(column types.Column) bool { return column.Name == plan.Emission })
}

// over chooses an operator that only adds rows wherever no later row can change a result, and else one that updates.
func (c *chain) over(written *over, q *query) {
	o := c.overColumns(written, q)
	var first timing
	if o.orderBy != nil {
		first = c.timingOfCEL(c.last, o.orderBy[0].Column)
	}
	i := slices.IndexFunc(o.partitionBy, func(key string) bool { return c.timingOfCEL(c.last, key).namesWindow() })
	switch onlyAdded := !c.updates(c.last); {
	case onlyAdded && i >= 0 && (o.number != nil || o.orderBy == nil):
		c.last = c.dated(c.last, o.partitionBy[i])
		c.overWindows(o, c.timingOfCEL(c.last, o.partitionBy[i]))
	case onlyAdded && o.followsStream(first):
		c.last = c.dated(c.last, o.orderBy[0].Column)
		c.overStream(o, first)
	case o.number != nil:
		c.topN(o)
	case o.spansTime():
		c.refuseRange(o)
	default:
		c.overChanges(o)
	}
}

// spansTime reports whether the frame is a RANGE of some length.
func (o overColumns) spansTime() bool {
	return o.calls != nil && !o.frame.rows && o.frame.preceding >= 0
}

// followsStream reports whether the order is that of time, given the timing of its first key, with any others to break ties.
// A window's bound grows with the time of its rows, though window_start need not by the same amount.
func (o overColumns) followsStream(first timing) bool {
	grows := first.kind == atRow || first.kind == atClock || first.namesWindow() && !o.spansTime()
	if !grows || o.orderBy[0].Descending {
		return false
	}
	tiesMatter := o.calls != nil && !o.frame.rows || o.number != nil && o.number.numbering != plan.ByRowNumber
	return len(o.orderBy) == 1 || first.kind != atClock && !tiesMatter
}

// overWindows applies an OVER whose partitions lie within the windows of which t is a bound.
func (c *chain) overWindows(o overColumns, t timing) {
	// The time of a row tells its window's end, and often its start.
	o.partitionBy = slices.DeleteFunc(o.partitionBy, func(key string) bool {
		other := c.timingOfCEL(c.last, key)
		return other.namesWindow() && !other.pending
	})
	if o.number == nil {
		c.overAggregates(o, t.batches())
		return
	}
	number := plan.Number{Numbering: o.number.numbering, PerWindow: true, OrderBy: o.orderBy}
	last := o.orderBy[len(o.orderBy)-1]
	switch c.timingOfCEL(c.last, last.Column).kind {
	case atClock:
		number.Numbering = plan.ByRowNumber
		number.OrderBy = o.orderBy[:len(o.orderBy)-1]
		number.LastFirst = last.Descending
	case atFormer:
		number.LastFirst = last.Descending
	}
	c.number(o, number)
}

// overStream applies an OVER that follows the stream's order, whose first key has the timing t.
func (c *chain) overStream(o overColumns, t timing) {
	if len(o.orderBy) > 1 { // numbering the rows of each time puts them in order
		ties := &plan.Number{Column: c.generate("tie"), PartitionBy: o.partitionBy, PerWindow: true, OrderBy: o.orderBy[1:], Limit: -1, Distribution: o.spread}
		c.last = c.add(ties, c.handedOn(), c.last)
	}
	rows := plan.Window{Text: o.frame.text, Measure: plan.ByRows, Size: o.frame.preceding + 1, PartitionBy: o.partitionBy}
	switch {
	case o.number != nil && t.kind == atClock: // no two rows arrive together
		c.number(o, plan.Number{})
	case o.number != nil:
		c.number(o, plan.Number{Numbering: o.number.numbering})
	case o.lags != nil:
		for _, l := range o.lags {
			rows.Size = max(rows.Size, l.Back+1)
		}
		rows.Text = fmt.Sprintf("ROWS %d PRECEDING", rows.Size-1)
		c.last = c.add(&plan.Previous{Window: rows, Lags: o.lags, Distribution: o.spread}, slices.Concat(c.last.op.Schema, o.added), c.last)
	case o.frame.preceding < 0:
		c.overAggregates(o, plan.Window{Text: o.frame.text, Peers: !o.frame.rows && t.kind != atClock})
	case o.frame.rows:
		c.overAggregates(o, rows)
	default:
		if t.kind == atClock {
			c.last = c.onClock(c.last)
		}
		c.overAggregates(o, plan.Window{Text: o.frame.text, Measure: plan.ByTime, Size: o.frame.preceding + 1, Peers: true})
	}
}

func (c *chain) overAggregates(o overColumns, w plan.Window) {
	aggregate := &plan.Aggregate{Window: w, GroupBy: o.partitionBy, Calls: o.calls, Shape: plan.PerRow, Carry: c.handedOn().Names(), Distribution: o.spread}
	c.last = c.add(aggregate, aggregate.Output(c.last.op.Schema), c.last)
}

func (c *chain) number(o overColumns, number plan.Number) {
	input, schema := c.last, slices.Concat(c.handedOn(), o.added)
	number.Column = o.number.output.Name
	number.PartitionBy = o.partitionBy
	number.Distribution = o.spread
	c.numberUpTo(o.number.output, func(limit int64) *node {
		limited := number
		limited.Limit = limit
		return c.add(&limited, schema, input)
	})
}

// overChanges applies aggregates or lags whose results later rows can change.
func (c *chain) overChanges(o overColumns) {
	over := &plan.Over{
		PartitionBy: o.partitionBy, OrderBy: o.orderBy, Preceding: o.frame.preceding, Peers: o.calls != nil && !o.frame.rows,
		Calls: o.calls, Distribution: o.spread,
	}
	for i, l := range o.lags {
		over.Lags = append(over.Lags, plan.OverLag{Lag: l, Output: o.added[i]})
		over.Preceding = max(over.Preceding, l.Back)
	}
	c.last = c.add(over, slices.Concat(c.handedOn(), o.added), c.last)
}

// refuseRange says why a RANGE frame of some length does not follow the stream.
func (c *chain) refuseRange(o overColumns) {
	if len(o.orderBy) == 1 && !o.orderBy[0].Descending {
		c.onTime(c.last, o.over.orderBy[0], "a RANGE frame")
	} else {
		c.Report(diag.BadWindow, o.at, "order it by the rows' time alone, or write a ROWS frame", "a RANGE frame of some length needs ORDER BY with one ascending key")
	}
	c.last = c.add(&plan.Pipe{}, slices.Concat(c.last.op.Schema, o.added))
}
