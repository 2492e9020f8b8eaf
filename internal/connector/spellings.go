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
		Name: "empty.rows", Default: "skip", Doc: "`keep` reads a line of separators only as a row of NULLs, which is how such a row is written.",
		Set: func(c *format.Config, value string) error {
			i, err := property.OneOf(value, "skip", "keep")
			c.KeepEmptyRows = i == 1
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
	Name: "formula.guard", Default: "false",
	Doc: "`true` writes an apostrophe before a name or value that starts with `=`, `+`, `-`, `@`, a tab or a CR, " +
		"so that a spreadsheet shows it and does not compute it. Numeric columns are left alone. Reading does not remove it.",
	Set: func(c *format.Config, value string) error { return property.SetBool(&c.GuardFormulas, value) },
}
