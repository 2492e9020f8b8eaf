package function

import (
	"cmp"

	"github.com/beamcql/beamcql/internal/block"
	"github.com/beamcql/beamcql/internal/types"
)

var comparisons = []*Function{
	comparison("=", "_==_", [3]int64{0, 1, 0}),
	comparison("<>", "_!=_", [3]int64{1, 0, 1}),
	comparison("<", "_<_", [3]int64{1, 0, 0}),
	comparison("<=", "_<=_", [3]int64{1, 1, 0}),
	comparison(">", "_>_", [3]int64{0, 0, 1}),
	comparison(">=", "_>=_", [3]int64{0, 1, 1}),
	{Name: "<=>", CEL: "same", Overloads: each(scalars, func(t types.Type) Overload { return safe(lenient(same, tBool.typ(), t, t)) })},
}

// comparison returns an operator from its values for less, equal and greater.
func comparison(name, cel string, outcomes [3]int64) *Function {
	kernel := func(n int, args []Result) Result {
		values := order(n, args)
		for row, sign := range values {
			values[row] = outcomes[sign+1]
		}
		return Strict(values, args)
	}
	return &Function{Name: name, CEL: cel, Overloads: each(scalars, func(t types.Type) Overload {
		return safe(vectorized(kernel, tBool.typ(), t, t))
	})}
}

// order returns -1, 0 or 1 for each row of two arguments. It means nothing where either is NULL.
func order(n int, args []Result) []int64 {
	signs, a, b := make([]int64, n), args[0], args[1]
	switch a.Class {
	case block.Ints:
		orderNumbers(signs, a.Ints, b.Ints)
	case block.Floats:
		orderNumbers(signs, a.Floats, b.Floats)
	case block.Strings:
		for row := range signs {
			signs[row] = int64(cmp.Compare(a.Strings[row], b.Strings[row]))
		}
	case block.Decimals:
		for row := range signs {
			signs[row] = int64(a.Decimals[row].Cmp(b.Decimals[row]))
		}
	}
	return signs
}

func orderNumbers[T int64 | float64](signs []int64, a, b []T) {
	for row := range signs {
		signs[row] = truth(a[row] > b[row]) - truth(a[row] < b[row])
	}
}

// same is equality under which NULL equals NULL.
func same(n int, args []Result) Result {
	values := order(n, args)
	for row, sign := range values {
		aNull, bNull := args[0].IsNull(row), args[1].IsNull(row)
		values[row] = truth(aNull == bNull && (aNull || sign == 0))
	}
	return failuresOnly(values, args)
}

// failuresOnly returns a result that holds values, except that a row has its arguments' first failure.
func failuresOnly(values []int64, args []Result) Result {
	out := Result{Vector: block.Of(values...)}
	for _, arg := range args {
		for row, err := range arg.Errs {
			if err != nil && out.Err(row) == nil {
				out.Fail(row, err)
			}
		}
	}
	return out
}

// extremum returns the overloads that pick the second argument where it compares to the first as sign says.
func extremum(sign int64) []Overload {
	kernel := func(n int, args []Result) Result {
		signs := order(n, args)
		return Choose(n, args, func(row int) int {
			if args[0].Err(row) != nil || args[0].IsNull(row) && args[1].Err(row) == nil {
				return 0
			}
			return int(truth(args[1].IsNull(row) || signs[row] == -sign))
		})
	}
	return each(scalars, func(t types.Type) Overload { return safe(vectorized(kernel, t, t, t)) })
}
