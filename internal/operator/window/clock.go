package window

import (
	"github.com/beamcql/beamcql/internal/data/block"
	"github.com/beamcql/beamcql/internal/data/queue"
	"github.com/beamcql/beamcql/internal/operator/state"
	"github.com/beamcql/beamcql/internal/plan"
)

// clock is the column by which a TRIGGER BY or TODAY window measures its length, as a store holds it.
type clock struct {
	values *block.Vector
	less   func(a, b int32) bool
	size   int64
}

// newClock returns the zero value for a window that has no such column.
func newClock(s *state.Store, w plan.Window) clock {
	if w.Clock == "" {
		return clock{}
	}
	return clock{s.Rows.Columns[s.Schema.Index(w.Clock)], s.OrderBy(w.Clock), w.Size}
}

// passed reports whether the row in slot now is a window's length or more after the one in slot old.
func (c *clock) passed(old, now int32) bool { return c.apart(c.values.Ints[old], c.values.Ints[now]) }

func (c *clock) apart(old, now int64) bool {
	return now > old && uint64(now-old) >= uint64(c.size) // exact even where the difference overflows
}

// clockQueue is a priority queue of slots by their values of a clock. It costs O(1) for a row that comes in order.
type clockQueue struct {
	inOrder    queue.Queue[int32]
	outOfOrder queue.Heap[int32]
}

func (q *clockQueue) push(slot int32, c *clock) {
	if n := q.inOrder.Len(); n > 0 && c.less(slot, q.inOrder.At(n-1)) {
		q.outOfOrder.Push(slot, c.less)
	} else {
		q.inOrder.Push(slot)
	}
}

// popPassed removes and returns a slot that the row in slot now has passed, or state.None.
func (q *clockQueue) popPassed(now int32, c *clock) int32 {
	switch {
	case q.inOrder.Len() > 0 && c.passed(q.inOrder.At(0), now):
		return q.inOrder.Pop()
	case len(q.outOfOrder) > 0 && c.passed(q.outOfOrder[0], now):
		return q.outOfOrder.Pop(c.less)
	}
	return state.None
}

func appendSlots(dst []int32, q *queue.Queue[int32]) []int32 {
	for i := range q.Len() {
		dst = append(dst, q.At(i))
	}
	return dst
}
