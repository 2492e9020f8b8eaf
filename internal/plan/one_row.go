package plan

import "github.com/beamcql/beamcql/internal/data/types"

// OneRow has no input, and gives one row without columns, at time 0. VALUES and a SELECT without FROM are computed from it.
type OneRow struct{}

// Kind names the operator.
func (*OneRow) Kind() string { return "row" }

// Traits implements Body.
func (*OneRow) Traits() Traits {
	return Traits{Time: IgnoresTime, Timeless: true, State: NoState, Emits: Inserts}
}

func (*OneRow) reads(int, types.Schema) []string { return nil }

func (*OneRow) narrow(*Operator, Wanted) []string { return nil }

func (*OneRow) validate(v *validator) {
	v.schemas(0, 0)
	v.gives(nil)
}

func (*OneRow) explain(d *description) { d.say("gives", "one row without columns") }
