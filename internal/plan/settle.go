package plan

import "github.com/beamcql/beamcql/internal/data/types"

// Settle emits, when its input ends, the rows that have not been retracted. Its schema is any of its input's columns.
type Settle struct {
	OrderBy []SortKey `json:"order_by,omitempty"`
}

func (s *Settle) String() string {
	if len(s.OrderBy) == 0 {
		return "the final rows"
	}
	return "the final rows, sorted by " + List(sortKeyNames(s.OrderBy))
}

// Kind names the operator.
func (*Settle) Kind() string { return "settle" }

// Traits implements Body.
func (*Settle) Traits() Traits {
	return Traits{Time: OrdersRows, Timeless: true, State: OpenState, TakesChanges: true, Emits: Inserts, Shuffles: true}
}

func (s *Settle) reads(int, types.Schema) []string { return sortColumns(s.OrderBy) }

func (*Settle) narrow(op *Operator, wanted Wanted) []string { return op.keepColumns(wanted).Names() }

func (s *Settle) validate(v *validator) {
	input := v.input()
	sortKeys(s.OrderBy, input)
	v.givesSomeOf(input)
	notEmission(v.op.Schema.Names()...)
}

func (s *Settle) explain(d *description) { d.say("emits", "when the input ends, %s", s) }
