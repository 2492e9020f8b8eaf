package live

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/beamcql/beamcql/internal/connector"
	"github.com/beamcql/beamcql/internal/data/block"
	"github.com/beamcql/beamcql/internal/data/types"
	"github.com/beamcql/beamcql/internal/format"
	"github.com/beamcql/beamcql/internal/plan"
)

func textSpec(name string) Spec {
	return Spec{Input: plan.Input{
		Format:   format.Config{Name: name, Zone: "UTC"},
		Declared: types.Schema{{Name: "k", Type: types.String.Type()}, {Name: "n", Type: types.Long.Type()}}, Decoded: []int{0, 1},
	}, Warn: func(string) {}}
}

// records describes those of some batches, good or bad, by their positions.
func records(batches []Batch) (all []string) {
	for _, batch := range batches {
		for _, bad := range batch.Bad {
			all = append(all, fmt.Sprintf("%03d bad", bad.Line))
		}
		for row := 0; batch.Rows != nil && row < batch.Rows.Len(); row++ {
			k, n := batch.Rows.Columns[0], batch.Rows.Columns[1]
			text := fmt.Sprintf("%03d", batch.Rows.Position[row])
			if !k.IsNull(row) {
				text += " " + k.Strings[row]
			}
			if !n.IsNull(row) {
				text += fmt.Sprint(" ", n.Ints[row])
			}
			all = append(all, text)
		}
	}
	slices.Sort(all)
	return all
}

// A text that comes in pieces gives the records that it gives as a file.
func FuzzTail(f *testing.F) {
	for _, text := range []string{
		"n,k\r\n1,a\r\n\r\n2,\"b\r\nc\"\r\nx,y\r\n3,d", "\ufeffa,1\rb,2\r", "\n\nk,n\n\"open,1\n",
		`{"k": "a", "n": 1}` + "\n{\n" + `{"n": 2}`, "[\n" + `{"k": "a"},` + "\n" + `{"n": "x"}, {"n": 3}` + "\n]\n",
	} {
		for piece := range uint8(4) {
			f.Add(text, piece*piece)
		}
	}
	f.Fuzz(func(t *testing.T, text string, piece uint8) {
		s := textSpec(format.CSV)
		if strings.HasPrefix(text, "{") || strings.HasPrefix(text, "[") {
			s = textSpec(format.JSON)
		}
		var want, got []Batch
		whole, err := format.NewReader(s.Format, s.Declared, s.Decoded, strings.NewReader(text))
		for err == nil && whole.Splittable() {
			var rows *format.Rows
			if rows, err = whole.Read(block.Rows, math.MaxInt64); err == nil {
				want = append(want, batchOf(s, 0, rows, nil))
			}
		}
		if !errors.Is(err, io.EOF) {
			return
		}
		x := tail{Spec: s}
		for data := range slices.Chunk([]byte(text), int(piece)+1) {
			got, err = x.add(got, data, false)
			check(t, err)
		}
		got, err = x.add(got, nil, true)
		check(t, err)
		if !slices.Equal(records(got), records(want)) {
			t.Errorf("got %q, want %q", records(got), records(want))
		}
	})
}

func TestWhatAGrowingTextCannotShowIsWarnedOf(t *testing.T) {
	var warnings []string
	x := tail{Spec: textSpec(format.CSV)}
	x.Declared[1].Type, x.Warn = types.Double.Type(), func(text string) { warnings = append(warnings, text) }
	_, err := x.add(nil, []byte("k;n\na;7\nb;1.2"), false)
	check(t, err)
	x.abandon("a.csv")
	if len(warnings) != 2 || !strings.Contains(warnings[0], "no decimal mark") || !strings.Contains(warnings[1], "a.csv has no line end") {
		t.Errorf("got %q", warnings)
	}
}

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
		var messages []Message
		for data := range slices.Chunk([]byte(text), int(piece)+1) {
			messages = append(messages, x.add(data)...)
		}
		for _, m := range x.end(messages, io.EOF) {
			got = append(got, string(m.Value))
			if (m.Fault != nil) != (len(m.Value) < int(size)) {
				t.Errorf("%q has the fault %v", m.Value, m.Fault)
			}
		}
		if !slices.Equal(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	})
}

func TestALineWithoutEndIsOneBadRecord(t *testing.T) {
	var x framer
	var messages []Message
	for range 3 {
		messages = append(messages, x.add(bytes.Repeat([]byte("x"), format.MaxRecordBytes*2/3))...)
	}
	messages = append(messages, x.add([]byte("x\na\n"))...)
	if len(messages) != 2 || messages[0].Fault == nil || string(messages[1].Value) != "a" {
		t.Errorf("got %d messages", len(messages))
	}
}

func TestFilesAreFollowedThroughRotation(t *testing.T) {
	s := textSpec(format.CSV)
	var notices []string
	s.Dir = t.TempDir()
	s.Source = connector.Source{Name: connector.FileInput, Path: "app.*", Follow: true}
	s.Found, s.Notice = func(string) {}, func(text string) { notices = append(notices, text) }
	source, err := openFollowed(t.Context(), s)
	check(t, err)
	defer source.Close()
	write := func(name string, mode int, text string) {
		file, err := os.OpenFile(filepath.Join(s.Dir, name), os.O_WRONLY|os.O_CREATE|mode, 0o666)
		check(t, err)
		_, err = file.WriteString(text)
		check(t, errors.Join(err, file.Close()))
	}
	expect := func(why string, want ...string) {
		t.Helper()
		var got []Batch
		for deadline := time.Now().Add(time.Minute); len(records(got)) < len(want) && time.Now().Before(deadline); {
			_, listErr := source.Partitions()
			batches, err := source.Poll(t.Context(), idleRound, nil)
			check(t, errors.Join(listErr, err))
			got = append(got, batches...)
		}
		if !slices.Equal(records(got), want) {
			t.Fatalf("%s: got %q, want %q", why, records(got), want)
		}
	}
	write("app.log", 0, "n,k\n1,a\n2,")
	expect("a file appears", "002 a 1")
	write("app.log", os.O_APPEND, "b\n")
	check(t, os.Rename(filepath.Join(s.Dir, "app.log"), filepath.Join(s.Dir, "app.1")))
	write("app.log", 0, "c,3\n")
	expect("it is renamed, and another takes its place", "001 c 3", "003 b 2")
	write("app.log", os.O_TRUNC, "d,4\ne,5\n")
	expect("it is cut and written again", "001 d 4", "002 e 5")
	check(t, os.Rename(filepath.Join(s.Dir, "app.log"), filepath.Join(s.Dir, "elsewhere")))
	write("app.log", 0, "x,0\n")
	expect("it is moved away", "001 x 0")
	write("elsewhere", os.O_APPEND, "f,6")
	expect("its writer adds a last line that has no end", "003 f 6")

	var packed bytes.Buffer
	packer := gzip.NewWriter(&packed)
	_, err = io.WriteString(packer, "g,7\n")
	check(t, errors.Join(err, packer.Close()))
	write("app.gz", 0, packed.String())
	expect("a compressed file is read whole", "001 g 7")
	if want := []string{"app.log has been cut or replaced, and is read from its start"}; !slices.Equal(notices, want) {
		t.Errorf("the notices are %q", notices)
	}
}
