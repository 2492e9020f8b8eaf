package queue

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func TestQueueActsAsASlice(t *testing.T) {
	for seed := range uint64(50) {
		random := rand.New(rand.NewPCG(seed, 0))
		var q Queue[int]
		var model []int
		for step := 1; step < 300; step++ {
			var got, want int
			switch action := random.IntN(7); {
			case len(model) == 0 || action > 2:
				q.Push(step)
				model = append(model, step)
			case action == 0:
				got = q.Pop()
				want = model[0]
				model = model[1:]
			case action == 1:
				got = q.PopBack()
				want = model[len(model)-1]
				model = model[:len(model)-1]
			default:
				i := random.IntN(len(model))
				q.Delete(i)
				model = slices.Delete(model, i, i+1)
			}
			var held []int
			for i := range q.Len() {
				held = append(held, q.At(i))
			}
			if got != want || !slices.Equal(held, model) {
				t.Fatalf("seed %d, step %d: took %d and holds %v, want %d and %v", seed, step, got, held, want, model)
			}
			if kept := slices.DeleteFunc(slices.Clone(q.ring), func(n int) bool { return n == 0 }); len(kept) != len(model) {
				t.Fatalf("seed %d, step %d: the ring still refers to removed values: %v", seed, step, q.ring)
			}
		}
	}
}

func TestHeapGivesTheLeast(t *testing.T) {
	random, less := rand.New(rand.NewPCG(1, 0)), func(a, b int) bool { return a < b }
	var h Heap[int]
	var model []int
	for step := range 3000 {
		switch action, n := random.IntN(5), random.IntN(100); {
		case len(model) == 0 || action > 1 && step < 1500:
			h.Push(n, less)
			model = append(model, n)
		case action == 0:
			h[0], model[0] = h[0]+n, model[0]+n
			h.Fix(less)
		default:
			if got := h.Pop(less); got != model[0] {
				t.Fatalf("step %d: got %d, want %d", step, got, model[0])
			}
			model = model[1:]
		}
		slices.Sort(model)
	}
}
