package window

import (
	"slices"

	"github.com/beamcql/beamcql/internal/data/block"
	"github.com/beamcql/beamcql/internal/data/queue"
	"github.com/beamcql/beamcql/internal/plan"
)

// slidingSide is ROWS SLIDE, RANGE SLIDE, RANGE TODAY and RANGE UNBOUNDED. On row time it has one partition.
type slidingSide struct {
	*side
	held []timeline // by partition
}

func (k *slidingSide) arrive(b *block.Block, row int) {
	k.join.begin(b.Place(row), k.suffix)
	slot := k.take(b, row)
	switch held := stateOf(&k.held, k.slots[slot].partition); {
	case k.Window.Measure == plan.ByRows && k.Window.Size == 0:
		k.join.match(k.side, slot, plan.Shows)
		k.release(slot)
		return
	case k.Window.Measure == plan.ByRows && int64(held.inOrder.Len()) == k.Window.Size:
		k.evict(held.inOrder.Pop())
	case k.Window.Measure == plan.ByClock:
		for old, ok := held.popPassed(slot, &k.clock); ok; old, ok = held.popPassed(slot, &k.clock) {
			k.evict(old)
		}
	}
	k.file(slot)
	k.enter(slot)
}

func (k *slidingSide) file(slot int32) {
	switch held := stateOf(&k.held, k.slots[slot].partition); k.Window.Measure {
	case plan.Unbounded:
	case plan.ByClock:
		held.push(slot, &k.clock)
	default:
		held.inOrder.Push(slot)
	}
}

func (k *slidingSide) due() int64 {
	if k.Window.Measure != plan.ByTime || len(k.held) == 0 || k.held[0].inOrder.Len() == 0 {
		return EndOfTime
	}
	return k.store.rows.Time[k.held[0].inOrder.At(0)] + k.Window.Size
}

func (k *slidingSide) lapse(place block.Place) {
	for k.join.beginScattered(place); k.due() == place.Time; {
		k.evict(k.held[0].inOrder.Pop())
	}
}

func (k *slidingSide) flush(block.Place) {}

// batchingSide is ROWS BATCH and RANGE BATCH TRIGGER BY.
type batchingSide struct {
	*side
	unscheduled
	batches []batchPair // by partition
}

func (k *batchingSide) arrive(b *block.Block, row int) {
	k.join.begin(b.Place(row), k.suffix)
	slot := k.take(b, row)
	pair := stateOf(&k.batches, k.slots[slot].partition)
	if k.Window.Measure == plan.ByClock && len(pair.open) > 0 && k.clock.passed(pair.open[0], slot) {
		k.replace(pair)
	}
	pair.open = append(pair.open, slot)
	if k.Window.Measure == plan.ByRows && int64(len(pair.open)) == k.Window.Size {
		k.replace(pair)
	}
}

// replace makes the open batch enter and the one before it leave.
func (k *batchingSide) replace(pair *batchPair) {
	for _, slot := range pair.released {
		k.evict(slot)
	}
	pair.released, pair.open = pair.open, pair.released[:0]
	for _, slot := range pair.released {
		k.enter(slot)
	}
}

func (k *batchingSide) file(slot int32) {
	if pair := stateOf(&k.batches, k.slots[slot].partition); k.slots[slot].turn == waiting {
		pair.open = append(pair.open, slot)
	} else {
		pair.released = append(pair.released, slot)
	}
}

func (k *batchingSide) flush(place block.Place) { k.releaseEach(k.partitions.sorted(), place) }

// releaseEach releases the open batches of some partitions, in an update each.
func (k *batchingSide) releaseEach(partitions []int32, place block.Place) {
	for _, partition := range partitions {
		if pair := &k.batches[partition]; len(pair.open) > 0 {
			k.join.begin(place, k.partitions.keys[partition])
			k.replace(pair)
		}
	}
}

// sessionSide is SESSION: a batch for each partition, which a gap releases.
type sessionSide struct {
	batchingSide
	arrivals queue.Queue[int32] // the open sessions' rows, oldest first, less some that are known not to be their last
}

func (k *sessionSide) arrive(b *block.Block, row int) { k.file(k.take(b, row)) }

func (k *sessionSide) file(slot int32) {
	k.batchingSide.file(slot)
	if k.slots[slot].turn == waiting {
		k.arrivals.Push(slot)
	}
}

func (k *sessionSide) due() int64 {
	for ; k.arrivals.Len() > 0; k.arrivals.Pop() {
		slot := k.arrivals.At(0)
		if open := k.batches[k.slots[slot].partition].open; open[len(open)-1] == slot {
			return k.store.rows.Time[slot] + k.Window.Size - 1
		}
	}
	return EndOfTime
}

func (k *sessionSide) lapse(place block.Place) {
	var ended []int32
	for k.due() == place.Time {
		ended = append(ended, k.slots[k.arrivals.Pop()].partition)
	}
	slices.SortFunc(ended, k.partitions.compare)
	k.releaseEach(ended, place)
}

// periodicSide is a BATCH on row time, or an unbounded one. Each batch replaces the one before, even if it is empty.
type periodicSide struct {
	*side
	calendar calendar
	rows     []int32 // oldest first; those that have entered come first
}

func (k *periodicSide) arrive(b *block.Block, row int) {
	first, last := k.calendar.batches(b.Time[row])
	if first > last {
		return
	}
	slot := k.take(b, row)
	k.file(slot)
	if first <= k.batch { // an earlier query has flushed it in its batch's last millisecond
		k.join.begin(b.Place(row), k.suffix)
		k.enter(slot)
	}
}

func (k *periodicSide) file(slot int32) { k.rows = append(k.rows, slot) }

// next returns the next batch whose release changes something.
func (k *periodicSide) next() int64 {
	if k.slots[k.rows[0]].turn != waiting {
		return k.batch + 1
	}
	first, _ := k.calendar.batches(k.store.rows.Time[k.rows[0]])
	return first
}

func (k *periodicSide) due() int64 {
	if len(k.rows) == 0 || k.Window.Measure == plan.Unbounded {
		return EndOfTime
	}
	_, end := k.calendar.bounds(k.next())
	return end - 1
}

func (k *periodicSide) lapse(place block.Place) {
	k.join.beginScattered(place)
	k.batch = k.next()
	k.rows = slices.DeleteFunc(k.rows, func(slot int32) bool {
		if k.slots[slot].turn != waiting {
			k.leave(slot)
		}
		_, last := k.calendar.batches(k.store.rows.Time[slot])
		if last < k.batch {
			k.release(slot)
		}
		return last < k.batch
	})
	for _, slot := range k.rows {
		k.enter(slot)
	}
}

func (k *periodicSide) flush(place block.Place) {
	if len(k.rows) > 0 {
		k.lapse(place)
	}
}

// sortingSide is SORT BY. Rows enter and leave in silence, and an evicted row is then matched once more to be emitted.
type sortingSide struct {
	*side
	unscheduled
	heaps []queue.Heap[int32] // by partition
	less  func(a, b int32) bool
}

func (k *sortingSide) arrive(b *block.Block, row int) {
	k.join.begin(b.Place(row), k.suffix+ordinal(0))
	slot := k.take(b, row)
	k.file(slot)
	k.link(slot)
	k.join.match(k.side, slot, plan.Adds)
	heap, sortBy := &k.heaps[k.slots[slot].partition], k.store.rows.Columns[k.store.schema.Index(k.Window.SortBy)]
	k.evictWhile(heap, b.Place(row), k.suffix, func() bool {
		if k.Window.Measure == plan.ByRows {
			return int64(len(*heap)) > k.Window.Size
		}
		return sortBy.Ints[(*heap)[0]] < b.Time[row]-k.Window.Size
	})
}

func (k *sortingSide) evictWhile(heap *queue.Heap[int32], cause block.Place, suffix string, more func() bool) {
	for i := 1; len(*heap) > 0 && more(); i++ {
		k.join.begin(cause, suffix+ordinal(i))
		slot := heap.Pop(k.less)
		k.unlink(slot)
		k.join.match(k.side, slot, plan.Removes)
		k.join.match(k.side, slot, plan.Shows)
		k.release(slot)
	}
}

func (k *sortingSide) file(slot int32) { stateOf(&k.heaps, k.slots[slot].partition).Push(slot, k.less) }

func (k *sortingSide) flush(place block.Place) {
	for _, partition := range k.partitions.sorted() {
		k.evictWhile(&k.heaps[partition], place, k.partitions.keys[partition], func() bool { return true })
	}
}

// changingSide is the pairs of an earlier join, which enter and leave as it says.
type changingSide struct {
	*side
	unscheduled
	changes changes
	slotOf  map[string]int32 // by plan.Pair
}

func (k *changingSide) arrive(b *block.Block, row int) {
	j := k.join
	j.begin(b.Place(row), "")
	j.update.shared = int(b.Columns[k.changes.mark].Ints[row])
	switch change := k.changes.of(b, row); {
	case change&plan.Ticks != 0:
		if j.ticks && !k.Passive {
			j.add([2]int32{none, none}, change)
		}
	case change&plan.Removes != 0:
		if slot, ok := k.slotOf[k.changes.pairOf(b, row)]; ok {
			delete(k.slotOf, k.changes.pairOf(b, row))
			k.unlink(slot)
			j.match(k.side, slot, change)
			k.release(slot)
		}
	default:
		slot := k.take(b, row)
		j.match(k.side, slot, change)
		if change&plan.Adds == 0 {
			k.release(slot)
			return
		}
		k.file(slot)
		k.link(slot)
	}
}

func (k *changingSide) file(slot int32) {
	if k.pair != none {
		k.slotOf[k.store.rows.Columns[k.pair].Strings[slot]] = slot
	}
}

func (k *changingSide) flush(block.Place) {}
