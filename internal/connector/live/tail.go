package live

import (
	"bytes"
	"errors"
	"io"
	"math"
	"strings"

	"github.com/beamcql/beamcql/internal/data/block"
	"github.com/beamcql/beamcql/internal/format"
)

var (
	// errWait stands in place of the end of a text that may go on.
	errWait = errors.New("more may come")
	// errNotText is for what can only be read from its start to its end.
	errNotText = errors.New("only text in UTF-8 can be read as it grows")
)

// tail decodes a text as it grows, each record once it is complete.
type tail struct {
	Spec
	id      int
	reader  *format.Reader // nil until the text has a line
	pending []byte         // from at on
	at      format.Position
}

type waitingReader struct{ *bytes.Reader }

func (w waitingReader) Read(p []byte) (int, error) {
	if w.Len() == 0 {
		return 0, errWait
	}
	return w.Reader.Read(p)
}

// open reads the header from the complete lines so far, if there is one that is not blank.
func (t *tail) open(final bool) error {
	head := t.pending
	if !final && t.Format.Name != format.Binary {
		head = head[:bytes.LastIndexAny(bytes.TrimSuffix(head, []byte("\r")), "\r\n")+1]
		if len(bytes.TrimSpace(head)) == 0 && len(t.pending) <= format.MaxRecordBytes {
			return nil
		}
	}
	reader, err := format.NewReader(t.Format, t.Declared, t.Decoded, bytes.NewReader(head))
	if err != nil {
		return err
	}
	if !reader.Splittable() {
		return errNotText
	}
	t.reader = reader
	if !final && reader.GuessesDecimalMark() {
		t.Warn("its first lines show no decimal mark, so a point is taken for one; set decimal = '.' if it is, or ',' if it marks thousands")
	}
	t.skipTo(reader.Position())
	return nil
}

func (t *tail) skipTo(at format.Position) {
	t.pending, t.at = t.pending[at.Offset-t.at.Offset:], at
}

// add appends the batches of the records that more bytes complete. final says that no more will come.
func (t *tail) add(batches []Batch, data []byte, final bool) ([]Batch, error) {
	t.pending = append(t.pending, data...)
	if t.reader == nil {
		if err := t.open(final); err != nil || t.reader == nil {
			return batches, err
		}
	}
	var text io.Reader = bytes.NewReader(t.pending)
	if !final {
		text = waitingReader{bytes.NewReader(t.pending)}
	}
	t.reader.Resume(text, t.at)
	most, raw := block.Rows, linesOf(t.pending, t.at.Line)
	if t.reader.Framed() { // after a record that is cut short it would not know where that began
		most, raw = 1, nil
	}
	for {
		rows, err := t.reader.Read(most, math.MaxInt64)
		if errors.Is(err, errWait) || errors.Is(err, io.EOF) {
			return batches, nil
		}
		if err != nil {
			return batches, err
		}
		t.skipTo(t.reader.Position())
		batches = append(batches, batchOf(t.Spec, t.id, rows, raw))
	}
}

// abandon is for a text that will be read no further.
func (t *tail) abandon(name string) {
	if len(bytes.TrimSpace(t.pending)) > 0 {
		t.Warn("the last record of " + name + " has no line end yet, and was not read")
	}
}

// batchOf leaves out the rows that a restored reader has had.
func batchOf(s Spec, id int, rows *format.Rows, raw func(int64) string) Batch {
	batch := Batch{Partition: id, Next: s.From[id], Raw: raw}
	for _, bad := range rows.Bad {
		if bad.Line >= s.From[id] {
			batch.Bad, batch.Next = append(batch.Bad, bad), bad.Line+1
		}
	}
	b := &block.Block{Columns: rows.Columns, Time: make([]int64, len(rows.Lines)), Position: rows.Lines}
	b = b.Keep(func(row int) bool { return rows.Lines[row] >= s.From[id] })
	if b.Len() > 0 {
		batch.Rows, batch.Next = b, max(batch.Next, b.Position[b.Len()-1]+1)
	}
	return batch
}

// linesOf returns a function that gives a line of a text by its number.
func linesOf(text []byte, first int64) func(int64) string {
	var lines []string
	return func(line int64) string {
		if lines == nil {
			lines = strings.Split(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(text)), "\n")
		}
		return lines[line-first]
	}
}
