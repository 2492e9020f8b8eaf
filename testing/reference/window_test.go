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

// moment is when an update happens. Its results get the time and the place.
type moment struct {
	time  int64
	phase int
	place []int
}

func at(time int64, phase int) moment { return moment{time, phase, []int{phase}} }

func arrivalOf(r *scope) moment { return moment{r.time, arrival, r.place} }

// update is one change of a window, or of the pairs of a join.
type update struct {
	moment
	enter, leave []*scope
	start, end   int64
	silent       bool // it emits nothing
	// An eviction from a sort window emits the shown rows, which do not count in aggregates.
	evicts bool
	shown  []*scope
	// newcomer is the row that has just arrived, in the first eviction that it causes.
	newcomer []*scope
	// In a join: the side that changed, and whether a row entered it or was evicted.
	side int
	fed  bool
}

// timeline is the state of a window while it processes the rows of a source.
type timeline struct {
	window
	settings
	first, last int64  // the times of the rows of all the query's sources
	sessionKey  []expr // the keys that each have sessions of their own
	held        []*scope
	updates     []update
}

// run returns the window's updates. Equal batches on row time have one for each of the same periods.
func (t *timeline) run(rows []*scope) []update {
	switch t.kind {
	case unboundedBatch:
		t.add(update{moment: at(t.last, flush), enter: t.batch(rows)})
	case rowsBatch, triggerBatch:
		t.countedBatches(rows)
	case timeBatch, hop:
		t.periods(rows)
	case session:
		t.sessions(rows)
	case rowsSort, timeSort:
		t.sort(rows)
	default:
		t.slide(rows)
	}
	return t.updates
}

func (t *timeline) add(u update) {
	t.held = append(without(t.held, u.leave), u.enter...)
	t.updates = append(t.updates, u)
}

func keyBy(keys []expr) func(*scope) []value {
	return func(r *scope) []value { return evalAll(keys, *r) }
}

// withKey returns the rows for which the expressions have some values.
func withKey(rows []*scope, keys []expr, key []value) []*scope {
	return keep(rows, func(r *scope) bool { return sameKey(evalAll(keys, *r), key) })
}

// peers returns the rows that are in the partition of r.
func (t *timeline) peers(rows []*scope, r *scope) []*scope {
	return withKey(rows, t.partitionBy, evalAll(t.partitionBy, *r))
}

func (t *timeline) clock(r *scope) int64 { return t.by.eval(*r).(int64) }

func history(rows []*scope) []row { return each(rows, func(r *scope) row { return r.row }) }

func (t *timeline) slide(rows []*scope) {
	for _, r := range rows {
		t.expire(r.time)
		peers := t.peers(t.held, r)
		var leave []*scope
		switch t.kind {
		case rowsSlide:
			leave = peers[:max(0, len(peers)+1-int(t.size))]
		case triggerSlide:
			leave = keep(peers, func(old *scope) bool { return t.clock(old) <= t.clock(r)-t.size })
		case today:
			midnight := t.midnight(t.dayOf(t.clock(r)))
			leave = keep(peers, func(old *scope) bool { return t.clock(old) < midnight })
		}
		if t.kind != noWindow {
			r.history = append(history(without(peers, leave)), r.row)
		}
		t.add(update{moment: arrivalOf(r), enter: []*scope{r}, leave: leave})
	}
	t.expire(math.MaxInt64)
}

// expire makes one update for each millisecond up to now in which rows of a row-time SLIDE leave.
func (t *timeline) expire(now int64) {
	for t.kind == timeSlide && len(t.held) > 0 && t.held[0].time+t.size <= now {
		oldest := t.held[0].time
		t.add(update{moment: at(oldest+t.size, expiry), leave: keep(t.held, func(r *scope) bool { return r.time == oldest })})
	}
}

// batch returns copies of rows, as members of one batch.
func (t *timeline) batch(rows []*scope) []*scope {
	var members []*scope
	for i, r := range rows {
		member := *r
		member.history = history(t.peers(rows[:i+1], r))
		members = append(members, &member)
	}
	return members
}

func (t *timeline) countedBatches(rows []*scope) {
	var open []*scope
	closeBatch := func(key []value, now moment) {
		members := withKey(open, t.partitionBy, key)
		open = without(open, members)
		t.add(update{moment: now, enter: t.batch(members), leave: withKey(t.held, t.partitionBy, key)})
	}
	for _, r := range rows {
		key, peers := evalAll(t.partitionBy, *r), t.peers(open, r)
		if t.kind == triggerBatch && len(peers) > 0 && t.clock(r)-t.clock(peers[0]) >= t.size {
			closeBatch(key, arrivalOf(r))
		}
		open = append(open, r)
		if t.kind == rowsBatch && len(peers)+1 == int(t.size) {
			closeBatch(key, arrivalOf(r))
		}
	}
	if t.flush {
		for _, key := range sortedKeys(open, keyBy(t.partitionBy)) {
			closeBatch(key, at(t.last, flush))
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

func (t *timeline) periods(rows []*scope) {
	margin := t.size/t.every + 3
	for k := t.first/t.every - margin; k <= t.last/t.every+margin; k++ {
		start, end := k*t.every, k*t.every+t.size
		if t.size%day == 0 && t.every%day == 0 {
			start, end = t.midnight(start/day), t.midnight(end/day)
		}
		members := keep(rows, func(r *scope) bool { return start <= r.time && r.time < end })
		t.add(update{moment: at(end-1, release), enter: t.batch(members), leave: t.held, start: start, end: end})
	}
}

func (t *timeline) sessions(rows []*scope) {
	for _, key := range sortedKeys(rows, keyBy(t.sessionKey)) {
		for rest := withKey(rows, t.sessionKey, key); len(rest) > 0; {
			n := 1
			for n < len(rest) && rest[n].time-rest[n-1].time < t.size {
				n++
			}
			start, end := rest[0].time, rest[n-1].time+t.size
			t.add(update{moment: at(end-1, release), enter: t.batch(rest[:n]), leave: withKey(t.held, t.sessionKey, key), start: start, end: end})
			rest = rest[n:]
		}
	}
	slices.SortStableFunc(t.updates, func(a, b update) int { return compare(a.time, b.time) })
}

func (t *timeline) sort(rows []*scope) {
	keys := t.partitionBy
	if t.kind == timeSort {
		keys = nil // a window on row time is not partitioned
	}
	smallestFirst := func(key []value) []*scope {
		found := withKey(t.held, keys, key)
		slices.SortStableFunc(found, func(a, b *scope) int { return compare(t.by.eval(*a), t.by.eval(*b)) })
		return found
	}
	evict := func(rows, newcomer []*scope, now moment) {
		for _, r := range rows {
			t.add(update{moment: now, leave: []*scope{r}, evicts: true, shown: []*scope{r}, newcomer: newcomer})
			newcomer = nil
		}
	}
	for _, r := range rows {
		t.add(update{moment: arrivalOf(r), enter: []*scope{r}, silent: true})
		evicted := smallestFirst(evalAll(keys, *r))
		if t.kind == rowsSort {
			evicted = evicted[:max(0, len(evicted)-int(t.size))]
		} else {
			evicted = keep(evicted, func(old *scope) bool { return t.clock(old) < r.time-t.size })
		}
		evict(evicted, []*scope{r}, arrivalOf(r))
	}
	if t.flush {
		for _, key := range sortedKeys(t.held, keyBy(keys)) {
			evict(smallestFirst(key), nil, at(t.last, flush))
		}
	}
}
