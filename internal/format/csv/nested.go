package csv

import (
	"errors"
	"fmt"
	"strings"

	"github.com/beamcql/beamcql/internal/data/block"
	"github.com/beamcql/beamcql/internal/data/text"
	"github.com/beamcql/beamcql/internal/data/types"
	"github.com/beamcql/beamcql/internal/format"
)

// With the property element.separator, a field can hold an ARRAY or a ROW of scalars, as in Flink's csv format.
// The parts stand between that separator. They have no quotes or escapes of their own.

func checkElementSeparator(separator string) (string, error) {
	if separator == "" || strings.ContainsAny(separator, "\"\r\n") {
		return "", errors.New("must not be empty, or hold a quote or a line break")
	}
	return separator, nil
}

// checkNested says why a column cannot be held in one field, if so.
func (o CellOptions) checkNested(columns types.Schema) error {
	if o.ElementSeparator == "" {
		return nil // the format then takes no nested type at all: see Traits.Nested
	}
	for _, column := range columns {
		fits := column.Type.Kind != types.Map
		for i := range column.Type.Arity() {
			fits = fits && !column.Type.Part(i).Kind.IsNested()
		}
		if !fits {
			return fmt.Errorf("column %s: a CSV field holds an ARRAY or a ROW of scalars, and not %s; use JSON",
				column.Name, column.Type)
		}
	}
	return nil
}

// nestedParser is text.Parser for an ARRAY or a ROW. An empty text is an ARRAY without elements. The function is not
// safe for concurrent use.
func (d *dialect) nestedParser(t types.Type, style text.Style) func(s string, v *block.Vector, row int) bool {
	parsers := make([]func(string, *block.Vector, int) bool, t.Arity())
	for i := range parsers {
		parsers[i] = text.Parser(t.Part(i), style)
	}
	separator := d.options.ElementSeparator
	var builder block.Builder
	var cell block.Cell
	return func(s string, v *block.Vector, row int) bool {
		count := 0
		if s != "" {
			count = strings.Count(s, separator) + 1
		}
		if t.Kind == types.Row && count != t.Arity() && !d.IgnoreErrors || !d.Charset.IsValid(s) {
			return false
		}
		if t.Kind == types.Row {
			count = t.Arity() // with ignore.errors, missing fields are NULL and further ones are dropped
		}
		builder.Reset()
		builder.Begin()
		more := true
		for i := range count {
			var part string
			present := more
			part, s, more = strings.Cut(s, separator)
			kind := t.Part(i).Kind
			value := cell.For(kind)
			switch {
			case !present || d.isNullPart(kind, part):
				builder.Null()
			case parsers[i%len(parsers)](part, value, 0):
				builder.Value(kind, value, 0)
			case style.IsMissing(kind, part) || d.IgnoreErrors:
				builder.Null()
			default:
				return false
			}
		}
		if builder.End(t) != nil {
			return false
		}
		v.Strings[row] = builder.Take()
		return true
	}
}

// isNullPart reports whether the text of an element or of a ROW's field is NULL. An empty STRING is not.
func (d *dialect) isNullPart(kind types.Kind, part string) bool {
	if kind == types.String {
		return part != "" && d.IsNull(part)
	}
	return d.IsNull(format.Trim(part))
}

// nestedWriter writes the ARRAYs or ROWs of one column.
type nestedWriter struct {
	types.Column
	separator, null string
	printers        []func(dst []byte, v *block.Vector, row int) []byte
	cell            block.Cell
}

func newNestedWriter(d *dialect, column types.Column) *nestedWriter {
	w := &nestedWriter{Column: column, separator: d.options.ElementSeparator}
	if len(d.Nulls) > 0 {
		w.null = d.Nulls[0]
	}
	for i := range column.Type.Arity() {
		w.printers = append(w.printers, text.Printer(column.Type.Part(i), d.Style))
	}
	return w
}

// append refuses a part that holds the separator, since that would read back as two.
func (w *nestedWriter) append(dst []byte, value string) ([]byte, error) {
	for parts, i := block.Read(value), 0; parts.More(); i++ {
		if i > 0 {
			dst = append(dst, w.separator...)
		}
		part := w.cell.Read(&parts, w.Type.Part(i).Kind)
		if part.IsNull(0) {
			dst = append(dst, w.null...)
			continue
		}
		start := len(dst)
		dst = w.printers[i%len(w.printers)](dst, part, 0)
		written := format.View(dst[start:])
		if strings.Contains(written, w.separator) || parts.More() && format.RunsInto(written, w.separator) {
			return dst, fmt.Errorf("column %s: %s holds the separator of elements, %s; choose another",
				w.Name, format.Excerpt(written), format.Literal(w.separator))
		}
	}
	return dst, nil
}
