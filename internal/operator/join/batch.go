package join

import (
	"maps"
	"slices"
	"sort"

	"github.com/beamcql/beamcql/internal/data/block"
	"github.com/beamcql/beamcql/internal/data/chrono"
	"github.com/beamcql/beamcql/internal/operator/driver"
	"github.com/beamcql/beamcql/internal/operator/kernel"
	"github.com/beamcql/beamcql/internal/operator/state"
	"github.com/beamcql/beamcql/internal/operator/window"
	"github.com/beamcql/beamcql/internal/plan"
)

// Batch is the kernel of a join of equal periodic windows. Rows go through Route on any worker and in any order,
// and each bucket's through Finish.
type Batch struct {
	operator  spec
	spread    window.Spread
	calendars [2]window.Calendar
	keyBy     [2][]int
	shardBy   [2][]int
	pairs     pairs
	update    kernel.Placer

	// The right rows of the batch that is being joined, by key.
	keys  state.Table
	byKey state.Lists
	key   []byte
}

// NewBatch returns the kernel of a Join of Batches.
func NewBatch(s kernel.Spec, j *plan.Join, spread window.Spread) (k *Batch, err error) {
	o := spec{s, j}
	k = &Batch{operator: o, spread: spread}
	for i, side := range o.Join.Sides {
		k.keyBy[i], k.shardBy[i] = o.Sides[i].Indexes(side.Keys), o.Sides[i].Indexes(side.Distribution.Fields)
		if k.calendars[i], err = window.NewCalendar(side.Window, o.Settings.Zone); err != nil {
			return nil, err
		}
	}
	k.pairs, err = newPairs(o, o.Sides)
	return k, err
}

// LastMillisecond returns the time at which a bucket is complete.
func (k *Batch) LastMillisecond(b window.Bucket) int64 {
	return k.spread.LastMillisecond(&k.calendars[0], b)
}

// Route returns the rows of a side that each bucket needs.
func (k *Batch) Route(side int, b *block.Block) map[window.Bucket][]int32 {
	bySpan := map[int64][][]int32{}
	var shards [][]int32 // of the span of the row before
	var current int64
	for row := range b.Len() {
		first, last := k.calendars[side].OpenBatches(b, row)
		if first > last || !k.operator.Join.Sides[side].Outer && hasNull(b, k.keyBy[side], row) {
			continue
		}
		k.key = b.AppendKeys(k.key[:0], k.shardBy[side], row)
		shard := driver.ShardOf(k.key, k.spread.Shards)
		for span := chrono.FloorDiv(first, k.spread.Span); span <= chrono.FloorDiv(last, k.spread.Span); span++ {
			if shards == nil || span != current {
				current, shards = span, block.Resized(bySpan[span], k.spread.Shards)
				bySpan[span] = shards
			}
			shards[shard] = append(shards[shard], int32(row))
		}
	}
	routes := map[window.Bucket][]int32{}
	for span, shards := range bySpan {
		for shard, rows := range shards {
			if len(rows) > 0 {
				routes[window.Bucket{Span: span, Shard: shard}] = rows
			}
		}
	}
	return routes
}

// Finish joins the batches of a bucket.
func (k *Batch) Finish(bucket window.Bucket, shard driver.Shard, out kernel.Output) {
	from, end := bucket.Span*k.spread.Span, (bucket.Span+1)*k.spread.Span
	for sorted, frontier := range shard.Steps(out) {
		until := end
		if frontier != driver.AfterAll {
			open, _ := k.calendars[0].Batches(frontier.Time)
			until = min(max(open, from), end)
		}
		k.joinBatches(sorted, from, until, shard.Latest, out)
		for i, s := range sorted {
			sorted[i].Order = s.Order[sort.Search(len(s.Order), func(n int) bool {
				_, last := k.calendars[i].Batches(s.All.Time[s.Order[n]])
				return last >= until
			}):]
		}
		from = until
	}
}

// joinBatches joins the batches [from, until), and must be given all their rows. latest is the time of the query's last
// row.
func (k *Batch) joinBatches(sides []driver.SortedRows, from, until, latest int64, out kernel.Output) {
	var batches [2]map[int64][]int32
	for i, rows := range sides {
		batches[i] = k.cutIntoBatches(i, rows, from, until)
	}
	if k.operator.Join.Sides[1].Outer {
		k.pairs.matched[1] = make([]bool, k.pairs.sides[1].Len())
	}
	numbers := slices.AppendSeq(slices.Collect(maps.Keys(batches[0])), maps.Keys(batches[1]))
	slices.Sort(numbers)
	for _, batch := range slices.Compact(numbers) {
		k.update.Begin(k.calendars[0].Emission(k.operator.ID, batch, latest, k.operator.Join.Undated).Place, "")
		k.join(batches[0][batch], batches[1][batch], out)
	}
	k.settle(1, out)
	k.pairs.sides, k.pairs.matched[1] = [2]*block.Block{}, nil
}

// cutIntoBatches returns a side's rows for each of the batches [from, until), oldest first. It also makes them that
// side of k.pairs.
func (k *Batch) cutIntoBatches(side int, rows driver.SortedRows, from, until int64) map[int64][]int32 {
	k.pairs.sides[side] = rows.All
	if rows.All == nil {
		k.pairs.sides[side] = block.New(k.operator.Sides[side])
	}
	batches := map[int64][]int32{}
	for order := rows.Order; len(order) > 0; {
		first, last := k.calendars[side].Batches(rows.All.Time[order[0]])
		n := sort.Search(len(order), func(n int) bool {
			f, l := k.calendars[side].Batches(rows.All.Time[order[n]])
			return f != first || l != last
		})
		for batch := max(first, from); batch <= min(last, until-1); batch++ {
			batches[batch] = append(batches[batch], order[:n]...)
		}
		order = order[n:]
	}
	return batches
}

func (k *Batch) join(lefts, rights []int32, out kernel.Output) {
	left, right, sides := k.pairs.sides[0], k.pairs.sides[1], k.operator.Join.Sides
	k.byKey.Clear(k.keys.Len())
	k.keys.Clear()
	for _, row := range rights {
		if !hasNull(right, k.keyBy[1], int(row)) {
			k.key = right.AppendKeys(k.key[:0], k.keyBy[1], int(row))
			key, _ := k.keys.Find(k.key)
			k.byKey.Push(key, row)
		}
	}
	for _, row := range lefts {
		match, first := k.firstMatch(row), len(k.pairs.candidates)
		if match == state.None && !sides[0].Outer {
			continue
		}
		k.update.OrderBy(0, left.Place(int(row)))
		for ; match != state.None; match = k.byKey.Next(match) {
			k.pairs.add(&k.update, [2]int32{row, match}, plan.Shows)
		}
		if sides[0].Outer && k.pairs.needsPad(first) {
			k.pairs.add(&k.update, [2]int32{row, state.None}, plan.Shows)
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
			k.update.OrderBy(1, right.Place(int(row)))
			k.pairs.add(&k.update, [2]int32{state.None, row}, plan.Shows)
		}
		k.pairs.matched[1][row] = false
		if k.pairs.full() {
			k.settle(block.Rows/2, out)
		}
	}
}

// firstMatch returns the first right row with the key of a left row, or state.None. A NULL key finds none, since right
// rows with one are not listed.
func (k *Batch) firstMatch(row int32) int32 {
	k.key = k.pairs.sides[0].AppendKeys(k.key[:0], k.keyBy[0], int(row))
	if key, ok := k.keys.Lookup(k.key); ok {
		return k.byKey.First(key)
	}
	return state.None
}

func (k *Batch) settle(least int, out kernel.Output) {
	k.pairs.settle(k.bounds, out)
	k.pairs.flush(least, out)
}

// bounds returns the start and end of the batch whose last millisecond is given.
func (k *Batch) bounds(last int64) (start, end int64) {
	batch, _ := k.calendars[0].Batches(last)
	return k.calendars[0].Bounds(batch)
}
