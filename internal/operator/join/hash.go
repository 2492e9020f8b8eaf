package join

import (
	"slices"

	"github.com/beamcql/beamcql/internal/data/block"
	"github.com/beamcql/beamcql/internal/operator/driver"
	"github.com/beamcql/beamcql/internal/operator/kernel"
	"github.com/beamcql/beamcql/internal/operator/state"
	"github.com/beamcql/beamcql/internal/plan"
)

// hashJoin is a regular join of inputs that have ended and have no retractions. It builds a hash table of the smaller
// side, and probes that with the other, unsorted. A pair's place is made from its rows' places, so the results sort as
// if the rows had come one by one.
type hashJoin struct {
	changelogPairs
	built, probing int // the sides
	numbers        state.Table
	byKey          state.Lists
	matched        [2][]bool // by row
}

// RunHash runs a regular join over the whole of one shard, in no order. Its inputs must have no retractions.
func RunHash(s kernel.Spec, j *plan.Join, shard driver.Shard, out kernel.Output) (err error) {
	o := spec{s, j}
	h := &hashJoin{probing: 1}
	if h.changelogPairs, err = newChangelogPairs(o); err != nil {
		return err
	}
	var rows [2]int
	for _, part := range shard.Parts {
		rows[part.Input] += part.Rows
	}
	if rows[0] > rows[1] {
		h.built, h.probing = 1, 0
	}
	h.index(block.Concat(append(slices.Collect(shard.LoadEach(h.built, out)), block.New(o.Sides[h.built]))))
	for b := range shard.LoadEach(h.probing, out) {
		h.probe(b, out)
	}
	h.sides[h.probing] = block.New(o.Sides[h.probing])
	h.pad(h.built, out)
	return nil
}

func (h *hashJoin) index(b *block.Block) {
	h.sides[h.built], h.matched[h.built] = b, make([]bool, b.Len())
	for row := range b.Len() {
		if !hasNull(b, h.keys[h.built], row) {
			h.key = b.AppendKeys(h.key[:0], h.keys[h.built], row)
			key, _ := h.numbers.Find(h.key)
			h.byKey.Push(key, int32(row))
		}
	}
}

func (h *hashJoin) probe(b *block.Block, out kernel.Output) {
	h.sides[h.probing], h.matched[h.probing] = b, block.Resized(h.matched[h.probing][:0], b.Len())
	for row := 0; row < b.Len(); row++ {
		h.key = b.AppendKeys(h.key[:0], h.keys[h.probing], row)
		key, found := h.numbers.Lookup(h.key) // a key with a NULL is never in the table
		if !found {
			continue
		}
		for other := h.byKey.First(key); other != state.None; other = h.byKey.Next(other) {
			appendPair(&h.candidates, pair(h.probing, int32(row), other))
			if len(h.candidates[0]) == block.Rows {
				h.settle(out)
				if out.Err() != nil {
					return
				}
			}
		}
	}
	h.settle(out)
	h.pad(h.probing, out)
}

func (h *hashJoin) settle(out kernel.Output) {
	passes := h.judge(out)
	for i, left := range h.candidates[0] {
		if !passes(i) {
			continue
		}
		right := h.candidates[1][i]
		h.matched[0][left], h.matched[1][right] = true, true
		places, later := [2]block.Place{h.sides[0].Place(int(left)), h.sides[1].Place(int(right))}, 1
		if h.follows(places) {
			later = 0
		}
		h.log.Tails.Bytes = places[1-later].AppendKey(append(append(h.log.Tails.Bytes, places[later].Tail...), h.suffixes[later]...))
		h.log.End(block.Insert, places[later])
		appendPair(&h.logged, [2]int32{left, right})
	}
	h.flush(out)
}

// follows reports whether kernel.Interleave would visit the left row after the right.
func (h *hashJoin) follows(places [2]block.Place) bool {
	if left, right := &places[0], &places[1]; left.Time == right.Time && left.Origin == right.Origin && left.Position == right.Position {
		return left.Tail+h.suffixes[0] > right.Tail+h.suffixes[1]
	}
	return places[0].Compare(places[1]) > 0
}

// pad emits the rows of an outer side that have had no match.
func (h *hashJoin) pad(side int, out kernel.Output) {
	for row, matched := range h.matched[side] {
		if h.outer[side] && !matched {
			h.log.Begin(h.sides[side].Place(row), h.suffixes[side])
			h.log.Add(block.Insert)
			appendPair(&h.logged, pair(side, int32(row), state.None))
			if h.log.Len() == block.Rows {
				h.flush(out)
			}
		}
	}
	h.flush(out)
}
