package window

import (
	"slices"

	"github.com/beamcql/beamcql/internal/data/block"
	"github.com/beamcql/beamcql/internal/operator/kernel"
)

// keyed is a kernel whose result for each key follows from that key's rows. A folding drives it.
type keyed interface {
	// apply takes a row, and returns its key, or none if the row has no bearing on anything.
	apply(b *block.Block, row int) (key int32)
	// show adds to the log how a key's result differs from what it last showed, and reports whether the key has any state left.
	show(key int32, out kernel.Output) (remains bool)
	// forget drops the state of a key, whose result stays as it was shown.
	forget(key int32)
	// renew adds to the log an update of each row that a key shows, unless show has just done that.
	renew(key int32)
	// forgetRows lets go of the input's rows for which isOld is true, since they will not be retracted. Results stay as they are.
	forgetRows(isOld func(time int64) bool)
	// columns returns those of the rows in the log, and starts afresh.
	columns() []*block.Vector
	// held returns the state, for hold. The first block of a kernel that keeps rows is those rows.
	held() []*block.Block
	hold(state []*block.Block)
}

// folding is the Ordered kernel of a keyed one. It has the keys that changed show their results: after each row of an input
// without retractions; after all the changes of one cause otherwise, so that an update does not pass for a delete and an insert;
// or at the end of a mini-batch or of the input. It also expires keys.
type folding struct {
	unflushed
	kernel keyed
	mode   Updating
	id     int
	suffix string

	keys       table
	keyColumns []int
	key        []byte
	log        changelog
	// batchesApart, unless nil, has the mini-batches by which rows with equal keys are kept apart.
	batchesApart *Updating

	// byOwnTime gives the kernel late rows at their own times, so that its final result is that of bounded input.
	// Without it they stand where they were read, which suits a kernel that follows the order of arrival.
	byOwnTime bool
	onArrival bool

	// unit is the cause or the batch of the keys that have changed.
	unit     block.Place
	changed  []changedKey
	position []int32 // by key: its index in changed, plus one

	ages      ages  // with a TTL
	changedAt int64 // the time from which the row in hand ages
	// sweptBefore is the time before which the kernel has let go of its input's rows; see Updating.ExpiresRows.
	sweptBefore int64
}

type changedKey struct {
	key    int32
	last   block.Place // of its last row
	renews bool        // this is its first change in a period of the TTL
}

func newFolding(o Operator, k keyed, keys []string) folding {
	return folding{
		kernel: k, mode: *o.Updating, id: o.ID, suffix: ordinal(o.ID), keyColumns: o.Input.Indexes(keys),
		onArrival: o.OnArrival, ages: ages{ttl: o.Updating.TTL, settings: o.Settings},
	}
}

func (f *folding) batchEnd(time int64) int64 { return f.mode.batchEnd(time) }

func (f *folding) batches() bool { return f.mode.Final || f.mode.Period > 0 }

// keyOf returns the number of a row's key.
func (f *folding) keyOf(b *block.Block, row int) (key int32, isNew bool) {
	f.key = f.key[:0]
	if f.batchesApart != nil {
		f.key = block.AppendIntKey(f.key, f.batchesApart.batchEnd(b.Time[row]))
	}
	f.key = b.AppendKeys(f.key, f.keyColumns, row)
	return f.find()
}

// find returns the number of f.key. A key that has outlived its TTL by the time of the row in hand starts afresh.
func (f *folding) find() (key int32, isNew bool) {
	key, isNew = f.keys.find(f.key)
	if f.mode.TTL == 0 {
		return key, isNew
	}
	if !isNew && f.ages.expired(key, f.changedAt) && *stateOf(&f.position, key) == 0 {
		f.drop(key)
		key, isNew = f.keys.find(f.key)
	}
	if isNew {
		f.ages.add(key, f.changedAt)
	}
	return key, isNew
}

func (f *folding) drop(key int32) {
	f.kernel.forget(key)
	f.keys.drop(key)
	if f.mode.TTL > 0 {
		f.ages.remove(key)
	}
}

func (f *folding) Process(inputs []*block.Block, out kernel.Output) {
	b, batches := inputs[0], f.batches()
	rows := b
	if f.byOwnTime {
		rows = b.AtOwnTime()
	}
	for row, time := range b.Time {
		unit := block.Place{Time: time, Origin: b.Origin[row], Position: b.Position[row]}
		switch {
		case f.mode.Final:
			unit = block.Place{Time: finalTime}
		case batches:
			unit = block.Place{Time: f.batchEnd(time)}
		}
		if unit != f.unit || !batches && !f.mode.Retracts[0] {
			f.settle(out)
			f.unit = unit
			if !f.onArrival {
				f.expire(unit.Time)
			}
		}
		f.changedAt = unit.Time
		if f.onArrival {
			f.changedAt = ageOf(b, row)
		}
		if key := f.kernel.apply(rows, row); key != none {
			f.mark(key, b.Place(row))
		}
	}
}

func (f *folding) mark(key int32, last block.Place) {
	if position := stateOf(&f.position, key); *position > 0 {
		f.changed[*position-1].last = last
		return
	}
	f.changed = append(f.changed, changedKey{key: key, last: last})
	f.position[key] = int32(len(f.changed))
	if f.mode.TTL > 0 {
		f.changed[len(f.changed)-1].renews = f.mode.Renews && f.changedAt/f.mode.TTL > f.ages.changed[key]/f.mode.TTL
		f.ages.touch(key, f.changedAt)
	}
}

func (f *folding) expire(now int64) (swept bool) {
	for f.mode.TTL > 0 && f.ages.nextExpired(now) != none {
		f.drop(f.ages.nextExpired(now))
	}
	if !f.mode.ExpiresRows {
		return false
	}
	// The rows are searched once in each period of the TTL. The periods are fixed, so that a restored kernel agrees.
	before := (now/f.ages.ttl - 2) * f.ages.ttl
	if before <= f.sweptBefore {
		return false
	}
	f.sweptBefore = before
	f.kernel.forgetRows(func(time int64) bool { return time < before && ageList(time, f.ages.settings) == ageing })
	return true
}

// settle has each key that has changed show its result.
func (f *folding) settle(out kernel.Output) {
	for _, c := range f.changed {
		f.position[c.key] = 0
		switch {
		case f.unit.Time == finalTime && (f.batches() || c.last == block.Place{}):
			f.log.begin(block.Place{Time: finalTime, Origin: block.Origin(block.Flush, f.id, 0)}, f.keys.keys[c.key])
		case f.batches():
			f.log.begin(block.Place{Time: f.unit.Time, Origin: block.Origin(block.Release, f.id, 0)}, f.keys.keys[c.key])
		default:
			f.log.begin(c.last, f.suffix)
		}
		if !f.kernel.show(c.key, out) {
			f.drop(c.key)
		} else if c.renews {
			f.kernel.renew(c.key)
		}
		f.flush(block.Rows, out)
	}
	f.changed = f.changed[:0]
}

func (f *folding) flush(least int, out kernel.Output) {
	if f.log.len() >= least {
		out.Rows(f.log.take(f.kernel.columns()))
	}
}

// awaited reports whether the kernel has a result even without rows, and has had none.
func (f *folding) awaited() bool {
	_, aggregates := f.kernel.(*grouping)
	return aggregates && len(f.keyColumns) == 0 && f.keys.len() == 0
}

func (f *folding) Advance(through int64, out kernel.Output) {
	if through >= finalTime && f.awaited() {
		f.unit, f.key = block.Place{Time: finalTime}, f.key[:0]
		key, _ := f.find()
		f.mark(key, block.Place{})
	}
	if through >= f.unit.Time {
		f.settle(out)
	}
	f.flush(1, out)
}

func (f *folding) Due() int64 {
	if f.awaited() {
		return finalTime
	}
	return EndOfTime
}

// Save returns the keys, oldest first and at the times of their last changes, with sweptBefore as their positions,
// and then the kernel's state. No key has changes to show,
// since a Buffer holds back the rows of a batch until it is complete.
func (f *folding) Save() []*block.Block {
	if f.mode.TTL > 0 {
		keys := f.ages.save(&f.keys)
		keys.Position = slices.Repeat([]int64{f.sweptBefore}, keys.Len())
		return append([]*block.Block{keys}, f.kernel.held()...)
	}
	keys := &block.Block{Columns: []*block.Vector{block.Of[string]()}}
	for text := range f.keys.all {
		keys.Columns[0].Strings = append(keys.Columns[0].Strings, text)
	}
	keys.Resize(f.keys.len())
	return append([]*block.Block{keys}, f.kernel.held()...)
}

func (f *folding) Restore(state []*block.Block) {
	for row, saved := range state[0].Columns[0].Strings {
		f.changedAt, f.sweptBefore = state[0].Time[row], state[0].Position[row]
		f.unit = block.Place{Time: state[0].Time[row]}
		f.key = append(f.key[:0], saved...)
		key, _ := f.find()
		f.mark(key, block.Place{})
	}
	f.changedAt = block.NoTime // so that no key expires while its rows are taken back
	f.kernel.hold(state[1:])
	f.settle(discard{})
	f.flush(1, discard{})
}

// heldRows is embedded by the keyed kernels whose results are some of their input's rows.
type heldRows struct {
	ledger
	output []int // the ledger's column for each of the operator's; negative for another
	// compared is those of output that are the ledger's. With a TTL a row never passes for another, so that later operators see its key in use.
	compared []int
	refresh  bool
	logged   []int32 // the slot of each change in the log
}

func newHeldRows(o Operator, retracts bool) heldRows {
	h := heldRows{ledger: newLedger(o.Input, retracts, o.Updating.Bounded), output: o.Input.Indexes(o.Output.Names()), refresh: o.Updating.TTL > 0}
	for _, column := range h.output {
		if column >= 0 {
			h.compared = append(h.compared, column)
		}
	}
	return h
}

// passesFor reports whether one row may replace another without a change being shown.
func (h *heldRows) passesFor(a, b int32) bool {
	return a == b || !h.refresh && h.alike(h.compared, a, b)
}

func (h *heldRows) columns() []*block.Vector {
	columns := make([]*block.Vector, len(h.output))
	for i, column := range h.output {
		if column >= 0 {
			columns[i] = h.rows.Columns[column].Take(h.logged)
		}
	}
	h.logged = h.logged[:0]
	h.releaseRetired()
	return columns
}

// letGo frees a slot that has been shown: at once, unless the log may name it.
func (h *heldRows) letGo(slot int32) {
	if len(h.logged) == 0 {
		h.release(slot)
	} else {
		h.retire(slot)
	}
}
