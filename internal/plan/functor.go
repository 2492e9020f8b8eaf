package plan

import (
	"slices"

	"github.com/beamcql/beamcql/internal/data/types"
)

// Functor computes an expression for each column of its schema.
type Functor struct {
	Exprs []Expr `json:"exprs,omitempty"`
}

// Kind names the operator.
func (*Functor) Kind() string { return "functor" }

// Traits implements Body.
func (*Functor) Traits() Traits {
	return Traits{Time: IgnoresTime, Timeless: true, State: NoState, TakesChanges: true, Emits: AsInput}
}

func (f *Functor) reads(int, types.Schema) (columns []string) {
	for _, e := range f.Exprs {
		columns = append(columns, e.Columns...)
	}
	return columns
}

func (f *Functor) narrow(op *Operator, wanted Wanted) []string {
	op.Body = &Functor{Exprs: keep(f.Exprs, op.Schema, wanted)}
	op.keepColumns(wanted)
	return nil
}

func (f *Functor) mapExprs(change func(Expr) Expr) Body {
	mapped := &Functor{Exprs: slices.Clone(f.Exprs)}
	for i, e := range mapped.Exprs {
		mapped.Exprs[i] = change(e)
	}
	return mapped
}

func (f *Functor) validate(v *validator) {
	input := v.input()
	require(len(f.Exprs) == len(v.op.Schema), "it needs one expression for each column")
	for i, c := range v.op.Schema {
		v.expr(f.Exprs[i], input, c.Type)
		if f.Exprs[i].CEL != c.Name {
			notEmission(c.Name)
		}
	}
}

func (f *Functor) explain(d *description) {
	for i, assignment := range Assignments(d.op.Schema, f.Exprs) {
		if f.Exprs[i].CEL != d.op.Schema[i].Name {
			d.say("sets", "%s", assignment)
		}
	}
}

// Assignments returns "name = CEL" for each column of a functor, or the name alone where it is only emitted.
func Assignments(schema types.Schema, exprs []Expr) []string {
	assignments := schema.Names()
	for i, e := range exprs {
		if e.CEL != assignments[i] {
			assignments[i] += " = " + e.CEL
		}
	}
	return assignments
}
