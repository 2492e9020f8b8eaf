package translate

import (
	"slices"
	"strings"

	"github.com/beamcql/beamcql/internal/plan"
	"github.com/beamcql/beamcql/transforms"
	"github.com/beamcql/beamcql/transforms/io/elementio"
	"github.com/beamcql/beamcql/transforms/io/fileio"
)

// End is a Go program's PCollection at one end of a plan. Build sets the Elements of an output.
type End = transforms.End

// end returns the binding of the step's stream. That of a SELECT which stands alone has no name.
func (s step) end(output bool) *End {
	named := func(name string) int {
		return slices.IndexFunc(s.ends, func(e *End) bool { return e.Output == output && strings.EqualFold(e.Stream, name) })
	}
	if i := named(s.context.Stream); i >= 0 {
		return s.ends[i]
	}
	return s.ends[named("")]
}

func (s step) input(input *plan.Input) transforms.Flow {
	switch {
	case input.Source.Elements():
		return elementio.Read(s.scope, s.config, s.context, input, s.end(false))
	case s.config.Replays:
		return fileio.Replay(s.scope, s.config, s.context, input)
	}
	return fileio.Read(s.scope, s.config, s.context, input)
}

func (s step) output(output *plan.Output) transforms.Flow {
	if output.Sink.Elements() {
		return elementio.Write(s.scope, s.config, s.context, output, s.end(true), s.inputs[0].shuffled, s.lanes())
	}
	return fileio.Write(s.scope, s.config, s.context, output, s.lanes())
}

// publishes reports whether a job has something to do once all its rows have passed.
func publishes(p *plan.Plan) bool {
	return p.Settings.SkipBadRows || slices.ContainsFunc(p.Operators, func(op *plan.Operator) bool {
		output, isOutput := op.Body.(*plan.Output)
		_, isLookup := op.Body.(*plan.Lookup)
		return isLookup || isOutput && !output.Sink.Elements()
	})
}
