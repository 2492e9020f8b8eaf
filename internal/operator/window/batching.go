package window

import (
	"github.com/beamcql/beamcql/internal/data/block"
	"github.com/beamcql/beamcql/internal/operator/kernel"
	"github.com/beamcql/beamcql/internal/plan"
)

// batching is ROWS BATCH and RANGE BATCH TRIGGER BY.
type batching struct {
	holder
	untimed
	batches []batchPair // by partition
}

type batchPair struct{ released, open []int32 }

func (k *batching) Process(b *block.Block, out kernel.Output) {
	for row := range b.Len() {
		slot, partition := k.take(b, row)
		pair := stateOf(&k.batches, partition)
		if k.window.Measure == plan.ByClock && len(pair.open) > 0 && k.clock.passed(pair.open[0], slot) {
			k.releaseBatch(pair, b.Place(row), out)
		}
		pair.open = append(pair.open, slot)
		if k.window.Measure == plan.ByRows && int64(len(pair.open)) == k.window.Size {
			k.releaseBatch(pair, b.Place(row), out)
			if len(pair.released) == 0 {
				k.partitions.drop(partition)
			}
		}
	}
	k.results.flush(1, out)
}

// releaseBatch makes the open batch enter and the one before it leave.
func (k *batching) releaseBatch(pair *batchPair, cause block.Place, out kernel.Output) {
	for _, slot := range pair.released {
		k.evict(slot)
	}
	pair.released, pair.open = pair.open, pair.released[:0]
	for _, slot := range pair.released {
		k.enter(slot)
	}
	e := emission{place: fannedOut(cause, k.context.ID)}
	if k.window.Measure == plan.ByClock {
		e.start = k.clock.values.Ints[pair.released[0]]
		e.end = e.start + k.window.Size // if this wraps, it is still no valid TIMESTAMP
	}
	for i, slot := range pair.released {
		k.show(&e, ordinal(i), slot, out)
	}
	k.emit(&e, true, out)
	if !k.lingers() {
		for _, slot := range pair.released {
			k.leave(slot)
			k.release(slot)
		}
		pair.released = pair.released[:0]
	}
}

// lingers reports whether a released batch can still affect a result.
func (k *batching) lingers() bool {
	return k.context.Settings.EmitUpdates && k.perGroup() || len(k.results.aggregate.Calls) > 0 && !k.groupsWithinPartitions()
}

func (k *batching) Flush(latest int64, out kernel.Output) {
	k.eachFlushed(latest, out, func(partition int32, place block.Place) {
		if pair := &k.batches[partition]; len(pair.open) > 0 {
			k.releaseBatch(pair, place, out)
		}
	})
}

func (k *batching) Save() *block.Block {
	return k.save(func(partition int32) (entered, waiting []int32) {
		return k.batches[partition].released, k.batches[partition].open
	})
}

func (k *batching) Restore(state *block.Block) {
	k.restore(state, func(slot, partition int32, entered bool) {
		if pair := stateOf(&k.batches, partition); entered {
			pair.released = append(pair.released, slot)
		} else {
			pair.open = append(pair.open, slot)
		}
	})
}
