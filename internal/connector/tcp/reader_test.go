package tcp

import (
	"bytes"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/beamcql/beamcql/internal/connector/message"
	"github.com/beamcql/beamcql/internal/format"
)

func FuzzFramer(f *testing.F) {
	f.Add("a\r\n\n  \nbc\nd", uint8(0), uint8(0))
	f.Add("abcdefgh", uint8(1), uint8(3))
	f.Fuzz(func(t *testing.T, text string, piece, size uint8) {
		var want, got []string
		for line := range strings.Lines(text) {
			if trimmed, whole := strings.CutSuffix(line, "\n"); strings.TrimSpace(line) != "" && whole {
				want = append(want, strings.TrimSuffix(trimmed, "\r"))
			} else if strings.TrimSpace(line) != "" {
				want = append(want, line)
			}
		}
		if size > 0 {
			want = nil
			for record := range slices.Chunk([]byte(text), int(size)) {
				want = append(want, string(record))
			}
		}
		x := framer{size: int(size)}
		var messages []message.Message
		for data := range slices.Chunk([]byte(text), int(piece)+1) {
			messages = append(messages, x.add(data)...)
		}
		for _, m := range x.end(messages, io.EOF) {
			got = append(got, string(m.Value))
			if (m.Damage != "") != (len(m.Value) < int(size)) {
				t.Errorf("%q has the fault %v", m.Value, m.Damage)
			}
		}
		if !slices.Equal(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	})
}

func TestALineWithoutEndIsOneBadRecord(t *testing.T) {
	var x framer
	var messages []message.Message
	for range 3 {
		messages = append(messages, x.add(bytes.Repeat([]byte("x"), format.MaxRecordBytes*2/3))...)
	}
	messages = append(messages, x.add([]byte("x\na\n"))...)
	if len(messages) != 2 || messages[0].Damage == "" || string(messages[1].Value) != "a" {
		t.Errorf("got %d messages", len(messages))
	}
}
