package connector

import (
	"fmt"

	"github.com/beamcql/beamcql/internal/data/chrono"
	"github.com/beamcql/beamcql/internal/extension/property"
	"github.com/beamcql/beamcql/internal/format"
)

// These properties settle what a format would otherwise recognise or refuse.
var (
	decimalProperty = Property[format.Config]{
		Name: "decimal", Doc: "The decimal mark: `.` or `,`. The other may then stand between thousands. By default a point, unless the start of a CSV file shows commas.",
		Set: func(c *format.Config, value string) error {
			c.DecimalComma = value == ","
			c.DecimalPoint = value == "."
			if !c.DecimalComma && !c.DecimalPoint {
				return fmt.Errorf("must be %q or %q", ".", ",")
			}
			return nil
		},
	}
	dateOrderProperty = Property[format.Config]{
		Name: "date.order", Doc: "How a date such as 03/04/2025 is read: `dmy` or `mdy`.",
		Set: func(c *format.Config, value string) error {
			i, err := property.OneOf(value, "dmy", "mdy")
			c.DateOrder = []chrono.Order{chrono.DayFirst, chrono.MonthFirst}[i]
			return err
		},
	}
	trimProperty = Property[format.Config]{
		Name: "trim", Doc: "Whether spaces around a STRING, outside its quotes, are dropped. If left out, they are in a file that is padded throughout.",
		Set: func(c *format.Config, value string) error {
			i, err := property.OneOf(value, "true", "false")
			c.Padding = []format.Padding{format.PaddingDropped, format.PaddingKept}[i]
			return err
		},
	}
	emptyRowsProperty = Property[format.Config]{
		Name: "empty.rows", Default: "skip",
		Doc: "`keep` reads a line of separators only as a row of NULLs, which is how such a row is written. " +
			"`by-header` does so in a file without a header, and is a table's default.",
		Set: func(c *format.Config, value string) error {
			i, err := property.OneOf(value, "skip", "keep", "by-header")
			c.KeepEmptyRows, c.KeepNullRows = i == 1, i == 2
			return err
		},
	}
)

// withSpellings adds the properties that settle an ambiguous number or date.
func withSpellings(spec *Spec[format.Config]) *Spec[format.Config] {
	spec.Properties = append(spec.Properties, decimalProperty, dateOrderProperty)
	return spec
}

var formulaGuardProperty = Property[format.Config]{
	Name: "formula.guard",
	Doc: "If left out, a file's [formulas are guarded](#formulas) against spreadsheets. `false` writes and reads cells as they are. " +
		"`true` also guards any other text that starts with `+`, `-`, `@`, a tab or a CR.",
	Set: func(c *format.Config, value string) error {
		c.GuardFormulas = false
		return property.SetBool(&c.GuardSigns, value)
	},
}

var emptyStringsProperty = Property[format.Config]{
	Name: "empty.strings", Default: "null", Doc: "`keep` reads an empty field of a STRING as the empty string, and not as NULL.",
	Set: func(c *format.Config, value string) error {
		i, err := property.OneOf(value, "null", "keep")
		c.EmptyStrings = i == 1
		return err
	},
}

var ignoreErrorsProperty = Property[format.Config]{
	Name: "ignore.errors", Default: "false",
	Doc: "`true` reads a field that does not parse as NULL, with a warning, and skips this input's bad rows whatever `on.error` says.",
	Set: func(c *format.Config, value string) error { return property.SetBool(&c.IgnoreErrors, value) },
}
