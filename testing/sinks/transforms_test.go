package sinks

import (
	"fmt"
	"testing"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/graph/window"

	"github.com/beamcql/beamcql/internal/connector/kafka/kafkatest"
	"github.com/beamcql/beamcql/internal/connector/pubsub/pubsubtest"
	"github.com/beamcql/beamcql/sdk"
	"github.com/beamcql/beamcql/sdk/kafkaio"
	"github.com/beamcql/beamcql/sdk/pubsubio"
	"github.com/beamcql/beamcql/sdk/tcpio"
)

// writeAll runs a pipeline that gives values, in fixed windows, to a Write transform.
func writeAll[C any](t *testing.T, runner string, write func(beam.Scope, C, beam.PCollection) error, config C, values ...any) error {
	t.Helper()
	p, s := beam.NewPipelineWithRoot()
	if err := write(s, config, beam.WindowInto(s, window.NewFixedWindows(time.Minute), beam.Create(s, values...))); err != nil {
		return err
	}
	_, err := sdk.Run(t.Context(), p, sdk.RunOptions{Runner: runner})
	return err
}

func TestKafkaWrite(t *testing.T) {
	t.Parallel()
	topic := kafkatest.NewTopic(t, 1)
	config := kafkaio.Config{Brokers: []string{topic.Brokers}, Topic: topic.Name}
	if err := writeAll(t, "prism", kafkaio.Write, config,
		kafkaio.Record{Key: []byte("a"), Value: []byte("1"), Headers: map[string]string{"h": "v"}}, kafkaio.Record{}, kafkaio.Record{Key: []byte("a"), Tombstone: true},
	); err != nil {
		t.Fatal(err)
	}
	if err := writeAll(t, "direct", kafkaio.Write, config, "text"); err != nil {
		t.Fatal(err)
	}
	records := topic.Read(t, 4)
	if got := showRecords(records) + fmt.Sprintf("%s", records[0].Headers); got != "<a> <1>\nnone <>\n<a> none\nnone <text>\n[{h v}]" {
		t.Errorf("got %s", got)
	}
	wantError(t, writeAll(t, "prism", kafkaio.Write, config, 1), "kafkaio.Write: the elements are int, and must be one of [kafkaio.Record []uint8 string]")
	wantError(t, writeAll(t, "prism", kafkaio.Write, kafkaio.Config{}, "a"), "needs Brokers and a Topic")
	wantError(t, writeAll(t, "prism", kafkaio.Write, config, make([]byte, 2<<20)), "takes no record of 2097152 bytes")
}

func TestPubSubWrite(t *testing.T) {
	fake, config := pubsubtest.Start(t), pubsubio.Config{Project: pubsubtest.Project, Topic: pubsubtest.Topic}
	if err := writeAll(t, "prism", pubsubio.Write, config, pubsubio.Message{Data: []byte("1"), Attributes: map[string]string{"h": "v"}, OrderingKey: "a"}); err != nil {
		t.Fatal(err)
	}
	if m := fake.Messages(); len(m) != 1 || fmt.Sprintf("%s %v %s", m[0].Data, m[0].Attributes, m[0].OrderingKey) != "1 map[h:v] a" {
		t.Errorf("got %+v", m)
	}
	wantError(t, writeAll(t, "prism", pubsubio.Write, config, ""), "pubsubio.Write: the message is empty")
}

func TestTCPWrite(t *testing.T) {
	t.Parallel()
	s := newServer(t, "127.0.0.1:0")
	config := tcpio.Config{Address: s.Addr().String()}
	if err := writeAll(t, "prism", tcpio.Write, config, "a", "b"); err != nil {
		t.Fatal(err)
	}
	<-s.ended
	if s.String() != "a\nb\n" {
		t.Errorf("got %q", s)
	}
	wantError(t, writeAll(t, "prism", tcpio.Write, config, "a\nb"), "holds a line feed")
	wantError(t, writeAll(t, "prism", tcpio.Write, tcpio.Config{Address: "host"}, "a"), `the Address is "host", and must be host:port`)
}
