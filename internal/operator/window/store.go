package window

import (
	"slices"
	"strings"

	"github.com/beamcql/beamcql/internal/data/block"
	"github.com/beamcql/beamcql/internal/data/queue"
	"github.com/beamcql/beamcql/internal/data/types"
)

// store holds copies of rows in numbered slots, so that a row which stays long does not keep its whole block.
type store struct {
	rows   *block.Block
	schema types.Schema
	// from is the input's column for each of ours, and own is ours for each of ours, as a saved state has them.
	from, own []int
	free      []int32
	// borrows leaves text where it is, for a store that does not outlive its input.
	borrows bool
}

// newStore returns a store of the named columns, which may repeat or be empty.
func newStore(input types.Schema, names ...string) store {
	names = slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(names))), func(name string) bool { return name == "" })
	schema := input.Pick(names)
	return store{rows: block.New(schema), schema: schema, from: input.Indexes(names), own: schema.Indexes(names)}
}

// put copies a row of b, in which our columns are those listed.
func (s *store) put(b *block.Block, columns []int, row int) (slot int32) {
	if len(s.free) == 0 {
		n := s.rows.Len()
		s.rows.Resize(n + n/2 + 8)
		for slot := s.rows.Len() - 1; slot >= n; slot-- {
			s.free = append(s.free, int32(slot))
		}
	}
	slot, s.free = s.free[len(s.free)-1], s.free[:len(s.free)-1]
	if s.borrows {
		for i, column := range columns {
			s.rows.Columns[i].Set(int(slot), b.Columns[column], row)
		}
		s.rows.SetPlace(int(slot), b.Place(row))
		return slot
	}
	for i, column := range columns {
		s.rows.Columns[i].Keep(int(slot), b.Columns[column], row)
	}
	place := b.Place(row)
	place.Tail = strings.Clone(place.Tail)
	s.rows.SetPlace(int(slot), place)
	return slot
}

func (s *store) release(slot int32) { s.free = append(s.free, slot) }

// save returns the rows in some slots, followed by further columns.
func (s *store) save(slots []int32, more ...*block.Vector) *block.Block {
	state := s.rows.Take(slots)
	state.Columns = append(state.Columns, more...)
	return state
}

// compareAges orders slots by their rows' places.
func (s *store) compareAges(a, b int32) int {
	return s.rows.Place(int(a)).Compare(s.rows.Place(int(b)))
}

// orderBy returns the order of slots by a column, NULL first, and then by age.
func (s *store) orderBy(name string) func(a, b int32) bool {
	v := s.rows.Columns[s.schema.Index(name)]
	return func(a, b int32) bool {
		order := compareValues(v, int(a), v, int(b))
		return order < 0 || order == 0 && s.compareAges(a, b) < 0
	}
}

// clock is a window's Clock column in a store.
type clock struct {
	values *block.Vector
	less   func(a, b int32) bool
	size   int64
}

func (s *store) clock(name string, size int64) clock {
	if name == "" {
		return clock{}
	}
	return clock{s.rows.Columns[s.schema.Index(name)], s.orderBy(name), size}
}

// passed reports whether the row in slot now is a window's length or more after the one in slot old.
func (c *clock) passed(old, now int32) bool { return c.apart(c.values.Ints[old], c.values.Ints[now]) }

func (c *clock) apart(old, now int64) bool {
	return now > old && uint64(now-old) >= uint64(c.size) // exact even where the difference overflows
}

// timeline holds slots so that the earliest on a clock can be taken. That costs O(1) for rows that came in order.
type timeline struct {
	inOrder    queue.Queue[int32]
	stragglers queue.Heap[int32]
}

func (t *timeline) push(slot int32, c *clock) {
	if n := t.inOrder.Len(); n > 0 && c.less(slot, t.inOrder.At(n-1)) {
		t.stragglers.Push(slot, c.less)
	} else {
		t.inOrder.Push(slot)
	}
}

// popPassed removes a slot that the row in slot now has passed, if there is one.
func (t *timeline) popPassed(now int32, c *clock) (slot int32, ok bool) {
	switch {
	case t.inOrder.Len() > 0 && c.passed(t.inOrder.At(0), now):
		return t.inOrder.Pop(), true
	case len(t.stragglers) > 0 && c.passed(t.stragglers[0], now):
		return t.stragglers.Pop(c.less), true
	}
	return 0, false
}

func appendSlots(dst []int32, q *queue.Queue[int32]) []int32 {
	for i := range q.Len() {
		dst = append(dst, q.At(i))
	}
	return dst
}
