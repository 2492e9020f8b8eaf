// Package queue has a queue and a heap whose zero values are empty and small, since windows keep some for each key.
package queue

// Queue is a ring of values.
type Queue[T any] struct {
	ring    []T // its length is zero or a power of two
	head, n int32
}

// Len returns the number of values.
func (q *Queue[T]) Len() int { return int(q.n) }

func (q *Queue[T]) slot(i int) *T { return &q.ring[(int(q.head)+i)&(len(q.ring)-1)] }

// At returns the value that has i others before it.
func (q *Queue[T]) At(i int) T { return *q.slot(i) }

// Push adds a value at the back.
func (q *Queue[T]) Push(value T) {
	if q.Len() == len(q.ring) {
		grown := make([]T, max(2*len(q.ring), 2))
		copy(grown[copy(grown, q.ring[q.head:]):], q.ring[:q.head])
		q.ring, q.head = grown, 0
	}
	*q.slot(q.Len()) = value
	q.n++
}

// Pop removes and returns the value at the front.
func (q *Queue[T]) Pop() (value T) {
	value, *q.slot(0) = q.At(0), value
	q.head, q.n = (q.head+1)&int32(len(q.ring)-1), q.n-1
	return value
}

// PopBack removes and returns the value at the back.
func (q *Queue[T]) PopBack() (value T) {
	q.n--
	value, *q.slot(q.Len()) = q.At(q.Len()), value
	return value
}

// Delete removes the value that has i others before it, in O(i).
func (q *Queue[T]) Delete(i int) {
	for ; i > 0; i-- {
		*q.slot(i) = q.At(i - 1)
	}
	q.Pop()
}
