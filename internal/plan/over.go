package plan

import (
	"fmt"
	"slices"

	"github.com/beamcql/beamcql/internal/data/types"
	"github.com/beamcql/beamcql/internal/expr/agg"
)

// Over gives each row aggregates and lags over its partition, in an order that need not be that of time. It updates the
// row when the partition changes. Rows that tie are ordered as in a TopN. Its schema is any of its input's columns, and
// of Added.
type Over struct {
	PartitionBy []string  `json:"partition_by,omitempty"`
	OrderBy     []SortKey `json:"order_by,omitempty"`
	// A row's frame includes the Preceding rows before it, or all of them if that is negative. With Peers, it also
	// includes the rows that tie with it.
	Preceding int64      `json:"preceding"`
	Peers     bool       `json:"peers,omitzero"`
	Calls     []agg.Call `json:"calls,omitempty"`
	Lags      []OverLag  `json:"lags,omitempty"`

	Distribution Distribution `json:"distribution,omitzero"`
}

// OverLag is a Lag within the frame, and its column.
type OverLag struct {
	Lag
	Output types.Column `json:"output"`
}

// Added returns the columns of Calls and then of Lags.
func (o *Over) Added() (added types.Schema) {
	for _, call := range o.Calls {
		added = append(added, call.Output)
	}
	for _, lag := range o.Lags {
		added = append(added, lag.Output)
	}
	return added
}

// Arguments returns the columns that Calls and Lags read.
func (o *Over) Arguments() (columns []string) {
	for _, call := range o.Calls {
		columns = append(columns, call.Args...)
	}
	for _, lag := range o.Lags {
		columns = append(columns, lag.Column)
	}
	return columns
}

func (o *Over) String() string {
	frame := fmt.Sprintf("a row and the %d before it", o.Preceding)
	switch {
	case len(o.OrderBy) == 0:
		return "all rows" + forEach(o.PartitionBy)
	case o.Peers:
		frame = "a row, those that tie with it and all before it"
	case o.Preceding < 0:
		frame = "a row and all before it"
	}
	return frame + forEach(o.PartitionBy) + ", by " + List(sortKeyNames(o.OrderBy))
}

// Kind names the operator.
func (*Over) Kind() string { return "over" }

// Traits implements Body.
func (o *Over) Traits() Traits {
	t := tableTraits(o.Distribution)
	t.Emits = Changelog
	return t
}

func (o *Over) reads(int, types.Schema) []string {
	return slices.Concat(o.PartitionBy, sortColumns(o.OrderBy), o.Arguments())
}

func (o *Over) narrow(op *Operator, wanted Wanted) []string {
	narrowed := *o
	narrowed.Calls = wantedCalls(o.Calls, wanted)
	narrowed.Lags = slices.DeleteFunc(slices.Clone(o.Lags), func(lag OverLag) bool { return !wanted(lag.Output.Name) })
	op.Body = &narrowed
	return op.keepColumns(wanted).Names()
}

func (o *Over) validate(v *validator) {
	input := v.input()
	columns(input, o.PartitionBy)
	sortKeys(o.OrderBy, input)
	inRange("the number of rows that precede", o.Preceding, -1, MaxWindowRows)
	require(!o.Peers || o.Preceding < 0, "a frame that has peers starts at the first row")
	require(o.Peers || len(o.OrderBy) > 0, "rows in no order are all peers")
	for _, c := range o.Calls {
		call(c, input)
	}
	for _, lag := range o.Lags {
		inRange("the distance of a lag", lag.Back, 0, o.Preceding)
		require(alike(lag.Output.Type, column(input, lag.Column)), "the lag of %s cannot be %s", lag.Column, lag.Output.Type)
	}
	distribution(o.Distribution, input, o.PartitionBy)
	all := slices.Concat(input, o.Added())
	distinct("its row", all.Names())
	v.givesSomeOf(all)
	notEmission(v.op.Schema.Names()...)
}

func (o *Over) explain(d *description) {
	d.say("window", "%s", o)
	for _, call := range o.Calls {
		d.say("sets", "%s = %s", call.Output.Name, describeCall(call))
	}
	for _, lag := range o.Lags {
		d.say("sets", "%s = lag(%s, %d)", lag.Output.Name, lag.Column, lag.Back)
	}
	d.say("emits", "each row, and an update of it whenever its frame changes its results")
}
