package kafkaio

import (
	"fmt"
	"reflect"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"

	"github.com/beamcql/beamcql/internal/connector"
	"github.com/beamcql/beamcql/internal/connector/kafka"
	"github.com/beamcql/beamcql/internal/connector/message"
	"github.com/beamcql/beamcql/sdk/internal/sending"
)

func init() { sending.Register(kafka.Output, appendRecord) }

// Write sends each element to a topic that exists. An element is a [Record], or a value alone as []byte or string.
//
// A bundle ends only when all in-sync replicas have its records, so each is written at least once; a broker that is away is
// waited for. A key goes to the partition that Java's producer would choose, and keeps its order within a bundle.
// A record has its element's timestamp, or the clock's if that is before 1970 or over half an hour ahead.
func Write(s beam.Scope, config Config, elements beam.PCollection) error {
	settings, err := config.settings()
	if err == nil {
		to := connector.Sink{Name: kafka.Output.Name, Config: &kafka.Sink{Settings: settings}}
		err = sending.Apply(s, "kafkaio.Write", to, elements, reflect.TypeFor[Record]())
	}
	if err != nil {
		return fmt.Errorf("kafkaio.Write: %w", err)
	}
	return nil
}

func appendRecord(dst []byte, _ connector.SinkConfig, time beam.EventTime, element beam.T) ([]byte, error) {
	m := message.Message{Time: time.Milliseconds()}
	record, isRecord := element.(Record)
	if isRecord {
		element, m.Headers = record.Value, message.HeadersOf(record.Headers)
	}
	if len(record.Key) > 0 {
		m.Key = record.Key
	}
	if !record.Tombstone {
		m.Value = sending.Bytes(element)
	}
	return message.Append(dst, m), nil
}
