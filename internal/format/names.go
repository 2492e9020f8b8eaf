package format

import (
	"strings"
	"unicode"
)

// LooseName returns a name in lower case, with an underscore for each space or hyphen.
func LooseName(name string) string {
	return strings.Map(func(r rune) rune {
		if r == '-' || unicode.IsSpace(r) {
			return '_'
		}
		return unicode.ToLower(r)
	}, strings.TrimSpace(name))
}

// BareName is LooseName without underscores and dots, so that OrderDate, order.date and order_date are equal.
func BareName(name string) string {
	return strings.ReplaceAll(strings.ReplaceAll(LooseName(name), "_", ""), ".", "")
}

// Trim drops the spaces and tabs around a field.
func Trim(s string) string { return strings.Trim(s, " \t") }
