// Package optimize rewrites plans into cheaper ones that give the same rows in the same order, and the same bad rows.
//
// A column that nothing reads is never computed or decoded, and so cannot make a bad row. A rule that takes a column
// out of an expression's CEL therefore leaves it in the expression's Columns, where it still counts as read.
package optimize

import (
	"slices"

	"github.com/beamcql/beamcql/internal/plan"
)

// rule is one rewrite. apply makes it wherever it can, and reports whether it did anywhere.
type rule struct {
	name  string
	apply func(g *graph) bool
	doc   string // its line in the manual
}

var rules = []rule{
	{"prunePipes", each(prunePipes),
		"Removes a stream that one statement fills. The transitions into and out of it become one, which keeps its name."},
	{"dropIdleWindows", each(dropIdleWindows),
		"Turns a sliding window with nothing to aggregate into a filter and a functor."},
	{"pushWhereBelowWindows", each(pushWhereBelowWindows),
		"Applies WHERE before a window in which a row that fails it takes no slot and moves no clock."},
	{"foldConstants", each(foldConstants),
		"Computes constants that do not fail, and drops the operands of AND, OR and CASE that a constant makes irrelevant."},
	{"pushFiltersBelowJoins", each(pushFiltersBelowJoins),
		"Moves each part of WHERE that reads one side and cannot fail to that side, if its rows take no slot and move no clock."},
	{"pushFiltersIntoJoins", each(pushFiltersIntoJoins),
		"Makes the rest of WHERE part of a regular inner join's ON, if neither can fail, so that the pairs which it drops are never built."},
	{"pushFiltersBelowFunctors", each(pushFiltersBelowFunctors),
		"Filters before computing, if nothing could fail in the rows that are dropped."},
	{"dropNeedlessReads", each(dropNeedlessReads),
		"Stops reading a column that was kept only for its bad rows, if an earlier operator reads it anyway."},
	{"pruneFilters", each(pruneFilters),
		"Removes a filter that keeps every row."},
	{"mergeFilters", each(mergeFilters),
		"Joins two filters with AND, unless the first can fail or the second matches a pattern or calls `cel()`."},
	{"mergeFunctors", each(mergeFunctors),
		"Makes one functor of two, unless something would be computed twice or a failure would be lost or reworded."},
	{"pruneFunctors", each(pruneFunctors),
		"Removes a functor that hands on its input as it is."},
	{"dropRepeatedInputs", each(dropRepeatedInputs),
		"Drops a transition that only tells a join the time of rows that it gets anyway."},
	{"shareEqualOperators", shareEqualOperators,
		"Computes equal filters, functors, windows and joins of the same rows once."},
	{"chooseShardKeys", each(chooseShardKeys),
		"Spreads each window and join by the most columns that leave its meaning alone, or says why it has one shard."},
}

// each makes a rule of a function that looks at one operator whose body is a B.
func each[B plan.Body](rewrite func(g *graph, n *node, body B) bool) func(g *graph) bool {
	return func(g *graph) (changed bool) {
		for _, n := range slices.Clone(g.nodes) {
			if body, ok := n.Body.(B); ok && rewrite(g, n, body) {
				changed = true
			}
		}
		return changed
	}
}

// maxPasses bounds how often the list of rules is applied. The plan is right after any rule, so stopping early is safe.
const maxPasses = 12

// Prune drops the columns and times that nothing reads. That is part of the language, and no rule.
func Prune(plans ...*plan.Plan) {
	for _, p := range plans {
		newGraph(p, nil).prune()
	}
}

// Optimize prunes the plans of one script, and applies the rules to each until none fires.
func Optimize(plans ...*plan.Plan) {
	a := newAlgebra()
	for _, p := range plans {
		optimize(p, a, func(rule) {})
	}
}

// optimize calls fired after each rule that has changed the plan.
func optimize(p *plan.Plan, a *algebra, fired func(rule)) {
	a.setZone(p.Settings.Zone)
	g := newGraph(p, a)
	g.prune()
	for i, idle := 0, 0; idle < len(rules) && i < maxPasses*len(rules); i++ {
		r := rules[i%len(rules)]
		idle++
		if r.apply(g) {
			idle = 0
			g.store()
			g.prune()
			fired(r)
		}
	}
}

func (g *graph) prune() {
	g.pruneColumns()
	g.pruneTimes()
}
