package plan

import "github.com/beamcql/beamcql/internal/data/types"

// Filter keeps the rows for which Condition is true.
type Filter struct {
	Condition Expr `json:"condition"`
}

// Kind names the operator.
func (*Filter) Kind() string { return "filter" }

// Traits implements Body.
func (*Filter) Traits() Traits {
	return Traits{Time: IgnoresTime, Timeless: true, State: NoState, TakesChanges: true, Emits: AsInput}
}

func (f *Filter) reads(int, types.Schema) []string { return f.Condition.Columns }

func (*Filter) narrow(op *Operator, wanted Wanted) []string { return wanted.among(op.Schema).Names() }

func (*Filter) follow(input, _ types.Schema) types.Schema { return input }

func (f *Filter) mapExprs(change func(Expr) Expr) Body {
	return &Filter{Condition: change(f.Condition)}
}

func (f *Filter) validate(v *validator) {
	v.gives(v.input())
	v.expr(f.Condition, v.input(), types.Boolean.Type())
}

func (f *Filter) explain(d *description) { d.say("keeps", "%s", f.Condition.CEL) }
