package chrono

import "strconv"

// Append appends an instant as the clocks of zone z show it.
func (p *Pattern) Append(dst []byte, instant int64, z *Zone) []byte {
	local, offset := z.wall(instant)
	date, ms := split(local)
	year, month, day := Civil(date)
	hour := int(ms / millisPerHour)
	for i := range p.items {
		switch it := &p.items[i]; it.letter {
		case 0:
			dst = append(dst, it.text...)
		case 'y':
			dst = it.appendNumber(dst, year%int(powersOfTen[it.most]))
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
			dst = it.appendNumber(dst, int(ms%millisPerSecond*powersOfTen[it.count]/millisPerSecond))
		case 'z':
			if offset == z.offset(instant) {
				dst = append(dst, z.abbreviation(instant)...)
			} else {
				dst = append(dst, "UTC"...)
			}
		default:
			dst = it.appendOffset(dst, offset)
		}
	}
	return dst
}

// Resolution returns a millisecond, a second or a minute, within which the text stays the same if the zone's offset is the same whole minutes.
func (p *Pattern) Resolution() int64 {
	resolution := int64(millisPerMinute)
	for _, it := range p.items {
		switch it.letter {
		case 'S':
			return 1
		case 's', 'z':
			resolution = millisPerSecond
		}
	}
	return resolution
}

func (it *item) appendNumber(dst []byte, n int) []byte {
	for width := it.count; width > 1 && int64(n) < powersOfTen[width-1]; width-- {
		dst = append(dst, '0')
	}
	return strconv.AppendInt(dst, int64(n), 10)
}

func (it *item) appendName(dst []byte, name string) []byte {
	if it.count <= shortName {
		name = name[:shortName]
	}
	return append(dst, name...)
}

// appendOffset writes X, x and Z. Unlike Java it never drops an offset's seconds, which would change the instant.
func (it *item) appendOffset(dst []byte, offset int64) []byte {
	switch {
	case offset == 0 && (it.letter == 'X' || it.letter == 'Z' && it.count == 5):
		return append(dst, 'Z')
	case it.letter == 'Z' && it.count == 4:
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
