package pubsubio

import (
	"errors"
	"fmt"
	"reflect"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"

	"github.com/beamcql/beamcql/internal/connector"
	"github.com/beamcql/beamcql/internal/connector/message"
	"github.com/beamcql/beamcql/internal/connector/pubsub"
	"github.com/beamcql/beamcql/sdk/internal/sending"
)

func init() { sending.Register(pubsub.Output, appendMessage) }

// Write publishes each element to a topic that exists. An element is a [Message], or its data alone as []byte or string.
//
// A bundle ends only when the service has its messages, so each is published at least once; a service that is away is waited for.
// Messages with one ordering key keep their order within a bundle. One that is empty or over 10 MB fails the job.
func Write(s beam.Scope, config Config, elements beam.PCollection) error {
	if config.Project == "" || config.Topic == "" {
		return errors.New("pubsubio.Write: the Config needs a Project and a Topic")
	}
	settings := pubsub.Settings{Project: config.Project, Topic: config.Topic}
	to := connector.Sink{Name: pubsub.Output.Name, Config: &pubsub.Sink{Settings: settings}}
	if err := sending.Apply(s, "pubsubio.Write", to, elements, reflect.TypeFor[Message]()); err != nil {
		return fmt.Errorf("pubsubio.Write: %w", err)
	}
	return nil
}

func appendMessage(dst []byte, _ connector.SinkConfig, _ beam.EventTime, element beam.T) ([]byte, error) {
	given, isMessage := element.(Message)
	if !isMessage {
		given.Data = sending.Bytes(element)
	}
	m := message.Message{Key: []byte(given.OrderingKey), Value: given.Data, Headers: message.HeadersOf(given.Attributes)}
	if err := pubsub.CheckMessage(m); err != nil {
		return dst, fmt.Errorf("pubsubio.Write: %w", err)
	}
	return message.Append(dst, m), nil
}
