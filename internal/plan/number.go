package plan

import (
	"slices"

	"github.com/beamcql/beamcql/internal/data/enum"
	"github.com/beamcql/beamcql/internal/data/types"
)

// Numbering is how rows that tie are numbered.
type Numbering uint8

// The numberings, as SQL has them.
const (
	ByRowNumber Numbering = iota // 1, 2, 3
	ByRank                       // 1, 1, 3
	ByDenseRank                  // 1, 1, 2
)

var numberingNames = enum.Names[Numbering]{"row_number", "rank", "dense_rank"}

func (n Numbering) String() string { return numberingNames[n] }

// MarshalText writes the numbering by name.
func (n Numbering) MarshalText() ([]byte, error) { return numberingNames.Marshal(n) }

// UnmarshalText reads what MarshalText writes.
func (n *Numbering) UnmarshalText(text []byte) error {
	return numberingNames.Unmarshal(n, "numbering", text)
}

// Number numbers the rows of each partition, where no later row can change a number. That is so in the stream's order,
// in which rows of the same time tie, and within windows that have closed. Its schema is any of its input's columns,
// and Column.
type Number struct {
	Numbering   Numbering `json:"numbering"`
	Column      string    `json:"column"` // LONG
	PartitionBy []string  `json:"partition_by,omitempty"`
	// PerWindow numbers the rows of each time separately, by OrderBy and then by arrival, which LastFirst reverses.
	// That numbers each window, since all its rows have the time of its last millisecond.
	PerWindow    bool         `json:"per_window,omitzero"`
	OrderBy      []SortKey    `json:"order_by,omitempty"`
	LastFirst    bool         `json:"last_first,omitzero"`
	Limit        int64        `json:"limit"` // the largest number that is emitted; negative for none
	Distribution Distribution `json:"distribution,omitzero"`
}

// Kind names the operator.
func (*Number) Kind() string { return "number" }

// Traits implements Body.
func (n *Number) Traits() Traits {
	t := Traits{Time: WaitsForTime, State: OpenState, Emits: AsInput, Shuffles: true, Inputs: []Distribution{n.Distribution}}
	if n.PerWindow {
		t.State = NoState
	}
	return t
}

func (n *Number) reads(int, types.Schema) []string {
	return slices.Concat(n.PartitionBy, sortColumns(n.OrderBy))
}

func (*Number) narrow(op *Operator, wanted Wanted) []string { return op.keepColumns(wanted).Names() }

func (n *Number) validate(v *validator) {
	input := v.input()
	columns(input, n.reads(0, input))
	require(n.PerWindow || len(n.OrderBy) == 0 && !n.LastFirst, "outside windows it can only follow the stream's order")
	require(n.Limit != 0, "its limit is 0, and must be positive, or -1 for none")
	distribution(n.Distribution, input, n.PartitionBy)
	all := append(slices.Clone(input), types.Column{Name: n.Column, Type: types.Long.Type()})
	distinct("its row", all.Names())
	v.givesSomeOf(all)
	notEmission(v.op.Schema.Names()...)
}

func (n *Number) explain(d *description) {
	partitions, order, when := n.PartitionBy, sortKeyNames(n.OrderBy), "when a row arrives, that row"
	if n.PerWindow {
		partitions = append([]string{"window"}, partitions...)
		when = "when a window closes, each of its rows"
	}
	order = append(order, "arrival")
	if n.LastFirst {
		order[len(order)-1] += " DESC"
	}
	if len(partitions) > 0 {
		d.say("groups", "by %s", List(partitions))
	}
	d.say("sets", "%s = %s() in the order of %s", n.Column, n.Numbering, List(order))
	if n.Limit >= 0 {
		d.say("emits", "%s, if its number is at most %d", when, n.Limit)
	} else {
		d.say("emits", "%s", when)
	}
}
