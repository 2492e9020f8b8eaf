package function

import (
	"errors"
	"slices"

	"github.com/beamcql/beamcql/internal/data/block"
	"github.com/beamcql/beamcql/internal/data/chrono"
	"github.com/beamcql/beamcql/internal/data/decimal"
	"github.com/beamcql/beamcql/internal/data/types"
)

// Kernel computes a function for n rows at once. It does not change its arguments.
type Kernel func(n int, args []Result) Result

// Result is the value of an expression for each row. A failure is a value like any other, so that one in a
// branch that is not taken does no harm. A row that failed is also NULL.
type Result struct {
	*block.Vector
	Errs []error // nil if no row failed
}

// Err returns the failure of a row, or nil.
func (r Result) Err(row int) error {
	if r.Errs == nil {
		return nil
	}
	return r.Errs[row]
}

// ErrNull is what a scalar implementation returns for a NULL result.
var ErrNull = errors.New("NULL")

// Fail makes a row NULL if err is ErrNull, and else makes it fail.
func (r *Result) Fail(row int, err error) {
	r.SetNull(row, true)
	if errors.Is(err, ErrNull) {
		return
	}
	if r.Errs == nil {
		r.Errs = make([]error, r.Len())
	}
	r.Errs[row] = err
}

// Strict returns a result that holds values. A row in which an argument failed gets the first such failure, and any
// other row with a NULL argument is NULL.
func Strict[T block.Value](values []T, args []Result) Result {
	out := Result{Vector: block.Of(values...)}
	for _, arg := range slices.Backward(args) {
		if out.Nulls == nil {
			out.Nulls = slices.Clone(arg.Nulls)
		} else {
			for row, null := range arg.Nulls {
				out.Nulls[row] = out.Nulls[row] || null
			}
		}
		for row, err := range arg.Errs {
			if err != nil {
				out.Fail(row, err)
			}
		}
	}
	return out
}

// param is a CQL type that also names the Go type of its values.
type param[T block.Value] types.Type

var (
	tBool      = param[int64]{Kind: types.Boolean}
	tInt       = param[int64]{Kind: types.Int}
	tLong      = param[int64]{Kind: types.Long}
	tFloat     = param[float64]{Kind: types.Float}
	tDouble    = param[float64]{Kind: types.Double}
	tDecimal   = param[decimal.Decimal]{Kind: types.Decimal}
	tString    = param[string]{Kind: types.String}
	tDate      = param[int64]{Kind: types.Date}
	tTime      = param[int64]{Kind: types.Time}
	tTimestamp = param[int64]{Kind: types.Timestamp}
	tDateTime  = param[int64]{Kind: types.DateTime}
	tBytes     = param[string]{Kind: types.Bytes}
)

func (p param[T]) typ() types.Type { return types.Type(p) }

// Scalars are the types that CEL tells apart. INT and FLOAT arguments take the LONG and DOUBLE overloads.
var Scalars = []types.Type{
	tLong.typ(), tDouble.typ(), tDecimal.typ(), tString.typ(), tBool.typ(), tDate.typ(), tTime.typ(), tTimestamp.typ(),
	types.TimestampMicros.Type(), types.TimestampNanos.Type(),
	tDateTime.typ(), types.DateTimeMicros.Type(), types.DateTimeNanos.Type(), tBytes.typ(),
}

// generic returns the Generic of a function that takes every nested type.
func generic(overload func(t types.Type) Overload) func(types.Type) *Overload {
	return func(t types.Type) *Overload { return new(overload(t)) }
}

// only returns the Generic of a function that takes the nested types of some kinds.
func only(overload func(t types.Type) Overload, kinds ...types.Kind) func(types.Type) *Overload {
	return func(t types.Type) *Overload {
		if !slices.Contains(kinds, t.Kind) {
			return nil
		}
		return new(overload(t))
	}
}

// ScalarArrays are the nested types that an expression can have without naming a column or spelling a type.
var ScalarArrays = func() (arrays []types.Type) {
	for _, t := range Scalars {
		arrays = append(arrays, types.ArrayOf(t))
	}
	return arrays
}()

// each returns an overload for each type.
func each(of []types.Type, overload func(t types.Type) Overload) []Overload {
	overloads := make([]Overload, len(of))
	for i, t := range of {
		overloads[i] = overload(t)
	}
	return overloads
}

// vectorized returns an overload whose kernel has no state.
func vectorized(kernel Kernel, result types.Type, params ...types.Type) Overload {
	return Overload{Params: params, Result: result, NewKernel: func(*chrono.Zone) Kernel { return kernel }}
}

func lenient(kernel Kernel, result types.Type, params ...types.Type) Overload {
	o := vectorized(kernel, result, params...)
	o.Lenient = true
	return o
}

// perSite returns an overload that is built anew for each call site, so that it can know the zone and keep a cache.
func perSite(build func(zone *chrono.Zone) Overload) Overload {
	o := build(nil)
	o.NewKernel = func(zone *chrono.Zone) Kernel { return build(zone).NewKernel(zone) }
	return o
}

// rowwise runs compute for each row in which no argument is NULL or has failed.
func rowwise[R block.Value](n int, args []Result, compute func(row int) (R, error)) Result {
	values := make([]R, n)
	out := Strict(values, args)
	for row := range values {
		if out.IsNull(row) {
			continue
		}
		if value, err := compute(row); err != nil {
			out.Fail(row, err)
		} else {
			values[row] = value
		}
	}
	return out
}

func nullary[R block.Value](r param[R], f func() R) Overload {
	return safe(vectorized(func(n int, _ []Result) Result {
		return Result{Vector: block.Of(slices.Repeat([]R{f()}, n)...)}
	}, r.typ()))
}

func unary[A, R block.Value](a param[A], r param[R], f func(A) (R, error)) Overload {
	return vectorized(func(n int, args []Result) Result {
		x := block.Values[A](args[0].Vector)
		return rowwise(n, args, func(row int) (R, error) { return f(x[row]) })
	}, r.typ(), a.typ())
}

// total is like unary, for a function that can neither fail nor give NULL.
func total[A, R block.Value](a param[A], r param[R], f func(A) R) Overload {
	return safe(unary(a, r, func(x A) (R, error) { return f(x), nil }))
}

// safe marks an overload as Total.
func safe(o Overload) Overload {
	o.Total = true
	return o
}

func allSafe(overloads []Overload) []Overload {
	for i := range overloads {
		overloads[i].Total = true
	}
	return overloads
}

func binary[A, B, R block.Value](a param[A], b param[B], r param[R], f func(A, B) (R, error)) Overload {
	return vectorized(func(n int, args []Result) Result {
		x, y := block.Values[A](args[0].Vector), block.Values[B](args[1].Vector)
		return rowwise(n, args, func(row int) (R, error) { return f(x[row], y[row]) })
	}, r.typ(), a.typ(), b.typ())
}

func ternary[A, B, C, R block.Value](a param[A], b param[B], c param[C], r param[R], f func(A, B, C) (R, error)) Overload {
	return vectorized(func(n int, args []Result) Result {
		x, y, z := block.Values[A](args[0].Vector), block.Values[B](args[1].Vector), block.Values[C](args[2].Vector)
		return rowwise(n, args, func(row int) (R, error) { return f(x[row], y[row], z[row]) })
	}, r.typ(), a.typ(), b.typ(), c.typ())
}

// orNull turns the result of a parser into that of a scalar implementation.
func orNull[T block.Value](value T, ok bool) (T, error) {
	if !ok {
		return value, ErrNull
	}
	return value, nil
}

func truth(b bool) int64 {
	if b {
		return 1
	}
	return 0
}

// cached remembers the last pattern that compile saw, since a pattern is nearly always a literal.
func cached[T any](compile func(string) (T, error)) func(string) (T, error) {
	var (
		last     string
		compiled T
		err      error
		filled   bool
	)
	return func(pattern string) (T, error) {
		if !filled || pattern != last {
			last, filled = pattern, true
			compiled, err = compile(pattern)
		}
		return compiled, err
	}
}

// patterned returns an overload of a value and then a pattern, which is compiled only when it changes.
func patterned[A, R block.Value, P any](compile func(string) (P, error), a param[A], r param[R], f func(*chrono.Zone, P, A) (R, error)) Overload {
	return perSite(func(zone *chrono.Zone) Overload {
		compile := cached(compile)
		return binary(a, tString, r, func(x A, pattern string) (none R, err error) {
			compiled, err := compile(pattern)
			if err != nil {
				return none, err
			}
			return f(zone, compiled, x)
		})
	})
}

// literalAt checks the argument at a position with a pattern's compiler.
func literalAt[T any](position int, compile func(string) (T, error)) map[int]func(string) error {
	return map[int]func(string) error{position: checker(compile)}
}

// checker returns the entry of Literals for a pattern's compiler.
func checker[T any](compile func(string) (T, error)) func(string) error {
	return func(pattern string) error {
		_, err := compile(pattern)
		return err
	}
}
