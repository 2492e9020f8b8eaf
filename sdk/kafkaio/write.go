package kafkaio

import (
	"context"
	"fmt"
	"reflect"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/register"

	"github.com/beamcql/beamcql/internal/connector"
	"github.com/beamcql/beamcql/internal/connector/kafka"
	"github.com/beamcql/beamcql/internal/connector/message"
	"github.com/beamcql/beamcql/internal/connector/sink"
	"github.com/beamcql/beamcql/sdk/internal/sending"
)

func init() {
	register.DoFn4x1[context.Context, beam.EventTime, beam.T, sending.Nothing, error](&writeFn{})
	sink.Link(connector.KafkaOutput, func(ctx context.Context, s connector.Sink, dir string, notice func(string)) (message.Producer, error) {
		return kafka.NewProducer(ctx, s.Kafka, dir, notice)
	})
}

// Write sends each element to a topic that exists. An element is a [Record], or a value alone as []byte or string.
//
// A bundle ends only when all in-sync replicas have its records, so each is written at least once; a broker that is away is
// waited for. A key goes to the partition that Java's producer would choose, and keeps its order within a bundle.
// A record has its element's timestamp, or the clock's if that is before 1970 or over half an hour ahead.
func Write(s beam.Scope, config Config, elements beam.PCollection) error {
	settings, err := config.settings()
	if err == nil {
		err = sending.Apply(s, "kafkaio.Write", &writeFn{Settings: settings}, elements, reflect.TypeFor[Record]())
	}
	if err != nil {
		return fmt.Errorf("kafkaio.Write: %w", err)
	}
	return nil
}

type writeFn struct {
	Settings connector.Kafka
	sending.Batch
}

func (f *writeFn) StartBundle(ctx context.Context, _ sending.Nothing) error {
	return f.Start(ctx, func() (message.Producer, error) { return kafka.NewProducer(ctx, f.Settings, "", sending.Notice) })
}

func (f *writeFn) ProcessElement(ctx context.Context, time beam.EventTime, element beam.T, _ sending.Nothing) error {
	m := message.Message{Time: time.Milliseconds()}
	record, isRecord := element.(Record)
	if isRecord {
		element, m.Headers = record.Value, record.Headers
	}
	if len(record.Key) > 0 {
		m.Key = record.Key
	}
	if !record.Tombstone {
		m.Value = sending.Bytes(element)
	}
	return f.Add(ctx, m)
}
