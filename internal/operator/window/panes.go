package window

import (
	"sort"

	"github.com/beamcql/beamcql/internal/data/block"
	"github.com/beamcql/beamcql/internal/operator/kernel"
	"github.com/beamcql/beamcql/internal/plan"
)

// FlushPanes returns what Add has aggregated as a row for each shard and pane, and forgets it. The rows are for an Operator
// that is Partial. latest is the time of the last row that was added.
func (p *Periodic) FlushPanes(latest int64) []*block.Block {
	defer p.panes.clear()
	records := make([]map[int64][]byte, p.spread.Shards) // by first batch
	for id, paneKey := range p.panes.keys {
		first, _, key := splitPaneKey(paneKey)
		p.key = append(p.key[:0], key...)
		shard := ShardOf(p.key, len(records))
		if records[shard] == nil {
			records[shard] = map[int64][]byte{}
		}
		records[shard][first] = p.panes.appendRecord(records[shard][first], paneKey, int32(id))
	}
	shards := make([]*block.Block, len(records))
	for shard, panes := range records {
		if panes == nil {
			continue
		}
		b := &block.Block{Columns: []*block.Vector{block.Of[string]()}}
		b.Resize(len(panes))
		row := 0
		for first, pane := range panes { // its time is after all its rows, and so after the watermark
			b.Columns[0].Strings[row], b.Time[row] = string(pane), min(latest, p.lastMillisecond(first))
			row++
		}
		shards[shard] = b
	}
	return shards
}

func splitPaneKey(paneKey string) (first, last int64, key string) {
	first, key = block.ReadIntKey(paneKey)
	last, key = block.ReadIntKey(key)
	return first, last, key
}

func (p *Periodic) lastMillisecond(batch int64) int64 {
	return oneByOne.lastMillisecond(&p.calendar, Bucket{Span: batch})
}

// lingers reports whether a group shows once more, empty, in the batch that replaces its own, as with emit.on = update.
func (p *Periodic) lingers() bool {
	return p.aggregate.Window.ShowsLeaving(p.context.Settings) && p.aggregate.Window.Measure == plan.ByTime
}

// releasingGroups is a periodic window with a row for each group. It keeps each pane's groups until its last batch is over.
type releasingGroups struct {
	*Periodic
	partial bool
	through int64 // the batches that end by then have been released
	due     int64
}

func (k *releasingGroups) Process(b *block.Block, _ kernel.Output) {
	if k.partial {
		for _, records := range b.Columns[0].Strings {
			k.panes.mergeRecords(records)
			k.due = min(k.due, k.lastMillisecond(firstBatchOf(records)))
		}
		return
	}
	k.Add(b.AtOwnTime())
	if b.Len() > 0 {
		first, _ := k.calendar.batches(b.Time[0]) // if the row is in none, an Advance finds nothing to do
		k.due = min(k.due, max(k.lastMillisecond(first), b.Time[0]))
	}
}

func firstBatchOf(records string) int64 {
	_, paneKey := block.ReadIntKey(records)
	first, _ := block.ReadIntKey(paneKey)
	return first
}

func (k *releasingGroups) Due() int64               { return k.due }
func (*releasingGroups) Flush(int64, kernel.Output) {}

// owed is the batches that a pane is to be shown in now, from one up to another, and whether it has any after them.
type owed struct {
	from, to int64
	stays    bool
}

func (k *releasingGroups) owed(first, last, through int64) owed {
	if k.lingers() {
		last++
	}
	after := func(time int64) int64 {
		return first + int64(sort.Search(int(last-first+1), func(i int) bool { return k.lastMillisecond(first+int64(i)) > time }))
	}
	o := owed{from: after(k.through), to: after(through)}
	o.stays = o.to <= last
	if o.stays {
		k.due = min(k.due, k.lastMillisecond(o.to))
	}
	return o
}

func (k *releasingGroups) Advance(through int64, out kernel.Output) {
	if through < k.due {
		return
	}
	defer k.batches.clear()
	k.due = EndOfTime
	owing, r := map[[2]int64]owed{}, newResults(k.context, k.aggregate)
	var state []byte
	for paneKey, id := range k.panes.all {
		first, last, key := splitPaneKey(paneKey)
		o, known := owing[[2]int64{first, last}]
		if !known {
			o = k.owed(first, last, through)
			owing[[2]int64{first, last}] = o
		}
		if o.from < o.to {
			state = k.panes.Save(state[:0], id)
			for saved, batch := string(state), o.from; batch < o.to; batch++ {
				if group := k.batchGroup(batch, key); batch <= last {
					k.batches.Merge(group, saved)
				}
			}
		}
		if !o.stays {
			k.panes.drop(id)
		}
	}
	for batchAndKey, id := range k.batches.all {
		batch, key := block.ReadIntKey(batchAndKey)
		e := k.emission(batch, block.NoTime)
		r.addGroup(&e, key, key, k.batches.Set, id, out)
		r.flush(block.Rows, out)
	}
	r.flush(1, out)
	k.through = through
}

// Save returns one row, with the records of the groups and the two times.
func (k *releasingGroups) Save() *block.Block {
	var records []byte
	for key, id := range k.panes.all {
		records = k.panes.appendRecord(records, key, id)
	}
	state := &block.Block{Columns: []*block.Vector{block.Of(string(records)), block.Of(k.through), block.Of(k.due)}}
	state.Resize(1)
	return state
}

func (k *releasingGroups) Restore(state *block.Block) {
	k.panes.restoreAll(state)
	k.through, k.due = state.Columns[1].Ints[0], state.Columns[2].Ints[0]
}
