package optimize

import (
	"maps"
	"slices"

	"github.com/beamcql/beamcql/internal/data/types"
	"github.com/beamcql/beamcql/internal/plan"
)

func pruneFilters(_ *graph, n *node, f *plan.Filter) bool {
	return f.Condition.CEL == boolean(true).text && len(f.Condition.Columns) == 0 && n.bypass()
}

// mergeFilters fuses adjacent filters. The outer one cannot fail in a row that the inner one drops, since FALSE and NULL
// win over a failure in AND. For the same reason, it would hide a failure of the inner one.
func mergeFilters(g *graph, n *node, outer *plan.Filter) bool {
	inner, ok := private[*plan.Filter](n)
	if !ok || n.input().startsBranch() {
		return false
	}
	s := g.scope(n.Schema)
	first, second := s.read(inner.Condition), s.read(outer.Condition)
	if first.fails || second.costly || first.size+second.size > maxRewritten { // AND computes both sides for every row
		return false
	}
	n.Body = &plan.Filter{Condition: plan.Expr{
		CEL:     g.conjunction(append(first.conjuncts(), second.conjuncts()...)).String(),
		Columns: names{}.without(slices.Concat(outer.Condition.Columns, inner.Condition.Columns)),
		CQL:     outer.Condition.CQL,
	}}
	n.absorb()
	return true
}

func pushFiltersBelowFunctors(g *graph, n *node, _ *plan.Filter) bool {
	const mostSwaps = 4 // in one pass; otherwise each filter of a long chain would pass every earlier functor
	swaps := 0
	for ; swaps < mostSwaps && g.swapWithFunctor(n); swaps++ {
		n = n.input()
	}
	return swaps > 0
}

// swapWithFunctor exchanges the filter n with the functor that it reads. The condition may be one of the functor's
// columns, which is then TRUE; otherwise it reads only what the functor hands on, so that nothing is computed twice.
func (g *graph) swapWithFunctor(n *node) bool {
	filter, _ := n.Body.(*plan.Filter)
	functor, ok := private[*plan.Functor](n)
	if !ok {
		return false
	}
	inner := n.input()
	definitions, outer := g.definitions(inner, functor), g.scope(inner.Schema).read(filter.Condition)
	for name := range outer.uses(map[string]int{}) {
		if d, ok := definitions[name]; ok && outer.form != column && !d.isLeaf() {
			return false
		}
	}
	condition, test, ok := g.inline(filter.Condition, outer, definitions)
	if !ok {
		return false
	}
	exprs, label, read := slices.Clone(functor.Exprs), n.Label, names{}.add(filter.Condition.Columns)
	for i, c := range inner.Schema {
		switch d := definitions[c.Name]; {
		case outer.form == column && outer.text == c.Name && !d.isLeaf():
			exprs[i], label = plan.Expr{CEL: boolean(true).text}, inner.Label
		case d.fails && (read[c.Name] || test.form != column || g.failsUnless(d.term, test.text)):
			return false
		case test.form == column && !d.isLeaf():
			exprs[i].CEL = g.assume(d.term, test.text, boolean(true)).String()
		}
	}
	n.Body = &plan.Functor{Exprs: exprs}
	n.Label = inner.Label
	n.inputs[0].stream = ""
	inner.Body, inner.Label, inner.Schema = &plan.Filter{Condition: condition}, label, inner.input().Schema
	return true
}

// failsUnless reports whether t may fail in a row in which a column is not true.
func (g *graph) failsUnless(t *term, guard string) bool {
	return g.assume(t, guard, boolean(false)).fails || g.assume(t, guard, g.null(types.Boolean)).fails
}

// pushFiltersBelowJoins filters a side before its rows are paired. What is left of the condition loses no failure:
// the part that moves was FALSE or NULL in the pairs that are gone, which wins over a failure in AND.
func pushFiltersBelowJoins(g *graph, n *node, f *plan.Filter) bool {
	body, ok := private[*plan.Join](n)
	if !ok || !g.showsOnlyPairs(n.input(), body) {
		return false
	}
	join := n.input()
	rest, pushed := g.scope(n.Schema).read(f.Condition).conjuncts(), names{}
	for i := range body.Sides {
		if !g.takesFilter(body, i) {
			continue
		}
		var parts []*term
		own := names{}.add(join.inputs[i].from.Schema.Names())
		delete(own, plan.Emission) // the join makes its own
		rest = slices.DeleteFunc(rest, func(part *term) bool {
			columns := columnsOf(part)
			if part.fails || part.volatile || len(columns) == 0 || len(own.without(columns)) > 0 {
				return false
			}
			parts = append(parts, part)
			return true
		})
		if len(parts) > 0 {
			condition := g.conjunction(parts)
			pushed.add(columnsOf(condition))
			g.insertFilter(join, i, plan.Expr{CEL: condition.String(), Columns: columnsOf(condition), CQL: f.Condition.CQL})
		}
	}
	if len(pushed) == 0 {
		return false
	}
	left := g.conjunction(rest)
	for _, name := range columnsOf(left) {
		delete(pushed, name)
	}
	n.Body = &plan.Filter{Condition: plan.Expr{CEL: left.String(), Columns: pushed.without(f.Condition.Columns), CQL: f.Condition.CQL}}
	return true
}

// pushFiltersIntoJoins leaves an outer join alone, which would pad the rows whose pairs ON drops.
func pushFiltersIntoJoins(g *graph, n *node, f *plan.Filter) bool {
	body, ok := private[*plan.Join](n)
	if !ok || !body.Regular || body.Sides[0].Outer || body.Sides[1].Outer || readsTime(f.Condition) {
		return false
	}
	join, on := n.input(), f.Condition
	s := g.scope(slices.Concat(join.inputs[0].from.Schema, join.inputs[1].from.Schema))
	parts := s.read(on).conjuncts()
	if body.On != nil {
		parts, on.Columns = append(s.read(*body.On).conjuncts(), parts...), names{}.without(slices.Concat(body.On.Columns, on.Columns))
	}
	condition := g.conjunction(parts)
	if condition.fails || condition.volatile || condition.costly || condition.size > maxRewritten || len(columnsOf(s.read(f.Condition))) == 0 {
		return false
	}
	tested := *body
	on.CEL, tested.On = condition.String(), &on
	join.Body, n.Body = &tested, &plan.Filter{Condition: plan.Expr{CEL: boolean(true).text}}
	return true
}

// showsOnlyPairs reports whether a pair that a filter drops leaves no trace: no tick, no change and no bad row.
func (g *graph) showsOnlyPairs(n *node, j *plan.Join) bool {
	if len(j.Sides) != 2 || j.Ticks || n.Schema.Index(plan.Change) >= 0 {
		return false
	}
	return j.On == nil || !g.scope(slices.Concat(n.inputs[0].from.Schema, n.inputs[1].from.Schema)).read(*j.On).fails
}

// takesFilter reports whether a row of a side matters to nothing but its own pairs. It does if it decides whether
// a row of the other side is padded, replaces a released batch, or may date what the end of the input flushes.
func (g *graph) takesFilter(j *plan.Join, side int) bool {
	w := j.Sides[side].Window
	return holdsRowsApart(w) && (!w.Batch || j.Batches()) && !j.Sides[1-side].Outer && (j.Undated || !j.Flushes(g.plan.Settings))
}

func columnsOf(t *term) []string { return slices.Sorted(maps.Keys(t.uses(map[string]int{}))) }
