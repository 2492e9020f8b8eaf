// Package csv has the formats whose records are fields with a separator between them: CsvSerDe, which is RFC 4180,
// and SimpleSerDe, which has no quotes and no header.
//
// CsvSerDe recognises what its properties leave open, such as the separator and the header, from the start of each file.
// All of that is in recognise.go, head.go and header.go.
package csv

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/beamcql/beamcql/internal/data/enum"
	"github.com/beamcql/beamcql/internal/data/types"
	"github.com/beamcql/beamcql/internal/extension"
	"github.com/beamcql/beamcql/internal/extension/property"
	"github.com/beamcql/beamcql/internal/format"
)

// Name is the format's name in scripts.
const Name = "CsvSerDe"

// Options is the format CsvSerDe, with its own properties.
type Options struct {
	Header  Header  `json:"header,omitzero"`
	Padding Padding `json:"padding,omitzero"`
	// KeepEmptyRows reads a record of separators only as a row of NULLs. KeepNullRows does so only in a file without
	// a header, and only for a record of the right width.
	KeepEmptyRows bool   `json:"keep_empty_rows,omitzero"`
	KeepNullRows  bool   `json:"keep_null_rows,omitzero"`
	Quote         string `json:"quote,omitzero"`  // one ASCII character; " if empty
	Escape        string `json:"escape,omitzero"` // one ASCII character, or empty
	CellOptions
}

// CellOptions are the properties that CsvSerDe shares with SimpleSerDe.
type CellOptions struct {
	EmptyStrings bool `json:"empty_strings,omitzero"` // an empty field of a STRING is not NULL
	Comments     bool `json:"comments,omitzero"`      // a line that starts with # is skipped
	// ElementSeparator stands between the parts of an ARRAY or ROW. If it is empty, there can be no such column.
	ElementSeparator string `json:"element_separator,omitzero"`
	// These two choose the guard of the same name.
	GuardFormulas bool `json:"guard,omitzero"`
	GuardSigns    bool `json:"guard_formulas,omitzero"`
}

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

const tabsInTSV = " In a `.tsv` file it is a tab."

var spec = &format.Spec{
	Spec: extension.Spec[format.Config]{
		Name: Name, Class: "serde." + Name,
		Doc: "RFC 4180. An empty field is NULL, and `\"\"` is the empty string.",
		Properties: slices.Concat(
			[]format.Property{
				format.SeparatorProperty("", "What stands between fields. If left out, a comma, semicolon, tab or pipe "+
					"is recognised when reading, and a comma is written."+tabsInTSV, checkSeparator),
				headerProperty, nullProperty(),
			},
			format.SpellingProperties,
			[]format.Property{trimProperty, emptyRowsProperty, quoteProperty, escapeProperty},
			cellProperties(func(c *format.Config) *CellOptions { return &format.Edit[Options](c).CellOptions }),
			format.TextProperties,
		),
	},
	Extensions: []string{".csv", ".tsv"},
	Tables:     []format.Table{csvTable},
	ForPath: func(c *format.Config, path string) {
		if format.Extension(path) == ".tsv" {
			c.Separator = "\t"
		}
		format.Edit[Options](c).GuardFormulas = path != "" // a spreadsheet opens files, and no messages
	},
}

var (
	headerProperty = format.Property{
		Name: "header",
		Doc: "Whether the first line names the columns. If left out, a header is recognised by the declared names " +
			"when reading, and none is written. `complete` recognises only a line that has all the names.",
		Set: func(c *format.Config, value string) error {
			i, err := property.OneOf(value, "true", "false", "complete")
			format.Edit[Options](c).Header = []Header{HeaderPresent, HeaderAbsent, HeaderComplete}[i]
			return err
		},
	}
	trimProperty = format.Property{
		Name: "trim",
		Doc: "Whether spaces around a STRING, outside its quotes, are dropped. " +
			"If left out, they are in a file that is padded throughout.",
		Set: func(c *format.Config, value string) error {
			i, err := property.OneOf(value, "true", "false")
			format.Edit[Options](c).Padding = []Padding{PaddingDropped, PaddingKept}[i]
			return err
		},
	}
	quoteProperty = format.Property{
		Name: "quote", Doc: "The character around a quoted field. By default `\"`.",
	}.Parsed(func(c *format.Config) *string { return &format.Edit[Options](c).Quote }, punctuation)
	escapeProperty = format.Property{
		Name: "escape",
		Doc: "A character that makes the next one plain text, in quotes or not. Before `n`, `r`, `t` or `0` it gives " +
			"that control character. A line break still needs quotes.",
	}.Parsed(func(c *format.Config) *string { return &format.Edit[Options](c).Escape }, punctuation)
	emptyRowsProperty = format.Property{
		Name: "empty.rows", Default: "skip",
		Doc: "`keep` reads a line of separators only as a row of NULLs, which is how such a row is written. " +
			"`by-header` does so in a file without a header, and is a table's default.",
		Set: func(c *format.Config, value string) error {
			i, err := property.OneOf(value, "skip", "keep", "by-header")
			options := format.Edit[Options](c)
			options.KeepEmptyRows = i == 1
			options.KeepNullRows = i == 2
			return err
		},
	}
)

// punctuation checks a quote or escape character.
func punctuation(value string) (string, error) {
	if len(value) != 1 || !strings.Contains("!\"$%&'*/;<>?@\\^_`|~", value) {
		return "", errors.New("must be one ASCII sign that no number or time has, such as ', \" or \\")
	}
	return value, nil
}

func nullProperty() format.Property {
	p := format.NullProperty()
	p.Doc = "Further spellings of NULL, separated by commas, such as `NA,-`. Writing uses the first."
	return p
}

func cellProperties(options func(*format.Config) *CellOptions) []format.Property {
	return []format.Property{
		{
			Name: "empty.strings", Default: "null",
			Doc: "`keep` reads an empty field of a STRING as the empty string, and not as NULL.",
			Set: func(c *format.Config, value string) error {
				i, err := property.OneOf(value, "null", "keep")
				options(c).EmptyStrings = i == 1
				return err
			},
		},
		{
			Name: "formula.guard",
			Doc: "If left out, a file's [formulas are guarded](#formulas) against spreadsheets. " +
				"`false` writes and reads cells as they are. " +
				"`true` also guards any other text that starts with `+`, `-`, `@`, a tab or a CR.",
			Set: func(c *format.Config, value string) error {
				cells := options(c)
				cells.GuardFormulas = false
				return property.SetBool(&cells.GuardSigns, value)
			},
		},
		format.Property{
			Name: "comments", Doc: "Whether a line that starts with `#` is skipped.",
		}.Bool(func(c *format.Config) *bool { return &options(c).Comments }),
		format.Property{
			Name: "element.separator",
			Doc:  "What stands between the parts of an [ARRAY or ROW in a field](#arrays-and-rows), such as `;`.",
		}.Parsed(func(c *format.Config) *string { return &options(c).ElementSeparator }, checkElementSeparator),
		format.IgnoreErrorsProperty,
	}
}

func checkSeparator(separator string) error {
	switch err := format.CheckSeparator(separator); {
	case err != nil:
		return err
	case separator == `"`:
		return fmt.Errorf("%s quotes fields with %s, so that cannot be the separator", Name, separator)
	case utf8.RuneCountInString(separator) > 1:
		return fmt.Errorf("separator %q is more than the one character that %s takes; %s takes any text",
			separator, Name, SimpleName)
	}
	return nil
}

func (*Options) Spec() *format.Spec { return spec }

func (o *Options) CheckColumns(_ format.Config, columns types.Schema, _ bool) error {
	return o.checkNested(columns)
}

func (o *Options) Check(c format.Config) error {
	for _, mark := range []string{o.Quote, o.Escape} {
		if _, err := punctuation(mark); mark != "" && (err != nil || mark == c.SeparatorOrComma()) {
			return fmt.Errorf("%q cannot be the quote or the escape character here", mark)
		}
	}
	return checkSeparator(c.SeparatorOrComma())
}

func (o Options) marks() (m marks) {
	if o.Quote != "" && o.Quote != `"` {
		m.quote = o.Quote[0]
	}
	if o.Escape != "" && o.Escape[0] != m.quoteChar() { // a quote before a quote is the standard form
		m.escape = o.Escape[0]
	}
	return m
}

func (o *Options) Traits() format.Traits {
	traits := format.Traits{Text: true, Lenient: true, Nested: o.ElementSeparator != ""}
	if o.Header == HeaderPresent {
		traits.FileOnly = "a header"
	}
	return traits
}

func (o *Options) NewDecoder(s *format.Settings, declared types.Schema, used []int) (format.Decoder, error) {
	return newDecoder(newDialect(s, *o, true), declared, used)
}

func (o *Options) NewEncoder(s *format.Settings, columns types.Schema) (format.Encoder, error) {
	return newEncoder(newDialect(s, *o, true), columns)
}

// dialect is all that one reader or writer knows of how its records are written. Recognition changes its syntax.
type dialect struct {
	*format.Settings
	syntax
	options Options
	guard   guard
}

func newDialect(s *format.Settings, options Options, quoting bool) *dialect {
	return &dialect{
		Settings: s, options: options, guard: options.guard(),
		syntax: syntax{
			separator: s.SeparatorOrComma(), quoting: quoting, marks: options.marks(), comments: options.Comments,
			nulls: s.Nulls,
		},
	}
}

// ReadBack returns the configuration that reads exactly what c writes, with nothing left to recognition.
func ReadBack(c format.Config) format.Config {
	if c.Name != Name {
		return c
	}
	c.Separator = c.SeparatorOrComma()
	options := format.Edit[Options](&c)
	options.Padding = PaddingKept
	options.KeepEmptyRows = true
	if options.Header != HeaderPresent {
		options.Header = HeaderAbsent
	}
	return c
}
