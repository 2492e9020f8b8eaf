package format

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"
)

// SeparatorOrComma returns the separator, which is a comma by default.
func (s Shared) SeparatorOrComma() string { return cmp.Or(s.Separator, ",") }

// SeparatorProperty returns the property separator. check says why a text cannot be one.
func SeparatorProperty(long, doc string, check func(separator string) error) Property {
	return Property{
		Name: "separator", Long: long, Doc: doc,
		Set: func(c *Config, value string) error {
			c.Separator = value
			return Invalid(check(value))
		},
	}
}

// CheckSeparator says why no format can separate its fields with a text.
func CheckSeparator(separator string) error {
	switch {
	case separator == "":
		return errors.New("the separator is empty")
	case !utf8.ValidString(separator):
		return fmt.Errorf("separator %q is not valid UTF-8", separator)
	case strings.ContainsAny(separator, "\r\n"):
		return fmt.Errorf("separator %q holds a line break, which ends a record", separator)
	}
	return nil
}

// RunsInto reports whether a separator written after the value would be found too early, as || is after a|.
func RunsInto(value, separator string) bool {
	for n := 1; n < len(separator); n++ {
		if strings.HasSuffix(value, separator[:n]) && strings.HasPrefix(separator, separator[n:]) {
			return true
		}
	}
	return false
}
