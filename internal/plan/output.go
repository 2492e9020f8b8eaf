package plan

import (
	"slices"

	"github.com/beamcql/beamcql/internal/connector"
	"github.com/beamcql/beamcql/internal/data/types"
	"github.com/beamcql/beamcql/internal/format"
)

// Output writes its input, whose columns are those of Declared, to a sink.
type Output struct {
	Sink     connector.Sink `json:"sink"`
	Format   *format.Config `json:"format,omitzero"` // nil for typed rows, and for a console without SERDE
	Declared types.Schema   `json:"declared,omitempty"`
}

// Kind names the operator.
func (*Output) Kind() string { return "output" }

// Traits implements Body.
func (o *Output) Traits() Traits {
	return Traits{Time: IgnoresTime, State: NoState, Emits: Inserts, ReadsTime: o.Sink.Elements()}
}

func (*Output) reads(_ int, schema types.Schema) []string { return schema.Names() }

func (*Output) narrow(*Operator, Wanted) []string { return nil }

func (o *Output) validate(v *validator) {
	succeed("its sink", o.Sink.Check(o.Declared))
	if name := o.Sink.Name; name == connector.RDBOutput {
		require(o.Format == nil, "a table takes no format")
		require(!slices.ContainsFunc(o.Declared, func(c types.Column) bool { return c.Type.Kind.IsNested() }), "a table cannot hold an ARRAY, MAP or ROW")
	} else if o.Sink.User().Typed() || name == connector.Blackhole {
		require(o.Format == nil, "%s takes no format", name)
	} else {
		require(o.Format != nil || name == connector.ConsoleOutput, "%s needs a format", name)
	}
	declared(o.Declared, o.Format)
	suits(o.Declared, true, o.Sink.User(), o.Format)
	fills(v.input(), o.Declared)
}

func (o *Output) explain(d *description) {
	shown := o.Format
	if shown != nil && !o.Sink.Elements() && connector.Formats.User(shown.Name) == nil {
		shown = nil // the target says enough
	}
	d.say("writes", "%s (%s): %s", d.op.Stream, columnList(o.Declared), connection(o.Sink.Name, o.Sink.Target(), shown))
}
