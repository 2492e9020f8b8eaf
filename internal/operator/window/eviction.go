package window

import (
	"github.com/beamcql/beamcql/internal/data/block"
	"github.com/beamcql/beamcql/internal/data/queue"
	"github.com/beamcql/beamcql/internal/operator/kernel"
	"github.com/beamcql/beamcql/internal/operator/state"
	"github.com/beamcql/beamcql/internal/plan"
)

// The types here decide when a row leaves a window. The kernels of aggregates and the sides of joins share them.
// They know rows by their slots in a state.Store, and partitions by their numbers.

// Slide is the rule of a sliding window: ROWS, RANGE, TRIGGER BY or TODAY. On row time it has one partition, number 0.
type Slide struct {
	measure    plan.Measure
	size       int64
	rows       *block.Block
	clock      clock
	partitions []clockQueue
}

// NewSlide returns the rule of a window whose rows are in a store.
func NewSlide(w plan.Window, store *state.Store) Slide {
	return Slide{measure: w.Measure, size: w.Size, rows: store.Rows, clock: newClock(store, w)}
}

// Add makes a row the newest of its partition. No row ever leaves an unbounded window, so that keeps no list.
func (s *Slide) Add(partition, slot int32) {
	switch rows := state.At(&s.partitions, partition); s.measure {
	case plan.Unbounded:
	case plan.ByClock:
		rows.push(slot, &s.clock)
	default:
		rows.inOrder.Push(slot)
	}
}

// PushOut removes and returns a row that an arriving one pushes out, or state.None. Call it until there is none, and then Add.
func (s *Slide) PushOut(partition, arriving int32) int32 {
	rows := state.At(&s.partitions, partition)
	if s.measure == plan.ByClock {
		return rows.popPassed(arriving, &s.clock)
	}
	if s.measure == plan.ByRows && int64(rows.inOrder.Len()) == s.size {
		return rows.inOrder.Pop()
	}
	return state.None
}

// Due returns the time at which the oldest row of a window on row time leaves, or kernel.EndOfTime.
func (s *Slide) Due() int64 {
	if s.measure != plan.ByTime || len(s.partitions) == 0 || s.partitions[0].inOrder.Len() == 0 {
		return kernel.EndOfTime
	}
	return s.rows.Time[s.partitions[0].inOrder.At(0)] + s.size
}

// PopDue removes and returns the row that Due speaks of.
func (s *Slide) PopDue() int32 { return s.partitions[0].inOrder.Pop() }

// slots returns the rows of a partition, in an order in which Add can take them again.
func (s *Slide) slots(partition int32) []int32 {
	rows := &s.partitions[partition]
	return append(appendSlots(nil, &rows.inOrder), rows.outOfOrder...)
}

// Batcher is the rule of a window of batches by ROWS or by TRIGGER BY.
type Batcher struct {
	measure    plan.Measure
	size       int64
	clock      clock
	partitions []Batches
}

// Batches is the rows of one partition: those of its last released batch, and those of its open one.
type Batches struct{ Released, Open []int32 }

// NewBatcher returns the rule of a window whose rows are in a store.
func NewBatcher(w plan.Window, store *state.Store) Batcher {
	return Batcher{measure: w.Measure, size: w.Size, clock: newClock(store, w)}
}

// Of returns the batches of a partition.
func (b *Batcher) Of(partition int32) *Batches { return state.At(&b.partitions, partition) }

// EndsBefore reports whether an arriving row is past the open batch, which must then be released before the row is added.
func (b *Batcher) EndsBefore(batches *Batches, arriving int32) bool {
	return b.measure == plan.ByClock && len(batches.Open) > 0 && b.clock.passed(batches.Open[0], arriving)
}

// Add puts a row into the open batch, and reports whether that is full and must be released.
func (b *Batcher) Add(batches *Batches, slot int32) (full bool) {
	batches.Open = append(batches.Open, slot)
	return b.measure == plan.ByRows && int64(len(batches.Open)) == b.size
}

// Release evicts the rows of the last released batch, and lets those of the open one enter in their place.
func (b *Batches) Release(evict, enter func(slot int32)) {
	for _, slot := range b.Released {
		evict(slot)
	}
	b.Released, b.Open = b.Open, b.Released[:0]
	for _, slot := range b.Released {
		enter(slot)
	}
}

// Restore puts back a saved row.
func (b *Batches) Restore(slot int32, released bool) {
	if released {
		b.Released = append(b.Released, slot)
	} else {
		b.Open = append(b.Open, slot)
	}
}

// Sorter is the rule of a window with SORT BY, whose smallest row leaves first.
type Sorter struct {
	measure    plan.Measure
	size       int64
	sortBy     *block.Vector
	less       func(a, b int32) bool
	partitions []queue.Heap[int32]
}

// NewSorter returns the rule of a window whose rows are in a store.
func NewSorter(w plan.Window, store *state.Store) Sorter {
	return Sorter{measure: w.Measure, size: w.Size, sortBy: store.Rows.Columns[store.Schema.Index(w.SortBy)], less: store.OrderBy(w.SortBy)}
}

// Add puts a row into its partition.
func (s *Sorter) Add(partition, slot int32) { state.At(&s.partitions, partition).Push(slot, s.less) }

// Evict removes and returns a partition's smallest row if that must leave once a row of the given time has been added,
// or else state.None. At kernel.EndOfTime every row must.
func (s *Sorter) Evict(partition int32, now int64) int32 {
	heap := &s.partitions[partition]
	switch {
	case len(*heap) == 0:
	case now == kernel.EndOfTime,
		s.measure == plan.ByRows && int64(len(*heap)) > s.size,
		s.measure != plan.ByRows && s.sortBy.Ints[(*heap)[0]] < now-s.size:
		return heap.Pop(s.less)
	}
	return state.None
}
