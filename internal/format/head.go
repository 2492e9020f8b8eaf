package format

import (
	"errors"
	"io"
	"slices"
	"strings"
)

// The head of a file is the records that start in its first headBytes. All that is recognised comes from there, so every
// part of a split file is read alike. Separators are compared, and a header is sought, in the first few of them.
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
	after Position

	// How many of its separators stand beside text, and how many of those beside a space as well.
	gaps, paddedGaps int
	padded           bool // some field has a space at either end
}

// filled counts the cells that are not blank.
func (s sample) filled() (n int) {
	for _, cell := range s.cells {
		if trim(cell) != "" {
			n++
		}
	}
	return n
}

// samples returns at most so many records from the scanner's position to offset end, and leaves the scanner where it
// was. They end at a fault in the text, which is left for Read to report. The scanner must hold its text.
func (s *scanner) samples(by syntax, most int, end int64) ([]sample, error) {
	start := s.position()
	defer s.seek(start)
	s.syntax = by
	s.seek(start)
	var found []sample
	for f := (fields{syntax: by}); len(found) < most && s.offset() < end; {
		line := s.line
		rec, err := s.next()
		if err != nil && !errors.Is(s.err, io.EOF) && errors.Is(err, s.err) {
			return nil, err
		}
		if err != nil {
			break
		}
		if onlyHolds(rec.text, by.blanks()) {
			continue
		}
		next := sample{text: strings.Clone(rec.text), line: line, after: s.position()}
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
		if i == 0 || trim(raw) == "" {
			continue
		}
		s.gaps++
		if raw[0] == ' ' || strings.HasSuffix(f.raw(i-1), " ") {
			s.paddedGaps++
		}
	}
}

// isPadding reports whether the spaces around fields are layout: if they stand at every separator of the rows, or in the
// header and in most rows.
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

// separatorLine passes a first line such as sep=; which tells Excel the separator, and returns that or "".
func (s *scanner) separatorLine() string {
	start := s.position()
	rec, err := s.next()
	line := rec.text
	if len(line) > 2 && line[0] == '"' {
		line = strings.TrimSuffix(line[1:], `"`)
	}
	if err == nil && len(line) > 4 && strings.EqualFold(line[:4], "sep=") && CheckSeparator(CSV, line[4:]) == nil {
		return strings.Clone(line[4:])
	}
	s.seek(start)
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
	return !slices.ContainsFunc(cells[min(first, len(cells)):], func(cell string) bool { return trim(cell) != "" })
}

// trailingWidth returns the rows' usual width if it differs from that of the header or the declaration only by trailing
// separators, and otherwise 0. One such row among others is no sign of those: it may have a separator in a value.
func (l *layout) trailingWidth(names []string, rows []sample) int {
	width, usual := l.width, usualWidth(rows)
	switch {
	case usual > width && !slices.ContainsFunc(rows, func(row sample) bool { return len(row.cells) == usual && !blankFrom(row.cells, width) }):
		return usual
	case usual < width && names != nil && blankFrom(names, usual) && !slices.ContainsFunc(l.fieldOf, func(field int) bool { return field >= usual }):
		return usual
	}
	return 0
}
