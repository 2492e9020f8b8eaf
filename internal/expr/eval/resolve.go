package eval

import (
	"slices"
	"strings"
	"sync"

	"github.com/beamcql/beamcql/internal/data/types"
	"github.com/beamcql/beamcql/internal/expr/function"
)

var functionOf = sync.OnceValue(func() map[*function.Overload]*function.Function {
	owners := map[*function.Overload]*function.Function{}
	for _, section := range function.Sections {
		for _, f := range section.Functions {
			for i := range f.Overloads {
				owners[&f.Overloads[i]] = f
			}
		}
	}
	return owners
})

// Resolve returns what a lowered expression calls by a CEL name with arguments of the given types, or nils.
// literals are the values of the string literals that the arguments start with. The name of a field's selection is ".selector".
func Resolve(name string, args []types.Type, literals []string) (*function.Function, *function.Overload) {
	id := signature(name, celTypes(args))
	if o := overloads()[id]; o != nil {
		return functionOf()[o], o
	}
	if selector, ok := strings.CutPrefix(name, "."); ok && args[0].Kind == types.Row && selected(args[0], selector) >= 0 {
		return &function.Function{Name: name}, function.Field(args[0].Wide(), selected(args[0], selector))
	}
	f := instantiable()[name]
	if f == nil {
		return nil, nil
	}
	o := f.Spell(literals, len(args))
	if i := slices.IndexFunc(args, func(t types.Type) bool { return t.Kind.IsNested() }); o == nil && i >= 0 {
		o = f.Instance(args[i].Wide())
	}
	if o == nil || signature(name, celTypes(o.Params)) != id {
		return nil, nil
	}
	return f, o
}
