package reference

import (
	"math"
	"slices"
)

// admitted returns the rows that pass a source's filter. A row reaches its readers in the order of their INSERTs.
func (q *query) admitted(s *source) []*scope {
	var rows []*scope
	for i, r := range s.from.rows {
		if s.filter.holds(scope{row: r}) {
			r.place = slices.Concat(r.place, []int{q.insert})
			rows = append(rows, &scope{row: r, index: i})
		}
	}
	return rows
}

// updates returns the changes that FROM emits to the rest of a query.
func (q *query) updates(s settings) []update {
	rows := each(q.sources, q.admitted)
	first, last := int64(math.MaxInt64), int64(math.MinInt64)
	for _, r := range slices.Concat(rows...) {
		first, last = min(first, r.time), max(last, r.time)
	}
	if first > last {
		return nil
	}
	run := func(w window, sessionKey []expr, rows []*scope) []update {
		return (&timeline{window: w, settings: s, first: first, last: last, sessionKey: sessionKey}).run(rows)
	}
	switch w := q.sources[0].window; {
	case q.combine:
		return run(w, nil, q.combined(rows))
	case q.joins():
		var sides [][]update
		for i, s := range q.sources {
			w = s.window
			if w.kind == noWindow {
				w = window{kind: rowsSlide, size: 1}
			}
			sides = append(sides, run(w, w.partitionBy, rows[i]))
		}
		return q.join(sides)
	case w.kind == session && len(q.groupBy) > 0:
		return run(w, q.groupBy, flatten(rows[0], q.lookUp))
	default:
		return q.withLookups(run(w, w.partitionBy, rows[0]))
	}
}

func flatten[A, B any](list []A, f func(A) []B) []B { return slices.Concat(each(list, f)...) }

// combined returns the rows of COMBINE, given those of each source.
func (q *query) combined(rows [][]*scope) []*scope {
	type entry struct {
		*scope
		source int
		key    value
	}
	var arrivals, waiting []entry
	for i, s := range q.sources {
		for _, r := range rows[i] {
			arrivals = append(arrivals, entry{r, i, s.keys[0].eval(*r)})
		}
	}
	slices.SortStableFunc(arrivals, func(a, b entry) int { return inStreamOrder(a.row, b.row) })
	var result []*scope
	for _, a := range arrivals {
		waiting = append(waiting, a)
		matches := keep(waiting, func(w entry) bool { return equal(w.key, a.key) })
		oldest := firsts(matches, 1, func(w entry) []value { return []value{int64(w.source)} })
		if len(oldest) == len(q.sources) {
			waiting = without(waiting, oldest)
			slices.SortFunc(oldest, func(a, b entry) int { return a.source - b.source })
			values := flatten(oldest, func(w entry) []value { return w.values })
			result = append(result, &scope{row: row{a.time, a.place, values}, index: len(result)})
		}
	}
	return result
}

// lookUp returns a row's pairs with what the query's lookups return. There is at least one, which may be unmatched.
func (q *query) lookUp(r *scope) []*scope {
	pairs := []*scope{r}
	for _, l := range q.lookups {
		pairs = flatten(pairs, l.pairs)
	}
	return pairs
}

func (l lookup) pairs(r *scope) []*scope {
	pair := *r
	found := keep(l.table.rows, func(t row) bool {
		return slices.EqualFunc(evalAll(l.keys, scope{row: t}), evalAll(l.arguments, *r), equal)
	})
	if len(found) == 0 {
		found = []row{{values: make([]value, len(l.table.columns))}}
		pair.unmatched = r.unmatched || l.join != leftJoin
	}
	return each(found, func(t row) *scope {
		pair.values = slices.Concat(r.values, t.values)
		return new(pair)
	})
}

// withLookups puts each row's pairs in its place.
func (q *query) withLookups(updates []update) []update {
	pairs := map[*scope][]*scope{}
	pairsOf := func(r *scope) []*scope { return pairs[r] }
	return each(updates, func(u update) update {
		for _, r := range u.enter {
			if len(q.lookups) > 0 {
				r.index = len(pairs) // pairs count in the order of entering, as in a join
			}
			pairs[r] = q.lookUp(r)
		}
		u.enter, u.leave, u.shown = flatten(u.enter, pairsOf), flatten(u.leave, pairsOf), flatten(u.shown, pairsOf)
		return u
	})
}
