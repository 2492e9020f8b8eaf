// Package precise has the elementary functions to the last bit, as Java's nearly always are. Package math may be off by
// a few units in the last place, which shows when a result is printed.
//
// Each function reduces its argument by a table, and carries about 65 bits through a short series. For arguments that
// are not finite or are extreme, it gives what package math does.
package precise

import (
	"math"
	"sync"
)

var (
	one    = pair{hi: 1}
	ln2    = pair{0.6931471805599453, 2.3190468138462996e-17}
	ln10   = pair{2.302585092994046, -2.1707562233822494e-16}
	halfPi = pair{1.5707963267948966, 6.123233995736766e-17}
)

// steps is how many entries the tables have for each ln 2, or each radian.
const steps = 64

type tables struct{ exp, sin, cos [steps]pair }

var table = sync.OnceValue(func() *tables {
	t := &tables{}
	for i := range steps {
		fraction := pair{hi: float64(i) / steps}
		expTerm, term := one, one
		for n := range 30 { // Taylor's series
			signed := term
			if n%4 >= 2 {
				signed = term.neg()
			}
			if n%2 == 0 {
				t.cos[i] = t.cos[i].add(signed)
			} else {
				t.sin[i] = t.sin[i].add(signed)
			}
			t.exp[i] = t.exp[i].add(expTerm)
			factor := fraction.div(pair{hi: float64(n + 1)})
			expTerm, term = expTerm.mul(factor).mul(ln2), term.mul(factor)
		}
	}
	return t
})

// largestExponent bounds the x for which e^x, and its low part, are far from overflow and underflow.
const largestExponent = 650

func exp(x pair) pair {
	k := math.Round(x.hi * (steps / math.Ln2))
	r := x.add(ln2.mul(pair{hi: -k / steps}))
	h := r.hi
	tail := h * h * (1.0/2 + h*(1.0/6+h*(1.0/24+h*(1.0/120+h*(1.0/720+h/5040)))))
	power := table().exp[int(k)&(steps-1)].mul(one.add(r.add(pair{hi: tail})))
	scale := math.Float64frombits(uint64(1023+int(k)>>6) << 52)
	return pair{power.hi * scale, power.lo * scale}
}

// Exp returns e^x.
func Exp(x float64) float64 {
	if !(math.Abs(x) < largestExponent) {
		return math.Exp(x)
	}
	return exp(pair{hi: x}).hi
}

// log improves math's logarithm by a step of Newton's method. It reports false if that cannot be done.
func log(x float64) (pair, bool) {
	y := math.Log(x)
	if t := x - 1; math.Abs(t) < 1e-5 {
		return sum(t, t*t*(-1.0/2+t*(1.0/3-t/4))), true
	}
	if !(math.Abs(y) < largestExponent) {
		return pair{hi: y}, false
	}
	return sum(y, exp(pair{hi: -y}).mul(pair{hi: x}).add(one.neg()).hi), true
}

// Log returns the natural logarithm.
func Log(x float64) float64 {
	y, _ := log(x)
	return y.hi
}

// Log10 returns the logarithm to base 10.
func Log10(x float64) float64 {
	y, ok := log(x)
	if !ok {
		return math.Log10(x)
	}
	return y.div(ln10).hi
}

// Pow returns x^y.
func Pow(x, y float64) float64 {
	if y == 2 {
		return x * x
	}
	logarithm, ok := log(math.Abs(x))
	if !ok || !(math.Abs(y*logarithm.hi) < largestExponent) || x < 0 && y != math.Trunc(y) {
		return math.Pow(x, y)
	}
	power := exp(logarithm.mul(pair{hi: y})).hi
	if x < 0 && math.Mod(y, 2) != 0 {
		return -power
	}
	return power
}

// reducible reports whether sincos can take x.
func reducible(x float64) bool { return x != 0 && math.Abs(x) < 1e9 }

// turnBack returns an angle less some quarter turns.
func turnBack(x pair, quarters float64) pair {
	const halfPiTail = -1.4973849048591698e-33
	return x.add(product(-quarters, halfPi.hi)).add(product(-quarters, halfPi.lo)).add(pair{hi: -quarters * halfPiTail})
}

func sincos(x pair) (sin, cos pair) {
	quarters := math.Round(x.hi * (2 / math.Pi))
	r := turnBack(x, quarters)
	step := math.Round(r.hi * steps)
	sinStep, cosStep := table().sin[int(math.Abs(step))], table().cos[int(math.Abs(step))]
	if step < 0 {
		sinStep = sinStep.neg()
	}
	h := r.add(pair{hi: -step / steps})
	square := h.hi * h.hi
	sinH := h.add(pair{hi: -h.hi * square * (1.0/6 - square*(1.0/120-square/5040))})
	cosH := sum(1, -square*(1.0/2-square*(1.0/24-square*(1.0/720-square/40320))))
	sin = sinStep.mul(cosH).add(cosStep.mul(sinH))
	cos = cosStep.mul(cosH).add(sinStep.mul(sinH).neg())
	for range int64(quarters) & 3 {
		sin, cos = cos, sin.neg()
	}
	return sin, cos
}

// quarterSectors is how many sectors make a quarter turn.
const quarterSectors = 16

// sector has the sine and cosine of a multiple of π/32. The cosine is the sum of the nearest power of two and a rest.
type sector struct {
	sin               pair
	cosPower, cosRest float64
}

var sectors = sync.OnceValue(func() *[4 * quarterSectors]sector {
	var all [4 * quarterSectors]sector
	for first := range quarterSectors {
		sin, cos := sincos(halfPi.mul(pair{hi: float64(first) / quarterSectors}))
		for i := first; i < len(all); i += quarterSectors {
			fraction, exponent := math.Frexp(cos.hi)
			power := math.Ldexp(math.Round(2*fraction), exponent-1)
			all[i] = sector{sin, power, cos.add(pair{hi: -power}).hi}
			sin, cos = cos, sin.neg()
		}
	}
	return &all
})

// sine returns the sine of x plus some sectors. It rounds where Java does on x86-64, and so gives the same last bit.
func sine(x float64, ahead int) float64 {
	n := math.Round(x * (2 * quarterSectors / math.Pi))
	reduced := turnBack(pair{hi: x}, n/quarterSectors)
	s := &sectors()[(int64(n)+int64(ahead))&(4*quarterSectors-1)]
	r, r2, cos := reduced.hi, reduced.hi*reduced.hi, s.cosPower+s.cosRest
	series := s.sin.hi*r2*(-1.0/2+r2*(1.0/24+r2*(-1.0/720+r2/40320))) +
		cos*r*r2*(-1.0/6+r2*(1.0/120+r2*(-1.0/5040+r2/362880)))
	correction := s.sin.lo + reduced.lo*(cos-s.sin.hi*r)
	high := sum(s.sin.hi, s.cosPower*r)
	total := sum(high.hi, float64(s.cosRest*r)) // The conversion forbids a fused multiply-add.
	return total.hi + (correction + high.lo + total.lo + series)
}

// Sin returns the sine of an angle in radians.
func Sin(x float64) float64 {
	if !reducible(x) {
		return math.Sin(x)
	}
	return sine(x, 0)
}

// Cos returns the cosine.
func Cos(x float64) float64 {
	if !reducible(x) {
		return math.Cos(x)
	}
	return sine(x, quarterSectors)
}

// Tan returns the tangent.
func Tan(x float64) float64 {
	if !reducible(x) {
		return math.Tan(x)
	}
	sin, cos := sincos(pair{hi: x})
	return sin.div(cos).hi
}

// angle improves math's angle of a point by a step of Newton's method.
func angle(y, x pair) float64 {
	first := math.Atan2(y.hi, x.hi)
	size := math.Abs(x.hi) + math.Abs(y.hi)
	if !reducible(first) || !(1e-200 < size && size < 1e200) {
		return first
	}
	sin, cos := sincos(pair{hi: first})
	return first + y.mul(cos).add(x.mul(sin).neg()).hi/(x.hi*cos.hi+y.hi*sin.hi)
}

// Atan2 returns the angle of the point (x, y).
func Atan2(y, x float64) float64 { return angle(pair{hi: y}, pair{hi: x}) }

// otherLeg returns the square root of 1 - x².
func otherLeg(x float64) pair { return one.add(product(x, -x)).sqrt() }

// Asin returns the angle whose sine is x.
func Asin(x float64) float64 {
	if !(math.Abs(x) < 1) {
		return math.Asin(x)
	}
	return angle(pair{hi: x}, otherLeg(x))
}

// Acos returns the angle whose cosine is x.
func Acos(x float64) float64 {
	if !(math.Abs(x) < 1) {
		return math.Acos(x)
	}
	return angle(otherLeg(x), pair{hi: x})
}

// The hyperbolic functions follow from e^x - 1 in plain floats, as Java's do, and so share its rounding.

// negligible is the x from which e^-x adds nothing to e^x.
const negligible = 22

// Sinh returns the hyperbolic sine.
func Sinh(x float64) float64 {
	size := math.Abs(x)
	t := math.Expm1(size)
	switch {
	case size < 1:
		return math.Copysign(2*t-t*t/(t+1), x) / 2
	case size < negligible:
		return math.Copysign(t+t/(t+1), x) / 2
	}
	return math.Copysign(Cosh(x), x)
}

// Cosh returns the hyperbolic cosine.
func Cosh(x float64) float64 {
	size := math.Abs(x)
	switch {
	case size < math.Ln2/2:
		t := math.Expm1(size)
		return 1 + t*t/(2*(1+t))
	case size < largestExponent:
		t := Exp(size)
		return t/2 + 0.5/t
	}
	return math.Cosh(x)
}

// Tanh returns the hyperbolic tangent.
func Tanh(x float64) float64 {
	size := math.Abs(x)
	if size < 1 {
		t := math.Expm1(-2 * size)
		return math.Copysign(-t/(t+2), x)
	}
	return math.Copysign(1-2/(math.Expm1(2*size)+2), x)
}
