package state

import (
	"maps"
	"math/rand/v2"
	"testing"
)

// A table must act as a map does, for keys of every length that differ in any one byte.
func TestTable(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var numbered Table
	want := map[string]int32{}
	for step := range 200_000 {
		key := make([]byte, random.IntN(20))
		if len(key) > 0 {
			key[random.IntN(len(key))] = byte(random.IntN(4) * 85)
		}
		wanted, had := want[string(key)]
		if id, found := numbered.Lookup(key); found != had || had && id != wanted {
			t.Fatalf("step %d: lookup(%x) = %d, %t; want %d, %t", step, key, id, found, wanted, had)
		}
		switch id, isNew := numbered.Find(key); {
		case isNew == had || had && id != wanted:
			t.Fatalf("step %d: find(%x) = %d, %t; want %d, %t", step, key, id, isNew, wanted, !had)
		case random.IntN(3) == 0:
			numbered.Drop(id)
			delete(want, string(key))
		default:
			want[string(key)] = id
		}
		if random.IntN(3000) == 0 {
			if got := maps.Collect(numbered.All); !maps.Equal(got, want) || numbered.Len() != len(want) {
				t.Fatalf("step %d: the table has %d keys, %v; want %v", step, numbered.Len(), got, want)
			}
			numbered.Clear()
			clear(want)
		}
	}
}
