package format

import (
	"fmt"
	"slices"
	"strings"

	"golang.org/x/text/transform"

	"github.com/beamcql/beamcql/internal/block"
	"github.com/beamcql/beamcql/internal/text"
	"github.com/beamcql/beamcql/internal/types"
)

// Writer encodes rows as records. It is not safe for concurrent use.
type Writer struct {
	dialect  *dialect
	schema   types.Schema
	printers []func(dst []byte, v *block.Vector, row int) []byte
	harmless []bool // by column: no value needs quoting
	null     string
	special  [256]bool             // the bytes without which a field needs no closer look
	encoder  transform.Transformer // nil for UTF-8
	header   []byte
	scratch  []byte
}

// NewWriter returns a writer of rows with this schema.
func NewWriter(c Config, schema types.Schema) (*Writer, error) {
	d, err := c.compile()
	if err != nil {
		return nil, err
	}
	w := &Writer{dialect: d, schema: schema}
	for _, column := range schema {
		w.printers = append(w.printers, text.Printer(column.Type, d.style))
		w.harmless = append(w.harmless, column.Type.Kind.IsInteger() && len(d.nulls) == 0 && !strings.ContainsAny(d.separator, "-0123456789"))
	}
	for _, b := range []byte{'\n', '\r', '"', d.separator[0], byteOrderMark[0]} {
		w.special[b] = true
	}
	if len(d.nulls) > 0 {
		w.null = d.nulls[0]
	}
	if fault := w.fault(w.null, false); fault != "" {
		return nil, fmt.Errorf("null = %s cannot be written, since it %s", excerpt(w.null), fault)
	}
	if d.charset.encoding != nil {
		w.encoder = d.charset.encoding.NewEncoder()
	}
	if !w.encodable(d.separator + w.null) {
		return nil, fmt.Errorf("the separator or the spelling of NULL cannot be written in %s", d.charset.name)
	}
	if w.header, err = w.encode(w.headerText(), 0); err != nil {
		return nil, fmt.Errorf("the names of the columns cannot be written in %s", d.charset.name)
	}
	return w, nil
}

func (w *Writer) headerText() []byte {
	var dst []byte
	if w.dialect.charset.marked {
		dst = append(dst, byteOrderMark...)
	}
	if w.dialect.header != HeaderPresent {
		return dst
	}
	for i, column := range w.schema {
		if i > 0 {
			dst = append(dst, w.dialect.separator...)
		}
		start := len(dst)
		if dst = append(dst, column.Name...); w.fault(column.Name, false) != "" {
			dst = w.quote(dst, start)
		}
	}
	return append(dst, '\n')
}

// Header returns what starts a file, which may be nothing.
func (w *Writer) Header() []byte { return slices.Clone(w.header) }

// AppendRow appends one row of the schema's columns, and its line end. On an error it returns dst as it was.
// SimpleSerDe has no way to write the empty string, and writes the empty field, which reads as NULL.
func (w *Writer) AppendRow(dst []byte, columns []*block.Vector, row int) ([]byte, error) {
	rowStart := len(dst)
	for i, v := range columns {
		if i > 0 {
			dst = append(dst, w.dialect.separator...)
		}
		if v.IsNull(row) {
			dst = append(dst, w.null...)
			continue
		}
		start := len(dst)
		if dst = w.printers[i](dst, v, row); w.harmless[i] {
			continue
		}
		value := view(dst[start:])
		fault := w.fault(value, i == len(columns)-1)
		if value != "" && w.dialect.isNull(value) {
			fault = "is a spelling of NULL"
		}
		if w.dialect.quoting && (fault != "" || value == "") {
			dst = w.quote(dst, start)
		} else if fault != "" {
			return dst[:rowStart], fmt.Errorf("column %s: %s %s, and %s cannot quote it; use %s",
				w.schema[i].Name, excerpt(value), fault, Simple, CSV)
		}
	}
	dst, err := w.encode(append(dst, '\n'), rowStart)
	if err != nil {
		return dst[:rowStart], w.encodingError(columns, row)
	}
	return dst, nil
}

// fault says why a text would not read back as one unquoted field, or nothing if it would.
func (w *Writer) fault(value string, last bool) string {
	plain := true
	for i := 0; plain && i < len(value); i++ {
		plain = !w.special[value[i]]
	}
	switch separator := w.dialect.separator; {
	case plain:
	case strings.Contains(value, separator):
		return "holds the separator"
	case strings.IndexByte(value, '\n') >= 0 || strings.IndexByte(value, '\r') >= 0:
		return "holds a line break"
	case w.dialect.quoting && strings.IndexByte(value, '"') >= 0:
		return "holds a quote"
	case strings.HasPrefix(value, byteOrderMark):
		return "starts with a byte order mark"
	case !last && runsInto(value, separator):
		return "runs into the separator"
	}
	return ""
}

// runsInto reports whether a separator written after the value would be found too early, as || is after a|.
func runsInto(value, separator string) bool {
	for n := 1; n < len(separator); n++ {
		if strings.HasSuffix(value, separator[:n]) && strings.HasPrefix(separator, separator[n:]) {
			return true
		}
	}
	return false
}

// quote puts dst[start:] in quotes.
func (w *Writer) quote(dst []byte, start int) []byte {
	w.scratch = append(w.scratch[:0], dst[start:]...)
	dst = append(dst[:start], '"')
	for rest := view(w.scratch); ; {
		before, after, found := strings.Cut(rest, `"`)
		if dst = append(append(dst, before...), '"'); !found {
			return dst
		}
		dst, rest = append(dst, '"'), after
	}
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

func (w *Writer) encodable(s string) bool {
	_, err := w.encode([]byte(s), 0)
	return err == nil
}

func (w *Writer) encodingError(columns []*block.Vector, row int) error {
	subject := "the row"
	for i, v := range columns {
		if v.IsNull(row) {
			continue
		}
		if value := string(w.printers[i](nil, v, row)); !w.encodable(value) {
			subject = fmt.Sprintf("column %s: %s", w.schema[i].Name, excerpt(value))
			break
		}
	}
	return fmt.Errorf("%s cannot be written in %s; set encoding = 'UTF-8'", subject, w.dialect.charset.name)
}
