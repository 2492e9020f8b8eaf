package plan

import "github.com/beamcql/beamcql/internal/data/types"

// Retime gives each row the clock's time, for operators that go by PROCTIME(). A row whose own time is later keeps it,
// so that no row falls behind the watermark. Its schema is its input's.
type Retime struct{}

// Kind names the operator.
func (*Retime) Kind() string { return "retime" }

// Traits implements Body.
func (*Retime) Traits() Traits {
	// The times that it gives are lost in a restart, which is why it counts as having state.
	return Traits{Time: OrdersRows, State: OpenState, Emits: AsInput}
}

func (*Retime) reads(int, types.Schema) []string { return nil }

func (*Retime) narrow(op *Operator, wanted Wanted) []string { return wanted.among(op.Schema).Names() }

func (*Retime) follow(input, _ types.Schema) types.Schema { return input }

func (*Retime) validate(v *validator) { v.gives(v.input()) }

func (*Retime) explain(d *description) { d.say("time", "the clock's, unless the row's own is later") }
