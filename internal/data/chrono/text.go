package chrono

// maxFraction is the number of digits in a count of nanoseconds.
const maxFraction = 9

var powersOfTen = [maxFraction + 1]int64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9}

// ParseDate reads yyyy-MM-dd. The month and day may have one digit.
func ParseDate(s string) (int64, bool) {
	in := scanner{rest: s}
	date := in.date()
	return date, in.done()
}

// ParseTime reads HH:mm, with optional seconds and their fraction, which is cut to milliseconds.
// Fields may have one digit.
func ParseTime(s string) (int64, bool) {
	in := scanner{rest: s}
	ms := in.time()
	return ms, in.done()
}

// ReadTimestamp reads a date, then optionally a space or T and a time, then optionally an offset, which a space may
// precede.
func ReadTimestamp(s string) (Spelling, bool) {
	in := scanner{rest: s}
	p := Spelling{local: in.date() * MillisPerDay}
	if in.done() {
		return p, true
	}
	in.require(in.accept(' ') || in.accept('T') || in.accept('t'))
	p.local += in.time()
	p.timed, p.nanos = true, in.nanos
	if !in.done() {
		in.accept(' ')
		p.offset, p.zoned = in.offset(), true
	}
	return p, in.done()
}

// ParseTimestamp returns the instant of a text that ReadTimestamp reads. Text without an offset is in zone z.
func ParseTimestamp(s string, z *Zone) (int64, bool) {
	p, ok := ReadTimestamp(s)
	if !ok {
		return 0, false
	}
	return p.Instant(z)
}

// AppendDate appends yyyy-MM-dd.
func AppendDate(dst []byte, date int64) []byte {
	year, month, day := Civil(date)
	dst = appendTwo(appendTwo(dst, year/100), year%100)
	dst = appendTwo(append(dst, '-'), month)
	return appendTwo(append(dst, '-'), day)
}

// AppendTime appends HH:mm:ss, and .SSS unless that is zero.
func AppendTime(dst []byte, ms int64) []byte {
	dst = appendClock(dst, ms)
	if ms%millisPerSecond == 0 {
		return dst
	}
	return appendMillis(dst, ms)
}

// AppendTimestamp appends an instant in the Default layout.
func AppendTimestamp(dst []byte, instant int64, z *Zone) []byte {
	return Default.Append(dst, Moment{Millis: instant}, z)
}

// AppendRFC3339 appends an instant in the RFC3339 layout.
func AppendRFC3339(dst []byte, instant int64, z *Zone) []byte {
	return RFC3339.Append(dst, Moment{Millis: instant}, z)
}

func appendClock(dst []byte, ms int64) []byte {
	dst = appendTwo(dst, int(ms/millisPerHour))
	dst = appendTwo(append(dst, ':'), int(ms/millisPerMinute%60))
	return appendTwo(append(dst, ':'), int(ms/millisPerSecond%60))
}

func appendMillis(dst []byte, ms int64) []byte {
	n := int(ms % millisPerSecond)
	return appendTwo(append(dst, '.', byte('0'+n/100)), n%100)
}

// appendOffset appends the sign, hours, minutes and any seconds, with a separator between the numbers.
func appendOffset(dst []byte, offset int64, separator string) []byte {
	sign := byte('+')
	if offset < 0 {
		sign, offset = '-', -offset
	}
	dst = appendTwo(append(dst, sign), int(offset/millisPerHour))
	dst = appendTwo(append(dst, separator...), int(offset/millisPerMinute%60))
	if seconds := int(offset / millisPerSecond % 60); seconds != 0 {
		dst = appendTwo(append(dst, separator...), seconds)
	}
	return dst
}

func appendTwo(dst []byte, n int) []byte {
	return append(dst, byte('0'+uint(n)/10), byte('0'+uint(n)%10))
}
