package chrono

import "strings"

const maxOffset = 18 * millisPerHour

// scanner reads the parts of a date or time. After one failure it stays failed, so callers check only once, with done.
type scanner struct {
	rest   string
	failed bool
	nanos  int32 // what the last fraction of a second had beyond its milliseconds
}

func (s *scanner) done() bool { return !s.failed && s.rest == "" }

func (s *scanner) require(ok bool) { s.failed = s.failed || !ok }

func (s *scanner) accept(c byte) bool {
	if s.rest == "" || s.rest[0] != c {
		return false
	}
	s.rest = s.rest[1:]
	return true
}

// acceptWord ignores case.
func (s *scanner) acceptWord(word string) bool {
	if len(s.rest) < len(word) || !strings.EqualFold(s.rest[:len(word)], word) {
		return false
	}
	s.rest = s.rest[len(word):]
	return true
}

func isDigit(c byte) bool { return c-'0' <= 9 }

func isLetter(c byte) bool { return (c|0x20)-'a' < 26 }

func (s *scanner) atDigit() bool { return s.rest != "" && isDigit(s.rest[0]) }

func (s *scanner) atSign() bool { return s.rest != "" && (s.rest[0] == '+' || s.rest[0] == '-') }

// number reads a number, taking as many digits as are there and allowed.
func (s *scanner) number(least, most int) int {
	n, i := 0, 0
	for ; i < most && i < len(s.rest) && isDigit(s.rest[i]); i++ {
		n = 10*n + int(s.rest[i]-'0')
	}
	s.rest = s.rest[i:]
	s.require(i >= least)
	return n
}

// fraction reads the digits after a point as milliseconds, and leaves what is finer in s.nanos.
func (s *scanner) fraction(least, most int) int {
	before := len(s.rest)
	n := s.number(least, most)
	nanos := int64(n) * powersOfTen[maxFraction-(before-len(s.rest))]
	s.nanos = int32(nanos % nanosPerMilli)
	return int(nanos / nanosPerMilli)
}

// pair returns the value of two digits. For anything else it returns a number so negative that a sum of pairs stays
// negative, so one check covers them all.
func pair(tens, units byte) int {
	if !isDigit(tens) || !isDigit(units) {
		return -1 << 20
	}
	return int(tens-'0')*10 + int(units-'0')
}

// date reads yyyy-M-d.
func (s *scanner) date() int64 {
	if t := s.rest; len(t) >= 10 && t[4] == '-' && t[7] == '-' { // the full form, without loops
		if date, ok := DateOf(100*pair(t[0], t[1])+pair(t[2], t[3]), pair(t[5], t[6]), pair(t[8], t[9])); ok {
			s.rest = t[10:]
			return date
		}
	}
	year := s.number(4, 4)
	s.require(s.accept('-'))
	month := s.number(1, 2)
	s.require(s.accept('-'))
	date, ok := DateOf(year, month, s.number(1, 2))
	s.require(ok)
	return date
}

// time reads H:m[:s[.fraction]].
func (s *scanner) time() int64 {
	if t := s.rest; len(t) >= 8 && t[2] == ':' && t[5] == ':' { // the full form, without loops
		hour, minute, second := pair(t[0], t[1]), pair(t[3], t[4]), pair(t[6], t[7])
		if uint(hour) < 24 && uint(minute) < 60 && uint(second) < 60 {
			s.rest = t[8:]
			return millis(hour, minute, second) + s.subsecond()
		}
	}
	var second int
	var ms int64
	hour := s.number(1, 2)
	s.require(s.accept(':'))
	minute := s.number(1, 2)
	if s.accept(':') {
		second = s.number(1, 2)
		ms = s.subsecond()
	}
	s.require(hour < 24 && minute < 60 && second < 60)
	return millis(hour, minute, second) + ms
}

// subsecond reads any point and its digits as milliseconds, and leaves what is finer in s.nanos.
func (s *scanner) subsecond() (ms int64) {
	t := s.rest
	if t == "" || t[0] != '.' {
		return 0
	}
	var nanos int64
	i := 1
	for ; i < len(t) && isDigit(t[i]); i++ {
		if i <= maxFraction {
			nanos += powersOfTen[maxFraction-i] * int64(t[i]-'0')
		}
	}
	s.rest = t[i:]
	s.require(i > 1)
	s.nanos = int32(nanos % nanosPerMilli)
	return nanos / nanosPerMilli
}

func millis(hour, minute, second int) int64 {
	return int64(hour*millisPerHour + minute*millisPerMinute + second*millisPerSecond)
}

// offset reads Z, UTC, GMT, or [UTC|GMT] and a sign before h[h][:mm[:ss]] or hhmm[ss].
func (s *scanner) offset() int64 {
	if !s.atSign() {
		if s.accept('Z') || s.accept('z') {
			return 0
		}
		s.require(s.acceptWord("UTC") || s.acceptWord("GMT"))
		if !s.atSign() {
			return 0
		}
	}
	west := s.rest[0] == '-'
	s.rest = s.rest[1:]
	var minute, second int
	hour := s.number(1, 2)
	if colons := s.accept(':'); colons || s.atDigit() {
		minute = s.number(2, 2)
		if colons && s.accept(':') || !colons && s.atDigit() {
			second = s.number(2, 2)
		}
	}
	offset := millis(hour, minute, second)
	s.require(minute < 60 && second < 60 && offset <= maxOffset)
	if west {
		return -offset
	}
	return offset
}
