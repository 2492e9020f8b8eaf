package window

import (
	"github.com/beamcql/beamcql/internal/data/block"
	"github.com/beamcql/beamcql/internal/data/queue"
	"github.com/beamcql/beamcql/internal/expr/agg"
	"github.com/beamcql/beamcql/internal/operator/kernel"
	"github.com/beamcql/beamcql/internal/operator/state"
	"github.com/beamcql/beamcql/internal/plan"
)

// rangeFrame is a RANGE frame of OVER: each row gets the aggregates of its group once all the rows of its time have entered.
type rangeFrame struct {
	size    int64 // 0 if no row leaves
	groups  state.Groups
	groupBy []int
	results rowResults

	// If rows leave, the store has the arguments of those in the frame, and the aggregates read them there.
	store   state.Store
	slots   queue.Queue[int32] // oldest first
	groupOf []int32            // by slot
	members []int32            // by group

	peers []int32 // the groups of the rows of one time
	key   []byte
}

func newRangeFrame(c kernel.Context, aggregate plan.Aggregate) *rangeFrame {
	f := &rangeFrame{groupBy: c.Input.Indexes(aggregate.GroupBy), results: newRowResults(c, aggregate)}
	if aggregate.Window.Measure == plan.Unbounded {
		f.groups.Set = agg.NewSet(aggregate.Calls, c.Input, agg.Never)
		return f
	}
	f.size, f.store = aggregate.Window.Size, state.NewStore(c.Input, arguments(aggregate.Calls)...)
	f.groups.Set = agg.NewSet(aggregate.Calls, f.store.Schema, agg.InOrder)
	f.groups.Bind(f.store.Rows)
	return f
}

func (f *rangeFrame) ProcessInstants(b *block.Block, out kernel.Output) {
	if f.size == 0 {
		f.groups.Bind(b)
	}
	f.results.begin(b)
	var end int
	for start := 0; start < b.Len(); start = end {
		end, f.peers = kernel.InstantEnd(b.Time, start), f.peers[:0]
		f.expire(b.Time[start] - f.size)
		for row := start; row < end; row++ {
			f.key = b.AppendKeys(f.key[:0], f.groupBy, row)
			group := f.groups.Find(f.key)
			f.peers = append(f.peers, group)
			if f.size == 0 {
				f.groups.Add(group, row)
			} else {
				f.enter(group, f.store.Put(b, f.store.FromInput, row))
			}
		}
		for i, group := range f.peers {
			f.results.set(start+i, f.groups.Set, group, out)
		}
	}
	f.results.finish(out)
}

func (f *rangeFrame) enter(group, slot int32) {
	f.slots.Push(slot)
	*state.At(&f.groupOf, slot) = group
	*state.At(&f.members, group)++
	f.groups.Add(group, int(slot))
}

// expire lets the rows up to and including a time leave.
func (f *rangeFrame) expire(through int64) {
	for f.slots.Len() > 0 && f.store.Rows.Time[f.slots.At(0)] <= through {
		slot := f.slots.Pop()
		group := f.groupOf[slot]
		f.members[group]--
		if f.members[group] == 0 {
			f.groups.Drop(group)
		} else {
			f.groups.Remove(group, int(slot))
		}
		f.store.Release(slot)
	}
}

// Save returns the groups' aggregates if no row leaves, and else the rows, oldest first, with their groups' keys.
func (f *rangeFrame) Save() *block.Block {
	if f.size == 0 {
		return f.groups.SaveAll()
	}
	slots, keys := appendSlots(nil, &f.slots), block.Of[string]()
	for _, slot := range slots {
		keys.Strings = append(keys.Strings, f.groups.Keys[f.groupOf[slot]])
	}
	return f.store.Snapshot(slots, keys)
}

func (f *rangeFrame) Restore(snapshot *block.Block) {
	if f.size == 0 {
		f.groups.RestoreAll(snapshot)
		return
	}
	for row, key := range snapshot.Columns[len(f.store.Own)].Strings {
		f.enter(f.groups.Find([]byte(key)), f.store.Put(snapshot, f.store.Own, row))
	}
}
