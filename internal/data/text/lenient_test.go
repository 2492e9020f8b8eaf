package text

import (
	"strings"
	"testing"

	"github.com/beamcql/beamcql/internal/data/block"
	"github.com/beamcql/beamcql/internal/data/chrono"
	"github.com/beamcql/beamcql/internal/data/types"
)

func reread(k types.Kind, style Style, s string) string {
	v := block.NewVector(block.ClassOf(k), 1)
	if !Parser(k.Type(), style)(s, v, 0) {
		return "refused"
	}
	return string(Printer(k.Type(), Style{})(nil, v, 0))
}

// Each case gives texts, separated by |, that the strict parser refuses.
var lenientCases = []struct {
	kind        types.Kind
	style       Style
	texts, want string
}{
	{types.Decimal, Style{}, "1,234.50|1 234.50|1'234.50|+1\u202f234.50", "1234.50"},
	{types.Decimal, Style{DecimalComma: true}, "1.234,50|1\u00a0234,50", "1234.50"},
	{types.Double, Style{}, "−1.5|−15e−1|(1.5)|1.5-|－１．５", "-1.5"},
	{types.Long, Style{}, "1,234,000|12,34,000|1 234 000|1234000.00|1234e3", "1234000"},
	{types.Int, Style{DecimalPoint: true}, "1,000|1000.000", "1000"},
	{types.Int, Style{DecimalComma: true}, "1.000|1000,0", "1000"},
	{types.Double, Style{}, "1,234|1,5|1.234,5|0,123.4|1,23.4|1234,567.8|1 2|1,234 567|1.2.3|,|−|−-1|+−1|(-1)|-1-|()|1,000,|1e", "refused"},
	{types.Double, Style{DecimalComma: true}, "1.5|1,234.5|0.123", "refused"},
	{types.Int, Style{}, "1.5|5.000|3,000,000,000|1e10|1e-1|1.5e3|.", "refused"},
	{types.Boolean, Style{}, "yes|Y|1|t|ON", "true"},
	{types.Boolean, Style{}, "No|n|0|F|off", "false"},
	{types.Boolean, Style{}, "2|ye|-1", "refused"},
	{
		types.Date, Style{},
		"2025/03/01|2025.3.1|20250301|1.3.2025|1. 3. 2025|1 Mar 2025|01-MAR-2025|1Mar2025|Mar 1, 2025|Mar. 1 2025|Saturday, March 1st, 2025|2025-Mar-01|2025-03-01T00:00:00",
		"2025-03-01",
	},
	{types.Date, Style{}, "13/04/2025|4/13/2025|13-4-2025", "2025-04-13"},
	{types.Date, Style{Order: chrono.DayFirst}, "03/04/2025", "2025-04-03"},
	{types.Date, Style{Order: chrono.MonthFirst}, "03/04/2025|3.4.2025", "2025-03-04"},
	{types.Date, Style{Order: chrono.DayFirst}, "04/13/2025", "refused"},
	{types.Date, Style{}, "03/04/2025|4.13.2025|13/04/25|25/04/13|1 Mar 25|Mar 2025|Mar 12025|01032025|45717|30.2.2025|Fri 1 Mar 2025|2025/03-01|1 Marc0 2025|1.3.2025 10:00", "refused"},
	{types.Time, Style{}, "2:30 PM|02:30:00pm|2:30\u202fp.m.|14:30:00,000", "14:30:00"},
	{types.Time, Style{}, "12 AM|12:00 am", "00:00:00"},
	{types.Time, Style{}, "13:00 PM|0:30 AM|14|24:00", "refused"},
	{
		types.Timestamp, Style{},
		"2025/03/01 12:05|2025-03-01 12:05 PM|Mar 1, 2025, 12:05:00 PM|March 1, 2025 at 12:05 pm|Sat, 01 Mar 2025 12:05:00 GMT|01/Mar/2025:13:05:00 +0100",
		"2025-03-01 12:05:00.000 +0000",
	},
	{types.Timestamp, Style{}, "1740830700|1.3.2025 12:05 CST|1.3.202512:05", "refused"},
}

func TestLenient(t *testing.T) {
	for _, c := range lenientCases {
		lenient := c.style
		lenient.Lenient = true
		for s := range strings.SplitSeq(c.texts, "|") {
			if got, strict := reread(c.kind, lenient, s), reread(c.kind, c.style, s); got != c.want || strict != "refused" {
				t.Errorf("%s %q is %s, and strictly %s; want %s", c.kind, s, got, strict, c.want)
			}
		}
	}
}

// What is read with nothing settled has that value under every setting that reads it, but for the two stated defaults.
func FuzzLenient(f *testing.F) {
	for _, c := range lenientCases {
		for s := range strings.SplitSeq(c.texts, "|") {
			f.Add(s)
		}
	}
	f.Fuzz(func(t *testing.T, s string) {
		for _, k := range []types.Kind{types.Long, types.Double, types.Date, types.Timestamp} {
			open := reread(k, Style{Lenient: true}, s)
			if open == "refused" || reread(k, Style{}, s) == open || !k.IsNumeric() && strings.Contains(s, ".") {
				continue
			}
			for _, style := range []Style{{DecimalComma: true, Order: chrono.DayFirst}, {DecimalPoint: true, Order: chrono.MonthFirst}} {
				style.Lenient = true
				if settled := reread(k, style, s); settled != open && settled != "refused" {
					t.Errorf("%s %q is %s, but %s with %+v", k, s, open, settled, style)
				}
			}
		}
	})
}
