package plan

import (
	"slices"

	"github.com/beamcql/beamcql/internal/expr/tree"
)

// Expr is a scalar expression. While a script compiles it has a tree, and in a finished plan it has CEL in its place.
type Expr struct {
	tree *tree.Expr `json:"-"` // unexported, since Beam derives a schema from the exported fields of every DoFn
	CEL  string     `json:"cel"`
	// Columns are those that count as read. The optimizer may leave one here that the expression no longer names,
	// so that a malformed value in it still makes a bad row.
	Columns []string `json:"columns,omitempty"`
	CQL     string   `json:"cql,omitzero"` // as the script has it, for messages
}

// ExprOf returns the expression that computes a tree.
func ExprOf(e *tree.Expr) Expr { return Expr{tree: e, Columns: e.Columns().Names()} }

// Tree returns the expression's tree, which is nil in a finished plan.
func (e Expr) Tree() *tree.Expr { return e.tree }

// WithTree returns e with another tree, and the same Columns.
func (e Expr) WithTree(t *tree.Expr) Expr {
	e.tree = t
	return e
}

// evaluator is a Body that has expressions.
type evaluator interface {
	// mapExprs returns a copy of the body with f applied to each expression.
	mapExprs(f func(Expr) Expr) Body
}

// MapExprs replaces op's body with a copy in which f has been applied to each expression.
func (op *Operator) MapExprs(f func(Expr) Expr) {
	body, ok := op.Body.(evaluator)
	if ok {
		op.Body = body.mapExprs(f)
	}
}

// Exprs returns the expressions that op computes.
func (op *Operator) Exprs() (exprs []Expr) {
	scratch := *op
	scratch.MapExprs(func(e Expr) Expr {
		exprs = append(exprs, e)
		return e
	})
	return exprs
}

func mapOptional(e *Expr, f func(Expr) Expr) *Expr {
	if e == nil {
		return nil
	}
	return new(f(*e))
}

func (i *Input) mapExprs(f func(Expr) Expr) Body {
	mapped := *i
	mapped.Time = mapOptional(i.Time, f)
	return &mapped
}

func (filter *Filter) mapExprs(f func(Expr) Expr) Body {
	return &Filter{Condition: f(filter.Condition)}
}

func (functor *Functor) mapExprs(f func(Expr) Expr) Body {
	mapped := &Functor{Exprs: slices.Clone(functor.Exprs)}
	for i, e := range mapped.Exprs {
		mapped.Exprs[i] = f(e)
	}
	return mapped
}

func (j *Join) mapExprs(f func(Expr) Expr) Body {
	mapped := *j
	mapped.On = mapOptional(j.On, f)
	return &mapped
}

func (l *Lookup) mapExprs(f func(Expr) Expr) Body {
	mapped := *l
	mapped.On = mapOptional(l.On, f)
	return &mapped
}
