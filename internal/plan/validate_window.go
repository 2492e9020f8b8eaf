package plan

import (
	"slices"

	"github.com/beamcql/beamcql/internal/data/chrono"
	"github.com/beamcql/beamcql/internal/data/types"
	"github.com/beamcql/beamcql/internal/diag"
	"github.com/beamcql/beamcql/internal/expr/agg"
)

// window checks a window. a is the Aggregate that has it, if one does.
func window(w Window, a *Aggregate, input types.Schema) {
	const longest = MaxWindowDays * chrono.MillisPerDay
	switch w.Measure {
	case ByRows:
		inRange("the window's size", w.Size, 1, MaxWindowRows)
	case ByTime, ByClock, BySession:
		inRange("the window's size", w.Size, 1, longest)
	case ByChanges:
		column(input, Emission)
	}
	periodic := w.Measure == ByTime && w.Batch
	if periodic {
		inRange("the time between batches", w.Every, 1, longest)
		inRange("the number of batches that hold a row", (w.Size-1)/w.Every+1, 1, MaxOverlap)
	}
	require(periodic || !w.Assigned, "only batches on row time can be assigned")
	require(w.Measure != BySession || w.Batch, "a session must be a batch")
	require(w.Measure != ByChanges || !w.Batch, "a window of changes cannot be a batch")
	require(!w.ExcludeNow || !w.Batch && w.SortBy == "", "only a sliding window can exclude the arriving row")
	sqlWindow(w, a)
	columns(input, w.PartitionBy)
	require((w.Measure == ByClock) == (w.Clock != ""), "a window on a clock, and no other, names a clock column")
	if w.Clock != "" {
		typed(input, w.Clock, types.Long)
	}
	if w.SortBy != "" {
		require(!w.Batch && (w.Measure == ByRows || w.Measure == ByTime), "only a sliding window of rows or time can be sorted")
		column(input, w.SortBy)
		if w.Measure == ByTime {
			typed(input, w.SortBy, types.Long)
		}
	}
}

// distribution requires that each list of keys has every field, so that rows which are equal in those keys meet.
func distribution(d Distribution, input types.Schema, keys ...[]string) {
	inRange("the number of shards", d.Shards, 0, MaxShards)
	columns(input, d.Fields)
	require(d.Keyed || len(keys) == 0 && len(d.Fields) == 0, "its rows must be sharded by key")
	for _, field := range d.Fields {
		for _, list := range keys {
			require(slices.Contains(list, field), "sharding by %s would part rows that it must see together", field)
		}
	}
}

// together returns the lists of keys, none or one, within which a row's stay in w depends on other rows.
func (w Window) together(input types.Schema) [][]string {
	switch {
	case w.Measure == ByTime && w.SortBy != "":
		return [][]string{nil}
	case w.Measure == ByRows && w.Size > 0, w.Measure == ByClock, w.Measure == BySession, w.Measure == ByChanges && input.Index(Pair) >= 0:
		return [][]string{w.PartitionBy}
	}
	return nil
}

func (v *validator) sideDistribution(j *Join, side Side, input types.Schema) {
	d, first := side.Distribution, j.Sides[0]
	if len(j.Sides) == 1 {
		distribution(d, input, side.Window.together(input)...)
		return
	}
	distribution(d, input, append(side.Window.together(input), side.Keys)...)
	same := d.Shards == first.Distribution.Shards && len(d.Fields) == len(first.Distribution.Fields)
	for i := 0; same && i < len(d.Fields); i++ {
		same = false
		for k, name := range side.Keys {
			same = same || name == d.Fields[i] && first.Keys[k] == first.Distribution.Fields[i]
		}
	}
	require(same, "its sides are not sharded alike")
}

func (v *validator) previous(p *Previous, input types.Schema) {
	window(p.Window, nil, input)
	require(p.Window.SortBy == "" && p.Window.Measure != ByChanges, "its window must keep rows in their order of arrival")
	distribution(p.Distribution, input, p.Window.PartitionBy)
	require(len(v.op.Schema) == len(input)+len(p.Lags), "its schema needs its input's columns and one for each lag")
	want := slices.Clone(input)
	for _, lag := range p.Lags {
		inRange("the distance of a lag", lag.Back, 0, MaxWindowRows)
		c, t := v.op.Schema[len(want)], column(input, lag.Column)
		unmarked(c.Name)
		if !alike(c.Type, t) {
			c.Type = t
		}
		want = append(want, c)
	}
	v.gives(want)
}

func (v *validator) aggregate(a *Aggregate, input types.Schema) {
	window(a.Window, a, input)
	columns(input, a.GroupBy, a.Carry)
	if a.Updates {
		updatingAggregate(a)
	}
	if a.Where != "" {
		typed(input, a.Where, types.Boolean)
	}
	for _, name := range a.Carry {
		require(a.Shape == PerRow || slices.Contains(a.GroupBy, name), "it emits groups, and carries %s, which is not a key", name)
	}
	unmarked(a.Carry...)
	for _, c := range a.Calls {
		call(c, input)
	}
	require(!a.Undated || a.Window.Measure == Unbounded && a.Window.Batch, "only an unbounded batch can be undated")
	keys := a.Window.together(input)
	if grouped := len(a.Calls) > 0 || a.Shape == PerGroup; grouped && a.Window.Measure != BySession {
		keys = append(keys, a.GroupBy)
	}
	distribution(a.Distribution, input, keys...)
	v.gives(a.Output(input))
}

func call(c agg.Call, input types.Schema) {
	if c.User {
		columns(input, c.Args)
		succeed("its calls", registered(agg.Users, c.Func).Check(c, input))
		unmarked(c.Output.Name)
		return
	}
	f := agg.Lookup(c.Func)
	require(f != nil && f.Name == c.Func, "there is no aggregate %.60q", c.Func)
	arity := 1
	if f.Extra == agg.OrderedBy {
		arity = 2
	} else if f.Name == "count" && len(c.Args) == 0 && !c.Distinct {
		arity = 0
	}
	require(len(c.Args) == arity, "%s needs %s", f.Name, diag.Plural(arity, "argument"))
	var operand types.Type
	for i, name := range slices.Backward(c.Args) {
		operand = column(input, name)
		require(!operand.Kind.IsNested() || i == 0 && f.Operand != agg.Scalar, "%s cannot take %s, which is %s", f.Name, name, operand)
	}
	switch f.Operand {
	case agg.Number:
		require(operand.Kind.IsNumeric(), "%s cannot take %s, which is %s", f.Name, c.Args[0], operand)
	case agg.AsDouble:
		typed(input, c.Args[0], types.Double)
	case agg.Text:
		typed(input, c.Args[0], types.String)
	}
	require(0 <= c.Fraction && c.Fraction <= 1, "the fraction of %s is %v, and must be from 0 to 1", f.Name, c.Fraction)
	require(alike(c.Output.Type, f.Result(operand)), "%s gives %s, and not %s", f.Name, f.Result(operand), c.Output.Type)
	unmarked(c.Output.Name)
}
