// Package decimal is exact decimal arithmetic: math/big, behind a fast path for coefficients that fit 64 bits.
package decimal

import (
	"cmp"
	"math"
	"math/big"
	"math/bits"
)

// MaxDigits is the most digits, and the largest scale, of a value that Fits.
const MaxDigits = 1000

// quotientScale is the scale at which a quotient that does not end is rounded.
const quotientScale = 18

// Decimal is coefficient × 10^-scale, with a scale of zero or more. It is immutable, and its zero value is 0.
type Decimal struct {
	small int64
	large *big.Int // set only if the coefficient does not fit small, or is math.MinInt64
	scale int32
}

var powersOfTen = func() (p [19]int64) {
	p[0] = 1
	for i := 1; i < len(p); i++ {
		p[i] = 10 * p[i-1]
	}
	return p
}()

// bigPowersOfTen covers the products of SQL's widest decimals, which have 38 digits.
var bigPowersOfTen = func() (p [80]*big.Int) {
	p[0] = big.NewInt(1)
	for i := 1; i < len(p); i++ {
		p[i] = new(big.Int).Mul(p[i-1], big.NewInt(10))
	}
	return p
}()

// bigPowerOfTen returns 10^n, which the caller must not change.
func bigPowerOfTen(n int) *big.Int {
	if n < len(bigPowersOfTen) {
		return bigPowersOfTen[n]
	}
	return new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(n)), nil)
}

// New returns coefficient × 10^-scale.
func New(coefficient int64, scale int) Decimal {
	if scale < 0 || coefficient == math.MinInt64 {
		return fromBig(big.NewInt(coefficient), scale)
	}
	return Decimal{small: coefficient, scale: int32(scale)}
}

func fromBig(coefficient *big.Int, scale int) Decimal {
	if scale < 0 {
		coefficient, scale = new(big.Int).Mul(coefficient, bigPowerOfTen(-scale)), 0
	}
	if coefficient.BitLen() < 64 {
		return Decimal{small: coefficient.Int64(), scale: int32(scale)}
	}
	return Decimal{large: coefficient, scale: int32(scale)}
}

func (d Decimal) big() *big.Int {
	if d.large != nil {
		return d.large
	}
	return big.NewInt(d.small)
}

// Scale returns the number of digits after the point.
func (d Decimal) Scale() int { return int(d.scale) }

// Coefficient returns the unscaled value, if it fits 64 bits.
func (d Decimal) Coefficient() (int64, bool) { return d.small, d.large == nil }

// Sign returns -1, 0 or 1.
func (d Decimal) Sign() int {
	if d.large != nil {
		return d.large.Sign()
	}
	return cmp.Compare(d.small, 0)
}

// Fits reports whether d is within MaxDigits. Operations never fail; their callers check the result.
func (d Decimal) Fits() bool { return d.scale <= MaxDigits && d.within(MaxDigits) }

// within reports whether the coefficient has at most n digits.
func (d Decimal) within(n int) bool {
	if d.large == nil {
		return n >= len(powersOfTen) || max(d.small, -d.small) < powersOfTen[n]
	}
	return d.large.BitLen() <= 3*n || d.large.CmpAbs(bigPowerOfTen(n)) < 0
}

// To rounds d half up to DECIMAL(precision, scale) and reports whether it fits.
func (d Decimal) To(precision, scale int) (Decimal, bool) {
	d = d.Round(scale, HalfUp)
	return d, d.within(precision)
}

// Neg returns -d.
func (d Decimal) Neg() Decimal {
	if d.large != nil {
		return Decimal{large: new(big.Int).Neg(d.large), scale: d.scale}
	}
	return Decimal{small: -d.small, scale: d.scale}
}

func multiply(a, b int64) (int64, bool) {
	high, low := bits.Mul64(uint64(max(a, -a)), uint64(max(b, -b)))
	return a * b, high == 0 && low <= math.MaxInt64
}

// Pad returns d with its scale raised to at least scale.
func (d Decimal) Pad(scale int) Decimal {
	shift := scale - int(d.scale)
	if shift <= 0 {
		return d
	}
	if d.large == nil && shift < len(powersOfTen) {
		if product, ok := multiply(d.small, powersOfTen[shift]); ok {
			return Decimal{small: product, scale: int32(scale)}
		}
	}
	return fromBig(new(big.Int).Mul(d.big(), bigPowerOfTen(shift)), scale)
}

// Trim removes trailing zeros from d's fraction, but keeps a scale of at least least.
func (d Decimal) Trim(least int) Decimal {
	for d.large != nil && d.Scale() > least {
		quotient, remainder := new(big.Int).QuoRem(d.large, big.NewInt(10), new(big.Int))
		if remainder.Sign() != 0 {
			return d
		}
		d = fromBig(quotient, d.Scale()-1)
	}
	for d.large == nil && d.Scale() > least && d.small%10 == 0 {
		d.small, d.scale = d.small/10, d.scale-1
	}
	return d
}

func align(a, b Decimal) (Decimal, Decimal) {
	if a.scale == b.scale {
		return a, b
	}
	return a.Pad(b.Scale()), b.Pad(a.Scale())
}

// Cmp compares by value, whatever the scales.
func (d Decimal) Cmp(e Decimal) int {
	d, e = align(d, e)
	if d.large == nil && e.large == nil {
		return cmp.Compare(d.small, e.small)
	}
	return d.big().Cmp(e.big())
}

// Add returns d + e at the larger scale.
func (d Decimal) Add(e Decimal) Decimal {
	d, e = align(d, e)
	if sum := d.small + e.small; d.large == nil && e.large == nil && (sum > d.small) == (e.small > 0) {
		return New(sum, d.Scale())
	}
	return fromBig(new(big.Int).Add(d.big(), e.big()), d.Scale())
}

// Sub returns d - e at the larger scale.
func (d Decimal) Sub(e Decimal) Decimal { return d.Add(e.Neg()) }

// Mul returns d × e at the sum of the scales.
func (d Decimal) Mul(e Decimal) Decimal {
	if product, ok := multiply(d.small, e.small); ok && d.large == nil && e.large == nil {
		return Decimal{small: product, scale: d.scale + e.scale}
	}
	return fromBig(new(big.Int).Mul(d.big(), e.big()), d.Scale()+e.Scale())
}

// Quo returns d / e: exact, at no less than d's scale, if it ends within 18 places, and else rounded half up to 18.
// e must not be zero.
func (d Decimal) Quo(e Decimal) Decimal {
	a, b := align(d, e)
	quotient, exact := divide(new(big.Int).Mul(a.big(), bigPowerOfTen(quotientScale)), b.big(), HalfUp)
	if exact {
		return fromBig(quotient, quotientScale).Trim(d.Scale()).Pad(d.Scale())
	}
	return fromBig(quotient, quotientScale)
}

// QuoRem returns the whole part of d / e, and the remainder, which has d's sign. e must not be zero.
func (d Decimal) QuoRem(e Decimal) (quotient, remainder Decimal) {
	d, e = align(d, e)
	if d.large == nil && e.large == nil {
		return New(d.small/e.small, 0), New(d.small%e.small, d.Scale())
	}
	q, r := new(big.Int).QuoRem(d.big(), e.big(), new(big.Int))
	return fromBig(q, 0), fromBig(r, d.Scale())
}

// Rounding is the direction in which digits are dropped.
type Rounding uint8

// The directions of rounding.
const (
	HalfUp Rounding = iota // to the nearest; halves away from zero
	Down                   // towards zero
	Floor
	Ceiling
)

// awayFromZero reports whether an inexact result with the given sign is rounded away from zero. half means that the
// dropped digits were half a unit or more.
func (r Rounding) awayFromZero(sign int, half bool) bool {
	return r == HalfUp && half || r == Floor && sign < 0 || r == Ceiling && sign > 0
}

func divide(a, b *big.Int, rounding Rounding) (quotient *big.Int, exact bool) {
	quotient, remainder := new(big.Int).QuoRem(a, b, new(big.Int))
	if remainder.Sign() == 0 {
		return quotient, true
	}
	sign := a.Sign() * b.Sign()
	if rounding.awayFromZero(sign, remainder.Lsh(remainder, 1).CmpAbs(b) >= 0) {
		quotient.Add(quotient, big.NewInt(int64(sign)))
	}
	return quotient, false
}

// Round returns d at exactly the given scale. A negative scale rounds to tens, hundreds and so on.
func (d Decimal) Round(scale int, rounding Rounding) Decimal {
	dropped := d.Scale() - scale
	if dropped <= 0 {
		return d.Pad(scale)
	}
	if d.large != nil || dropped >= len(powersOfTen) {
		quotient, _ := divide(d.big(), bigPowerOfTen(dropped), rounding)
		return fromBig(quotient, scale)
	}
	unit := powersOfTen[dropped]
	quotient, remainder := d.small/unit, d.small%unit
	if remainder != 0 && rounding.awayFromZero(d.Sign(), 2*max(remainder, -remainder) >= unit) {
		quotient += int64(d.Sign())
	}
	return New(quotient, scale)
}

// Int64 returns the whole part of d and reports whether it fits.
func (d Decimal) Int64() (int64, bool) {
	d = d.Round(0, Down)
	if d.large != nil {
		return d.large.Int64(), d.large.IsInt64()
	}
	return d.small, true
}

// QuoAt returns d / e, rounded half up to a scale. e must not be zero.
func (d Decimal) QuoAt(e Decimal, scale int) Decimal {
	shift := scale + e.Scale() - d.Scale()
	if d.large == nil && e.large == nil && 0 <= shift && shift < len(powersOfTen) {
		divisor := uint64(max(e.small, -e.small))
		high, low := bits.Mul64(uint64(max(d.small, -d.small)), uint64(powersOfTen[shift]))
		if high < divisor/4 { // the quotient is below 2^62
			quotient, remainder := bits.Div64(high, low, divisor)
			if 2*remainder >= divisor {
				quotient++
			}
			return New(int64(quotient)*int64(d.Sign()*e.Sign()), scale)
		}
	}
	dividend := new(big.Int).Mul(d.big(), bigPowerOfTen(max(shift, 0)))
	divisor := new(big.Int).Mul(e.big(), bigPowerOfTen(max(-shift, 0)))
	quotient, _ := divide(dividend, divisor, HalfUp)
	return fromBig(quotient, scale)
}

// Ratio returns the float64 that is nearest to d / e. e must not be zero.
func (d Decimal) Ratio(e Decimal) float64 {
	d, e = align(d, e)
	if d.large == nil && e.large == nil && max(d.small, -d.small, e.small, -e.small) < exactInFloat {
		return float64(d.small) / float64(e.small)
	}
	ratio, _ := new(big.Rat).SetFrac(d.big(), e.big()).Float64()
	return ratio
}
