package optimize

import (
	"slices"

	"github.com/beamcql/beamcql/internal/plan"
)

func prunePipes(_ *graph, n *node, _ *plan.Pipe) bool { return len(n.inputs) == 1 && n.bypass() }

// dropRepeatedInputs drops each input that a join reads only for its times, if another input has the same rows.
// A union has no such rule: what it reads twice, it hands on twice.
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

// rowSource returns the operator whose rows n hands on one for one: n itself, unless it is a functor that cannot fail.
func (g *graph) rowSource(n *node) *node {
	for ; ; n = n.input() {
		f, ok := n.Body.(*plan.Functor)
		if !ok || slices.ContainsFunc(f.Exprs, func(e plan.Expr) bool { return g.fails(e.Tree()) }) {
			return n
		}
	}
}
