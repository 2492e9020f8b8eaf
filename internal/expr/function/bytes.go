package function

import (
	"encoding/base64"
	"encoding/hex"
	"strconv"
	"strings"

	"github.com/beamcql/beamcql/internal/data/text"
)

var byteFunctions = []*Function{
	{
		Name: "hex", Usage: "hex(b)", Doc: "BYTES, a string in UTF-8 or the 64 bits of an integer, in upper-case hexadecimal.",
		Examples:  []Example{{"hex(X'00ff')", "00FF"}, {"hex('a')", "61"}, {"hex(255)", "FF"}},
		Overloads: append(ofBytes(func(b string) string { return strings.ToUpper(hex.EncodeToString([]byte(b))) }), inBase(16)),
	},
	{Name: "bin", Usage: "bin(n)", Doc: "The 64 bits of an integer, without leading zeros.", Examples: []Example{{"bin(5)", "101"}}, Overloads: []Overload{inBase(2)}},
	{
		Name: "unhex", Usage: "unhex(s)", Doc: "The BYTES that pairs of hexadecimal digits spell; NULL for other text.",
		Examples: []Example{{"tostring(unhex('6869'))", "hi"}, {"unhex('abc')", "NULL"}},
		Overloads: []Overload{safe(unary(tString, tBytes, func(s string) (string, error) {
			b, err := hex.DecodeString(s)
			return orNull(string(b), err == nil)
		}))},
	},
	{
		Name: "to_base64", Usage: "to_base64(b)", Doc: "BYTES, or a string in UTF-8, in base64.",
		Examples:  []Example{{"to_base64('hi')", "aGk="}},
		Overloads: ofBytes(func(b string) string { return base64.StdEncoding.EncodeToString([]byte(b)) }),
	},
	{
		Name: "from_base64", Usage: "from_base64(s)", Doc: "The BYTES that base64 spells, with or without padding; NULL for other text.",
		Examples:  []Example{{"tostring(from_base64('aGk='))", "hi"}, {"from_base64('?')", "NULL"}},
		Overloads: []Overload{safe(unary(tString, tBytes, func(s string) (string, error) { return orNull(text.ParseBase64(s)) }))},
	},
}

func inBase(base int) Overload {
	return total(tLong, tString, func(n int64) string { return strings.ToUpper(strconv.FormatUint(uint64(n), base)) })
}

// ofBytes returns the overloads of a function that treats a STRING as its BYTES.
func ofBytes(f func(string) string) []Overload {
	return []Overload{total(tString, tString, f), total(tBytes, tString, f)}
}
