package optimize

import (
	"slices"

	"github.com/beamcql/beamcql/internal/plan"
)

// names is a set of columns.
type names map[string]bool

func (s names) add(lists ...[]string) names {
	for _, list := range lists {
		for _, name := range list {
			s[name] = true
		}
	}
	return s
}

// without returns the names of a list that are not in s, each once.
func (s names) without(list []string) []string {
	var rest []string
	seen := names{}
	for _, name := range list {
		if !s[name] && !seen[name] {
			rest, seen[name] = append(rest, name), true
		}
	}
	return rest
}

// unique returns the names of some lists, each once.
func unique(lists ...[]string) []string { return names{}.without(slices.Concat(lists...)) }

// pruneColumns drops every column that nothing reads, all the way into the decoders.
func (g *graph) pruneColumns() {
	wanted := make([]names, len(g.nodes))
	for i := range wanted {
		wanted[i] = names{}
	}
	for _, n := range slices.Backward(g.nodes) {
		copied := n.Narrow(func(column string) bool { return wanted[n.ID][column] })
		inputs := n.inputs
		join, isJoin := n.Body.(*plan.Join)
		if isJoin {
			inputs = inputs[:len(join.Sides)] // it reads only the times of any others
		}
		for i, e := range inputs {
			wanted[e.from.ID].add(copied, n.Reads(i, e.from.Schema))
		}
	}
	for _, n := range g.nodes {
		if len(n.inputs) > 0 {
			n.Refit(n.input().Schema)
		}
	}
}
