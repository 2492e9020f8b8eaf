package format

import (
	"fmt"
	"strconv"
	"strings"
)

// RecordError is a fault of a whole record. Its message starts by quoting the record, so a caller need not.
type RecordError struct{ message string }

// RecordErrorf returns a RecordError. The formatted text follows the quoted record, as " is too short" would.
func RecordErrorf(record, format string, args ...any) error {
	return RecordError{Excerpt(record) + fmt.Sprintf(format, args...)}
}

func (e RecordError) Error() string { return e.message }

// Remedy returns a hint as the end of a message, or nothing for an empty hint.
func Remedy(hint string) string {
	if hint == "" {
		return ""
	}
	return "; " + hint
}

// Excerpt quotes the start of a text.
func Excerpt(s string) string {
	const longest = 60
	characters := 0
	for i := range s {
		characters++
		if characters > longest {
			return strconv.Quote(s[:i]) + "..."
		}
	}
	return strconv.Quote(s)
}

// ExcerptList quotes the first few of some names.
func ExcerptList(names []string) string {
	const longest = 20
	var shown []string
	for _, name := range names[:min(len(names), longest)] {
		shown = append(shown, Excerpt(name))
	}
	if len(names) > longest {
		shown = append(shown, "...")
	}
	return strings.Join(shown, ", ")
}

// Literal quotes a text as a script does.
func Literal(s string) string {
	return "'" + strings.NewReplacer(`\`, `\\`, "'", "''", "\t", `\t`, "\n", `\n`, "\r", `\r`).Replace(s) + "'"
}

// IgnoredErrorsWarning is the warning for a column in which IgnoreErrors has made a NULL.
func IgnoredErrorsWarning(column string) string {
	return "column " + column + " has values that do not parse, which were read as NULL"
}
