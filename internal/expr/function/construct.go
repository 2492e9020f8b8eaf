package function

import (
	"cmp"
	"slices"

	"github.com/beamcql/beamcql/internal/data/block"
	"github.com/beamcql/beamcql/internal/data/chrono"
	"github.com/beamcql/beamcql/internal/data/decimal"
	"github.com/beamcql/beamcql/internal/data/types"
)

// constructors make nested values. Each call starts with the spelling of a type.
var constructors = []*Function{
	// make(type, part, ...) is the value with these parts.
	{Name: "make", Spellings: 1, Spelled: construct},
	{Name: "null_of", Spellings: 1, Spelled: func(t []types.Type, _ int) *Overload { return new(null(t[0])) }},
	// text_of(type, x) is tostring(x) for a type with FLOATs, which CEL does not tell from DOUBLEs.
	{Name: "text_of", Spellings: 1, Spelled: func(t []types.Type, _ int) *Overload { return afterSpellings(1, toText(t[0])) }},
	// typed(type, x) is x. It names a type that only cel() has made, so that the calls around it can be declared.
	{Name: "typed", Spellings: 1, Spelled: func(t []types.Type, _ int) *Overload { return afterSpellings(1, once(t[0])) }},
	// cast(from, to, x) converts each part of x as CAST does, and assign(from, to, x) as INSERT does.
	{Name: "cast", Spellings: 2, Spelled: converting(false)},
	{Name: "assign", Spellings: 2, Spelled: converting(true)},
}

// afterSpellings hides a call's spellings from a kernel.
func afterSpellings(count int, o Overload) *Overload {
	newKernel := o.NewKernel
	o.NewKernel = func(zone *chrono.Zone) Kernel {
		kernel := newKernel(zone)
		return func(n int, args []Result) Result { return kernel(n, args[count:]) }
	}
	return &o
}

func construct(spelled []types.Type, arity int) *Overload {
	t := spelled[0]
	if t.Kind == types.Row && arity != t.Arity() || arity%t.Arity() != 0 || t != t.Wide() {
		return nil
	}
	params := make([]types.Type, arity)
	for i := range params {
		params[i] = t.Part(i)
	}
	o := lenient(func(n int, args []Result) Result {
		return assemble(t, failuresOnly(make([]string, n), args), func(b *block.Builder, row int) error {
			for i, arg := range args {
				b.Value(params[i].Kind, arg.Vector, row)
			}
			return nil
		})
	}, t, params...)
	o.Total = t.Kind != types.Map
	return afterSpellings(1, o)
}

// assemble gives each row of out that is not NULL the value whose parts add adds, in the order of the rows.
func assemble(t types.Type, out Result, add func(b *block.Builder, row int) error) Result {
	var b block.Builder
	var values block.Texts
	for row := range out.Len() {
		if !out.IsNull(row) {
			b.Begin()
			if err := cmp.Or(add(&b, row), b.End(t)); err != nil {
				out.Fail(row, err)
			}
			values.Bytes = b.AppendTo(values.Bytes)
		}
		values.Cut()
	}
	out.Strings = values.Strings()
	return out
}

// Widens reports whether every value of one type is, as it is stored, a value of another. The names of fields do not count.
func Widens(from, to types.Type) bool {
	if !from.Kind.IsNested() {
		return from == to || from.Wide() == to
	}
	widens := from.Kind == to.Kind && from.Arity() == to.Arity()
	for i := 0; widens && i < from.Arity(); i++ {
		widens = Widens(from.Part(i), to.Part(i))
	}
	return widens
}

func converting(strict bool) func([]types.Type, int) *Overload {
	return func(t []types.Type, _ int) *Overload {
		if converter(t[0], t[1], strict, nil) == nil {
			return nil
		}
		return afterSpellings(2, Overload{Params: t[:1], Result: t[1], Total: Widens(t[0], t[1]), NewKernel: func(zone *chrono.Zone) Kernel {
			convert := converter(t[0], t[1], strict, zone)
			return func(_ int, args []Result) Result { return convert(args[0]) }
		}})
	}
}

// converter returns the conversion between two types, or nil. If it is strict, text that does not parse fails.
func converter(from, to types.Type, strict bool, zone *chrono.Zone) func(Result) Result {
	switch {
	case Widens(from, to):
		return func(x Result) Result { return x }
	case !to.Kind.IsNested():
		return scalarConverter(from, to, strict, zone)
	case from.Kind != to.Kind || from.Arity() != to.Arity():
		return nil
	}
	converters := make([]func(Result) Result, to.Arity())
	for i := range converters {
		converters[i] = converter(from.Part(i), to.Part(i), strict, zone)
		if converters[i] == nil {
			return nil
		}
	}
	return func(x Result) Result {
		parts, counts := explode(from, x)
		for i, convert := range converters {
			parts[i] = convert(parts[i])
		}
		at := 0
		return assemble(to, Strict(make([]string, x.Len()), []Result{x}), func(b *block.Builder, row int) (err error) {
			for end := at + counts[row]; at < end; at++ {
				for i, part := range parts {
					b.Value(to.Part(i).Kind, part.Vector, at)
					err = cmp.Or(err, part.Err(at))
				}
			}
			return err
		})
	}
}

// explode returns a vector for each of t's Arity parts, and how many rows of them come from each row of x.
func explode(t types.Type, x Result) (parts []Result, counts []int) {
	for i := range t.Arity() {
		parts = append(parts, Result{Vector: block.NewVector(block.ClassOf(t.Part(i).Kind), 0)})
	}
	counts, at := make([]int, x.Len()), 0
	for row, value := range x.Strings {
		for r := block.Read(value); !x.IsNull(row) && r.More(); at, counts[row] = at+1, counts[row]+1 {
			for i, part := range parts {
				part.Resize(at + 1)
				r.Value(t.Part(i).Kind, part.Vector, at)
			}
		}
	}
	return parts, counts
}

// scalarConverter chains the kernels that a lowered CAST or INSERT calls.
func scalarConverter(from, to types.Type, strict bool, zone *chrono.Zone) func(Result) Result {
	o := conversionOf(from, to)
	if o == nil {
		return nil
	}
	convert := once(from).NewKernel(zone)
	if !o.Identity {
		convert = o.NewKernel(zone)
	}
	fit := unary(tDecimal, tDecimal, func(d decimal.Decimal) (decimal.Decimal, error) {
		d, err := rescale(d, int64(to.Precision), int64(to.Scale))
		if err != nil && from.Kind == types.String {
			err = ErrNull
		}
		return d, err
	}).NewKernel(zone)
	return func(x Result) Result {
		n := x.Len()
		out := convert(n, []Result{x})
		if to.Precision > 0 {
			out = fit(n, []Result{out})
		}
		if strict && from.Kind == types.String {
			out = parsed(n, []Result{out, x, {Vector: block.Of(slices.Repeat([]string{to.String()}, n)...)}})
		}
		return out
	}
}

func conversionOf(from, to types.Type) *Overload {
	f := conversions[slices.IndexFunc(conversions, func(f *Function) bool { return f.Name == "to"+TypeWord(to.Kind.Type()) })]
	if from.Kind.IsNested() {
		return f.Instance(from)
	}
	for _, param := range []types.Type{from.Kind.Type(), from.Wide()} {
		if i := slices.IndexFunc(f.Overloads, func(o Overload) bool { return slices.Equal(o.Params, []types.Type{param}) }); i >= 0 {
			return &f.Overloads[i]
		}
	}
	return nil
}
