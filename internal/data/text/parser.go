package text

import (
	"encoding/base64"
	"strings"
	"sync"
	"unsafe"

	"github.com/beamcql/beamcql/internal/data/block"
	"github.com/beamcql/beamcql/internal/data/chrono"
	"github.com/beamcql/beamcql/internal/data/decimal"
	"github.com/beamcql/beamcql/internal/data/types"
)

type parseFunc = func(s string, v *block.Vector, row int) bool

// Parser returns a function that parses a text as type t, stores the value in a row, and reports whether it succeeded.
// It always fails for a nested type. The function leaves v.Nulls alone and is safe for concurrent use. It stores a
// STRING as it is; for other types it ignores surrounding spaces and tabs, and keeps no reference to the text.
func Parser(t types.Type, style Style) func(s string, v *block.Vector, row int) bool {
	if style.Lenient {
		style.Lenient = false
		return lenientParser(t, style, Parser(t, style))
	}
	if t.Kind.IsTimestamp() {
		return timestampParser(t, style)
	}
	switch t.Kind {
	case types.String:
		return parseString
	case types.Bytes:
		return parseBytes
	case types.Boolean:
		return parseBoolean
	case types.Int:
		if t.IsRestricted() {
			return func(s string, v *block.Vector, row int) bool { return parseLong(s, v, row) && t.Holds(v.Ints[row]) }
		}
		return parseInt
	case types.Long:
		return parseLong
	case types.Float, types.Double, types.Decimal:
		if style.DecimalComma {
			return readingComma(fractionParser(t))
		}
		return fractionParser(t)
	case types.Date:
		if style.Date != nil {
			return timeParser(style.Date.ParseDate)
		}
		return timeParser(chrono.ParseDate)
	case types.Time:
		return timeParser(chrono.ParseTime)
	}
	return func(string, *block.Vector, int) bool { return false }
}

func trim(s string) string {
	for s != "" && (s[0] == ' ' || s[0] == '\t') {
		s = s[1:]
	}
	for s != "" && (s[len(s)-1] == ' ' || s[len(s)-1] == '\t') {
		s = s[:len(s)-1]
	}
	return s
}

func parseString(s string, v *block.Vector, row int) bool {
	v.Strings[row] = s
	return true
}

func parseBytes(s string, v *block.Vector, row int) (ok bool) {
	v.Strings[row], ok = ParseBase64(trim(s))
	return ok
}

// ParseBase64 reads the text form of BYTES: base64 in the standard alphabet, with or without padding.
func ParseBase64(s string) (string, bool) {
	encoding := base64.StdEncoding
	if !strings.HasSuffix(s, "=") {
		encoding = base64.RawStdEncoding
	}
	decoded, err := encoding.DecodeString(s)
	return string(decoded), err == nil
}

func parseBoolean(s string, v *block.Vector, row int) bool {
	value, ok := ParseBool(trim(s))
	v.Ints[row] = 0
	if value {
		v.Ints[row] = 1
	}
	return ok
}

func parseInt(s string, v *block.Vector, row int) bool {
	n, ok := ParseInt(trim(s))
	v.Ints[row] = n
	return ok && n == int64(int32(n))
}

func parseLong(s string, v *block.Vector, row int) (ok bool) {
	v.Ints[row], ok = ParseInt(trim(s))
	return ok
}

func timeParser(parse func(string) (int64, bool)) parseFunc {
	return func(s string, v *block.Vector, row int) bool {
		value, ok := parse(trim(s))
		if ok {
			v.Ints[row] = value
		}
		return ok
	}
}

func fractionParser(t types.Type) parseFunc {
	if t.Kind == types.Decimal {
		return func(s string, v *block.Vector, row int) bool {
			d, ok := decimal.Parse(trim(s))
			if ok && t.Precision > 0 {
				d, ok = d.To(t.Precision, t.Scale)
			}
			v.Decimals[row] = d
			return ok
		}
	}
	bits := floatBits(t.Kind)
	return func(s string, v *block.Vector, row int) (ok bool) {
		s = trim(s)
		v.Floats[row], ok = ParseFloat(s, bits)
		if !ok {
			v.Floats[row], ok = ParseNonFinite(s)
		}
		return ok
	}
}

func floatBits(k types.Kind) int {
	if k == types.Float {
		return 32
	}
	return 64
}

// readingComma makes a parser take a comma for the point. It refuses points, since 1.234 may then mean 1234.
func readingComma(parse parseFunc) parseFunc {
	return func(s string, v *block.Vector, row int) bool {
		if strings.IndexByte(s, '.') >= 0 {
			return false
		}
		comma := strings.IndexByte(s, ',')
		if comma < 0 {
			return parse(s, v, row)
		}
		buffer := scratch.Get().(*[]byte)
		*buffer = append((*buffer)[:0], s...)
		(*buffer)[comma] = '.'
		ok := parse(unsafe.String(&(*buffer)[0], len(s)), v, row)
		scratch.Put(buffer)
		return ok
	}
}

// scratch holds the buffers in which readingComma rewrites numbers.
var scratch = sync.Pool{New: func() any { return new([]byte) }}
