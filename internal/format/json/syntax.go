package json

import (
	"fmt"
	"strings"

	"github.com/beamcql/beamcql/internal/data/jsonscan"
	"github.com/beamcql/beamcql/internal/format"
)

// invalidKey is the fault of a key that is not valid in the encoding, and so might have named a column.
const invalidKey = jsonscan.TooDeep + 1

// describeFault says what is wrong at index i of a record.
func describeFault(f jsonscan.Fault, s string, i int) error {
	switch {
	case f == jsonscan.TooDeep:
		return format.RecordErrorf(s, " nests more than %d deep, at its byte %d", jsonscan.MaxDepth, i+1)
	case i == len(s):
		return format.RecordErrorf(s, " is not valid JSON: it ends too soon")
	}
	return format.RecordErrorf(s, " is not valid JSON: unexpected %s at its byte %d%s",
		format.Excerpt(s[i:min(i+12, len(s))]), i+1, format.Remedy(syntaxHint(s, i)))
}

// syntaxHint names what looser dialects allow at index i, and JSON does not.
func syntaxHint(s string, i int) string {
	switch rest := s[i:]; {
	case strings.HasPrefix(rest, "NaN"), strings.HasPrefix(rest, "Infinity"):
		return "JSON has no NaN or Infinity, so write null"
	case rest[0] == '#', rest[0] == '/':
		return "JSON has no comments"
	case rest[0] == '\'':
		return "JSON's strings are in double quotes"
	case (rest[0] == '}' || rest[0] == ']') && strings.HasSuffix(strings.TrimSpace(s[:i]), ","):
		return "JSON allows no comma before a closing bracket"
	}
	return ""
}

// ending says how valueEnd found a value to end.
type ending uint8

const (
	closed ending = iota
	unclosed
	brokenString // by a line break
)

// valueEnd returns the length of the value at the start of s. It only pairs up quotes and brackets, so that a fault
// inside one element of an array makes just one bad row.
func valueEnd(s string) (int, ending) {
	if c := jsonscan.ByteAt(s, 0); c != '{' && c != '[' && c != '"' {
		if end := strings.IndexAny(s, ",{}[]\" \t\r\n"); end >= 0 {
			return end, closed
		}
		return len(s), closed
	}
	for i, depth := 0, 0; i < len(s); i++ {
		switch s[i] {
		case '{', '[':
			depth++
			continue
		case '}', ']':
			depth--
		case '"':
			for i = jsonscan.PlainEnd(s, i+1); jsonscan.ByteAt(s, i) != '"'; i = jsonscan.PlainEnd(s, i+1) {
				switch {
				case i >= len(s):
					return len(s), unclosed
				case s[i] == '\n' || s[i] == '\r':
					return i, brokenString
				case s[i] == '\\' && jsonscan.ByteAt(s, i+1) >= ' ':
					i++
				}
			}
		}
		if depth == 0 {
			return i + 1, closed
		}
	}
	return len(s), unclosed
}

// isControl reports whether c is a control character that is no line break.
func isControl(c byte) bool { return 0 < c && c < ' ' && c != '\n' && c != '\r' }

// escapeControls escapes the control characters in the strings of a record. JSON does not allow them there, but some
// programs write tabs as they are, and Flink reads them.
func escapeControls(record string) string {
	var escaped []byte
	inString, afterBackslash := false, false
	for _, c := range []byte(record) {
		if inString && !afterBackslash && isControl(c) {
			escaped = fmt.Appendf(escaped, `\u%04x`, c)
			continue
		}
		escaped = append(escaped, c)
		inString = inString != (c == '"' && !afterBackslash)
		afterBackslash = c == '\\' && !afterBackslash
	}
	return string(escaped)
}
