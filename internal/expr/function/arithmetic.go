package function

import (
	"errors"
	"fmt"
	"math"
	"math/bits"

	"github.com/beamcql/beamcql/internal/data/decimal"
)

var arithmetic = []*Function{
	{Name: "+", CEL: "_+_", Narrowing: Checked, Overloads: []Overload{
		binary(tLong, tLong, tLong, addLongs),
		floating(func(a, b float64) float64 { return a + b }),
		exact(decimal.Decimal.Add),
	}},
	{Name: "-", CEL: "_-_", Narrowing: Checked, Overloads: []Overload{
		binary(tLong, tLong, tLong, subtractLongs),
		floating(func(a, b float64) float64 { return a - b }),
		exact(decimal.Decimal.Sub),
	}},
	{Name: "*", CEL: "_*_", Narrowing: Checked, Overloads: []Overload{
		binary(tLong, tLong, tLong, multiplyLongs),
		floating(func(a, b float64) float64 { return a * b }),
		exact(decimal.Decimal.Mul),
	}},
	{Name: "/", CEL: "div", Narrowing: Checked, Overloads: []Overload{
		binary(tLong, tLong, tLong, divideLongs),
		binary(tDouble, tDouble, tDouble, divideDoubles),
		dividing(tDecimal, func(a, b decimal.Decimal) (decimal.Decimal, error) { return FitDecimal(a.Quo(b)) }),
	}},
	{Name: "div", CEL: "intdiv", Narrowing: Checked, Overloads: []Overload{
		binary(tLong, tLong, tLong, divideLongs),
		binary(tDouble, tDouble, tLong, func(a, b float64) (int64, error) {
			quotient, err := divideDoubles(a, b)
			if err != nil {
				return 0, err
			}
			return doubleToLong(quotient)
		}),
		dividing(tLong, func(a, b decimal.Decimal) (int64, error) {
			quotient, _ := a.QuoRem(b)
			return decimalToLong(quotient)
		}),
	}},
	{Name: "negate", CEL: "-_", Narrowing: Checked, Overloads: []Overload{
		unary(tLong, tLong, func(n int64) (int64, error) { return subtractLongs(0, n) }),
		total(tDouble, tDouble, func(f float64) float64 { return -f }),
		total(tDecimal, tDecimal, decimal.Decimal.Neg),
	}},
	bitwise("&", "bitand", func(a, b int64) int64 { return a & b }),
	bitwise("|", "bitor", func(a, b int64) int64 { return a | b }),
	bitwise("^", "bitxor", func(a, b int64) int64 { return a ^ b }),
	{Name: "~", CEL: "bitnot", Narrowing: Exact, Overloads: []Overload{total(tLong, tLong, func(n int64) int64 { return ^n })}},
	{Name: "finite", Overloads: []Overload{unary(tDouble, tDouble, Finite)}},
}

func floating(f func(a, b float64) float64) Overload {
	o := binary(tDouble, tDouble, tDouble, func(a, b float64) (float64, error) { return f(a, b), nil })
	o.Unbounded = true
	return o
}

func exact(f func(a, b decimal.Decimal) decimal.Decimal) Overload {
	return binary(tDecimal, tDecimal, tDecimal, func(a, b decimal.Decimal) (decimal.Decimal, error) { return FitDecimal(f(a, b)) })
}

// dividing returns an overload on DECIMALs that is NULL for a zero divisor.
func dividing[R int64 | decimal.Decimal](r param[R], f func(a, b decimal.Decimal) (R, error)) Overload {
	return binary(tDecimal, tDecimal, r, func(a, b decimal.Decimal) (none R, err error) {
		if b.Sign() == 0 {
			return none, ErrNull
		}
		return f(a, b)
	})
}

func bitwise(name, cel string, f func(a, b int64) int64) *Function {
	return &Function{Name: name, CEL: cel, Narrowing: Exact, Overloads: []Overload{
		safe(binary(tLong, tLong, tLong, func(a, b int64) (int64, error) { return f(a, b), nil })),
	}}
}

func overflow(a int64, op string, b int64) error {
	return fmt.Errorf("%d %s %d does not fit LONG", a, op, b)
}

func addLongs(a, b int64) (int64, error) {
	if sum := a + b; (sum > a) == (b > 0) {
		return sum, nil
	}
	return 0, overflow(a, "+", b)
}

func subtractLongs(a, b int64) (int64, error) {
	if difference := a - b; (difference < a) == (b > 0) {
		return difference, nil
	}
	return 0, overflow(a, "-", b)
}

func multiplyLongs(a, b int64) (int64, error) {
	high, low := bits.Mul64(uint64(a), uint64(b))
	if signedHigh := int64(high) - a>>63&b - b>>63&a; signedHigh != int64(low)>>63 {
		return 0, overflow(a, "*", b)
	}
	return int64(low), nil
}

func divideLongs(a, b int64) (int64, error) {
	switch {
	case b == 0:
		return 0, ErrNull
	case a == math.MinInt64 && b == -1:
		return 0, overflow(a, "/", b)
	}
	return a / b, nil
}

func divideDoubles(a, b float64) (float64, error) {
	if b == 0 {
		return 0, ErrNull
	}
	return Finite(a / b)
}

var (
	errDoubleRange = errors.New("the result does not fit DOUBLE")
	errDigits      = fmt.Errorf("the result has more than %d digits", decimal.MaxDigits)
)

// Finite fails for an infinity or NaN, which no column holds.
func Finite(f float64) (float64, error) {
	if math.IsInf(f, 0) || math.IsNaN(f) {
		return 0, errDoubleRange
	}
	return f, nil
}

// FitDecimal fails for a result past DECIMAL's limit.
func FitDecimal(d decimal.Decimal) (decimal.Decimal, error) {
	if !d.Fits() {
		return decimal.Decimal{}, errDigits
	}
	return d, nil
}
