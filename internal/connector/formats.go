package connector

import (
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/beamcql/beamcql/internal/data/chrono"
	"github.com/beamcql/beamcql/internal/extension"
	"github.com/beamcql/beamcql/internal/extension/property"
	"github.com/beamcql/beamcql/internal/format"
)

// Formats is the registry of formats.
var Formats = Registry[format.Config]{
	Role: "format", Users: &extension.Registry[*Spec[format.Config]]{Role: "format"},
	Specs: []*Spec[format.Config]{
		{
			Name: format.CSV, Class: "serde.CsvSerDe",
			Doc: "RFC 4180. An empty field is NULL, and `\"\"` is the empty string.",
			Properties: append([]Property[format.Config]{
				separator("", "What stands between fields. If left out, a comma, semicolon, tab or pipe is recognised when reading, and a comma is written."),
				{
					Name: "header",
					Doc: "Whether the first line names the columns. If left out, a header is recognised by the declared names " +
						"when reading, and none is written. `complete` recognises only a line that has all the names.",
					Set: func(c *format.Config, value string) error {
						i, err := property.OneOf(value, "true", "false", "complete")
						c.Header = []format.Header{format.HeaderPresent, format.HeaderAbsent, format.HeaderComplete}[i]
						return err
					},
				},
				nullProperty,
				decimalProperty, dateOrderProperty, trimProperty, emptyRowsProperty, emptyStringsProperty,
				formulaGuardProperty, ignoreErrorsProperty,
			}, textProperties...),
		},
		{
			Name: format.Simple, Class: "serde.SimpleSerDe",
			Doc: "One record a line, with no quoting and no header. An empty field is NULL. " +
				"A value that holds the separator or a line break cannot be written, and is a bad row.",
			Properties: append([]Property[format.Config]{
				separator("serde.simpleserde.separator", "Any string that stands between fields. By default a comma."),
				nullProperty, emptyStringsProperty, formulaGuardProperty, ignoreErrorsProperty,
			}, textProperties...),
		},
		withSpellings(jsonSpec), keyValueSpec, withSpellings(regexSpec), binarySpec,
		avroSpec, parquetSpec,
	},
}

var nullProperty = Property[format.Config]{
	Name: "null", Doc: "Further spellings of NULL, separated by commas, such as `NA,-`. Writing uses the first.",
	Set: func(c *format.Config, value string) error {
		c.Nulls = nil
		for spelling := range strings.SplitSeq(value, ",") {
			c.Nulls = append(c.Nulls, strings.TrimSpace(spelling))
		}
		return nil
	},
}

var binaryProperties = []Property[format.Config]{
	{
		Name: "attributesLength", Long: "serde.binaryserde.attributesLength", Required: true, Doc: "The bytes of each column, separated by commas.",
		Set: func(c *format.Config, value string) error {
			widths := strings.Split(value, ",")
			c.Widths = make([]int64, len(widths))
			for i, width := range widths {
				if property.SetInt(&c.Widths[i], width, 1, format.MaxRecordBytes) != nil {
					return errors.New("must be the bytes of each column, such as 4,8,20")
				}
			}
			return nil
		},
	},
	{
		Name: "timeType", Long: "serde.binaryserde.timeType", Default: "LONG", Doc: "Whether a time is a `LONG` of milliseconds or a `STRING`.",
		Set: func(c *format.Config, value string) error { return setChoice(&c.TimeType, value, "LONG", "STRING") },
	},
	{
		Name: "decimalType", Long: "serde.binaryserde.decimalType", Default: "DECIMAL", Doc: "Whether a decimal is a binary `DECIMAL` or a `STRING`.",
		Set: func(c *format.Config, value string) error {
			return setChoice(&c.DecimalType, value, "DECIMAL", "STRING")
		},
	},
}

func separator(long, doc string) Property[format.Config] {
	return Property[format.Config]{
		Name: "separator", Long: long, Doc: doc + " In a `.tsv` file it is a tab.",
		Set: func(c *format.Config, value string) error {
			c.Separator = value
			return invalid(format.CheckSeparator(c.Name, value))
		},
	}
}

var encodingProperty = Property[format.Config]{
	Name: "encoding", Doc: "The character set, such as `windows-1252`. By default UTF-8, or UTF-16 if a byte-order mark says so.",
	Set: func(c *format.Config, value string) error {
		c.Encoding = value
		return invalid(format.CheckEncoding(value))
	},
}

var textProperties = append([]Property[format.Config]{encodingProperty}, timeProperties...)

var timeProperties = []Property[format.Config]{
	{
		Name: "timezoneForTimestamp", Long: "streaming.operator.timezone",
		Doc: "The zone of timestamps that are read without an offset, and of those written. By default the `timezone` setting.",
		Set: func(c *format.Config, value string) error { return SetZone(&c.Zone, value) },
	},
	{
		Name: "timestamp.format", Doc: "A date pattern for TIMESTAMP columns.",
		Set: func(c *format.Config, value string) error { return setPattern(&c.TimestampFormat, value) },
	},
	{
		Name: "date.format", Doc: "A date pattern for DATE columns.",
		Set: func(c *format.Config, value string) error { return setPattern(&c.DateFormat, value) },
	},
}

func invalid(cause error) error {
	if cause == nil {
		return nil
	}
	return fmt.Errorf("is not valid: %w", cause)
}

// SetZone reads the name of a time zone.
func SetZone(to *string, value string) error {
	_, err := chrono.LoadZone(value)
	if err == nil {
		*to = value
	}
	return invalid(err)
}

func setPattern(to *string, value string) error {
	*to = value
	_, err := chrono.CompilePattern(value)
	return invalid(err)
}

// HoldsArrays reports whether a format has a form for an ARRAY.
func HoldsArrays(name string) bool {
	return name == format.JSON || format.IsContainer(name) || Formats.User(name).Typed()
}

// FormatOfPath returns the format that a file's extension stands for, or "", and the separator that suits it.
func FormatOfPath(path string) (name, separator string) {
	path = strings.TrimSuffix(strings.TrimSuffix(strings.ToLower(path), ".gz"), ".zst")
	switch filepath.Ext(path) {
	case ".csv":
		name = format.CSV
	case ".tsv":
		return format.CSV, "\t"
	case ".json", ".jsonl", ".ndjson":
		name = format.JSON
	case ".avro":
		name = format.Avro
	case ".parquet":
		name = format.Parquet
	}
	return name, ","
}
