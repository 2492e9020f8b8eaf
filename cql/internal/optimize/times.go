package optimize

import (
	"slices"

	"github.com/beamcql/beamcql/internal/eval"
	"github.com/beamcql/beamcql/internal/plan"
)

// PruneTimes marks each unbounded batch whose results' time nothing reads. They all have the same time,
// so it matters only to rowtime(), to a later window and to a union.
func PruneTimes(p *plan.Plan) {
	read := make([]bool, len(p.Operators))
	for _, op := range slices.Backward(p.Operators) {
		inputs, reads := p.Inputs(op), read[op.ID]
		switch body := op.Body.(type) {
		case *plan.Aggregate:
			narrowed := *body
			narrowed.Undated = !reads && body.Window.Measure == plan.Unbounded && body.Window.Batch
			op.Body, reads = &narrowed, true
		case *plan.Previous:
			reads = true
		case *plan.Pipe:
			reads = reads || len(inputs) > 1
		case *plan.Filter:
			reads = reads || readsTime(body.Condition)
		case *plan.Functor:
			reads = reads || slices.ContainsFunc(body.Exprs, readsTime)
		}
		for _, input := range inputs {
			read[input.ID] = read[input.ID] || reads
		}
	}
}

func readsTime(e plan.Expr) bool { return slices.Contains(e.Columns, eval.RowTime) }
