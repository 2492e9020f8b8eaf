package plan

import (
	"math"

	"github.com/beamcql/beamcql/internal/data/types"
)

// Pipe is a named stream between statements: the union of its inputs.
type Pipe struct{}

// Kind names the operator.
func (*Pipe) Kind() string { return "pipe" }

// Traits implements Body.
func (*Pipe) Traits() Traits {
	return Traits{Time: IgnoresTime, Timeless: true, State: NoState, TakesChanges: true, Emits: AsInput}
}

func (*Pipe) reads(int, types.Schema) []string { return nil }

func (*Pipe) narrow(op *Operator, wanted Wanted) []string { return op.keepColumns(wanted).Names() }

func (*Pipe) validate(v *validator) {
	emission := v.op.Schema.Index(Emission)
	for _, input := range v.schemas(0, math.MaxInt) {
		fills(input, v.op.Schema)
		require(emission < 0 || input.Index(Emission) == emission, "its input has no column %q in that place", Emission)
	}
}

func (*Pipe) explain(*description) {}
