package datagen

import (
	"math/bits"
	"strconv"

	"github.com/beamcql/beamcql/internal/data/block"
	"github.com/beamcql/beamcql/internal/data/decimal"
	"github.com/beamcql/beamcql/internal/data/types"
)

// setField is setRandom as a Field directs it. number counts the generator's rows from 0.
func setField(v *block.Vector, row int, t types.Type, f Field, draw uint64, number, now int64) {
	switch {
	case fraction(mix(draw)) < f.NullRate:
		v.SetNull(row, true)
	case f.Sequence:
		setCount(v, row, t, f.Least+number)
	case !f.Ranged:
		setRandom(v, row, t, draw, now)
	case t.Kind.IsInteger():
		v.Ints[row] = between(f.Least, f.Most, draw)
	case t.Kind.IsTimestamp():
		v.Ints[row] = now - between(f.Least, f.Most, draw)
	case t.Kind.IsNumeric():
		setFraction(v, row, t, min(f.Low+fraction(draw)*(f.High-f.Low), f.High))
	default:
		v.Strings[row] = hexadecimal(between(f.Least, f.Most, draw), draw)
	}
}

// fraction returns a number from 0 up to 1.
func fraction(draw uint64) float64 { return float64(draw>>11) / (1 << 53) }

func between(least, most int64, draw uint64) int64 {
	if choices := uint64(most-least) + 1; choices != 0 { // 0 stands for every int64
		draw, _ = bits.Mul64(draw, choices)
	}
	return least + int64(draw)
}

func setCount(v *block.Vector, row int, t types.Type, n int64) {
	switch {
	case t.Kind.IsInteger():
		v.Ints[row] = n
	case t.Kind == types.Decimal:
		v.Decimals[row] = decimal.New(n, 0).Pad(int(t.Scale))
	case t.Kind.IsNumeric():
		setFraction(v, row, t, float64(n))
	default:
		v.Strings[row] = strconv.FormatInt(n, 10)
	}
}

func setFraction(v *block.Vector, row int, t types.Type, x float64) {
	switch t.Kind {
	case types.Float:
		v.Floats[row] = float64(float32(x))
	case types.Double:
		v.Floats[row] = x
	default:
		scale := int(t.Scale)
		if t.Precision == 0 {
			scale = 2
		}
		d, _ := decimal.Parse(strconv.FormatFloat(x, 'f', -1, 64)) // a Field's bounds keep it short
		v.Decimals[row] = d.Round(scale, decimal.Down).Pad(scale)
	}
}

func hexadecimal(length int64, draw uint64) string {
	text := make([]byte, length)
	for i := range text {
		if i%16 == 0 {
			draw = mix(draw + 1)
		}
		text[i] = "0123456789abcdef"[draw>>(i%16*4)&15]
	}
	return string(text)
}
