package format

import (
	"fmt"
	"strings"

	"github.com/beamcql/beamcql/internal/data/block"
	"github.com/beamcql/beamcql/internal/data/text"
	"github.com/beamcql/beamcql/internal/data/types"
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
		if column := declared[index]; column.Type.Kind.IsNested() {
			return nil, fmt.Errorf("column %s: %s cannot read the type %s; declare it STRING and use split", column.Name, c.Name, column.Type)
		}
	}
	r := &delimited{dialect: d, declared: declared, used: used, fields: fields{syntax: d.syntax}, layout: layout{width: len(declared)}}
	r.separator = c.Separator
	r.padding = c.Padding
	r.keepEmptyRows = c.KeepEmptyRows
	r.keepNullRows = c.KeepNullRows
	r.fields.padded = c.Padding == PaddingDropped && d.separator != " "
	for i := range declared {
		r.layout.fieldOf = append(r.layout.fieldOf, i)
		r.styles = append(r.styles, d.style)
	}
	r.decoder = newDecoder(d, declared, used, r.layout.fieldOf, r.styles)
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
	stretch  stretch
	decoder  *decoder
	styles   []text.Style // by declared column

	headDoubts []string
	// markUnseen means that no number of the head has shown the decimal mark of a file that is likely to have a comma.
	markUnseen bool
	totals     bool // some row has looked like one of sums
	shortRows  bool // some row has been filled up with NULLs

	// The properties, as they were set.
	separator     string
	padding       Padding
	keepEmptyRows bool
	keepNullRows  bool
}

func (r *delimited) begin(s *scanner) (layout, error) {
	r.scanner = s
	err := r.recognise()
	r.decoder = newDecoder(r.dialect, r.declared, r.used, r.layout.fieldOf, r.styles)
	return r.layout, err
}

func (r *delimited) reserve(rows int) { r.decoder.reserve(rows) }

func (r *delimited) finish(rows int) []*block.Vector { return r.decoder.finish(rows) }

// isWide reports whether the record, which has so many fields, has the right number.
func (r *delimited) isWide(count int) bool {
	return count == r.layout.width || count == r.layout.otherWidth && r.endsBlank(count-r.layout.width)
}

// endsBlank reports whether so many fields at the end of the record are blank.
func (r *delimited) endsBlank(fields int) bool {
	text, blank := r.fields.text, true
	for ; blank && fields > 0; fields-- {
		text, blank = strings.CutSuffix(strings.TrimSuffix(strings.TrimRight(text, " "), `""`), r.fields.separator)
	}
	return blank
}

func (r *delimited) decode(rec record, line int64, row int) (reason string) {
	plain := !rec.quoted && len(r.fields.separator) == 1 && line != r.layout.strayHeader
	switch {
	case plain && r.isWide(r.fields.splitPlain(rec.text, r.scanner.bytes[rec.start:], r.decoder.needed)):
	case !r.fields.split(rec.text):
		return r.quoteReason()
	case r.dialect.ignoreErrors && r.fields.count() < r.layout.width: // the missing fields are NULL, as in Flink
		null := r.fields.separator
		if len(r.dialect.nulls) > 0 {
			null += r.dialect.nulls[0]
		}
		r.fields.split(rec.text + strings.Repeat(null, r.layout.width-r.fields.count()))
		r.shortRows = true
	case !r.isWide(r.fields.count()):
		return r.widthReason(line)
	case line == r.layout.strayHeader:
		return r.headerReason()
	}
	if c := r.decoder.decode(&r.fields, row); c != nil {
		return r.valueReason(c)
	}
	r.totals = r.totals || r.fields.isTotal(rec.text)
	return ""
}
