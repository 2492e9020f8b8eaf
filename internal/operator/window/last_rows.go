package window

import (
	"slices"
	"strings"

	"github.com/beamcql/beamcql/internal/data/block"
	"github.com/beamcql/beamcql/internal/expr/agg"
	"github.com/beamcql/beamcql/internal/operator/kernel"
	"github.com/beamcql/beamcql/internal/operator/state"
	"github.com/beamcql/beamcql/internal/plan"
)

// lastRows is a fast path for a sliding window of ROWS whose partitions are its groups, and which has one result for
// each row, such as a ROWS frame of OVER. It keeps only the aggregates' arguments, and an arriving row takes the slot
// of the one that it pushes out.
type lastRows struct {
	kernel.Untimed
	kernel.Unflushed
	size       int32
	excludeNow bool
	groups     state.Groups
	groupBy    []int
	results    rowResults

	store  state.Store // its slots are allocated by newSlot, and not by Put
	free   []int32     // the slots of forgotten groups
	placed bool        // the store keeps places too, since an aggregate such as first_value reads them
	next   []int32     // by slot: the one after it in its ring
	rings  []ring      // by group
	key    []byte
}

// ring is the slots of a group, as a circular list: the slot after the newest is the oldest.
type ring struct{ newest, length int32 }

// suitsLastRows reports whether lastRows can run an Aggregate.
func suitsLastRows(a plan.Aggregate, settings plan.Settings) bool {
	w := a.Window
	return w.Measure == plan.ByRows && !w.Batch && w.SortBy == "" && a.Where == "" && !a.Bounds && (a.Shape == plan.PerRow || !settings.EmitUpdates) &&
		slices.Equal(slices.Sorted(slices.Values(w.PartitionBy)), slices.Sorted(slices.Values(a.GroupBy)))
}

func newLastRows(c kernel.Context, aggregate plan.Aggregate) *lastRows {
	k := &lastRows{
		size: int32(aggregate.Window.Size), excludeNow: aggregate.Window.ExcludeNow, groupBy: c.Input.Indexes(aggregate.GroupBy),
		results: newRowResults(c, aggregate), store: state.NewStore(c.Input, arguments(aggregate.Calls)...),
		placed: slices.ContainsFunc(aggregate.Calls, agg.Call.FollowsOrder),
	}
	k.groups.Set = agg.NewSet(aggregate.Calls, k.store.Schema, agg.InOrder)
	k.groups.Bind(k.store.Rows)
	return k
}

func arguments(calls []agg.Call) (columns []string) {
	for _, call := range calls {
		columns = append(columns, call.Args...)
	}
	return columns
}

func (k *lastRows) Process(b *block.Block, out kernel.Output) {
	k.results.begin(b)
	for row := range b.Len() {
		k.key = b.AppendKeys(k.key[:0], k.groupBy, row)
		group := k.groups.Find(k.key)
		slot := k.put(group, b, k.store.FromInput, row)
		if !k.excludeNow {
			k.groups.Add(group, slot)
		}
		k.results.set(row, k.groups.Set, group, out)
		if k.excludeNow {
			k.groups.Add(group, slot)
		}
	}
	k.results.finish(out)
}

// put makes a row the newest of a group, and lets the oldest leave if the group is full.
func (k *lastRows) put(group int32, b *block.Block, columns []int, row int) (slot int) {
	r := state.At(&k.rings, group)
	if r.length == k.size {
		r.newest = k.next[r.newest]
		k.groups.Remove(group, int(r.newest))
	} else {
		k.lengthen(r)
	}
	slot = int(r.newest)
	for i, column := range columns {
		k.store.Rows.Columns[i].Keep(slot, b.Columns[column], row)
	}
	if k.placed {
		place := b.Place(row)
		place.Tail = strings.Clone(place.Tail)
		k.store.Rows.SetPlace(slot, place)
	}
	return slot
}

// lengthen adds a slot to a ring, as its newest.
func (k *lastRows) lengthen(r *ring) {
	slot := k.newSlot()
	k.next[slot] = slot
	if r.length > 0 {
		k.next[slot], k.next[r.newest] = k.next[r.newest], slot
	}
	r.newest, r.length = slot, r.length+1
}

func (k *lastRows) Forget(key []byte) {
	group, found := k.groups.Lookup(key)
	if !found {
		return
	}
	slot := k.rings[group].newest
	for range k.rings[group].length {
		k.free = append(k.free, slot)
		slot = k.next[slot]
	}
	k.rings[group] = ring{}
	k.groups.Drop(group)
}

func (k *lastRows) newSlot() (slot int32) {
	if last := len(k.free) - 1; last >= 0 {
		slot, k.free = k.free[last], k.free[:last]
		return slot
	}
	if len(k.next) == cap(k.next) {
		k.next = slices.Grow(k.next, len(k.next)+8)
		for _, v := range k.store.Rows.Columns {
			v.Resize(cap(k.next))
		}
		if k.placed {
			k.store.Rows.Resize(cap(k.next))
		}
	}
	k.next = append(k.next, state.None)
	return int32(len(k.next) - 1)
}

// Save returns the rows of each group, oldest first, with its key.
func (k *lastRows) Save() *block.Block {
	slots, keys := make([]int32, 0, len(k.next)), block.Of[string]()
	for key, group := range k.groups.All {
		slot := k.rings[group].newest
		for range k.rings[group].length {
			slot = k.next[slot]
			slots, keys.Strings = append(slots, slot), append(keys.Strings, key)
		}
	}
	snapshot := k.store.Snapshot(slots, keys)
	snapshot.Resize(len(slots))
	return snapshot
}

func (k *lastRows) Restore(snapshot *block.Block) {
	for row, key := range snapshot.Columns[len(k.store.Own)].Strings {
		k.key = append(k.key[:0], key...)
		group := k.groups.Find(k.key)
		k.groups.Add(group, k.put(group, snapshot, k.store.Own, row))
	}
}
