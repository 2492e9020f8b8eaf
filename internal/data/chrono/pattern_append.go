package chrono

import (
	"fmt"
	"math"
	"slices"
	"strconv"
)

// Append appends an instant as the clocks of zone z show it.
func (p *Pattern) Append(dst []byte, instant int64, z *Zone) []byte {
	return appendItems(dst, p.items, Moment{Millis: instant}, z)
}

// AppendMoment is Append for a time that is finer than a millisecond.
func (p *Pattern) AppendMoment(dst []byte, m Moment, z *Zone) []byte {
	return appendItems(dst, p.items, m, z)
}

func appendItems(dst []byte, items []item, m Moment, z *Zone) []byte {
	instant := m.Millis
	local, offset := z.wall(instant)
	date, ms := split(local)
	year, month, day := Civil(date)
	hour := int(ms / millisPerHour)
	for i := range items {
		it, start := &items[i], len(dst)
		switch it.letter {
		case '[':
			dst = appendItems(dst, it.optional, m, z)
		case 0:
			dst = append(dst, it.text...)
		case 'y':
			dst = it.appendYear(dst, year)
		case 'M':
			if it.most > 0 {
				dst = it.appendNumber(dst, month)
			} else {
				dst = it.appendName(dst, monthNames[month-1])
			}
		case 'd':
			dst = it.appendNumber(dst, day)
		case 'D':
			dst = it.appendNumber(dst, int(date-dateOf(year, 1, 1))+1)
		case 'E':
			dst = it.appendName(dst, dayNames[weekday(date)])
		case 'H':
			dst = it.appendNumber(dst, hour)
		case 'k':
			dst = it.appendNumber(dst, (hour+23)%24+1)
		case 'K':
			dst = it.appendNumber(dst, hour%12)
		case 'h':
			dst = it.appendNumber(dst, (hour+11)%12+1)
		case 'a':
			dst = append(dst, halfNames[hour/12]...)
		case 'm':
			dst = it.appendNumber(dst, int(ms/millisPerMinute%60))
		case 's':
			dst = it.appendNumber(dst, int(ms/millisPerSecond%60))
		case 'S':
			dst = it.appendNumber(dst, int(m.nanoOfSecond()/powersOfTen[maxFraction-it.count]))
		case 'n':
			dst = it.appendNumber(dst, int(m.nanoOfSecond()))
		case 'A':
			dst = it.appendNumber(dst, int(ms))
		case 'N':
			dst = it.appendNumber(dst, int(ms*nanosPerMilli+m.Nanos))
		case 'V':
			dst = append(dst, z.name...)
		case 'z':
			if offset == z.offset(instant) {
				dst = append(dst, z.abbreviation(instant)...)
			} else {
				dst = append(dst, "UTC"...)
			}
		case 'X', 'x', 'Z', 'O':
			dst = it.appendOffset(dst, offset)
		default:
			dst = it.appendCalendarField(dst, date)
		}
		for len(dst)-start < it.width {
			dst = slices.Insert(dst, start, ' ')
		}
	}
	return dst
}

// Resolution returns the finest unit that the pattern shows: a millisecond, a second or a minute. Instants within one
// such unit have the same text, provided that the zone's offset is the same and is whole minutes.
func (p *Pattern) Resolution() int64 {
	resolution := int64(millisPerMinute)
	for _, it := range p.items {
		switch it.letter {
		case 'S', 'n', 'N', 'A', '[':
			return 1
		case 's', 'z':
			resolution = millisPerSecond
		}
	}
	return resolution
}

func (it *item) appendNumber(dst []byte, n int) []byte {
	for width := it.count; width > 1 && float64(n) < math.Pow10(width-1); width-- {
		dst = append(dst, '0')
	}
	return strconv.AppendInt(dst, int64(n), 10)
}

func (it *item) appendName(dst []byte, name string) []byte {
	switch {
	case it.count <= shortName:
		name = name[:shortName]
	case it.count == narrowName:
		name = name[:1]
	}
	return append(dst, name...)
}

// appendOffset writes X, x and Z. Unlike Java it never drops an offset's seconds, which would change the instant.
func (it *item) appendOffset(dst []byte, offset int64) []byte {
	switch {
	case offset == 0 && (it.letter == 'X' || it.letter == 'Z' && it.count == 5):
		return append(dst, 'Z')
	case it.letter == 'O' && it.count < 4 && offset != 0 && offset%millisPerHour == 0:
		return fmt.Appendf(dst, "GMT%+d", offset/millisPerHour)
	case it.letter == 'Z' && it.count == 4, it.letter == 'O':
		dst = append(dst, "GMT"...)
		if offset == 0 {
			return dst
		}
		return appendOffset(dst, offset, ":")
	case it.count == 5 || it.count == 3 && it.letter != 'Z':
		return appendOffset(dst, offset, ":")
	case it.count == 1 && it.letter != 'Z' && offset%millisPerHour == 0:
		dst = appendOffset(dst, offset, "")
		return dst[:len(dst)-len("00")]
	}
	return appendOffset(dst, offset, "")
}

// narrowName is how often a letter is repeated to get only the initial of a month or day, as in MMMMM.
const narrowName = 5

func (it *item) appendYear(dst []byte, year int) []byte {
	if it.count == 2 {
		year %= 100
	}
	return it.appendNumber(dst, year)
}

// appendCalendarField writes an era, a quarter, or a field that counts weeks. A week starts on Sunday, and the first
// of a year or month is the one that has its first day.
func (it *item) appendCalendarField(dst []byte, date int64) []byte {
	_, month, day := Civil(date)
	sinceSunday := (weekday(date) + 1) % 7
	saturday := date + int64(6-sinceSunday)
	weekYear, _, _ := Civil(saturday)
	switch it.letter {
	case 'Y':
		return it.appendYear(dst, weekYear)
	case 'w':
		return it.appendNumber(dst, int(saturday-dateOf(weekYear, 1, 1))/7+1)
	case 'W':
		return it.appendNumber(dst, (day-1+6-sinceSunday)/7+1)
	case 'F':
		return it.appendNumber(dst, (day-1)/7+1)
	case 'e':
		if it.most > 0 {
			return it.appendNumber(dst, sinceSunday+1)
		}
		return it.appendName(dst, dayNames[weekday(date)])
	case 'G':
		return append(dst, [...]string{"AD", "AD", "AD", "Anno Domini", "A"}[it.count-1]...)
	}
	quarter := (month + 2) / 3
	switch it.count {
	case shortName:
		return append(dst, 'Q', byte('0'+quarter))
	case shortName + 1:
		return append(dst, [...]string{"1st", "2nd", "3rd", "4th"}[quarter-1]+" quarter"...)
	case narrowName:
		return append(dst, byte('0'+quarter))
	}
	return it.appendNumber(dst, quarter)
}
