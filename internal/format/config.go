// Package format decodes the records of a file, or single ones, into column vectors, and encodes rows as records.
//
// A record that does not fit its declaration, or could be read in two ways, is reported with its line and a remedy.
// A file gives the same rows however it is split.
package format

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/beamcql/beamcql/internal/data/chrono"
	"github.com/beamcql/beamcql/internal/data/enum"
	"github.com/beamcql/beamcql/internal/data/text"
	"github.com/beamcql/beamcql/internal/extension"
)

// The names of the formats.
const (
	CSV    = "CsvSerDe"    // RFC 4180
	Simple = "SimpleSerDe" // any separator, no quoting and no header

	JSON     = "JsonSerDe"
	KeyValue = "KeyValueSerDe"
	Binary   = "BinarySerDe"
	Regex    = "RegexSerDe"
)

// Header says whether a file's first record names its columns.
type Header uint8

// The choices of header.
const (
	HeaderAuto Header = iota // recognised by the declared names when reading; not written
	HeaderPresent
	HeaderAbsent
	HeaderComplete // like HeaderAuto, but only a line that has all the declared names is a header
)

var headerNames = enum.Names[Header]{"auto", "present", "absent", "complete"}

// MarshalText writes the choice by name.
func (h Header) MarshalText() ([]byte, error) { return headerNames.Marshal(h) }

// UnmarshalText reads what MarshalText writes.
func (h *Header) UnmarshalText(text []byte) error { return headerNames.Unmarshal(h, "header", text) }

// Padding says whether the spaces around a STRING are part of it.
type Padding uint8

// The choices of padding.
const (
	PaddingAuto Padding = iota // dropped if the start of the file is padded throughout
	PaddingDropped
	PaddingKept
)

var paddingNames = enum.Names[Padding]{"auto", "dropped", "kept"}

// MarshalText writes the choice by name.
func (p Padding) MarshalText() ([]byte, error) { return paddingNames.Marshal(p) }

// UnmarshalText reads what MarshalText writes.
func (p *Padding) UnmarshalText(text []byte) error { return paddingNames.Unmarshal(p, "padding", text) }

// Config is a format and its properties, as plain data that can travel to workers. Only Name is required.
type Config struct {
	Name         string   `json:"name"`
	Assumed      bool     `json:"assumed,omitzero"`   // neither the script nor the path has named it
	Separator    string   `json:"separator,omitzero"` // by default a comma, or what a CSV file is seen to have
	Header       Header   `json:"header,omitzero"`
	Nulls        []string `json:"nulls,omitempty"` // spellings of NULL besides the empty field; the first is written
	DecimalComma bool     `json:"decimal_comma,omitzero"`
	Encoding     string   `json:"encoding,omitzero"` // UTF-8 by default
	Zone         string   `json:"zone,omitzero"`     // UTC by default

	TimestampFormat string `json:"timestamp_format,omitzero"` // a Java pattern
	DateFormat      string `json:"date_format,omitzero"`      // likewise

	DecimalPoint  bool         `json:"decimal_point,omitzero"` // with neither this nor DecimalComma, a file may settle the mark
	DateOrder     chrono.Order `json:"date_order,omitzero"`
	Padding       Padding      `json:"padding,omitzero"`
	KeepEmptyRows bool         `json:"keep_empty_rows,omitzero"` // a record of separators only is a row of NULLs
	// KeepNullRows is KeepEmptyRows for a file without a header, and only for records of the right width.
	KeepNullRows bool `json:"keep_null_rows,omitzero"`
	EmptyStrings bool `json:"empty_strings,omitzero"` // an empty field of a STRING is not NULL
	// IgnoreErrors reads a field that does not parse as NULL. The input also skips its bad rows, whatever on.error says.
	IgnoreErrors bool `json:"ignore_errors,omitzero"`

	GuardFormulas bool `json:"guard,omitzero"`
	GuardSigns    bool `json:"guard_formulas,omitzero"`

	Compression string `json:"compression,omitzero"` // of Avro or Parquet
	Schema      string `json:"schema,omitzero"`      // of Avro

	// Properties are a user's format's own. A worker adds the Files of ADD FILE, if the format reads them.
	Properties extension.Values `json:"properties,omitempty"`
	Files      extension.Files  `json:"-"`

	// Root is JsonSerDe's, Pattern is RegexSerDe's, and the rest are BinarySerDe's.
	Root        string  `json:"root,omitzero"`
	Pattern     string  `json:"pattern,omitzero"`
	Widths      []int64 `json:"widths,omitempty"`
	TimeType    string  `json:"time_type,omitzero"`
	DecimalType string  `json:"decimal_type,omitzero"`
}

// CheckSeparator says why a format cannot separate its fields with this text, if it cannot.
func CheckSeparator(format, separator string) error {
	switch {
	case separator == "":
		return errors.New("the separator is empty")
	case !utf8.ValidString(separator):
		return fmt.Errorf("separator %q is not valid UTF-8", separator)
	case strings.ContainsAny(separator, "\r\n"):
		return fmt.Errorf("separator %q holds a line break, which ends a record", separator)
	case format == KeyValue && strings.Contains(separator, "="):
		return fmt.Errorf("separator %q holds =, which stands between a key and its value", separator)
	case format == CSV && separator == `"`:
		return fmt.Errorf("%s quotes fields with %s, so that cannot be the separator", CSV, separator)
	case format == CSV && utf8.RuneCountInString(separator) > 1:
		return fmt.Errorf("separator %q is more than the one character that %s takes; %s takes any text", separator, CSV, Simple)
	}
	return nil
}

// Check says why c cannot be used, if it cannot.
func (c Config) Check() error {
	_, _, err := c.compile()
	return err
}

func (c Config) separator() string { return cmp.Or(c.Separator, ",") }

// dialect is a Config that has been checked and compiled.
type dialect struct {
	syntax
	header  Header
	nulls   []string
	style   text.Style
	charset charset
	guard   guard

	emptyStrings, ignoreErrors bool
}

func (c Config) compile() (builder, *dialect, error) {
	b, err := builders.OnWorker(c.Name)
	if err != nil {
		return nil, nil, err
	}
	if err := b.check(c); err != nil {
		return nil, nil, err
	}
	d := &dialect{
		syntax: syntax{separator: c.separator(), quoting: c.Name == CSV},
		header: c.Header,
		nulls:  c.Nulls,
		guard:  c.guard(),

		emptyStrings: c.EmptyStrings, ignoreErrors: c.IgnoreErrors,

		style: text.Style{DecimalComma: c.DecimalComma, DecimalPoint: c.DecimalPoint, Order: c.DateOrder},
	}
	d.style.Lenient = c.Name == CSV || c.Name == JSON || c.Name == Regex // the others read as they do in StreamCQL
	var faults [4]error
	d.charset, faults[0] = lookUpCharset(c.Encoding)
	d.style.Zone, faults[1] = chrono.LoadZone(cmp.Or(c.Zone, "UTC"))
	d.style.Timestamp, faults[2] = optionalPattern(c.TimestampFormat)
	d.style.Date, faults[3] = optionalPattern(c.DateFormat)
	return b, d, cmp.Or(faults[:]...)
}

func optionalPattern(java string) (*chrono.Pattern, error) {
	if java == "" {
		return nil, nil
	}
	return chrono.CompilePattern(java)
}
