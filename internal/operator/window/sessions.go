package window

import (
	"cmp"
	"slices"

	"github.com/beamcql/beamcql/internal/data/block"
	"github.com/beamcql/beamcql/internal/data/queue"
	"github.com/beamcql/beamcql/internal/expr/agg"
	"github.com/beamcql/beamcql/internal/operator/kernel"
	"github.com/beamcql/beamcql/internal/operator/state"
	"github.com/beamcql/beamcql/internal/plan"
)

// sessions is the kernel of SESSION. Each open session is a group, keyed by the window's PartitionBy.
type sessions struct {
	kernel.Unflushed
	context kernel.Context
	gap     int64
	groups  state.Groups
	open    []session // by group
	// byLast has one list, of the open sessions' groups, the first to end in front. A session whose last row was late
	// would not belong at the list's end, so it is in stragglers instead.
	byLast     state.Lists
	stragglers queue.Heap[straggler]
	store      state.Store // of the rows, if each is emitted
	results    Results
	keyBy      []int
	passes     func(b *block.Block, row int) bool
	key        []byte
}

type session struct {
	isOpen      bool
	listed      bool // it is in byLast
	start, last int64
	counted     bool // some row has passed WHERE
	slots       []int32
}

// straggler is an entry for a session. It is stale if the session has since closed, or has had a later row.
type straggler struct {
	last  int64
	group int32
}

func (a straggler) before(b straggler) bool { return a.last < b.last }

func newSessions(c kernel.Context, aggregate plan.Aggregate) *sessions {
	return &sessions{
		context: c, gap: aggregate.Window.Size, groups: state.Groups{Set: agg.NewSet(aggregate.Calls, c.Input, agg.Never)},
		store: state.NewStore(c.Input, aggregate.Carry...), results: NewResults(c, aggregate),
		keyBy: c.Input.Indexes(aggregate.Window.PartitionBy), passes: Passes(aggregate, c.Input),
	}
}

// extend returns the session of s.key, which it opens if need be, and makes it cover a row at the given time.
func (s *sessions) extend(time int64) (group int32, open *session) {
	group = s.groups.Find(s.key)
	open = state.At(&s.open, group)
	switch {
	case !open.isOpen:
		open.isOpen, open.start = true, time
	case time <= open.last:
		open.start = min(open.start, time)
		return group, open
	default:
		s.unlist(group)
	}
	open.last = time
	if newest := s.byLast.Last(0); newest != state.None && s.open[newest].last > time {
		s.stragglers.Push(straggler{time, group}, straggler.before)
	} else {
		s.byLast.Push(0, group)
		open.listed = true
	}
	return group, open
}

func (s *sessions) unlist(group int32) {
	if s.open[group].listed {
		s.byLast.Remove(0, group)
		s.open[group].listed = false
	}
}

// firstToEnd returns the group of the open session that ends first. There must be one.
func (s *sessions) firstToEnd() int32 {
	first := s.byLast.First(0)
	for len(s.stragglers) > 0 {
		next := s.stragglers[0]
		open := &s.open[next.group]
		switch {
		case !open.isOpen || open.listed || open.last != next.last:
			s.stragglers.Pop(straggler.before)
		case first == state.None || next.last < s.open[first].last:
			return next.group
		default:
			return first
		}
	}
	return first
}

// admits reports whether a late row of s.key can still count: its own session would be open at the watermark at
// which it was read, or it reaches the key's open session.
func (s *sessions) admits(time, watermark int64) bool {
	reach := time + s.gap - 1 // the last time at which a row would join it
	if s.results.Aggregate.Window.Touching {
		reach++
	}
	if reach >= watermark {
		return true
	}
	group, isOpen := s.groups.Lookup(s.key)
	return isOpen && reach >= s.open[group].start
}

// Process takes a late row at the watermark at which it was read, when the sessions that had ended by then are closed.
func (s *sessions) Process(b *block.Block, out kernel.Output) {
	own := b.AtOwnTime()
	s.groups.Bind(own)
	for row, time := range b.Time {
		if row == 0 || time != b.Time[row-1] {
			s.close(time-1, out)
		}
		s.key = b.AppendKeys(s.key[:0], s.keyBy, row)
		if b.IsLate(row) && !s.admits(own.Time[row], time) {
			reportLate(s.context, own, row, "is in a session that has closed", out)
			continue
		}
		group, open := s.extend(own.Time[row])
		if !s.passes(b, row) {
			continue
		}
		open.counted = true
		s.groups.Add(group, row)
		if s.results.Aggregate.Shape == plan.PerRow {
			open.slots = append(open.slots, s.store.Put(own, s.store.FromInput, row))
		}
	}
	s.results.Flush(1, out)
}

func (s *sessions) Due() int64 {
	if s.groups.Len() > 0 && s.results.Aggregate.Window.Touching {
		return s.Earliest() + 1 // a row at the session's end would still extend it
	}
	return s.Earliest()
}

func (s *sessions) Earliest() int64 {
	if s.groups.Len() == 0 {
		return kernel.EndOfTime
	}
	return s.open[s.firstToEnd()].last + s.gap - 1
}

func (s *sessions) close(through int64, out kernel.Output) {
	var carry []int
	for s.groups.Len() > 0 && s.Due() <= through {
		group := s.firstToEnd()
		ended := &s.open[group]
		key, end := s.groups.Keys[group], ended.last+s.gap
		e := Emission{block.Place{Time: end - 1, Origin: block.Origin(block.Release, s.context.ID, 0), Tail: key}, ended.start, end}
		if ended.counted && s.results.Aggregate.Shape == plan.PerGroup {
			s.results.AddGroup(&e, "", key, s.groups.Set, group, out)
		}
		if !slices.IsSortedFunc(ended.slots, s.store.CompareAges) { // some were late
			slices.SortFunc(ended.slots, s.store.CompareAges)
		}
		for i, slot := range ended.slots {
			if carry == nil {
				carry = s.store.Schema.Indexes(s.results.Aggregate.Carry)
			}
			s.results.addRow(&e, kernel.Ordinal(i), s.store.Rows, carry, int(slot), s.groups.Set, group, out)
			s.store.Release(slot)
		}
		s.results.Flush(block.Rows, out)
		s.unlist(group)
		s.groups.Drop(group)
		*ended = session{}
	}
}

func (s *sessions) Advance(through int64, out kernel.Output) {
	s.close(through, out)
	s.results.Flush(1, out)
}

// Save returns the stored rows, session by session, and then one more row. That row's tail is not a place: the stored
// format uses it for the sessions' keys, bounds and aggregates.
func (s *sessions) Save() *block.Block {
	var slots []int32
	var summary []byte
	for _, group := range s.byEnd() {
		open, rows := &s.open[group], int64(-1)
		if open.counted {
			rows = int64(len(open.slots))
		}
		summary = block.AppendStringKey(summary, s.groups.Keys[group])
		summary = block.AppendIntKey(block.AppendIntKey(block.AppendIntKey(summary, open.start), open.last), rows)
		summary, slots = s.groups.Save(summary, group), append(slots, open.slots...)
	}
	snapshot := s.store.Snapshot(slots)
	snapshot.Resize(len(slots) + 1)
	snapshot.SetPlace(len(slots), block.Place{Tail: string(summary)})
	return snapshot
}

// byEnd returns the open sessions' groups, the first to end in front.
func (s *sessions) byEnd() []int32 {
	groups := s.byLast.Concat(0)
	if len(groups) == s.groups.Len() {
		return groups
	}
	for _, group := range s.groups.All {
		if !s.open[group].listed {
			groups = append(groups, group)
		}
	}
	slices.SortStableFunc(groups, func(a, b int32) int { return cmp.Compare(s.open[a].last, s.open[b].last) })
	return groups
}

func (s *sessions) Restore(snapshot *block.Block) {
	for row, summary := 0, snapshot.Place(snapshot.Len()-1).Tail; summary != ""; {
		key, rest := block.ReadStringKey(summary)
		start, rest := block.ReadIntKey(rest)
		last, rest := block.ReadIntKey(rest)
		rows, rest := block.ReadIntKey(rest)
		s.key = append(s.key[:0], key...)
		group, open := s.extend(last)
		open.start, open.counted, summary = start, rows >= 0, s.groups.Merge(group, rest)
		for range max(rows, 0) {
			open.slots = append(open.slots, s.store.Put(snapshot, s.store.Own, row))
			row++
		}
	}
}
