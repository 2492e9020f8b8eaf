package live

import (
	"math"
	"slices"
	"sort"
	"time"

	"github.com/beamcql/beamcql/internal/data/block"
)

// partition is what a reader keeps for one Partition.
type partition struct {
	Partition
	start  Position // where this job began
	newest int64
	active time.Time // when it last had a record, or may have had one to read

	// history has the partition's state after each batch that a restart would have to read again. Its first entry is
	// the state before those, and so says where a restart would begin.
	history  []stretch
	recent   []spread // of an Unordered partition
	outliers outliers
	jump     jump
	woken    bool // it has had a grace period since its last record

	unconfirmed unconfirmed
	lastJump    int64 // the position of the last row that jumped ahead, or else of the first
	lastRecord  time.Time
}

// stretch is the state of a partition after a batch. Each field grows from one to the next.
type stretch struct {
	Next, Newest int64
	Latest       int64 // the latest time at which a record so far is processed; for a late or bad one, that is the watermark
	rows         int64
}

type spread struct{ least, rows int64 }

func newPartition(known Partition, start Position) *partition {
	return &partition{
		Partition: known, start: start, newest: start.Newest, active: time.Now(), lastJump: known.Next,
		history: []stretch{{Next: known.Next, Newest: start.Newest, Latest: block.NoTime}},
	}
}

func (p *partition) last() stretch { return p.history[len(p.history)-1] }

// record adds a batch to the history. If that grows long, every second entry of its older half is dropped, which only
// makes a restart read more.
func (p *partition) record(next, latest, rows int64) {
	const mostStretches = 2048
	last := p.last()
	p.history = append(p.history, stretch{Next: next, Newest: p.newest, Latest: max(latest, last.Latest), rows: last.rows + rows})
	if n := len(p.history); n > mostStretches {
		kept := p.history[:1]
		for i := 2; i < n/2; i += 2 {
			kept = append(kept, p.history[i])
		}
		p.history = append(kept, p.history[n/2:]...)
	}
}

// keepFrom makes forget keep the records from a position on until a time.
func (p *partition) keepFrom(position, time int64) {
	for i := range p.history {
		if s := &p.history[i]; s.Next > position {
			s.Latest = max(s.Latest, time)
		}
	}
}

// forget drops the history of the records that are all processed before a time.
func (p *partition) forget(before int64) {
	if needed := sort.Search(len(p.history), func(i int) bool { return p.history[i].Latest >= before }); needed > 1 {
		p.history = slices.Delete(p.history, 0, needed-1)
	}
}

// rowsAfter counts the rows that have come since the newest time passed a given one.
func (p *partition) rowsAfter(newest int64) int64 {
	i := sort.Search(len(p.history), func(i int) bool { return p.history[i].Newest > newest })
	if i == len(p.history) {
		return 0
	}
	return p.last().rows - p.history[max(i-1, 0)].rows
}

// settlingRows is how many rows out of order a message of a backlog may be, in a source that keeps no order.
const settlingRows = 250_000

func (p *partition) noteSpread(least, rows int64) {
	if n := len(p.recent); n > 0 && p.recent[n-1].rows < settlingRows/64 {
		p.recent[n-1] = spread{min(p.recent[n-1].least, least), p.recent[n-1].rows + rows}
		return
	}
	p.recent = append(p.recent, spread{least, rows})
}

// settled returns the time that the partition's watermark follows. That is its newest time, or while an unordered
// backlog is being read, the earliest time among its last settlingRows rows.
func (p *partition) settled() int64 {
	if p.Awaited {
		return block.NoTime
	}
	if !p.Unsettled {
		p.recent = p.recent[:0]
		return p.newest
	}
	least, rows := int64(math.MaxInt64), int64(0)
	for i, s := range slices.Backward(p.recent) {
		least = min(least, s.least)
		rows += s.rows
		if rows >= settlingRows {
			p.recent = p.recent[i:]
			return least
		}
	}
	return block.NoTime
}

// minus subtracts from a time, unless there is none.
func minus(time, millis int64) int64 {
	if time == block.NoTime {
		return time
	}
	return time - millis
}
