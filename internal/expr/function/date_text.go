package function

import (
	"fmt"
	"math"
	"time"

	"github.com/beamcql/beamcql/internal/data/chrono"
	"github.com/beamcql/beamcql/internal/data/text"
)

const defaultPattern = "yyyy-MM-dd HH:mm:ss"

var dateTexts = []*Function{
	{
		Name: "date_format", Usage: "date_format(timestamp, pattern)", Literals: literalAt(1, chrono.CompilePattern),
		Doc:      "A TIMESTAMP, or its text, written with a pattern.",
		Examples: []Example{{"date_format(TIMESTAMP '2024-02-09 17:05:00', 'dd MMM yyyy, h:mm a')", "09 Feb 2024, 5:05 PM"}},
		Overloads: append(formatting(chrono.CompilePattern),
			patterned(chrono.CompilePattern, tString, tString, func(zone *chrono.Zone, p *chrono.Pattern, s string) (string, error) {
				instant, ok := chrono.ParseTimestamp(s, zone)
				return orNull(string(p.Append(nil, instant, zone)), ok)
			}),
		),
	},
	{
		Name: "from_unixtime", Usage: "from_unixtime(seconds[, pattern])", Literals: literalAt(1, chrono.CompilePattern),
		Doc:      "Epoch seconds as text; by default `" + defaultPattern + "`.",
		Examples: []Example{{"from_unixtime(86399)", "1970-01-01 23:59:59"}, {"from_unixtime(0, 'dd/MM/yy')", "01/01/70"}},
		Overloads: []Overload{
			perSite(func(zone *chrono.Zone) Overload {
				compile := cached(chrono.CompilePattern)
				return unary(tLong, tString, func(seconds int64) (string, error) {
					p, err := compile(defaultPattern)
					if err != nil {
						return "", err
					}
					return formatSeconds(zone, p, seconds)
				})
			}),
			patterned(chrono.CompilePattern, tLong, tString, formatSeconds),
		},
	},
	{
		Name: "to_timestamp", Usage: "to_timestamp(s[, pattern])", Literals: literalAt(1, chrono.CompilePattern),
		Doc:      "Text as a TIMESTAMP. NULL if it does not parse.",
		Examples: []Example{{"to_timestamp('2001/01/31 00:47', 'yyyy/MM/dd HH:mm')", "2001-01-31 00:47:00.000 +0000"}},
		Overloads: []Overload{
			fromText(tTimestamp.typ()),
			patterned(chrono.CompilePattern, tString, tTimestamp, func(zone *chrono.Zone, p *chrono.Pattern, s string) (int64, error) { return orNull(p.Parse(s, zone)) }),
		},
	},
	{
		Name: "to_timestamp_ltz", Usage: "to_timestamp_ltz(n[, precision])",
		Doc: "An epoch count as a TIMESTAMP. The precision is 0 for seconds, 3 (the default) for milliseconds, and so on up to 9. " +
			"The result is cut to milliseconds.",
		Examples: []Example{{"to_timestamp_ltz(90, 0)", "1970-01-01 00:01:30.000 +0000"}, {"to_timestamp_ltz(1.5, 0)", "1970-01-01 00:00:01.500 +0000"}},
		Overloads: []Overload{
			unary(tLong, tTimestamp, checkInstant),
			binary(tLong, tLong, tTimestamp, epochToInstant),
			binary(tDouble, tLong, tTimestamp, func(f float64, precision int64) (int64, error) {
				if err := checkPrecision(precision); err != nil {
					return 0, err
				}
				return then(doubleToLong, checkInstant)(math.Round(f * math.Pow10(int(3-precision))))
			}),
		},
	},
	{
		Name: "unix_timestamp", Usage: "unix_timestamp([x[, pattern]])", Literals: literalAt(1, chrono.CompilePattern),
		Doc:      "The epoch seconds of a TIMESTAMP or its text, or of the clock.",
		Examples: []Example{{"unix_timestamp('1970-01-02 00:00:00')", "86400"}, {"unix_timestamp('02.01.1970', 'dd.MM.yyyy')", "86400"}},
		Overloads: []Overload{
			volatile(nullary(tLong, func() int64 { return time.Now().Unix() })),
			total(tTimestamp, tLong, func(instant int64) int64 { return chrono.FloorDiv(instant, 1000) }),
			perSite(func(zone *chrono.Zone) Overload {
				return unary(tString, tLong, func(s string) (int64, error) { return toSeconds(chrono.ParseTimestamp(s, zone)) })
			}),
			patterned(chrono.CompilePattern, tString, tLong, func(zone *chrono.Zone, p *chrono.Pattern, s string) (int64, error) {
				return toSeconds(p.Parse(s, zone))
			}),
		},
	},
	{
		Name: "currenttimemillis", Usage: "currenttimemillis()", Doc: "The clock, in epoch milliseconds.",
		Examples:  []Example{{"currenttimemillis() > 1700000000000", "true"}},
		Overloads: []Overload{volatile(nullary(tLong, func() int64 { return time.Now().UnixMilli() }))},
	},
}

func volatile(o Overload) Overload {
	o.Volatile = true
	return o
}

// formatter caches its last text, since consecutive rows of a stream usually give the same one.
type formatter struct {
	pattern       *chrono.Pattern
	resolution    int64
	start, offset int64 // of the instants that have that text
	text          string
}

// formatting returns date_format for every kind of timestamp.
func formatting(compile func(string) (*chrono.Pattern, error)) []Overload {
	newFormatter := func(java string) (*formatter, error) {
		pattern, err := compile(java)
		if err != nil {
			return nil, err
		}
		return &formatter{pattern: pattern, resolution: pattern.Resolution()}, nil
	}
	return everyTimestamp(func(from param[int64]) Overload {
		perMilli := from.Kind.PerMilli()
		return patterned(newFormatter, from, tString, func(zone *chrono.Zone, f *formatter, count int64) (string, error) {
			return f.format(text.ClockOf(from.Kind, zone), chrono.MomentOf(count, perMilli)), nil
		})
	})
}

func (f *formatter) format(zone *chrono.Zone, m chrono.Moment) string {
	offset := zone.Local(m.Millis) - m.Millis
	sameText := f.text != "" && f.resolution > 1 && uint64(m.Millis-f.start) < uint64(f.resolution) &&
		offset == f.offset && offset%60_000 == 0
	if !sameText {
		var buffer [64]byte
		f.start, f.offset = chrono.FloorDiv(m.Millis, f.resolution)*f.resolution, offset
		f.text = string(f.pattern.AppendMoment(buffer[:0], m, zone))
	}
	return f.text
}

func formatInstant(zone *chrono.Zone, p *chrono.Pattern, instant int64) (string, error) {
	var buffer [64]byte
	return string(p.Append(buffer[:0], instant, zone)), nil
}

func formatSeconds(zone *chrono.Zone, p *chrono.Pattern, seconds int64) (string, error) {
	instant, err := epochToInstant(seconds, 0)
	if err != nil {
		return "", fmt.Errorf("%d seconds from 1970 is outside the years 1 to 9999", seconds)
	}
	return formatInstant(zone, p, instant)
}

func toSeconds(instant int64, ok bool) (int64, error) {
	return orNull(chrono.FloorDiv(instant, 1000), ok)
}

func checkPrecision(precision int64) error {
	if precision < 0 || precision > 9 {
		return fmt.Errorf("the precision is %d, and must be from 0 to 9", precision)
	}
	return nil
}

func epochToInstant(n, precision int64) (int64, error) {
	if precision == 3 {
		return checkInstant(n)
	}
	if err := checkPrecision(precision); err != nil {
		return 0, err
	}
	if precision >= 3 {
		return checkInstant(chrono.FloorDiv(n, int64(math.Pow10(int(precision-3)))))
	}
	millis, err := multiplyLongs(n, int64(math.Pow10(int(3-precision))))
	if err != nil {
		return 0, errYears
	}
	return checkInstant(millis)
}
