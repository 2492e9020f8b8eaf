package plan

import "github.com/beamcql/beamcql/internal/data/types"

// Split gives every row of a multi-insert's source to each operator that reads it. Its schema is its input's.
type Split struct{}

// Kind names the operator.
func (*Split) Kind() string { return "split" }

// Traits implements Body.
func (*Split) Traits() Traits {
	return Traits{Time: IgnoresTime, Timeless: true, State: NoState, TakesChanges: true, Emits: AsInput}
}

func (*Split) reads(int, types.Schema) []string { return nil }

func (*Split) narrow(op *Operator, wanted Wanted) []string { return wanted.among(op.Schema).Names() }

func (*Split) follow(input, _ types.Schema) types.Schema { return input }

func (*Split) validate(v *validator) { v.gives(v.input()) }

func (*Split) explain(d *description) { d.say("does", "hand every row to each branch") }
