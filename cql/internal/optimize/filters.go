package optimize

import (
	"slices"

	"github.com/beamcql/beamcql/cql/internal/lower"
	"github.com/beamcql/beamcql/internal/data/types"
	"github.com/beamcql/beamcql/internal/expr/tree"
	"github.com/beamcql/beamcql/internal/plan"
)

// alwaysTrue returns the condition that keeps every row and reads nothing.
func alwaysTrue() plan.Expr { return plan.ExprOf(lower.Bool(true)) }

func pruneFilters(_ *graph, n *node, f *plan.Filter) bool {
	return f.Condition.Tree().Equal(alwaysTrue().Tree()) && len(f.Condition.Columns) == 0 && n.bypass()
}

// mergeFilters fuses adjacent filters. In AND, FALSE and NULL win over a failure. So the outer condition still cannot
// fail in a row that the inner one drops; but it could hide a failure of the inner one, which must therefore not fail.
func mergeFilters(g *graph, n *node, outer *plan.Filter) bool {
	inner, ok := private[*plan.Filter](n)
	if !ok || n.input().startsBranch() {
		return false
	}
	first, second := inner.Condition.Tree(), outer.Condition.Tree()
	// AND computes both sides for every row, so a costly outer condition is better left where it sees fewer.
	if g.fails(first) || g.about(second).costly || first.Length+second.Length > maxRewritten {
		return false
	}
	merged := outer.Condition.WithTree(conjunction(append(first.Conjuncts(), second.Conjuncts()...)))
	merged.Columns = unique(outer.Condition.Columns, inner.Condition.Columns)
	n.Body = &plan.Filter{Condition: merged}
	n.absorb()
	return true
}

func pushFiltersBelowFunctors(g *graph, n *node, _ *plan.Filter) bool {
	const mostSwaps = 4 // in one pass; otherwise each filter of a long chain would pass every earlier functor
	swaps := 0
	for swaps < mostSwaps && g.swapWithFunctor(n) {
		n = n.input()
		swaps++
	}
	return swaps > 0
}

// swapWithFunctor exchanges the filter n with the functor that it reads, unless something would be computed twice.
// So the condition must read only columns that the functor copies, or be one of the functor's columns as a whole.
// That column is then TRUE in every row that reaches the functor.
func (g *graph) swapWithFunctor(n *node) bool {
	filter, _ := n.Body.(*plan.Filter)
	functor, ok := private[*plan.Functor](n)
	if !ok {
		return false
	}
	inner := n.input()
	defined := definitionsOf(inner.Schema, functor)
	outer := filter.Condition.Tree()
	for _, c := range outer.Columns() {
		d, ok := defined[c.Name]
		if ok && !outer.IsColumn() && !isLeaf(d.Tree()) {
			return false
		}
	}
	condition, ok := g.inline(filter.Condition, defined)
	if !ok {
		return false
	}
	test := condition.Tree()
	exprs := slices.Clone(functor.Exprs)
	label := n.Label
	read := names{}.add(filter.Condition.Columns)
	for i, c := range inner.Schema {
		switch d := exprs[i].Tree(); {
		case outer.IsColumn() && outer.Name == c.Name && !isLeaf(d):
			exprs[i] = alwaysTrue()
			label = inner.Label
		case g.fails(d) && (read[c.Name] || !test.IsColumn() || g.failsUnless(d, test.Name)):
			return false
		case test.IsColumn() && !isLeaf(d):
			exprs[i] = exprs[i].WithTree(g.assume(d, test.Name, lower.Bool(true)))
		}
	}
	n.Body = &plan.Functor{Exprs: exprs}
	n.Label = inner.Label
	n.inputs[0].stream = ""
	inner.Body = &plan.Filter{Condition: condition}
	inner.Label = label
	inner.Schema = inner.input().Schema
	return true
}

// failsUnless reports whether e may fail in a row in which the column guard is not TRUE.
func (g *graph) failsUnless(e *tree.Expr, guard string) bool {
	null := lower.Typed(lower.Null(), types.Boolean)
	return g.fails(g.assume(e, guard, lower.Bool(false))) || g.fails(g.assume(e, guard, null))
}

// pushFiltersBelowJoins filters a side before its rows are paired. No failure of the remaining condition is lost:
// in the pairs that are gone, the part that moved was FALSE or NULL, which wins over a failure in AND.
func pushFiltersBelowJoins(g *graph, n *node, f *plan.Filter) bool {
	body, ok := private[*plan.Join](n)
	if !ok || !g.emitsOnlyPairs(n.input(), body) {
		return false
	}
	join := n.input()
	rest := f.Condition.Tree().Conjuncts()
	pushed := names{}
	for side := range body.Sides {
		if !g.takesFilter(body, side) {
			continue
		}
		own := names{}.add(join.inputs[side].from.Schema.Names())
		delete(own, plan.Emission) // the join makes its own
		var moved, kept []*tree.Expr
		for _, part := range rest {
			columns, facts := columnsOf(part), g.about(part)
			if facts.fails || facts.volatile || len(columns) == 0 || len(own.without(columns)) > 0 {
				kept = append(kept, part)
			} else {
				moved = append(moved, part)
			}
		}
		rest = kept
		if len(moved) > 0 {
			condition := f.Condition.WithTree(conjunction(moved))
			condition.Columns = columnsOf(condition.Tree())
			pushed.add(condition.Columns)
			g.insertFilter(join, side, condition)
		}
	}
	if len(pushed) == 0 {
		return false
	}
	left := f.Condition.WithTree(conjunction(rest))
	for _, name := range columnsOf(left.Tree()) {
		delete(pushed, name)
	}
	left.Columns = pushed.without(left.Columns)
	n.Body = &plan.Filter{Condition: left}
	return true
}

// pushFiltersIntoJoins makes a filter part of the ON of a regular inner join. An outer join would instead pad the rows
// whose pairs ON drops.
func pushFiltersIntoJoins(g *graph, n *node, f *plan.Filter) bool {
	body, ok := private[*plan.Join](n)
	if !ok || !body.Regular || body.Sides[0].Outer || body.Sides[1].Outer {
		return false
	}
	on := f.Condition
	if on.ReadsTime() || len(on.Tree().Columns()) == 0 {
		return false
	}
	parts := on.Tree().Conjuncts()
	if body.On != nil {
		parts = append(body.On.Tree().Conjuncts(), parts...)
		on.Columns = unique(body.On.Columns, on.Columns)
	}
	on = on.WithTree(conjunction(parts))
	if facts := g.about(on.Tree()); facts.fails || facts.volatile || facts.costly || on.Tree().Length > maxRewritten {
		return false
	}
	tested := *body
	tested.On = &on
	n.input().Body = &tested
	n.Body = &plan.Filter{Condition: alwaysTrue()}
	return true
}

// emitsOnlyPairs reports whether a pair that a later filter drops has no other effect: no tick, no change to an
// aggregate and no bad row.
func (g *graph) emitsOnlyPairs(n *node, j *plan.Join) bool {
	if len(j.Sides) != 2 || j.Ticks || n.Schema.Index(plan.Change) >= 0 {
		return false
	}
	return j.On == nil || !g.fails(j.On.Tree())
}

// takesFilter reports whether a row of a side affects nothing but its own pairs. A row affects more if it takes a slot
// in its window, decides whether a row of the other side is padded, replaces a released batch, or may give its time
// to the rows that the end of the input flushes.
func (g *graph) takesFilter(j *plan.Join, side int) bool {
	w := j.Sides[side].Window
	return rowsAreIndependent(w) && (!w.Batch || j.Batches()) && !j.Sides[1-side].Outer &&
		(j.Undated || !j.Flushes(g.plan.Settings))
}
