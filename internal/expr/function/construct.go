package function

import (
	"cmp"

	"github.com/beamcql/beamcql/internal/data/block"
	"github.com/beamcql/beamcql/internal/data/chrono"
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
	{Name: "cast", Spellings: 2, Spelled: converting(casting)},
	{Name: "assign", Spellings: 2, Spelled: converting(assigning)},
	// The same two under the rules of the sql dialect, and its TRY_CAST.
	{Name: "sql_cast", Spellings: 2, Spelled: converting(sqlCasting)},
	{Name: "sql_assign", Spellings: 2, Spelled: converting(sqlAssigning)},
	{Name: "sql_try_cast", Spellings: 2, Spelled: converting(sqlTrying)},
}

// afterSpellings wraps a kernel so that it does not see the leading arguments that spell types.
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
	if !t.Kind.IsNested() || t.Kind == types.Row && arity != t.Arity() || arity%t.Arity() != 0 || t != t.Wide() {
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

// assemble builds a nested value for each row of out that is not NULL. It calls add to supply the parts, in row order.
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

// Widens reports whether every stored value of one type is also a valid value of another, without conversion. The
// names of fields are ignored.
func Widens(from, to types.Type) bool {
	if !from.Kind.IsNested() {
		return from == to || from.Wide() == to || from.Kind == to.Kind && from.IsRestricted() && !to.IsRestricted()
	}
	widens := from.Kind == to.Kind && from.Arity() == to.Arity()
	for i := 0; widens && i < from.Arity(); i++ {
		widens = Widens(from.Part(i), to.Part(i))
	}
	return widens
}

// explode splits the nested values of x into one vector for each of t's Arity parts. It also returns how many rows of
// those vectors come from each row of x.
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
