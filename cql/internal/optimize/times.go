package optimize

import (
	"slices"

	"github.com/beamcql/beamcql/internal/plan"
)

// pruneTimes sets Undated on each unbounded batch whose results' time nothing reads. Those results all have the same
// time, so it matters only to rowtime(), to a later window, and wherever they meet other rows.
func (g *graph) pruneTimes() {
	read := make([]bool, len(g.nodes)) // whether anything reads the times of an operator's results
	for _, n := range slices.Backward(g.nodes) {
		usesTime := slices.ContainsFunc(n.Exprs(), plan.Expr.ReadsTime)
		switch body := n.Body.(type) {
		case *plan.Aggregate:
			changed := *body
			changed.Undated = !read[n.ID] && isFinal(body.Window)
			n.Body = &changed
		case *plan.Join:
			changed := *body
			changed.Undated = !read[n.ID] && !usesTime && body.Batches() && isFinal(body.Sides[0].Window)
			n.Body = &changed
		default:
		}
		needsTimes := read[n.ID] || usesTime || !n.Body.Traits().Timeless || len(n.inputs) > 1
		for _, e := range n.inputs {
			read[e.from.ID] = read[e.from.ID] || needsTimes
		}
	}
}

func isFinal(w plan.Window) bool { return w.Measure == plan.Unbounded && w.Batch }
