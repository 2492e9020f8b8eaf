package window

import (
	"sort"

	"github.com/beamcql/beamcql/internal/data/block"
	"github.com/beamcql/beamcql/internal/operator/driver"
	"github.com/beamcql/beamcql/internal/operator/kernel"
	"github.com/beamcql/beamcql/internal/plan"
)

// FlushPanes returns the partial results of Add and forgets them. Each shard gets a block, or nil, with a row for each
// pane. The rows are the input of a kernel with Spec.Partial. latest is the time of the last row that was added.
func (p *Periodic) FlushPanes(latest int64) []*block.Block {
	defer p.panes.Clear()
	records := make([]map[int64][]byte, p.spread.Shards) // by first batch
	for id, paneKey := range p.panes.Keys {
		first, _, key := splitPaneKey(paneKey)
		p.key = append(p.key[:0], key...)
		shard := driver.ShardOf(p.key, len(records))
		if records[shard] == nil {
			records[shard] = map[int64][]byte{}
		}
		records[shard][first] = p.panes.AppendRecord(records[shard][first], paneKey, int32(id))
	}
	shards := make([]*block.Block, len(records))
	for shard, panes := range records {
		if panes == nil {
			continue
		}
		b := &block.Block{Columns: []*block.Vector{block.Of[string]()}}
		b.Resize(len(panes))
		row := 0
		// The time of a pane's row is not before that of any row in it, so it is not behind the watermark.
		for first, pane := range panes {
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
	return OneByOne.LastMillisecond(&p.calendar, Bucket{Span: batch})
}

// lingers reports whether a group is emitted once more, empty, in the batch after its last, as emit.on = update asks.
func (p *Periodic) lingers() bool {
	return p.aggregate.Window.ShowsLeaving(p.context.Settings) && p.aggregate.Window.Measure == plan.ByTime
}

// groupBatches is the ordered kernel of a periodic window with a row for each group. It keeps each pane's aggregates
// until the pane's last batch has closed.
type groupBatches struct {
	*Periodic
	partial bool
	through int64 // the batches that end by then have been released
	due     int64
}

func (k *groupBatches) Process(b *block.Block, _ kernel.Output) {
	if k.partial {
		for _, records := range b.Columns[0].Strings {
			k.panes.MergeRecords(records)
			k.due = min(k.due, k.lastMillisecond(firstBatchOf(records)))
		}
		return
	}
	k.Add(b.AtOwnTime())
	if b.Len() > 0 {
		first, _ := k.calendar.Batches(b.Time[0]) // if the row is in no batch, the Advance will find nothing to do
		k.due = min(k.due, max(k.lastMillisecond(first), b.Time[0]))
	}
}

func firstBatchOf(records string) int64 {
	_, paneKey := block.ReadIntKey(records)
	first, _ := block.ReadIntKey(paneKey)
	return first
}

func (k *groupBatches) Due() int64               { return k.due }
func (*groupBatches) Flush(int64, kernel.Output) {}

// owed is the batches [from, to) of a pane that have now closed. stays says that the pane also has later ones.
type owed struct {
	from, to int64
	stays    bool
}

func (k *groupBatches) owed(first, last, through int64) owed {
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

func (k *groupBatches) Advance(through int64, out kernel.Output) {
	if through < k.due {
		return
	}
	defer k.batches.Clear()
	k.due = kernel.EndOfTime
	owing, r := map[[2]int64]owed{}, NewResults(k.context, k.aggregate)
	var snapshot []byte
	for paneKey, id := range k.panes.All {
		first, last, key := splitPaneKey(paneKey)
		o, known := owing[[2]int64{first, last}]
		if !known {
			o = k.owed(first, last, through)
			owing[[2]int64{first, last}] = o
		}
		if o.from < o.to {
			snapshot = k.panes.Save(snapshot[:0], id)
			for saved, batch := string(snapshot), o.from; batch < o.to; batch++ {
				if group := k.batchGroup(batch, key); batch <= last {
					k.batches.Merge(group, saved)
				}
			}
		}
		if !o.stays {
			k.panes.Drop(id)
		}
	}
	for batchAndKey, id := range k.batches.All {
		batch, key := block.ReadIntKey(batchAndKey)
		e := k.emission(batch, block.NoTime)
		r.AddGroup(&e, key, key, k.batches.Set, id, out)
		r.Flush(block.Rows, out)
	}
	r.Flush(1, out)
	k.through = through
}

// Save returns one row: the records of the panes, through and due.
func (k *groupBatches) Save() *block.Block {
	var records []byte
	for key, id := range k.panes.All {
		records = k.panes.AppendRecord(records, key, id)
	}
	snapshot := &block.Block{Columns: []*block.Vector{block.Of(string(records)), block.Of(k.through), block.Of(k.due)}}
	snapshot.Resize(1)
	return snapshot
}

func (k *groupBatches) Restore(snapshot *block.Block) {
	k.panes.RestoreAll(snapshot)
	k.through, k.due = snapshot.Columns[1].Ints[0], snapshot.Columns[2].Ints[0]
}
