package optimize

import (
	"slices"

	"github.com/beamcql/beamcql/internal/plan"
)

func prunePipes(_ *graph, n *node, _ *plan.Pipe) bool { return len(n.inputs) == 1 && n.bypass() }

// dropRepeatedInputs drops each input that a join reads only for its times, if another input has the same rows. A union
// has no such rule, since it emits twice what it reads twice.
func dropRepeatedInputs(g *graph, n *node, j *plan.Join) bool {
	if len(n.inputs) == len(j.Sides) {
		return false
	}
	var kept []edge
	seen := map[*node]bool{}
	for i, e := range n.inputs {
		if source := g.rowSource(e.from); i < len(j.Sides) || !seen[source] {
			kept, seen[source] = append(kept, e), true
		}
	}
	if len(kept) == len(n.inputs) {
		return false
	}
	n.setInputs(kept...)
	return true
}

// rowSource skips back from n over the functors that cannot fail, and returns the operator that has the same rows.
func (g *graph) rowSource(n *node) *node {
	for ; ; n = n.input() {
		f, ok := n.Body.(*plan.Functor)
		if !ok || slices.ContainsFunc(f.Exprs, func(e plan.Expr) bool { return g.fails(e.Tree()) }) {
			return n
		}
	}
}
