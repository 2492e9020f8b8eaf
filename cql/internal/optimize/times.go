package optimize

import (
	"slices"

	"github.com/beamcql/beamcql/internal/expr/eval"
	"github.com/beamcql/beamcql/internal/plan"
)

// pruneTimes marks each unbounded batch whose results' time nothing reads. They all have the same time,
// so it matters only to rowtime(), to a later window and wherever they meet other rows.
func (g *graph) pruneTimes() {
	read := make([]bool, len(g.nodes))
	for _, n := range slices.Backward(g.nodes) {
		reads := read[n.ID]
		switch body := n.Body.(type) {
		case *plan.Aggregate:
			marked := *body
			marked.Undated = !reads && isFinal(body.Window)
			n.Body, reads = &marked, !marked.Undated
		case *plan.Join:
			marked := *body
			marked.Undated = !reads && body.Batches() && isFinal(body.Sides[0].Window) && (body.On == nil || !readsTime(*body.On))
			n.Body, reads = &marked, true
		case *plan.Output:
			reads = body.Sink.Elements()
		case *plan.Previous, *plan.Number, *plan.Retime, *plan.Over, *plan.TopN, *plan.Deduplicate:
			reads = true
		case *plan.UserOperator:
			reads = reads || body.Distribution.Keyed
		case *plan.Filter:
			reads = reads || readsTime(body.Condition)
		case *plan.Functor:
			reads = reads || slices.ContainsFunc(body.Exprs, readsTime)
		}
		for _, e := range n.inputs {
			read[e.from.ID] = read[e.from.ID] || reads || len(n.inputs) > 1
		}
	}
}

func isFinal(w plan.Window) bool { return w.Measure == plan.Unbounded && w.Batch }

func readsTime(e plan.Expr) bool { return slices.Contains(e.Columns, eval.RowTime) }
