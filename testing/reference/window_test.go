package reference

import (
	"math"
	"slices"
	"time"
)

const (
	hour = int64(time.Hour / time.Millisecond)
	day  = 24 * hour
)

// evaluation is one query at work on one stream.
type evaluation struct {
	*query
	settings
	held   []*scope // the window, in the stream's order
	output []row
}

// evaluate returns the stream that a query makes of another.
func evaluate(q *query, s settings, input []row) []row {
	e := &evaluation{query: q, settings: s}
	var rows []*scope
	for i, r := range input {
		if q.filter.holds(scope{row: r}) {
			rows = append(rows, &scope{row: r, index: i})
		}
	}
	if len(rows) == 0 {
		return nil
	}
	switch q.kind {
	case unboundedBatch:
		e.apply(update{time: rows[len(rows)-1].time, enter: e.batch(rows)})
	case rowsBatch, triggerBatch:
		e.countedBatches(rows)
	case timeBatch, hop:
		e.periods(rows)
	case session:
		e.sessions(rows)
	case rowsSort, timeSort:
		e.sort(rows)
	default:
		e.slide(rows)
	}
	return e.output
}

func (e *evaluation) partitionOf(r *scope) []value { return evalAll(e.partitionBy, *r) }

func (e *evaluation) partition(rows []*scope, key []value) []*scope {
	return keep(rows, func(r *scope) bool { return sameKey(e.partitionOf(r), key) })
}

func (e *evaluation) clock(r *scope) int64 { return e.by.eval(*r).(int64) }

func history(rows []*scope) []row { return each(rows, func(r *scope) row { return r.row }) }

func (e *evaluation) slide(rows []*scope) {
	for _, r := range rows {
		e.expire(r.time)
		peers := e.partition(e.held, e.partitionOf(r))
		var leave []*scope
		switch e.kind {
		case rowsSlide:
			leave = peers[:max(0, len(peers)+1-int(e.size))]
		case triggerSlide:
			leave = keep(peers, func(old *scope) bool { return e.clock(old) <= e.clock(r)-e.size })
		case today:
			leave = keep(peers, func(old *scope) bool { return e.clock(old) < e.midnight(e.dayOf(e.clock(r))) })
		}
		if e.kind != noWindow {
			r.history = append(history(without(peers, leave)), r.row)
		}
		e.apply(update{time: r.time, enter: []*scope{r}, leave: leave})
	}
	e.expire(math.MaxInt64)
}

// expire makes one update for each millisecond up to now in which rows of a row-time SLIDE leave.
func (e *evaluation) expire(now int64) {
	for e.kind == timeSlide && len(e.held) > 0 && e.held[0].time+e.size <= now {
		oldest := e.held[0].time
		e.apply(update{time: oldest + e.size, leave: keep(e.held, func(r *scope) bool { return r.time == oldest })})
	}
}

// batch returns copies of rows, as members of one batch.
func (e *evaluation) batch(rows []*scope) []*scope {
	var members []*scope
	for i, r := range rows {
		members = append(members, &scope{row: r.row, index: r.index, history: history(e.partition(rows[:i+1], e.partitionOf(r)))})
	}
	return members
}

func (e *evaluation) countedBatches(rows []*scope) {
	var open []*scope
	release := func(key []value, now int64) {
		members := e.partition(open, key)
		open = without(open, members)
		e.apply(update{time: now, enter: e.batch(members), leave: e.partition(e.held, key)})
	}
	for _, r := range rows {
		key := e.partitionOf(r)
		peers := e.partition(open, key)
		if e.kind == triggerBatch && len(peers) > 0 && e.clock(r)-e.clock(peers[0]) >= e.size {
			release(key, r.time)
		}
		open = append(open, r)
		if e.kind == rowsBatch && len(peers)+1 == int(e.size) {
			release(key, r.time)
		}
	}
	if e.flush {
		for _, key := range sortedKeys(open, e.partitionOf) {
			release(key, rows[len(rows)-1].time)
		}
	}
}

// dayOf returns the number of a time's local day.
func (s settings) dayOf(ms int64) int64 {
	y, m, d := time.UnixMilli(ms).In(s.zone).Date()
	return time.Date(y, m, d, 0, 0, 0, 0, time.UTC).UnixMilli() / day
}

// midnight returns the first millisecond of a local day, which is not 00:00 where daylight saving skips that.
func (s settings) midnight(n int64) int64 {
	ms := (n - 1) * day
	for s.dayOf(ms) < n {
		ms += hour / 2
	}
	return ms
}

func (e *evaluation) periods(rows []*scope) {
	margin := e.size/e.every + 3
	for k := rows[0].time/e.every - margin; k <= rows[len(rows)-1].time/e.every+margin; k++ {
		start, end := k*e.every, k*e.every+e.size
		if e.size%day == 0 && e.every%day == 0 {
			start, end = e.midnight(start/day), e.midnight(end/day)
		}
		members := keep(rows, func(r *scope) bool { return start <= r.time && r.time < end })
		e.apply(update{time: end - 1, enter: e.batch(members), leave: e.held, start: start, end: end})
	}
}

func (e *evaluation) sessions(rows []*scope) {
	keyOf := e.partitionOf
	if len(e.groupBy) > 0 {
		keyOf = e.groupOf
	}
	var updates []update
	for _, key := range sortedKeys(rows, keyOf) {
		rest := keep(rows, func(r *scope) bool { return sameKey(keyOf(r), key) })
		for len(rest) > 0 {
			n := 1
			for n < len(rest) && rest[n].time-rest[n-1].time < e.size {
				n++
			}
			start, end := rest[0].time, rest[n-1].time+e.size
			updates = append(updates, update{time: end - 1, enter: e.batch(rest[:n]), start: start, end: end})
			rest = rest[n:]
		}
	}
	slices.SortStableFunc(updates, func(a, b update) int { return compare(a.time, b.time) })
	for _, u := range updates {
		e.held = nil
		e.apply(u)
	}
}

func (e *evaluation) sort(rows []*scope) {
	// peers returns a partition of the window, smallest first. A window on row time is not partitioned.
	keyOf := e.partitionOf
	if e.kind == timeSort {
		keyOf = func(*scope) []value { return nil }
	}
	peers := func(key []value) []*scope {
		found := keep(e.held, func(r *scope) bool { return sameKey(keyOf(r), key) })
		slices.SortStableFunc(found, func(a, b *scope) int { return compare(e.by.eval(*a), e.by.eval(*b)) })
		return found
	}
	for _, r := range rows {
		before := e.held
		e.admit([]*scope{r})
		evicted := peers(keyOf(r))
		if e.kind == rowsSort {
			evicted = evicted[:max(0, len(evicted)-int(e.size))]
		} else {
			evicted = keep(evicted, func(old *scope) bool { return e.clock(old) < r.time-e.size })
		}
		for _, old := range evicted {
			e.evict(r.time, old, before)
			before = e.held
		}
	}
	if e.flush {
		for _, key := range sortedKeys(e.held, keyOf) {
			for _, old := range peers(key) {
				e.evict(rows[len(rows)-1].time, old, e.held)
			}
		}
	}
}

func without(rows, gone []*scope) []*scope {
	return keep(rows, func(r *scope) bool { return !slices.Contains(gone, r) })
}
