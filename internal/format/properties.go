package format

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/beamcql/beamcql/internal/data/chrono"
	"github.com/beamcql/beamcql/internal/extension/property"
)

// Property is one key of a format's Spec.
type Property = property.Of[Config]

// NullProperty returns the property null, for a format that only uses it when reading.
func NullProperty() Property {
	return Property{
		Name: "null", Doc: "Further texts that are read as NULL, separated by commas, such as `NA,-`.",
		Set: func(c *Config, value string) error {
			c.Nulls = nil
			for spelling := range strings.SplitSeq(value, ",") {
				c.Nulls = append(c.Nulls, strings.TrimSpace(spelling))
			}
			return nil
		},
	}
}

// The properties that fill in [Shared].
var (
	EncodingProperty = Property{
		Name: "encoding",
		Doc:  "The character set, such as `windows-1252`. By default UTF-8, or UTF-16 if a byte-order mark says so.",
		Set: func(c *Config, value string) error {
			c.Encoding = value
			_, err := lookUpCharset(value)
			return Invalid(err)
		},
	}

	// TimeProperties are for a format that may hold times as text.
	TimeProperties = []Property{
		{
			Name: "timezoneForTimestamp", Long: "streaming.operator.timezone",
			Doc: "The zone of timestamps that are read without an offset, and of those written. " +
				"By default the `timezone` setting.",
			Set: func(c *Config, value string) error { return SetZone(&c.Zone, value) },
		},
		datePatternProperty("timestamp.format", "TIMESTAMP", func(c *Config) *string { return &c.TimestampFormat }),
		datePatternProperty("date.format", "DATE", func(c *Config) *string { return &c.DateFormat }),
	}

	// TextProperties are for a format whose records are lines.
	TextProperties = slices.Concat([]Property{EncodingProperty}, TimeProperties)

	// SpellingProperties settle an ambiguous number or date, in a format that is Lenient.
	SpellingProperties = []Property{
		{
			Name: "decimal",
			Doc: "The decimal mark: `.` or `,`. The other may then stand between thousands. " +
				"By default a point, unless the start of a CSV file shows commas.",
			Set: func(c *Config, value string) error {
				c.DecimalComma = value == ","
				c.DecimalPoint = value == "."
				if !c.DecimalComma && !c.DecimalPoint {
					return errors.New(`must be "." or ","`)
				}
				return nil
			},
		},
		{
			Name: "date.order", Doc: "How a date such as 03/04/2025 is read: `dmy` or `mdy`.",
			Set: func(c *Config, value string) error {
				i, err := property.OneOf(value, "dmy", "mdy")
				c.DateOrder = []chrono.Order{chrono.DayFirst, chrono.MonthFirst}[i]
				return err
			},
		},
	}

	IgnoreErrorsProperty = Property{
		Name: "ignore.errors",
		Doc: "`true` reads a field that does not parse as NULL, with a warning, " +
			"and skips this input's bad rows whatever `on.error` says.",
	}.Bool(func(c *Config) *bool { return &c.IgnoreErrors })
)

func datePatternProperty(name, columnType string, field func(*Config) *string) Property {
	p := Property{Name: name, Doc: "A date pattern for " + columnType + " columns."}
	return p.Parsed(field, func(value string) (string, error) {
		_, err := chrono.CompilePattern(value)
		return value, Invalid(err)
	})
}

// CompressionProperty returns the property compression of a container.
func CompressionProperty(field func(*Config) *string, choices ...string) Property {
	last := len(choices) - 1
	doc := fmt.Sprintf("Of the files that are written: `%s` or `%s`.", strings.Join(choices[:last], "`, `"), choices[last])
	return Property{Name: "compression", Default: "snappy", Doc: doc}.Choice(field, choices...)
}

// Invalid makes the error of a property's Set from a cause, which may be nil.
func Invalid(cause error) error {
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
	return Invalid(err)
}
