package window

import (
	"cmp"
	"math"
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/beamcql/beamcql/internal/data/block"
	"github.com/beamcql/beamcql/internal/data/chrono"
	"github.com/beamcql/beamcql/internal/expr/agg"
	"github.com/beamcql/beamcql/internal/operator/kernel"
	"github.com/beamcql/beamcql/internal/plan"
)

// Spread is how a periodic window's work is cut up for a shuffle.
type Spread struct {
	Shards int
	// Span is how many consecutive batches travel together: one for live input, and many where nothing waits for them.
	Span int64
}

// Bucket is the unit of a shuffle: one shard of one span.
type Bucket struct {
	Span  int64
	Shard int
}

// Periodic is the kernel of a window whose batches follow from the rows' times.
//
// With a row for each group, rows go through Add and Flush on any worker, and each bucket's partial results
// through Compact and Finish. With a row for each row, they go through Route and then FinishRows.
type Periodic struct {
	context   kernel.Context
	aggregate plan.Aggregate
	spread    Spread
	calendar  calendar
	groupBy   []int
	passes    func(b *block.Block, row int) bool

	// A pane is the rows that the same batches hold. Its groups are keyed by the first batch, the last and the group's key.
	panes groups
	// batches is where panes and partial results are merged. Its groups are keyed by the batch and the group's key.
	batches    groups
	groupOfRow []int32
	key        []byte
	tails      block.Texts

	// In Flush: the keys of the panes that several batches hold, the last pane of each, and the one before each pane.
	overlapping           table
	lastPane, earlierPane []int32
}

// NewPeriodic returns the kernel of an Aggregate whose window is periodic.
func NewPeriodic(c kernel.Context, aggregate plan.Aggregate, spread Spread) (*Periodic, error) {
	if err := agg.CheckWorker(aggregate.Calls, c.Input); err != nil {
		return nil, err
	}
	cal, err := newCalendar(aggregate.Window, c.Settings.Zone)
	return &Periodic{
		context: c, aggregate: aggregate, spread: spread, calendar: cal,
		groupBy: c.Input.Indexes(aggregate.GroupBy), passes: passing(aggregate, c.Input),
		panes:   groups{Set: agg.NewSet(aggregate.Calls, c.Input, agg.Never)},
		batches: groups{Set: agg.NewSet(aggregate.Calls, c.Input, agg.Never)},
	}, err
}

// ShardOf returns the shard of a key.
func ShardOf(key []byte, shards int) int {
	return int((xxhash.Sum64(key) >> 32) * uint64(shards) >> 32)
}

// LastMillisecond returns the time at which a bucket is complete.
func (p *Periodic) LastMillisecond(b Bucket) int64 { return p.spread.lastMillisecond(&p.calendar, b) }

func (s Spread) lastMillisecond(c *calendar, b Bucket) int64 {
	_, end := c.bounds((b.Span+1)*s.Span - 1)
	return min(end, 2*chrono.MaxInstant) - 1 // a span of long batches may reach past what Beam can hold
}

// Add aggregates a block, and reports whether so many groups are held that it is time to Flush.
func (p *Periodic) Add(b *block.Block) (full bool) {
	const mostGroups = 1 << 15 // so that the table stays in the processor's cache
	p.groupOfRow = block.Resized(p.groupOfRow, b.Len())
	first, last, prefix := int64(math.MinInt64), int64(0), 0
	for row, time := range b.Time {
		f, l := p.calendar.batches(time)
		if b.Lateness != nil { // openBatches, written out since this is the hottest loop of a window
			f = max(f, p.calendar.firstOpen(b, row))
		}
		if f != first || l != last {
			first, last = f, l
			p.key = block.AppendIntKey(block.AppendIntKey(p.key[:0], first), last)
			prefix = len(p.key)
		}
		p.groupOfRow[row] = -1
		if first <= last && p.passes(b, row) {
			p.key = b.AppendKeys(p.key[:prefix], p.groupBy, row)
			p.groupOfRow[row] = p.panes.find(p.key)
		}
	}
	p.panes.Bind(b)
	p.panes.AddAll(p.groupOfRow)
	return len(p.panes.keys) >= mostGroups
}

// Flush returns the partial results of each bucket and the earliest of their batches, and forgets them.
func (p *Periodic) Flush() (partials map[Bucket][]byte, firstBatch int64) {
	partials, firstBatch = map[Bucket][]byte{}, math.MaxInt64
	send := func(from *groups, id int32, batchAndKey string) {
		batch, key := block.ReadIntKey(batchAndKey)
		p.key, firstBatch = append(p.key[:0], key...), min(firstBatch, batch)
		bucket := Bucket{chrono.FloorDiv(batch, p.spread.Span), ShardOf(p.key, p.spread.Shards)}
		partials[bucket] = from.appendRecord(partials[bucket], batchAndKey, id)
	}
	lingers := p.lingers()
	// The panes of one key are merged together, in a table that stays small. So they are first linked by key.
	p.earlierPane = block.Resized(p.earlierPane, len(p.panes.keys))
	p.lastPane = p.lastPane[:0]
	for id, paneKey := range p.panes.keys {
		first, lastAndKey := block.ReadIntKey(paneKey)
		last, key := block.ReadIntKey(lastAndKey)
		if first == last && !lingers {
			send(&p.panes, int32(id), lastAndKey)
			continue
		}
		p.key = append(p.key[:0], key...)
		number, isNew := p.overlapping.find(p.key)
		if isNew {
			p.lastPane = append(p.lastPane, none)
		}
		p.earlierPane[id], p.lastPane[number] = p.lastPane[number], int32(id)
	}
	for _, pane := range p.lastPane {
		for ; pane != none; pane = p.earlierPane[pane] {
			p.spreadPane(pane, lingers)
		}
		for id, key := range p.batches.keys {
			send(&p.batches, int32(id), key)
		}
		p.batches.clear()
	}
	p.panes.clear()
	p.overlapping.clear()
	return partials, firstBatch
}

// spreadPane merges a pane's group into that of each of its batches.
func (p *Periodic) spreadPane(id int32, lingers bool) {
	first, lastAndKey := block.ReadIntKey(p.panes.keys[id])
	last, key := block.ReadIntKey(lastAndKey)
	p.key = p.panes.Save(p.key[:0], id)
	saved := string(p.key)
	for batch := first; batch <= last; batch++ {
		p.batches.Merge(p.batchGroup(batch, key), saved)
	}
	if lingers {
		p.batchGroup(last+1, key)
	}
}

func (p *Periodic) batchGroup(batch int64, key string) int32 {
	p.key = append(block.AppendIntKey(p.key[:0], batch), key...)
	return p.batches.find(p.key)
}

// Compact merges the equal groups in partial results, which may have been joined end to end.
func (p *Periodic) Compact(partials []byte) []byte {
	defer p.batches.clear()
	p.batches.mergeRecords(string(partials))
	return p.batches.appendRecords(partials[:0])
}

// Partials are some partial results of a bucket, which need not be in memory yet.
type Partials struct {
	// FirstBatch is not after any batch that they are of.
	FirstBatch int64
	// Load returns nil if it fails, and the kernel's Output then has the error.
	Load func() []byte
}

// HeldPartials returns partial results that are in memory, and may be of any batches.
func HeldPartials(records []byte) Partials {
	return Partials{FirstBatch: math.MinInt64, Load: func() []byte { return records }}
}

// Finish turns all the partial results of a bucket into rows, and holds only the batches that more may come for.
// latest is the time of the input's last row.
func (p *Periodic) Finish(partials []Partials, latest int64, out kernel.Output) {
	defer p.batches.clear()
	slices.SortFunc(partials, func(a, b Partials) int { return cmp.Compare(a.FirstBatch, b.FirstBatch) })
	r, kept := newResults(p.context, p.aggregate), 0
	for i, part := range partials {
		p.batches.mergeRecords(string(part.Load()))
		if out.Err() != nil {
			return
		}
		open, more := int64(math.MaxInt64), i+1 < len(partials)
		if more {
			open = partials[i+1].FirstBatch
			if p.batches.len() < 2*kept {
				continue
			}
		}
		for batchAndKey, id := range p.batches.all {
			if batch, key := block.ReadIntKey(batchAndKey); batch < open {
				e := p.emission(batch, latest)
				r.addGroup(&e, key, key, p.batches.Set, id, out)
				r.flush(block.Rows, out)
				if more {
					p.batches.drop(id)
				}
			}
		}
		kept = p.batches.len()
	}
	r.flush(1, out)
}

func (p *Periodic) emission(batch, latest int64) emission {
	return p.calendar.emission(p.context.ID, batch, latest, p.aggregate.Undated)
}

// Route returns the rows of b that each bucket needs.
func (p *Periodic) Route(b *block.Block) map[Bucket][]int32 {
	routes := map[Bucket][]int32{}
	for row := range b.Len() {
		first, last := p.calendar.openBatches(b, row)
		if first > last || !p.passes(b, row) {
			continue
		}
		p.key = b.AppendKeys(p.key[:0], p.groupBy, row)
		if len(p.aggregate.Calls) == 0 {
			p.key = block.AppendIntKey(p.key, b.Position[row]/block.Rows) // any shard will do
		}
		shard := ShardOf(p.key, p.spread.Shards)
		for span := chrono.FloorDiv(first, p.spread.Span); span <= chrono.FloorDiv(last, p.spread.Span); span++ {
			routes[Bucket{span, shard}] = append(routes[Bucket{span, shard}], int32(row))
		}
	}
	return routes
}

// FinishRows emits each row of a bucket once for each of the bucket's batches that holds it, with its group's aggregates.
func (p *Periodic) FinishRows(bucket Bucket, blocks []*block.Block, latest int64, out kernel.Output) {
	firstBatch, lastBatch := bucket.Span*p.spread.Span, (bucket.Span+1)*p.spread.Span-1
	defer p.batches.clear()
	grouped := len(p.aggregate.Calls) > 0
	each := func(visit func(b *block.Block, row int, batch int64, group int32)) {
		for _, b := range blocks {
			p.batches.Bind(b)
			for row, time := range b.Time {
				first, last := p.calendar.batches(time)
				for batch := max(first, firstBatch); batch <= min(last, lastBatch) && p.passes(b, row); batch++ {
					var group int32
					if grouped {
						p.key = b.AppendKeys(block.AppendIntKey(p.key[:0], batch), p.groupBy, row)
						group = p.batches.find(p.key)
					}
					visit(b, row, batch, group)
				}
			}
		}
	}
	if grouped {
		each(func(_ *block.Block, row int, _ int64, group int32) { p.batches.Add(group, row) })
	}
	r, carry := newResults(p.context, p.aggregate), p.context.Input.Indexes(p.aggregate.Carry)
	each(func(b *block.Block, row int, batch int64, group int32) {
		e := p.emission(batch, latest)
		p.key = b.Place(row).AppendKey(p.key[:0])
		r.addRow(&e, string(p.key), b, carry, row, p.batches.Set, group, out)
		r.flush(block.Rows, out)
	})
	r.flush(1, out)
}
