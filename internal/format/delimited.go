package format

import (
	"fmt"

	"github.com/beamcql/beamcql/internal/block"
	"github.com/beamcql/beamcql/internal/types"
)

// delimitedFormat builds CsvSerDe and SimpleSerDe, whose records are fields with a separator between them.
type delimitedFormat struct{}

func (delimitedFormat) check(c Config) error {
	if err := CheckSeparator(c.Name, c.separator()); err != nil {
		return err
	}
	if c.Name == Simple && c.Header == HeaderPresent {
		return fmt.Errorf("%s has no header; use %s", Simple, CSV)
	}
	return nil
}

func (delimitedFormat) newDecoder(c Config, d *dialect, declared types.Schema, used []int) (recordDecoder, error) {
	for _, index := range used {
		if column := declared[index]; column.Type.Kind == types.Array {
			return nil, fmt.Errorf("column %s: %s cannot read an %s; declare it STRING and use split", column.Name, c.Name, column.Type)
		}
	}
	r := &delimited{dialect: d, declared: declared, used: used, fields: fields{syntax: d.syntax}, layout: layout{width: len(declared)}}
	for i := range declared {
		r.layout.fieldOf = append(r.layout.fieldOf, i)
	}
	r.decoder = newDecoder(d, declared, used, r.layout.fieldOf)
	return r, nil
}

// delimited is the recordDecoder of delimitedFormat. Columns go by position, unless begin finds a header.
type delimited struct {
	dialect  *dialect
	declared types.Schema
	used     []int
	layout   layout
	scanner  *scanner
	fields   fields
	decoder  *decoder
}

func (r *delimited) begin(s *scanner) (layout, error) {
	r.scanner = s
	err := r.readHeader(r.used)
	r.decoder = newDecoder(r.dialect, r.declared, r.used, r.layout.fieldOf)
	return r.layout, err
}

func (r *delimited) reserve(rows int) { r.decoder.reserve(rows) }

func (r *delimited) finish(rows int) []*block.Vector { return r.decoder.finish(rows) }

func (r *delimited) decode(rec record, line int64, row int) (reason string) {
	plain := !rec.quoted && len(r.fields.separator) == 1 && line != r.layout.strayHeader
	switch {
	case plain && r.fields.splitPlain(rec.text, r.scanner.bytes[rec.start:], r.decoder.needed) == r.layout.width:
	case !r.fields.split(rec.text):
		return r.quoteReason()
	case r.fields.count() != r.layout.width:
		return r.widthReason(line)
	case line == r.layout.strayHeader:
		return r.headerReason()
	}
	if c := r.decoder.decode(&r.fields, row); c != nil {
		return r.valueReason(c)
	}
	return ""
}
