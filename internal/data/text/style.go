package text

import "github.com/beamcql/beamcql/internal/data/chrono"

// Style is what may vary in the text forms. Its zero value gives the default forms, in UTC.
type Style struct {
	Zone            *chrono.Zone    // of timestamps that are printed, or read without an offset
	Timestamp, Date *chrono.Pattern // nil for the default forms
	DecimalComma    bool            // 1,5 in place of 1.5

	// Lenient also reads the usual other spellings, such as 1,234.5, yes and 1 Mar 2025, unless a pattern says otherwise.
	// Those with two readings are refused, until DecimalComma, DecimalPoint or Order settles them.
	Lenient      bool
	DecimalPoint bool // 1,234 is a whole number
	Order        chrono.Order
	// Flink writes floats and timestamps as Flink's csv and json formats do, and reads NaN as a number even if Lenient.
	Flink bool
	// ISO writes a timestamp as ISO 8601 has it, with a T between the date and the time.
	ISO bool
}

func (s Style) zone() *chrono.Zone {
	if s.Zone == nil {
		return chrono.UTC
	}
	return s.Zone
}
