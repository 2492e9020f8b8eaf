package kernel

import (
	"cmp"

	"github.com/beamcql/beamcql/internal/data/block"
)

// Interleave merges sorted blocks: it visits their rows in the order of their places. Each input has a suffix, which
// counts as part of its rows' tails. A kernel adds the same suffix to the results of a row, so results sort in the
// order in which they were made.
func Interleave(inputs []*block.Block, suffixes []string, visit func(input, row int)) {
	next := make([]int, len(inputs))
	before := func(i, j int) bool {
		a, b, x, y := inputs[i], inputs[j], next[i], next[j]
		if a.Time[x] != b.Time[y] {
			return a.Time[x] < b.Time[y]
		}
		order := cmp.Or(cmp.Compare(a.Origin[x], b.Origin[y]), cmp.Compare(a.Position[x], b.Position[y]))
		return order < 0 || order == 0 && a.Place(x).Tail+suffixes[i] < b.Place(y).Tail+suffixes[j]
	}
	for {
		first := -1
		for i, b := range inputs {
			if b != nil && next[i] < b.Len() && (first < 0 || before(i, first)) {
				first = i
			}
		}
		if first < 0 {
			return
		}
		visit(first, next[first])
		next[first]++
	}
}

// FanOut returns the place that all the results of one cause start from, if an operator makes several of it.
func FanOut(cause block.Place, operator int) block.Place {
	cause.Tail += Ordinal(operator)
	return cause
}

// Ordinal returns n as a part of a tail. Ordinals sort as their numbers do.
func Ordinal(n int) string { return string(block.AppendIntKey(make([]byte, 0, 16), int64(n))) }

// Placer gives places to the results of one update, such as the pairs that one arriving row makes. They share the
// cause's place, and are told apart by a number at the end of their tails.
type Placer struct {
	Place  block.Place // of the cause
	Tail   []byte      // of the next result, without its number
	Shared int         // how many bytes of Tail all the results of the update share
	Next   int64
}

// Begin starts the results of a cause. Their tails are the cause's, followed by suffix.
func (u *Placer) Begin(place block.Place, suffix string) {
	u.Place, u.Tail, u.Next = place, append(append(u.Tail[:0], place.Tail...), suffix...), 0
	u.Shared = len(u.Tail)
}

// OrderBy makes the next results sort by a round and then by a row's place. An update that is spread over shards needs
// that, since a shard cannot number its results without knowing the others'.
func (u *Placer) OrderBy(round byte, row block.Place) {
	u.Tail, u.Next = row.AppendKey(append(u.Tail[:u.Shared], round)), 0
}

// ExpiryOrigin returns the origin of the results that an operator emits when rows leave its sliding window.
func ExpiryOrigin(c Context) int64 {
	// Within one millisecond, a window expires its own rows before it takes the results of an earlier window's
	// expiries. So a deeper operator must sort first.
	const deepest = 1 << 20
	return block.Origin(block.Expiry, deepest-c.Depth, c.ID)
}
