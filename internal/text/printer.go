package text

import (
	"bytes"
	"strconv"

	"github.com/beamcql/beamcql/internal/block"
	"github.com/beamcql/beamcql/internal/chrono"
	"github.com/beamcql/beamcql/internal/types"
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
		return func(dst []byte, v *block.Vector, row int) []byte { return strconv.AppendInt(dst, v.Ints[row], 10) }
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
	case types.Array:
		return arrayPrinter(t.Elem, style)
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

func arrayPrinter(elem types.Kind, style Style) printFunc {
	write, class := Printer(elem.Type(), style), block.ClassOf(elem)
	return func(dst []byte, v *block.Vector, row int) []byte {
		elements := block.Elements(v.Strings[row], class)
		dst = append(dst, '[')
		for i := range elements.Len() {
			if i > 0 {
				dst = append(dst, ", "...)
			}
			if elements.IsNull(i) {
				dst = append(dst, "NULL"...)
			} else {
				dst = write(dst, elements, i)
			}
		}
		return append(dst, ']')
	}
}
