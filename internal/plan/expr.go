package plan

import (
	"slices"

	"github.com/beamcql/beamcql/internal/expr/eval"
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

// ReadsTime reports whether the expression reads its row's time.
func (e Expr) ReadsTime() bool { return slices.Contains(e.Columns, eval.RowTime) }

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
