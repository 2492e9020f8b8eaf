package format

import (
	"fmt"
	"strings"

	"github.com/beamcql/beamcql/internal/data/block"
	"github.com/beamcql/beamcql/internal/data/chrono"
	"github.com/beamcql/beamcql/internal/data/text"
	"github.com/beamcql/beamcql/internal/data/types"
)

// jsonPrinter appends a row of a vector, which is not NULL.
type jsonPrinter = func(dst []byte, v *block.Vector, row int) []byte

// jsonEncoder writes objects that have every column, NULLs too.
type jsonEncoder struct {
	keys     []string
	printers []jsonPrinter
}

func (jsonFormat) newEncoder(_ Config, d *dialect, schema types.Schema) (recordEncoder, error) {
	e := &jsonEncoder{keys: jsonKeys(schema)}
	for _, c := range schema {
		e.printers = append(e.printers, newJSONPrinter(c.Type, d.style))
	}
	return e, nil
}

// jsonKeys returns what stands before each value of an object.
func jsonKeys(fields types.Schema) []string {
	keys, before := make([]string, len(fields)), "{"
	for i, field := range fields {
		keys[i], before = before+string(appendJSONString(nil, field.Name))+":", ","
	}
	return keys
}

func (e *jsonEncoder) appendHeader(dst []byte) []byte { return dst }

func (e *jsonEncoder) appendRecord(dst []byte, columns []*block.Vector, row int) ([]byte, error) {
	for i, v := range columns {
		dst = appendJSON(append(dst, e.keys[i]...), e.printers[i], v, row)
	}
	return append(dst, '}'), nil
}

func appendJSON(dst []byte, write jsonPrinter, v *block.Vector, row int) []byte {
	if v.IsNull(row) {
		return append(dst, "null"...)
	}
	return write(dst, v, row)
}

// newJSONPrinter returns a printer that is not safe for concurrent use.
func newJSONPrinter(t types.Type, style text.Style) jsonPrinter {
	switch k := t.Kind; {
	case k == types.String:
		return func(dst []byte, v *block.Vector, row int) []byte { return appendJSONString(dst, v.Strings[row]) }
	case k.IsNested():
		return nestedJSONPrinter(t, style)
	case k.IsNumeric() || k == types.Boolean:
		return text.Printer(t, text.Style{})
	case k == types.Timestamp && style.Timestamp == nil:
		return func(dst []byte, v *block.Vector, row int) []byte {
			return append(chrono.AppendRFC3339(append(dst, '"'), v.Ints[row], style.Zone), '"')
		}
	}
	return inQuotes(text.Printer(t, style))
}

func inQuotes(write jsonPrinter) jsonPrinter {
	var scratch []byte
	return func(dst []byte, v *block.Vector, row int) []byte {
		scratch = write(scratch[:0], v, row)
		return appendJSONString(dst, view(scratch))
	}
}

func nestedJSONPrinter(t types.Type, style text.Style) jsonPrinter {
	printers := make([]jsonPrinter, t.Arity())
	for i := range printers {
		printers[i] = newJSONPrinter(t.Part(i), style)
	}
	// The first of leads stands before the first part. The others repeat.
	leads, brackets := []string{"[", ","}, "[]"
	switch t.Kind {
	case types.Row:
		leads, brackets = jsonKeys(t.Fields()), "{}"
	case types.Map:
		leads, brackets = []string{"{", ":", ","}, "{}"
		printers[0] = inQuotes(text.Printer(t.Key(), style))
	}
	var part block.Cell
	return func(dst []byte, v *block.Vector, row int) []byte {
		r := block.Read(v.Strings[row])
		if !r.More() {
			return append(dst, brackets...)
		}
		for i, lead := 0, 0; r.More(); i, lead = i+1, lead+1 {
			if lead == len(leads) {
				lead = 1
			}
			dst = appendJSON(append(dst, leads[lead]...), printers[i%len(printers)], part.Read(&r, t.Part(i).Kind), 0)
		}
		return append(dst, brackets[1])
	}
}

func appendJSONString(dst []byte, s string) []byte {
	dst = append(dst, '"')
	for {
		i := plainEnd(s, 0)
		dst = append(dst, s[:i]...)
		if i == len(s) {
			return append(dst, '"')
		}
		if short := strings.IndexByte(escapedBytes, s[i]); short >= 0 {
			dst = append(dst, '\\', escapeLetters[short])
		} else {
			dst = fmt.Appendf(dst, `\u%04x`, s[i])
		}
		s = s[i+1:]
	}
}
