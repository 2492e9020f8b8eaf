package optimize

import (
	"slices"

	"github.com/beamcql/beamcql/internal/plan"
)

func prunePipes(_ *graph, n *node, _ *plan.Pipe) bool { return len(n.inputs) == 1 && n.bypass() }

// dropRepeatedInputs leaves a join one transition from each source that it reads only for its times.
// A union has no such rule: what it reads twice, it hands on twice.
func dropRepeatedInputs(_ *graph, n *node, j *plan.Join) bool {
	inputs := slices.Clone(n.inputs[:len(j.Sides)])
	for _, extra := range n.inputs[len(j.Sides):] {
		if !slices.ContainsFunc(inputs, func(e edge) bool { return e.from == extra.from }) {
			inputs = append(inputs, extra)
		}
	}
	if len(inputs) == len(n.inputs) {
		return false
	}
	n.read(inputs...)
	return true
}
