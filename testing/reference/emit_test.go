package reference

import "slices"

// evaluation is the state of one query while it processes the updates of its FROM.
type evaluation struct {
	*query
	settings
	held   []*scope // by index
	output []row
}

// evaluate computes the rows of a stream from those that its queries read.
func (s *stream) evaluate(with settings) {
	s.rows = flatten(s.queries, func(q *query) []row {
		e := &evaluation{query: q, settings: with}
		for _, u := range q.updates(with) {
			e.apply(u)
		}
		return e.output
	})
	if len(s.queries) > 1 {
		slices.SortFunc(s.rows, inStreamOrder)
	}
}

func (e *evaluation) groupOf(r *scope) []value { return evalAll(e.groupBy, *r) }

func (e *evaluation) passing(rows []*scope) []*scope {
	return keep(rows, func(r *scope) bool { return !r.unmatched && e.where.holds(*r) })
}

// group returns the rows that count in a group's aggregates.
func (e *evaluation) group(rows []*scope, key []value) []scope {
	return each(withKey(e.passing(rows), e.groupBy, key), func(r *scope) scope { return *r })
}

func (e *evaluation) apply(u update) {
	if e.sources[0].kind == session && !e.joins() {
		e.held, u.leave = nil, nil // a session stands alone
	}
	before, remaining := e.held, without(e.held, u.leave)
	e.held = slices.Concat(remaining, u.enter)
	slices.SortStableFunc(e.held, func(a, b *scope) int { return a.index - b.index })
	if u.silent {
		return
	}
	visible := e.held
	if e.sources[0].excludeNow {
		visible = remaining
	} else if u.evicts && !e.perRow && e.plain() {
		visible = without(before, u.newcomer)
	}
	e.emit(u, e.subjects(u), visible)
}

// subjects returns, for each result that an update emits, the row that it is computed from.
func (e *evaluation) subjects(u update) []*scope {
	subjects := e.passing(slices.Concat(u.enter, u.shown))
	switch {
	case e.perRow:
		return subjects
	case e.onUpdate && u.fed && len(e.groupBy) == 0:
		return []*scope{{}}
	case e.onUpdate && !u.evicts:
		subjects = append(subjects, e.passing(u.leave)...)
	}
	subjects = firsts(subjects, 1, e.groupOf)
	slices.SortFunc(subjects, func(a, b *scope) int { return compareKeys(e.groupOf(a), e.groupOf(b)) })
	return subjects
}

// emit makes one emission, with a result for each subject and aggregates over the visible rows.
func (e *evaluation) emit(u update, subjects, visible []*scope) {
	results := each(subjects, func(r *scope) scope {
		s := scope{row: r.row, index: r.index, history: r.history, group: e.group(visible, e.groupOf(r)), start: u.start, end: u.end}
		// A DECIMAL key shows the scale of the group's first row, or the least scale if there is none.
		if !e.perRow && len(s.group) > 0 {
			s.row = s.group[0].row
		} else if !e.perRow {
			s.values = each(s.values, leastScale)
		}
		return s
	})
	results = keep(results, e.having.holds)
	if e.distinct {
		results = firsts(results, 1, func(s scope) []value { return evalAll(e.items, s) })
	}
	for _, key := range slices.Backward(e.orderBy) {
		slices.SortStableFunc(results, func(a, b scope) int {
			if key.descending {
				a, b = b, a
			}
			return compare(key.eval(a), key.eval(b))
		})
	}
	if e.limit > 0 {
		results = firsts(results, e.limit, func(s scope) []value { return evalAll(e.limitBy, s) })
	}
	for _, s := range results {
		place := slices.Concat(u.place, []int{e.insert, len(e.output)})
		if e.passes {
			place = e.sources[0].from.rows[s.index].place
		}
		e.output = append(e.output, row{u.time, place, evalAll(slices.Concat(e.before, e.items, e.after), s)})
	}
}
