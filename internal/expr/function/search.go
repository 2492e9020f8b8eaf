package function

import (
	"regexp"
	"regexp/syntax"
	"strings"
	"unicode/utf8"
)

// search is a regular expression, together with a literal text that every match contains. Looking for that text first
// is many times faster than trying a match at each position, which package regexp does unless the expression starts
// with the text.
type search struct {
	re      *regexp.Regexp
	literal string // may be empty
	lead    int    // the most bytes of a match that stand before it, or unbounded
}

const unbounded = 1 << 30

func compileSearch(pattern string) (s search, err error) {
	if s.re, err = compileRegexp(pattern); err != nil {
		return s, err
	}
	tree, err := syntax.Parse(pattern, syntax.Perl)
	if err != nil {
		return s, err
	}
	lead := 0
	var visit func(part *syntax.Regexp)
	visit = func(part *syntax.Regexp) {
		if part.Op == syntax.OpConcat || part.Op == syntax.OpCapture {
			for _, sub := range part.Sub {
				visit(sub)
			}
			return
		}
		if text := string(part.Rune); part.Op == syntax.OpLiteral && part.Flags&syntax.FoldCase == 0 && len(text) > len(s.literal) {
			s.literal, s.lead = text, lead
		}
		lead = min(lead+longestMatch(part), unbounded)
	}
	visit(tree)
	return s, nil
}

// longestMatch returns a number of bytes that no match exceeds, or unbounded.
func longestMatch(part *syntax.Regexp) (bytes int) {
	for _, sub := range part.Sub { // alternatives are added up too, which errs towards too many
		bytes = min(bytes+longestMatch(sub), unbounded)
	}
	switch {
	case part.Op == syntax.OpStar, part.Op == syntax.OpPlus, part.Op == syntax.OpRepeat && part.Max < 0:
		return unbounded
	case part.Op == syntax.OpRepeat:
		return int(min(int64(bytes)*int64(part.Max), unbounded))
	case part.Op == syntax.OpLiteral && part.Flags&syntax.FoldCase == 0:
		return len(string(part.Rune))
	case part.Op == syntax.OpLiteral:
		return utf8.UTFMax * len(part.Rune)
	case part.Op == syntax.OpCharClass, part.Op == syntax.OpAnyChar, part.Op == syntax.OpAnyCharNotNL:
		return utf8.UTFMax
	}
	return bytes
}

// narrow returns a suffix of text that has the same first match, or false if there can be no match.
func (s search) narrow(text string) (_ string, ok bool) {
	at := strings.Index(text, s.literal)
	// Keep one character before the earliest possible start, because ^ and \b look at it.
	from := max(at-s.lead-1, 0)
	for from > 0 && !utf8.RuneStart(text[from]) {
		from--
	}
	return text[from:], at >= 0
}

func (s search) matches(text string) (int64, error) {
	text, ok := s.narrow(text)
	return truth(ok && s.re.MatchString(text)), nil
}
