package format

import (
	"fmt"
	"math/bits"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// MaxJSONDepth is how deep the arrays and objects of a JSON record may nest, its own braces included.
const MaxJSONDepth = 256

// jsonFault is why a text is not JSON. The skip functions start at a value's first byte. They return the index after
// the value or, with a fault, that of the byte at fault, which is len(s) if the text ends too soon.
type jsonFault uint8

const (
	wellFormed jsonFault = iota
	malformed
	tooDeep
)

// describe words a fault at index i of a record.
func (f jsonFault) describe(s string, i int) string {
	switch {
	case f == tooDeep:
		return fmt.Sprintf("%s nests more than %d deep, at its byte %d", excerpt(s), MaxJSONDepth, i+1)
	case i == len(s):
		return excerpt(s) + " is not valid JSON: it ends too soon"
	}
	return fmt.Sprintf("%s is not valid JSON: unexpected %s at its byte %d%s", excerpt(s), excerpt(s[i:min(i+12, len(s))]), i+1, remedy(syntaxHint(s, i)))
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

func isJSONSpace(c byte) bool { return c <= ' ' && (c == ' ' || c == '\n' || c == '\t' || c == '\r') }

func skipSpace(s string, i int) int {
	for i < len(s) && isJSONSpace(s[i]) {
		i++
	}
	return i
}

// byteAt returns 0, which no JSON token has, past the end.
func byteAt(s string, i int) byte {
	if uint(i) < uint(len(s)) {
		return s[i]
	}
	return 0
}

// skipValue passes a value that stands in depth arrays and objects.
func skipValue(s string, i, depth int) (int, jsonFault) {
	switch byteAt(s, i) {
	case '"':
		return skipString(s, i)
	case '{', '[':
		return skipNested(s, i, depth+1)
	case 't':
		return skipWord(s, i, "true")
	case 'f':
		return skipWord(s, i, "false")
	case 'n':
		return skipWord(s, i, "null")
	}
	return skipNumber(s, i)
}

// closer returns the bracket that closes [ or {.
func closer(open byte) byte { return open + 2 }

func skipNested(s string, i, depth int) (_ int, fault jsonFault) {
	if depth > MaxJSONDepth {
		return i, tooDeep
	}
	end := closer(s[i])
	i = skipSpace(s, i+1)
	if byteAt(s, i) == end {
		return i + 1, wellFormed
	}
	for {
		if end == '}' {
			i, fault = skipString(s, i)
			if fault != wellFormed {
				return i, fault
			}
			i = skipSpace(s, i)
			if byteAt(s, i) != ':' {
				return i, malformed
			}
			i = skipSpace(s, i+1)
		}
		i, fault = skipValue(s, i, depth)
		if fault != wellFormed {
			return i, fault
		}
		i = skipSpace(s, i)
		switch byteAt(s, i) {
		case ',':
			i = skipSpace(s, i+1)
		case end:
			return i + 1, wellFormed
		default:
			return i, malformed
		}
	}
}

func skipWord(s string, i int, word string) (int, jsonFault) {
	for n := range len(word) {
		if byteAt(s, i+n) != word[n] {
			return i + n, malformed
		}
	}
	return i + len(word), wellFormed
}

func skipNumber(s string, i int) (_ int, fault jsonFault) {
	if byteAt(s, i) == '-' {
		i++
	}
	if byteAt(s, i) == '0' {
		i++
	} else {
		i, fault = skipDigits(s, i)
		if fault != wellFormed {
			return i, fault
		}
	}
	if byteAt(s, i) == '.' {
		i, fault = skipDigits(s, i+1)
		if fault != wellFormed {
			return i, fault
		}
	}
	if byteAt(s, i)|0x20 != 'e' {
		return i, wellFormed
	}
	i++
	if byteAt(s, i) == '-' || byteAt(s, i) == '+' {
		i++
	}
	return skipDigits(s, i)
}

func skipDigits(s string, start int) (int, jsonFault) {
	i := start
	for i < len(s) && s[i]-'0' <= 9 {
		i++
	}
	if i == start {
		return i, malformed
	}
	return i, wellFormed
}

// plainEnd returns the index of the first quote, backslash or control character from i on, or len(s).
func plainEnd(s string, i int) int {
	const ones, highs = 0x0101010101010101, 0x8080808080808080
	for ; i+8 <= len(s); i += 8 {
		b := s[i : i+8]
		w := uint64(b[0]) | uint64(b[1])<<8 | uint64(b[2])<<16 | uint64(b[3])<<24 |
			uint64(b[4])<<32 | uint64(b[5])<<40 | uint64(b[6])<<48 | uint64(b[7])<<56
		// A borrow can mark a byte wrongly, but only after one that is marked rightly.
		if marks := ((w ^ '"'*ones - ones) | (w ^ '\\'*ones - ones) | (w - ' '*ones)) &^ w & highs; marks != 0 {
			return i + bits.TrailingZeros64(marks)/8
		}
	}
	for i < len(s) && s[i] >= ' ' && s[i] != '"' && s[i] != '\\' {
		i++
	}
	return i
}

// The letters that may follow a backslash, other than u, and what they stand for.
const escapeLetters, escapedBytes = `"\/bfnrt`, "\"\\/\b\f\n\r\t"

func skipString(s string, i int) (int, jsonFault) {
	if byteAt(s, i) != '"' {
		return i, malformed
	}
	for {
		i = plainEnd(s, i+1)
		switch {
		case byteAt(s, i) == '"':
			return i + 1, wellFormed
		case byteAt(s, i) != '\\':
			return i, malformed
		case byteAt(s, i+1) == 'u':
			i++
			for range 4 {
				i++
				if byteAt(s, i)-'0' > 9 && (byteAt(s, i)|0x20)-'a' > 5 {
					return i, malformed
				}
			}
		default:
			i++
			if strings.IndexByte(escapeLetters, byteAt(s, i)) < 0 {
				return i, malformed
			}
		}
	}
}

// unescape returns the text of a well-formed string, in scratch if it has escapes. Half a surrogate pair becomes U+FFFD.
func unescape(quoted string, scratch *[]byte) string {
	s := quoted[1 : len(quoted)-1]
	i := strings.IndexByte(s, '\\')
	if i < 0 {
		return s
	}
	dst := (*scratch)[:0]
	for ; i >= 0; i = strings.IndexByte(s, '\\') {
		dst = append(dst, s[:i]...)
		s = s[i:]
		if s[1] != 'u' {
			dst = append(dst, escapedBytes[strings.IndexByte(escapeLetters, s[1])])
			s = s[2:]
			continue
		}
		r := hexRune(s)
		s = s[6:]
		if utf16.IsSurrogate(r) && strings.HasPrefix(s, `\u`) {
			r = utf16.DecodeRune(r, hexRune(s))
			if r != utf8.RuneError {
				s = s[6:]
			}
		}
		dst = utf8.AppendRune(dst, r)
	}
	*scratch = append(dst, s...)
	return view(*scratch)
}

// hexRune reads the \uXXXX at the start of s.
func hexRune(s string) rune {
	n, _ := strconv.ParseUint(s[2:6], 16, 16)
	return rune(n)
}

// compact returns a well-formed value, in scratch, without the space between its tokens.
func compact(s string, scratch *[]byte) string {
	dst := (*scratch)[:0]
	for i := 0; i < len(s); {
		end := i + 1
		if s[i] == '"' {
			end, _ = skipString(s, i)
		}
		dst, i = append(dst, s[i:end]...), skipSpace(s, end)
	}
	*scratch = dst
	return view(dst)
}

// members walks a well-formed array or object.
type members struct {
	text string
	at   int // the opening bracket, or the comma or bracket after the last member
}

// next returns a member: its key, still in quotes, if it has one, and its value.
func (m *members) next() (key, value string, ok bool) {
	s := m.text
	i := skipSpace(s, m.at+1)
	if i >= len(s)-1 {
		return "", "", false
	}
	if s[0] == '{' {
		end, _ := skipString(s, i)
		key, i = s[i:end], skipSpace(s, skipSpace(s, end)+1)
	}
	end, _ := skipValue(s, i, 0)
	m.at = skipSpace(s, end)
	return key, s[i:end], true
}

// closure is how a value ends for one who does not check its grammar.
type closure uint8

const (
	closed closure = iota
	unclosed
	brokenString // by a line break
)

// valueEnd returns the length of the value that starts s, going only by quotes and brackets, so that a fault inside
// a record of an array makes one bad row.
func valueEnd(s string) (int, closure) {
	if c := byteAt(s, 0); c != '{' && c != '[' && c != '"' {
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
			for i = plainEnd(s, i+1); byteAt(s, i) != '"'; i = plainEnd(s, i+1) {
				switch {
				case i >= len(s):
					return len(s), unclosed
				case s[i] == '\n' || s[i] == '\r':
					return i, brokenString
				case s[i] == '\\' && byteAt(s, i+1) >= ' ':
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
