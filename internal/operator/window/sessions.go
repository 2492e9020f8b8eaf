package window

import (
	"github.com/beamcql/beamcql/internal/data/block"
	"github.com/beamcql/beamcql/internal/expr/agg"
	"github.com/beamcql/beamcql/internal/operator/kernel"
	"github.com/beamcql/beamcql/internal/plan"
)

// sessions is SESSION. Each open session is a group, keyed by the window's PartitionBy.
type sessions struct {
	unflushed
	context kernel.Context
	gap     int64
	groups  groups
	open    []session // by group
	byLast  lists     // has one list, of the open sessions' groups, the first to end in front
	store   store     // of the rows, if each is emitted
	results results
	keyBy   []int
	passes  func(b *block.Block, row int) bool
	key     []byte
}

type session struct {
	isOpen      bool
	start, last int64
	counted     bool // some row has passed WHERE
	slots       []int32
}

func newSessions(c kernel.Context, aggregate plan.Aggregate) *sessions {
	return &sessions{
		context: c, gap: aggregate.Window.Size, groups: groups{Set: agg.NewSet(aggregate.Calls, c.Input, agg.Never)},
		store: newStore(c.Input, aggregate.Carry...), results: newResults(c, aggregate),
		keyBy: c.Input.Indexes(aggregate.Window.PartitionBy), passes: passing(aggregate, c.Input),
	}
}

// extend returns the session of s.key, which it opens if need be, with a row at the given time as its last.
func (s *sessions) extend(time int64) (group int32, open *session) {
	group = s.groups.find(s.key)
	open = stateOf(&s.open, group)
	switch {
	case !open.isOpen:
		open.isOpen, open.start = true, time
	case open.last == time:
		return group, open
	default:
		s.byLast.remove(0, group)
	}
	open.last = time
	s.byLast.push(0, group)
	return group, open
}

func (s *sessions) Process(b *block.Block, out kernel.Output) {
	s.groups.Bind(b)
	for row, time := range b.Time {
		if row == 0 || time != b.Time[row-1] {
			s.close(time-1, out)
		}
		s.key = b.AppendKeys(s.key[:0], s.keyBy, row)
		if group, open := s.extend(time); s.passes(b, row) {
			open.counted = true
			s.groups.Add(group, row)
			if s.results.aggregate.Shape == plan.PerRow {
				open.slots = append(open.slots, s.store.put(b, s.store.from, row))
			}
		}
	}
	s.results.flush(1, out)
}

func (s *sessions) Due() int64 {
	if s.groups.len() > 0 && s.results.aggregate.Window.Touching {
		return s.earliest() + 1 // a row at the session's end would still extend it
	}
	return s.earliest()
}

func (s *sessions) earliest() int64 {
	if s.groups.len() == 0 {
		return EndOfTime
	}
	return s.open[s.byLast.first(0)].last + s.gap - 1
}

func (s *sessions) close(through int64, out kernel.Output) {
	var carry []int
	for s.groups.len() > 0 && s.Due() <= through {
		group := s.byLast.first(0)
		ended := &s.open[group]
		key, end := s.groups.keys[group], ended.last+s.gap
		e := emission{block.Place{Time: end - 1, Origin: block.Origin(block.Release, s.context.ID, 0), Tail: key}, ended.start, end}
		if ended.counted && s.results.aggregate.Shape == plan.PerGroup {
			s.results.addGroup(&e, "", key, s.groups.Set, group, out)
		}
		for i, slot := range ended.slots {
			if carry == nil {
				carry = s.store.schema.Indexes(s.results.aggregate.Carry)
			}
			s.results.addRow(&e, ordinal(i), s.store.rows, carry, int(slot), s.groups.Set, group, out)
			s.store.release(slot)
		}
		s.results.flush(block.Rows, out)
		s.byLast.remove(0, group)
		s.groups.drop(group)
		*ended = session{}
	}
}

func (s *sessions) Advance(through int64, out kernel.Output) {
	s.close(through, out)
	s.results.flush(1, out)
}

// Save returns the stored rows, session by session, and one more row whose tail describes the sessions.
func (s *sessions) Save() *block.Block {
	var slots []int32
	var summary []byte
	for group := range s.byLast.all(0) {
		open, rows := &s.open[group], int64(-1)
		if open.counted {
			rows = int64(len(open.slots))
		}
		summary = block.AppendStringKey(summary, s.groups.keys[group])
		summary = block.AppendIntKey(block.AppendIntKey(block.AppendIntKey(summary, open.start), open.last), rows)
		summary, slots = s.groups.Save(summary, group), append(slots, open.slots...)
	}
	state := s.store.save(slots)
	state.Resize(len(slots) + 1)
	state.SetPlace(len(slots), block.Place{Tail: string(summary)})
	return state
}

func (s *sessions) Restore(state *block.Block) {
	for row, summary := 0, state.Place(state.Len()-1).Tail; summary != ""; {
		key, rest := block.ReadStringKey(summary)
		start, rest := block.ReadIntKey(rest)
		last, rest := block.ReadIntKey(rest)
		rows, rest := block.ReadIntKey(rest)
		s.key = append(s.key[:0], key...)
		group, open := s.extend(last)
		open.start, open.counted, summary = start, rows >= 0, s.groups.Merge(group, rest)
		for range max(rows, 0) {
			open.slots = append(open.slots, s.store.put(state, s.store.own, row))
			row++
		}
	}
}
