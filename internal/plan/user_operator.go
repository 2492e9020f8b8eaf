package plan

import (
	"slices"

	"github.com/beamcql/beamcql/internal/data/types"
	"github.com/beamcql/beamcql/internal/expr/tablefunc"
)

// UserOperator gives each row to a user's operator, and emits what that emits. Its schema is any of Columns.
type UserOperator struct {
	Name string        `json:"name"` // from CREATE OPERATOR
	Use  tablefunc.Use `json:"use"`

	Input types.Schema `json:"input,omitempty"` // under the script's names
	Args  []string     `json:"args,omitempty"`  // the input's column for each of Input

	Declared types.Schema `json:"declared,omitempty"` // its OUTPUT, under the script's names
	Columns  []string     `json:"columns,omitempty"`  // the operator's name for each of Declared

	// Distribution is Keyed if the operator has state, of which there is then one for each value of Fields.
	Distribution Distribution `json:"distribution,omitzero"`
}

// Emitted returns the columns of Declared that stand for those of a schema.
func (u *UserOperator) Emitted(schema types.Schema) (declared types.Schema) {
	for _, c := range schema {
		declared = append(declared, u.Declared[slices.Index(u.Columns, c.Name)])
	}
	return declared
}

// Kind names the operator.
func (*UserOperator) Kind() string { return "operator" }

// Traits implements Body.
func (u *UserOperator) Traits() Traits {
	t := Traits{Time: IgnoresTime, Timeless: true, State: NoState, Emits: AsInput, Inputs: []Distribution{u.Distribution}}
	if u.Distribution.Keyed {
		t.Time = WaitsForTime
		t.State = OpenState
		t.Shuffles = true
		t.Timeless = false
	}
	return t
}

func (u *UserOperator) reads(int, types.Schema) []string {
	return slices.Concat(u.Args, u.Distribution.Fields)
}

func (*UserOperator) narrow(op *Operator, wanted Wanted) []string {
	op.keepColumns(wanted)
	return nil
}

func (u *UserOperator) validate(v *validator) {
	input := v.input()
	user := registered(tablefunc.Operators, u.Use.Name)
	succeed("its properties", user.Config.Check(u.Use.Properties))
	declared(u.Input, nil)
	declared(u.Declared, nil)
	succeed("its columns", user.Check(u.Use.Name, u.Input, u.Declared))
	columns(input, u.Args)
	fills(input.Pick(u.Args), u.Input)
	distribution(u.Distribution, input)
	require(u.Distribution.Keyed == user.Stateful, "an operator with state, and only such a one, is sharded by key")
	v.givesSomeOf(renamed(u.Declared, u.Columns))
}

func (u *UserOperator) explain(d *description) {
	d.say("calls", "operator %s: %s with (%s)", u.Name, u.Use.Name, List(u.Args))
	switch {
	case !u.Distribution.Keyed:
		d.say("keeps", "no state")
	case len(u.Distribution.Fields) == 0:
		d.say("keeps", "one state")
	default:
		d.say("keeps", "a state for each %s", List(u.Distribution.Fields))
	}
}
