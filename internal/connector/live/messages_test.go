package live

import (
	"slices"
	"testing"

	"github.com/beamcql/beamcql/internal/connector"
	"github.com/beamcql/beamcql/internal/format"
)

func TestKeysAndTombstones(t *testing.T) {
	message := func(position int64, key, value string) Message {
		bytes := func(text string) []byte {
			if text == "none" {
				return nil
			}
			return []byte(text)
		}
		return Message{Position: position, Key: bytes(key), Value: bytes(value)}
	}
	for name, c := range map[string]struct {
		envelope connector.Envelope
		messages []Message
		want     []string
		warnings int
	}{
		"no key":       {connector.Envelope{}, []Message{message(1, "x", "a,1"), message(2, "x", "none"), message(4, "none", "b,2")}, []string{"001 a 1", "004 b 2"}, 1},
		"a bare key":   {connector.Envelope{Key: "K"}, []Message{message(1, "a,b", "1"), message(2, "c", "none"), message(3, "\xff", "3")}, []string{"001 a,b 1", "002 c", "003 bad"}, 0},
		"a number key": {connector.Envelope{Key: "n"}, []Message{message(1, "1", "a,b"), message(2, "none", "b"), message(3, "3", "c"), message(4, "x", "d")}, []string{"001 bad", "002 b", "003 c 3", "004 bad"}, 0},
		"a key that the value repeats": {
			connector.Envelope{Key: "n", KeyFormat: format.JSON, KeyInValue: true},
			[]Message{message(1, "unread", "a,1"), message(2, `{"n": 2}`, "none")}, []string{"001 a 1", "002 2"}, 0,
		},
		"a whole value": {connector.Envelope{Value: "k", Offset: "n"}, []Message{message(7, "none", "a,\"b"), message(8, "none", "none")}, []string{"007 a,\"b 7", "008 8"}, 0},
	} {
		s, warnings := textSpec(format.CSV), 0
		s.Source, s.Warn = connector.Source{Name: connector.KafkaInput, Envelope: c.envelope}, func(string) { warnings++ }
		decoder, err := NewDecoder(s)
		check(t, err)
		batches := decoder.Decode(nil, 0, c.messages, 9)
		if got := records(batches); !slices.Equal(got, c.want) || warnings != c.warnings || batches[len(batches)-1].Next != 9 {
			t.Errorf("%s: got %q and %d warnings, want %q", name, got, warnings, c.want)
		}
	}
}
