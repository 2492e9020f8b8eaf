package join

import (
	"math/bits"
	"slices"

	"github.com/beamcql/beamcql/internal/data/block"
	"github.com/beamcql/beamcql/internal/operator/kernel"
	"github.com/beamcql/beamcql/internal/operator/state"
	"github.com/beamcql/beamcql/internal/plan"
)

// intervalJoin pairs each arriving row with the earlier rows of the other side that lie within its interval.
type intervalJoin struct {
	kernel.Unflushed
	operator int
	dating   plan.Dating
	sides    [2]intervalSide
	suffixes []string // by side, for kernel.Interleave

	pairs   pairs
	update  kernel.Placer
	matches []int32
}

// intervalSide holds a side's rows in the order of their arrival, which is also the order in which they leave. So its
// hash table never deletes: each row points to the previous one in its bucket, and a search stops at the first that is
// too old. The other joins remove rows in any order, which takes a state.Table of the keys and state.Lists.
type intervalSide struct {
	outer bool
	keyBy []int
	// A row of this side matches those of the other from lower to upper milliseconds after it. It is kept for kept
	// milliseconds.
	lower, upper, kept int64

	rows    *block.Block
	hashes  []uint64 // by row
	earlier []int32  // by row: the one before it in its bucket, or state.None
	buckets []int32  // the last row of each, or state.None; their number is a power of two
	first   int      // the rows before it have left
}

// interval returns the bounds of an interval join, or nil for another kind. An inner join of two windows that slide on
// row time counts as one too, if nothing after it needs to know when its pairs leave.
func (o spec) interval() *plan.Interval {
	j := o.Join
	if j.Interval != nil {
		return j.Interval
	}
	if len(j.Sides) != 2 || j.Ticks || slices.ContainsFunc(o.Output.Names(), isJoinColumn) || slices.ContainsFunc(j.Sides, func(s plan.Side) bool {
		return s.Window.Measure != plan.ByTime || s.Window.Batch || s.Window.SortBy != "" || s.Outer || s.Passive
	}) {
		return nil
	}
	return &plan.Interval{Lower: 1 - j.Sides[1].Window.Size, Upper: j.Sides[0].Window.Size - 1}
}

func newIntervalJoin(o spec) (k *intervalJoin, err error) {
	interval := o.interval()
	k = &intervalJoin{operator: o.ID, dating: interval.Dating}
	k.pairs, err = newPairs(o, o.Sides)
	bounds := [2][2]int64{{interval.Lower, interval.Upper}, {-interval.Upper, -interval.Lower}}
	for i, side := range o.Join.Sides {
		k.sides[i] = intervalSide{
			outer: side.Outer, keyBy: o.Sides[i].Indexes(side.Keys), rows: block.New(o.Sides[i]),
			lower: bounds[i][0], upper: bounds[i][1], kept: side.Window.Size - 1, buckets: []int32{state.None},
		}
		k.suffixes = append(k.suffixes, kernel.Ordinal(o.FirstJoin)+kernel.Ordinal(side.Turn))
		k.pairs.sides[i] = k.sides[i].rows
	}
	return k, err
}

// admit appends rows to a side, and returns the number of the first. They cannot be found until they are linked.
func (k *intervalJoin) admit(side int, b *block.Block) int {
	s, matched := &k.sides[side], &k.pairs.matched[side]
	if held := s.rows.Len() - s.first; s.first > held || held+b.Len() > len(s.buckets) {
		if s.outer {
			*matched = slices.Delete(*matched, 0, s.first)
		}
		s.compact(held + b.Len())
	}
	start := s.rows.Len()
	s.rows.Extend(b)
	s.earlier = block.Resized(s.earlier, s.rows.Len())
	s.hashes = block.Resized(s.hashes, s.rows.Len())
	state.HashKeys(s.hashes[start:], b, s.keyBy)
	if s.outer {
		*matched = block.Resized(*matched, s.rows.Len())
	}
	return start
}

// compact drops the rows that have left, and rebuilds the hash table with space for room rows.
func (s *intervalSide) compact(room int) {
	s.rows.DropFirst(s.first)
	s.hashes, s.earlier, s.first = slices.Delete(s.hashes, 0, s.first), s.earlier[:s.rows.Len()], 0
	s.buckets = block.Resized(s.buckets, 2<<bits.Len(uint(room)))
	for i := range s.buckets {
		s.buckets[i] = state.None
	}
	for row := range s.rows.Len() {
		s.link(row)
	}
}

func (s *intervalSide) bucket(hash uint64) *int32 { return &s.buckets[hash&uint64(len(s.buckets)-1)] }

func (s *intervalSide) link(row int) {
	if !hasNull(s.rows, s.keyBy, row) {
		bucket := s.bucket(s.hashes[row])
		s.earlier[row], *bucket = *bucket, int32(row)
	}
}

func (k *intervalJoin) Process(inputs []*block.Block, out kernel.Output) {
	var starts [2]int
	for side, b := range inputs {
		if b != nil {
			starts[side] = k.admit(side, b)
		}
	}
	now := int64(block.NoTime)
	kernel.Interleave(inputs, k.suffixes, func(side, row int) {
		now = inputs[side].Time[row]
		k.match(side, starts[side]+row, out)
		k.sides[side].link(starts[side] + row)
	})
	if now != block.NoTime {
		k.Advance(now-1, out)
	}
}

// match adds the pairs of an arriving row, oldest first.
func (k *intervalJoin) match(side, row int, out kernel.Output) {
	s, other := &k.sides[side], &k.sides[1-side]
	hash, from, to := s.hashes[row], s.rows.Time[row]+s.lower, s.rows.Time[row]+s.upper
	k.matches = k.matches[:0]
	for at := *other.bucket(hash); int(at) >= other.first && other.rows.Time[at] >= from; at = other.earlier[at] {
		if other.hashes[at] == hash && other.rows.Time[at] <= to && s.hasKeyOf(row, other, int(at)) {
			k.matches = append(k.matches, at)
		}
	}
	if len(k.matches) == 0 || len(k.matches) > block.Rows && out.Err() != nil {
		return
	}
	k.update.Begin(s.rows.Place(row), k.suffixes[side])
	for _, at := range slices.Backward(k.matches) {
		rows := pair(side, int32(row), at)
		if dating := int(k.dating - plan.ByLeft); k.dating != plan.ByCause {
			k.update.Begin(k.sides[dating].rows.Place(int(rows[dating])), k.suffixes[dating])
			k.update.OrderBy(0, k.sides[1-dating].rows.Place(int(rows[1-dating])))
		}
		k.add(rows, out)
	}
}

// hasKeyOf reports whether a row has the same key as row at of the other side, whose key has no NULL.
func (s *intervalSide) hasKeyOf(row int, other *intervalSide, at int) bool {
	for i, column := range s.keyBy {
		a, b := s.rows.Columns[column], other.rows.Columns[other.keyBy[i]]
		switch {
		case a.IsNull(row),
			a.Class == block.Ints && a.Ints[row] != b.Ints[at],
			a.Class == block.Floats && a.Floats[row] != b.Floats[at],
			a.Class == block.Strings && a.Strings[row] != b.Strings[at],
			a.Class == block.Decimals && a.Decimals[row].Cmp(b.Decimals[at]) != 0:
			return false
		}
	}
	return true
}

func (k *intervalJoin) add(rows [2]int32, out kernel.Output) {
	k.pairs.add(&k.update, rows, plan.Shows)
	if k.pairs.full() {
		k.pairs.settle(nil, out)
		k.pairs.flush(block.Rows/2, out)
	}
}

// Advance drops the rows whose interval has closed. On an outer side, it first pads those that had no match.
func (k *intervalJoin) Advance(through int64, out kernel.Output) {
	k.pairs.settle(nil, out)
	for side := range k.sides {
		for s := &k.sides[side]; s.due() <= through && s.due() != kernel.EndOfTime; s.first++ {
			if !s.outer || k.pairs.matched[side][s.first] {
				continue
			}
			if place := s.rows.Place(s.first); k.dating == plan.ByCause {
				k.update.Begin(block.Place{Time: s.due(), Origin: block.Origin(block.Release, k.operator, 0)}, "")
				k.update.OrderBy(byte(side), place)
			} else {
				k.update.Begin(place, k.suffixes[side])
			}
			k.add(pair(side, int32(s.first), state.None), out)
		}
	}
	k.pairs.settle(nil, out)
	k.pairs.flush(1, out)
}

// due returns the last time at which the oldest row can be matched.
func (s *intervalSide) due() int64 {
	if s.first == s.rows.Len() {
		return kernel.EndOfTime
	}
	return s.rows.Time[s.first] + s.kept
}

func (k *intervalJoin) Due() int64 { return min(k.sides[0].due(), k.sides[1].due()) }

func (k *intervalJoin) Earliest() int64 {
	if k.dating == plan.ByCause {
		return kernel.EndOfTime
	}
	if s := &k.sides[k.dating-plan.ByLeft]; s.first < s.rows.Len() {
		return s.rows.Time[s.first]
	}
	return kernel.EndOfTime
}

// Save returns each side's rows, oldest first, with one more column that says which have been matched.
func (k *intervalJoin) Save() (snapshot []*block.Block) {
	for side, s := range k.sides {
		rows := s.rows.Slice(s.first, s.rows.Len())
		matched := block.NewVector(block.Ints, rows.Len())
		for row := range rows.Len() {
			if s.outer && k.pairs.matched[side][s.first+row] {
				matched.Ints[row] = 1
			}
		}
		snapshot = append(snapshot, rows.With(append(rows.Columns, matched)))
	}
	return snapshot
}

func (k *intervalJoin) Restore(snapshot []*block.Block) {
	for side, rows := range snapshot {
		last := len(rows.Columns) - 1
		k.admit(side, rows.With(rows.Columns[:last]))
		for row, matched := range rows.Columns[last].Ints {
			k.sides[side].link(row)
			if matched != 0 {
				k.pairs.matched[side][row] = true
			}
		}
	}
}
