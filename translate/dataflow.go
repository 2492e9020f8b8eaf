package translate

import (
	"errors"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"

	"github.com/beamcql/beamcql/internal/connector"
	"github.com/beamcql/beamcql/internal/plan"
	"github.com/beamcql/beamcql/internal/run/job"
	"github.com/beamcql/beamcql/internal/run/launch"
	"github.com/beamcql/beamcql/transforms"
	"github.com/beamcql/beamcql/transforms/io/elementio"
)

// Beam's own transforms for Pub/Sub, which only Dataflow executes. They come with the client, so that other programs do not link them.
var (
	readOnDataflow  func(s beam.Scope, from connector.PubSub, timeAttribute string) (messages beam.PCollection)
	writeOnDataflow func(s beam.Scope, to connector.PubSub, values beam.PCollection)
)

// LinkDataflow adds them. It is for an init function.
func LinkDataflow(read func(beam.Scope, connector.PubSub, string) beam.PCollection, write func(beam.Scope, connector.PubSub, beam.PCollection)) {
	readOnDataflow, writeOnDataflow = read, write
}

// runnerReads reports whether an operator is an input that the runner reads itself.
func runnerReads(config job.Config, op *plan.Operator) bool {
	input, ok := op.Body.(*plan.Input)
	return ok && input.Source.Name == connector.PubSubInput && config.Cluster.Runner == launch.Dataflow
}

func (s step) readPubSub(input *plan.Input) (transforms.Flow, error) {
	if !runnerReads(s.config, s.plan.Operators[s.context.ID]) {
		return s.readFeed(input)
	}
	attribute := s.config.Cluster.PubSubTime
	if input.Time != nil && attribute == "" && s.circuits.of[s.context.ID].Timed {
		return transforms.Flow{}, errors.New("Dataflow's watermark follows the time of publishing, so rows would be late by their event.time\n" + //nolint:staticcheck // a name
			"  hint: publish that time in an attribute too, and add --runner-option " + launch.PubSubTimeOption + "=NAME; or drop event.time")
	}
	return elementio.ReadMessages(s.scope, s.config, s.context, input, readOnDataflow(s.scope, input.Source.PubSub, attribute)), nil
}

// writePubSub leaves the publishing to Dataflow where that can do it: in a streaming job, and without ordering keys.
// Nor does it say when the service has a message, which a committer must know.
func (s step) writePubSub(output *plan.Output) (transforms.Flow, error) {
	if s.config.Cluster.Runner != launch.Dataflow || !s.config.WritesAsItGoes() || output.Sink.Key != "" ||
		s.circuits.of[s.context.ID].Committed != nil || len(s.lanes()) == 0 {
		return s.write(output)
	}
	values, flow := elementio.WriteMessages(s.scope, s.config, s.context, output, s.lanes())
	writeOnDataflow(s.scope, output.Sink.PubSub, values)
	return flow, nil
}
