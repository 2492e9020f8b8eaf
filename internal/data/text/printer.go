package text

import (
	"bytes"
	"encoding/base64"
	"math"
	"strconv"
	"unicode/utf8"

	"github.com/beamcql/beamcql/internal/data/block"
	"github.com/beamcql/beamcql/internal/data/chrono"
	"github.com/beamcql/beamcql/internal/data/types"
)

type printFunc = func(dst []byte, v *block.Vector, row int) []byte

// Printer returns a function that appends the text of a row of type t. The row must not be NULL.
// The function is safe for concurrent use.
func Printer(t types.Type, style Style) func(dst []byte, v *block.Vector, row int) []byte {
	if t.Kind.IsTimestamp() {
		return timestampPrinter(t, style)
	}
	switch t.Kind {
	case types.String:
		return func(dst []byte, v *block.Vector, row int) []byte { return append(dst, v.Strings[row]...) }
	case types.Boolean:
		return func(dst []byte, v *block.Vector, row int) []byte { return strconv.AppendBool(dst, v.Ints[row] != 0) }
	case types.Int, types.Long:
		return func(dst []byte, v *block.Vector, row int) []byte { return AppendInt(dst, v.Ints[row]) }
	case types.Float, types.Double, types.Decimal:
		if style.DecimalComma {
			return writingComma(fractionPrinter(t.Kind, style))
		}
		return fractionPrinter(t.Kind, style)
	case types.Date:
		if pattern := style.Date; pattern != nil {
			return func(dst []byte, v *block.Vector, row int) []byte {
				return pattern.Append(dst, v.Ints[row]*chrono.MillisPerDay, chrono.UTC)
			}
		}
		return func(dst []byte, v *block.Vector, row int) []byte { return chrono.AppendDate(dst, v.Ints[row]) }
	case types.Time:
		return func(dst []byte, v *block.Vector, row int) []byte { return chrono.AppendTime(dst, v.Ints[row]) }
	case types.Bytes:
		return func(dst []byte, v *block.Vector, row int) []byte {
			return base64.StdEncoding.AppendEncode(dst, []byte(v.Strings[row]))
		}
	case types.Array, types.Map, types.Row:
		return nestedPrinter(t, style)
	}
	return func(dst []byte, _ *block.Vector, _ int) []byte { return append(dst, "NULL"...) }
}

func fractionPrinter(k types.Kind, style Style) printFunc {
	if k == types.Decimal {
		return func(dst []byte, v *block.Vector, row int) []byte { return v.Decimals[row].Append(dst) }
	}
	bits := floatBits(k)
	if style.Flink {
		return func(dst []byte, v *block.Vector, row int) []byte { return AppendJavaFloat(dst, v.Floats[row], bits) }
	}
	return func(dst []byte, v *block.Vector, row int) []byte { return AppendFloat(dst, v.Floats[row], bits) }
}

func writingComma(write printFunc) printFunc {
	return func(dst []byte, v *block.Vector, row int) []byte {
		start := len(dst)
		dst = write(dst, v, row)
		if point := bytes.IndexByte(dst[start:], '.'); point >= 0 {
			dst[start+point] = ','
		}
		return dst
	}
}

// nestedPrinter writes [a, b] for an ARRAY, and {name: a, other: b} for a MAP or ROW.
func nestedPrinter(t types.Type, style Style) printFunc {
	form := nestedForm{brackets: "{}", afterKey: ": ", namesFields: true}
	return form.printer(t, func(part types.Type) printFunc { return Printer(part, style) })
}

// SQLPrinter is Printer for the text that Flink SQL's CAST gives: TRUE, 1.0E10, {a=1} for a MAP, (1, a) for a ROW,
// BYTES read as UTF-8, and a timestamp on the local clock with all its declared digits.
func SQLPrinter(t types.Type, zone *chrono.Zone) func(dst []byte, v *block.Vector, row int) []byte {
	switch {
	case t.Kind == types.Boolean:
		words := [...]string{"FALSE", "TRUE"}
		return func(dst []byte, v *block.Vector, row int) []byte { return append(dst, words[v.Ints[row]&1]...) }
	case t.Kind == types.Bytes:
		return func(dst []byte, v *block.Vector, row int) []byte {
			return append(dst, ValidText(v.Strings[row])...)
		}
	case t.Kind.IsTimestamp():
		return LayoutPrinter(t, chrono.Layout{Separator: ' ', Digits: t.Digits()}, zone)
	case t.Kind.IsNested():
		form := nestedForm{brackets: "{}", afterKey: "="}
		if t.Kind == types.Row {
			form.brackets = "()"
		}
		return form.printer(t, func(part types.Type) printFunc { return SQLPrinter(part, zone) })
	}
	return Printer(t, Style{Flink: true})
}

// nestedForm is how a MAP or ROW is written. An ARRAY is always [a, b].
type nestedForm struct {
	brackets, afterKey string
	namesFields        bool
}

func (f nestedForm) printer(t types.Type, partPrinter func(types.Type) printFunc) printFunc {
	writers := make([]printFunc, t.Arity())
	for i := range writers {
		writers[i] = partPrinter(t.Part(i))
	}
	if t.Kind == types.Array {
		f.brackets = "[]"
	}
	return func(dst []byte, v *block.Vector, row int) []byte {
		var part block.Cell
		dst = append(dst, f.brackets[0])
		for r, i := block.Read(v.Strings[row]), 0; r.More(); i++ {
			switch {
			case t.Kind == types.Map && i%2 == 1:
				dst = append(dst, f.afterKey...)
			case i > 0:
				dst = append(dst, ", "...)
			}
			if t.Kind == types.Row && f.namesFields {
				dst = append(append(dst, t.Fields()[i].Name...), f.afterKey...)
			}
			if value := part.Read(&r, t.Part(i).Kind); value.IsNull(0) {
				dst = append(dst, "NULL"...)
			} else {
				dst = writers[i%len(writers)](dst, value, 0)
			}
		}
		return append(dst, f.brackets[1])
	}
}

// InQuotes puts double quotes around what a printer writes, which must need no escapes.
func InQuotes(write printFunc) printFunc {
	return func(dst []byte, v *block.Vector, row int) []byte { return append(write(append(dst, '"'), v, row), '"') }
}

// QuotingNonFinite makes a printer of numbers write NaN and the infinities, which JSON lacks, as strings.
func QuotingNonFinite(write printFunc) printFunc {
	quote := InQuotes(write)
	return func(dst []byte, v *block.Vector, row int) []byte {
		if v.Class == block.Floats && !(math.Abs(v.Floats[row]) <= math.MaxFloat64) {
			return quote(dst, v, row)
		}
		return write(dst, v, row)
	}
}

// ValidText reads bytes as UTF-8, with U+FFFD for each that is not part of a character.
func ValidText(b string) string {
	if utf8.ValidString(b) {
		return b
	}
	return string([]rune(b))
}
