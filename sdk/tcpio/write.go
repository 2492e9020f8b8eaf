package tcpio

import (
	"bytes"
	"context"
	"fmt"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/register"

	"github.com/beamcql/beamcql/internal/connector"
	"github.com/beamcql/beamcql/internal/connector/message"
	"github.com/beamcql/beamcql/internal/connector/tcp"
	"github.com/beamcql/beamcql/internal/run/launch"
	"github.com/beamcql/beamcql/sdk/internal/sending"
)

func init() { register.DoFn3x1[context.Context, beam.T, sending.Nothing, error](&writeFn{}) }

// Write sends each element, a []byte or a string, as a record. One that holds a line feed, or is not of RecordBytes, fails the job.
//
// Each worker has a connection of its own, and makes a new one when that is lost. TCP does not tell what a server has read,
// so the records that were on the way then may be lost or repeated.
func Write(s beam.Scope, config Config, elements beam.PCollection) error {
	settings, err := config.settings()
	if err == nil {
		err = sending.Apply(s, "tcpio.Write", &writeFn{Settings: settings}, elements)
	}
	if err != nil {
		return fmt.Errorf("tcpio.Write: %w", err)
	}
	return nil
}

type writeFn struct {
	Settings connector.TCP
	sending.Batch
}

func (f *writeFn) StartBundle(ctx context.Context, _ sending.Nothing) error {
	return f.Start(ctx, func() (message.Producer, error) {
		sender, err := tcp.NewSender(ctx, f.Settings, sending.Notice)
		return producer{sender}, err
	})
}

func (f *writeFn) ProcessElement(ctx context.Context, element beam.T, _ sending.Nothing) error {
	record := sending.Bytes(element)
	switch length := int(f.Settings.RecordBytes); {
	case length > 0 && len(record) != length:
		return launch.Fail(fmt.Errorf("tcpio.Write: the record %.60q has %d bytes, and RecordBytes is %d", record, len(record), length))
	case length == 0 && bytes.Contains(record, []byte("\n")):
		return launch.Fail(fmt.Errorf("tcpio.Write: the record %.60q holds a line feed, so it would be read as two", record))
	case length == 0:
		record = append(record, '\n')
	}
	return f.Add(ctx, message.Message{Value: record})
}

type producer struct{ *tcp.Sender }

func (p producer) Send(ctx context.Context, messages []message.Message) error {
	var data []byte
	for _, m := range messages {
		data = append(data, m.Value...)
	}
	return p.Sender.Send(ctx, data)
}
