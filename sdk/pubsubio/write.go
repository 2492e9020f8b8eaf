package pubsubio

import (
	"context"
	"errors"
	"fmt"
	"reflect"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/register"

	"github.com/beamcql/beamcql/internal/connector"
	"github.com/beamcql/beamcql/internal/connector/message"
	"github.com/beamcql/beamcql/internal/connector/pubsub"
	"github.com/beamcql/beamcql/internal/connector/sink"
	"github.com/beamcql/beamcql/internal/run/launch"
	"github.com/beamcql/beamcql/sdk/internal/sending"
)

func init() {
	register.DoFn3x1[context.Context, beam.T, sending.Nothing, error](&writeFn{})
	sink.Link(connector.PubSubOutput, func(ctx context.Context, s connector.Sink, _ string, notice func(string)) (message.Producer, error) {
		return pubsub.NewProducer(ctx, s.PubSub, notice)
	})
}

// Write publishes each element to a topic that exists. An element is a [Message], or its data alone as []byte or string.
//
// A bundle ends only when the service has its messages, so each is published at least once; a service that is away is waited for.
// Messages with one ordering key keep their order within a bundle. One that is empty or over 10 MB fails the job.
func Write(s beam.Scope, config Config, elements beam.PCollection) error {
	if config.Project == "" || config.Topic == "" {
		return errors.New("pubsubio.Write: the Config needs a Project and a Topic")
	}
	fn := &writeFn{Settings: connector.PubSub{Project: config.Project, Topic: config.Topic}}
	if err := sending.Apply(s, "pubsubio.Write", fn, elements, reflect.TypeFor[Message]()); err != nil {
		return fmt.Errorf("pubsubio.Write: %w", err)
	}
	return nil
}

type writeFn struct {
	Settings connector.PubSub
	sending.Batch
}

func (f *writeFn) StartBundle(ctx context.Context, _ sending.Nothing) error {
	return f.Start(ctx, func() (message.Producer, error) { return pubsub.NewProducer(ctx, f.Settings, sending.Notice) })
}

func (f *writeFn) ProcessElement(ctx context.Context, element beam.T, _ sending.Nothing) error {
	given, isMessage := element.(Message)
	if !isMessage {
		given.Data = sending.Bytes(element)
	}
	m := message.Message{Key: []byte(given.OrderingKey), Value: given.Data, Headers: given.Attributes}
	if err := m.CheckForPubSub(); err != nil {
		return launch.Fail(fmt.Errorf("pubsubio.Write: %w", err))
	}
	return f.Add(ctx, m)
}
