package pubsub

import (
	"context"
	"errors"
	"fmt"
	"unicode/utf8"

	"github.com/beamcql/beamcql/internal/connector"
	"github.com/beamcql/beamcql/internal/connector/message"
	"github.com/beamcql/beamcql/internal/connector/sink"
	"github.com/beamcql/beamcql/internal/data/types"
	"github.com/beamcql/beamcql/internal/format"
)

// Sink is the configuration of Output.
type Sink struct {
	connector.Defaults
	Unordered bool     `json:"unordered,omitzero"`
	Key       string   `json:"key,omitzero"` // the column of the ordering key
	Settings  Settings `json:"pubsub,omitzero"`
}

// Endpoint is for connector.Config.
func (c *Sink) Endpoint() connector.Endpoint { return connector.Endpoint{Name: c.Settings.Topic} }

// Traits is for connector.SinkConfig.
func (c *Sink) Traits() connector.SinkTraits {
	return connector.SinkTraits{Records: connector.Messages, Unordered: c.Unordered, Key: c.Key}
}

// Check is for connector.SinkConfig.
func (c *Sink) Check(columns types.Schema, serde *format.Config) error {
	if len(connector.SplitColumns(c.Key)) > 1 {
		return errors.New("an ordering key is one column")
	}
	return sink.MessageLayout{Key: c.Key}.Check(columns, *serde)
}

// CheckLinked is for connector.Config.
func (*Sink) CheckLinked() error { return checkLinked(outputName) }

// NewEncoder is for sink.Writable.
func (c *Sink) NewEncoder(spec sink.Spec) (sink.Encoder, error) {
	return sink.MessageLayout{Key: c.Key}.NewEncoder(spec, CheckMessage)
}

// Open is for sink.Writable.
func (c *Sink) Open(ctx context.Context, spec sink.Spec, _ sink.Encoder) (sink.Writer, error) {
	producer, err := linked.NewProducer(ctx, c.Settings, spec.Notice)
	return sink.MessageWriter{Producer: producer}, err
}

// MaxMessageBytes is the size of the largest message. The service takes 10 MB in a request, which has a little more in it.
const MaxMessageBytes = 9_990_000

// CheckMessage says why the service would refuse a message, and with it all the others of its request.
func CheckMessage(m message.Message) error {
	const maxKeyBytes = 1024
	switch {
	case len(m.Value) == 0 && len(m.Headers) == 0:
		return errors.New("the message is empty, and Pub/Sub takes no such")
	case m.Size() > MaxMessageBytes:
		return fmt.Errorf("the message has %d bytes, and Pub/Sub takes at most %d", m.Size(), MaxMessageBytes)
	case len(m.Key) > maxKeyBytes || !utf8.Valid(m.Key):
		return fmt.Errorf("the ordering key has %d bytes, and must be UTF-8 of at most %d", len(m.Key), maxKeyBytes)
	}
	return nil
}
