package window

import (
	"github.com/beamcql/beamcql/internal/data/block"
	"github.com/beamcql/beamcql/internal/data/queue"
	"github.com/beamcql/beamcql/internal/expr/agg"
	"github.com/beamcql/beamcql/internal/operator/kernel"
	"github.com/beamcql/beamcql/internal/plan"
)

// framing is a RANGE frame of OVER: each row gets the aggregates of its group once all the rows of its time have entered.
type framing struct {
	size    int64 // 0 if no row leaves
	groups  groups
	groupBy []int
	results rowResults

	// If rows leave, the store has the arguments of those in the frame, and the aggregates read them there.
	store   store
	slots   queue.Queue[int32] // oldest first
	groupOf []int32            // by slot
	members []int32            // by group

	peers []int32 // the groups of the rows of one time
	key   []byte
}

func newFraming(c kernel.Context, aggregate plan.Aggregate) *framing {
	f := &framing{groupBy: c.Input.Indexes(aggregate.GroupBy), results: newRowResults(c, aggregate)}
	if aggregate.Window.Measure == plan.Unbounded {
		f.groups.Set = agg.NewSet(aggregate.Calls, c.Input, agg.Never)
		return f
	}
	f.size, f.store = aggregate.Window.Size, newStore(c.Input, arguments(aggregate.Calls)...)
	f.groups.Set = agg.NewSet(aggregate.Calls, f.store.schema, agg.InOrder)
	f.groups.Bind(f.store.rows)
	return f
}

func (f *framing) process(b *block.Block, out kernel.Output) {
	if f.size == 0 {
		f.groups.Bind(b)
	}
	f.results.begin(b)
	var end int
	for start := 0; start < b.Len(); start = end {
		end, f.peers = instantEnd(b.Time, start), f.peers[:0]
		f.expire(b.Time[start] - f.size)
		for row := start; row < end; row++ {
			f.key = b.AppendKeys(f.key[:0], f.groupBy, row)
			group := f.groups.find(f.key)
			f.peers = append(f.peers, group)
			if f.size == 0 {
				f.groups.Add(group, row)
			} else {
				f.enter(group, f.store.put(b, f.store.from, row))
			}
		}
		for i, group := range f.peers {
			f.results.set(start+i, f.groups.Set, group, out)
		}
	}
	f.results.finish(out)
}

func (f *framing) enter(group, slot int32) {
	f.slots.Push(slot)
	*stateOf(&f.groupOf, slot) = group
	*stateOf(&f.members, group)++
	f.groups.Add(group, int(slot))
}

// expire lets the rows up to and including a time leave.
func (f *framing) expire(through int64) {
	for f.slots.Len() > 0 && f.store.rows.Time[f.slots.At(0)] <= through {
		slot := f.slots.Pop()
		group := f.groupOf[slot]
		f.members[group]--
		if f.members[group] == 0 {
			f.groups.drop(group)
		} else {
			f.groups.Remove(group, int(slot))
		}
		f.store.release(slot)
	}
}

// Save returns the groups' aggregates if no row leaves, and else the rows, oldest first, with their groups' keys.
func (f *framing) Save() *block.Block {
	if f.size == 0 {
		return f.groups.saveAll()
	}
	slots, keys := appendSlots(nil, &f.slots), block.Of[string]()
	for _, slot := range slots {
		keys.Strings = append(keys.Strings, f.groups.keys[f.groupOf[slot]])
	}
	return f.store.save(slots, keys)
}

func (f *framing) Restore(state *block.Block) {
	if f.size == 0 {
		f.groups.restoreAll(state)
		return
	}
	for row, key := range state.Columns[len(f.store.own)].Strings {
		f.enter(f.groups.find([]byte(key)), f.store.put(state, f.store.own, row))
	}
}
