package optimize

import (
	"math"
	"slices"
	"strconv"
	"unicode/utf8"

	"github.com/beamcql/beamcql/cql/internal/lower"
	"github.com/beamcql/beamcql/internal/data/block"
	"github.com/beamcql/beamcql/internal/data/chrono"
	"github.com/beamcql/beamcql/internal/data/types"
	"github.com/beamcql/beamcql/internal/expr/eval"
	"github.com/beamcql/beamcql/internal/expr/function"
)

const (
	// maxConstant is the length of the longest string that is computed with.
	maxConstant = 256
	// maxRewritten is how far merging may grow an expression, so that a long chain of statements takes linear time.
	maxRewritten = 1000
	// scriptBudget is where the budget of an algebra starts.
	scriptBudget = 64 << 20
)

// algebra builds and rewrites the terms of one script.
type algebra struct {
	// zone is that of the plan in hand, in which known has computed its constants.
	zone     *chrono.Zone
	zoneName string
	known    map[spelling]*term
	// budget is how many more bytes of CEL and of constants may be handled. Once it is spent,
	// expressions are no longer read, and the rules that need them stop firing.
	budget int
}

func newAlgebra() *algebra { return &algebra{budget: scriptBudget} }

func (a *algebra) setZone(name string) {
	if a.zone != nil && name == a.zoneName {
		return
	}
	zone, err := chrono.LoadZone(name)
	a.zone, a.zoneName, a.known = zone, name, map[spelling]*term{}
	if err != nil {
		a.budget = 0 // nothing can be computed, and running the plan will say why
	}
}

func (a *algebra) spend(bytes int) (affordable bool) {
	const overhead = 16
	a.budget = max(a.budget-bytes-overhead, 0)
	return a.budget > 0
}

func constant(cel string, kind types.Kind, value *block.Vector) *term {
	t := newTerm(literal, cel, kind.Type())
	if textLength(value) <= maxConstant {
		t.value = &function.Result{Vector: value}
	}
	return t
}

func textLength(v *block.Vector) int {
	if v.Class != block.Strings {
		return 0
	}
	return len(v.Strings[0])
}

func boolean(b bool) *term {
	value := block.Of[int64](0)
	if b {
		value.Ints[0] = 1
	}
	return constant(strconv.FormatBool(b), types.Boolean, value)
}

func (a *algebra) null(kind types.Kind) *term {
	return a.call("null_" + function.TypeWord(kind.Wide().Type()))
}

// call returns the call of a function by its CEL name. If the arguments are constants, it also computes the value.
func (a *algebra) call(name string, args ...*term) *term {
	t := newTerm(call, name, types.Type{}, args...)
	params, values := make([]types.Type, len(args)), make([]function.Result, 0, len(args))
	for i, arg := range args {
		params[i] = arg.typ
		if arg.value != nil {
			values = append(values, *arg.value)
		}
	}
	var f *function.Function
	var o *function.Overload
	if !slices.Contains(params, types.Type{}) {
		f, o = eval.Resolve(name, params, leadingTexts(args))
	}
	if o == nil {
		t.traits = unknown
		return t
	}
	t.typ, t.traits = o.Result, t.or(traits{fails: !o.Total, volatile: o.Volatile})
	for i, check := range f.Literals {
		if i < len(args) {
			t.costly, t.fails = true, t.fails || !isText(args[i]) || check(args[i].value.Strings[0]) != nil
		}
	}
	if len(values) == len(args) && !o.Volatile && a.spend(0) {
		value := o.NewKernel(a.zone)(1, values)
		a.spend(textLength(value.Vector))
		if value.Err(0) == nil && textLength(value.Vector) <= maxConstant {
			t.value, t.traits = &value, traits{}
		}
	}
	return t
}

// leadingTexts returns the values of the string literals that some arguments start with.
func leadingTexts(args []*term) (texts []string) {
	for _, arg := range args {
		text, err := strconv.Unquote(arg.text)
		if arg.form != literal || err != nil {
			break
		}
		texts = append(texts, text)
	}
	return texts
}

func isText(t *term) bool { return t.value != nil && t.typ.Kind == types.String && !t.value.IsNull(0) }

func (a *algebra) conjunction(parts []*term) *term {
	if len(parts) == 0 {
		return boolean(true)
	}
	t := parts[0]
	for _, part := range parts[1:] {
		t = a.call(and, t, part)
	}
	return t
}

// rewrite applies visit to each part of t, innermost first. It returns t itself if nothing changes.
func (a *algebra) rewrite(t *term, visit func(part *term) *term) *term {
	if t.form != call && t.form != membership {
		return visit(t)
	}
	args := make([]*term, len(t.args))
	for i, arg := range t.args {
		args[i] = a.rewrite(arg, visit)
	}
	switch {
	case slices.Equal(args, t.args):
	case t.form == call:
		t = a.call(t.text, args...)
	default:
		t = newTerm(membership, t.text, t.typ, args...)
	}
	return visit(t)
}

// substitute replaces the columns for which replacement gives a term, outside t's opaque parts.
func (a *algebra) substitute(t *term, replacement func(name string) *term) *term {
	return a.rewrite(t, func(part *term) *term {
		if part.form == column {
			if replaced := replacement(part.text); replaced != nil {
				return replaced
			}
		}
		return part
	})
}

// assume returns t for the rows in which a column has a value.
func (a *algebra) assume(t *term, name string, value *term) *term {
	return a.fold(a.substitute(t, func(other string) *term { return map[string]*term{name: value}[other] }))
}

// fold writes constants as literals and drops what a constant makes irrelevant. A constant that fails stays as it is,
// since it only fails in the rows that reach it.
func (a *algebra) fold(t *term) *term {
	return a.rewrite(t, func(part *term) *term {
		switch {
		case part.form != call || len(part.args) == 0:
		case part.value != nil:
			return a.spelled(part)
		case part.text == when && len(part.args) == 3 && part.args[0].value != nil:
			if part.args[0].is(true) {
				return part.args[1]
			}
			return part.args[2]
		case part.text == and || part.text == or:
			deciding := part.text == or // it wins from either side, even over a failure
			for i, arg := range part.args {
				if arg.is(deciding) {
					return arg
				}
				if arg.is(!deciding) {
					return part.args[1-i]
				}
			}
		}
		return part
	})
}

// spelled returns the literal of a constant, or the constant itself if CEL has none.
func (a *algebra) spelled(t *term) *term {
	switch v, kind := t.value.Vector, t.typ.Kind.Wide(); {
	case kind.IsNested():
	case v.IsNull(0):
		return a.null(kind)
	case kind == types.Boolean:
		return boolean(v.IsTrue(0))
	case kind == types.Long:
		return constant(lower.Integer(v.Ints[0], kind).CEL, kind, v)
	case kind == types.Double && !math.IsInf(v.Floats[0], 0) && !math.IsNaN(v.Floats[0]):
		return constant(lower.Floating(v.Floats[0], kind).CEL, kind, v)
	case kind == types.String && utf8.ValidString(v.Strings[0]):
		return constant(lower.String(v.Strings[0]).CEL, kind, v)
	}
	return t
}
