package format

import (
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"
)

// Windows-1252 is recognised field by field. Its first sign may come anywhere in a file, which stays splittable this way.

// isWestern reports whether a text could be Windows-1252 and has no UTF-8 beyond ASCII. Accented letters stand alone or
// in pairs within words, whereas the words of other scripts are runs of such bytes.
func isWestern(s string) bool {
	isLetter := func(i int) bool { return 0 <= i && i < len(s) && (s[i]|0x20)-'a' < 26 }
	for start := 0; start < len(s); start++ {
		end := start
		for ; end < len(s) && s[end] >= utf8.RuneSelf; end++ {
			if _, size := utf8.DecodeRuneInString(s[end:]); size > 1 || charmap.Windows1252.DecodeByte(s[end]) == utf8.RuneError {
				return false
			}
		}
		if n := end - start; n > 3 || n > 1 && s[start] != 0xa0 && !isLetter(start-1) && !isLetter(end) {
			return false
		}
		start = end
	}
	return true
}

// repaired returns a field in UTF-8 if it is in Windows-1252 and that is allowed, and otherwise as it is.
func (c *charset) repaired(field string) string {
	if !c.western || utf8.ValidString(field) || !isWestern(field) {
		return field
	}
	var decoded strings.Builder
	for i := range len(field) {
		decoded.WriteRune(charmap.Windows1252.DecodeByte(field[i]))
	}
	return decoded.String()
}
