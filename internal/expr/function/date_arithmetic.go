package function

import (
	"cmp"
	"slices"
	"strings"

	"github.com/beamcql/beamcql/internal/data/chrono"
)

// intervals are what x + INTERVAL lowers to. Days and months follow the local calendar.
var intervals = []*Function{
	{Name: "add_millis", Overloads: []Overload{
		binary(tTimestamp, tLong, tTimestamp, func(instant, millis int64) (int64, error) {
			sum, err := addLongs(instant, millis)
			if err != nil {
				return 0, errYears
			}
			return checkInstant(sum)
		}),
		binary(tTime, tLong, tTime, func(time, millis int64) (int64, error) { return timeOfDay(time + millis%chrono.MillisPerDay), nil }),
	}},
	{Name: "add_days", Overloads: shifting(addDays)},
	{Name: "add_months", Overloads: shifting(addMonths)},
}

var dateArithmetic = []*Function{
	{
		Name: "dateadd", Usage: "dateadd(x, days)",
		Doc:       "A DATE, a TIMESTAMP or their text, `days` later, as a STRING. `x + INTERVAL '2' DAY` keeps the type.",
		Examples:  []Example{{"dateadd('2024-02-28', 2)", "2024-03-01"}, {"dateadd('2024-02-28 10:00:00', 1)", "2024-02-29 10:00:00.000 +0000"}},
		Overloads: shiftingToText(1),
	},
	{
		Name: "datesub", Usage: "datesub(x, days)", Doc: "As `dateadd`, earlier.",
		Examples: []Example{{"datesub(DATE '2024-03-01', 1)", "2024-02-29"}}, Overloads: shiftingToText(-1),
	},
	{
		Name: "datediff", Usage: "datediff(a, b)", Doc: "The calendar days from `b` to `a`, whatever the times of day.",
		Examples: []Example{{"datediff('2024-03-01 00:00:01', '2024-02-29 23:59:59')", "1"}},
		Overloads: []Overload{
			binary(tDate, tDate, tInt, func(a, b int64) (int64, error) { return a - b, nil }),
			daysBetween(tString, parseLocal, tString, parseLocal), daysBetween(tTimestamp, toLocal, tTimestamp, toLocal),
			daysBetween(tString, parseLocal, tTimestamp, toLocal), daysBetween(tTimestamp, toLocal, tString, parseLocal),
		},
	},
	{
		Name: "timestampdiff", Usage: "TIMESTAMPDIFF(unit, a, b)", Literals: literalAt(0, UnitNamed),
		Doc: "The whole units from `a` to `b`, as a LONG. A unit is YEAR, QUARTER, MONTH, WEEK, DAY, HOUR, MINUTE, SECOND or MILLISECOND.",
		Examples: []Example{
			{"TIMESTAMPDIFF(HOUR, '2024-01-01 10:00:00', '2024-01-02 12:30:00')", "26"},
			{"TIMESTAMPDIFF(MONTH, DATE '2024-01-15', DATE '2024-03-14')", "1"},
		},
		Overloads: []Overload{perSite(unitsBetween)},
	},
	{
		Name: "timestampadd", Usage: "TIMESTAMPADD(unit, n, x)", Doc: "`x + INTERVAL n unit`, where `n` is any integer expression.",
		Examples: []Example{{"TIMESTAMPADD(WEEK, 1 + 1, DATE '2024-02-20')", "2024-03-05"}},
	},
	{
		Name: "convert_tz", Usage: "convert_tz(s, from_zone, to_zone)",
		Doc:       "The text of a time in one zone as `" + defaultPattern + "` in another. NULL if it does not parse.",
		Examples:  []Example{{"convert_tz('2024-07-01 12:00:00', 'UTC', 'Europe/Oslo')", "2024-07-01 14:00:00"}},
		Literals:  map[int]func(string) error{1: checker(chrono.LoadZone), 2: checker(chrono.LoadZone)},
		Overloads: []Overload{perSite(func(*chrono.Zone) Overload { return convertZone(chrono.LoadZone) })},
	},
	{
		Name: "date_ceil", Usage: "CEIL(timestamp TO unit)", Literals: literalAt(0, UnitNamed),
		Doc: "The first start of a unit that is not before the TIMESTAMP.",
		Examples: []Example{
			{"CEIL(TIMESTAMP '2024-05-17 10:30:00' TO MONTH)", "2024-06-01 00:00:00.000 +0000"},
			{"CEIL(TIMESTAMP '2024-05-17 10:00:00' TO HOUR)", "2024-05-17 10:00:00.000 +0000"},
		},
		Overloads: []Overload{toUnit(UnitNamed, Unit.ceil)},
	},
	{
		Name: "date_trunc", Usage: "date_trunc(unit, timestamp)", Literals: literalAt(0, UnitNamed),
		Doc: "The start of the local year, quarter, month, week (Monday), day, hour, minute or second. Also `FLOOR(timestamp TO unit)`.",
		Examples: []Example{
			{"date_trunc('quarter', TIMESTAMP '2024-05-17 10:30:00')", "2024-04-01 00:00:00.000 +0000"},
			{"FLOOR(TIMESTAMP '2024-05-17 10:30:00' TO WEEK)", "2024-05-13 00:00:00.000 +0000"},
		},
		Overloads: []Overload{toUnit(UnitNamed, Unit.truncate)},
	},
}

func unitsBetween(zone *chrono.Zone) Overload {
	lookup := cached(UnitNamed)
	return ternary(tString, tTimestamp, tTimestamp, tLong, func(name string, a, b int64) (int64, error) {
		unit, err := lookup(name)
		if err != nil {
			return 0, err
		}
		return unit.between(zone, a, b), nil
	})
}

// toUnit returns the overload that rounds an instant to a unit.
func toUnit(named func(string) (Unit, error), round func(Unit, *chrono.Zone, int64) int64) Overload {
	return perSite(func(zone *chrono.Zone) Overload {
		lookup := cached(named)
		return binary(tString, tTimestamp, tTimestamp, func(name string, instant int64) (int64, error) {
			unit, err := lookup(name)
			if err != nil {
				return 0, err
			}
			return checkInstant(round(unit, zone, instant))
		})
	})
}

func convertZone(load func(string) (*chrono.Zone, error)) Overload {
	source, target, compile := cached(load), cached(load), cached(chrono.CompilePattern)
	return ternary(tString, tString, tString, tString, func(s, fromName, toName string) (string, error) {
		from, errFrom := source(fromName)
		to, errTo := target(toName)
		pattern, errPattern := compile(defaultPattern)
		if err := cmp.Or(errFrom, errTo, errPattern); err != nil {
			return "", err
		}
		instant, ok := chrono.ParseTimestamp(s, from)
		return orNull(string(pattern.Append(nil, instant, to)), ok)
	})
}

// Unit is a length of time. Exactly one of its sizes is set.
type Unit struct {
	Name                 string
	Months, Days, Millis int64
	// origin is where a unit starts: in days after a Monday, or in months after the start of the year 0.
	origin int64
}

var units = []Unit{
	{Name: "year", Months: 12}, {Name: "quarter", Months: 3}, {Name: "month", Months: 1}, {Name: "week", Days: 7}, {Name: "day", Days: 1},
	{Name: "hour", Millis: 3_600_000}, {Name: "minute", Millis: 60_000}, {Name: "second", Millis: 1000}, {Name: "millisecond", Millis: 1},
}

// UnitNamed returns the unit with this name, in any case.
func UnitNamed(name string) (Unit, error) {
	if i := slices.IndexFunc(units, func(u Unit) bool { return strings.EqualFold(u.Name, name) }); i >= 0 {
		return units[i], nil
	}
	var names []string
	for _, u := range units {
		names = append(names, u.Name)
	}
	return Unit{}, unknownUnit(name, names)
}

func (u Unit) truncate(zone *chrono.Zone, instant int64) int64 {
	local := zone.Local(instant)
	switch date := dateOf(local); {
	case u.Millis > 0:
		return instant - timeOfDay(local)%u.Millis
	case u.Days > 0:
		return zone.Midnight(date - (weekday(date)+7-u.origin)%u.Days)
	default:
		year, month, day := chrono.Civil(date)
		sinceStart := (int64(12*year+month-1) - u.origin) % u.Months
		return zone.Midnight(chrono.AddMonths(date-int64(day-1), -sinceStart))
	}
}

func (u Unit) ceil(zone *chrono.Zone, instant int64) int64 {
	floor := u.truncate(zone, instant)
	switch {
	case floor == instant:
		return instant
	case u.Millis > 0:
		return floor + u.Millis
	}
	return zone.Midnight(chrono.AddMonths(dateOf(zone.Local(floor)), u.Months) + u.Days)
}

func (u Unit) between(zone *chrono.Zone, a, b int64) int64 {
	if u.Millis > 0 {
		return (b - a) / u.Millis
	}
	if a > b {
		return -u.between(zone, b, a)
	}
	a, b = zone.Local(a), zone.Local(b)
	if u.Days > 0 {
		return (b - a) / (u.Days * chrono.MillisPerDay)
	}
	yearA, monthA, _ := chrono.Civil(dateOf(a))
	yearB, monthB, _ := chrono.Civil(dateOf(b))
	months := int64(12*(yearB-yearA) + monthB - monthA)
	if months > 0 && chrono.AddMonths(dateOf(a), months)*chrono.MillisPerDay+timeOfDay(a) > b {
		months--
	}
	return months / u.Months
}

func addDays(date, days int64) (int64, error) {
	const beyondAnyDate = 1 << 32
	return checkDate(date + min(max(days, -beyondAnyDate), beyondAnyDate))
}

func addMonths(date, months int64) (int64, error) {
	const beyondAnyDate = 12 * 10_000
	return checkDate(chrono.AddMonths(date, min(max(months, -beyondAnyDate), beyondAnyDate)))
}

// shiftInstant moves an instant to another local date and keeps its time of day.
func shiftInstant(zone *chrono.Zone, instant, n int64, shift func(date, n int64) (int64, error)) (int64, error) {
	if n == 0 {
		return instant, nil // going through the local time would lose which of two repeated hours it is in
	}
	local := zone.Local(instant)
	date, err := shift(dateOf(local), n)
	if err != nil {
		return 0, err
	}
	return checkInstant(zone.Instant(date*chrono.MillisPerDay + timeOfDay(local)))
}

func shifting(shift func(date, n int64) (int64, error)) []Overload {
	return []Overload{
		perSite(func(zone *chrono.Zone) Overload {
			return binary(tTimestamp, tLong, tTimestamp, func(instant, n int64) (int64, error) { return shiftInstant(zone, instant, n, shift) })
		}),
		binary(tDate, tLong, tDate, shift),
	}
}

func shiftingToText(sign int64) []Overload {
	shift := func(date, days int64) (int64, error) { return addDays(date, sign*days) }
	onDate := func(date, days int64) (string, error) {
		date, err := shift(date, days)
		return string(chrono.AppendDate(nil, date)), err
	}
	onInstant := func(zone *chrono.Zone, instant, days int64) (string, error) {
		instant, err := shiftInstant(zone, instant, days, shift)
		return string(chrono.AppendTimestamp(nil, instant, zone)), err
	}
	return []Overload{
		perSite(func(zone *chrono.Zone) Overload {
			return binary(tString, tLong, tString, func(s string, days int64) (string, error) {
				s = strings.TrimSpace(s)
				if date, ok := chrono.ParseDate(s); ok {
					return onDate(date, days)
				}
				if instant, ok := chrono.ParseTimestamp(s, zone); ok {
					return onInstant(zone, instant, days)
				}
				return "", ErrNull
			})
		}),
		binary(tDate, tLong, tString, onDate),
		perSite(func(zone *chrono.Zone) Overload {
			return binary(tTimestamp, tLong, tString, func(instant, days int64) (string, error) { return onInstant(zone, instant, days) })
		}),
	}
}

func toLocal(zone *chrono.Zone, instant int64) (int64, error) { return zone.Local(instant), nil }

func daysBetween[A, B int64 | string](
	a param[A], localA func(*chrono.Zone, A) (int64, error), b param[B], localB func(*chrono.Zone, B) (int64, error),
) Overload {
	return perSite(func(zone *chrono.Zone) Overload {
		return binary(a, b, tInt, func(x A, y B) (int64, error) {
			later, errA := localA(zone, x)
			earlier, errB := localB(zone, y)
			return orNull(dateOf(later)-dateOf(earlier), errA == nil && errB == nil)
		})
	})
}
