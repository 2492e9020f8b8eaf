package text

import (
	"math"
	"slices"
	"strings"

	"github.com/beamcql/beamcql/internal/data/block"
	"github.com/beamcql/beamcql/internal/data/chrono"
	"github.com/beamcql/beamcql/internal/data/types"
)

// lenientParser returns a parser that tries the usual other spellings of a type where strict fails.
func lenientParser(t types.Type, style Style, strict parseFunc) parseFunc {
	var other parseFunc
	switch k := t.Kind; {
	case k == types.Boolean:
		other = parseYesOrNo
	case k.Wide() == types.Double && !style.Flink:
		// Tools such as pandas write NaN for a missing value, so it is left to IsMissing.
		spelled := spelledNumberParser(t, style)
		return func(s string, v *block.Vector, row int) bool {
			return (strict(s, v, row) || spelled(strings.TrimSpace(s), v, row)) && !math.IsNaN(v.Floats[row])
		}
	case k.IsNumeric():
		other = spelledNumberParser(t, style)
	case k == types.Time:
		other = timeParser(chrono.ParseSpelledTime)
	case k == types.Date && style.Date == nil:
		other = spelledDateParser(style.Order, chrono.Spelling.Date)
	case k.IsTimestamp() && style.Timestamp == nil:
		other = spelledDateParser(style.Order, func(p chrono.Spelling) (int64, bool) { return TimestampOf(p, t, style.zone()) })
	default:
		return strict
	}
	return func(s string, v *block.Vector, row int) bool {
		return strict(s, v, row) || other(strings.TrimSpace(s), v, row)
	}
}

func spelledDateParser(order chrono.Order, value func(chrono.Spelling) (int64, bool)) parseFunc {
	return timeParser(func(s string) (int64, bool) {
		if p, ok := chrono.ReadSpelling(s, order); ok {
			return value(p)
		}
		return 0, false
	})
}

func isOneOf(s string, words ...string) bool {
	return slices.ContainsFunc(words, func(word string) bool { return len(s) == len(word) && strings.EqualFold(s, word) })
}

func parseYesOrNo(s string, v *block.Vector, row int) bool {
	if isOneOf(s, "1", "y", "yes", "t", "true", "on") {
		v.Ints[row] = 1
		return true
	}
	v.Ints[row] = 0
	return isOneOf(s, "0", "n", "no", "f", "false", "off")
}

// IsMissing reports whether a lenient style reads a text, such as N/A, as NULL in a column of kind k. Call it after
// the parser has failed. It is always false for STRING and BYTES, where those words can be real values.
func (s Style) IsMissing(k types.Kind, text string) bool {
	if s.Flink && k.Wide() == types.Double && text == "NaN" {
		return false
	}
	return s.Lenient && block.ClassOf(k) != block.Strings &&
		isOneOf(strings.TrimSpace(text), "", "NA", "N/A", "#N/A", "<NA>", "NULL", "None", "NaN", "NaT", `\N`, "-", "–", "—")
}
