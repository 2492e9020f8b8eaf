package format

import (
	"errors"
	"fmt"
	"io"
	"strings"
)

const rootRemedy = "if it wraps the records, set root to the path of their array"

// begin tells JSON lines, whose faults are those of single rows, from files that only their brackets divide.
func (r *jsonDecoder) begin(s *scanner) (layout, error) {
	start := s.position()
	f := &jsonFramer{scanner: s, root: r.root}
	s.hold = true
	lines, err := r.isLines(f)
	s.hold = false
	s.seek(start)
	if !lines {
		s.framer = f.next
	}
	if err != nil {
		return layout{}, err
	}
	return r.cells.begin(s)
}

// isLines judges a file by its first value. It refuses a file whose only object wraps the records.
func (r *jsonDecoder) isLines(f *jsonFramer) (bool, error) {
	s := f.scanner
	if r.root != nil {
		return false, nil
	}
	if first := f.peek(); first != '{' {
		return first != '[', nil
	}
	for {
		text := s.text[s.pos:]
		end, fault := skipValue(text, 0, 0)
		rest := skipSpace(text, end)
		if rest == len(text) && s.err == nil && len(text) <= MaxRecordBytes {
			s.refill()
			continue
		}
		switch breaks := countLines(text[:end]); {
		case end > MaxRecordBytes:
			return false, longValue(s.line)
		case fault != wellFormed:
			// A line that is cut short seems to go on, but the next one starts an object.
			firstEnd := s.lineEnd(s.pos) - s.pos
			return breaks == 0 || trim(text[:firstEnd]) != "{" && byteAt(text, skipSpace(text, firstEnd)) == '{', nil
		case rest == len(text):
			if path := r.wrappedArray(text[:end], r.declaredKeys(text)); path != "" {
				return false, fmt.Errorf("line %d: the file is one object, and the records seem to be in an array there; set root = '%s'", s.line, path)
			}
			return breaks == 0, nil
		default:
			return breaks == 0 && (text[rest] != '{' || countLines(text[end:rest]) > 0), nil
		}
	}
}

func longValue(line int64) error {
	return fmt.Errorf("line %d: the JSON value is longer than %d MiB; %s", line, MaxRecordBytes>>20, rootRemedy)
}

// jsonFramer finds the records of a file of JSON values: the elements of its arrays, or of those at root, and its other
// values themselves. It holds one record at a time, and its only state is the scanner's Position.
type jsonFramer struct {
	*scanner
	root []string
}

// endOfText is what peek returns when nothing more can be read.
const endOfText = -1

func (f *jsonFramer) next() (record, error) {
	for {
		more, err := f.toRecord()
		if err != nil {
			return record{}, err
		}
		if !more {
			continue
		}
		f.peek()
		position, err := sharedLine(f.line, f.nth)
		if err != nil {
			return record{}, err
		}
		f.nth++
		text, err := f.value()
		return record{text: text, position: position}, err
	}
}

// toRecord passes what stands before a record, or else the end of an array and of the objects around it.
func (f *jsonFramer) toRecord() (found bool, err error) {
	switch c := f.peek(); {
	case f.inArray:
		found, err = f.another(']')
	case c == endOfText:
		return false, f.err
	case f.root == nil && c != '[':
		return true, nil
	default:
		if err = f.descend(); err == nil {
			found = f.enter(']')
		}
	}
	f.inArray = found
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
func (f *jsonFramer) descend() error {
	for depth, name := range f.root {
		if c := f.peek(); c == '[' && depth == 0 {
			return fmt.Errorf("line %d: the file is an array itself, so it takes no root", f.line)
		} else if c != '{' {
			return f.unexpected("an object with the field " + excerpt(name) + " of root")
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
func (f *jsonFramer) findField(name string, depth int) error {
	const mostListed = 21
	line := f.line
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
	return fmt.Errorf("line %d: root names the field %s, which the object lacks; it has {%s}", line, excerpt(name), list(others))
}

// enter passes an opening bracket, and reports whether a member follows. If none does, it passes the closing one too.
func (f *jsonFramer) enter(end byte) bool {
	f.pos++
	if f.peek() != int(end) {
		return true
	}
	f.pos++
	return false
}

// another passes the comma before another member, or the closing bracket.
func (f *jsonFramer) another(end byte) (bool, error) {
	c := f.peek()
	if c != ',' && c != int(end) {
		return false, f.unexpected("a comma or " + string(end))
	}
	f.pos++
	return c == ',', nil
}

// key passes the name of a field and its colon.
func (f *jsonFramer) key() (string, error) {
	if f.peek() != '"' {
		return "", f.unexpected("the name of a field")
	}
	quoted, err := f.scalar()
	if err != nil {
		return "", err
	}
	name := strings.Clone(unescape(quoted, new([]byte)))
	if f.peek() != ':' {
		return "", f.unexpected("a colon")
	}
	f.pos++
	return name, nil
}

// pass checks a value of any size that is no record.
func (f *jsonFramer) pass(depth int) (err error) {
	open := f.peek()
	if open != '{' && open != '[' {
		_, err = f.scalar()
		return err
	}
	if depth >= MaxJSONDepth {
		return fmt.Errorf("line %d: the JSON nests more than %d deep", f.line, MaxJSONDepth)
	}
	end := closer(byte(open))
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

func (f *jsonFramer) scalar() (string, error) {
	text, err := f.value()
	if end, fault := skipValue(text, 0, 0); err == nil && (fault != wellFormed || end < len(text)) {
		err = fmt.Errorf("line %d: %s", f.line, malformed.describe(text, end))
	}
	return text, err
}

// peek passes space, and returns the next byte or endOfText.
func (f *jsonFramer) peek() int {
	for {
		if f.pos+1 >= len(f.text) && f.err == nil { // a CR may be half of a CRLF
			if f.hold && f.pos > MaxRecordBytes {
				return endOfText
			}
			f.refill()
			continue
		}
		if f.pos == len(f.text) {
			return endOfText
		}
		c := f.text[f.pos]
		if !isJSONSpace(c) {
			return int(c)
		}
		f.pos++
		if c == '\n' || c == '\r' && byteAt(f.text, f.pos) != '\n' {
			f.line, f.nth = f.line+1, 0
		}
	}
}

func (f *jsonFramer) unexpected(wanted string) error {
	switch {
	case f.peek() != endOfText:
		found := f.text[f.pos : f.pos+1]
		return fmt.Errorf("line %d: the JSON has %q where it needs %s", f.line, found, wanted)
	case errors.Is(f.err, io.EOF):
		return fmt.Errorf("line %d: the file is cut short: it ends where the JSON needs %s", f.line, wanted)
	}
	return f.err
}

// value passes the value at which the scanner stands, going only by its quotes and brackets.
func (f *jsonFramer) value() (string, error) {
	for {
		text := f.text[f.pos:]
		end, state := valueEnd(text)
		switch {
		case end > MaxRecordBytes:
			return "", longValue(f.line)
		case state == brokenString:
			return "", fmt.Errorf("line %d: a JSON string is not closed on its line", f.line+int64(countLines(text[:end])))
		case end == len(text) && f.err == nil:
			f.refill()
			continue
		case end == len(text) && !errors.Is(f.err, io.EOF):
			return "", f.err
		case state == unclosed:
			return "", fmt.Errorf("line %d: the JSON value that starts here is never closed; the file is cut short, or lacks a bracket", f.line)
		case end == 0:
			return "", f.unexpected("a value")
		}
		f.pos += end
		if breaks := countLines(text[:end]); breaks > 0 {
			f.line, f.nth = f.line+int64(breaks), 0
		}
		return text[:end], nil
	}
}
