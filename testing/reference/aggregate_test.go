package reference

import (
	"cmp"
	"math"
	"math/big"
	"slices"
	"strings"
)

// aggregate describes an aggregate function.
type aggregate struct {
	name     string
	literal  string // a second argument
	operands []kind
	result   func(operand kind) kind
	// of computes the result. It gets the values that count, at least one, in the stream's order.
	of func([]value) value
	// picks is set for a function that returns one of its values. DISTINCT does not change it.
	picks bool
	// by is set for a function whose values are put in the order of a second argument: 1 ascending, -1 descending.
	by    int
	empty value
}

var (
	numbers = []kind{integer, double, exact}
	scalars = []kind{integer, double, exact, text}
)

func same(k kind) kind { return k }

func always(k kind) func(kind) kind { return func(kind) kind { return k } }

var aggregates = []aggregate{
	{name: "count", operands: scalars, result: always(integer), of: count, empty: int64(0)},
	{name: "approx_count_distinct", operands: scalars, result: always(integer), empty: int64(0),
		of: func(v []value) value { return count(different(v)) }},
	{name: "sum", operands: numbers, result: same, of: sum},
	{name: "avg", operands: []kind{integer, exact}, result: same, of: mean},
	{name: "avg", operands: []kind{double}, result: always(rounded), of: mean},
	{name: "min", operands: scalars, result: same, picks: true, of: func(v []value) value { return slices.MinFunc(v, byValueThenScale) }},
	{name: "max", operands: scalars, result: same, picks: true, of: func(v []value) value { return slices.MaxFunc(v, byValueThenScale) }},
	{name: "first_value", operands: scalars, result: same, picks: true, of: first},
	{name: "last_value", operands: scalars, result: same, picks: true, of: func(v []value) value { return v[len(v)-1] }},
	{name: "min_by", operands: scalars, result: same, picks: true, by: 1, of: first},
	{name: "max_by", operands: scalars, result: same, picks: true, by: -1, of: first},
	{name: "var_pop", operands: numbers, result: always(rounded), of: spread(0, 1)},
	{name: "var_samp", operands: numbers, result: always(rounded), of: spread(1, 1)},
	{name: "stddev_pop", operands: numbers, result: always(rounded), of: spread(0, 0.5)},
	{name: "stddev_samp", operands: numbers, result: always(rounded), of: spread(1, 0.5)},
	{name: "median", operands: numbers, result: always(rounded), of: percentile(1, 2)},
	{name: "percentile", literal: "0.25", operands: numbers, result: always(rounded), of: percentile(1, 4)},
	{name: "percentile", literal: "1", operands: numbers, result: always(rounded), of: percentile(1, 1)},
	{name: "listagg", literal: "'+'", operands: []kind{text}, result: always(text),
		of: func(v []value) value { return strings.Join(each(v, format), "+") }},
	{name: "array_agg", operands: []kind{integer}, result: always(text),
		of: func(v []value) value { return "[" + strings.Join(each(v, format), ", ") + "]" }},
}

// call is a use of an aggregate function.
type call struct {
	aggregate
	operand, order expr
	distinct       bool
	filter         *expr
}

func (c call) eval(s scope) value {
	rows := keep(s.group, func(r scope) bool {
		return c.filter.holds(r) && c.operand.eval(r) != nil && (c.by == 0 || c.order.eval(r) != nil)
	})
	if c.by != 0 {
		slices.SortStableFunc(rows, func(a, b scope) int { return c.by * compare(c.order.eval(a), c.order.eval(b)) })
	}
	values := each(rows, c.operand.eval)
	if len(values) == 0 {
		return c.empty
	}
	if c.result(c.operand.kind) == rounded {
		values = asDoubles(values) // the function takes DOUBLEs, so DISTINCT sees those
	}
	if c.distinct && !c.picks {
		scale := largestScale(values)
		values = different(values)
		if d, ok := values[0].(decimal); ok {
			values[0] = decimal{d.Rat, scale}
		}
	}
	return c.of(values)
}

func different(values []value) []value {
	return firsts(values, 1, func(v value) []value { return []value{v} })
}

func largestScale(values []value) int { return slices.Max(each(values, scaleOf)) }

func byValueThenScale(a, b value) int { return cmp.Or(compare(a, b), scaleOf(a)-scaleOf(b)) }

func count(values []value) value { return int64(len(values)) }

func first(values []value) value { return values[0] }

func total(values []value) *big.Rat {
	t := new(big.Rat)
	for _, v := range values {
		t.Add(t, rational(v))
	}
	return t
}

func divide(r *big.Rat, n int) *big.Rat { return new(big.Rat).Quo(r, big.NewRat(int64(n), 1)) }

// like converts a number to the type of the values.
func like(values []value, r *big.Rat) value {
	switch values[0].(type) {
	case int64:
		return new(big.Int).Quo(r.Num(), r.Denom()).Int64()
	case float64:
		return nearest(r)
	}
	const mostPlaces = 18
	places, ends := r.FloatPrec()
	if !ends || places > mostPlaces {
		places = mostPlaces
		r.SetString(r.FloatString(places))
	}
	return decimal{r, max(places, largestScale(values))}
}

func sum(values []value) value { return like(values, total(values)) }

func mean(values []value) value { return like(values, divide(total(values), len(values))) }

func asDoubles(values []value) []value {
	return each(values, func(v value) value { return nearest(rational(v)) })
}

// spread returns a function that computes a power of the variance, such as the standard deviation.
func spread(correction int, power float64) func([]value) value {
	return func(values []value) value {
		if len(values) == correction {
			return nil
		}
		centre, squares := divide(total(values), len(values)), new(big.Rat)
		for _, v := range values {
			d := new(big.Rat).Sub(rational(v), centre)
			squares.Add(squares, d.Mul(d, d))
		}
		return math.Pow(nearest(divide(squares, len(values)-correction)), power)
	}
}

func percentile(numerator, denominator int) func([]value) value {
	return func(values []value) value {
		values = slices.SortedFunc(slices.Values(values), compare)
		position := (len(values) - 1) * numerator
		below, part := position/denominator, position%denominator
		var blend []value
		for i := range denominator {
			if i < part {
				blend = append(blend, values[below+1])
			} else {
				blend = append(blend, values[below])
			}
		}
		return mean(blend)
	}
}
