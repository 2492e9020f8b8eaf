package function

import (
	"crypto/sha256"
	"crypto/sha512"
	"encoding/hex"
	"fmt"
	"hash"
	"math"
	"strings"
	"time"
	"unicode/utf16"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/ianaindex"

	"github.com/beamcql/beamcql/internal/data/chrono"
)

// encodingFunctions turn values into bytes, hashes and formatted text.
var encodingFunctions = []*Function{
	{
		Name: "encode", CEL: "sql_encode", Usage: "encode(s, charset)", Literals: literalAt(1, charsetNamed),
		Doc:      "`s` as BYTES in a character set such as UTF-16BE or ISO-8859-1, with `?` for a character that it lacks.",
		Examples: []Example{{"hex(encode('é', 'ISO-8859-1'))", "E9"}},
		Overloads: []Overload{withPattern(charsetNamed, tBytes, func(charset encoding.Encoding, s string) (string, error) {
			if encoded, err := charset.NewEncoder().String(s); err == nil {
				return encoded, nil
			}
			return charset.NewEncoder().String(strings.Map(func(c rune) rune {
				if _, err := charset.NewEncoder().String(string(c)); err != nil {
					return '?'
				}
				return c
			}, s))
		})},
	},
	{
		Name: "decode", CEL: "sql_decode", Usage: "decode(b, charset)", Literals: literalAt(1, charsetNamed),
		Doc: "The text of BYTES in a character set.", Examples: []Example{{"decode(X'68E9', 'ISO-8859-1')", "hé"}},
		Overloads: []Overload{patterned(charsetNamed, tBytes, tString, func(_ *chrono.Zone, charset encoding.Encoding, b string) (string, error) {
			return charset.NewDecoder().String(b)
		})},
	},
	{
		Name: "sha2", CEL: "sql_sha2", Usage: "sha2(s, bits)", Doc: "As `sha256`, with 224, 256, 384 or 512 bits.",
		Examples: []Example{{"left(sha2('abc', 224), 8)", "23097d22"}},
		Overloads: []Overload{binary(tString, tLong, tString, func(s string, bits int64) (string, error) {
			start := map[int64]func() hash.Hash{224: sha256.New224, 256: sha256.New, 384: sha512.New384, 512: sha512.New}[bits]
			if start == nil {
				return "", fmt.Errorf("sha2() takes 224, 256, 384 or 512 bits, not %d", bits)
			}
			return hexDigest(start, s), nil
		})},
	},
	{
		Name: "hash_code", CEL: "sql_hash_code", Usage: "hash_code(x)", Doc: "Java's hash of a number or BOOLEAN, and the size of its hash of a string.",
		Examples: []Example{{"hash_code('a')", "97"}},
		Overloads: []Overload{
			identity(tInt, tInt), total(tLong, tInt, foldBits),
			total(tDouble, tInt, func(f float64) int64 { return foldBits(int64(math.Float64bits(f))) }),
			total(tBool, tInt, func(b int64) int64 { return 1237 - 6*b }),
			total(tString, tInt, func(s string) int64 {
				var h int32
				for _, unit := range utf16.Encode([]rune(s)) {
					h = 31*h + int32(unit)
				}
				return int64(max(h, -h))
			}),
		},
	},
	{
		Name: "printf", Usage: "printf(format, x, ...)",
		Doc:      "Text by Java's directives `%s`, `%d`, `%f`, `%e`, `%x`, `%o`, `%c` and `%b`, with their flags. NULL if one does not suit its value.",
		Examples: []Example{{"printf('%s has %,d, %05.1f', 'a', 1200, 2.25)", "a has 1,200, 002.3"}},
	},
	{Name: "printf_row", Spellings: 1, Spelled: printfOver},
	{
		Name: "elt", Usage: "elt(n, a, ...)", Doc: "Argument `n` of those that follow it, or NULL.",
		Examples: []Example{{"elt(2, 'a', 'b')", "b"}},
	},
	// The text of an INTERVAL of so many months, or milliseconds.
	{Name: "months_text", Overloads: []Overload{total(tLong, tString, func(months int64) string {
		sign, size := signAndSize(months)
		return fmt.Sprintf("%c%d-%02d", sign, size/12, size%12)
	})}},
	{Name: "millis_text", Overloads: []Overload{total(tLong, tString, func(millis int64) string {
		sign, size := signAndSize(millis)
		clock := time.UnixMilli(int64(size % chrono.MillisPerDay)).UTC().Format("15:04:05.000")
		return fmt.Sprintf("%c%d %s", sign, size/chrono.MillisPerDay, clock)
	})}},
}

func signAndSize(n int64) (sign rune, size uint64) {
	if n < 0 {
		return '-', -uint64(n)
	}
	return '+', uint64(n)
}

func foldBits(n int64) int64 { return int64(int32(n ^ n>>32)) }

func charsetNamed(name string) (encoding.Encoding, error) {
	charset, err := ianaindex.IANA.Encoding(name)
	if err != nil || charset == nil {
		return nil, fmt.Errorf("there is no character set %.40q; write one such as UTF-8, UTF-16BE or ISO-8859-1", name)
	}
	return charset, nil
}

func hexDigest(start func() hash.Hash, s string) string {
	h := start()
	h.Write([]byte(s))
	return hex.EncodeToString(h.Sum(nil))
}
