package format

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/beamcql/beamcql/internal/data/text"
)

// reading is the head of a file as one syntax divides it.
type reading struct {
	syntax
	header *sample  // nil if there is none
	rows   []sample // those below the header

	// How well it suits the declaration: the names in the header, the rows of the right width, and those that decode too.
	score [3]int
}

// recognise settles from the head of a file what the properties leave open, and leaves the scanner below any header.
func (r *delimited) recognise() error {
	s, d := r.scanner, r.dialect
	s.hold = true
	defer func() { s.hold = false }()
	if !d.quoting {
		first, err := s.samples(d.syntax, 1, headBytes)
		r.noteFirstRow(first)
		return err
	}
	d.charset.western = d.charset.assumed // so that a header's names can match
	chosen, err := r.chooseSyntax(cmp.Or(r.separator, s.separatorLine()))
	if err != nil {
		return err
	}
	d.syntax, r.fields.syntax = chosen.syntax, chosen.syntax
	head, err := s.samples(d.syntax, math.MaxInt, headBytes)
	if err != nil {
		return err
	}
	if len(head) == 0 && d.header == HeaderPresent && s.base+int64(len(s.text)) >= headBytes && onlyHolds(s.text[s.pos:headBytes-s.base], d.blanks()+"\r\n") {
		return fmt.Errorf("there is no header in the first %d KiB, which are blank", headBytes>>10)
	}
	d.charset.western = d.charset.assumed && !slices.ContainsFunc(head, func(s sample) bool { return !isWestern(s.text) })
	chosen = r.read(d.syntax, head)
	var names []string
	if chosen.header == nil {
		r.noteFirstRow(head)
	} else {
		names = chosen.header.cells
		r.noteTitles(head[:len(head)-len(chosen.rows)-1])
		s.seek(chosen.header.after)
		if err := r.useHeader(*chosen.header); err != nil {
			return err
		}
	}
	r.layout.otherWidth = r.layout.trailingWidth(names, chosen.rows)
	if !r.keepEmptyRows {
		r.layout.blanks = d.blanks()
	}
	if r.keepNullRows && chosen.header == nil {
		r.layout.nullRow = strings.Repeat(d.separator, r.layout.width-1)
	}
	r.settleStyles(chosen.rows)
	return nil
}

// chooseSyntax returns the reading that suits the declaration best. If the separator is given, only padding is open.
func (r *delimited) chooseSyntax(given string) (best reading, err error) {
	separators := usualSeparators
	if given != "" {
		separators = []string{given}
	}
	var rival string
	for i, separator := range separators {
		by := paddedSyntax(separator)
		by.padded = by.padded && r.padding != PaddingKept
		head, err := r.scanner.samples(by, headRecords, headBytes)
		if err != nil {
			return best, err
		}
		next := r.read(by, head)
		next.padded = next.padded && (r.padding == PaddingDropped || isPadding(next.header, next.rows))
		switch order := slices.Compare(next.score[:], best.score[:]); {
		case i == 0:
			best = next
		case next.score[0] == 0 && len(r.declared) == 1: // any record is one field, by a separator that it lacks
		case order > 0:
			best, rival = next, ""
		case order == 0 && next.score[2] > 0 && usualWidth(next.rows) > 1:
			rival = separator
		}
	}
	if rival != "" {
		r.doubt("its fields could be separated by %s or by %s, and the first was taken; set separator", Literal(best.separator), Literal(rival))
	}
	return best, nil
}

// read finds the header among the samples, and scores the rest.
func (r *delimited) read(by syntax, head []sample) reading {
	result := reading{syntax: by, rows: head}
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
			if _, bad := r.tally(row.cells, fieldOf); bad == 0 {
				result.score[2]++
			}
		}
	}
	return result
}

// settleStyles gives each column the decimal mark and the order of dates that its own values show, or else that those
// of the other columns agree on. It looks at unused columns too, so that a value does not depend on the query.
func (r *delimited) settleStyles(rows []sample) {
	var all text.Evidence
	own := make([]text.Evidence, len(r.declared))
	for _, row := range rows {
		if len(row.cells) != r.layout.width && len(row.cells) != r.layout.otherWidth {
			continue
		}
		for i, field := range r.layout.fieldOf {
			if field == missing || field >= len(row.cells) || r.dialect.isNull(trim(row.cells[field])) {
				continue
			}
			if c := r.declared[i]; isTyped(c) {
				own[i].Note(c.Type.Kind, r.dialect.charset.repaired(row.cells[field]))
			}
		}
	}
	for i := range own {
		all.Add(own[i])
	}
	for i, c := range r.declared {
		style := own[i].Settle(r.dialect.style)
		if !all.Contradicts() {
			style = all.Settle(style)
		}
		switch number := own[i].AmbiguousNumber; {
		case style.DecimalComma || style.DecimalPoint || number == "":
		case c.Type.Kind.IsInteger():
			// Among commas that separate, one in a whole number is no decimal mark.
			style.DecimalPoint = r.dialect.separator == "," && strings.Contains(number, ",")
		case own[i].PointMayGroup(r.dialect.separator) && slices.Contains(r.used, i):
			r.doubt("in column %s, the point of %s was taken as a decimal mark; set decimal = '.' if it is, or ',' if it marks thousands", c.Name, excerpt(number))
		}
		fractional := c.Type.Kind.IsNumeric() && !c.Type.Kind.IsInteger() && slices.Contains(r.used, i)
		r.markUnseen = r.markUnseen || fractional && r.dialect.separator == ";" && !style.DecimalComma && !style.DecimalPoint
		r.styles[i] = style
	}
}

func (r *delimited) doubt(format string, args ...any) {
	r.headDoubts = append(r.headDoubts, fmt.Sprintf(format, args...))
}

// GuessesDecimalMark reports whether later records may need another mark than the point, which the head gave no reason for.
func (r *Reader) GuessesDecimalMark() bool {
	records, ok := r.records.(*delimited)
	return ok && records.markUnseen
}

// Doubts returns, as clauses about the file, what has been assumed so far that could have misread it.
func (r *Reader) Doubts() (doubts []string) {
	if records, ok := r.records.(doubter); ok {
		doubts = records.doubts()
	}
	if r.skippedEmpty && r.layout.blanks != "" {
		return append(slices.Clip(doubts), "lines of separators only were skipped; empty.rows = 'keep' reads them as rows of NULLs")
	}
	return doubts
}

func (r *delimited) doubts() []string {
	doubts := slices.Clip(r.headDoubts)
	if r.decoder.repaired {
		doubts = append(doubts, repairedDoubt)
	}
	for _, c := range r.decoder.columns {
		if c.hadErrors {
			doubts = append(doubts, ignoredErrorsDoubt(c.Name))
		}
	}
	if r.shortRows {
		doubts = append(doubts, "some records have too few fields; the missing ones were read as NULL")
	}
	if r.totals {
		doubts = append(doubts, `a record that starts with "Total" was read as a row; if it sums the others, remove it or filter it out`)
	}
	return doubts
}

// isTotal reports whether a record starts as a spreadsheet's row of sums does.
func (s *syntax) isTotal(text string) bool {
	const word = "total"
	if len(text) <= len(word) || text[0]|0x20 != 't' && (text[0] != '"' || text[1]|0x20 != 't') || !s.quoting {
		return false
	}
	text = strings.TrimPrefix(text, `"`)
	return strings.EqualFold(text[:len(word)], word) && s.leads(strings.TrimLeft(text[len(word):], `sS:" `))
}

func ignoredErrorsDoubt(column string) string {
	return "column " + column + " has values that do not parse, which were read as NULL"
}

const repairedDoubt = "text that is not UTF-8 was read as windows-1252; set encoding to confirm or correct that"

// Literal quotes a text as a script does.
func Literal(s string) string {
	return "'" + strings.NewReplacer(`\`, `\\`, "'", "''", "\t", `\t`, "\n", `\n`, "\r", `\r`).Replace(s) + "'"
}
