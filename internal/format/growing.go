package format

import (
	"errors"
	"strings"
)

// This file has what a reader needs whose file is still being written.

// ErrOpenQuote is the cause of an error for a quoted field that is not closed before the text ends, or before the
// record is too long. SkipOpenQuote can go on from there.
var ErrOpenQuote = errors.New("close the quote, or use SimpleSerDe if quotes are plain text in this file")

// GrowingDecoder is a Decoder that judges a file by its start, and whose records may span lines.
type GrowingDecoder interface {
	// GrowthWarning says what the start of the file has left open, and what is assumed of later records, or is empty.
	GrowthWarning() string
	// IsRow reports whether a line by itself would be a good row.
	IsRow(line string) bool
}

// GrowthWarning is that of a [GrowingDecoder].
func (r *Reader) GrowthWarning() string {
	if decoder, ok := r.decoder.(GrowingDecoder); ok {
		return decoder.GrowthWarning()
	}
	return ""
}

// RowsFollowOpenQuote reports whether Read has stopped in a quoted field that has a complete line which reads as a row.
func (r *Reader) RowsFollowOpenQuote() bool {
	const linesTried = 100
	decoder, ok := r.decoder.(GrowingDecoder)
	s := &r.scanner
	if !ok || !s.open {
		return false
	}
	text := s.Text[s.openLineEnd:]
	text = text[:strings.LastIndexAny(text, "\r\n")+1]
	tried := 0
	for line := range strings.FieldsFuncSeq(text, func(c rune) bool { return c == '\r' || c == '\n' }) {
		if decoder.IsRow(line) {
			return true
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
	text := strings.Clone(s.Text[s.Pos:s.openLineEnd])
	bad := BadRecord{Line: s.Line, Raw: text, Reason: Excerpt(text) + " has no closing quote"}
	next := min(s.openLineEnd+1, len(s.Text))
	if strings.HasPrefix(s.Text[s.openLineEnd:], "\r\n") {
		next++
	}
	s.MoveTo(Position{Offset: s.Base + int64(next), Line: s.Line + 1 + int64(CountLines(text))})
	return bad
}
