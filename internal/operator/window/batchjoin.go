package window

import (
	"maps"
	"slices"
	"sort"

	"github.com/beamcql/beamcql/internal/data/block"
	"github.com/beamcql/beamcql/internal/data/chrono"
	"github.com/beamcql/beamcql/internal/operator/kernel"
	"github.com/beamcql/beamcql/internal/plan"
)

// BatchJoin is the kernel of a join of equal periodic windows. Rows go through Route on any worker and in any order,
// and each bucket's through Finish.
type BatchJoin struct {
	operator  Operator
	spread    Spread
	calendars [2]calendar
	keyBy     [2][]int
	shardBy   [2][]int
	pairs     pairs
	update    update

	// The right side of one batch: the first row of each key, and the row after each.
	keys   table
	firsts []int32
	next   []int32
	key    []byte
}

// NewBatchJoin returns the kernel of a Join of Batches.
func NewBatchJoin(o Operator, spread Spread) (k *BatchJoin, err error) {
	k = &BatchJoin{operator: o, spread: spread}
	for i, side := range o.Join.Sides {
		k.keyBy[i], k.shardBy[i] = o.Sides[i].Indexes(side.Keys), o.Sides[i].Indexes(side.Distribution.Fields)
		if k.calendars[i], err = newCalendar(side.Window, o.Settings.Zone); err != nil {
			return nil, err
		}
	}
	k.pairs, err = newPairs(o, o.Sides)
	return k, err
}

// LastMillisecond returns the time at which a bucket is complete.
func (k *BatchJoin) LastMillisecond(b Bucket) int64 {
	return k.spread.lastMillisecond(&k.calendars[0], b)
}

// Route returns the rows of a side that each bucket needs.
func (k *BatchJoin) Route(side int, b *block.Block) map[Bucket][]int32 {
	bySpan := map[int64][][]int32{}
	var shards [][]int32 // of the span of the row before
	var current int64
	for row := range b.Len() {
		first, last := k.calendars[side].openBatches(b, row)
		if first > last || !k.operator.Join.Sides[side].Outer && hasNull(b, k.keyBy[side], row) {
			continue
		}
		k.key = b.AppendKeys(k.key[:0], k.shardBy[side], row)
		shard := ShardOf(k.key, k.spread.Shards)
		for span := chrono.FloorDiv(first, k.spread.Span); span <= chrono.FloorDiv(last, k.spread.Span); span++ {
			if shards == nil || span != current {
				current, shards = span, block.Resized(bySpan[span], k.spread.Shards)
				bySpan[span] = shards
			}
			shards[shard] = append(shards[shard], int32(row))
		}
	}
	routes := map[Bucket][]int32{}
	for span, shards := range bySpan {
		for shard, rows := range shards {
			if len(rows) > 0 {
				routes[Bucket{span, shard}] = rows
			}
		}
	}
	return routes
}

// Finish joins the batches of a bucket.
func (k *BatchJoin) Finish(bucket Bucket, shard Shard, out kernel.Output) {
	from, end := bucket.Span*k.spread.Span, (bucket.Span+1)*k.spread.Span
	for sorted, frontier := range shard.steps(out) {
		until := end
		if frontier != afterAll {
			open, _ := k.calendars[0].batches(frontier.Time)
			until = min(max(open, from), end)
		}
		k.joinBatches(sorted, from, until, shard.Latest, out)
		for i, s := range sorted {
			sorted[i].order = s.order[sort.Search(len(s.order), func(n int) bool {
				_, last := k.calendars[i].batches(s.all.Time[s.order[n]])
				return last >= until
			}):]
		}
		from = until
	}
}

// joinBatches joins the batches [from, until), of which it is given every row. latest is the time of the query's last row.
func (k *BatchJoin) joinBatches(sides []sortedRows, from, until, latest int64, out kernel.Output) {
	var batches [2]map[int64][]int32
	for i, rows := range sides {
		batches[i] = k.cutIntoBatches(i, rows, from, until)
	}
	k.next = block.Resized(k.next, k.pairs.sides[1].Len())
	if k.operator.Join.Sides[1].Outer {
		k.pairs.matched[1] = make([]bool, len(k.next))
	}
	numbers := slices.AppendSeq(slices.Collect(maps.Keys(batches[0])), maps.Keys(batches[1]))
	slices.Sort(numbers)
	for _, batch := range slices.Compact(numbers) {
		k.update.begin(k.calendars[0].emission(k.operator.ID, batch, latest, k.operator.Join.Undated).place, "")
		k.join(batches[0][batch], batches[1][batch], out)
	}
	k.settle(1, out)
	k.pairs.sides, k.pairs.matched[1] = [2]*block.Block{}, nil
}

// cutIntoBatches gives the pairs a side's rows, and returns those of each of the batches [from, until), oldest first.
func (k *BatchJoin) cutIntoBatches(side int, rows sortedRows, from, until int64) map[int64][]int32 {
	k.pairs.sides[side] = rows.all
	if rows.all == nil {
		k.pairs.sides[side] = block.New(k.operator.Sides[side])
	}
	batches := map[int64][]int32{}
	for order := rows.order; len(order) > 0; {
		first, last := k.calendars[side].batches(rows.all.Time[order[0]])
		n := sort.Search(len(order), func(n int) bool {
			f, l := k.calendars[side].batches(rows.all.Time[order[n]])
			return f != first || l != last
		})
		for batch := max(first, from); batch <= min(last, until-1); batch++ {
			batches[batch] = append(batches[batch], order[:n]...)
		}
		order = order[n:]
	}
	return batches
}

func (k *BatchJoin) join(lefts, rights []int32, out kernel.Output) {
	left, right, sides := k.pairs.sides[0], k.pairs.sides[1], k.operator.Join.Sides
	k.keys.clear()
	for _, row := range slices.Backward(rights) {
		if !hasNull(right, k.keyBy[1], int(row)) {
			k.key = right.AppendKeys(k.key[:0], k.keyBy[1], int(row))
			key, isNew := k.keys.find(k.key)
			first := stateOf(&k.firsts, key)
			k.next[row], *first = *first, row
			if isNew {
				k.next[row] = none
			}
		}
	}
	for _, row := range lefts {
		match, first := k.firstMatch(row), len(k.pairs.candidates)
		if match == none && !sides[0].Outer {
			continue
		}
		k.update.turnTo(0, left.Place(int(row)))
		for ; match != none; match = k.next[match] {
			k.pairs.add(&k.update, [2]int32{row, match}, plan.Shows)
		}
		if sides[0].Outer && k.pairs.needsPad(first) {
			k.pairs.add(&k.update, [2]int32{row, none}, plan.Shows)
		}
		if k.pairs.full() {
			k.settle(block.Rows/2, out)
			if out.Err() != nil {
				return
			}
		}
	}
	if !sides[1].Outer {
		return
	}
	k.settle(block.Rows/2, out)
	for _, row := range rights {
		if !k.pairs.matched[1][row] {
			k.update.turnTo(1, right.Place(int(row)))
			k.pairs.add(&k.update, [2]int32{none, row}, plan.Shows)
		}
		k.pairs.matched[1][row] = false
		if k.pairs.full() {
			k.settle(block.Rows/2, out)
		}
	}
}

// firstMatch returns the first right row with the key of a left row, or none. No right row with a NULL key is listed.
func (k *BatchJoin) firstMatch(row int32) int32 {
	k.key = k.pairs.sides[0].AppendKeys(k.key[:0], k.keyBy[0], int(row))
	if key, ok := k.keys.lookup(k.key); ok {
		return k.firsts[key]
	}
	return none
}

func (k *BatchJoin) settle(least int, out kernel.Output) {
	k.pairs.settle(k.bounds, out)
	k.pairs.flush(least, out)
}

// bounds returns those of the batch whose last millisecond is given.
func (k *BatchJoin) bounds(last int64) (start, end int64) {
	batch, _ := k.calendars[0].batches(last)
	return k.calendars[0].bounds(batch)
}
