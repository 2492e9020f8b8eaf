package window

import (
	"github.com/beamcql/beamcql/internal/data/block"
	"github.com/beamcql/beamcql/internal/data/queue"
	"github.com/beamcql/beamcql/internal/operator/kernel"
	"github.com/beamcql/beamcql/internal/plan"
)

// sorting is SORT BY. What it emits stands for the row that it evicts, one emission for each.
type sorting struct {
	holder
	untimed
	heaps []queue.Heap[int32] // by partition
	less  func(a, b int32) bool
}

func newSorting(c kernel.Context, aggregate plan.Aggregate) *sorting {
	s := &sorting{holder: newHolder(c, aggregate)}
	s.less = s.store.orderBy(s.window.SortBy)
	return s
}

func (s *sorting) Process(b *block.Block, out kernel.Output) {
	sortBy := s.store.rows.Columns[s.store.schema.Index(s.window.SortBy)]
	for row, time := range b.Time {
		slot, partition := s.take(b, row)
		s.file(slot, partition, true)
		heap := &s.heaps[partition]
		s.evictWhile(heap, b.Place(row), []int32{slot}, out, func() bool {
			if s.window.Measure == plan.ByRows {
				return int64(len(*heap)) > s.window.Size
			}
			return sortBy.Ints[(*heap)[0]] < time-s.window.Size
		})
	}
	s.results.flush(1, out)
}

// evictWhile evicts the smallest row for as long as more says so. The arriving row, if there is one, is in the heap
// and enters with the first eviction: a group shows as it was before that, and a row with the aggregates after it.
func (s *sorting) evictWhile(heap *queue.Heap[int32], cause block.Place, arriving []int32, out kernel.Output, more func() bool) {
	enter := func() {
		for _, slot := range arriving {
			s.enter(slot)
		}
		arriving = nil
	}
	for i := 0; len(*heap) > 0 && more(); i++ {
		slot := heap.Pop(s.less)
		show := func() {
			e := emission{place: fannedOut(cause, s.context.ID)}
			e.place.Tail += ordinal(i)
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

func (s *sorting) file(slot, partition int32, _ bool) {
	stateOf(&s.heaps, partition).Push(slot, s.less)
}

func (s *sorting) Flush(latest int64, out kernel.Output) {
	s.eachFlushed(latest, out, func(partition int32, place block.Place) {
		s.evictWhile(&s.heaps[partition], place, nil, out, func() bool { return true })
	})
}

func (s *sorting) Save() *block.Block {
	return s.save(func(partition int32) (entered, waiting []int32) { return s.heaps[partition], nil })
}

func (s *sorting) Restore(state *block.Block) { s.restore(state, s.file) }
