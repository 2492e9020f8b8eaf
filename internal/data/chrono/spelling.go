package chrono

import (
	"strings"

	"github.com/beamcql/beamcql/internal/data/enum"
)

// Order says how to read a date that starts with two numbers, such as 03/04/2025.
type Order uint8

// The orders.
const (
	AnyOrder Order = iota // ambiguous dates are refused, except that 1.3.2025 has its day first
	DayFirst
	MonthFirst
)

var orderNames = enum.Names[Order]{"any", "dmy", "mdy"}

// MarshalText writes the order by name.
func (o Order) MarshalText() ([]byte, error) { return orderNames.Marshal(o) }

// UnmarshalText reads what MarshalText writes.
func (o *Order) UnmarshalText(text []byte) error { return orderNames.Unmarshal(o, "date order", text) }

// Spelling is a parsed date with its optional time and offset, before any zone is applied.
type Spelling struct {
	local, offset int64 // in milliseconds
	nanos         int32 // beyond the last millisecond
	timed, zoned  bool
}

// ReadSpelling reads dates such as 2025/03/01, 20250301, 1.3.2025, 13/04/2025, 1-Mar-2025 and Sat, March 1st, 2025,
// and then any time of 12 or 24 hours and any offset. The year has four digits, and a weekday must be the right one.
func ReadSpelling(text string, order Order) (Spelling, bool) {
	s := scanner{rest: text}
	day := s.word(dayNames)
	if day >= 0 {
		s.accept(',')
		s.spaces()
	}
	date := s.spelledDate(order)
	p := Spelling{local: date * MillisPerDay}
	s.require(day < 0 || day == weekday(date))
	if s.failed || s.rest == "" {
		return p, s.done()
	}
	marked := s.accept('T') || s.accept(',') || s.accept(':')
	s.require(s.spaces() || marked)
	s.acceptWord("at ")
	p.local += s.spelledTime()
	p.timed, p.nanos = true, s.nanos
	s.spaces()
	if s.rest != "" {
		p.offset, p.zoned = s.offset(), true
	}
	return p, s.done()
}

// Date returns the date, and reports false if a time other than midnight would be lost.
func (p Spelling) Date() (int64, bool) {
	date, ms := split(p.local)
	return date, ms == 0
}

// Instant returns the instant, which is in zone z unless it has an offset.
func (p Spelling) Instant(z *Zone) (instant int64, ok bool) {
	switch {
	case p.zoned:
		instant = p.local - p.offset
	case p.timed:
		instant = z.Instant(p.local)
	default:
		instant = z.Midnight(FloorDiv(p.local, MillisPerDay))
	}
	return instant, inBounds(instant)
}

// Wall returns the date and time as they are written or, if they have an offset, as the clocks of zone z show them.
func (p Spelling) Wall(z *Zone) (local int64, ok bool) {
	if !p.zoned {
		return p.local, true
	}
	local = z.Local(p.local - p.offset)
	return local, inBounds(local)
}

// HasOffset reports whether the text gave an offset or a zone.
func (p Spelling) HasOffset() bool { return p.zoned }

// Nanos returns the nanoseconds that follow the last whole millisecond.
func (p Spelling) Nanos() int64 { return int64(p.nanos) }

// ParseSpelledTime reads what ParseTime does, and also 2:30 PM, 2pm and a comma before the fraction.
func ParseSpelledTime(text string) (int64, bool) {
	s := scanner{rest: text}
	ms := s.spelledTime()
	return ms, s.done()
}

// spaces skips spaces, including the no-break ones that some locales put before AM and PM.
func (s *scanner) spaces() bool {
	before := len(s.rest)
	s.rest = strings.TrimLeft(s.rest, " \u00a0\u202f")
	return len(s.rest) < before
}

// word reads one of names, whole or abbreviated, and returns its index. If there is none it reads nothing, and returns -1.
func (s *scanner) word(names []string) int {
	n := 0
	for n < len(s.rest) && isLetter(s.rest[n]) {
		n++
	}
	for i, name := range names {
		if shortName <= n && n <= len(name) && strings.EqualFold(s.rest[:n], name[:n]) {
			s.rest = s.rest[n:]
			s.accept('.')
			return i
		}
	}
	return -1
}

// gap skips the separators that may stand before or after the name of a month.
func (s *scanner) gap() {
	_ = s.accept('-') || s.accept('/') || s.accept('.') || s.accept(',')
	s.spaces()
}

func (s *scanner) ordinal() {
	_ = s.acceptWord("st") || s.acceptWord("nd") || s.acceptWord("rd") || s.acceptWord("th")
}

// mark reads the separator between the numbers of a date.
func (s *scanner) mark() byte {
	for _, c := range []byte("/-.") {
		if s.accept(c) {
			if c == '.' {
				s.spaces()
			}
			return c
		}
	}
	s.failed = true
	return 0
}

func (s *scanner) spelledDate(order Order) int64 {
	var year, month, day int
	switch digits := len(s.rest) - len(strings.TrimLeft(s.rest, "0123456789")); digits {
	case 0:
		month = s.word(monthNames) + 1
		s.gap()
		day = s.number(1, 2)
		s.ordinal()
		s.require(!s.atDigit())
		s.gap()
		year = s.number(4, 4)
	case 8: // yyyyMMdd; ddMMyyyy fails here, since its century is no valid month
		year, month, day = s.number(4, 4), s.number(2, 2), s.number(2, 2)
		s.require(year/100 == 19 || year/100 == 20)
	case 4:
		year = s.number(4, 4)
		mark := s.mark()
		month = s.word(monthNames) + 1
		if month == 0 {
			month = s.number(1, 2)
		}
		s.require(s.mark() == mark)
		day = s.number(1, 2)
	default:
		day, month = s.dayAndMonth(order)
		year = s.number(4, 4)
	}
	date, ok := DateOf(year, month, day)
	s.require(ok)
	return date
}

// dayAndMonth reads up to the year of a date that starts with a day or a month's number.
func (s *scanner) dayAndMonth(order Order) (day, month int) {
	first := s.number(1, 2)
	named := *s
	named.ordinal()
	named.gap()
	month = named.word(monthNames) + 1
	if month > 0 {
		named.gap()
		*s = named
		return first, month
	}
	mark := s.mark()
	second := s.number(1, 2)
	s.require(s.mark() == mark)
	switch {
	case order == MonthFirst, order == AnyOrder && mark != '.' && second > 12:
		return second, first
	case order == AnyOrder:
		s.require(mark == '.' || first > 12 || first == second)
	}
	return first, second
}

func (s *scanner) spelledTime() int64 {
	var minute, second, ms int
	hour := s.number(1, 2)
	minutes := s.accept(':')
	if minutes {
		minute = s.number(2, 2)
		if s.accept(':') {
			second = s.number(2, 2)
			if s.accept('.') || s.accept(',') {
				ms = s.fraction(1, maxFraction)
			}
		}
	}
	s.spaces()
	am := s.acceptWord("am") || s.acceptWord("a.m.")
	if am || s.acceptWord("pm") || s.acceptWord("p.m.") {
		s.require(1 <= hour && hour <= 12)
		hour %= 12
		if !am {
			hour += 12
		}
	} else {
		s.require(minutes)
	}
	s.require(hour < 24 && minute < 60 && second < 60)
	return millis(hour, minute, second) + int64(ms)
}
