package window

import (
	"slices"

	"github.com/beamcql/beamcql/internal/data/block"
	"github.com/beamcql/beamcql/internal/data/types"
	"github.com/beamcql/beamcql/internal/operator/kernel"
	"github.com/beamcql/beamcql/internal/operator/state"
	"github.com/beamcql/beamcql/internal/plan"
)

// ChangeColumns has the indexes of plan.Emission, plan.Change and plan.Pair in the rows of a join, or state.None for
// each that is absent.
type ChangeColumns struct{ Mark, change, pair int }

// NewChangeColumns finds the columns in a schema.
func NewChangeColumns(input types.Schema) ChangeColumns {
	return ChangeColumns{input.Index(plan.Emission), input.Index(plan.Change), input.Index(plan.Pair)}
}

// Of returns the bits of a row's plan.Change. Without that column, every row adds a pair and shows it.
func (c ChangeColumns) Of(b *block.Block, row int) int32 {
	if c.change == state.None {
		return plan.Adds | plan.Shows
	}
	return int32(b.Columns[c.change].Ints[row])
}

// PairOf returns the identity of a row's pair. It is empty if pairs have none, and then no pair ever leaves.
func (c ChangeColumns) PairOf(b *block.Block, row int) string {
	if c.pair == state.None {
		return ""
	}
	return b.Columns[c.pair].Strings[row]
}

// pairAggregate aggregates the pairs of a join or a lookup. Each input row says whether a pair enters or leaves. If no
// pair ever leaves, the kernel keeps only the groups, and no rows.
type pairAggregate struct {
	holder
	kernel.Unflushed
	changes ChangeColumns

	pairs   state.Table
	slotsOf [][]int32 // by pair; a lookup makes several rows of one

	// current is the update being read; the rows of one update are adjacent. When it is complete, the slots in shown
	// are emitted, those in excluded (EXCLUDE NOW) enter the aggregates, and those in fleeting are released.
	current                   Emission
	shown, excluded, fleeting []int32
}

func newPairAggregate(c kernel.Context, aggregate plan.Aggregate) *pairAggregate {
	aggregate.Window.PartitionBy = nil
	return &pairAggregate{holder: newHolder(c, aggregate), changes: NewChangeColumns(c.Input)}
}

func (f *pairAggregate) retracts() bool { return f.changes.pair != state.None }

func (f *pairAggregate) Process(b *block.Block, out kernel.Output) {
	for row := range b.Len() {
		place := b.Place(row)
		place.Tail = place.Tail[:b.Columns[f.changes.Mark].Ints[row]]
		if place != f.current.Place {
			f.complete(out)
			f.current.Place = place
		}
		switch change := f.changes.Of(b, row); {
		case change&plan.Ticks != 0:
			f.touchGroup(f.pinned(f.groups.Find(nil)))
		case change&plan.Removes != 0:
			f.remove(f.changes.PairOf(b, row), change&plan.Shows != 0)
		case f.passes(b, row):
			f.admit(b, row, change)
		}
	}
}

// pinned returns its argument. If pairs never leave, it first makes sure that the group is never dropped.
func (f *pairAggregate) pinned(group int32) int32 {
	if member := state.At(&f.members, group); !f.retracts() {
		member.held |= 1 << 30
	}
	return group
}

func (f *pairAggregate) admit(b *block.Block, row int, change int32) {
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

func (f *pairAggregate) file(slot, _ int32, _ bool) {
	f.key = append(f.key[:0], f.store.Rows.Columns[f.store.Schema.Index(plan.Pair)].Strings[slot]...)
	pair, _ := f.pairs.Find(f.key)
	slots := state.At(&f.slotsOf, pair)
	*slots = append(*slots, slot)
}

func (f *pairAggregate) remove(identity string, shows bool) {
	pair, ok := f.pairs.Lookup([]byte(identity))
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
	f.pairs.Drop(pair)
}

// complete emits the current update.
func (f *pairAggregate) complete(out kernel.Output) {
	for _, slot := range f.shown {
		f.show(&f.current, f.store.Rows.Place(int(slot)).Tail[len(f.current.Place.Tail):], slot, out)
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

func (f *pairAggregate) Advance(_ int64, out kernel.Output) {
	f.complete(out)
	f.results.Flush(1, out)
}

func (f *pairAggregate) Due() int64 { return kernel.EndOfTime }

func (f *pairAggregate) Save() *block.Block {
	if !f.retracts() {
		return f.groups.SaveAll()
	}
	return f.save(func(int32) (entered, waiting []int32) {
		return slices.SortedFunc(slices.Values(slices.Concat(f.slotsOf...)), f.store.CompareAges), nil
	})
}

func (f *pairAggregate) Restore(snapshot *block.Block) {
	if f.retracts() {
		f.restore(snapshot, f.file)
		return
	}
	f.groups.RestoreAll(snapshot)
	for group := range f.groups.Keys {
		f.pinned(int32(group))
	}
}
