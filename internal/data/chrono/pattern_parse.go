package chrono

import "strings"

// firstShortYear starts the century in which a two-digit year falls, as in POSIX.
const firstShortYear = 1969

type field uint8

const (
	fieldYear field = iota
	fieldMonth
	fieldDay
	fieldDayOfYear
	fieldWeekday
	fieldHour       // 0 to 23
	fieldHourOfHalf // 0 to 12, as written
	fieldHalf       // 1 after noon
	fieldMinute
	fieldSecond
	fieldMillis
	fieldOffset
	fieldCount
)

// reading holds the fields that a pattern has parsed from a text.
type reading struct {
	scanner
	values       [fieldCount]int
	found        [fieldCount]bool
	abbreviation string // of a zone, other than UTC and GMT
	named        *Zone  // that the letter V has read
}

// Parse returns the instant of a text that Read reads. Text without an offset is in zone z.
func (p *Pattern) Parse(s string, z *Zone) (instant int64, ok bool) {
	spelling, ok := p.Read(s, z)
	if !ok {
		return 0, false
	}
	return spelling.Instant(z)
}

// Read reads a date and time. Missing fields are those of 1970-01-01 00:00, and fields that say the same thing,
// such as a date and its weekday, must agree. Since abbreviations such as CST are ambiguous, the letter z reads only
// UTC, GMT, offsets, and what zone z itself was called at that time.
func (p *Pattern) Read(s string, z *Zone) (Spelling, bool) {
	r := p.read(s)
	spelling := r.spelling(z)
	return spelling, r.done()
}

// ReadStart is Read for the start of a text. It ignores what follows the pattern's last field.
func (p *Pattern) ReadStart(s string, z *Zone) (Spelling, bool) {
	r := p.read(s)
	spelling := r.spelling(z)
	return spelling, !r.failed
}

func (r *reading) spelling(z *Zone) Spelling {
	local := r.date()*MillisPerDay + r.time()
	p := Spelling{local: local, nanos: r.nanos, timed: true}
	switch {
	case r.failed:
	case r.found[fieldOffset]:
		p.offset, p.zoned = int64(r.values[fieldOffset]), true
	case r.named != nil:
		p.offset, p.zoned = local-r.named.Instant(local), true
	case r.abbreviation != "":
		instant := z.Instant(local)
		if z.abbreviation(instant) != r.abbreviation {
			instant = local - z.offset(instant+MillisPerDay) // the later of a repeated hour
		}
		r.require(z.abbreviation(instant) == r.abbreviation && z.Local(instant) == local)
		p.offset, p.zoned = local-instant, true
	}
	return p
}

// ParseDate reads the date as it is written, whatever time and offset go with it.
func (p *Pattern) ParseDate(s string) (date int64, ok bool) {
	r := p.read(s)
	date = r.date()
	r.time()
	return date, r.done()
}

func (p *Pattern) read(s string) (r reading) {
	r.rest = s
	r.values[fieldYear], r.values[fieldMonth], r.values[fieldDay] = 1970, 1, 1
	r.items(p.items)
	return r
}

func (r *reading) items(items []item) {
	for i := 0; i < len(items) && !r.failed; i++ {
		if items[i].width > 0 {
			r.rest = strings.TrimLeft(r.rest, " ")
		}
		r.item(&items[i])
	}
}

func (r *reading) item(it *item) {
	switch it.letter {
	case 0:
		rest, ok := strings.CutPrefix(r.rest, it.text)
		r.rest = rest
		r.require(ok)
	case '[':
		before := *r
		r.items(it.optional)
		if r.failed {
			*r = before
		}
	case 'y', 'Y':
		year := r.number(it.least, it.most)
		if it.count == 2 {
			year = firstShortYear + (year+100-firstShortYear%100)%100
		}
		r.set(fieldYear, year)
	case 'M':
		if it.most > 0 {
			r.set(fieldMonth, r.between(it, 1, 12))
		} else {
			r.set(fieldMonth, r.name(monthNames)+1)
		}
	case 'd':
		r.set(fieldDay, r.between(it, 1, 31))
	case 'D':
		r.set(fieldDayOfYear, r.between(it, 1, 366))
	case 'E':
		r.set(fieldWeekday, r.name(dayNames))
	case 'H':
		r.set(fieldHour, r.between(it, 0, 23))
	case 'k':
		r.set(fieldHour, r.between(it, 1, 24)%24)
	case 'K':
		r.set(fieldHourOfHalf, r.between(it, 0, 11))
	case 'h':
		r.set(fieldHourOfHalf, r.between(it, 1, 12))
	case 'a':
		r.set(fieldHalf, r.name(halfNames))
	case 'm':
		r.set(fieldMinute, r.between(it, 0, 59))
	case 's':
		r.set(fieldSecond, r.between(it, 0, 59))
	case 'S':
		r.set(fieldMillis, r.fraction(it.least, it.most))
	case 'z':
		r.zone()
	case 'n':
		nanos := r.number(it.least, it.most)
		r.set(fieldMillis, nanos/nanosPerMilli)
		r.nanos = int32(nanos % nanosPerMilli)
	case 'G':
		r.require(r.acceptWord("AD") || r.acceptWord("Anno Domini"))
	case 'V':
		r.zoneName()
	case 'X', 'x', 'Z', 'O':
		r.set(fieldOffset, int(r.offset()))
	default: // weeks, quarters and the like are only written
		r.failed = true
	}
}

func (r *reading) set(f field, value int) {
	r.require(!r.found[f] || r.values[f] == value)
	r.values[f], r.found[f] = value, true
}

func (r *reading) between(it *item, low, high int) int {
	n := r.number(it.least, it.most)
	r.require(low <= n && n <= high)
	return n
}

// name reads one of names, whole or abbreviated and in any case, and returns its index.
func (r *reading) name(names []string) int {
	for i, name := range names {
		short := min(shortName, len(name))
		if r.acceptWord(name[:short]) {
			r.acceptWord(name[short:])
			return i
		}
	}
	r.failed = true
	return 0
}

func (r *reading) zoneName() {
	end := strings.IndexAny(r.rest+" ", " ]),")
	zone, err := LoadZone(r.rest[:end])
	r.require(err == nil)
	r.named, r.rest = zone, r.rest[end:]
}

func (r *reading) zone() {
	n := 0
	for n < len(r.rest) && isLetter(r.rest[n]) {
		n++
	}
	trial := r.scanner
	if offset := trial.offset(); !trial.failed && len(r.rest)-len(trial.rest) >= n {
		r.scanner = trial
		r.set(fieldOffset, int(offset))
		return
	}
	r.require(n > 0)
	r.abbreviation, r.rest = r.rest[:n], r.rest[n:]
}

func (r *reading) date() int64 {
	whole := r.found[fieldYear] && (r.found[fieldDayOfYear] || r.found[fieldMonth] && r.found[fieldDay])
	if r.found[fieldDayOfYear] {
		year, month, day := Civil(dateOf(r.values[fieldYear], 1, 1) + int64(r.values[fieldDayOfYear]-1))
		r.require(year == r.values[fieldYear])
		r.set(fieldMonth, month)
		r.set(fieldDay, day)
	}
	date, ok := DateOf(r.values[fieldYear], r.values[fieldMonth], r.values[fieldDay])
	r.require(ok)
	if whole {
		r.set(fieldWeekday, weekday(date))
	}
	return date
}

// time returns the time of day. A twelve-hour value without AM or PM is taken as written, so 12:30 is half past noon.
func (r *reading) time() int64 {
	hour, half := r.values[fieldHourOfHalf], r.values[fieldHalf]
	switch {
	case r.found[fieldHour]:
		r.require(!r.found[fieldHourOfHalf] || hour%12 == r.values[fieldHour]%12)
		hour = r.values[fieldHour]
		r.set(fieldHalf, hour/12)
	case r.found[fieldHalf]:
		hour = hour%12 + 12*half
	}
	return millis(hour, r.values[fieldMinute], r.values[fieldSecond]) + int64(r.values[fieldMillis])
}
