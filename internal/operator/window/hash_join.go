package window

import (
	"slices"

	"github.com/beamcql/beamcql/internal/data/block"
	"github.com/beamcql/beamcql/internal/operator/kernel"
)

// hashing is a regular join of inputs that have ended and have no retractions. It indexes the smaller side, and passes
// the other by it, unsorted. Pairs take their order from their rows' places, as if those had come one by one.
type hashing struct {
	pairing
	built, probing int // the sides
	numbers        table
	byKey          lists
	matched        [2][]bool // by row
}

func hashJoin(o Operator, shard Shard, out kernel.Output) (err error) {
	h := &hashing{probing: 1}
	if h.pairing, err = newPairing(o); err != nil {
		return err
	}
	var rows [2]int
	for _, part := range shard.Parts {
		rows[part.Input] += part.Rows
	}
	if rows[0] > rows[1] {
		h.built, h.probing = 1, 0
	}
	h.index(block.Concat(append(slices.Collect(loadEach(shard, h.built, out)), block.New(o.Sides[h.built]))))
	for b := range loadEach(shard, h.probing, out) {
		h.probe(b, out)
	}
	h.sides[h.probing] = block.New(o.Sides[h.probing])
	h.pad(h.built, out)
	return nil
}

func (h *hashing) index(b *block.Block) {
	h.sides[h.built], h.matched[h.built] = b, make([]bool, b.Len())
	for row := range b.Len() {
		if !hasNull(b, h.keys[h.built], row) {
			h.key = b.AppendKeys(h.key[:0], h.keys[h.built], row)
			key, _ := h.numbers.find(h.key)
			h.byKey.push(key, int32(row))
		}
	}
}

func (h *hashing) probe(b *block.Block, out kernel.Output) {
	h.sides[h.probing], h.matched[h.probing] = b, block.Resized(h.matched[h.probing][:0], b.Len())
	for row := 0; row < b.Len(); row++ {
		h.key = b.AppendKeys(h.key[:0], h.keys[h.probing], row)
		key, found := h.numbers.lookup(h.key) // no key with a NULL is there
		if !found {
			continue
		}
		for other := h.byKey.first(key); other != none; other = h.byKey.next(other) {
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

func (h *hashing) settle(out kernel.Output) {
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
		h.log.tails.Bytes = places[1-later].AppendKey(append(append(h.log.tails.Bytes, places[later].Tail...), h.suffixes[later]...))
		h.log.end(block.Insert, places[later])
		appendPair(&h.logged, [2]int32{left, right})
	}
	h.flush(out)
}

// follows reports whether interleave would visit the left row after the right.
func (h *hashing) follows(places [2]block.Place) bool {
	if left, right := &places[0], &places[1]; left.Time == right.Time && left.Origin == right.Origin && left.Position == right.Position {
		return left.Tail+h.suffixes[0] > right.Tail+h.suffixes[1]
	}
	return places[0].Compare(places[1]) > 0
}

// pad hands on the rows of an outer side that have had no match.
func (h *hashing) pad(side int, out kernel.Output) {
	for row, matched := range h.matched[side] {
		if h.outer[side] && !matched {
			h.log.begin(h.sides[side].Place(row), h.suffixes[side])
			h.log.add(block.Insert)
			appendPair(&h.logged, pair(side, int32(row), none))
			if h.log.len() == block.Rows {
				h.flush(out)
			}
		}
	}
	h.flush(out)
}
