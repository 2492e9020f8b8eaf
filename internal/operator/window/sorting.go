package window

import (
	"github.com/beamcql/beamcql/internal/data/block"
	"github.com/beamcql/beamcql/internal/operator/kernel"
	"github.com/beamcql/beamcql/internal/operator/state"
	"github.com/beamcql/beamcql/internal/plan"
)

// sortWindow is the kernel of SORT BY. It emits once for each row that it evicts, and that row stands in for the
// arriving one.
type sortWindow struct {
	holder
	kernel.Untimed
	sorter Sorter
}

func newSortWindow(c kernel.Context, a plan.Aggregate) *sortWindow {
	s := &sortWindow{holder: newHolder(c, a)}
	s.sorter = NewSorter(a.Window, &s.store)
	return s
}

func (s *sortWindow) Process(b *block.Block, out kernel.Output) {
	for row, time := range b.Time {
		slot, partition := s.take(b, row)
		s.sorter.Add(partition, slot)
		s.evictAll(partition, time, b.Place(row), slot, out)
	}
	s.results.Flush(1, out)
}

// evictAll evicts the rows that must leave a partition at a time. The arriving row, unless it is state.None, enters the
// aggregates with the first eviction. A group is emitted with its aggregates from before an eviction, and a row with those after it.
func (s *sortWindow) evictAll(partition int32, now int64, cause block.Place, arriving int32, out kernel.Output) {
	enter := func() {
		if arriving != state.None {
			s.enter(arriving)
			arriving = state.None
		}
	}
	for i := 0; ; i++ {
		slot := s.sorter.Evict(partition, now)
		if slot == state.None {
			break
		}
		show := func() {
			e := Emission{Place: kernel.FanOut(cause, s.context.ID)}
			e.Place.Tail += kernel.Ordinal(i)
			s.show(&e, "", slot, out)
			s.emit(&e, false, out)
		}
		if s.perGroup() {
			show()
		}
		enter()
		s.leave(slot)
		if !s.perGroup() {
			show()
		}
		s.release(slot)
	}
	enter()
}

func (s *sortWindow) Flush(latest int64, out kernel.Output) {
	s.eachFlushed(latest, out, func(partition int32, place block.Place) {
		s.evictAll(partition, kernel.EndOfTime, place, state.None, out)
	})
}

func (s *sortWindow) Save() *block.Block {
	return s.save(func(partition int32) (entered, waiting []int32) { return s.sorter.partitions[partition], nil })
}

func (s *sortWindow) Restore(snapshot *block.Block) {
	s.restore(snapshot, func(slot, partition int32, _ bool) { s.sorter.Add(partition, slot) })
}
