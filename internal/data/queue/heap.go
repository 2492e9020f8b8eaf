package queue

// Heap keeps its least value at index 0. Every call must be given the same order.
type Heap[T any] []T

// Push adds a value.
func (h *Heap[T]) Push(value T, less func(a, b T) bool) {
	*h = append(*h, value)
	for s, i := *h, len(*h)-1; i > 0 && less(s[i], s[(i-1)/2]); i = (i - 1) / 2 {
		s[i], s[(i-1)/2] = s[(i-1)/2], s[i]
	}
}

// Pop removes and returns the least value.
func (h *Heap[T]) Pop(less func(a, b T) bool) T {
	s, last := *h, len(*h)-1
	least := s[0]
	s[0], *h = s[last], s[:last]
	h.Fix(less)
	return least
}

// Fix restores the order after the value at index 0 has grown.
func (h *Heap[T]) Fix(less func(a, b T) bool) {
	s := *h
	for i := 0; 2*i+1 < len(s); {
		child := 2*i + 1
		if child+1 < len(s) && less(s[child+1], s[child]) {
			child++
		}
		if !less(s[child], s[i]) {
			return
		}
		s[i], s[child], i = s[child], s[i], child
	}
}
