package csv

import (
	"strings"

	"github.com/beamcql/beamcql/internal/format"
)

// RecordEnd is for format.Quoting.
func (y *syntax) RecordEnd(s *format.Scanner) (end, breaks int, open bool) {
	if y.isComment(s.Text[s.Pos:]) {
		return s.LineEnd(s.Pos), 0, false
	}
	quoteChar := y.marks.quoteChar()
	for from := s.Pos; ; {
		quote := from + 1 // where it is if the next field is quoted too
		if quote >= len(s.Text) || s.Text[quote] != quoteChar || s.Text[from] == quoteChar {
			quote = s.NextQuote(from)
		}
		end = s.LineEnd(from)
		if end <= quote {
			return end, breaks, false
		}
		// Only a quote that starts a field opens one.
		field := quote
		for y.padded && field > s.Pos && s.Text[field-1] == ' ' {
			field--
		}
		if before := field - len(y.separator); field > s.Pos && (before < s.Pos || !y.startsWithSeparator(s.Text[before:])) {
			from = quote + 1
			continue
		}
		if y.marks.isStandard() {
			from = closeQuote(s.Text, quote)
		} else {
			from = y.marks.closeQuote(s.Text, quote)
		}
		if from < 0 || from-s.Pos > format.MaxRecordBytes {
			return end, breaks, true
		}
		if end >= from {
			continue
		}
		// A quote on a later line that does not end a field most likely starts one. The record then lacks its closing
		// quote, and ends with its line, so that it does not swallow the rows in between.
		if !y.endsField(s.Text[y.skipPadding(s.Text, from):]) {
			return end, breaks, false
		}
		breaks += format.CountLines(s.Text[end:from])
	}
}

// endsField reports whether a text starts with a separator or a line end, or is too short to tell.
func (s *syntax) endsField(rest string) bool {
	return strings.HasPrefix(s.separator, rest) || rest[0] == '\n' || rest[0] == '\r' || s.startsWithSeparator(rest)
}
