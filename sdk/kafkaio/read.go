package kafkaio

import (
	"fmt"
	"reflect"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/register"

	"github.com/beamcql/beamcql/internal/connector"
	"github.com/beamcql/beamcql/internal/connector/kafka"
	"github.com/beamcql/beamcql/sdk/internal/receiving"
)

func init() {
	beam.RegisterType(reflect.TypeFor[row]())
	register.Function1x1(recordOf)
}

// ReadOptions say where a [Read] starts and ends. The zero value starts after the newest record, and never ends.
type ReadOptions struct {
	// Group is the consumer group under which positions are committed, and at whose positions a job starts if it has any.
	Group string
	// FromBeginning starts at the oldest record, and From at the first whose timestamp is not earlier.
	FromBeginning bool
	From          time.Time
	// Bounded reads from the oldest record, or From, to where the topic ended when the job started. It uses no Group.
	Bounded bool
	// Readers share the partitions; by default there is one.
	Readers int
	// Delay is how far out of order a partition's timestamps may be; by default 5 seconds. Idle is how long a partition
	// may be silent before it stops holding the watermark back; by default 30 seconds. For none of either, give a negative.
	Delay, Idle time.Duration
}

// Read returns the committed records of a topic as a PCollection of [Record], each with its timestamp.
// The watermark is the least of the partitions' newest timestamps, less the Delay.
//
// A position is committed once the transforms that the runner has fused with the Read are done with the records before it.
// What waits in a later GroupByKey or state is kept only by the runner's own checkpoints.
func Read(s beam.Scope, config Config, options ReadOptions) (beam.PCollection, error) {
	settings, err := config.settings()
	if err != nil {
		return beam.PCollection{}, fmt.Errorf("kafkaio.Read: %w", err)
	}
	settings.Group = options.Group
	settings.FromBeginning = options.FromBeginning
	settings.Bounded = options.Bounded
	settings.Readers = int64(options.Readers)
	if !options.From.IsZero() {
		settings.FromTimestamp = options.From.UTC().Format(time.RFC3339Nano)
	}
	s = s.Scope("kafkaio.Read")
	rows, err := receiving.Apply[row](s, "kafkaio.Read", connector.Source{
		Name: kafka.Input.Name, Config: &kafka.Source{Settings: settings},
		Envelope:   connector.Envelope{Key: "key", Value: "value", Headers: "headers", Partition: "partition", Offset: "offset"},
		EventDelay: receiving.Millis(options.Delay, 5*time.Second), EventIdle: receiving.Millis(options.Idle, 30*time.Second),
	})
	if err != nil {
		return rows, fmt.Errorf("kafkaio.Read: %w", err)
	}
	return beam.ParDo(s, recordOf, rows), nil
}

type row struct {
	Key, Value *[]byte
	Headers    map[string]*[]byte
	Partition  int32
	Offset     int64
}

func recordOf(r row) Record {
	bytes := func(b *[]byte) []byte {
		if b == nil {
			return nil
		}
		return *b
	}
	record := Record{Key: bytes(r.Key), Value: bytes(r.Value), Tombstone: r.Value == nil, Partition: r.Partition, Offset: r.Offset}
	if len(r.Headers) > 0 {
		record.Headers = map[string]string{}
	}
	for name, value := range r.Headers {
		record.Headers[name] = string(bytes(value))
	}
	return record
}
