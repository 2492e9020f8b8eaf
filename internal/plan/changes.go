package plan

import "github.com/beamcql/beamcql/internal/data/types"

// Changes emits each change as a row that is never retracted. Its schema is a STRING column for the kind, such as +I,
// and then its input's columns.
type Changes struct {
	// Text puts it all into the first column, as in +I[a, 1], after Prefix.
	Text   bool   `json:"text,omitzero"`
	Prefix string `json:"prefix,omitzero"`
}

// Kind names the operator.
func (*Changes) Kind() string { return "changes" }

// Traits implements Body.
func (*Changes) Traits() Traits {
	return Traits{Time: IgnoresTime, Timeless: true, State: NoState, TakesChanges: true, Emits: Inserts}
}

func (*Changes) reads(_ int, schema types.Schema) []string { return schema.Names() }

func (*Changes) narrow(op *Operator, wanted Wanted) []string { return op.keepColumns(wanted).Names() }

func (c *Changes) validate(v *validator) {
	input := v.input()
	require(len(v.op.Schema) > 0, "it needs a column for the kind of change")
	want := types.Schema{{Name: v.op.Schema[0].Name, Type: types.String.Type()}}
	if !c.Text {
		want = append(want, input...)
	}
	v.gives(want)
}

func (c *Changes) explain(d *description) {
	if c.Text {
		d.say("emits", "each change as a line of text")
	} else {
		d.say("emits", "each change as a row, after its kind")
	}
}
