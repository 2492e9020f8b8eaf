package format

import (
	"bytes"
	"fmt"
	"slices"

	"golang.org/x/text/transform"

	"github.com/beamcql/beamcql/internal/data/block"
	"github.com/beamcql/beamcql/internal/data/text"
	"github.com/beamcql/beamcql/internal/data/types"
)

// Writer encodes rows as records. It is not safe for concurrent use.
type Writer struct {
	name    string
	dialect *dialect
	schema  types.Schema
	records recordEncoder
	packed  bool                  // the records are for a Packer, or are not text
	ownEnds bool                  // the format sees to it that no record ends a line early
	encoder transform.Transformer // nil for UTF-8
	header  []byte
	scratch []byte
}

// NewWriter returns a writer of rows with this schema.
func NewWriter(c Config, schema types.Schema) (*Writer, error) {
	b, d, err := c.compile()
	if err != nil {
		return nil, err
	}
	w := &Writer{name: c.Name, dialect: d, schema: schema}
	if w.records, err = b.newEncoder(c, d, schema); err != nil {
		return nil, err
	}
	_, w.packed = w.records.(fileEncoder)
	w.packed = w.packed || c.Name == Binary
	_, w.ownEnds = w.records.(*joiner)
	w.ownEnds = w.ownEnds || c.Name == JSON || c.Name == KeyValue
	if d.charset.encoding != nil {
		w.encoder = d.charset.encoding.NewEncoder()
	}
	if d.charset.marked {
		w.header = []byte(byteOrderMark)
	}
	if w.header, err = w.encode(w.records.appendHeader(w.header), 0); err != nil {
		return nil, fmt.Errorf("the names of the columns cannot be written in %s", d.charset.name)
	}
	return w, nil
}

// Header returns what starts a file, which may be nothing.
func (w *Writer) Header() []byte { return slices.Clone(w.header) }

// AppendRow appends one row of the schema's columns as a record of a file, with its line end. On an error it returns dst as it was.
func (w *Writer) AppendRow(dst []byte, columns []*block.Vector, row int) ([]byte, error) {
	start := len(dst)
	dst, err := w.records.appendRecord(dst, columns, row)
	switch {
	case err != nil:
		return dst[:start], err
	case w.packed:
		return dst, nil
	case w.ownEnds && w.encoder == nil:
		return append(dst, '\n'), nil
	case !w.ownEnds && bytes.ContainsAny(dst[start:], "\r\n"):
		return dst[:start], fmt.Errorf("the format %s gave %s, which holds a line break; in a file a record is one line", w.name, excerpt(view(dst[start:])))
	}
	if dst, err = w.encode(append(dst, '\n'), start); err != nil {
		return dst[:start], w.encodingError(columns, row)
	}
	return dst, nil
}

// Message returns a row as a record that stands alone, and so has no line end. The caller owns it.
func (w *Writer) Message(columns []*block.Vector, row int) ([]byte, error) {
	return w.AppendMessage([]byte{}, columns, row)
}

// AppendMessage appends what Message returns. On an error it returns dst as it was.
func (w *Writer) AppendMessage(dst []byte, columns []*block.Vector, row int) ([]byte, error) {
	longer, err := w.records.appendRecord(dst, columns, row)
	if err != nil {
		return dst, err
	}
	if longer, err = w.encode(longer, len(dst)); err != nil {
		return dst, w.encodingError(columns, row)
	}
	return longer, nil
}

// encode converts dst[start:] from UTF-8 to the charset.
func (w *Writer) encode(dst []byte, start int) ([]byte, error) {
	if w.encoder == nil {
		return dst, nil
	}
	w.scratch = append(w.scratch[:0], dst[start:]...)
	dst, _, err := transform.Append(w.encoder, dst[:start], w.scratch)
	return dst, err
}

func (w *Writer) encodingError(columns []*block.Vector, row int) error {
	subject := "the row"
	for i, v := range columns {
		if v.IsNull(row) {
			continue
		}
		if value := string(text.Printer(w.schema[i].Type, w.dialect.style)(nil, v, row)); !w.dialect.charset.holds(value) {
			subject = fmt.Sprintf("column %s: %s", w.schema[i].Name, excerpt(value))
			break
		}
	}
	return fmt.Errorf("%s cannot be written in %s; set encoding = 'UTF-8'", subject, w.dialect.charset.name)
}
