package function

import (
	"math"

	"github.com/beamcql/beamcql/internal/expr/precise"
)

// sqlNumbers are the sql dialect's variants of the functions of numbers. They follow IEEE 754, so where the common ones
// give NULL or a bad row, these give NaN or an infinity.
var sqlNumbers = []*Function{
	{Name: "/", CEL: "sql_div", Narrowing: Checked, Overloads: []Overload{safe(floating(func(out, a, b []float64) {
		for row := range out {
			out[row] = a[row] / b[row]
		}
	}))}},
	{
		Name: "sqrt", Usage: "sqrt(x), ln(x), power(x, y), …",
		Doc: "A function of real numbers gives NaN where it is undefined, and an infinity where it is too large. " +
			"So does arithmetic on FLOAT and DOUBLE.",
		Examples:  []Example{{"sqrt(-1)", "NaN"}, {"ln(0)", "-Infinity"}, {"1e0 / 0", "Infinity"}},
		Overloads: []Overload{total(tDouble, tDouble, math.Sqrt)},
	},
	{Name: "log", Overloads: []Overload{
		total(tDouble, tDouble, precise.Log),
		ofTwoReals(func(base, x float64) float64 { return precise.Log(x) / precise.Log(base) }),
	}},
	{Name: "power", Overloads: []Overload{ofTwoReals(precise.Pow)}},
	{Name: "atan2", Overloads: []Overload{ofTwoReals(precise.Atan2)}},
	{Name: "ceil", Narrowing: Exact, Overloads: []Overload{total(tDouble, tDouble, math.Ceil)}},
	ieee("exp", precise.Exp), ieee("ln", precise.Log), ieee("log10", precise.Log10),
	ieee("log2", func(x float64) float64 { return precise.Log(x) / math.Ln2 }),
	ieee("sin", precise.Sin), ieee("cos", precise.Cos), ieee("tan", precise.Tan),
	ieee("cot", func(x float64) float64 { return 1 / precise.Tan(x) }),
	ieee("asin", precise.Asin), ieee("acos", precise.Acos),
	ieee("atan", func(x float64) float64 { return precise.Atan2(x, 1) }),
	ieee("sinh", precise.Sinh), ieee("cosh", precise.Cosh), ieee("tanh", precise.Tanh),
	ieee("degrees", func(x float64) float64 { return x * (180 / math.Pi) }),
	ieee("radians", func(x float64) float64 { return x * (math.Pi / 180) }),
}

func ieee(name string, f func(float64) float64) *Function {
	return &Function{Name: name, Overloads: []Overload{total(tDouble, tDouble, f)}}
}

func ofTwoReals(f func(a, b float64) float64) Overload {
	return safe(binary(tDouble, tDouble, tDouble, func(a, b float64) (float64, error) { return f(a, b), nil }))
}
