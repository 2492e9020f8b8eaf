package state

import "github.com/beamcql/beamcql/internal/data/block"

// At returns a pointer to element id of a slice, which it first grows with zero values if need be.
func At[T any](states *[]T, id int32) *T {
	if int(id) >= len(*states) {
		*states = block.Resized(*states, 2*int(id)+1)
	}
	return &(*states)[id]
}

// None stands for no row, slot or key.
const None = -1
