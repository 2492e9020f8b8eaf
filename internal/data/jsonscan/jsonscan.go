// Package jsonscan checks JSON and finds its parts without copying or allocating.
//
// The Skip functions start at the first byte of a value, and return the index after it. With a fault they return the
// index of the byte at fault, which is len(s) if the text ends too soon.
package jsonscan

import (
	"fmt"
	"math/bits"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
	"unsafe"
)

// MaxDepth is how deep the arrays and objects of a JSON record may nest, its own braces included.
const MaxDepth = 256

// Fault is why a text is not JSON.
type Fault uint8

// The faults.
const (
	WellFormed Fault = iota
	Malformed
	TooDeep
)

// IsSpace reports whether c may stand between tokens.
func IsSpace(c byte) bool { return c <= ' ' && (c == ' ' || c == '\n' || c == '\t' || c == '\r') }

// SkipSpace returns the first index from i on that has no space.
func SkipSpace(s string, i int) int {
	for i < len(s) && IsSpace(s[i]) {
		i++
	}
	return i
}

// ByteAt returns s[i] or, past the end, 0, which no JSON token has.
func ByteAt(s string, i int) byte {
	if uint(i) < uint(len(s)) {
		return s[i]
	}
	return 0
}

// SkipValue passes any value. depth counts the arrays and objects around it.
func SkipValue(s string, i, depth int) (int, Fault) {
	switch ByteAt(s, i) {
	case '"':
		return SkipString(s, i)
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

// Closer returns the bracket that closes [ or {.
func Closer(open byte) byte { return open + 2 }

func skipNested(s string, i, depth int) (_ int, fault Fault) {
	if depth > MaxDepth {
		return i, TooDeep
	}
	end := Closer(s[i])
	i = SkipSpace(s, i+1)
	if ByteAt(s, i) == end {
		return i + 1, WellFormed
	}
	for {
		if end == '}' {
			i, fault = SkipString(s, i)
			if fault != WellFormed {
				return i, fault
			}
			i = SkipSpace(s, i)
			if ByteAt(s, i) != ':' {
				return i, Malformed
			}
			i = SkipSpace(s, i+1)
		}
		i, fault = SkipValue(s, i, depth)
		if fault != WellFormed {
			return i, fault
		}
		i = SkipSpace(s, i)
		switch ByteAt(s, i) {
		case ',':
			i = SkipSpace(s, i+1)
		case end:
			return i + 1, WellFormed
		default:
			return i, Malformed
		}
	}
}

func skipWord(s string, i int, word string) (int, Fault) {
	for n := range len(word) {
		if ByteAt(s, i+n) != word[n] {
			return i + n, Malformed
		}
	}
	return i + len(word), WellFormed
}

func skipNumber(s string, i int) (_ int, fault Fault) {
	if ByteAt(s, i) == '-' {
		i++
	}
	if ByteAt(s, i) == '0' {
		i++
	} else {
		i, fault = skipDigits(s, i)
		if fault != WellFormed {
			return i, fault
		}
	}
	if ByteAt(s, i) == '.' {
		i, fault = skipDigits(s, i+1)
		if fault != WellFormed {
			return i, fault
		}
	}
	if ByteAt(s, i)|0x20 != 'e' {
		return i, WellFormed
	}
	i++
	if ByteAt(s, i) == '-' || ByteAt(s, i) == '+' {
		i++
	}
	return skipDigits(s, i)
}

func skipDigits(s string, start int) (int, Fault) {
	i := start
	for i < len(s) && s[i]-'0' <= 9 {
		i++
	}
	if i == start {
		return i, Malformed
	}
	return i, WellFormed
}

// PlainEnd returns the index of the first quote, backslash or control character from i on, or len(s).
func PlainEnd(s string, i int) int {
	const ones, highs = 0x0101010101010101, 0x8080808080808080
	for ; i+8 <= len(s); i += 8 {
		b := s[i : i+8]
		w := uint64(b[0]) | uint64(b[1])<<8 | uint64(b[2])<<16 | uint64(b[3])<<24 |
			uint64(b[4])<<32 | uint64(b[5])<<40 | uint64(b[6])<<48 | uint64(b[7])<<56
		// Test eight bytes at once. A borrow can flag a byte wrongly, but only after one that is flagged rightly.
		if flags := ((w ^ '"'*ones - ones) | (w ^ '\\'*ones - ones) | (w - ' '*ones)) &^ w & highs; flags != 0 {
			return i + bits.TrailingZeros64(flags)/8
		}
	}
	for i < len(s) && s[i] >= ' ' && s[i] != '"' && s[i] != '\\' {
		i++
	}
	return i
}

// The letters that may follow a backslash, other than u, and what they stand for.
const escapeLetters, escapedBytes = `"\/bfnrt`, "\"\\/\b\f\n\r\t"

// SkipString passes a string, with its quotes.
func SkipString(s string, i int) (int, Fault) {
	if ByteAt(s, i) != '"' {
		return i, Malformed
	}
	for {
		i = PlainEnd(s, i+1)
		switch {
		case ByteAt(s, i) == '"':
			return i + 1, WellFormed
		case ByteAt(s, i) != '\\':
			return i, Malformed
		case ByteAt(s, i+1) == 'u':
			i++
			for range 4 {
				i++
				if ByteAt(s, i)-'0' > 9 && (ByteAt(s, i)|0x20)-'a' > 5 {
					return i, Malformed
				}
			}
		default:
			i++
			if strings.IndexByte(escapeLetters, ByteAt(s, i)) < 0 {
				return i, Malformed
			}
		}
	}
}

// Unescape returns the text of a well-formed string, in scratch if it has escapes. Half a surrogate pair becomes U+FFFD.
func Unescape(quoted string, scratch *[]byte) string {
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

// Compact returns a well-formed value, in scratch, without the space between its tokens.
func Compact(s string, scratch *[]byte) string {
	dst := (*scratch)[:0]
	for i := 0; i < len(s); {
		end := i + 1
		if s[i] == '"' {
			end, _ = SkipString(s, i)
		}
		dst, i = append(dst, s[i:end]...), SkipSpace(s, end)
	}
	*scratch = dst
	return view(dst)
}

// Members walks a well-formed array or object.
type Members struct {
	Text string
	at   int // the opening bracket, or the comma or bracket after the last member
}

// Next returns the next member: its value and, in an object, its key, which is still in quotes.
func (m *Members) Next() (key, value string, ok bool) {
	s := m.Text
	i := SkipSpace(s, m.at+1)
	if i >= len(s)-1 {
		return "", "", false
	}
	if s[0] == '{' {
		end, _ := SkipString(s, i)
		key, i = s[i:end], SkipSpace(s, SkipSpace(s, end)+1)
	}
	end, _ := SkipValue(s, i, 0)
	m.at = SkipSpace(s, end)
	return key, s[i:end], true
}

// AppendString appends s as a JSON string.
func AppendString(dst []byte, s string) []byte {
	dst = append(dst, '"')
	for {
		i := PlainEnd(s, 0)
		dst = append(dst, s[:i]...)
		if i == len(s) {
			return append(dst, '"')
		}
		if short := strings.IndexByte(escapedBytes, s[i]); short >= 0 {
			dst = append(dst, '\\', escapeLetters[short])
		} else {
			dst = fmt.Appendf(dst, `\u%04x`, s[i])
		}
		s = s[i+1:]
	}
}

// view returns b as a string without copying it.
func view(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }
