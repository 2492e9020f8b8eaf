package text

import (
	"strings"

	"github.com/beamcql/beamcql/internal/data/chrono"
	"github.com/beamcql/beamcql/internal/data/types"
)

// Evidence collects what sample values reveal about the decimal mark and the order of day and month. The zero value
// has seen no values.
type Evidence struct {
	points, commas       int
	wholes               bool // some number has no mark
	dayFirst, monthFirst bool

	// The first values that could be read in two ways, such as 1,234 and 03/04/2025.
	AmbiguousNumber, AmbiguousDate string
}

// Note records a value of kind k.
func (e *Evidence) Note(k types.Kind, value string) {
	value = strings.TrimSpace(value)
	switch {
	case k.IsNumeric() && strings.ContainsAny(value, ".,"):
		_, point := plainNumber(value, '.')
		switch _, comma := plainNumber(value, ','); {
		case point && comma && e.AmbiguousNumber == "":
			e.AmbiguousNumber = strings.Clone(value)
		case point && !comma:
			e.points++
		case comma && !point:
			e.commas++
		}
	case k.IsNumeric():
		_, whole := ParseInt(value)
		e.wholes = e.wholes || whole
	case k == types.Date || k.IsTimestamp():
		_, day := chrono.ReadSpelling(value, chrono.DayFirst)
		_, month := chrono.ReadSpelling(value, chrono.MonthFirst)
		e.dayFirst = e.dayFirst || day && !month
		e.monthFirst = e.monthFirst || month && !day
		if day && month && e.AmbiguousDate == "" {
			if _, either := chrono.ReadSpelling(value, chrono.AnyOrder); !either {
				e.AmbiguousDate = strings.Clone(value)
			}
		}
	}
}

// Add merges other evidence into e, except for its ambiguous values.
func (e *Evidence) Add(other Evidence) {
	e.points, e.commas = e.points+other.points, e.commas+other.commas
	e.dayFirst = e.dayFirst || other.dayFirst
	e.monthFirst = e.monthFirst || other.monthFirst
}

// Settle fills in what style leaves open, as far as the evidence allows: the decimal mark that most numbers have, and
// the date order that no date contradicts. Parsers with the resulting style refuse the other mark and the other order.
func (e *Evidence) Settle(style Style) Style {
	if !style.DecimalComma && !style.DecimalPoint {
		style.DecimalComma = e.commas > e.points
		style.DecimalPoint = e.points > e.commas
	}
	switch {
	case style.Order != chrono.AnyOrder || e.dayFirst == e.monthFirst:
	case e.dayFirst:
		style.Order = chrono.DayFirst
	default:
		style.Order = chrono.MonthFirst
	}
	return style
}

// PointMayGroup reports whether the points in a column with an unknown decimal mark may be thousands separators. That
// is likely in a file separated by semicolons. In one separated by tabs or pipes, it is likely only if the column also
// has whole numbers.
func (e *Evidence) PointMayGroup(separator string) bool {
	return strings.Contains(e.AmbiguousNumber, ".") && (separator == ";" || (separator == "\t" || separator == "|") && e.wholes && e.points == 0)
}

// Contradicts reports whether the values have both marks, or both orders.
func (e *Evidence) Contradicts() bool {
	return e.points > 0 && e.commas > 0 || e.dayFirst && e.monthFirst
}
