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

// Record is the text of a record without its line end. It is valid until the scanner moves again.
type Record struct {
	Text   string
	Start  int  // its index in the scanner's Bytes
	Quoted bool // it may have quoted fields, or is a message and so not in the scanner's Bytes

	Position int64 // set by a Framer, and used in place of the line number
}

// Scanner finds the records of a text. Outside quotes, each of LF, CRLF and CR ends one, so an empty line is a record.
type Scanner struct {
	buffer
	Pos  int   // where the next record starts in Text
	Line int64 // the line on which it starts
	Hold bool  // keep the text before Pos when refilling, so that MoveTo can return to it

	// These cache the index of the next LF, CR and quote, or len(Text) if there is none. An index before Pos is stale.
	// So a file without quotes or CRs is searched for each only once, and not once for each line.
	lf, cr, quote int

	quoting   Quoting // nil if no record has quotes
	quoteChar byte

	// open means that the last record that was searched ends inside a quoted field, whose first line ends at openLineEnd.
	open        bool
	openLineEnd int

	// Framer, if set, finds the records of a format in which they are not lines. fault is the error that has stopped
	// it.
	Framer  func() (Record, error)
	fault   error
	Nth     int64 // as in Position
	InArray bool
}

func (s *Scanner) reset(src io.Reader, at Position) {
	s.buffer.reset(src, at.Offset)
	s.fault = nil
	s.MoveTo(at)
}

// Quoting finds the ends of records in which a quoted field may hold a line break.
type Quoting interface {
	// RecordEnd returns the end in s.Text of the record at s.Pos, which has a quote on its first line, and the number of
	// line breaks in it. If the text ends inside quotes the record is open, and end is that of the open quote's line.
	RecordEnd(s *Scanner) (end, breaks int, open bool)
}

// SetQuoting has q find the end of each record that has the quote character. It takes effect at the next MoveTo.
func (s *Scanner) SetQuoting(quote byte, q Quoting) { s.quoteChar, s.quoting = quote, q }

// MoveTo moves to a position within the text.
func (s *Scanner) MoveTo(at Position) {
	s.Pos = int(at.Offset - s.Base)
	s.Line = at.Line
	s.Nth = at.Nth
	s.InArray = at.InArray
	s.lf = -1
	s.cr = -1
	s.quote = -1
	if s.quoting == nil {
		s.quote = len(s.Text)
	}
}

// Offset returns the offset in the file at which the next record starts.
func (s *Scanner) Offset() int64 { return s.Base + int64(s.Pos) }

// Position returns where the next record starts.
func (s *Scanner) Position() Position {
	return Position{Offset: s.Offset(), Line: s.Line, Nth: s.Nth, InArray: s.InArray}
}

// Refill reads more text, or sets Err. Indexes into Text are invalid afterwards.
func (s *Scanner) Refill() {
	at, drop := s.Position(), s.Pos
	if s.Hold {
		drop = 0
	}
	s.fill(drop)
	s.MoveTo(at)
}

func (s *Scanner) find(c byte, from int) int {
	if i := strings.IndexByte(s.Text[from:], c); i >= 0 {
		return from + i
	}
	return len(s.Text)
}

// LineEnd returns the index of the first line break at or after from, or len(Text).
func (s *Scanner) LineEnd(from int) int {
	if s.lf < from {
		s.lf = s.find('\n', from)
	}
	if s.cr < from {
		s.cr = s.find('\r', from)
	}
	return min(s.lf, s.cr)
}

// NextCR returns the first CR at or after the place that LineEnd was last asked about, or len(Text).
func (s *Scanner) NextCR() int { return s.cr }

// NextQuote returns the first quote character at or after from, or len(Text).
func (s *Scanner) NextQuote(from int) int {
	if s.quote < from {
		s.quote = s.find(s.quoteChar, from)
	}
	return s.quote
}

// Next returns the next record, or io.EOF. After an error the scanner has not moved.
func (s *Scanner) Next() (Record, error) {
	if s.Framer != nil {
		return s.framed()
	}
	for {
		end, breaks := s.LineEnd(s.Pos), 0
		s.open = false
		quoted := s.NextQuote(s.Pos) < end
		if quoted {
			end, breaks, s.open = s.quoting.RecordEnd(s)
			if s.open {
				s.openLineEnd = end
				end = len(s.Text)
			}
		}
		after := end + 1
		switch {
		case end-s.Pos > MaxRecordBytes:
			return Record{}, s.fail(s.tooLong())
		case after < len(s.Text):
			if s.Text[end] == '\r' && s.Text[after] == '\n' {
				after++
			}
		case after == len(s.Text) && s.Text[end] == '\n':
		case s.Err == nil: // the record may go on, or its CR be half of a CRLF
			s.Refill()
			continue
		case !errors.Is(s.Err, io.EOF) || s.Pos == len(s.Text):
			return Record{}, s.fail(s.Err)
		case s.open:
			return Record{}, s.fail(fmt.Errorf("line %d: a quoted field is never closed; %w", s.Line, ErrOpenQuote))
		default:
			after = len(s.Text)
		}
		r := Record{Text: s.Text[s.Pos:end], Start: s.Pos, Quoted: quoted}
		s.Pos, s.Line = after, s.Line+1+int64(breaks)
		return r, nil
	}
}

// fail resets the cached indexes, so that the next attempt finds the same fault.
func (s *Scanner) fail(err error) error {
	s.MoveTo(s.Position())
	return err
}

func (s *Scanner) tooLong() error {
	fault := fmt.Sprintf("line %d: the record is longer than %d MiB", s.Line, MaxRecordBytes>>20)
	if s.open && s.openLineEnd < len(s.Text) {
		return fmt.Errorf("%s; a quoted field seems not to be closed; %w", fault, ErrOpenQuote)
	}
	return errors.New(fault + "; check that this is a text file with line ends")
}

// CountLines counts line breaks. The text must not end inside a CRLF.
func CountLines(text string) int {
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
func (s *Scanner) skip(offset int64) error {
	for s.Offset() < offset {
		s.skipPlain(offset)
		if s.Offset() == offset {
			break
		}
		if _, err := s.Next(); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return err
		}
	}
	return nil
}

// skipPlain is the fast path of skip. In one step it passes the buffered lines that end before both the next quote and
// offset.
func (s *Scanner) skipPlain(offset int64) {
	// A line within bufferBytes cannot be too long, so this skips no error that Next would give.
	end := int(min(int64(min(s.NextQuote(s.Pos), s.Pos+bufferBytes)), offset-s.Base))
	if s.Framer != nil || s.LineEnd(s.Pos) >= end {
		return
	}
	if s.Text[end-1] == '\r' { // perhaps half of a CRLF
		end--
	}
	for end > s.Pos && s.Text[end-1] != '\n' && s.Text[end-1] != '\r' {
		end--
	}
	s.Line += int64(CountLines(s.Text[s.Pos:end]))
	s.Pos = end
}
