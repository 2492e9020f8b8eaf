package decimal

import (
	"math/big"
	"slices"
	"strconv"
	"strings"
)

// Parse reads [sign] digits [. digits] [e [sign] digits]. It reports false for other text and for a value past MaxDigits.
func Parse(text string) (Decimal, bool) {
	d, ok := parse(text)
	return d, ok && d.Fits()
}

func parse(text string) (Decimal, bool) {
	negative := strings.HasPrefix(text, "-")
	if negative || strings.HasPrefix(text, "+") {
		text = text[1:]
	}
	var coefficient int64
	digits, point, exponent := 0, -1, 0
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case '0' <= c && c <= '9':
			coefficient = 10*coefficient + int64(c-'0')
			digits++
		case c == '.' && point < 0:
			point = digits
		case c == 'e' || c == 'E':
			var err error
			exponent, err = strconv.Atoi(text[i+1:])
			if err != nil || exponent > 2*MaxDigits || exponent < -2*MaxDigits {
				return Decimal{}, false
			}
			text = text[:i]
		default:
			return Decimal{}, false
		}
	}
	if digits == 0 || digits > 2*MaxDigits {
		return Decimal{}, false
	}
	scale := -exponent
	if point >= 0 {
		scale += digits - point
	}
	var d Decimal
	if digits < len(powersOfTen) {
		d = New(coefficient, scale)
	} else {
		large, _ := new(big.Int).SetString(strings.Replace(text, ".", "", 1), 10)
		d = fromBig(large, scale)
	}
	if negative {
		d = d.Neg()
	}
	return d, true
}

// FromDigits returns digits × 10^-scale, whatever its size. digits holds only 0 to 9.
func FromDigits(digits string, scale int) Decimal {
	if small, err := strconv.ParseInt(digits, 10, 64); err == nil {
		return New(small, scale)
	}
	if large, ok := new(big.Int).SetString(digits, 10); ok {
		return fromBig(large, scale)
	}
	return Decimal{}
}

// AppendDigits appends the coefficient without its sign.
func (d Decimal) AppendDigits(dst []byte) []byte {
	if d.large != nil {
		return new(big.Int).Abs(d.large).Append(dst, 10)
	}
	return strconv.AppendInt(dst, max(d.small, -d.small), 10)
}

// Append appends d with every digit of its scale and no exponent.
func (d Decimal) Append(dst []byte) []byte {
	if d.Sign() < 0 {
		dst = append(dst, '-')
	}
	start := len(dst)
	dst = d.AppendDigits(dst)
	if d.scale == 0 {
		return dst
	}
	for len(dst)-start <= d.Scale() {
		dst = slices.Insert(dst, start, '0')
	}
	return slices.Insert(dst, len(dst)-d.Scale(), '.')
}

func (d Decimal) String() string { return string(d.Append(nil)) }

// exactInFloat bounds the integers that a float64 holds exactly.
const exactInFloat = 1 << 53

// Float64 returns the nearest float64, which is infinite if d is beyond their range.
func (d Decimal) Float64() float64 {
	if d.large == nil && max(d.small, -d.small) < exactInFloat && d.Scale() < len(powersOfTen) {
		return float64(d.small) / float64(powersOfTen[d.scale])
	}
	f, _ := strconv.ParseFloat(d.String(), 64) // the only error is ErrRange, with an infinite f
	return f
}
