package json

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/beamcql/beamcql/internal/data/jsonscan"
	"github.com/beamcql/beamcql/internal/format"
)

const rootRemedy = "if it wraps the records, set root to the path of their array"

// Begin decides whether the file has an object on each line. If so, broken JSON is one bad row. Otherwise only brackets
// show where records end, and a framer finds them.
func (r *decoder) Begin(s *format.Scanner) error {
	start := s.Position()
	f := &framer{Scanner: s, root: r.root}
	s.Hold = true
	lines, err := r.isLines(f)
	s.Hold = false
	s.MoveTo(start)
	if !lines {
		s.Framer = f.next
	}
	return err
}

// isLines judges a file by its first value. It refuses a file whose only object wraps the records.
func (r *decoder) isLines(f *framer) (bool, error) {
	s := f.Scanner
	if r.root != nil {
		return false, nil
	}
	if first := f.peek(); first != '{' {
		return first != '[', nil
	}
	for {
		text := s.Text[s.Pos:]
		end, fault := jsonscan.SkipValue(text, 0, 0)
		rest := jsonscan.SkipSpace(text, end)
		if rest == len(text) && s.Err == nil && len(text) <= format.MaxRecordBytes {
			s.Refill()
			continue
		}
		switch breaks := format.CountLines(text[:end]); {
		case end > format.MaxRecordBytes:
			return false, longValue(s.Line)
		case fault != jsonscan.WellFormed:
			// A first line that is cut short seems to continue. It is a line by itself if the next one starts an
			// object.
			firstEnd := s.LineEnd(s.Pos) - s.Pos
			return breaks == 0 || format.Trim(text[:firstEnd]) != "{" &&
				jsonscan.ByteAt(text, jsonscan.SkipSpace(text, firstEnd)) == '{', nil
		case rest == len(text):
			if path := r.wrappedArray(text[:end], r.declaredKeys(text)); path != "" {
				return false, fmt.Errorf("line %d: the file is one object, "+
					"and the records seem to be in an array there; set root = '%s'", s.Line, path)
			}
			return breaks == 0, nil
		default:
			return breaks == 0 && (text[rest] != '{' || format.CountLines(text[end:rest]) > 0), nil
		}
	}
}

func longValue(line int64) error {
	return fmt.Errorf("line %d: the JSON value is longer than %d MiB; %s", line, format.MaxRecordBytes>>20, rootRemedy)
}

// framer finds the records of a file of JSON values. They are the elements of its top-level arrays, or of the arrays at
// root, and any other top-level values. It buffers one record at a time, and has no state but the scanner's Position.
type framer struct {
	*format.Scanner
	root []string
}

// endOfText is what peek returns when nothing more can be read.
const endOfText = -1

func (f *framer) next() (format.Record, error) {
	for {
		more, err := f.toRecord()
		if err != nil {
			return format.Record{}, err
		}
		if !more {
			continue
		}
		f.peek()
		position, err := format.SharedLine(f.Line, f.Nth)
		if err != nil {
			return format.Record{}, err
		}
		f.Nth++
		text, err := f.value()
		return format.Record{Text: text, Position: position}, err
	}
}

// toRecord moves to the next record and returns true. If instead an array ends, it moves past the array and the objects
// around it, and returns false.
func (f *framer) toRecord() (found bool, err error) {
	switch c := f.peek(); {
	case f.InArray:
		found, err = f.another(']')
	case c == endOfText:
		return false, f.Err
	case f.root == nil && c != '[':
		return true, nil
	default:
		if err = f.descend(); err == nil {
			found = f.enter(']')
		}
	}
	f.InArray = found
	if found || err != nil {
		return found, err
	}
	for range f.root {
		for more := true; more; {
			more, err = f.another('}')
			if more {
				if _, err = f.key(); err == nil {
					err = f.pass(len(f.root))
				}
			}
			if err != nil {
				return false, err
			}
		}
	}
	return false, nil
}

// descend moves to the bracket of the array at root.
func (f *framer) descend() error {
	for depth, name := range f.root {
		if c := f.peek(); c == '[' && depth == 0 {
			return fmt.Errorf("line %d: the file is an array itself, so it takes no root", f.Line)
		} else if c != '{' {
			return f.unexpected("an object with the field " + format.Excerpt(name) + " of root")
		}
		if err := f.findField(name, depth); err != nil {
			return err
		}
	}
	if f.peek() != '[' {
		return f.unexpected("the array that root names")
	}
	return nil
}

// findField moves from the brace of an object to the value of a field.
func (f *framer) findField(name string, depth int) error {
	const mostListed = 21
	line := f.Line
	var others []string
	for more := f.enter('}'); more; {
		key, err := f.key()
		if err != nil || key == name {
			return err
		}
		if len(others) < mostListed {
			others = append(others, strings.Clone(key[:min(len(key), 256)]))
		}
		if err := f.pass(depth + 1); err != nil {
			return err
		}
		if more, err = f.another('}'); err != nil {
			return err
		}
	}
	return fmt.Errorf("line %d: root names the field %s, which the object lacks; it has {%s}", line,
		format.Excerpt(name), format.ExcerptList(others))
}

// enter passes an opening bracket, and reports whether a member follows. If none does, it passes the closing one too.
func (f *framer) enter(end byte) bool {
	f.Pos++
	if f.peek() != int(end) {
		return true
	}
	f.Pos++
	return false
}

// another passes the comma before another member, or the closing bracket.
func (f *framer) another(end byte) (bool, error) {
	c := f.peek()
	if c != ',' && c != int(end) {
		return false, f.unexpected("a comma or " + string(end))
	}
	f.Pos++
	return c == ',', nil
}

// key passes the name of a field and its colon.
func (f *framer) key() (string, error) {
	if f.peek() != '"' {
		return "", f.unexpected("the name of a field")
	}
	quoted, err := f.scalar()
	if err != nil {
		return "", err
	}
	name := strings.Clone(jsonscan.Unescape(quoted, new([]byte)))
	if f.peek() != ':' {
		return "", f.unexpected("a colon")
	}
	f.Pos++
	return name, nil
}

// pass checks and skips a value that is not a record. It may be of any size.
func (f *framer) pass(depth int) (err error) {
	open := f.peek()
	if open != '{' && open != '[' {
		_, err = f.scalar()
		return err
	}
	if depth >= jsonscan.MaxDepth {
		return fmt.Errorf("line %d: the JSON nests more than %d deep", f.Line, jsonscan.MaxDepth)
	}
	end := jsonscan.Closer(byte(open))
	for more := f.enter(end); more && err == nil; {
		if open == '{' {
			_, err = f.key()
		}
		if err == nil {
			err = f.pass(depth + 1)
		}
		if err == nil {
			more, err = f.another(end)
		}
	}
	return err
}

func (f *framer) scalar() (string, error) {
	text, err := f.value()
	if end, fault := jsonscan.SkipValue(text, 0, 0); err == nil && (fault != jsonscan.WellFormed || end < len(text)) {
		err = fmt.Errorf("line %d: %w", f.Line, describeFault(jsonscan.Malformed, text, end))
	}
	return text, err
}

// peek passes space, and returns the next byte or endOfText.
func (f *framer) peek() int {
	for {
		if f.Pos+1 >= len(f.Text) && f.Err == nil { // a CR may be half of a CRLF
			if f.Hold && f.Pos > format.MaxRecordBytes {
				return endOfText
			}
			f.Refill()
			continue
		}
		if f.Pos == len(f.Text) {
			return endOfText
		}
		c := f.Text[f.Pos]
		if !jsonscan.IsSpace(c) {
			return int(c)
		}
		f.Pos++
		if c == '\n' || c == '\r' && jsonscan.ByteAt(f.Text, f.Pos) != '\n' {
			f.Line, f.Nth = f.Line+1, 0
		}
	}
}

func (f *framer) unexpected(wanted string) error {
	switch {
	case f.peek() != endOfText:
		found := f.Text[f.Pos : f.Pos+1]
		return fmt.Errorf("line %d: the JSON has %q where it needs %s", f.Line, found, wanted)
	case errors.Is(f.Err, io.EOF):
		return fmt.Errorf("line %d: the file is cut short: it ends where the JSON needs %s", f.Line, wanted)
	}
	return f.Err
}

// value returns the next value and moves past it. It only pairs up quotes and brackets, and checks no grammar.
func (f *framer) value() (string, error) {
	for {
		text := f.Text[f.Pos:]
		end, state := valueEnd(text)
		switch {
		case end > format.MaxRecordBytes:
			return "", longValue(f.Line)
		case state == brokenString:
			return "", fmt.Errorf("line %d: a JSON string is not closed on its line",
				f.Line+int64(format.CountLines(text[:end])))
		case end == len(text) && f.Err == nil:
			f.Refill()
			continue
		case end == len(text) && !errors.Is(f.Err, io.EOF):
			return "", f.Err
		case state == unclosed:
			return "", fmt.Errorf("line %d: the JSON value that starts here is never closed; the file is cut short, "+
				"or lacks a bracket", f.Line)
		case end == 0:
			return "", f.unexpected("a value")
		}
		f.Pos += end
		if breaks := format.CountLines(text[:end]); breaks > 0 {
			f.Line, f.Nth = f.Line+int64(breaks), 0
		}
		return text[:end], nil
	}
}
