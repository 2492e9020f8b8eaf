package format

import (
	"errors"
	"fmt"
	"io"
	"strings"
)

// MaxRecordBytes is the length of the longest record that is read. It bounds the memory that a stray quote can take.
const MaxRecordBytes = 16 << 20

// Position is a place between two records.
type Position struct {
	Offset int64 // in bytes
	Line   int64 // from 1
	// In JSON that is not one object on each line: how many records have started on the line, and whether an array is open.
	Nth     int64 `json:",omitzero"`
	InArray bool  `json:",omitzero"`
}

// record is the text of a record without its line end. It is valid until the scanner moves again.
type record struct {
	text   string
	start  int  // in the scanner's bytes
	quoted bool // it may have quoted fields, or is not in the scanner's bytes

	position int64 // from a framer, in place of the line
}

// scanner finds the records of a text. Outside quotes, each of LF, CRLF and CR ends one, so an empty line is a record.
type scanner struct {
	buffer
	syntax
	pos  int   // where the next record starts in text
	line int64 // and its line
	hold bool  // keep the text before pos, so that seek can return to it

	// The first of each character at or after the last place searched, or len(text); stale if before pos. Searching
	// past the record costs a file without quotes or CRs one pass for each in all, not a call for each line.
	lf, cr, quote int

	// open means that the last record that was searched ends inside a quoted field, whose first line ends at openLineEnd.
	open        bool
	openLineEnd int

	// framer finds the records of a format in which they are not lines. fault is the error that has stopped it.
	framer  func() (record, error)
	fault   error
	nth     int64 // as in Position
	inArray bool
}

func (s *scanner) reset(src io.Reader, at Position) {
	s.buffer.reset(src, at.Offset)
	s.fault = nil
	s.seek(at)
}

// seek moves to a position within the text.
func (s *scanner) seek(at Position) {
	s.pos = int(at.Offset - s.base)
	s.line = at.Line
	s.nth = at.Nth
	s.inArray = at.InArray
	s.lf = -1
	s.cr = -1
	s.quote = -1
	if !s.quoting {
		s.quote = len(s.text)
	}
}

func (s *scanner) offset() int64 { return s.base + int64(s.pos) }

func (s *scanner) position() Position {
	return Position{Offset: s.offset(), Line: s.line, Nth: s.nth, InArray: s.inArray}
}

func (s *scanner) refill() {
	at, drop := s.position(), s.pos
	if s.hold {
		drop = 0
	}
	s.fill(drop)
	s.seek(at)
}

func (s *scanner) find(c byte, from int) int {
	if i := strings.IndexByte(s.text[from:], c); i >= 0 {
		return from + i
	}
	return len(s.text)
}

// lineEnd returns the first line break at or after from, or len(text).
func (s *scanner) lineEnd(from int) int {
	if s.lf < from {
		s.lf = s.find('\n', from)
	}
	if s.cr < from {
		s.cr = s.find('\r', from)
	}
	return min(s.lf, s.cr)
}

func (s *scanner) nextQuote(from int) int {
	if s.quote < from {
		s.quote = s.find('"', from)
	}
	return s.quote
}

// next returns the next record, or io.EOF. After an error the scanner has not moved.
func (s *scanner) next() (record, error) {
	if s.framer != nil {
		return s.framed()
	}
	for {
		end, breaks := s.lineEnd(s.pos), 0
		s.open = false
		quoted := s.nextQuote(s.pos) < end
		if quoted {
			end, breaks, s.open = s.quotedEnd()
		}
		after := end + 1
		switch {
		case end-s.pos > MaxRecordBytes:
			return record{}, s.fail(s.tooLong())
		case after < len(s.text):
			if s.text[end] == '\r' && s.text[after] == '\n' {
				after++
			}
		case after == len(s.text) && s.text[end] == '\n':
		case s.err == nil: // the record may go on, or its CR be half of a CRLF
			s.refill()
			continue
		case !errors.Is(s.err, io.EOF) || s.pos == len(s.text):
			return record{}, s.fail(s.err)
		case s.open:
			return record{}, s.fail(fmt.Errorf("line %d: a quoted field is never closed; %w", s.line, ErrOpenQuote))
		default:
			after = len(s.text)
		}
		r := record{text: s.text[s.pos:end], start: s.pos, quoted: quoted}
		s.pos, s.line = after, s.line+1+int64(breaks)
		return r, nil
	}
}

// fail forgets how far a record was searched, so that the next attempt finds the same fault.
func (s *scanner) fail(err error) error {
	s.seek(s.position())
	return err
}

const quoteRemedy = "close the quote, or use " + Simple + " if quotes are plain text in this file"

func (s *scanner) tooLong() error {
	fault := fmt.Sprintf("line %d: the record is longer than %d MiB", s.line, MaxRecordBytes>>20)
	if s.open && s.openLineEnd < len(s.text) {
		return fmt.Errorf("%s; a quoted field seems not to be closed; %w", fault, ErrOpenQuote)
	}
	return errors.New(fault + "; check that this is a text file with line ends")
}

// quotedEnd returns the end of a record that has a quote, and the number of line breaks inside it. If the text ends
// inside quotes, the record is open.
func (s *scanner) quotedEnd() (end, breaks int, open bool) {
	for from := s.pos; ; {
		quote := from + 1 // where it is if the next field is quoted too
		if quote >= len(s.text) || s.text[quote] != '"' || s.text[from] == '"' {
			quote = s.nextQuote(from)
		}
		end = s.lineEnd(from)
		if end <= quote {
			return end, breaks, false
		}
		// Only a quote that starts a field opens one.
		field := quote
		for s.padded && field > s.pos && s.text[field-1] == ' ' {
			field--
		}
		if before := field - len(s.separator); field > s.pos && (before < s.pos || !s.leads(s.text[before:])) {
			from = quote + 1
			continue
		}
		from = closeQuote(s.text, quote)
		if from < 0 || from-s.pos > MaxRecordBytes {
			s.openLineEnd = end
			return len(s.text), breaks, true
		}
		if end >= from {
			continue
		}
		// A quote on a later line that does not end a field most likely starts one. The record then lacks its closing
		// quote, and ends with its line, so that it does not swallow the rows in between.
		if !s.endsField(s.text[s.skipPadding(s.text, from):]) {
			return end, breaks, false
		}
		breaks += countLines(s.text[end:from])
	}
}

// endsField reports whether a text starts with a separator or a line end, or is too short to tell.
func (s *syntax) endsField(rest string) bool {
	return strings.HasPrefix(s.separator, rest) || rest[0] == '\n' || rest[0] == '\r' || s.leads(rest)
}

// countLines counts line breaks. The text must not end inside a CRLF.
func countLines(text string) int {
	lfs := strings.Count(text, "\n")
	if strings.IndexByte(text, '\r') < 0 {
		return lfs
	}
	crs := strings.Count(text, "\r")
	if lfs == 0 {
		return crs
	}
	return lfs + crs - strings.Count(text, "\r\n")
}

// skip moves to the first record that starts at or after offset, or to the end.
func (s *scanner) skip(offset int64) error {
	for s.offset() < offset {
		s.skipPlain(offset)
		if s.offset() == offset {
			break
		}
		if _, err := s.next(); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return err
		}
	}
	return nil
}

// skipPlain passes in one step the buffered lines that end before the next quote and no later than offset.
func (s *scanner) skipPlain(offset int64) {
	// No line within bufferBytes is too long, so next would have raised no error.
	end := int(min(int64(min(s.nextQuote(s.pos), s.pos+bufferBytes)), offset-s.base))
	if s.framer != nil || s.lineEnd(s.pos) >= end {
		return
	}
	if s.text[end-1] == '\r' { // perhaps half of a CRLF
		end--
	}
	for end > s.pos && s.text[end-1] != '\n' && s.text[end-1] != '\r' {
		end--
	}
	s.line += int64(countLines(s.text[s.pos:end]))
	s.pos = end
}
