package window

import (
	"github.com/beamcql/beamcql/internal/data/block"
	"github.com/beamcql/beamcql/internal/data/queue"
	"github.com/beamcql/beamcql/internal/operator/kernel"
	"github.com/beamcql/beamcql/internal/operator/state"
	"github.com/beamcql/beamcql/internal/plan"
)

// previous is the kernel of previous() and LAG. It keeps only as many rows of a partition as the furthest lag needs. A
// sliding TRIGGER BY or TODAY window is the exception: there any row may leave and uncover an older one, so it keeps
// all.
type previous struct {
	kernel.Untimed
	kernel.Unflushed
	context  kernel.Context
	window   plan.Window
	calendar Calendar
	lags     []plan.Lag
	lagged   []int // in the store
	reach    int64
	store    state.Store
	clock    clock
	results  state.Builder

	partitions  state.Table
	partitionBy []int
	trails      []trail // by partition
	sweepAt     int     // the number of partitions at which idle ones are next dropped
	key         []byte
}

// trail is the latest rows of a partition.
type trail struct {
	slots   queue.Queue[int32] // oldest first
	byClock clockQueue         // the same slots, for a sliding TRIGGER BY or TODAY window
	// batch is the number of rows in the open batch of ROWS, or the clock's value at the start of the open batch of
	// TRIGGER BY.
	batch int64
}

func newPrevious(c kernel.Context, body plan.Previous) (*previous, error) {
	w := body.Window
	h := &previous{context: c, window: w, lags: body.Lags, results: state.Builder{Schema: c.Output}, partitionBy: c.Input.Indexes(w.PartitionBy)}
	var columns []string
	for _, lag := range h.lags {
		columns, h.reach = append(columns, lag.Column), max(h.reach, lag.Back+1)
	}
	if w.Measure == plan.ByRows {
		h.reach = min(h.reach, w.Size)
	}
	h.store = state.NewStore(c.Input, append(columns, w.Clock)...)
	h.lagged, h.clock = h.store.Schema.Indexes(columns), newClock(&h.store, w)
	var err error
	h.calendar, err = NewCalendar(w, c.Settings.Zone)
	return h, err
}

func (h *previous) slidesByClock() bool { return h.window.Measure == plan.ByClock && !h.window.Batch }

func (h *previous) Process(b *block.Block, out kernel.Output) {
	for row, time := range b.Time {
		h.sweep(time)
		h.key = b.AppendKeys(h.key[:0], h.partitionBy, row)
		partition, _ := h.partitions.Find(h.key)
		t := state.At(&h.trails, partition)
		slot := h.store.Put(b, h.store.FromInput, row)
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
	h.results.Flush(1, out)
}

// makeRoom releases the rows that the arriving row in slot pushes out of the window, or beyond the furthest lag.
func (h *previous) makeRoom(t *trail, slot int32) {
	keep := h.reach - 1
	switch n := t.slots.Len(); {
	case h.slidesByClock():
		for old := t.byClock.popPassed(slot, &h.clock); old != state.None; old = t.byClock.popPassed(slot, &h.clock) {
			i := 0
			for t.slots.At(i) != old {
				i++
			}
			t.slots.Delete(i)
			h.store.Release(old)
		}
		return
	case h.window.Measure == plan.ByClock:
		if now := h.clock.values.Ints[slot]; n == 0 || h.clock.apart(t.batch, now) {
			t.batch, keep = now, 0
		}
	case h.window.Measure == plan.BySession && n > 0 && h.idle(t, h.store.Rows.Time[slot]):
		keep = 0
	}
	h.trim(t, keep)
}

func (h *previous) trim(t *trail, keep int64) {
	for int64(t.slots.Len()) > keep {
		h.store.Release(t.slots.Pop())
	}
}

func (h *previous) file(t *trail, slot int32) {
	t.slots.Push(slot)
	if h.slidesByClock() {
		t.byClock.push(slot, &h.clock)
	}
}

func (h *previous) drop(partition int32) {
	h.trim(&h.trails[partition], 0)
	h.trails[partition].batch = 0
	h.partitions.Drop(partition)
}

func (h *previous) Forget(key []byte) {
	if partition, found := h.partitions.Lookup(key); found {
		h.drop(partition)
		h.trails[partition].byClock = clockQueue{}
	}
}

// idle reports whether all the rows of a trail have left a window on row time by now.
func (h *previous) idle(t *trail, now int64) bool {
	last := h.store.Rows.Time[t.slots.At(t.slots.Len()-1)]
	if h.window.Measure == plan.ByTime && h.window.Batch {
		_, batch := h.calendar.Batches(last)
		_, end := h.calendar.Bounds(batch)
		return now >= end
	}
	return now-last >= h.window.Size
}

// sweep drops the idle partitions of a window on row time whenever their number has doubled.
func (h *previous) sweep(now int64) {
	if h.partitions.Len() < h.sweepAt || h.window.Measure != plan.ByTime && h.window.Measure != plan.BySession {
		return
	}
	for _, partition := range h.partitions.All {
		if h.idle(&h.trails[partition], now) {
			h.drop(partition)
		}
	}
	h.sweepAt = 2*h.partitions.Len() + 16
}

// emitPerBatch emits a copy of a row for each batch that holds it, since each has its own start.
func (h *previous) emitPerBatch(t *trail, b *block.Block, row int, out kernel.Output) {
	place := block.Place{Origin: block.Origin(block.Release, h.context.ID, 0), Tail: string(b.Place(row).AppendKey(h.key[:0]))}
	first, last := h.calendar.Batches(b.Time[row])
	for batch := first; batch <= last; batch++ {
		start, end := h.calendar.Bounds(batch)
		place.Time = end - 1
		h.emit(t, b, row, place, start)
		h.results.Flush(block.Rows, out)
	}
}

// emit adds a row of b with its lags. A lag is NULL if its row's time is before since.
func (h *previous) emit(t *trail, b *block.Block, from int, place block.Place, since int64) {
	rows, row := h.results.Next()
	for i, column := range b.Columns {
		rows.Columns[i].Set(row, column, from)
	}
	for i, lag := range h.lags {
		to, back := rows.Columns[len(b.Columns)+i], t.slots.Len()-1-int(lag.Back)
		if back >= 0 && h.store.Rows.Time[t.slots.At(back)] >= since {
			to.Set(row, h.store.Rows.Columns[h.lagged[i]], int(t.slots.At(back)))
		} else {
			to.SetNull(row, true)
		}
	}
	rows.SetPlace(row, place)
	h.results.N++
}

// Save returns the rows, each with its partition's key and its trail's batch.
func (h *previous) Save() *block.Block {
	var slots []int32
	keys, batches := block.Of[string](), block.Of[int64]()
	for key, partition := range h.partitions.All {
		t := &h.trails[partition]
		for slots = appendSlots(slots, &t.slots); keys.Len() < len(slots); {
			keys.Strings = append(keys.Strings, key)
			batches.Ints = append(batches.Ints, t.batch)
		}
	}
	return h.store.Snapshot(slots, keys, batches)
}

func (h *previous) Restore(snapshot *block.Block) {
	more := snapshot.Columns[len(h.store.Own):]
	for row := range snapshot.Len() {
		partition, _ := h.partitions.Find([]byte(more[0].Strings[row]))
		t := state.At(&h.trails, partition)
		t.batch = more[1].Ints[row]
		h.file(t, h.store.Put(snapshot, h.store.Own, row))
	}
}
