package chrono

import "math"

const nanosPerMilli = 1_000_000

// Moment is an instant or a wall-clock time to the nanosecond.
type Moment struct {
	Millis int64 // since 1970
	Nanos  int64 // after that millisecond, from 0 to 999,999
}

// MomentOf returns the moment that is a count of units after 1970. perMilli is 1, 1,000 or 1,000,000.
func MomentOf(count, perMilli int64) Moment {
	switch perMilli { // so that each divisor is a constant
	case 1:
		return Moment{Millis: count}
	case 1000:
		millis := FloorDiv(count, 1000)
		return Moment{millis, (count - millis*1000) * 1000}
	}
	millis := FloorDiv(count, nanosPerMilli)
	return Moment{millis, count - millis*nanosPerMilli}
}

// Count is the inverse of MomentOf, and drops what is finer than the unit. It reports false outside the years 1 to
// 9999, and for nanoseconds outside what 64 bits hold: 1677-09-22 to 2262-04-11.
func (m Moment) Count(perMilli int64) (count int64, ok bool) {
	switch perMilli {
	case 1:
		return m.Millis, inBounds(m.Millis)
	case 1000:
		return m.Millis*1000 + m.Nanos/1000, inBounds(m.Millis)
	}
	return m.Millis*nanosPerMilli + m.Nanos, max(m.Millis, -m.Millis) < math.MaxInt64/nanosPerMilli
}

func (m Moment) nanoOfSecond() int64 {
	return (m.Millis-FloorDiv(m.Millis, millisPerSecond)*millisPerSecond)*nanosPerMilli + m.Nanos
}

// Layout is a way to write yyyy-MM-dd, HH:mm:ss, a fraction and an offset.
type Layout struct {
	Separator byte // between the date and the time
	Digits    int  // of the fraction
	Trimmed   bool // the fraction has no zeros at its end, and no point if that leaves nothing
	Offset    OffsetForm
}

// OffsetForm is how a Layout writes the offset from UTC.
type OffsetForm uint8

// The forms of an offset.
const (
	NoOffset OffsetForm = iota
	// SpacedOffset is a space and +hhmm. A historic offset that has seconds is +hhmmss.
	SpacedOffset
	// ISOOffset is +hh:mm, or Z for none. It cannot hold seconds, so a time whose offset has them is written in UTC.
	ISOOffset
)

// The layouts of CQL's TIMESTAMP: as text, and in JSON.
var (
	Default = Layout{Separator: ' ', Digits: 3, Offset: SpacedOffset}
	RFC3339 = Layout{Separator: 'T', Digits: 3, Offset: ISOOffset}
)

// Append appends an instant as the clocks of zone z show it.
func (l Layout) Append(dst []byte, m Moment, z *Zone) []byte {
	local, offset := z.wall(m.Millis)
	if l.Offset == ISOOffset && offset%millisPerMinute != 0 {
		local, offset = m.Millis, 0
	}
	date, ms := split(local)
	dst = appendClock(append(AppendDate(dst, date), l.Separator), ms)
	dst = l.appendFraction(dst, ms, int(m.Nanos))
	switch {
	case l.Offset == NoOffset:
		return dst
	case l.Offset == SpacedOffset:
		return appendOffset(append(dst, ' '), offset, "")
	case offset == 0:
		return append(dst, 'Z')
	}
	return appendOffset(dst, offset, ":")
}

func (l Layout) appendFraction(dst []byte, ms int64, nanos int) []byte {
	point := len(dst)
	dst = appendMillis(dst, ms)
	if l.Digits > 3 {
		dst = appendTwo(appendTwo(appendTwo(dst, nanos/10_000), nanos/100%100), nanos%100)
	}
	end := point + len(".") + l.Digits
	for l.Trimmed && dst[end-1] == '0' {
		end--
	}
	if end == point+len(".") {
		return dst[:point]
	}
	return dst[:end]
}
