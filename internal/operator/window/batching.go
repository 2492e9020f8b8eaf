package window

import (
	"github.com/beamcql/beamcql/internal/data/block"
	"github.com/beamcql/beamcql/internal/operator/kernel"
	"github.com/beamcql/beamcql/internal/plan"
)

// batchWindow is the kernel of ROWS BATCH and of RANGE BATCH TRIGGER BY.
type batchWindow struct {
	holder
	kernel.Untimed
	batcher Batcher
}

func newBatchWindow(c kernel.Context, a plan.Aggregate) *batchWindow {
	k := &batchWindow{holder: newHolder(c, a)}
	k.batcher = NewBatcher(a.Window, &k.store)
	return k
}

func (k *batchWindow) Process(b *block.Block, out kernel.Output) {
	for row := range b.Len() {
		slot, partition := k.take(b, row)
		batches := k.batcher.Of(partition)
		if k.batcher.EndsBefore(batches, slot) {
			k.releaseBatch(batches, b.Place(row), out)
		}
		if k.batcher.Add(batches, slot) {
			k.releaseBatch(batches, b.Place(row), out)
			if len(batches.Released) == 0 {
				k.partitions.Drop(partition)
			}
		}
	}
	k.results.Flush(1, out)
}

// releaseBatch emits the open batch, which takes the place of the one before it.
func (k *batchWindow) releaseBatch(batches *Batches, cause block.Place, out kernel.Output) {
	batches.Release(k.evict, k.enter)
	e := Emission{Place: kernel.FanOut(cause, k.context.ID)}
	if k.window.Measure == plan.ByClock {
		e.start = k.batcher.clock.values.Ints[batches.Released[0]]
		e.end = e.start + k.window.Size // if this overflows, the result is still no valid TIMESTAMP
	}
	for i, slot := range batches.Released {
		k.show(&e, kernel.Ordinal(i), slot, out)
	}
	k.emit(&e, true, out)
	if !k.lingers() {
		for _, slot := range batches.Released {
			k.leave(slot)
			k.release(slot)
		}
		batches.Released = batches.Released[:0]
	}
}

// lingers reports whether a released batch must be kept until the next, since it can still affect a result.
func (k *batchWindow) lingers() bool {
	return k.context.Settings.EmitUpdates && k.perGroup() || len(k.results.Aggregate.Calls) > 0 && !k.groupsWithinPartitions()
}

func (k *batchWindow) Flush(latest int64, out kernel.Output) {
	k.eachFlushed(latest, out, func(partition int32, place block.Place) {
		if batches := k.batcher.Of(partition); len(batches.Open) > 0 {
			k.releaseBatch(batches, place, out)
		}
	})
}

func (k *batchWindow) Save() *block.Block {
	return k.save(func(partition int32) (entered, waiting []int32) {
		return k.batcher.Of(partition).Released, k.batcher.Of(partition).Open
	})
}

func (k *batchWindow) Restore(snapshot *block.Block) {
	k.restore(snapshot, func(slot, partition int32, entered bool) {
		k.batcher.Of(partition).Restore(slot, entered)
	})
}
