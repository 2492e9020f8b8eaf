package window

import (
	"slices"

	"github.com/beamcql/beamcql/internal/data/block"
	"github.com/beamcql/beamcql/internal/expr/agg"
	"github.com/beamcql/beamcql/internal/operator/kernel"
	"github.com/beamcql/beamcql/internal/operator/state"
	"github.com/beamcql/beamcql/internal/plan"
)

// noGroup is the group of a row that fails WHERE.
const noGroup = -1

// holder is embedded by the kernels of windows that rows can leave. It keeps the rows, their partitions and their
// groups, and builds the current emission.
//
// A row is stored from take until release. It counts in its group's aggregates from enter until leave.
type holder struct {
	context kernel.Context
	window  plan.Window
	store   state.Store
	results Results

	partitions  state.Table
	partitionBy []int
	lastGroup   []int32 // by partition: the group of its last row, which may since have been dropped

	groups  state.Groups
	groupBy []int
	passes  func(b *block.Block, row int) bool
	groupOf []int32      // by slot
	members []membership // by group
	touched []int32      // the groups that the current emission has a row for

	carry []int // in the store
	key   []byte
}

type membership struct {
	held    int32
	touched bool
}

func newHolder(c kernel.Context, aggregate plan.Aggregate) holder {
	w := aggregate.Window
	kept := []string{w.Clock, w.SortBy}
	if w.Measure == plan.ByChanges && c.Input.Index(plan.Pair) >= 0 {
		kept = append(kept, plan.Pair)
	}
	for _, call := range aggregate.Calls {
		kept = append(kept, call.Args...)
	}
	if aggregate.Shape == plan.PerRow {
		kept = append(kept, aggregate.Carry...)
	}
	h := holder{
		context: c, window: w, store: state.NewStore(c.Input, kept...), results: NewResults(c, aggregate),
		partitionBy: c.Input.Indexes(w.PartitionBy), groupBy: c.Input.Indexes(aggregate.GroupBy), passes: Passes(aggregate, c.Input),
	}
	leaving := agg.AnyOrder
	switch {
	case w.Measure == plan.ByChanges && !slices.Contains(kept, plan.Pair):
		leaving = agg.Never
	case w.Measure != plan.ByChanges && h.groupsWithinPartitions() && w.SortBy == "" && (w.Measure != plan.ByClock || w.Batch):
		leaving = agg.InOrder
	}
	h.groups.Set = agg.NewSet(aggregate.Calls, h.store.Schema, leaving)
	h.groups.Bind(h.store.Rows)
	h.carry = h.store.Schema.Indexes(aggregate.Carry)
	return h
}

func (h *holder) groupsWithinPartitions() bool {
	return !slices.ContainsFunc(h.partitionBy, func(column int) bool { return !slices.Contains(h.groupBy, column) })
}

func (h *holder) perGroup() bool { return h.results.Aggregate.Shape == plan.PerGroup }

// take stores a row of the input, and finds its partition and its group.
func (h *holder) take(b *block.Block, row int) (slot, partition int32) {
	h.key = b.AppendKeys(h.key[:0], h.partitionBy, row)
	partition, _ = h.partitions.Find(h.key)
	group := int32(noGroup)
	if h.passes(b, row) {
		h.key = b.AppendKeys(h.key[:0], h.groupBy, row)
		// A partition's rows mostly share a group, and comparing keys is cheaper than hashing.
		last := state.At(&h.lastGroup, partition)
		if len(h.key) == 0 || int(*last) >= len(h.groups.Keys) || h.groups.Keys[*last] != string(h.key) {
			*last = h.groups.Find(h.key)
		}
		group = *last
	}
	return h.hold(b, h.store.FromInput, row, group), partition
}

// hold stores a row of a group.
func (h *holder) hold(b *block.Block, columns []int, row int, group int32) (slot int32) {
	slot = h.store.Put(b, columns, row)
	*state.At(&h.groupOf, slot) = group
	if group != noGroup {
		state.At(&h.members, group).held++
	}
	return slot
}

func (h *holder) enter(slot int32) {
	if group := h.groupOf[slot]; group != noGroup {
		h.groups.Add(group, int(slot))
	}
}

func (h *holder) leave(slot int32) {
	if group := h.groupOf[slot]; group != noGroup {
		h.groups.Remove(group, int(slot))
	}
}

func (h *holder) release(slot int32) {
	h.store.Release(slot)
	if group := h.groupOf[slot]; group != noGroup {
		h.members[group].held--
		h.dropIfIdle(group)
	}
}

func (h *holder) dropIfIdle(group int32) {
	if h.members[group] == (membership{}) {
		h.groups.Drop(group)
	}
}

// evict makes a row leave and releases it. With emit.on = update, the current emission then has a row for its group.
func (h *holder) evict(slot int32) {
	if h.context.Settings.EmitUpdates && h.perGroup() {
		h.touch(slot)
	}
	h.leave(slot)
	h.release(slot)
}

func (h *holder) touch(slot int32) {
	if group := h.groupOf[slot]; group != noGroup {
		h.touchGroup(group)
	}
}

func (h *holder) touchGroup(group int32) {
	if !state.At(&h.members, group).touched {
		h.members[group].touched, h.touched = true, append(h.touched, group)
	}
}

// show adds a stored row to the current emission: the row itself, or if the query emits groups, its group once emit is
// called. within orders the row inside the emission.
func (h *holder) show(e *Emission, within string, slot int32, out kernel.Output) {
	if h.perGroup() {
		h.touch(slot)
	} else if group := h.groupOf[slot]; group != noGroup {
		h.results.addRow(e, within, h.store.Rows, h.carry, int(slot), h.groups.Set, group, out)
	}
}

// emit ends the current emission, with a row for each group that it has touched. several says that there can be more
// than one such group, so that their keys must order them.
func (h *holder) emit(e *Emission, several bool, out kernel.Output) {
	for _, group := range h.touched {
		key, within := h.groups.Keys[group], ""
		if several {
			within = key
		}
		h.results.AddGroup(e, within, key, h.groups.Set, group, out)
		h.members[group].touched = false
		h.dropIfIdle(group)
	}
	h.touched = h.touched[:0]
	h.results.Flush(block.Rows, out)
}

// eachFlushed visits the partitions in the order of their keys, each with its place at the end of the input.
func (h *holder) eachFlushed(latest int64, out kernel.Output, visit func(partition int32, place block.Place)) {
	if !h.context.Settings.EndFlush {
		return
	}
	for _, id := range h.partitions.SortedIDs() {
		visit(id, block.Place{Time: latest, Origin: block.Origin(block.Flush, h.context.ID, 0), Tail: h.partitions.Keys[id]})
	}
	h.results.Flush(1, out)
}

// save returns the held rows, each with its partition's key, its group's key or NULL, and whether it has entered.
// list gives a partition's slots: those that have entered, oldest first, and those that wait.
func (h *holder) save(list func(partition int32) (entered, waiting []int32)) *block.Block {
	var slots []int32
	partitionKeys, groupKeys, hasEntered := block.Of[string](), block.Of[string](), block.Of[int64]()
	for key, id := range h.partitions.All {
		entered, waiting := list(id)
		for i, slot := range slices.Concat(entered, waiting) {
			groupKey, snapshot := "", int64(0)
			if h.groupOf[slot] != noGroup {
				groupKey = h.groups.Keys[h.groupOf[slot]]
			}
			if i < len(entered) {
				snapshot = 1
			}
			slots = append(slots, slot)
			partitionKeys.Strings = append(partitionKeys.Strings, key)
			groupKeys.Strings = append(groupKeys.Strings, groupKey)
			groupKeys.Nulls = append(groupKeys.Nulls, h.groupOf[slot] == noGroup)
			hasEntered.Ints = append(hasEntered.Ints, snapshot)
		}
	}
	return h.store.Snapshot(slots, partitionKeys, groupKeys, hasEntered)
}

// restore loads what save returned. It calls file for each row, so that the kernel can put the slot in its own lists.
func (h *holder) restore(snapshot *block.Block, file func(slot, partition int32, entered bool)) {
	more := snapshot.Columns[len(h.store.Own):]
	for row := range snapshot.Len() {
		partition, _ := h.partitions.Find([]byte(more[0].Strings[row]))
		group := int32(noGroup)
		if !more[1].IsNull(row) {
			group = h.groups.Find([]byte(more[1].Strings[row]))
		}
		slot := h.hold(snapshot, h.store.Own, row, group)
		if more[2].IsTrue(row) {
			h.enter(slot)
		}
		file(slot, partition, more[2].IsTrue(row))
	}
}
