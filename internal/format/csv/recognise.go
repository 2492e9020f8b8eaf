package csv

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/beamcql/beamcql/internal/data/text"
	"github.com/beamcql/beamcql/internal/format"
)

// candidate is the head of a file as one syntax splits it.
type candidate struct {
	syntax
	header *sample  // nil if there is none
	rows   []sample // those below the header

	// score says how well it suits the declaration. In order of weight, it counts the declared names in the header, the
	// rows of the right width, and the rows that also parse.
	score [3]int
}

// recognise decides from the head of a file what the properties leave open, and leaves the scanner after any header.
func (r *decoder) recognise() error {
	s, d := r.scanner, r.dialect
	s.Hold = true
	defer func() { s.Hold = false }()
	if !d.quoting {
		first, err := samples(s, d.syntax, 1, headBytes)
		r.noteFirstRow(first)
		return err
	}
	chosen, err := r.chooseSyntax(cmp.Or(d.Separator, separatorLine(s)))
	if err != nil {
		return err
	}
	d.syntax, r.fields.syntax = chosen.syntax, chosen.syntax
	head, err := samples(s, d.syntax, math.MaxInt, headBytes)
	if err != nil {
		return err
	}
	if len(head) == 0 && d.options.Header == HeaderPresent && s.Base+int64(len(s.Text)) >= headBytes &&
		onlyHolds(s.Text[s.Pos:headBytes-s.Base], d.blanks()+"\r\n") {
		return fmt.Errorf("there is no header in the first %d KiB, which are blank", headBytes>>10)
	}
	chosen = r.read(d.syntax, head)
	var names []string
	if chosen.header == nil {
		r.noteFirstRow(head)
	} else {
		names = chosen.header.cells
		r.noteTitles(head[:len(head)-len(chosen.rows)-1])
		s.MoveTo(chosen.header.after)
		if err := r.useHeader(*chosen.header); err != nil {
			return err
		}
	}
	r.layout.otherWidth = r.layout.trailingWidth(names, chosen.rows)
	if !d.options.KeepEmptyRows {
		r.layout.blanks = d.blanks()
	}
	if d.options.KeepNullRows && chosen.header == nil {
		r.layout.nullRow = strings.Repeat(d.separator, r.layout.width-1)
	}
	r.chooseStyles(chosen.rows)
	return nil
}

// chooseSyntax returns the candidate that suits the declaration best. If the separator is given, only the padding is
// chosen.
func (r *decoder) chooseSyntax(given string) (best candidate, err error) {
	separators := usualSeparators
	if given != "" {
		separators = []string{given}
	}
	var rival string
	for i, separator := range separators {
		if i > 0 && (r.dialect.marks.occursIn(separator) || separator == r.dialect.options.ElementSeparator) {
			continue
		}
		by := r.dialect.with(separator)
		by.padded = by.padded && r.dialect.options.Padding != PaddingKept
		head, err := samples(r.scanner, by, headRecords, headBytes)
		if err != nil {
			return best, err
		}
		next := r.read(by, head)
		next.padded = next.padded && (r.dialect.options.Padding == PaddingDropped || isPadding(next.header, next.rows))
		switch order := slices.Compare(next.score[:], best.score[:]); {
		case i == 0:
			best = next
		case next.score[0] == 0 && len(r.declared) == 1: // one column would fit any separator that the file lacks
		case order > 0:
			best, rival = next, ""
		case order == 0 && next.score[2] > 0 && usualWidth(next.rows) > 1:
			rival = separator
		}
	}
	if rival != "" {
		r.warn("its fields could be separated by %s or by %s, and the first was taken; set separator",
			format.Literal(best.separator), format.Literal(rival))
	}
	return best, nil
}

// read finds the header among the samples, and scores the rest.
func (r *decoder) read(by syntax, head []sample) candidate {
	result := candidate{syntax: by, rows: head}
	width, fieldOf := len(r.declared), r.layout.fieldOf
	if at := r.findHeader(head); at >= 0 {
		result.header, result.rows = &head[at], head[at+1:]
		if matches := r.matchHeader(head[at].cells); countFound(matches) > 0 {
			width, fieldOf, result.score[0] = len(head[at].cells), firstMatches(matches), countFound(matches)
		}
	}
	for _, row := range result.rows[:min(len(result.rows), headRecords)] {
		if len(row.cells) >= width && blankFrom(row.cells, width) {
			result.score[1]++
			if _, bad := r.countValues(row.cells, fieldOf); bad == 0 {
				result.score[2]++
			}
		}
	}
	return result
}

// chooseStyles gives each column the decimal mark and the order of dates that its own values show, or else that those
// of the other columns agree on. It looks at unused columns too, so that a value does not depend on the query.
func (r *decoder) chooseStyles(rows []sample) {
	var all text.Evidence
	own := make([]text.Evidence, len(r.declared))
	for _, row := range rows {
		if len(row.cells) != r.layout.width && len(row.cells) != r.layout.otherWidth {
			continue
		}
		for i, field := range r.layout.fieldOf {
			if field == missing || field >= len(row.cells) || r.dialect.IsNull(format.Trim(row.cells[field])) {
				continue
			}
			if c := r.declared[i]; isTyped(c) {
				own[i].Note(c.Type.Kind, row.cells[field])
			}
		}
	}
	for i := range own {
		all.Add(own[i])
	}
	for i, c := range r.declared {
		style := own[i].Settle(r.dialect.Style)
		if !all.Contradicts() {
			style = all.Settle(style)
		}
		switch number := own[i].AmbiguousNumber; {
		case style.DecimalComma || style.DecimalPoint || number == "":
		case c.Type.Kind.IsInteger():
			// In a comma-separated file, a comma in an integer marks thousands.
			style.DecimalPoint = r.dialect.separator == "," && strings.Contains(number, ",")
		case own[i].PointMayGroup(r.dialect.separator) && slices.Contains(r.used, i):
			r.warn("in column %s, the point of %s was taken as a decimal mark; set decimal = '.' if it is, "+
				"or ',' if it marks thousands", c.Name, format.Excerpt(number))
		}
		fractional := c.Type.Kind.IsNumeric() && !c.Type.Kind.IsInteger() && slices.Contains(r.used, i)
		r.markUnseen = r.markUnseen || fractional && r.dialect.separator == ";" && !style.DecimalComma && !style.DecimalPoint
		r.styles[i] = style
	}
}

func (r *decoder) warn(message string, args ...any) {
	r.headWarnings = append(r.headWarnings, fmt.Sprintf(message, args...))
}

func (r *decoder) Warnings() []string {
	warnings := slices.Clip(r.headWarnings)
	for _, c := range r.vectors.columns {
		if c.hadErrors {
			warnings = append(warnings, format.IgnoredErrorsWarning(c.Name))
		}
	}
	if r.shortRows {
		warnings = append(warnings, "some records have too few fields; the missing ones were read as NULL")
	}
	if r.totals {
		warnings = append(warnings, `a record that starts with "Total" was read as a row; if it sums the others, remove it or filter it out`)
	}
	if r.skippedEmpty {
		warnings = append(warnings, "lines of separators only were skipped; empty.rows = 'keep' reads them as rows of NULLs")
	}
	return warnings
}

// GrowthWarning is for format.GrowingDecoder.
func (r *decoder) GrowthWarning() string {
	if !r.markUnseen {
		return ""
	}
	return "its first lines show no decimal mark, so a point is taken for one; set decimal = '.' if it is, " +
		"or ',' if it marks thousands"
}

// IsRow is for format.GrowingDecoder.
func (r *decoder) IsRow(line string) bool {
	f := fields{syntax: r.fields.syntax}
	if !f.split(line) || f.count() != r.layout.width && f.count() != r.layout.otherWidth {
		return false
	}
	_, bad := r.countValues(f.values(), r.layout.fieldOf)
	return bad == 0
}

// isTotal reports whether a record starts as a spreadsheet's row of sums does.
func (s *syntax) isTotal(text string) bool {
	const word = "total"
	if len(text) <= len(word) || text[0]|0x20 != 't' && (text[0] != '"' || text[1]|0x20 != 't') || !s.quoting {
		return false
	}
	text = strings.TrimPrefix(text, `"`)
	return strings.EqualFold(text[:len(word)], word) && s.startsWithSeparator(strings.TrimLeft(text[len(word):], `sS:" `))
}
