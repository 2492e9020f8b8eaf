package window

import (
	"github.com/beamcql/beamcql/internal/data/block"
	"github.com/beamcql/beamcql/internal/data/queue"
	"github.com/beamcql/beamcql/internal/operator/kernel"
	"github.com/beamcql/beamcql/internal/plan"
)

// history is the kernel of previous(). It keeps only as many rows of a partition as the furthest lag reaches,
// except under a sliding clock, where any row may leave and uncover an older one.
type history struct {
	untimed
	unflushed
	context  kernel.Context
	window   plan.Window
	calendar calendar
	lags     []plan.Lag
	lagged   []int // in the store
	reach    int64
	store    store
	clock    clock
	results  builder

	partitions  table
	partitionBy []int
	trails      []trail // by partition
	sweepAt     int     // the number of partitions at which idle ones are next dropped
	key         []byte
}

// trail is the latest rows of a partition.
type trail struct {
	slots   queue.Queue[int32] // oldest first
	byClock timeline           // the same slots, under a sliding clock
	// batch is how many rows the open batch has, or under a clock its anchor.
	batch int64
}

func newHistory(c kernel.Context, previous plan.Previous) (*history, error) {
	w := previous.Window
	h := &history{context: c, window: w, lags: previous.Lags, results: builder{schema: c.Output}, partitionBy: c.Input.Indexes(w.PartitionBy)}
	var columns []string
	for _, lag := range h.lags {
		columns, h.reach = append(columns, lag.Column), max(h.reach, lag.Back+1)
	}
	if w.Measure == plan.ByRows {
		h.reach = min(h.reach, w.Size)
	}
	h.store = newStore(c.Input, append(columns, w.Clock)...)
	h.lagged, h.clock = h.store.schema.Indexes(columns), h.store.clock(w.Clock, w.Size)
	var err error
	h.calendar, err = newCalendar(w, c.Settings.Zone)
	return h, err
}

func (h *history) slidesByClock() bool { return h.window.Measure == plan.ByClock && !h.window.Batch }

func (h *history) Process(b *block.Block, out kernel.Output) {
	for row, time := range b.Time {
		h.sweep(time)
		h.key = b.AppendKeys(h.key[:0], h.partitionBy, row)
		partition, _ := h.partitions.find(h.key)
		t := stateOf(&h.trails, partition)
		slot := h.store.put(b, h.store.from, row)
		h.makeRoom(t, slot)
		h.file(t, slot)
		switch {
		case h.window.Measure == plan.ByTime && h.window.Batch:
			h.emitPerBatch(t, b, row, out)
		case h.window.Measure == plan.ByTime:
			h.emit(t, b, row, b.Place(row), time-h.window.Size+1)
		default:
			h.emit(t, b, row, b.Place(row), block.NoTime)
		}
		if h.window.Measure == plan.ByRows && h.window.Batch {
			t.batch++
			if t.batch == h.window.Size {
				h.drop(partition)
			}
		}
	}
	h.results.flush(1, out)
}

// makeRoom lets go of the rows that the one in slot ends the window of, or puts out of reach.
func (h *history) makeRoom(t *trail, slot int32) {
	keep := h.reach - 1
	switch n := t.slots.Len(); {
	case h.slidesByClock():
		for old, ok := t.byClock.popPassed(slot, &h.clock); ok; old, ok = t.byClock.popPassed(slot, &h.clock) {
			i := 0
			for t.slots.At(i) != old {
				i++
			}
			t.slots.Delete(i)
			h.store.release(old)
		}
		return
	case h.window.Measure == plan.ByClock:
		if now := h.clock.values.Ints[slot]; n == 0 || h.clock.apart(t.batch, now) {
			t.batch, keep = now, 0
		}
	case h.window.Measure == plan.BySession && n > 0 && h.idle(t, h.store.rows.Time[slot]):
		keep = 0
	}
	h.trim(t, keep)
}

func (h *history) trim(t *trail, keep int64) {
	for int64(t.slots.Len()) > keep {
		h.store.release(t.slots.Pop())
	}
}

func (h *history) file(t *trail, slot int32) {
	t.slots.Push(slot)
	if h.slidesByClock() {
		t.byClock.push(slot, &h.clock)
	}
}

func (h *history) drop(partition int32) {
	h.trim(&h.trails[partition], 0)
	h.trails[partition].batch = 0
	h.partitions.drop(partition)
}

func (h *history) forget(key []byte) {
	if partition, found := h.partitions.lookup(key); found {
		h.drop(partition)
		h.trails[partition].byClock = timeline{}
	}
}

// idle reports whether no row at or after a time can see any row of a trail on row time.
func (h *history) idle(t *trail, now int64) bool {
	last := h.store.rows.Time[t.slots.At(t.slots.Len()-1)]
	if h.window.Measure == plan.ByTime && h.window.Batch {
		_, batch := h.calendar.batches(last)
		_, end := h.calendar.bounds(batch)
		return now >= end
	}
	return now-last >= h.window.Size
}

// sweep drops the idle partitions of a window on row time whenever their number has doubled.
func (h *history) sweep(now int64) {
	if h.partitions.len() < h.sweepAt || h.window.Measure != plan.ByTime && h.window.Measure != plan.BySession {
		return
	}
	for _, partition := range h.partitions.all {
		if h.idle(&h.trails[partition], now) {
			h.drop(partition)
		}
	}
	h.sweepAt = 2*h.partitions.len() + 16
}

// emitPerBatch emits a copy of a row for each batch that holds it, since each has its own start.
func (h *history) emitPerBatch(t *trail, b *block.Block, row int, out kernel.Output) {
	place := block.Place{Origin: block.Origin(block.Release, h.context.ID, 0), Tail: string(b.Place(row).AppendKey(h.key[:0]))}
	first, last := h.calendar.batches(b.Time[row])
	for batch := first; batch <= last; batch++ {
		start, end := h.calendar.bounds(batch)
		place.Time = end - 1
		h.emit(t, b, row, place, start)
		h.results.flush(block.Rows, out)
	}
}

// emit adds a row with its lags, which are NULL where they are before a time.
func (h *history) emit(t *trail, b *block.Block, from int, place block.Place, since int64) {
	rows, row := h.results.next()
	for i, column := range b.Columns {
		rows.Columns[i].Set(row, column, from)
	}
	for i, lag := range h.lags {
		to, back := rows.Columns[len(b.Columns)+i], t.slots.Len()-1-int(lag.Back)
		if back >= 0 && h.store.rows.Time[t.slots.At(back)] >= since {
			to.Set(row, h.store.rows.Columns[h.lagged[i]], int(t.slots.At(back)))
		} else {
			to.SetNull(row, true)
		}
	}
	rows.SetPlace(row, place)
	h.results.n++
}

// Save returns the rows, each with its partition's key and its trail's batch.
func (h *history) Save() *block.Block {
	var slots []int32
	keys, batches := block.Of[string](), block.Of[int64]()
	for key, partition := range h.partitions.all {
		t := &h.trails[partition]
		for slots = appendSlots(slots, &t.slots); keys.Len() < len(slots); {
			keys.Strings = append(keys.Strings, key)
			batches.Ints = append(batches.Ints, t.batch)
		}
	}
	return h.store.save(slots, keys, batches)
}

func (h *history) Restore(state *block.Block) {
	more := state.Columns[len(h.store.own):]
	for row := range state.Len() {
		partition, _ := h.partitions.find([]byte(more[0].Strings[row]))
		t := stateOf(&h.trails, partition)
		t.batch = more[1].Ints[row]
		h.file(t, h.store.put(state, h.store.own, row))
	}
}
