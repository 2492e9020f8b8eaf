package format

import (
	"fmt"
	"strings"

	"github.com/beamcql/beamcql/internal/data/block"
	"github.com/beamcql/beamcql/internal/data/text"
	"github.com/beamcql/beamcql/internal/data/types"
)

// keyValueFormat builds KeyValueSerDe, whose records are k=v pairs with a separator between them.
type keyValueFormat struct{}

func (keyValueFormat) check(c Config) error { return CheckSeparator(KeyValue, c.separator()) }

func (keyValueFormat) checkColumns(c Config, columns types.Schema, _ bool) error {
	for _, column := range columns {
		if strings.ContainsAny(column.Name, "=\r\n") || strings.Contains(column.Name, c.separator()) {
			return fmt.Errorf("column %s cannot be a key, since its name holds =, the separator or a line break", excerpt(column.Name))
		}
	}
	return nil
}

func (keyValueFormat) newDecoder(c Config, d *dialect, declared types.Schema, used []int) (recordDecoder, error) {
	return &keyValueDecoder{keyedCells{cells: newCells(d, declared, used), fields: newKeyedFields(declared)}, c.separator()}, nil
}

type keyValueDecoder struct {
	keyedCells
	separator string
}

func (r *keyValueDecoder) decode(rec record, _ int64, row int) (reason string) {
	key, pairs := r.fields.start(), 0
	for pair := range strings.SplitSeq(rec.text, r.separator) {
		name, value, ok := strings.Cut(pair, "=")
		if !ok && trim(pair) == "" {
			continue
		}
		if !ok {
			return fmt.Sprintf("%s is not a k=v pair; pairs have %q between them, which no value may hold", excerpt(pair), r.separator)
		}
		pairs++
		if key.next != nil && key.next.written == name {
			key = key.next
		} else {
			key = r.fields.find(key, name, r.dialect.charset.repaired(trim(name)))
		}
		r.fields.set(key, value)
	}
	if pairs == 0 {
		return excerpt(rec.text) + " has no k=v pair"
	}
	if r.fields.found() == 0 {
		r.warn("some records have none of the declared columns, so they are rows of NULLs; check the names")
	}
	r.startRow(row)
	for i := range r.columns {
		c, value := &r.columns[i], ""
		if r.fields.has(c.index) {
			c.seen, value = true, r.fields.values[c.index]
		}
		if reason := r.setText(c, row, value); reason != "" {
			return reason
		}
	}
	return ""
}

// keyValueEncoder writes every column, and NULL as an empty value.
type keyValueEncoder struct {
	separator string
	schema    types.Schema
	printers  []func(dst []byte, v *block.Vector, row int) []byte
}

func (keyValueFormat) newEncoder(c Config, d *dialect, schema types.Schema) (recordEncoder, error) {
	e := &keyValueEncoder{separator: c.separator(), schema: schema}
	for _, column := range schema {
		e.printers = append(e.printers, text.Printer(column.Type, d.style))
	}
	return e, nil
}

func (e *keyValueEncoder) appendHeader(dst []byte) []byte { return dst }

func (e *keyValueEncoder) appendRecord(dst []byte, columns []*block.Vector, row int) ([]byte, error) {
	for i, v := range columns {
		if i > 0 {
			dst = append(dst, e.separator...)
		}
		dst = append(append(dst, e.schema[i].Name...), '=')
		if v.IsNull(row) {
			continue
		}
		start := len(dst)
		dst = e.printers[i](dst, v, row)
		value := view(dst[start:])
		if strings.Contains(value, e.separator) || strings.ContainsAny(value, "\r\n") || i < len(columns)-1 && runsInto(value, e.separator) {
			return dst, fmt.Errorf("column %s: %s holds a line break or clashes with the separator, and %s cannot quote it; use %s or %s",
				e.schema[i].Name, excerpt(value), KeyValue, JSON, CSV)
		}
	}
	return dst, nil
}
