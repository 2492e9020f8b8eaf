package format

import (
	"encoding/binary"
	"errors"
	"fmt"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/ianaindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const byteOrderMark = "\uFEFF"

// charset is a character encoding.
type charset struct {
	name     string
	encoding encoding.Encoding // nil for UTF-8
	order    binary.ByteOrder  // set for UTF-16
	marked   bool              // files are written with a byte order mark
	assumed  bool              // no property or byte order mark has named it
	western  bool              // fields that are not UTF-8 may be repaired
}

var (
	charsetUTF8    = charset{name: "UTF-8"}
	charsetUTF16LE = charset{name: "UTF-16LE", encoding: unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM), order: binary.LittleEndian}
	charsetUTF16BE = charset{name: "UTF-16BE", encoding: unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM), order: binary.BigEndian}
)

// CheckEncoding says why a character encoding cannot be used, if it cannot. The empty name is UTF-8.
func CheckEncoding(name string) error {
	_, err := lookUpCharset(name)
	return err
}

func lookUpCharset(name string) (charset, error) {
	switch strings.NewReplacer("-", "", "_", "").Replace(strings.ToLower(name)) {
	case "":
		c := charsetUTF8
		c.assumed = true
		return c, nil
	case "utf8":
		return charsetUTF8, nil
	case "utf16le":
		return charsetUTF16LE, nil
	case "utf16be":
		return charsetUTF16BE, nil
	case "utf16":
		c := charsetUTF16BE
		c.marked = true
		return c, nil
	case "latin1":
		name = "ISO-8859-1"
	}
	e, _ := ianaindex.IANA.Encoding(name)
	if e == nil {
		e, _ = htmlindex.Get(name) // knows everyday names, such as cp1252
	}
	if e == nil || e == encoding.Replacement {
		return charset{}, fmt.Errorf("unknown encoding %q: use a name such as UTF-8, UTF-16, ISO-8859-1, windows-1252, GBK or Shift_JIS", name)
	}
	if canonical, _ := ianaindex.IANA.Name(e); strings.HasPrefix(canonical, "UTF-") && !strings.EqualFold(canonical, name) {
		return lookUpCharset(canonical)
	}
	return charset{name: name, encoding: e}, nil
}

// sniffBytes is how much of a file's start sniff needs.
const sniffBytes = 4

// sniff returns the charset of a file that starts with head and is declared as c, and the length of its byte order
// mark, which overrules the declaration.
func (c charset) sniff(head string) (actual charset, mark int, err error) {
	switch {
	case strings.HasPrefix(head, "\xff\xfe\x00\x00"), strings.HasPrefix(head, "\x00\x00\xfe\xff"):
		return c, 0, errors.New("the text is in UTF-32, which is not supported; convert it to UTF-8")
	case strings.HasPrefix(head, byteOrderMark):
		return charsetUTF8, len(byteOrderMark), nil
	case strings.HasPrefix(head, "\xff\xfe"):
		return charsetUTF16LE, 2, nil
	case strings.HasPrefix(head, "\xfe\xff"):
		return charsetUTF16BE, 2, nil
	case c.order != nil || len(head) < sniffBytes:
		return c, 0, nil
	case head[0] != 0 && head[1] == 0 && head[2] != 0 && head[3] == 0:
		actual = charsetUTF16LE
	case head[0] == 0 && head[1] != 0 && head[2] == 0 && head[3] != 0:
		actual = charsetUTF16BE
	default:
		return c, 0, nil
	}
	if !c.assumed {
		return c, 0, fmt.Errorf("the text looks like UTF-16 without a byte order mark; set encoding = '%s'", actual.name)
	}
	return actual, 0, nil
}

// decoder returns the transformer into UTF-8 of a charset other than UTF-8.
func (c charset) decoder() transform.Transformer {
	if c.order != nil {
		return utf16Decoder{order: c.order}
	}
	return c.encoding.NewDecoder()
}

// intact reports whether decoded text came from valid bytes. The decoders of x/text put U+FFFD for invalid ones.
func (c *charset) intact(s string) bool {
	return utf8.ValidString(s) && (c.encoding == nil || c.order != nil || !strings.Contains(s, "\uFFFD"))
}

// damaged is the reason for a text that is not intact.
func (c *charset) damaged(subject string) string {
	return fmt.Sprintf("%s is not valid %s; set encoding to the file's, such as 'windows-1252' or 'GBK'", subject, c.name)
}

// holds reports whether a text can be written in the charset.
func (c *charset) holds(s string) bool {
	if c.encoding == nil {
		return true
	}
	_, err := c.encoding.NewEncoder().String(s)
	return err == nil
}

// utf16Decoder turns broken UTF-16 into broken UTF-8, so that damage can be told from a U+FFFD in the text.
type utf16Decoder struct {
	transform.NopResetter
	order binary.ByteOrder
}

func (d utf16Decoder) Transform(dst, src []byte, atEOF bool) (written, read int, err error) {
	for read < len(src) {
		if len(dst)-written < utf8.UTFMax {
			return written, read, transform.ErrShortDst
		}
		r, size := d.next(src[read:])
		switch {
		case size == 0 && !atEOF:
			return written, read, transform.ErrShortSrc
		case size == 0:
			size = min(2, len(src)-read)
			fallthrough
		case r < 0:
			dst[written] = 0xff
			written++
		default:
			written += utf8.EncodeRune(dst[written:], r)
		}
		read += size
	}
	return written, read, nil
}

// next returns the first character of src, or -1 for an unpaired surrogate. Its size is 0 if src is cut short.
func (d utf16Decoder) next(src []byte) (r rune, size int) {
	if len(src) < 2 {
		return -1, 0
	}
	r = rune(d.order.Uint16(src))
	if !utf16.IsSurrogate(r) {
		return r, 2
	}
	if len(src) < 4 {
		return -1, 0
	}
	r = utf16.DecodeRune(r, rune(d.order.Uint16(src[2:])))
	if r == utf8.RuneError {
		return -1, 2
	}
	return r, 4
}
