package launch

import (
	"strconv"
	"strings"
)

// failureMark is followed by a failure's text as a Go string literal in ASCII, which survives
// indentation, Java's encodings and protocol buffers' demand for valid UTF-8.
const failureMark = "beamcql failure: "

// Fail marks the text of an error that a DoFn returns, so that Marked can cut it out of whatever
// the runner wraps it in. Marks within err are dropped, and Fail(nil) is nil.
func Fail(err error) error {
	if err == nil {
		return nil
	}
	return &failure{err}
}

type failure struct{ err error }

func (f *failure) Unwrap() error { return f.err }

func (f *failure) Error() string {
	var plain strings.Builder
	for rest := f.err.Error(); rest != ""; {
		before, text, after, _ := cutMark(rest)
		plain.WriteString(before + text)
		rest = after
	}
	return failureMark + strconv.QuoteToASCII(plain.String())
}

// Marked returns the text of the first error in report that was marked by Fail.
func Marked(report string) (text string, ok bool) {
	_, text, _, ok = cutMark(report)
	return text, ok
}

// cutMark slices s around its first whole mark. Without one, before is all of s.
func cutMark(s string) (before, text, after string, ok bool) {
	for rest := s; ; {
		if _, rest, ok = strings.Cut(rest, failureMark); !ok {
			return s, "", "", false
		}
		literal, err := strconv.QuotedPrefix(rest)
		if err != nil {
			continue
		}
		if text, err = strconv.Unquote(literal); err == nil {
			return s[:len(s)-len(rest)-len(failureMark)], text, rest[len(literal):], true
		}
	}
}
