package reference

import "slices"

// update is one change of a window.
type update struct {
	time         int64
	enter, leave []*scope
	start, end   int64
}

func (e *evaluation) groupOf(r *scope) []value { return evalAll(e.groupBy, *r) }

func (e *evaluation) passing(rows []*scope) []*scope {
	return keep(rows, func(r *scope) bool { return e.where.holds(*r) })
}

// group returns the rows that count in a group's aggregates.
func (e *evaluation) group(rows []*scope, key []value) []scope {
	members := keep(e.passing(rows), func(r *scope) bool { return sameKey(e.groupOf(r), key) })
	return each(members, func(r *scope) scope { return *r })
}

func (e *evaluation) admit(rows []*scope) {
	e.held = slices.Concat(e.held, rows)
	slices.SortFunc(e.held, func(a, b *scope) int { return a.index - b.index })
}

func (e *evaluation) apply(u update) {
	e.held = without(e.held, u.leave)
	visible := e.held
	e.admit(u.enter)
	if !e.excludeNow {
		visible = e.held
	}
	subjects := e.passing(u.enter)
	if !e.perRow {
		if e.onUpdate {
			subjects = append(subjects, e.passing(u.leave)...)
		}
		subjects = firsts(subjects, 1, e.groupOf)
		slices.SortFunc(subjects, func(a, b *scope) int { return compareKeys(e.groupOf(a), e.groupOf(b)) })
	}
	e.emit(u, subjects, visible)
}

// evict takes a row out of a sort window. Shapes A and C show the window as it was before.
func (e *evaluation) evict(now int64, r *scope, before []*scope) {
	e.held = without(e.held, []*scope{r})
	if e.perRow {
		before = e.held
	}
	e.emit(update{time: now}, e.passing([]*scope{r}), before)
}

// emit makes one emission, with a result for each subject and aggregates over the visible rows.
func (e *evaluation) emit(u update, subjects, visible []*scope) {
	results := each(subjects, func(r *scope) scope {
		s := scope{row: r.row, history: r.history, group: e.group(visible, e.groupOf(r)), start: u.start, end: u.end}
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
		e.output = append(e.output, row{u.time, evalAll(e.items, s)})
	}
}
