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

func newDecoder(d *dialect, declared types.Schema, used []int) (format.Decoder, error) {
	for _, index := range used {
		if column := declared[index]; column.Type.Kind.IsNested() && d.options.ElementSeparator == "" {
			return nil, fmt.Errorf("column %s: %s cannot read the type %s; declare it STRING and use split", column.Name,
				d.Name, column.Type)
		}
	}
	r := &decoder{dialect: d, declared: declared, used: used, fields: fields{syntax: d.syntax},
		layout: layout{width: len(declared)}}
	r.fields.padded = d.options.Padding == PaddingDropped && d.separator != " "
	for i := range declared {
		r.layout.fieldOf = append(r.layout.fieldOf, i)
		r.styles = append(r.styles, d.Style)
	}
	r.vectors = newVectorBuilder(d, declared, used, r.layout.fieldOf, r.styles)
	return r, nil
}

// decoder is the format.Decoder of both formats. Columns go by position, unless Begin finds a header.
type decoder struct {
	dialect  *dialect
	declared types.Schema
	used     []int
	layout   layout
	scanner  *format.Scanner
	fields   fields
	run      lineRun
	vectors  *vectorBuilder
	styles   []text.Style // by declared column

	headWarnings []string
	// markUnseen means that the file is likely to have decimal commas, but no number in its head shows the mark.
	markUnseen   bool
	totals       bool // some row has started with "Total"
	shortRows    bool // some row has been filled up with NULLs
	skippedEmpty bool // some line of separators only has been skipped
}

func (r *decoder) Begin(s *format.Scanner) error {
	r.scanner = s
	err := r.recognise()
	r.vectors = newVectorBuilder(r.dialect, r.declared, r.used, r.layout.fieldOf, r.styles)
	return err
}

// Skips is true of empty lines, except that in a file of one column they are NULLs.
func (r *decoder) Skips(line string) bool {
	l := &r.layout
	if r.fields.isComment(line) {
		return true
	}
	if l.width == 1 || !onlyHolds(line, l.blanks) || line != "" && line == l.nullRow {
		return false
	}
	r.skippedEmpty = r.skippedEmpty || strings.Trim(line, " ") != ""
	return true
}

// Missing returns the declared columns that the header lacks.
func (r *decoder) Missing() (names []string) {
	for i, field := range r.layout.fieldOf {
		if field == missing {
			names = append(names, r.declared[i].Name)
		}
	}
	return names
}

func (r *decoder) Reserve(rows int) { r.vectors.reserve(rows) }

func (r *decoder) Finish(rows int) []*block.Vector { return r.vectors.finish(rows) }

// hasRightWidth reports whether count is a valid number of fields for the current record.
func (r *decoder) hasRightWidth(count int) bool {
	return count == r.layout.width || count == r.layout.otherWidth && r.endsBlank(count-r.layout.width)
}

// endsBlank reports whether the last fields of the current record are blank.
func (r *decoder) endsBlank(fields int) bool {
	text, blank := r.fields.text, true
	for ; blank && fields > 0; fields-- {
		text, blank = strings.CutSuffix(strings.TrimSuffix(strings.TrimRight(text, " "), `""`), r.fields.separator)
	}
	return blank
}

func (r *decoder) Decode(rec format.Record, line int64, row int) error {
	plain := !rec.Quoted && len(r.fields.separator) == 1 && r.fields.marks.isStandard() && line != r.layout.strayHeader
	switch {
	case plain && r.hasRightWidth(r.fields.splitPlain(rec.Text, r.scanner.Bytes[rec.Start:], r.vectors.needed)):
	case !r.fields.split(rec.Text):
		return errors.New(r.quoteReason())
	case r.dialect.IgnoreErrors && r.fields.count() < r.layout.width: // the missing fields are NULL, as in Flink
		null := r.fields.separator
		if len(r.dialect.Nulls) > 0 {
			null += r.dialect.Nulls[0]
		}
		r.fields.split(rec.Text + strings.Repeat(null, r.layout.width-r.fields.count()))
		r.shortRows = true
	case !r.hasRightWidth(r.fields.count()):
		return r.widthError(line)
	case line == r.layout.strayHeader:
		return errors.New(r.headerReason())
	}
	if c := r.vectors.decode(&r.fields, row); c != nil {
		return errors.New(r.valueReason(c))
	}
	r.totals = r.totals || r.fields.isTotal(rec.Text)
	return nil
}
