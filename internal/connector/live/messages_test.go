package live_test

import (
	"slices"
	"testing"

	"github.com/beamcql/beamcql/internal/connector"
	"github.com/beamcql/beamcql/internal/connector/kafka"
	"github.com/beamcql/beamcql/internal/connector/live"
	"github.com/beamcql/beamcql/internal/connector/live/livetest"
	"github.com/beamcql/beamcql/internal/connector/message"
	"github.com/beamcql/beamcql/internal/format/csv"
	"github.com/beamcql/beamcql/internal/format/json"
)

func TestKeysAndTombstones(t *testing.T) {
	received := func(position int64, key, value string) message.Message {
		bytes := func(text string) []byte {
			if text == "none" {
				return nil
			}
			return []byte(text)
		}
		return message.Message{Position: position, Key: bytes(key), Value: bytes(value)}
	}
	for name, c := range map[string]struct {
		envelope connector.Envelope
		messages []message.Message
		want     []string
		warnings int
	}{
		"no key":       {connector.Envelope{}, []message.Message{received(1, "x", "a,1"), received(2, "x", "none"), received(4, "none", "b,2")}, []string{"001 a 1", "004 b 2"}, 1},
		"a bare key":   {connector.Envelope{Key: "K"}, []message.Message{received(1, "a,b", "1"), received(2, "c", "none"), received(3, "\xff", "3")}, []string{"001 a,b 1", "002 c", "003 bad"}, 0},
		"a number key": {connector.Envelope{Key: "n"}, []message.Message{received(1, "1", "a,b"), received(2, "none", "b"), received(3, "3", "c"), received(4, "x", "d")}, []string{"001 bad", "002 b", "003 c 3", "004 bad"}, 0},
		"a key that the value repeats": {
			connector.Envelope{Key: "n", KeyFormat: json.Name, KeyInValue: true},
			[]message.Message{received(1, "unread", "a,1"), received(2, `{"n": 2}`, "none")}, []string{"001 a 1", "002 2"}, 0,
		},
		"a whole value": {connector.Envelope{Value: "k", Offset: "n"}, []message.Message{received(7, "none", "a,\"b"), received(8, "none", "none")}, []string{"007 a,\"b 7", "008 8"}, 0},
	} {
		s, warnings := livetest.TextSpec(csv.Name), 0
		s.Source, s.Warn = connector.Source{Config: &kafka.Source{}, Envelope: c.envelope}, func(string) { warnings++ }
		decoder, err := live.NewDecoder(s)
		if err != nil {
			t.Fatal(err)
		}
		batches := decoder.Decode(nil, 0, c.messages, 9)
		if got := livetest.Records(batches); !slices.Equal(got, c.want) || warnings != c.warnings || batches[len(batches)-1].Next != 9 {
			t.Errorf("%s: got %q and %d warnings, want %q", name, got, warnings, c.want)
		}
	}
}

func TestAMessageThatIsAJSONArrayGivesItsElements(t *testing.T) {
	decoder, err := live.NewDecoder(livetest.TextSpec(json.Name))
	if err != nil {
		t.Fatal(err)
	}
	batches := decoder.Decode(nil, 0, []message.Message{
		{Position: 1, Value: []byte(`{"n": 1}`)},
		{Position: 2, Value: []byte(`[]`)},
		{Position: 3, Value: []byte(`[{"n": 2}, 7, {"n": 3}]`)},
		{Position: 4, Value: []byte(`{"n": 4}`)},
	}, 5)
	got, rows := livetest.Records(batches), batches[0].Rows
	if !slices.Equal(got, []string{"001 1", "003 2", "003 3", "003 bad", "004 4"}) || rows.Tail[1] >= rows.Tail[2] {
		t.Errorf("got %q with the tails %q", got, rows.Tail)
	}
}
