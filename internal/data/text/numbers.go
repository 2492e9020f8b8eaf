package text

import (
	"strings"
	"unicode/utf8"

	"golang.org/x/text/width"

	"github.com/beamcql/beamcql/internal/data/block"
	"github.com/beamcql/beamcql/internal/data/types"
)

// spelledNumberParser reads numbers with grouped digits, and whole numbers with a fraction of zeros or an exponent. If
// the style has no decimal mark it assumes a point, but refuses text that would have another value with a decimal
// comma.
func spelledNumberParser(t types.Type, style Style) parseFunc {
	strict, mark := Parser(t, Style{}), '.'
	if style.DecimalComma {
		mark = ','
	}
	return func(s string, v *block.Vector, row int) bool {
		plain, ok := plainNumber(s, mark)
		if ok && !style.DecimalComma && !style.DecimalPoint {
			other, also := plainNumber(s, ',')
			ok = !also || other == plain
		}
		if ok && t.Kind.IsInteger() {
			plain = wholeNumber(plain)
		}
		return ok && strict(plain, v, row)
	}
}

// plainNumber rewrites a number that has this decimal mark in the default form.
func plainNumber(s string, mark rune) (plain string, ok bool) {
	s, negative := cutSpelledSign(width.Fold.String(strings.ReplaceAll(s, "−", "-")))
	exponent := ""
	if i := strings.IndexAny(s, "eE"); i >= 0 {
		s, exponent = s[:i], s[i:]
	}
	whole, fraction, marked := strings.Cut(s, string(mark))
	plain, ok = ungrouped(whole)
	if !ok || !isDigits(fraction) || plain == "" && fraction == "" || exponent != "" && !isExponent(exponent) {
		return "", false
	}
	if negative {
		plain = "-" + plain
	}
	if marked {
		plain += "." + fraction
	}
	return plain + exponent, true
}

// cutSpelledSign removes a number's sign. It also takes the accounting forms of a negative number, (5) and 5-.
func cutSpelledSign(s string) (rest string, negative bool) {
	if len(s) > 2 && s[0] == '(' && s[len(s)-1] == ')' {
		return s[1 : len(s)-1], true
	}
	if rest, found := strings.CutSuffix(s, "-"); found {
		return rest, true
	}
	return cutSign(s)
}

func isNoDigit(r rune) bool { return r < '0' || r > '9' }

func isDigits(s string) bool { return !strings.ContainsFunc(s, isNoDigit) }

// ungrouped removes thousands separators. The groups must have three digits, or two before the last three, as in
// India.
func ungrouped(s string) (digits string, ok bool) {
	i := strings.IndexFunc(s, isNoDigit)
	if i < 0 {
		return s, true
	}
	separator, _ := utf8.DecodeRuneInString(s[i:])
	if i == 0 || s[0] == '0' || !strings.ContainsRune(",. '’\u00a0\u2009\u202f", separator) {
		return "", false
	}
	groups := strings.Split(s, string(separator))
	last, size := len(groups)-1, 3
	if separator == ',' && last > 1 && len(groups[1]) == 2 {
		size = 2
	}
	for _, group := range groups[1:last] {
		if len(group) != size {
			return "", false
		}
	}
	digits = strings.Join(groups, "")
	return digits, i <= size && len(groups[last]) == 3 && isDigits(digits)
}

// wholeNumber rewrites 5.0 and 1e5 as plain integers. It does not rewrite 1.23457E+12, because that is how a
// spreadsheet shows a number whose other digits are lost.
func wholeNumber(plain string) string {
	if whole, fraction, found := strings.Cut(plain, "."); found && strings.Trim(fraction, "0") == "" {
		return whole
	}
	if i := strings.IndexAny(plain, "eE"); i >= 0 {
		if zeros, ok := ParseInt(plain[i+1:]); ok && 0 <= zeros && zeros < int64(len(exactPowers)) {
			return plain[:i] + strings.Repeat("0", int(zeros))
		}
	}
	return plain
}
