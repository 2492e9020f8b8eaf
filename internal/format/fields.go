package format

import (
	"math/bits"
	"strings"
)

// syntax is how a record divides into fields.
type syntax struct {
	separator string
	quoting   bool
}

// fields is a record that has been divided. Its memory is reused from one record to the next.
type fields struct {
	syntax
	text string
	// starts holds where each field starts, and then where another would if a separator followed the last.
	starts []int32
}

func (f *fields) count() int { return len(f.starts) - 1 }

// raw returns a field as it is written, with any quotes.
func (f *fields) raw(i int) string { return f.text[f.starts[i] : int(f.starts[i+1])-len(f.separator)] }

func (f *fields) isQuoted(raw string) bool { return f.quoting && raw != "" && raw[0] == '"' }

// value returns the text that a field stands for.
func (f *fields) value(i int) string {
	raw := f.raw(i)
	if f.isQuoted(raw) {
		return view(appendUnquoted(nil, raw))
	}
	return raw
}

func (f *fields) values() []string {
	values := make([]string, f.count())
	for i := range values {
		values[i] = f.value(i)
	}
	return values
}

// split divides a record. It reports false if text follows a closing quote; the last field is then the one at fault.
func (f *fields) split(r record) bool {
	f.text, f.starts = r.text, append(f.starts[:0], 0)
	if r.quoted || len(f.separator) > 1 || len(r.text) < wordBytes {
		return f.splitAny()
	}
	f.starts = append(appendStarts(f.starts, r.text, f.separator[0]), int32(len(r.text)+1))
	return true
}

func (f *fields) splitAny() bool {
	for start := 0; start <= len(f.text); {
		from, quoted := start, f.isQuoted(f.text[start:])
		if quoted {
			from = closeQuote(f.text, start)
		}
		if from < 0 {
			f.starts = append(f.starts, int32(len(f.text)+len(f.separator)))
			return false
		}
		rest := f.text[from:]
		length := 0
		if !quoted || !strings.HasPrefix(rest, f.separator) {
			if length = strings.Index(rest, f.separator); length < 0 {
				length = len(rest)
			}
		}
		start = from + length + len(f.separator)
		f.starts = append(f.starts, int32(start))
		if quoted && length > 0 {
			return false
		}
	}
	return true
}

// closeQuote returns the position after the quote that closes the one at open, or -1.
func closeQuote(text string, open int) int {
	for from := open + 1; ; from++ {
		i := strings.IndexByte(text[from:], '"')
		if i < 0 {
			return -1
		}
		if from += i + 1; from == len(text) || text[from] != '"' {
			return from
		}
	}
}

// appendUnquoted appends the text of a well-formed quoted field.
func appendUnquoted(dst []byte, raw string) []byte {
	for rest := raw[1 : len(raw)-1]; ; {
		i := strings.IndexByte(rest, '"')
		if i < 0 {
			return append(dst, rest...)
		}
		dst, rest = append(dst, rest[:i+1]...), rest[i+2:]
	}
}

const wordBytes = 8

// appendStarts appends the position after each separator in a text of at least one word. It gathers the matches of
// 64 bytes into one mask before it looks at any, since a branch for each word would often be mispredicted.
func appendStarts(starts []int32, text string, separator byte) []int32 {
	pattern := uint64(separator) * 0x0101010101010101
	for base := 0; base < len(text); base += 64 {
		rest := text[base:min(base+64, len(text))]
		var mask uint64
		shift := 0
		for ; len(rest) >= wordBytes; rest, shift = rest[wordBytes:], shift+wordBytes {
			mask |= zeroBytes(word(rest)^pattern) << (shift & 63)
		}
		if rest != "" { // the text's last word, less the bytes already seen
			mask |= zeroBytes(word(text[len(text)-wordBytes:])^pattern) >> (wordBytes - len(rest)) << (shift & 63)
		}
		for ; mask != 0; mask &= mask - 1 {
			starts = append(starts, int32(base+bits.TrailingZeros64(mask)+1))
		}
	}
	return starts
}

// word compiles to one load.
func word(s string) uint64 {
	_ = s[7]
	return uint64(s[0]) | uint64(s[1])<<8 | uint64(s[2])<<16 | uint64(s[3])<<24 |
		uint64(s[4])<<32 | uint64(s[5])<<40 | uint64(s[6])<<48 | uint64(s[7])<<56
}

// zeroBytes returns eight bits, one for each byte of w, set where the byte is zero.
func zeroBytes(w uint64) uint64 {
	const low7, gather = 0x7f7f7f7f7f7f7f7f, 0x0002040810204081
	return ^((w&low7 + low7) | w | low7) * gather >> 56
}
