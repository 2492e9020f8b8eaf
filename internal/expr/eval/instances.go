package eval

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/functions"
	celtypes "github.com/google/cel-go/common/types"

	"github.com/beamcql/beamcql/internal/data/types"
	"github.com/beamcql/beamcql/internal/expr/function"
)

// Nested types cannot all be listed, so their overloads are declared separately for each expression: only for the
// functions that it calls, and only for the types that can occur in it.

// maxReached limits the nested types of one expression, since checking is quadratic in a function's overloads.
const maxReached = 1000

// instantiable has the functions with overloads for nested types, by the CEL name of those overloads.
var instantiable = sync.OnceValue(func() map[string]*function.Function {
	byName := map[string]*function.Function{}
	for _, section := range function.Sections {
		for _, f := range section.Functions {
			if f.Generic != nil || f.Spelled != nil {
				byName[f.InstanceName()] = f
			}
		}
	}
	return byName
})

// instances gathers the overloads for one expression.
type instances struct {
	*compiler
	declared  functionSet
	generics  []*function.Function
	selectors []string
	reached   []types.Type
}

// declareInstances returns the declarations that an expression needs. It renames each call that spells its types, as
// make("ARRAY<LONG>") does, since such overloads may differ only in their result.
func (c *compiler) declareInstances(parsed ast.Expr, interprets bool) ([]cel.EnvOption, error) {
	in := instances{compiler: c}
	var sources []types.Type
	ast.PostOrderVisit(parsed, ast.NewExprVisitor(func(e ast.Expr) {
		if t := in.visit(e); t.Kind.IsNested() {
			sources = append(sources, t)
		}
	}))
	if len(in.generics) == 0 {
		return in.declared.options(), nil
	}
	if interprets {
		sources = append(sources, function.ScalarArrays...)
	}
	for _, t := range sources {
		in.reach(t.Wide())
	}
	if len(in.reached) == maxReached {
		return nil, errors.New("the expression has too many different nested types")
	}
	return in.declared.options(), nil
}

// visit records the functions and types that a node uses. It returns the node's type if that is known before checking.
func (in *instances) visit(e ast.Expr) (t types.Type) {
	switch e.Kind() {
	case ast.IdentKind:
		if i := in.schema.Index(e.AsIdent()); i >= 0 {
			return in.schema[i].Type
		}
	case ast.SelectKind:
		in.selectors = append(in.selectors, e.AsSelect().FieldName())
	case ast.CallKind:
		name := e.AsCall().FunctionName()
		switch f := instantiable()[name]; {
		case in.sites[name] != nil:
			return in.sites[name].user.Result
		case f == nil || e.AsCall().IsMemberFunction():
			return nestedResults()[name]
		case f.Spelled != nil:
			return in.spell(e, f)
		case !slices.Contains(in.generics, f):
			in.generics = append(in.generics, f)
		}
	}
	return t
}

// nestedResults holds the nested types that functions of scalars give, by CEL name.
var nestedResults = sync.OnceValue(func() map[string]types.Type {
	results := map[string]types.Type{}
	eachOverload(func(name string, o *function.Overload) {
		if o.Result.Kind.IsNested() {
			results[name] = o.Result
		}
	})
	return results
})

func (in *instances) spell(e ast.Expr, f *function.Function) (result types.Type) {
	args := e.AsCall().Args()
	var literals []string
	for _, arg := range args[:min(len(args), f.Spellings)] {
		literal, _ := arg.AsLiteral().(celtypes.String)
		literals = append(literals, string(literal))
	}
	o := f.Spell(literals, len(args))
	if o == nil {
		return result // the checker refuses the call
	}
	name := fmt.Sprintf("%s<%s>", f.Name, strings.Join(literals, ", "))
	in.declare(name, o)
	e.SetKindCase(ast.NewExprFactory().NewCall(e.ID(), name, args...))
	return o.Result
}

func (in *instances) reach(t types.Type) {
	if !t.Kind.IsNested() || len(in.reached) == maxReached || slices.Contains(in.reached, t) {
		return
	}
	in.reached = append(in.reached, t)
	for _, f := range in.generics {
		if o := f.Instance(t); o != nil {
			in.declare(o.CEL, o)
			in.reach(o.Result)
		}
	}
	if t.Kind != types.Row {
		in.reach(t.Elem())
		return
	}
	for _, selector := range in.selectors {
		if i := selected(t, selector); i >= 0 {
			in.reach(t.Part(i))
		}
	}
}

func (in *instances) declare(name string, o *function.Overload) {
	if id := signature(name, celTypes(o.Params)); in.instances[id] == nil {
		in.instances[id] = o
		in.declared.declare(name, celTypes(o.Params), celType(o.Result))
	}
}

// instanceBindings lets the interpreter call the overloads for nested types. They are bound here, and not in their
// declarations, because cel-go's own type guard would refuse a list that starts with NULL.
func (c *compiler) instanceBindings() cel.ProgramOption {
	var bindings []*functions.Overload
	for id, o := range c.instances {
		bindings = append(bindings, &functions.Overload{Operator: id, Function: oneRowCall(o, c.zone), NonStrict: o.Lenient})
	}
	return cel.Functions(bindings...) //nolint:staticcheck // its replacement cannot drop the type guards of single overloads
}
