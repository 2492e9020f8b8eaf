package function

import (
	"fmt"
	"math"

	"github.com/beamcql/beamcql/internal/data/decimal"
)

var numbers = []*Function{
	{
		Name: "abs", Usage: "abs(x)", Doc: "`x` without its sign, in its own type.", Narrowing: Checked,
		Examples: []Example{{"abs(-3)", "3"}, {"abs(-1.50BD)", "1.50"}},
		Overloads: []Overload{
			unary(tLong, tLong, func(n int64) (int64, error) {
				if n < 0 {
					return subtractLongs(0, n)
				}
				return n, nil
			}),
			total(tDouble, tDouble, math.Abs),
			total(tDecimal, tDecimal, func(d decimal.Decimal) decimal.Decimal {
				if d.Sign() < 0 {
					return d.Neg()
				}
				return d
			}),
		},
	},
	{
		Name: "sign", Usage: "sign(x)", Doc: "-1, 0 or 1, in the type of `x`.", Narrowing: Exact,
		Examples: []Example{{"sign(-7)", "-1"}, {"sign(0.2)", "1.0"}},
		Overloads: []Overload{
			total(tLong, tLong, func(n int64) int64 { return truth(n > 0) - truth(n < 0) }),
			total(tDouble, tDouble, signOf),
			total(tDecimal, tDecimal, func(d decimal.Decimal) decimal.Decimal { return decimal.New(int64(d.Sign()), 0) }),
		},
	},
	{
		Name: "round", Usage: "round(x[, places])", Narrowing: Checked,
		Doc:      "`x` rounded to `places` after the point (0 by default), halves away from zero. A FLOAT or DOUBLE rounds as it prints.",
		Examples: []Example{{"round(2.5)", "3.0"}, {"round(1.005, 2)", "1.01"}, {"round(1250, -2)", "1300"}, {"round(1.5BD, 3)", "1.500"}},
		Overloads: append(wholeNumber(math.Round, decimal.HalfUp),
			binary(tLong, tInt, tLong, func(n, places int64) (int64, error) {
				rounded, err := roundDecimal(decimal.New(n, 0), min(places, 0))
				if err != nil {
					return 0, err
				}
				return decimalToLong(rounded)
			}),
			binary(tDouble, tInt, tDouble, func(f float64, places int64) (float64, error) { return roundFloat(f, 64, places) }),
			named("float_round", binary(tFloat, tInt, tFloat, func(f float64, places int64) (float64, error) {
				rounded, err := roundFloat(f, 32, places)
				if err != nil {
					return 0, err
				}
				return doubleToFloat(rounded)
			})),
			binary(tDecimal, tInt, tDecimal, roundDecimal),
		),
	},
	{
		Name: "floor", Usage: "floor(x)", Doc: "The largest whole number not above `x`, in its type.", Narrowing: Exact,
		Examples:  []Example{{"floor(-1.5)", "-2.0"}, {"floor(1.9BD)", "1"}},
		Overloads: wholeNumber(math.Floor, decimal.Floor),
	},
	{
		Name: "ceil", Aliases: []string{"ceiling"}, Usage: "ceil(x)", Narrowing: Exact,
		Doc:       "The smallest whole number not below `x`, in its type.",
		Examples:  []Example{{"ceil(1.2)", "2.0"}, {"ceil(-1.9BD)", "-1"}},
		Overloads: wholeNumber(math.Ceil, decimal.Ceiling),
	},
	{
		Name: "mod", Aliases: []string{"%"}, Usage: "mod(a, b)", Narrowing: Exact,
		Doc:      "`a % b`: the remainder, with the sign of `a`. NULL if `b` is 0.",
		Examples: []Example{{"mod(-7, 2)", "-1"}, {"mod(7, 0)", "NULL"}, {"mod(7.5BD, 2)", "1.5"}},
		Overloads: allSafe([]Overload{
			binary(tLong, tLong, tLong, func(a, b int64) (int64, error) {
				if b == 0 {
					return 0, ErrNull
				}
				return a % b, nil
			}),
			binary(tDouble, tDouble, tDouble, func(a, b float64) (float64, error) { return orNull(math.Mod(a, b), b != 0) }),
			dividing(tDecimal, func(a, b decimal.Decimal) (decimal.Decimal, error) {
				_, remainder := a.QuoRem(b)
				return remainder, nil
			}),
		}),
	},
	{
		Name: "power", Aliases: []string{"pow"}, Usage: "power(x, y)", Doc: "`x` to the power `y`, as a DOUBLE. NULL where that is undefined.",
		Examples: []Example{{"power(2, 10)", "1024.0"}, {"power(-1, 0.5)", "NULL"}},
		Overloads: []Overload{binary(tDouble, tDouble, tDouble, func(x, y float64) (float64, error) {
			result := math.Pow(x, y)
			if math.IsNaN(result) || x == 0 && y < 0 {
				return 0, ErrNull
			}
			return noOverflow(result, x, y)
		})},
	},
	{
		Name: "sqrt", Usage: "sqrt(x)", Doc: "The square root, as a DOUBLE. NULL below 0.",
		Examples:  []Example{{"sqrt(2.25)", "1.5"}, {"sqrt(-1)", "NULL"}},
		Overloads: []Overload{unary(tDouble, tDouble, func(x float64) (float64, error) { return orNull(math.Sqrt(x), x >= 0) })},
	},
	{
		Name: "exp", Usage: "exp(x)", Doc: "e to the power `x`.",
		Examples:  []Example{{"exp(0)", "1.0"}},
		Overloads: []Overload{unary(tDouble, tDouble, func(x float64) (float64, error) { return noOverflow(math.Exp(x), x, 0) })},
	},
	{
		Name: "ln", Usage: "ln(x)", Doc: "The natural logarithm. NULL unless `x` is above 0.",
		Examples:  []Example{{"ln(1)", "0.0"}, {"ln(0)", "NULL"}},
		Overloads: []Overload{unary(tDouble, tDouble, func(x float64) (float64, error) { return orNull(math.Log(x), x > 0) })},
	},
	{
		Name: "log10", Usage: "log10(x)", Doc: "The logarithm to base 10. NULL unless `x` is above 0.",
		Examples:  []Example{{"log10(1000)", "3.0"}},
		Overloads: []Overload{unary(tDouble, tDouble, log10)},
	},
}

func signOf(f float64) float64 {
	if math.IsNaN(f) {
		return f
	}
	return float64(truth(f > 0) - truth(f < 0))
}

// wholeNumber returns the overloads that round to a whole number.
func wholeNumber(round func(float64) float64, rounding decimal.Rounding) []Overload {
	return []Overload{
		identity(tLong, tLong),
		total(tDouble, tDouble, func(f float64) float64 { return round(f) + 0 }), // adding 0 turns -0 into 0
		unary(tDecimal, tDecimal, func(d decimal.Decimal) (decimal.Decimal, error) { return FitDecimal(d.Round(0, rounding)) }),
	}
}

func roundDecimal(d decimal.Decimal, places int64) (decimal.Decimal, error) {
	if places > decimal.MaxDigits || places < -decimal.MaxDigits {
		return d, fmt.Errorf("cannot round to %d places", places)
	}
	return FitDecimal(d.Round(int(places), decimal.HalfUp))
}

func roundFloat(f float64, bits int, places int64) (float64, error) {
	if !isFinite(f) {
		return f, nil
	}
	d, err := floatToDecimal(f, bits)
	if err != nil || places >= int64(d.Scale()) {
		return f, err
	}
	if d, err = roundDecimal(d, places); err != nil {
		return 0, err
	}
	return Finite(d.Float64())
}

// log10 is exact for powers of ten, which math.Log10 is not.
func log10(x float64) (float64, error) {
	if x <= 0 {
		return 0, ErrNull
	}
	result := math.Log10(x)
	if whole := math.Round(result); math.Pow10(int(whole)) == x {
		return whole, nil
	}
	return result, nil
}
