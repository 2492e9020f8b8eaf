package reference

import (
	"cmp"
	"slices"
)

const left, right = 0, 1

// pairing joins one source, on the right, with all that stands before it.
type pairing struct {
	*source
	widths [2]int
	held   [2][]*scope // in the order of entering
	pairs  []*scope
	made   int
}

// batchSources returns how many sources, from the first, are joined batch with batch. It is 1 if none are.
func (q *query) batchSources() int {
	first := q.sources[0].window
	periodic := func(w window) bool { return w.kind == timeBatch || w.kind == hop }
	for i, s := range q.sources[1:] {
		samePeriods := periodic(first) && periodic(s.window) && first.size == s.size && first.every == s.every
		if !samePeriods && (first.kind != unboundedBatch || s.kind != unboundedBatch) {
			return i + 1
		}
	}
	return len(q.sources)
}

// join returns the updates of the pairs, given those of each source's window.
func (q *query) join(sides [][]update) []update {
	var pairings []*pairing
	width := len(q.sources[0].from.columns)
	for _, s := range q.sources[1:] {
		pairings = append(pairings, &pairing{source: s, widths: [2]int{width, len(s.from.columns)}})
		width += len(s.from.columns)
	}
	// Equal batches become one side.
	merged := q.batchSources() - 1
	for i, p := range pairings[:merged] {
		sides[i+1] = p.batches(sides[i], sides[i+1])
	}
	sides = sides[merged:]
	pairings = pairings[merged:]
	if len(sides) == 1 {
		return sides[0]
	}
	active := slices.IndexFunc(q.sources, func(s *source) bool { return s.unidirection })
	passive := func(side int) bool { return active >= 0 && side != max(0, active-merged) }
	return each(interleave(sides, passive), func(u update) update {
		u.silent, u.fed = u.silent || passive(u.side), u.evicts || len(u.enter) > 0
		if u.side > 0 {
			u = pairings[u.side-1].take(right, u)
		}
		for _, p := range pairings[u.side:] {
			u = p.take(left, u)
		}
		return u
	})
}

// interleave puts the updates of all sides in one order.
func interleave(sides [][]update, passive func(side int) bool) []update {
	var updates []update
	for i, side := range sides {
		for _, u := range side {
			u.side = i
			updates = append(updates, u)
		}
	}
	rank := func(u update) int {
		switch {
		case u.phase == expiry && u.side > right:
			return -u.side
		case u.phase == arrival && passive(u.side):
			return u.side - len(sides)
		}
		return u.side
	}
	slices.SortStableFunc(updates, func(a, b update) int {
		return cmp.Or(cmp.Compare(a.time, b.time), a.phase-b.phase, slices.Compare(a.place, b.place), rank(a)-rank(b))
	})
	return updates
}

// take turns an update of one half into an update of the pairs.
func (p *pairing) take(half int, u update) update {
	p.held[half] = append(without(p.held[half], u.leave), u.enter...)
	match := func(r *scope) []*scope { return p.match(u.time, half, r, p.held[1-half]) }
	u.leave = keep(p.pairs, func(pair *scope) bool { return slices.Contains(u.leave, pair.halves[half]) })
	u.enter, u.shown = flatten(u.enter, match), flatten(u.shown, match)
	p.pairs = append(without(p.pairs, u.leave), u.enter...)
	return u
}

// batches joins the batches of each period.
func (p *pairing) batches(lefts, rights []update) []update {
	var updates []update
	for i, u := range lefts {
		pairs := flatten(u.enter, func(r *scope) []*scope { return p.match(u.time, left, r, rights[i].enter) })
		for _, r := range rights[i].enter {
			if !slices.ContainsFunc(pairs, func(pair *scope) bool { return pair.halves[right] == r }) {
				pairs = append(pairs, p.match(u.time, right, r, nil)...)
			}
		}
		u.enter = pairs
		u.leave = p.pairs
		p.pairs = pairs
		updates = append(updates, u)
	}
	return updates
}

// match returns the pairs of a row with rows of the other half, or else its padded row if the join has one.
func (p *pairing) match(now int64, half int, r *scope, others []*scope) []*scope {
	with := func(other *scope) *scope {
		p.made++
		pair := &scope{row: row{time: now}, index: p.made}
		pair.halves[half], pair.halves[1-half] = r, other
		for i, h := range pair.halves {
			if h == nil {
				h = &scope{row: row{values: make([]value, p.widths[i])}}
			}
			pair.values = append(pair.values, h.values...)
		}
		return pair
	}
	pairs := keep(each(others, with), func(pair *scope) bool { return p.on.holds(*pair) })
	if len(pairs) == 0 && (p.join == fullJoin || p.join == [...]joinKind{leftJoin, rightJoin}[half]) {
		return []*scope{with(nil)}
	}
	return pairs
}
