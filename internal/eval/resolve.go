package eval

import (
	"sync"

	"github.com/beamcql/beamcql/internal/function"
	"github.com/beamcql/beamcql/internal/types"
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
func Resolve(name string, args []types.Type) (*function.Function, *function.Overload) {
	o := overloads()[signature(name, celTypes(args))]
	return functionOf()[o], o
}
