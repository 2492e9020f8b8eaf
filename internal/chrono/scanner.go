package chrono

import "strings"

const maxOffset = 18 * millisPerHour

// scanner reads the parts of a date or time. A failure sticks, so callers check once, with done.
type scanner struct {
	rest   string
	failed bool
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

// number reads as many digits as it may.
func (s *scanner) number(least, most int) int {
	n, i := 0, 0
	for ; i < most && i < len(s.rest) && isDigit(s.rest[i]); i++ {
		n = 10*n + int(s.rest[i]-'0')
	}
	s.rest = s.rest[i:]
	s.require(i >= least)
	return n
}

// fraction reads the digits after a point as milliseconds, dropping what is finer.
func (s *scanner) fraction(least, most int) int {
	before := len(s.rest)
	n := s.number(least, most)
	return int(int64(n) * millisPerSecond / powersOfTen[before-len(s.rest)])
}

// date reads yyyy-M-d.
func (s *scanner) date() int64 {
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
	var second, ms int
	hour := s.number(1, 2)
	s.require(s.accept(':'))
	minute := s.number(1, 2)
	if s.accept(':') {
		second = s.number(1, 2)
		if s.accept('.') {
			ms = s.fraction(1, maxFraction)
			for s.atDigit() {
				s.rest = s.rest[1:]
			}
		}
	}
	s.require(hour < 24 && minute < 60 && second < 60)
	return millis(hour, minute, second) + int64(ms)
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
