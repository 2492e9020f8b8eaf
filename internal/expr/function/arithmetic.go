package function

import (
	"errors"
	"fmt"
	"math"
	"math/bits"

	"github.com/beamcql/beamcql/internal/data/block"
	"github.com/beamcql/beamcql/internal/data/chrono"
	"github.com/beamcql/beamcql/internal/data/decimal"
	"github.com/beamcql/beamcql/internal/data/dialect"
)

var arithmetic = []*Function{
	{Name: "+", CEL: "_+_", Narrowing: Checked, Overloads: []Overload{
		binary(tLong, tLong, tLong, addLongs),
		floating(addDoubles),
		exact(decimal.Decimal.Add),
	}},
	{Name: "-", CEL: "_-_", Narrowing: Checked, Overloads: []Overload{
		binary(tLong, tLong, tLong, subtractLongs),
		floating(subtractDoubles),
		exact(decimal.Decimal.Sub),
	}},
	{Name: "*", CEL: "_*_", Narrowing: Checked, Overloads: []Overload{
		binary(tLong, tLong, tLong, multiplyLongs),
		floating(multiplyDoubles),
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
	checked("+", "checked_add", addDoubles),
	checked("-", "checked_subtract", subtractDoubles),
	checked("*", "checked_multiply", multiplyDoubles),
	// decimal_key(d) is a text that is the same for equal DECIMALs, whatever their scales.
	{Name: "decimal_key", Overloads: []Overload{total(tDecimal, tString, func(d decimal.Decimal) string { return d.Trim(0).String() })}},
	// finite(x) fails for NaN or an infinity. Plans saved by earlier releases call it.
	{Name: "finite", Overloads: []Overload{unary(tDouble, tDouble, Finite)}},
}

// doubleOperator sets each row of out from those of two operands.
type doubleOperator func(out, a, b []float64)

func addDoubles(out, a, b []float64) {
	for row := range out {
		out[row] = a[row] + b[row]
	}
}

func subtractDoubles(out, a, b []float64) {
	for row := range out {
		out[row] = a[row] - b[row]
	}
}

func multiplyDoubles(out, a, b []float64) {
	for row := range out {
		out[row] = a[row] * b[row]
	}
}

// floating returns an operator of IEEE 754, whose results may be infinite or NaN.
func floating(operator doubleOperator) Overload {
	return vectorized(func(n int, args []Result) Result {
		values := make([]float64, n)
		operator(values, args[0].Floats, args[1].Floats)
		return Strict(values, args)
	}, tDouble.typ(), tDouble.typ(), tDouble.typ())
}

// checked returns the cql dialect's variant of an operator on DOUBLEs, under which an overflow is a bad row.
func checked(name, cel string, operator doubleOperator) *Function {
	o := floating(operator)
	unchecked := o.NewKernel(nil)
	o.NewKernel = func(*chrono.Zone) Kernel {
		return func(n int, args []Result) Result {
			out := unchecked(n, args)
			for row, f := range out.Floats {
				if !isFinite(f) && !out.IsNull(row) && isFinite(args[0].Floats[row]) && isFinite(args[1].Floats[row]) {
					out.Fail(row, errDoubleRange)
				}
			}
			return out
		}
	}
	return &Function{Name: name, CEL: cel, Variant: true, Dialect: dialect.CQL, Narrowing: Checked, Overloads: []Overload{o}}
}

// exactArithmetic implements arithmetic on literals such as 0.1 in the cql dialect. They are DOUBLEs, but arithmetic
// on them and on integers is done in DECIMALs, and only the final result is rounded.
var exactArithmetic = []*Function{
	{Name: Rounded, Overloads: []Overload{unary(tDecimal, tDouble, decimalToDouble)}},
	{Name: RoundedQuotient, Overloads: []Overload{dividing(tDouble, func(a, b decimal.Decimal) (float64, error) {
		return Finite(a.Ratio(b))
	})}},
	{Name: RoundedProduct, Overloads: []Overload{binary(tLong, tDecimal, tDouble, func(n int64, d decimal.Decimal) (float64, error) {
		return decimalToDouble(decimal.New(n, 0).Mul(d))
	})}},
}

// The functions that give the DOUBLE nearest to a DECIMAL, to the quotient of two, and to a LONG times a DECIMAL.
const (
	Rounded         = "rounded_decimal"
	RoundedQuotient = "rounded_quotient"
	RoundedProduct  = "rounded_product"
)

func exact(f func(a, b decimal.Decimal) decimal.Decimal) Overload {
	return binary(tDecimal, tDecimal, tDecimal, func(a, b decimal.Decimal) (decimal.Decimal, error) { return FitDecimal(f(a, b)) })
}

// dividing returns an overload on DECIMALs that is NULL for a zero divisor.
func dividing[R block.Value](r param[R], f func(a, b decimal.Decimal) (R, error)) Overload {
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
	return noOverflow(a/b, a, b)
}

var (
	errDoubleRange = errors.New("the result does not fit DOUBLE")
	errDigits      = fmt.Errorf("the result has more than %d digits", decimal.MaxDigits)
)

func isFinite(f float64) bool { return math.Abs(f) <= math.MaxFloat64 }

// noOverflow fails for a result that is not finite although both operands were.
func noOverflow(result, a, b float64) (float64, error) {
	if !isFinite(a) || !isFinite(b) {
		return result, nil
	}
	return Finite(result)
}

// Finite fails for an infinity or NaN.
func Finite(f float64) (float64, error) {
	if !isFinite(f) {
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
