package lower

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/beamcql/beamcql/internal/data/types"
	"github.com/beamcql/beamcql/internal/diag"
	"github.com/beamcql/beamcql/internal/expr/eval"
	"github.com/beamcql/beamcql/internal/expr/function"
)

// Field returns field i of a ROW.
func Field(row *Expr, i int) *Expr {
	selector := eval.Selector(row.Type, i)
	return compose(row.Type.Part(i), primaryLevel, []*Expr{row}, func(args []*Expr) string {
		return args[0].operand(primaryLevel) + "." + selector
	})
}

// Construct returns ARRAY[parts], MAP[parts], or ROW(parts) with fields of these names. Its type may fail Check.
// If elements, keys or values have no common type, misfit is the index of the first that does not suit; otherwise it is -1.
func Construct(kind types.Kind, names []string, parts []*Expr) (e *Expr, misfit int) {
	arity := map[types.Kind]int{types.Array: 1, types.Map: 2, types.Row: len(parts)}[kind]
	fields := make(types.Schema, arity)
	for i := range fields {
		common, misfit := commonType(every(parts, i, arity))
		if misfit >= 0 {
			return nil, misfit*arity + i
		}
		fields[i].Type = cmp.Or(common, types.String.Type())
		if kind == types.Row {
			fields[i].Name = names[i]
		}
	}
	var t types.Type
	switch kind {
	case types.Array:
		t = types.ArrayOf(fields[0].Type)
	case types.Map:
		t = types.MapOf(fields[0].Type, fields[1].Type)
	default:
		t = types.RowOf(fields)
	}
	return constructImplicitly(t, parts), -1
}

// every returns the parts from first on, a step apart.
func every(parts []*Expr, first, step int) (picked []*Expr) {
	for i := first; i < len(parts); i += step {
		picked = append(picked, parts[i])
	}
	return picked
}

// constructImplicitly keeps the parts as they were given, so that ARRAY[NULL] and ARRAY[1.5] can still take the type that their context wants.
func constructImplicitly(t types.Type, given []*Expr) *Expr {
	parts := make([]*Expr, len(given))
	for i, part := range given {
		parts[i] = implicit(part, t.Part(i))
	}
	e := construct(t, parts)
	e.given = append([]*Expr{}, given...)
	return e
}

func construct(t types.Type, parts []*Expr) *Expr {
	return spelled("make", t, []types.Type{t.Wide()}, parts...)
}

// spelled returns the call of a function whose first arguments spell types.
func spelled(name string, result types.Type, spellings []types.Type, args ...*Expr) *Expr {
	var literals []*Expr
	for _, t := range spellings {
		literals = append(literals, String(t.String()))
	}
	return apply(name, &function.Overload{Result: result}, append(literals, args...))
}

// standIn has a type and no value. It shows how a part of a nested value would convert.
func standIn(t types.Type) *Expr { return Column(types.Column{Name: "part", Type: t}) }

// partsAt returns what a nested value has for its type's Part i.
func (e *Expr) partsAt(i int) []*Expr {
	if e.given != nil {
		return every(e.given, i, e.Type.Arity())
	}
	return []*Expr{standIn(e.Type.Part(i))}
}

func sameShape(a, b types.Type) bool { return a.Kind == b.Kind && a.Arity() == b.Arity() }

// moved returns the name of a field that two ROWs have at different positions, if there is one. Fields are matched
// by position, which is then unlikely to be what was meant.
func moved(a, b types.Type) string {
	if a == b || a.Kind != types.Row || b.Kind != types.Row {
		return ""
	}
	positions := map[string]int{}
	for i, f := range b.Fields() {
		positions[strings.ToLower(f.Name)] = i
	}
	for i, f := range a.Fields() {
		if position, ok := positions[strings.ToLower(f.Name)]; ok && position != i {
			return f.Name
		}
	}
	return ""
}

func nestedCost(e *Expr, to types.Type) (total int) {
	if e.Type == to {
		return 0
	}
	if !sameShape(e.Type, to) || moved(e.Type, to) != "" {
		return impossible
	}
	for i := range to.Arity() {
		for _, part := range e.partsAt(i) {
			total = max(total, cost(part, to.Part(i)))
		}
	}
	return total
}

func implicitNested(e *Expr, to types.Type) *Expr {
	if e.given != nil && e.Type != to {
		return constructImplicitly(to, e.given)
	}
	return converted(e, to, "cast")
}

// converted returns the conversion of a nested value whose parts are known to convert.
func converted(e *Expr, to types.Type, name string) *Expr {
	if e.Type.Wide() == to.Wide() && function.Widens(e.Type, to) {
		return e.as(to)
	}
	return spelled(name, to, []types.Type{e.Type, to}, e)
}

// commonNested is commonType for expressions of which the first that has a type has this one.
func commonNested(exprs []*Expr, first types.Type) (common types.Type, misfit int) {
	misfit = slices.IndexFunc(exprs, func(e *Expr) bool {
		return e.Type.Kind != types.Null && (!sameShape(e.Type, first) || moved(e.Type, first) != "")
	})
	if misfit >= 0 {
		exprs = exprs[:misfit]
	}
	common = first.WithParts(func(i int, _ types.Type) types.Type {
		var parts []*Expr
		var owners []int
		for owner, e := range exprs {
			if e.Type.Kind != types.Null {
				own := e.partsAt(i)
				parts, owners = append(parts, own...), append(owners, slices.Repeat([]int{owner}, len(own))...)
			}
		}
		part, at := commonType(parts)
		if at >= 0 && (misfit < 0 || owners[at] < misfit) {
			misfit = owners[at]
		}
		return cmp.Or(part, types.String.Type())
	})
	return common, misfit
}

// overloadsFor returns the overloads of f that may take some arguments.
func overloadsFor(f *function.Function, args []*Expr) (overloads []function.Overload) {
	candidates := function.ScalarArrays // for an argument that is NULL, or wrong
	if i := slices.IndexFunc(args, func(e *Expr) bool { return e.Type.Kind.IsNested() }); i >= 0 && f.Generic != nil {
		candidates = []types.Type{sharedType(f, args, args[i].Type)}
	} else if f.Overloads != nil {
		return f.Overloads
	}
	for _, t := range candidates {
		if o := f.Instance(t); o != nil {
			overloads = append(overloads, *o)
		}
	}
	return overloads
}

// sharedType returns the common type of the arguments that f needs to have one type, given that of the first.
func sharedType(f *function.Function, args []*Expr, first types.Type) types.Type {
	o := f.Instance(first)
	if o == nil || len(o.Params) != len(args) {
		return first
	}
	var sharing []*Expr
	for i, arg := range args {
		if o.Params[i] == first {
			sharing = append(sharing, arg)
		}
	}
	if common, misfit := commonType(sharing); misfit < 0 && common.Kind.IsNested() {
		return common
	}
	return first
}

// PartError is an ErrTypes inside a nested value.
type PartError struct {
	Path   string // such as .items[].price; empty for the value itself
	Reason string // follows "the value"
}

func (e *PartError) Error() string { return e.Path + " " + e.Reason }
func (e *PartError) Unwrap() error { return ErrTypes }

// convertNested converts each part of e with convert, which is what the function of this name does to the parts of a value.
func convertNested(e *Expr, to types.Type, name string, convert func(*Expr, types.Type) (*Expr, error)) (*Expr, error) {
	if e.Type.Kind != to.Kind {
		return nil, ErrTypes
	}
	if e.Type.Arity() != to.Arity() {
		return nil, &PartError{Reason: fmt.Sprintf("has %s, and needs %d", diag.Plural(e.Type.Arity(), "field"), to.Arity())}
	}
	parts := slices.Clone(e.given)
	for i := 0; e.given == nil && i < to.Arity(); i++ {
		parts = append(parts, standIn(e.Type.Part(i)))
	}
	for i, part := range parts {
		var err error
		if parts[i], err = convert(part, to.Part(i)); err != nil {
			inner := &PartError{Reason: fmt.Sprintf("is %s, and needs to be %s", part.Type, to.Part(i))}
			errors.As(err, &inner)
			return nil, &PartError{step(to, i) + inner.Path, inner.Reason}
		}
	}
	if e.given != nil {
		return construct(to, parts), nil
	}
	return converted(e, to, name), nil
}

func step(t types.Type, i int) string {
	switch {
	case t.Kind == types.Row:
		return "." + t.Fields()[i].Name
	case t.Kind == types.Map && i%2 == 0:
		return "[key]"
	}
	return "[]"
}
