package translate

import (
	"fmt"
	"slices"
	"strings"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"

	"github.com/beamcql/beamcql/internal/connector"
	"github.com/beamcql/beamcql/internal/extension"
	"github.com/beamcql/beamcql/internal/plan"
	"github.com/beamcql/beamcql/internal/run/job"
	"github.com/beamcql/beamcql/transforms"
	"github.com/beamcql/beamcql/transforms/io/elementio"
	"github.com/beamcql/beamcql/transforms/io/fileio"
	"github.com/beamcql/beamcql/transforms/io/liveio"
)

// builder adds the transforms of a source, whose Body is a *plan.Input, or of a sink, whose Body is a *plan.Output.
type builder[Body any] func(s step, body Body) (transforms.Flow, error)

// The builders of the specs in package connector, under the same names. Users' connectors join both.
var (
	sources = extension.NewRegistry("source", map[string]builder[*plan.Input]{
		connector.FileInput:      step.readFiles,
		connector.PCollection:    step.readBound,
		connector.KafkaInput:     step.readFeed,
		connector.PubSubInput:    step.readPubSub,
		connector.TCPClientInput: step.readFeed,
		connector.RandomGen:      step.readFeed,
	})
	sinks = extension.NewRegistry("sink", map[string]builder[*plan.Output]{
		connector.FileOutput:    step.write,
		connector.ConsoleOutput: step.write,
		connector.RDBOutput:     step.write,
		connector.KafkaOutput:   step.write,
		connector.PubSubOutput:  step.writePubSub,
		connector.TCPOutput:     step.write,
		connector.Blackhole:     step.discard,
		connector.PCollection:   step.writeBound,
	})
)

func build[Body any](s step, builders *extension.Registry[builder[Body]], name string, body Body) (transforms.Flow, error) {
	b, found, err := builders.Find(name)
	if !found {
		err = fmt.Errorf("the %s %s has no transform", builders.Role, name)
	}
	var flow transforms.Flow
	if err == nil {
		flow, err = b(s, body)
	}
	if err != nil {
		return flow, fmt.Errorf("stream %s: %w", s.context.Stream, err)
	}
	return flow, nil
}

func (s step) readFiles(input *plan.Input) (transforms.Flow, error) {
	if input.Source.Follow {
		return s.readFeed(input)
	}
	if s.config.Replays {
		return fileio.Replay(s.scope, s.config, s.context, input), nil
	}
	return fileio.Read(s.scope, s.config, s.context, input), nil
}

// End is a Go program's PCollection at one end of a plan. Build sets the Elements of an output.
type End = transforms.End

// end returns the binding of the step's stream. That of a SELECT which stands alone has no name.
func (s step) end(output bool) *End { return s.endOf(s.context.Stream, output) }

func (s step) endOf(stream string, output bool) *End {
	named := func(name string) int {
		return slices.IndexFunc(s.ends, func(e *End) bool { return e.Output == output && strings.EqualFold(e.Stream, name) })
	}
	if i := named(stream); i >= 0 {
		return s.ends[i]
	}
	return s.ends[named("")]
}

func (s step) readBound(input *plan.Input) (transforms.Flow, error) {
	if s.events.IsValid() {
		return elementio.Feed(s.scope, s.config, s.context, input, s.events), nil
	}
	end := s.end(false)
	if end.Delay != nil {
		delayed := *input
		delayed.Source.EventDelay = end.Delay.Milliseconds()
		input = &delayed
	}
	source := *end
	if input.TimeIsColumn || !s.staysInBeamWindows() {
		if end.Window.Assigned {
			return transforms.Flow{}, errSlidingInput
		}
		source.Window = plan.Window{}
	}
	return elementio.Read(s.scope, s.config, s.context, input, source), nil
}

func (s step) writeBound(output *plan.Output) (flow transforms.Flow, _ error) {
	if s.events.IsValid() {
		return elementio.Watch(s.scope, s.config, s.context, s.lanes()), nil
	}
	end := s.end(true)
	end.Elements, flow = elementio.Write(s.scope, s.config, s.context, output, end.Record.Go, s.inputs[0].shuffled, s.lanes())
	end.Elements = elementio.RestoreWindows(s.scope, s.windowGivers(), end.Elements)
	return flow, nil
}

// finish adds what takes the notes of a whole job.
func finish(s beam.Scope, p *plan.Plan, config job.Config, c circuits, notes []beam.PCollection) {
	goesOn := p.SkipsBadRows() || slices.Contains(p.FeedsRejects(), true)
	c.commit(s, p, config)
	switch {
	case config.WritesAsItGoes() && goesOn && notes != nil:
		liveio.Judge(s.Scope("judge"), p.Settings, notes)
	case !config.WritesAsItGoes() && publishes(p):
		fileio.Publish(s.Scope("publish"), config, p, notes)
	}
}

// publishes reports whether a job has something to do once all its rows have passed.
func publishes(p *plan.Plan) bool {
	return p.SkipsBadRows() || slices.ContainsFunc(p.Operators, func(op *plan.Operator) bool {
		output, isOutput := op.Body.(*plan.Output)
		_, isLookup := op.Body.(*plan.Lookup)
		_, isRejects := op.Body.(*plan.Rejects)
		return isLookup || isRejects || isOutput && !output.Sink.Elements()
	})
}
