package window

import (
	"slices"

	"github.com/beamcql/beamcql/internal/data/block"
	"github.com/beamcql/beamcql/internal/expr/agg"
	"github.com/beamcql/beamcql/internal/operator/kernel"
	"github.com/beamcql/beamcql/internal/plan"
)

// noGroup is the group of a row that fails WHERE.
const noGroup = -1

// holder is what the windows that rows leave have in common: the rows, their partitions and groups, and the emission in hand.
// A row is held from take to release, and counts in its group's aggregates from enter to leave.
type holder struct {
	context kernel.Context
	window  plan.Window
	store   store
	clock   clock
	results results

	partitions  table
	partitionBy []int
	lastGroup   []int32 // by partition; a guess, since the group may have been dropped

	groups  groups
	groupBy []int
	passes  func(b *block.Block, row int) bool
	groupOf []int32      // by slot
	members []membership // by group
	touched []int32      // the groups that the emission in hand shows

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
		context: c, window: w, store: newStore(c.Input, kept...), results: newResults(c, aggregate),
		partitionBy: c.Input.Indexes(w.PartitionBy), groupBy: c.Input.Indexes(aggregate.GroupBy), passes: passing(aggregate, c.Input),
	}
	leaving := agg.AnyOrder
	switch {
	case w.Measure == plan.ByChanges && !slices.Contains(kept, plan.Pair):
		leaving = agg.Never
	case w.Measure != plan.ByChanges && h.groupsWithinPartitions() && w.SortBy == "" && (w.Measure != plan.ByClock || w.Batch):
		leaving = agg.InOrder
	}
	h.groups.Set = agg.NewSet(aggregate.Calls, h.store.schema, leaving)
	h.groups.Bind(h.store.rows)
	h.clock, h.carry = h.store.clock(w.Clock, w.Size), h.store.schema.Indexes(aggregate.Carry)
	return h
}

func (h *holder) groupsWithinPartitions() bool {
	return !slices.ContainsFunc(h.partitionBy, func(column int) bool { return !slices.Contains(h.groupBy, column) })
}

func (h *holder) perGroup() bool { return h.results.aggregate.Shape == plan.PerGroup }

// take holds a row of the input.
func (h *holder) take(b *block.Block, row int) (slot, partition int32) {
	h.key = b.AppendKeys(h.key[:0], h.partitionBy, row)
	partition, _ = h.partitions.find(h.key)
	group := int32(noGroup)
	if h.passes(b, row) {
		h.key = b.AppendKeys(h.key[:0], h.groupBy, row)
		// A partition's rows mostly share a group, and comparing keys is cheaper than hashing.
		last := stateOf(&h.lastGroup, partition)
		if len(h.key) == 0 || int(*last) >= len(h.groups.keys) || h.groups.keys[*last] != string(h.key) {
			*last = h.groups.find(h.key)
		}
		group = *last
	}
	return h.hold(b, h.store.from, row, group), partition
}

// hold stores a row of a group.
func (h *holder) hold(b *block.Block, columns []int, row int, group int32) (slot int32) {
	slot = h.store.put(b, columns, row)
	*stateOf(&h.groupOf, slot) = group
	if group != noGroup {
		stateOf(&h.members, group).held++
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
	h.store.release(slot)
	if group := h.groupOf[slot]; group != noGroup {
		h.members[group].held--
		h.dropIfIdle(group)
	}
}

func (h *holder) dropIfIdle(group int32) {
	if h.members[group] == (membership{}) {
		h.groups.drop(group)
	}
}

// evict makes a row leave for good. With emit.on = update, its group shows in the emission in hand.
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
	if !stateOf(&h.members, group).touched {
		h.members[group].touched, h.touched = true, append(h.touched, group)
	}
}

// show adds the result that a row stands for to the emission in hand: the row itself, or later its group.
// within orders a row inside the emission.
func (h *holder) show(e *emission, within string, slot int32, out kernel.Output) {
	if h.perGroup() {
		h.touch(slot)
	} else if group := h.groupOf[slot]; group != noGroup {
		h.results.addRow(e, within, h.store.rows, h.carry, int(slot), h.groups.Set, group, out)
	}
}

// emit ends the emission in hand. several says that it could have had more than one group.
func (h *holder) emit(e *emission, several bool, out kernel.Output) {
	for _, group := range h.touched {
		key, within := h.groups.keys[group], ""
		if several {
			within = key
		}
		h.results.addGroup(e, within, key, h.groups.Set, group, out)
		h.members[group].touched = false
		h.dropIfIdle(group)
	}
	h.touched = h.touched[:0]
	h.results.flush(block.Rows, out)
}

// eachFlushed visits the partitions in the order of their keys, each with its place at the end of the input.
func (h *holder) eachFlushed(latest int64, out kernel.Output, visit func(partition int32, place block.Place)) {
	if !h.context.Settings.EndFlush {
		return
	}
	for _, id := range h.partitions.sorted() {
		visit(id, block.Place{Time: latest, Origin: block.Origin(block.Flush, h.context.ID, 0), Tail: h.partitions.keys[id]})
	}
	h.results.flush(1, out)
}

// save returns the held rows, each with its partition's key, its group's key or NULL, and whether it has entered.
// list gives a partition's slots: those that have entered, oldest first, and those that wait.
func (h *holder) save(list func(partition int32) (entered, waiting []int32)) *block.Block {
	var slots []int32
	partitionKeys, groupKeys, hasEntered := block.Of[string](), block.Of[string](), block.Of[int64]()
	for key, id := range h.partitions.all {
		entered, waiting := list(id)
		for i, slot := range slices.Concat(entered, waiting) {
			groupKey, state := "", int64(0)
			if h.groupOf[slot] != noGroup {
				groupKey = h.groups.keys[h.groupOf[slot]]
			}
			if i < len(entered) {
				state = 1
			}
			slots = append(slots, slot)
			partitionKeys.Strings = append(partitionKeys.Strings, key)
			groupKeys.Strings = append(groupKeys.Strings, groupKey)
			groupKeys.Nulls = append(groupKeys.Nulls, h.groupOf[slot] == noGroup)
			hasEntered.Ints = append(hasEntered.Ints, state)
		}
	}
	return h.store.save(slots, partitionKeys, groupKeys, hasEntered)
}

// restore holds again what save returned, and lets the kernel file each slot under its partition.
func (h *holder) restore(state *block.Block, file func(slot, partition int32, entered bool)) {
	more := state.Columns[len(h.store.own):]
	for row := range state.Len() {
		partition, _ := h.partitions.find([]byte(more[0].Strings[row]))
		group := int32(noGroup)
		if !more[1].IsNull(row) {
			group = h.groups.find([]byte(more[1].Strings[row]))
		}
		slot := h.hold(state, h.store.own, row, group)
		if more[2].IsTrue(row) {
			h.enter(slot)
		}
		file(slot, partition, more[2].IsTrue(row))
	}
}

// stateOf returns the element of states for a number, which may be new.
func stateOf[T any](states *[]T, id int32) *T {
	if int(id) >= len(*states) {
		*states = block.Resized(*states, 2*int(id)+1)
	}
	return &(*states)[id]
}
