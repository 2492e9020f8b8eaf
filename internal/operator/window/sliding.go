package window

import (
	"github.com/beamcql/beamcql/internal/data/block"
	"github.com/beamcql/beamcql/internal/operator/kernel"
	"github.com/beamcql/beamcql/internal/operator/state"
	"github.com/beamcql/beamcql/internal/plan"
)

// slidingWindow is the kernel of ROWS SLIDE, RANGE SLIDE and RANGE TODAY.
type slidingWindow struct {
	holder
	kernel.Unflushed
	slide Slide
}

func newSlidingWindow(c kernel.Context, a plan.Aggregate) *slidingWindow {
	s := &slidingWindow{holder: newHolder(c, a)}
	s.slide = NewSlide(a.Window, &s.store)
	return s
}

// several reports whether an emission can have more than one row.
func (s *slidingWindow) several() bool {
	return s.context.Settings.EmitUpdates && s.perGroup() && len(s.groupBy) > 0
}

func (s *slidingWindow) Process(b *block.Block, out kernel.Output) {
	several := s.several()
	for row, time := range b.Time {
		s.expire(time, out)
		slot, partition := s.take(b, row)
		for old := s.slide.PushOut(partition, slot); old != state.None; old = s.slide.PushOut(partition, slot) {
			s.evict(old)
		}
		s.slide.Add(partition, slot)
		if !s.window.ExcludeNow {
			s.enter(slot)
		}
		e := Emission{Place: b.Place(row)}
		if several {
			e.Place = kernel.FanOut(e.Place, s.context.ID)
		}
		s.show(&e, "", slot, out)
		s.emit(&e, several, out)
		if s.window.ExcludeNow {
			s.enter(slot)
		}
	}
	s.results.Flush(1, out)
}

// Forget lets the rows of a partition leave, without an emission.
func (s *slidingWindow) Forget(key []byte) {
	partition, found := s.partitions.Lookup(key)
	if !found {
		return
	}
	for _, slot := range s.slide.slots(partition) {
		s.leave(slot)
		s.release(slot)
	}
	s.slide.partitions[partition] = clockQueue{}
	s.partitions.Drop(partition)
}

func (s *slidingWindow) Due() int64 { return s.slide.Due() }

// expire lets the rows of a window on row time leave, in one update for each millisecond.
func (s *slidingWindow) expire(through int64, out kernel.Output) {
	for due := s.Due(); due <= through && due != kernel.EndOfTime; due = s.Due() {
		for s.Due() == due {
			s.evict(s.slide.PopDue())
		}
		s.emit(&Emission{Place: block.Place{Time: due, Origin: kernel.ExpiryOrigin(s.context)}}, true, out)
	}
}

func (s *slidingWindow) Advance(through int64, out kernel.Output) {
	s.expire(through, out)
	s.results.Flush(1, out)
}

func (s *slidingWindow) Save() *block.Block {
	return s.save(func(partition int32) (entered, waiting []int32) {
		return s.slide.slots(partition), nil
	})
}

func (s *slidingWindow) Restore(snapshot *block.Block) {
	s.restore(snapshot, func(slot, partition int32, _ bool) { s.slide.Add(partition, slot) })
}
