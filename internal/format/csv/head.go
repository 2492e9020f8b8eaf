package csv

import (
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/beamcql/beamcql/internal/format"
)

// The head of a file is the records that start in its first headBytes. Recognition looks only there, so that every
// split of a file is read alike. Separators are compared, and a header is sought, in the first headRecords.
const (
	headBytes   = 64 << 10
	headRecords = 50
)

// usualSeparators stand in the order of preference.
var usualSeparators = []string{",", ";", "\t", "|"}

// sample is a record of the head that is not empty.
type sample struct {
	text  string
	cells []string // nil if its quotes are broken
	line  int64
	after format.Position

	// gaps counts the separators that come before some text, and paddedGaps those of them that have a space beside
	// them.
	gaps, paddedGaps int
	padded           bool // some field has a space at either end
}

// filled counts the cells that are not blank.
func (s sample) filled() (n int) {
	for _, cell := range s.cells {
		if format.Trim(cell) != "" {
			n++
		}
	}
	return n
}

// samples returns the first records from the scanner's position up to offset end, and leaves the scanner where it was.
// It stops at a fault in the text, which Read reports later. The scanner's Hold must be set.
func samples(s *format.Scanner, by syntax, most int, end int64) ([]sample, error) {
	start := s.Position()
	defer s.MoveTo(start)
	if by.quoting {
		s.SetQuoting(by.marks.quoteChar(), &by)
	}
	s.MoveTo(start)
	var found []sample
	for f := (fields{syntax: by}); len(found) < most && s.Offset() < end; {
		line := s.Line
		rec, err := s.Next()
		if err != nil && !errors.Is(s.Err, io.EOF) && errors.Is(err, s.Err) {
			return nil, err
		}
		if err != nil {
			break
		}
		if onlyHolds(rec.Text, by.blanks()) || by.isComment(rec.Text) {
			continue
		}
		next := sample{text: strings.Clone(rec.Text), line: line, after: s.Position()}
		if f.split(next.text) {
			next.cells = f.values()
			next.measurePadding(&f)
		}
		found = append(found, next)
	}
	return found, nil
}

func (s *sample) measurePadding(f *fields) {
	for i := range f.count() {
		raw := f.raw(i)
		s.padded = s.padded || raw != strings.Trim(raw, " ")
		if i == 0 || format.Trim(raw) == "" {
			continue
		}
		s.gaps++
		if raw[0] == ' ' || strings.HasSuffix(f.raw(i-1), " ") {
			s.paddedGaps++
		}
	}
}

// isPadding reports whether the spaces around fields are only layout. They are if the rows have them at every
// separator, or if the header and most rows have some.
func isPadding(header *sample, rows []sample) bool {
	var gaps, paddedGaps, padded int
	for _, row := range rows {
		gaps += row.gaps
		paddedGaps += row.paddedGaps
		if row.padded {
			padded++
		}
	}
	return gaps > 0 && gaps == paddedGaps || header != nil && header.padded && 2*padded > len(rows)
}

// onlyHolds reports whether every character of a text is one of a set.
func onlyHolds(text, set string) bool {
	return text == "" || text[0]-'0' > 9 && strings.IndexByte(set, text[0]) >= 0 && strings.TrimLeft(text, set) == ""
}

// separatorLine returns the separator that a first line such as sep=; gives to Excel, and passes that line. Without one
// it returns "".
func separatorLine(s *format.Scanner) string {
	start := s.Position()
	rec, err := s.Next()
	line := rec.Text
	if len(line) > 2 && line[0] == '"' {
		line = strings.TrimSuffix(line[1:], `"`)
	}
	if err == nil && len(line) > 4 && strings.EqualFold(line[:4], "sep=") && checkSeparator(line[4:]) == nil {
		return strings.Clone(line[4:])
	}
	s.MoveTo(start)
	return ""
}

// usualWidth returns the number of fields that most of the rows have, or 0.
func usualWidth(rows []sample) int {
	if len(rows) == 0 {
		return 0
	}
	widths := make([]int, len(rows))
	for i, row := range rows {
		widths[i] = len(row.cells)
	}
	slices.Sort(widths)
	median := widths[len(widths)/2]
	first, _ := slices.BinarySearch(widths, median)
	if after, _ := slices.BinarySearch(widths, median+1); 2*(after-first) > len(widths) {
		return median
	}
	return 0
}

// blankFrom reports whether the cells from this one on are all blank.
func blankFrom(cells []string, first int) bool {
	return !slices.ContainsFunc(cells[min(first, len(cells)):], func(cell string) bool { return format.Trim(cell) != "" })
}

// trailingWidth returns the usual width of the rows, if it differs from the header's or the declaration's only by
// trailing separators. Otherwise it returns 0. A single such row proves nothing, since one of its values may hold the
// separator.
func (l *layout) trailingWidth(names []string, rows []sample) int {
	width, usual := l.width, usualWidth(rows)
	fillsExtraFields := func(row sample) bool { return len(row.cells) == usual && !blankFrom(row.cells, width) }
	isBeyondRows := func(field int) bool { return field >= usual }
	switch {
	case usual > width && !slices.ContainsFunc(rows, fillsExtraFields):
		return usual
	case usual < width && names != nil && blankFrom(names, usual) && !slices.ContainsFunc(l.fieldOf, isBeyondRows):
		return usual
	}
	return 0
}
