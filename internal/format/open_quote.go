package format

import (
	"errors"
	"strings"
)

// ErrOpenQuote is the cause of an error for a quoted field that is not closed before the text ends, or before the
// record is too long. SkipOpenQuote can go on from there.
var ErrOpenQuote = errors.New(quoteRemedy)

// RowsFollowOpenQuote reports whether Read has stopped in a quoted field that has a complete line which reads as a row.
func (r *Reader) RowsFollowOpenQuote() bool {
	const linesTried = 100
	records, ok := r.records.(*delimited)
	s := &r.scanner
	if !ok || !s.open {
		return false
	}
	text := s.text[s.openLineEnd:]
	text = text[:strings.LastIndexAny(text, "\r\n")+1]
	line := fields{syntax: records.fields.syntax}
	tried := 0
	for next := range strings.FieldsFuncSeq(text, func(c rune) bool { return c == '\r' || c == '\n' }) {
		if line.split(next) && (line.count() == r.layout.width || line.count() == r.layout.otherWidth) {
			if _, bad := records.tally(line.values(), r.layout.fieldOf); bad == 0 {
				return true
			}
		}
		tried++
		if tried == linesTried {
			break
		}
	}
	return false
}

// SkipOpenQuote ends the record at which Read has stopped with the line of its open quote, and returns it as a bad one.
func (r *Reader) SkipOpenQuote() BadRecord {
	s := &r.scanner
	text := strings.Clone(s.text[s.pos:s.openLineEnd])
	bad := BadRecord{Line: s.line, Raw: text, Reason: excerpt(text) + " has no closing quote"}
	next := min(s.openLineEnd+1, len(s.text))
	if strings.HasPrefix(s.text[s.openLineEnd:], "\r\n") {
		next++
	}
	s.seek(Position{Offset: s.base + int64(next), Line: s.line + 1 + int64(countLines(text))})
	return bad
}
