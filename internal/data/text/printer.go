package text

import (
	"bytes"
	"encoding/base64"
	"strconv"

	"github.com/beamcql/beamcql/internal/data/block"
	"github.com/beamcql/beamcql/internal/data/chrono"
	"github.com/beamcql/beamcql/internal/data/types"
)

type printFunc = func(dst []byte, v *block.Vector, row int) []byte

// Printer returns a function that appends the text of a row of type t. The row must not be NULL.
// The function is safe for concurrent use.
func Printer(t types.Type, style Style) func(dst []byte, v *block.Vector, row int) []byte {
	switch t.Kind {
	case types.String:
		return func(dst []byte, v *block.Vector, row int) []byte { return append(dst, v.Strings[row]...) }
	case types.Boolean:
		return func(dst []byte, v *block.Vector, row int) []byte { return strconv.AppendBool(dst, v.Ints[row] != 0) }
	case types.Int, types.Long:
		return func(dst []byte, v *block.Vector, row int) []byte { return AppendInt(dst, v.Ints[row]) }
	case types.Float, types.Double, types.Decimal:
		if style.DecimalComma {
			return writingComma(fractionPrinter(t.Kind))
		}
		return fractionPrinter(t.Kind)
	case types.Date:
		if pattern := style.Date; pattern != nil {
			return func(dst []byte, v *block.Vector, row int) []byte {
				return pattern.Append(dst, v.Ints[row]*chrono.MillisPerDay, utc)
			}
		}
		return func(dst []byte, v *block.Vector, row int) []byte { return chrono.AppendDate(dst, v.Ints[row]) }
	case types.Time:
		return func(dst []byte, v *block.Vector, row int) []byte { return chrono.AppendTime(dst, v.Ints[row]) }
	case types.Timestamp:
		zone, write := style.zone(), chrono.AppendTimestamp
		if style.Timestamp != nil {
			write = style.Timestamp.Append
		}
		return func(dst []byte, v *block.Vector, row int) []byte { return write(dst, v.Ints[row], zone) }
	case types.Bytes:
		return func(dst []byte, v *block.Vector, row int) []byte {
			return base64.StdEncoding.AppendEncode(dst, []byte(v.Strings[row]))
		}
	case types.Array, types.Map, types.Row:
		return nestedPrinter(t, style)
	}
	return func(dst []byte, _ *block.Vector, _ int) []byte { return append(dst, "NULL"...) }
}

func fractionPrinter(k types.Kind) printFunc {
	if k == types.Decimal {
		return func(dst []byte, v *block.Vector, row int) []byte { return v.Decimals[row].Append(dst) }
	}
	bits := floatBits(k)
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
	writers, brackets := make([]printFunc, t.Arity()), "{}"
	for i := range writers {
		writers[i] = Printer(t.Part(i), style)
	}
	if t.Kind == types.Array {
		brackets = "[]"
	}
	return func(dst []byte, v *block.Vector, row int) []byte {
		var part block.Cell
		dst = append(dst, brackets[0])
		for r, i := block.Read(v.Strings[row]), 0; r.More(); i++ {
			switch {
			case t.Kind == types.Map && i%2 == 1:
				dst = append(dst, ": "...)
			case i > 0:
				dst = append(dst, ", "...)
			}
			if t.Kind == types.Row {
				dst = append(append(dst, t.Fields()[i].Name...), ": "...)
			}
			if value := part.Read(&r, t.Part(i).Kind); value.IsNull(0) {
				dst = append(dst, "NULL"...)
			} else {
				dst = writers[i%len(writers)](dst, value, 0)
			}
		}
		return append(dst, brackets[1])
	}
}
