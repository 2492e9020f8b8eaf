package engine

import (
	"container/heap"
	"math"

	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/graph/mtime"
)

// never is later than any time, even than the watermark of a stage that has ended.
const never = mtime.Time(math.MaxInt64)

// passed reports whether a watermark has passed a time. Elements of the watermark's own time may still come.
func passed(watermark, t mtime.Time) bool {
	return t < watermark || watermark == mtime.MaxTimestamp && t != never
}

// A timed is a value in a timeHeap.
type timed[T any] struct {
	at    mtime.Time
	value T
	order uint64 // of its arrival
	index int
}

// A timeHeap orders values by time, and then by arrival. The zero value is empty.
type timeHeap[T any] struct {
	items    timedItems[T]
	arrivals uint64
}

func (h *timeHeap[T]) add(at mtime.Time, value T) *timed[T] {
	h.arrivals++
	item := &timed[T]{at: at, value: value, order: h.arrivals}
	heap.Push(&h.items, item)
	return item
}

// remove takes an item that is in the heap, or nil.
func (h *timeHeap[T]) remove(item *timed[T]) {
	if item != nil {
		heap.Remove(&h.items, item.index)
	}
}

// earliest returns the first item's time, or never.
func (h *timeHeap[T]) earliest() mtime.Time {
	if len(h.items) == 0 {
		return never
	}
	return h.items[0].at
}

// first returns the first value of a heap that is not empty.
func (h *timeHeap[T]) first() T { return h.items[0].value }

// pop is first, and removes the value.
func (h *timeHeap[T]) pop() T {
	item := h.items[0]
	h.remove(item)
	return item.value
}

// timedItems implements heap.Interface.
type timedItems[T any] []*timed[T]

func (s timedItems[T]) Len() int { return len(s) }

func (s timedItems[T]) Less(i, j int) bool {
	return s[i].at < s[j].at || s[i].at == s[j].at && s[i].order < s[j].order
}

func (s timedItems[T]) Swap(i, j int) {
	s[i], s[j] = s[j], s[i]
	s[i].index, s[j].index = i, j
}

func (s *timedItems[T]) Push(x any) {
	item, _ := x.(*timed[T])
	item.index = len(*s)
	*s = append(*s, item)
}

func (s *timedItems[T]) Pop() any {
	last := len(*s) - 1
	item := (*s)[last]
	(*s)[last] = nil
	*s = (*s)[:last]
	return item
}
