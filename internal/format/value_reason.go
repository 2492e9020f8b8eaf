package format

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/beamcql/beamcql/internal/data/block"
	"github.com/beamcql/beamcql/internal/data/chrono"
	"github.com/beamcql/beamcql/internal/data/text"
	"github.com/beamcql/beamcql/internal/data/types"
)

// WhyInvalid says why a value does not parse, and what to do about it. The value itself must start the sentence.
func WhyInvalid(value string, t types.Type, style text.Style) string {
	if hint := rangeHint(value, t, style); hint != "" {
		return fmt.Sprintf("does not fit %s; %s", t, hint)
	}
	var evidence text.Evidence
	evidence.Note(t.Kind, value)
	switch settled := style.DecimalComma || style.DecimalPoint; {
	case !style.Lenient:
	case evidence.AmbiguousNumber != "" && !settled:
		return "is ambiguous, since its mark may stand before thousands or decimals; set decimal = '.' or decimal = ','"
	case evidence.AmbiguousDate != "" && patternOf(t.Kind, style) == nil:
		return fmt.Sprintf("is ambiguous, since the day or the month may come first; "+
			"set date.order = 'dmy' or 'mdy', or %s", patternProperty(t.Kind))
	}
	return fmt.Sprintf("is not a valid %s%s", t, Remedy(valueHint(value, t, style)))
}

// rangeHint names the next wider type, if that holds the value.
func rangeHint(value string, t types.Type, style text.Style) string {
	holds := func(k types.Kind) bool { return Parses(value, k.Type(), style) }
	switch {
	case t.Bits != 0 && holds(types.Int):
		return "declare the column INT"
	case t.Kind.IsTimestamp() && t.Kind.PerMilli() == 1e6 && holds(types.Timestamp):
		return "with more than 6 digits after the point it holds only the years 1678 to 2261, so declare it with 6"
	case t.Kind == types.Int && holds(types.Long):
		return "declare the column LONG"
	case t.Kind.IsInteger() && strings.Trim(value, "+-0123456789") == "" && holds(types.Decimal):
		return "declare the column DECIMAL"
	case t.Kind == types.Float && holds(types.Double):
		return "declare the column DOUBLE"
	case t.Kind == types.Decimal && holds(types.Decimal):
		return "declare a greater precision"
	}
	return ""
}

func valueHint(value string, t types.Type, style text.Style) string {
	switch {
	case LooksNull(value):
		return "if it stands for NULL, set null = " + Literal(value)
	case t.Kind.IsNumeric():
		return numberHint(value, t, style)
	case t.Kind == types.Boolean && style.Lenient:
		return "write true or false, yes or no, or 1 or 0, or declare the column STRING"
	case t.Kind == types.Boolean:
		return "only true and false are; declare the column STRING or INT to read other spellings"
	case t.Kind == types.Bytes:
		return "the form is base64; for hexadecimal, declare the column STRING and use unhex()"
	case t.Kind == types.Time:
		return "the form is HH:mm:ss"
	case t.Kind == types.Date || t.Kind.IsTimestamp():
		return dateHint(value, t, style)
	}
	return ""
}

func numberHint(value string, t types.Type, style text.Style) string {
	otherMark := text.Style{Lenient: style.Lenient, DecimalComma: !style.DecimalComma, DecimalPoint: style.DecimalComma}
	switch {
	case t.Kind.IsInteger() && Parses(value, types.Double.Type(), style) && strings.Contains(value, "E+"):
		return "a spreadsheet may have dropped its last digits; if not, declare the column DOUBLE or DECIMAL"
	case t.Kind.IsInteger() && Parses(value, types.Double.Type(), style):
		return "declare the column DOUBLE or DECIMAL"
	case !Parses(value, t, otherMark):
		return ""
	case style.DecimalComma:
		return "the decimal mark is a comma, by the start of the file or by a property; if it is a point, set decimal = '.'"
	}
	return "if the comma is a decimal mark, set decimal = ','"
}

var shortYear = regexp.MustCompile(`^(\d\d?[-/. ]+(\d\d?|\pL+)|\pL+\.? \d\d?)[-/., ]+\d\d($|[ ,T])`)

// lateDay matches a day from the 29th on, which some months lack.
var lateDay = regexp.MustCompile(`(^|\D)(29|3\d)(\D|$)`)

func dateHint(value string, t types.Type, style text.Style) string {
	property, otherOrder := patternProperty(t.Kind), style
	otherOrder.Order = chrono.MonthFirst
	if style.Order == chrono.MonthFirst {
		otherOrder.Order = chrono.DayFirst
	}
	switch {
	case Parses(lateDay.ReplaceAllString(value, "${1}28${3}"), t, style):
		return "that day does not exist"
	case patternOf(t.Kind, style) != nil:
		return "check it against " + property
	case Parses(value, t, otherOrder):
		return "its day and month are in the other order than the start of the file or date.order has them"
	case shortYear.MatchString(value):
		return fmt.Sprintf("a year of two digits leaves the century open; set %s, with yy for the year", property)
	case t.Kind == types.Date && Parses(value, types.Timestamp.Type(), style):
		return "it has a time of day; declare the column TIMESTAMP, or set date.format"
	case t.Kind == types.Date:
		return "for a form other than yyyy-MM-dd, set date.format"
	case Parses(value, types.Long.Type(), style):
		return "declare the column LONG to read a time since 1970, or set timestamp.format"
	}
	return "for a form other than yyyy-MM-dd HH:mm:ss or RFC 3339, set timestamp.format"
}

func patternOf(k types.Kind, style text.Style) *chrono.Pattern {
	if k == types.Date {
		return style.Date
	}
	return style.Timestamp
}

func patternProperty(k types.Kind) string { return strings.ToLower(k.String()) + ".format" }

// Parses reports whether a text is a value of a type.
func Parses(value string, t types.Type, style text.Style) bool {
	return text.Parser(t, style)(value, block.NewVector(block.ClassOf(t.Kind), 1), 0)
}

// LooksNull reports whether a value is what some programs write for a missing one.
func LooksNull(value string) bool {
	return slices.ContainsFunc([]string{"NA", "N/A", "#N/A", "NaN", "NULL", "None", "nil", `\N`, "-", "?", "."},
		func(spelling string) bool { return strings.EqualFold(value, spelling) })
}
