package window

import (
	"slices"

	"github.com/beamcql/beamcql/internal/data/block"
	"github.com/beamcql/beamcql/internal/data/types"
	"github.com/beamcql/beamcql/internal/operator/kernel"
	"github.com/beamcql/beamcql/internal/plan"
)

// changes is where the input of a plan.ByChanges window has its columns, or none.
type changes struct{ mark, change, pair int }

func newChanges(input types.Schema) changes {
	return changes{input.Index(plan.Emission), input.Index(plan.Change), input.Index(plan.Pair)}
}

func (c changes) of(b *block.Block, row int) int32 {
	if c.change == none {
		return plan.Adds | plan.Shows
	}
	return int32(b.Columns[c.change].Ints[row])
}

// pairOf returns the identity of a row's pair. Where pairs have none, none leaves.
func (c changes) pairOf(b *block.Block, row int) string {
	if c.pair == none {
		return ""
	}
	return b.Columns[c.pair].Strings[row]
}

// following aggregates the pairs of a join or lookup, as their rows say that they enter and leave.
// If none ever leaves, it keeps the groups and no rows.
type following struct {
	holder
	unflushed
	changes changes

	pairs   table
	slotsOf [][]int32 // by pair; a lookup makes several rows of one

	// The update in hand, whose rows follow each other. Its slots wait to be emitted, to enter and to be released.
	current                   emission
	shown, excluded, fleeting []int32
}

func newFollowing(c kernel.Context, aggregate plan.Aggregate) *following {
	aggregate.Window.PartitionBy = nil
	return &following{holder: newHolder(c, aggregate), changes: newChanges(c.Input)}
}

func (f *following) retracts() bool { return f.changes.pair != none }

func (f *following) Process(b *block.Block, out kernel.Output) {
	for row := range b.Len() {
		place := b.Place(row)
		place.Tail = place.Tail[:b.Columns[f.changes.mark].Ints[row]]
		if place != f.current.place {
			f.complete(out)
			f.current.place = place
		}
		switch change := f.changes.of(b, row); {
		case change&plan.Ticks != 0:
			f.touchGroup(f.pinned(f.groups.find(nil)))
		case change&plan.Removes != 0:
			f.remove(f.changes.pairOf(b, row), change&plan.Shows != 0)
		case f.passes(b, row):
			f.admit(b, row, change)
		}
	}
}

// pinned keeps a group for good if no row will leave it, and returns it.
func (f *following) pinned(group int32) int32 {
	if member := stateOf(&f.members, group); !f.retracts() {
		member.held |= 1 << 30
	}
	return group
}

func (f *following) admit(b *block.Block, row int, change int32) {
	slot, _ := f.take(b, row)
	f.pinned(f.groupOf[slot])
	adds := change&plan.Adds != 0
	if adds && f.window.ExcludeNow {
		f.excluded = append(f.excluded, slot)
	} else if adds {
		f.enter(slot)
	}
	if adds && f.retracts() {
		f.file(slot, 0, true)
	} else {
		f.fleeting = append(f.fleeting, slot)
	}
	if change&plan.Shows != 0 {
		f.shown = append(f.shown, slot)
	}
}

func (f *following) file(slot, _ int32, _ bool) {
	f.key = append(f.key[:0], f.store.rows.Columns[f.store.schema.Index(plan.Pair)].Strings[slot]...)
	pair, _ := f.pairs.find(f.key)
	slots := stateOf(&f.slotsOf, pair)
	*slots = append(*slots, slot)
}

func (f *following) remove(identity string, shows bool) {
	pair, ok := f.pairs.lookup([]byte(identity))
	if !ok {
		return
	}
	for _, slot := range f.slotsOf[pair] {
		if shows {
			f.evict(slot)
		} else {
			f.leave(slot)
			f.release(slot)
		}
	}
	f.slotsOf[pair] = f.slotsOf[pair][:0]
	f.pairs.drop(pair)
}

// complete emits the update in hand.
func (f *following) complete(out kernel.Output) {
	for _, slot := range f.shown {
		f.show(&f.current, f.store.rows.Place(int(slot)).Tail[len(f.current.place.Tail):], slot, out)
	}
	f.emit(&f.current, true, out)
	for _, slot := range f.excluded {
		f.enter(slot)
	}
	for _, slot := range f.fleeting {
		f.release(slot)
	}
	f.shown = f.shown[:0]
	f.excluded = f.excluded[:0]
	f.fleeting = f.fleeting[:0]
}

func (f *following) Advance(_ int64, out kernel.Output) {
	f.complete(out)
	f.results.flush(1, out)
}

func (f *following) Due() int64 { return EndOfTime }

func (f *following) Save() *block.Block {
	if !f.retracts() {
		return f.groups.saveAll()
	}
	return f.save(func(int32) (entered, waiting []int32) {
		return slices.SortedFunc(slices.Values(slices.Concat(f.slotsOf...)), f.store.compareAges), nil
	})
}

func (f *following) Restore(state *block.Block) {
	if f.retracts() {
		f.restore(state, f.file)
		return
	}
	f.groups.restoreAll(state)
	for group := range f.groups.keys {
		f.pinned(int32(group))
	}
}
