package function

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/beamcql/beamcql/internal/data/block"
	"github.com/beamcql/beamcql/internal/data/chrono"
	"github.com/beamcql/beamcql/internal/data/text"
)

// A "local" value in this package is a wall-clock time, counted in milliseconds from 1970-01-01 00:00.

var dateParts = []*Function{
	datePart("year", "The year of a DATE, a TIMESTAMP or their text, in the script's zone. Invalid text gives NULL.", "2024"),
	datePart("month", "The month, 1 to 12.", "2"),
	datePart("day", "The day of the month.", "29", "dayofmonth"),
	datePart("weekofyear", "The ISO week, 1 to 53.", "9", "week"),
	datePart("quarter", "The quarter, 1 to 4.", "1"),
	datePart("dayofyear", "The day of the year, from 1.", "60"),
	datePart("dayofweek", "The day of the week; Sunday is 1.", "5"),
	timePart("hour", "The hour, 0 to 23, of a TIME, a TIMESTAMP or their text.", "23"),
	timePart("minute", "The minute, 0 to 59.", "59"),
	timePart("second", "The whole second, 0 to 59.", "58"),
	{
		Name: "extract", Usage: "EXTRACT(unit FROM x)", Literals: literalAt(0, partNamed),
		Doc: "A part of a DATE, TIME or TIMESTAMP, as a LONG: YEAR, QUARTER, MONTH, WEEK, DAY, DOY, DOW (Sunday is 1), " +
			"ISODOW (Monday is 1), ISOYEAR, DECADE, CENTURY, MILLENNIUM, HOUR, MINUTE, SECOND, EPOCH (seconds), " +
			"or the fraction of the second as MILLISECOND, MICROSECOND or NANOSECOND.",
		Examples: []Example{
			{"EXTRACT(QUARTER FROM DATE '2024-05-01')", "2"}, {"EXTRACT(DOW FROM DATE '2024-06-02')", "1"},
			{"EXTRACT(EPOCH FROM TIMESTAMP '1970-01-01 00:01:00')", "60"},
		},
		Overloads: append(everyTimestamp(extractingFromTimestamp),
			extracting(tDate, func(zone *chrono.Zone, date int64) chrono.Moment { return chrono.Moment{Millis: zone.Midnight(date)} }),
			binary(tString, tTime, tLong, func(unit string, millis int64) (int64, error) {
				if part, ok := timeParts[strings.ToLower(unit)]; ok {
					return part(millis), nil
				}
				return 0, fmt.Errorf("a TIME has no %s", unit)
			}),
		),
	},
}

func dateOf(local int64) int64    { return chrono.FloorDiv(local, chrono.MillisPerDay) }
func timeOfDay(local int64) int64 { return local - dateOf(local)*chrono.MillisPerDay }

// weekday counts from Monday, which is 0.
func weekday(date int64) int64 { return date + 3 - 7*chrono.FloorDiv(date+3, 7) }

func dayOfWeek(local int64) int64 { return (weekday(dateOf(local))+1)%7 + 1 }

func calendarPart(part func(time.Time) int) func(local int64) int64 {
	return func(local int64) int64 { return int64(part(time.UnixMilli(local).UTC())) }
}

func isoYear(t time.Time) int {
	year, _ := t.ISOWeek()
	return year
}

func isoWeek(t time.Time) int {
	_, week := t.ISOWeek()
	return week
}

var (
	calendarParts = map[string]func(local int64) int64{
		"year":       calendarPart(time.Time.Year),
		"quarter":    calendarPart(func(t time.Time) int { return (int(t.Month()) + 2) / 3 }),
		"month":      calendarPart(func(t time.Time) int { return int(t.Month()) }),
		"week":       calendarPart(isoWeek),
		"weekofyear": calendarPart(isoWeek),
		"day":        calendarPart(time.Time.Day),
		"doy":        calendarPart(time.Time.YearDay),
		"dayofyear":  calendarPart(time.Time.YearDay),
		"dow":        dayOfWeek,
		"dayofweek":  dayOfWeek,
		"isoyear":    calendarPart(isoYear),
		"decade":     calendarPart(func(t time.Time) int { return t.Year() / 10 }),
		"century":    calendarPart(func(t time.Time) int { return (t.Year() + 99) / 100 }),
		"millennium": calendarPart(func(t time.Time) int { return (t.Year() + 999) / 1000 }),
		"isodow":     func(local int64) int64 { return weekday(dateOf(local)) + 1 },
	}
	timeParts = map[string]func(millis int64) int64{
		"hour":        func(millis int64) int64 { return millis / 3_600_000 },
		"minute":      func(millis int64) int64 { return millis / 60_000 % 60 },
		"second":      func(millis int64) int64 { return millis / 1000 % 60 },
		"millisecond": func(millis int64) int64 { return millis % 1000 },
		"microsecond": func(millis int64) int64 { return millis % 1000 * 1e3 },
		"nanosecond":  func(millis int64) int64 { return millis % 1000 * 1e6 },
	}
)

// momentPart gives a part of an instant, such as its local hour.
type momentPart func(zone *chrono.Zone, m chrono.Moment) int64

func partNamed(unit string) (momentPart, error) {
	unit = strings.ToLower(unit)
	if part, ok := calendarParts[unit]; ok {
		return func(zone *chrono.Zone, m chrono.Moment) int64 { return part(zone.Local(m.Millis)) }, nil
	}
	if part, ok := timeParts[unit]; ok {
		nanosPerUnit := map[string]int64{"microsecond": 1000, "nanosecond": 1}[unit]
		return func(zone *chrono.Zone, m chrono.Moment) int64 {
			whole := part(timeOfDay(zone.Local(m.Millis)))
			if nanosPerUnit == 0 {
				return whole
			}
			return whole + m.Nanos/nanosPerUnit
		}, nil
	}
	if unit == "epoch" {
		return func(_ *chrono.Zone, m chrono.Moment) int64 { return chrono.FloorDiv(m.Millis, 1000) }, nil
	}
	return nil, unknownUnit(unit, slices.Concat(slices.Sorted(maps.Keys(calendarParts)), slices.Sorted(maps.Keys(timeParts)), []string{"epoch"}))
}

func unknownUnit(unit string, known []string) error {
	return fmt.Errorf("%q is not one of the units %s", unit, strings.Join(known, ", "))
}

func extractingFromTimestamp(from param[int64]) Overload {
	perMilli := from.Kind.PerMilli()
	return extracting(from, func(_ *chrono.Zone, count int64) chrono.Moment { return chrono.MomentOf(count, perMilli) })
}

func extracting(from param[int64], momentOf func(*chrono.Zone, int64) chrono.Moment) Overload {
	return perSite(func(zone *chrono.Zone) Overload {
		zone = text.ClockOf(from.Kind, zone)
		lookup := cached(partNamed)
		return binary(tString, from, tLong, func(unit string, x int64) (int64, error) {
			part, err := lookup(unit)
			if err != nil {
				return 0, err
			}
			return part(zone, momentOf(zone, x)), nil
		})
	})
}

const exampleMoment = "'2024-02-29 23:59:58'"

func datePart(name, doc, want string, aliases ...string) *Function {
	part := calendarParts[name]
	return &Function{
		Name: name, Aliases: aliases, Usage: name + "(x)", Doc: doc, Examples: []Example{{name + "(" + exampleMoment + ")", want}},
		Overloads: allSafe(onLocalTime(tInt, func(local int64) (int64, error) { return part(local), nil })),
	}
}

func timePart(name, doc, want string) *Function {
	return &Function{
		Name: name, Usage: name + "(x)", Doc: doc, Examples: []Example{{name + "(" + exampleMoment + ")", want}},
		Overloads: allSafe(onTimeOfDay(tInt, timeParts[name])),
	}
}

// parseLocal reads the text of a date or timestamp.
func parseLocal(zone *chrono.Zone, s string) (int64, error) {
	instant, ok := chrono.ParseTimestamp(strings.TrimSpace(s), zone)
	return orNull(zone.Local(instant), ok)
}

// onLocalTime returns the overloads of f for a TIMESTAMP, a DATE and their text.
func onLocalTime[R block.Value](r param[R], f func(local int64) (R, error)) []Overload {
	return []Overload{
		perSite(func(zone *chrono.Zone) Overload {
			return unary(tTimestamp, r, func(instant int64) (R, error) { return f(zone.Local(instant)) })
		}),
		unary(tDate, r, func(date int64) (R, error) { return f(date * chrono.MillisPerDay) }),
		perSite(func(zone *chrono.Zone) Overload {
			return unary(tString, r, then(func(s string) (int64, error) { return parseLocal(zone, s) }, f))
		}),
	}
}

// onTimeOfDay returns the overloads of f for a TIME, a TIMESTAMP and their text.
func onTimeOfDay(r param[int64], f func(millis int64) int64) []Overload {
	return []Overload{
		total(tTime, r, f),
		perSite(func(zone *chrono.Zone) Overload {
			return total(tTimestamp, r, func(instant int64) int64 { return f(timeOfDay(zone.Local(instant))) })
		}),
		perSite(func(zone *chrono.Zone) Overload {
			return unary(tString, r, func(s string) (int64, error) {
				if millis, ok := chrono.ParseTime(strings.TrimSpace(s)); ok {
					return f(millis), nil
				}
				local, err := parseLocal(zone, s)
				return f(timeOfDay(local)), err
			})
		}),
	}
}

var errYears = errors.New("the result is outside the years 1 to 9999")

func checkDate(date int64) (int64, error) {
	if date < chrono.MinDate || date > chrono.MaxDate {
		return 0, errYears
	}
	return date, nil
}

func checkInstant(instant int64) (int64, error) {
	if instant < chrono.MinInstant || instant > chrono.MaxInstant {
		return 0, fmt.Errorf("%d milliseconds from 1970 is outside the years 1 to 9999", instant)
	}
	return instant, nil
}
