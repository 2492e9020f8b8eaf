package plan

import (
	"fmt"
	"slices"

	"github.com/beamcql/beamcql/internal/data/types"
	"github.com/beamcql/beamcql/internal/expr/agg"
)

// Over gives each row aggregates and lags over its partition in any order, and updates it as the partition changes.
// Rows that tie stand as in a TopN. Its schema is any of its input's columns and of Added.
type Over struct {
	PartitionBy []string  `json:"partition_by,omitempty"`
	OrderBy     []SortKey `json:"order_by,omitempty"`
	// A row's frame has so many rows before it, or all if that is negative. With Peers, it also has the rows that tie with it.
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

// Kind names the operator.
func (*Over) Kind() string { return "over" }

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

func (d *description) over(o *Over) {
	d.say("window", "%s", o)
	for _, call := range o.Calls {
		d.say("sets", "%s = %s", call.Output.Name, describeCall(call))
	}
	for _, lag := range o.Lags {
		d.say("sets", "%s = lag(%s, %d)", lag.Output.Name, lag.Column, lag.Back)
	}
	d.say("emits", "each row, and an update of it whenever its frame changes its results")
}

func (v *validator) over(o *Over, input types.Schema) {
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
	unmarked(v.op.Schema.Names()...)
}
