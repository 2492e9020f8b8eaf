// Package kernel holds the operators that keep no state between blocks, and users' operators. Like those of package window, they know nothing of Beam.
package kernel

import (
	"fmt"
	"strings"

	"github.com/beamcql/beamcql/internal/data/block"
	"github.com/beamcql/beamcql/internal/data/chrono"
	"github.com/beamcql/beamcql/internal/data/text"
	"github.com/beamcql/beamcql/internal/data/types"
	"github.com/beamcql/beamcql/internal/diag"
	"github.com/beamcql/beamcql/internal/expr/eval"
	"github.com/beamcql/beamcql/internal/plan"
)

// Context is where an operator stands in its plan.
type Context struct {
	plan.Label
	Settings      plan.Settings
	Input, Output types.Schema
	Extensions    eval.Extensions `json:",omitzero"`
	// Depth counts the windows on the longest path to the operator.
	Depth int
	// Rejecting sends bad and late rows to the stream rejects, and so lets the job go on.
	Rejecting bool `json:",omitzero"`
}

// GoesOn reports whether the job goes on after a bad row of this operator.
func (c *Context) GoesOn() bool { return c.Settings.SkipBadRows || c.Rejecting }

// Fault is a bad or late row.
type Fault struct {
	Late  bool
	Place block.Place
	Raw   string // the record, if it could not be decoded
	// Reason is called at most once, and soon: most faults of a job that skips them are only counted.
	Reason func() string
}

// Output receives what a kernel makes.
type Output interface {
	// Rows takes a block that has at least one row.
	Rows(b *block.Block)
	Fault(f Fault)
	// Err is not nil once nothing more is wanted, so that long work can stop early.
	Err() error
}

// Map is a kernel that handles each block alone.
type Map func(b *block.Block, out Output)

func handOn(b *block.Block, out Output) {
	if b.Len() > 0 {
		out.Rows(b)
	}
}

// evaluator computes some expressions, and drops the rows in which one fails.
type evaluator struct {
	exprs    []plan.Expr
	programs []eval.Program
	schema   types.Schema
	zone     *chrono.Zone
}

func newEvaluator(c Context, exprs ...plan.Expr) (*evaluator, error) {
	scope, err := eval.NewScope(c.Input, c.Settings.Zone, c.Extensions)
	if err != nil {
		return nil, err
	}
	e := &evaluator{exprs: exprs, schema: c.Input, zone: scope.Zone()}
	for _, expr := range exprs {
		program, err := scope.Compile(expr.CEL)
		if err != nil {
			return nil, err
		}
		e.programs = append(e.programs, program)
	}
	return e, nil
}

// run returns the values, and which rows failed; nil if none did.
func (e *evaluator) run(b *block.Block, out Output) (values []*block.Vector, failed []bool) {
	values = make([]*block.Vector, len(e.programs))
	for i, program := range e.programs {
		result := program(b)
		values[i] = result.Vector
		for row, err := range result.Errs {
			if err == nil {
				continue
			}
			failed = block.Resized(failed, b.Len())
			if !failed[row] {
				failed[row] = true
				out.Fault(Fault{Place: b.Place(row), Reason: func() string { return e.explain(e.exprs[i], err, b, row) }})
			}
		}
	}
	return values, failed
}

// explain words a failure with the values of the script's columns that went into it.
func (e *evaluator) explain(expr plan.Expr, err error, b *block.Block, row int) string {
	const mostShown = 4
	var values []string
	for _, name := range expr.Columns {
		if i := e.schema.Index(name); i >= 0 && name[0] != '_' && len(values) < mostShown {
			values = append(values, name+" = "+e.show(e.schema[i].Type, b.Columns[i], row))
		}
	}
	reason := err.Error()
	if expr.CQL != "" {
		reason = expr.CQL + ": " + reason
	}
	if len(values) > 0 {
		reason += " (" + strings.Join(values, ", ") + ")"
	}
	return reason
}

func (e *evaluator) show(t types.Type, v *block.Vector, row int) string {
	if v.IsNull(row) {
		return "NULL"
	}
	shown := diag.Shorten(string(text.Printer(t, text.Style{Zone: e.zone})(nil, v, row)), 60)
	if t.Kind == types.String {
		return fmt.Sprintf("%q", shown)
	}
	return shown
}

func without(b *block.Block, failed []bool) *block.Block {
	if failed == nil {
		return b
	}
	return b.Keep(func(row int) bool { return !failed[row] })
}

// Condition computes a BOOLEAN for each row. It is NULL in a row that fails.
type Condition func(b *block.Block, out Output) *block.Vector

// NewCondition returns the Condition of an expression.
func NewCondition(c Context, condition plan.Expr) (Condition, error) {
	e, err := newEvaluator(c, condition)
	return func(b *block.Block, out Output) *block.Vector {
		values, _ := e.run(b, out)
		return values[0]
	}, err
}

// NewFilter returns the kernel that keeps the rows in which a condition is true.
func NewFilter(c Context, condition plan.Expr) (Map, error) {
	holds, err := NewCondition(c, condition)
	return func(b *block.Block, out Output) { handOn(b.Keep(holds(b, out).IsTrue), out) }, err
}

// NewFunctor returns the kernel that computes a column from each expression.
func NewFunctor(c Context, exprs []plan.Expr) (Map, error) {
	e, err := newEvaluator(c, exprs...)
	return func(b *block.Block, out Output) {
		values, failed := e.run(b, out)
		handOn(without(b.With(values), failed), out)
	}, err
}

// NewClock returns the kernel that sets each row's time.
func NewClock(c Context, time plan.Expr) (Map, error) {
	e, err := newEvaluator(c, time)
	return func(b *block.Block, out Output) {
		values, failed := e.run(b, out)
		timed := *b
		timed.Time = values[0].Ints
		handOn(without(&timed, failed), out)
	}, err
}

// NewBranch returns the kernel for the input of a union that comes from an operator. It keeps places distinct.
func NewBranch(operator int) Map {
	return func(b *block.Block, out Output) {
		out.Rows(b.ExtendTails(operator, func(dst []byte, _ int) []byte { return dst }))
	}
}
