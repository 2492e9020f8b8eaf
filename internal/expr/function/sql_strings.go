package function

import (
	"cmp"
	"encoding/hex"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/cases"
	"golang.org/x/text/language"

	"github.com/beamcql/beamcql/internal/data/block"
	"github.com/beamcql/beamcql/internal/data/chrono"
	"github.com/beamcql/beamcql/internal/data/text"
	"github.com/beamcql/beamcql/internal/data/types"
)

// sqlStrings are the sql dialect's variants of the functions of strings and arrays.
var sqlStrings = []*Function{
	{
		Name: "trim", Usage: "trim(s), ltrim(s), rtrim(s), btrim(s)", Doc: "Remove only spaces. NULL for NULL.",
		Examples: []Example{{"trim(NULL)", "NULL"}, {"length(trim(' ' || chr(9)))", "1"}}, Overloads: trimmingSpaces(strings.Trim),
	},
	{Name: "btrim", Overloads: trimmingSpaces(strings.Trim)},
	{Name: "ltrim", Overloads: trimmingSpaces(strings.TrimLeft)},
	{Name: "rtrim", Overloads: trimmingSpaces(strings.TrimRight)},
	{
		Name: "substr", Usage: "substring(s, start, length)", Doc: "NULL if `length` is negative.",
		Examples: []Example{{"substring('abc', 1, -1)", "NULL"}},
		Overloads: []Overload{safe(ternary(tString, tLong, tLong, tString, func(s string, start, count int64) (string, error) {
			if count < 0 {
				return "", ErrNull
			}
			return substr(s, start, count)
		}))},
	},
	{
		Name: "upper", Usage: "upper(s), lower(s)", Doc: "Follow Unicode's full rules, by which one letter may become two.",
		Examples:  []Example{{"upper('straße')", "STRASSE"}},
		Overloads: changingCase(strings.ToUpper, func() cases.Caser { return cases.Upper(language.Und) }),
	},
	{Name: "lower", Overloads: changingCase(strings.ToLower, func() cases.Caser { return cases.Lower(language.Und) })},
	{Name: "position", Overloads: []Overload{safe(ternary(tString, tString, tLong, tInt, func(part, s string, start int64) (int64, error) {
		if part == "" {
			return 1, nil
		}
		return position(part, s, start)
	}))}},
	{
		Name: "split_index", Usage: "split_index(s, separator, n)",
		Doc:      "The empty string has no parts, an empty separator is any white space, and an integer is a character's code.",
		Examples: []Example{{"split_index('', ',', 0)", "NULL"}, {"split_index('a,b', 44, 1)", "b"}},
		Overloads: allSafe([]Overload{
			ternary(tString, tString, tLong, tString, sqlSplitIndex),
			ternary(tString, tLong, tLong, tString, func(s string, code, n int64) (string, error) {
				if code < 1 || code > 255 {
					return "", ErrNull
				}
				return sqlSplitIndex(s, string(rune(code)), n)
			}),
		}),
	},
	{
		Name: "split", Usage: "split(s, separator)", Doc: "The empty string has no parts.",
		Examples: []Example{{"cardinality(split('', ','))", "0"}},
		Overloads: []Overload{binary(tString, tString, tStrings, func(s, separator string) (string, error) {
			if s == "" {
				return "", nil
			}
			return block.Of(strings.Split(s, separator)...).Array(types.String), nil
		})},
	},
	{
		Name: "is_digit", Usage: "is_digit(x), is_decimal(x), is_alpha(x)", Doc: "Also take numbers.",
		Examples:  []Example{{"is_digit(7)", "true"}},
		Overloads: []Overload{ofNumber(tLong, true), ofNumber(tDouble, false), ofNumber(tDecimal, false)},
	},
	{Name: "is_alpha", Overloads: []Overload{ofNumber(tDouble, false)}},
	{Name: "is_decimal", Overloads: []Overload{
		ofNumber(tDouble, true),
		nullAsZero(total(tString, tBool, func(s string) int64 { return truth(javaNumeral.MatchString(strings.TrimSpace(s))) })),
	}},
	{
		Name: "from_base64", Usage: "from_base64(s), unhex(s)", Doc: "`from_base64` gives a STRING. `unhex` takes an odd number of digits.",
		Examples: []Example{{"from_base64('aGk=')", "hi"}},
		Overloads: []Overload{safe(unary(tString, tString, func(s string) (string, error) {
			decoded, ok := text.ParseBase64(s)
			return orNull(text.ValidText(decoded), ok)
		}))},
	},
	{Name: "unhex", Overloads: []Overload{safe(unary(tString, tBytes, func(s string) (string, error) {
		b, err := hex.DecodeString(strings.Repeat("0", len(s)%2) + s)
		return orNull(string(b), err == nil)
	}))}},
	{
		Name: "array_slice", Usage: "array_slice(array, first, last)", Doc: "Position 0 is the first element.",
		Examples: []Example{{"array_slice(ARRAY[1, 2], 0, 0)", "[1]"}},
		Generic: only(func(t types.Type) Overload {
			return sliceOf(t, func(position int64) int64 { return cmp.Or(position, 1) })
		}, types.Array),
	},
}

// javaNumeral matches the text that Java parses as a double, except for hexadecimal forms.
var javaNumeral = regexp.MustCompile(`^[+-]?(NaN|Infinity|(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?[fFdD]?)$`)

func trimmingSpaces(trim func(s, characters string) string) []Overload {
	return []Overload{total(tString, tString, func(s string) string { return trim(s, " ") })}
}

// changingCase returns the overload that changes ASCII text by a quick function, and any other by Unicode's rules.
func changingCase(ofASCII func(string) string, newCaser func() cases.Caser) []Overload {
	return []Overload{perSite(func(*chrono.Zone) Overload {
		caser := newCaser()
		return total(tString, tString, func(s string) string {
			for i := range len(s) {
				if s[i] >= utf8.RuneSelf {
					return caser.String(s)
				}
			}
			return ofASCII(s)
		})
	})}
}

func sqlSplitIndex(s, separator string, n int64) (string, error) {
	if s == "" {
		return "", ErrNull
	}
	if separator == "" {
		separator = " "
		s = strings.Map(func(c rune) rune {
			if unicode.IsSpace(c) {
				return ' '
			}
			return c
		}, s)
	}
	return splitIndex(s, separator, n)
}

// ofNumber returns a test that gives the same answer for every number of a type, and false for NULL.
func ofNumber[T block.Value](p param[T], answer bool) Overload {
	return nullAsZero(total(p, tBool, func(T) int64 { return truth(answer) }))
}
