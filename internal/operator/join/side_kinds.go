package join

import (
	"slices"

	"github.com/beamcql/beamcql/internal/data/block"
	"github.com/beamcql/beamcql/internal/data/queue"
	"github.com/beamcql/beamcql/internal/operator/kernel"
	"github.com/beamcql/beamcql/internal/operator/state"
	"github.com/beamcql/beamcql/internal/operator/window"
	"github.com/beamcql/beamcql/internal/plan"
)

// slidingSide is ROWS SLIDE, RANGE SLIDE, RANGE TODAY and RANGE UNBOUNDED.
type slidingSide struct {
	*side
	slide window.Slide
}

func (k *slidingSide) arrive(b *block.Block, row int) {
	k.join.begin(b.Place(row), k.suffix)
	slot := k.take(b, row)
	if k.Window.Measure == plan.ByRows && k.Window.Size == 0 { // the row is matched, and not kept
		k.join.match(k.side, slot, plan.Shows)
		k.release(slot)
		return
	}
	partition := k.slots[slot].partition
	for old := k.slide.PushOut(partition, slot); old != state.None; old = k.slide.PushOut(partition, slot) {
		k.evict(old)
	}
	k.file(slot)
	k.enter(slot)
}

func (k *slidingSide) file(slot int32) { k.slide.Add(k.slots[slot].partition, slot) }

func (k *slidingSide) due() int64 { return k.slide.Due() }

func (k *slidingSide) lapse(place block.Place) {
	k.join.beginScattered(place)
	for k.due() == place.Time {
		k.evict(k.slide.PopDue())
	}
}

func (k *slidingSide) flush(block.Place) {}

// batchingSide is ROWS BATCH and RANGE BATCH TRIGGER BY.
type batchingSide struct {
	*side
	unscheduled
	batcher window.Batcher
}

func (k *batchingSide) arrive(b *block.Block, row int) {
	k.join.begin(b.Place(row), k.suffix)
	slot := k.take(b, row)
	batches := k.batcher.Of(k.slots[slot].partition)
	if k.batcher.EndsBefore(batches, slot) {
		batches.Release(k.evict, k.enter)
	}
	if k.batcher.Add(batches, slot) {
		batches.Release(k.evict, k.enter)
	}
}

func (k *batchingSide) file(slot int32) {
	k.batcher.Of(k.slots[slot].partition).Restore(slot, k.slots[slot].turn != waiting)
}

func (k *batchingSide) flush(place block.Place) { k.releaseEach(k.partitions.SortedIDs(), place) }

// releaseEach releases the open batches of some partitions, in an update each.
func (k *batchingSide) releaseEach(partitions []int32, place block.Place) {
	for _, partition := range partitions {
		if batches := k.batcher.Of(partition); len(batches.Open) > 0 {
			k.join.begin(place, k.partitions.Keys[partition])
			batches.Release(k.evict, k.enter)
		}
	}
}

// sessionSide is SESSION: a batch for each partition, which a gap releases.
type sessionSide struct {
	batchingSide
	// arrivals has rows of the open sessions, oldest first, among them the last row of each.
	arrivals queue.Queue[int32]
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
		if open := k.batcher.Of(k.slots[slot].partition).Open; open[len(open)-1] == slot {
			return k.store.Rows.Time[slot] + k.Window.Size - 1
		}
	}
	return kernel.EndOfTime
}

func (k *sessionSide) lapse(place block.Place) {
	var ended []int32
	for k.due() == place.Time {
		ended = append(ended, k.slots[k.arrivals.Pop()].partition)
	}
	slices.SortFunc(ended, k.partitions.CompareKeys)
	k.releaseEach(ended, place)
}

// periodicSide is a BATCH on row time, or an unbounded one. Each batch replaces the one before, even if it is empty.
type periodicSide struct {
	*side
	calendar window.Calendar
	rows     []int32 // oldest first; those that have entered come first
}

func (k *periodicSide) arrive(b *block.Block, row int) {
	first, last := k.calendar.Batches(b.Time[row])
	if first > last {
		return
	}
	slot := k.take(b, row)
	k.file(slot)
	// An earlier query can flush a row in its batch's last millisecond, after the batch has been released.
	if first <= k.batch {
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
	first, _ := k.calendar.Batches(k.store.Rows.Time[k.rows[0]])
	return first
}

func (k *periodicSide) due() int64 {
	if len(k.rows) == 0 || k.Window.Measure == plan.Unbounded {
		return kernel.EndOfTime
	}
	_, end := k.calendar.Bounds(k.next())
	return end - 1
}

func (k *periodicSide) lapse(place block.Place) {
	k.join.beginScattered(place)
	k.batch = k.next()
	k.rows = slices.DeleteFunc(k.rows, func(slot int32) bool {
		if k.slots[slot].turn != waiting {
			k.leave(slot)
		}
		_, last := k.calendar.Batches(k.store.Rows.Time[slot])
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

// sortingSide is SORT BY. A row's entering and leaving emit nothing. Once evicted, it is matched again, and those pairs
// are emitted.
type sortingSide struct {
	*side
	unscheduled
	sorter window.Sorter
}

func (k *sortingSide) arrive(b *block.Block, row int) {
	k.join.begin(b.Place(row), k.suffix+kernel.Ordinal(0))
	slot := k.take(b, row)
	k.file(slot)
	k.link(slot)
	k.join.match(k.side, slot, plan.Adds)
	k.evictAll(k.slots[slot].partition, b.Time[row], b.Place(row), k.suffix)
}

// evictAll evicts the rows that must leave a partition at a time, each in an update of its own.
func (k *sortingSide) evictAll(partition int32, now int64, cause block.Place, suffix string) {
	for i := 1; ; i++ {
		slot := k.sorter.Evict(partition, now)
		if slot == state.None {
			return
		}
		k.join.begin(cause, suffix+kernel.Ordinal(i))
		k.unlink(slot)
		k.join.match(k.side, slot, plan.Removes)
		k.join.match(k.side, slot, plan.Shows)
		k.release(slot)
	}
}

func (k *sortingSide) file(slot int32) {
	k.sorter.Add(k.slots[slot].partition, slot)
}

func (k *sortingSide) flush(place block.Place) {
	for _, partition := range k.partitions.SortedIDs() {
		k.evictAll(partition, kernel.EndOfTime, place, k.partitions.Keys[partition])
	}
}

// changingSide is a side whose rows are the pairs of an earlier join. Each row says whether its pair enters or leaves.
type changingSide struct {
	*side
	unscheduled
	changes window.ChangeColumns
	slotOf  map[string]int32 // by plan.Pair
}

func (k *changingSide) arrive(b *block.Block, row int) {
	j := k.join
	j.begin(b.Place(row), "")
	j.update.Shared = int(b.Columns[k.changes.Mark].Ints[row])
	switch change := k.changes.Of(b, row); {
	case change&plan.Ticks != 0:
		if j.ticks && !k.Passive {
			j.add([2]int32{state.None, state.None}, change)
		}
	case change&plan.Removes != 0:
		if slot, ok := k.slotOf[k.changes.PairOf(b, row)]; ok {
			delete(k.slotOf, k.changes.PairOf(b, row))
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
	if k.pair != state.None {
		k.slotOf[k.store.Rows.Columns[k.pair].Strings[slot]] = slot
	}
}

func (k *changingSide) flush(block.Place) {}
