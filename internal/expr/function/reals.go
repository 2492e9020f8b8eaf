package function

import (
	"math"
	"math/rand/v2"

	"github.com/beamcql/beamcql/internal/data/chrono"
	"github.com/beamcql/beamcql/internal/data/decimal"
)

// realFunctions are the logarithmic, exponential and trigonometric functions, and those for random numbers.
var realFunctions = []*Function{
	{
		Name: "truncate", Usage: "truncate(x[, places])", Narrowing: Exact, Doc: "`x` without its digits beyond `places` after the point; by default 0.",
		Examples: []Example{{"truncate(-1.99)", "-1.0"}, {"truncate(4.35, 2)", "4.35"}, {"truncate(1.789BD, 1)", "1.7"}, {"truncate(1290, -2)", "1200"}},
		Overloads: []Overload{
			identity(tLong, tLong), total(tDouble, tDouble, func(f float64) float64 { return math.Trunc(f) + 0 }),
			unary(tDecimal, tDecimal, func(d decimal.Decimal) (decimal.Decimal, error) { return truncate(d, 0) }),
			binary(tLong, tInt, tLong, func(n, places int64) (int64, error) {
				return then(func(d decimal.Decimal) (decimal.Decimal, error) { return truncate(d, min(places, 0)) }, decimalToLong)(decimal.New(n, 0))
			}),
			binary(tDouble, tInt, tDouble, func(f float64, places int64) (float64, error) { return truncateFloat(f, 64, places) }),
			named("float_truncate", binary(tFloat, tInt, tFloat, func(f float64, places int64) (float64, error) {
				cut, err := truncateFloat(f, 32, places)
				return float64(float32(cut)), err
			})),
			binary(tDecimal, tInt, tDecimal, truncate),
		},
	},
	{
		Name: "log", Usage: "log([base,] x)", Doc: "The logarithm; by default the natural one. NULL where it is undefined.",
		Examples: []Example{{"log(2, 8)", "3.0"}, {"log(1)", "0.0"}, {"log(1, 5)", "NULL"}},
		Overloads: []Overload{
			defined(math.Log),
			binary(tDouble, tDouble, tDouble, func(base, x float64) (float64, error) {
				return orNull(math.Log(x)/math.Log(base)+0, x > 0 && base > 0 && base != 1)
			}),
		},
	},
	ofReal("log2", "The logarithm to base 2. NULL unless `x` is above 0.", math.Log2, Example{"log2(1024)", "10.0"}),
	ofReal("sin", "The sine of an angle in radians.", math.Sin, Example{"sin(pi() / 2)", "1.0"}),
	ofReal("cos", "The cosine.", math.Cos, Example{"cos(pi())", "-1.0"}),
	ofReal("tan", "The tangent.", math.Tan, Example{"round(tan(pi() / 4), 9)", "1.0"}),
	ofReal("cot", "The cotangent. NULL at 0.", func(x float64) float64 { return 1 / math.Tan(x) }, Example{"cot(0)", "NULL"}),
	ofReal("asin", "The angle whose sine is `x`. NULL outside -1 to 1.", math.Asin, Example{"degrees(asin(1))", "90.0"}),
	ofReal("acos", "The angle whose cosine is `x`. NULL outside -1 to 1.", math.Acos, Example{"acos(2)", "NULL"}),
	ofReal("atan", "The angle whose tangent is `x`.", math.Atan, Example{"degrees(atan(1))", "45.0"}),
	{
		Name: "atan2", Usage: "atan2(y, x)", Doc: "The angle of the point (`x`, `y`), from -π to π.", Examples: []Example{{"degrees(atan2(1, -1))", "135.0"}},
		Overloads: []Overload{safe(binary(tDouble, tDouble, tDouble, func(y, x float64) (float64, error) { return math.Atan2(y, x) + 0, nil }))},
	},
	growing("sinh", "The hyperbolic sine.", math.Sinh, Example{"round(sinh(1), 3)", "1.175"}),
	growing("cosh", "The hyperbolic cosine.", math.Cosh, Example{"cosh(0)", "1.0"}),
	ofReal("tanh", "The hyperbolic tangent.", math.Tanh, Example{"tanh(100)", "1.0"}),
	growing("degrees", "Radians as degrees.", func(x float64) float64 { return x * (180 / math.Pi) }, Example{"degrees(pi())", "180.0"}),
	ofReal("radians", "Degrees as radians.", func(x float64) float64 { return x * (math.Pi / 180) }, Example{"radians(180) = pi()", "true"}),
	{
		Name: "e", CEL: "euler", Usage: "e()", Doc: "The base of the natural logarithm.", Examples: []Example{{"ln(e())", "1.0"}},
		Overloads: []Overload{nullary(tDouble, func() float64 { return math.E })},
	},
	{
		Name: "pi", Usage: "pi()", Doc: "π.", Examples: []Example{{"pi()", "3.141592653589793"}},
		Overloads: []Overload{nullary(tDouble, func() float64 { return math.Pi })},
	},
	{
		Name: "rand", Usage: "rand([seed])",
		Doc:      "A random DOUBLE from 0 up to 1, another for each row and each run. With a seed, each worker draws Java's sequence for it.",
		Examples: []Example{{"floor(rand())", "0.0"}, {"rand(1)", "0.7308781907032909"}},
		Overloads: []Overload{random(tDouble, rand.Float64), volatile(perSite(func(*chrono.Zone) Overload {
			var r javaRandom
			return total(tLong, tDouble, func(seed int64) float64 { return float64(r.next(seed, 26)<<27+r.next(seed, 27)) / (1 << 53) })
		}))},
	},
	{
		Name: "rand_integer", Usage: "rand_integer([seed,] n)", Doc: "A random INT from 0 up to `n`. NULL unless `n` is above 0.", Examples: []Example{{"rand_integer(1)", "0"}},
		Overloads: []Overload{
			volatile(safe(unary(tInt, tInt, func(n int64) (int64, error) { return orNull(rand.Int64N(max(n, 1)), n > 0) }))),
			volatile(perSite(func(*chrono.Zone) Overload {
				var r javaRandom
				return binary(tLong, tInt, tInt, func(seed, n int64) (int64, error) { return orNull(r.below(seed, max(n, 1)), n > 0) })
			})),
		},
	},
}

// javaRandom is the linear congruential generator that java.util.Random specifies. Its first use seeds it.
type javaRandom struct {
	state  int64
	seeded bool
}

func (r *javaRandom) next(seed int64, bits int) int64 {
	const multiplier, mask = 0x5DEECE66D, 1<<48 - 1
	if !r.seeded {
		r.state, r.seeded = seed^multiplier, true
	}
	r.state = (r.state*multiplier + 11) & mask
	return r.state >> (48 - bits)
}

func (r *javaRandom) below(seed, bound int64) int64 {
	for {
		switch n := r.next(seed, 31); {
		case bound&(bound-1) == 0:
			return bound * n >> 31
		case n-n%bound+bound <= 1<<31: // else n is in the last, partial run of remainders
			return n % bound
		}
	}
}

// defined returns an overload that is NULL where f has no finite value.
func defined(f func(float64) float64) Overload {
	return safe(unary(tDouble, tDouble, func(x float64) (float64, error) {
		y := f(x) + 0 // adding 0 turns -0 into 0
		return orNull(y, !math.IsNaN(y) && !math.IsInf(y, 0))
	}))
}

func ofReal(name, doc string, f func(float64) float64, example Example) *Function {
	return &Function{Name: name, Usage: name + "(x)", Doc: doc, Examples: []Example{example}, Overloads: []Overload{defined(f)}}
}

// growing is like ofReal, for a function such as exp that is defined everywhere but can overflow a DOUBLE, which is a
// failure.
func growing(name, doc string, f func(float64) float64, example Example) *Function {
	function := ofReal(name, doc, f, example)
	function.Overloads = []Overload{unary(tDouble, tDouble, func(x float64) (float64, error) { return noOverflow(f(x), x, 0) })}
	return function
}

func truncate(d decimal.Decimal, places int64) (decimal.Decimal, error) {
	rounding := decimal.Floor
	if d.Sign() < 0 {
		rounding = decimal.Ceiling
	}
	return FitDecimal(d.Round(int(min(max(places, -decimal.MaxDigits), int64(d.Scale()))), rounding))
}

// truncateFloat truncates the decimal digits that f prints, rather than its binary value, so 4.35 does not become
// 4.34.
func truncateFloat(f float64, bits int, places int64) (float64, error) {
	if !isFinite(f) {
		return f, nil
	}
	d, err := floatToDecimal(f, bits)
	if err == nil {
		d, err = truncate(d, places)
	}
	return d.Float64() + 0, err
}
