package format

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/ianaindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// ByteOrderMark is U+FEFF in UTF-8.
const ByteOrderMark = "\uFEFF"

// Charset is a character encoding.
type Charset struct {
	Name     string
	encoding encoding.Encoding // nil for UTF-8
	writeBOM bool              // a file starts with a byte order mark
	// transcoded means that the text comes from a decoder of x/text, which gives U+FFFD for invalid bytes.
	transcoded bool
}

func lookUpCharset(name string) (Charset, error) {
	utf16 := func(name string, order unicode.Endianness) Charset {
		return Charset{Name: name, encoding: unicode.UTF16(order, unicode.IgnoreBOM), transcoded: true}
	}
	switch strings.NewReplacer("-", "", "_", "").Replace(strings.ToLower(name)) {
	case "", "utf8":
		return Charset{Name: "UTF-8"}, nil
	case "utf16le":
		return utf16("UTF-16LE", unicode.LittleEndian), nil
	case "utf16be":
		return utf16("UTF-16BE", unicode.BigEndian), nil
	case "utf16":
		c := utf16("UTF-16", unicode.BigEndian)
		c.writeBOM = true
		return c, nil
	case "latin1":
		name = "ISO-8859-1"
	}
	e, _ := ianaindex.IANA.Encoding(name)
	if e == nil {
		e, _ = htmlindex.Get(name) // it knows everyday names, such as cp1252
	}
	if e == nil || e == encoding.Replacement {
		return Charset{}, fmt.Errorf("unknown encoding %q: use a name such as UTF-8, UTF-16, ISO-8859-1, windows-1252, "+
			"GBK or Shift_JIS", name)
	}
	canonical, _ := ianaindex.IANA.Name(e)
	if strings.HasPrefix(canonical, "UTF-") && !strings.EqualFold(canonical, name) {
		return lookUpCharset(canonical)
	}
	return Charset{Name: name, encoding: e, transcoded: true}, nil
}

// decoder turns bytes into UTF-8. A byte order mark overrules the charset, and is dropped.
func (c *Charset) decoder() transform.Transformer {
	if c.encoding == nil {
		return unicode.BOMOverride(transform.Nop)
	}
	return unicode.BOMOverride(c.encoding.NewDecoder())
}

// probeBytes is how much of a file OpenText looks at.
const probeBytes = 8

// OpenText starts the scanner at the first character of a file. UTF-8 is scanned as it is, so that offsets are
// the file's own and it can be split. Other text passes through the decoder, which c then notes.
func (s *Scanner) OpenText(src io.Reader, c *Charset) error {
	s.reset(src, Position{Line: 1})
	for len(s.Text) < probeBytes && s.Err == nil {
		s.Refill()
	}
	if len(s.Text) < probeBytes && !errors.Is(s.Err, io.EOF) {
		return s.Err
	}
	probe := s.Text[:min(len(s.Text), probeBytes)]
	decoded, _, _ := transform.String(c.decoder(), probe) // invalid text is reported with its record
	switch {
	case strings.HasPrefix(probe, "\x1f\x8b\x08"), strings.HasPrefix(probe, "\x28\xb5\x2f\xfd"):
		return errors.New("it is compressed; decompress it, or give it a name that ends in .gz or .zst")
	case strings.Count(decoded[:min(len(decoded), 4)], "\x00") >= 2:
		return fmt.Errorf("line 1: the text has zero bytes, so it is not %s; for UTF-16 without a byte order mark, "+
			"set encoding = 'UTF-16LE' or 'UTF-16BE'; convert UTF-32 to UTF-8", c.Name)
	case c.encoding == nil && (probe == decoded || probe == ByteOrderMark+decoded):
		s.MoveTo(Position{Offset: int64(len(probe) - len(decoded)), Line: 1})
		return nil
	case c.encoding == nil:
		c.Name = "UTF-16"
	}
	c.transcoded = true
	if s.Err != nil {
		src = failingReader{s.Err}
	}
	src = io.MultiReader(strings.NewReader(strings.Clone(s.Text)), src)
	s.reset(transform.NewReader(src, c.decoder()), Position{Line: 1})
	return nil
}

// failingReader returns an error, which may be io.EOF, and no bytes.
type failingReader struct{ err error }

func (f failingReader) Read([]byte) (int, error) { return 0, f.err }

// IsValid reports whether decoded text came from valid bytes.
func (c *Charset) IsValid(s string) bool {
	return utf8.ValidString(s) && (!c.transcoded || !strings.Contains(s, "\uFFFD"))
}

// Invalid returns the reason for a text that is not valid.
func (c *Charset) Invalid(subject string) string {
	return fmt.Sprintf("%s is not valid %s; set encoding to the file's, such as 'windows-1252' or 'GBK'", subject, c.Name)
}

// Holds reports whether a text can be written in the charset.
func (c *Charset) Holds(s string) bool {
	if c.encoding == nil {
		return true
	}
	_, err := c.encoding.NewEncoder().String(s)
	return err == nil
}
