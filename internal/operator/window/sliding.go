package window

import (
	"github.com/beamcql/beamcql/internal/data/block"
	"github.com/beamcql/beamcql/internal/operator/kernel"
	"github.com/beamcql/beamcql/internal/plan"
)

// sliding is ROWS SLIDE, RANGE SLIDE and RANGE TODAY. On row time it has one partition, number 0.
type sliding struct {
	holder
	unflushed
	held []timeline // by partition; only a clock makes stragglers
}

// several reports whether an emission can have more than one row.
func (s *sliding) several() bool {
	return s.context.Settings.EmitUpdates && s.perGroup() && len(s.groupBy) > 0
}

func (s *sliding) Process(b *block.Block, out kernel.Output) {
	several := s.several()
	for row, time := range b.Time {
		s.expire(time, out)
		slot, partition := s.take(b, row)
		held := stateOf(&s.held, partition)
		switch s.window.Measure {
		case plan.ByRows:
			if int64(held.inOrder.Len()) == s.window.Size {
				s.evict(held.inOrder.Pop())
			}
		case plan.ByClock:
			for old, ok := held.popPassed(slot, &s.clock); ok; old, ok = held.popPassed(slot, &s.clock) {
				s.evict(old)
			}
		}
		s.file(slot, partition, true)
		if !s.window.ExcludeNow {
			s.enter(slot)
		}
		e := emission{place: b.Place(row)}
		if several {
			e.place = fannedOut(e.place, s.context.ID)
		}
		s.show(&e, "", slot, out)
		s.emit(&e, several, out)
		if s.window.ExcludeNow {
			s.enter(slot)
		}
	}
	s.results.flush(1, out)
}

func (s *sliding) file(slot, partition int32, _ bool) {
	if held := stateOf(&s.held, partition); s.window.Measure == plan.ByClock {
		held.push(slot, &s.clock)
	} else {
		held.inOrder.Push(slot)
	}
}

// forget lets the rows of a partition leave, without an emission.
func (s *sliding) forget(key []byte) {
	partition, found := s.partitions.lookup(key)
	if !found {
		return
	}
	held := &s.held[partition]
	for _, slot := range append(appendSlots(nil, &held.inOrder), held.stragglers...) {
		s.leave(slot)
		s.release(slot)
	}
	*held = timeline{}
	s.partitions.drop(partition)
}

func (s *sliding) Due() int64 {
	if s.window.Measure != plan.ByTime || len(s.held) == 0 || s.held[0].inOrder.Len() == 0 {
		return EndOfTime
	}
	return s.store.rows.Time[s.held[0].inOrder.At(0)] + s.window.Size
}

// expire lets the rows of a window on row time leave, in one update for each millisecond.
func (s *sliding) expire(through int64, out kernel.Output) {
	for due := s.Due(); due <= through && due != EndOfTime; due = s.Due() {
		for s.Due() == due {
			s.evict(s.held[0].inOrder.Pop())
		}
		s.emit(&emission{place: block.Place{Time: due, Origin: expiryOrigin(s.context)}}, true, out)
	}
}

func expiryOrigin(c kernel.Context) int64 {
	// A window expires rows before it takes those that an earlier window's expiries cause, so deeper ones come first.
	const deepest = 1 << 20
	return block.Origin(block.Expiry, deepest-c.Depth, c.ID)
}

func (s *sliding) Advance(through int64, out kernel.Output) {
	s.expire(through, out)
	s.results.flush(1, out)
}

func (s *sliding) Save() *block.Block {
	return s.save(func(partition int32) (entered, waiting []int32) {
		return append(appendSlots(nil, &s.held[partition].inOrder), s.held[partition].stragglers...), nil
	})
}

func (s *sliding) Restore(state *block.Block) { s.restore(state, s.file) }
