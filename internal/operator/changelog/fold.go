package changelog

import (
	"slices"

	"github.com/beamcql/beamcql/internal/data/block"
	"github.com/beamcql/beamcql/internal/operator/kernel"
	"github.com/beamcql/beamcql/internal/operator/state"
)

// keyed is the logic of one updating operator, whose result for each key follows from that key's rows. A Kernel drives
// it. A key's result is "shown" once it has been emitted, and until it is retracted.
type keyed interface {
	// apply takes a row and returns its key, or state.None if the row changes nothing.
	apply(b *block.Block, row int) (key int32)
	// show adds to the log the changes from a key's shown result to its present one. It reports whether the key has any
	// state left.
	show(key int32, out kernel.Output) (remains bool)
	// Forget drops the state of a key, without retracting its result.
	Forget(key int32)
	// renew adds to the log an update of each row that a key shows, unless show has just done that.
	renew(key int32)
	// forgetRows lets go of the input's rows for which isOld is true, since they will not be retracted. Results stay as they are.
	forgetRows(isOld func(time int64) bool)
	// columns returns the columns of the changes in the log, and starts afresh.
	columns() []*block.Vector
	// held returns the state, and hold loads it. If the operator keeps rows, those are the first block.
	held() []*block.Block
	hold(snapshot []*block.Block)
}

// Kernel is the kernel.Ordered of an updating operator. It numbers the keys, expires them, and decides when the keys
// that have changed emit their results.
//
// With mini-batches or only final rows, that is at the end of the mini-batch or of the input. Otherwise it is after
// each row, or if the input retracts, after all the changes of one cause, so that an update does not come out as a
// delete and an insert.
type Kernel struct {
	kernel.Unflushed
	kernel keyed
	mode   kernel.Updating
	id     int
	suffix string

	keys       state.Table
	keyColumns []int
	key        []byte
	log        Log
	// batchesApart, unless it is nil, makes each of its mini-batches a separate key. Thin sets it.
	batchesApart *kernel.Updating

	// byOwnTime gives the kernel late rows at their own times, so that its final result is that of bounded input.
	// Without it they stand where they were read, which suits a kernel that follows the order of arrival.
	byOwnTime bool
	onArrival bool
	ttl       int64 // of keys
	// showsWithoutRows means that the kernel has a result even for no rows, as an aggregate without GROUP BY does.
	showsWithoutRows bool

	// unit is the cause or the mini-batch that the keys in changed belong to.
	unit     block.Place
	changed  []changedKey
	position []int32 // by key: its index in changed, plus one

	ages      state.Ages // with a TTL
	changedAt int64      // the time from which the current row ages
	// sweptBefore is the time before which the kernel has let go of its input's rows; see Updating.ExpiresRows.
	sweptBefore int64
}

type changedKey struct {
	key    int32
	last   block.Place // of its last row
	renews bool        // this is its first change in a period of the TTL
}

func newKernel(o kernel.Spec, k keyed, keys []string) Kernel {
	return Kernel{
		kernel: k, mode: o.Updating, ttl: o.TTL, id: o.ID, suffix: kernel.Ordinal(o.ID), keyColumns: o.Input.Indexes(keys),
		onArrival: o.OnArrival, ages: state.Ages{Ttl: o.TTL, Settings: o.Settings},
	}
}

// BatchEnd is for kernel.Batched.
func (f *Kernel) BatchEnd(time int64) int64 { return f.mode.BatchEnd(time) }

func (f *Kernel) batches() bool { return f.mode.Final || f.mode.Period > 0 }

// keyOf returns the number of a row's key.
func (f *Kernel) keyOf(b *block.Block, row int) (key int32, isNew bool) {
	f.key = f.key[:0]
	if f.batchesApart != nil {
		f.key = block.AppendIntKey(f.key, f.batchesApart.BatchEnd(b.Time[row]))
	}
	f.key = b.AppendKeys(f.key, f.keyColumns, row)
	return f.find()
}

// find returns the number of f.key. A key that has outlived its TTL by the time of the current row starts afresh.
func (f *Kernel) find() (key int32, isNew bool) {
	key, isNew = f.keys.Find(f.key)
	if f.ttl == 0 {
		return key, isNew
	}
	if !isNew && f.ages.Expired(key, f.changedAt) && *state.At(&f.position, key) == 0 {
		f.drop(key)
		key, isNew = f.keys.Find(f.key)
	}
	if isNew {
		f.ages.Add(key, f.changedAt)
	}
	return key, isNew
}

func (f *Kernel) drop(key int32) {
	f.kernel.Forget(key)
	f.keys.Drop(key)
	if f.ttl > 0 {
		f.ages.Remove(key)
	}
}

func (f *Kernel) Process(inputs []*block.Block, out kernel.Output) {
	b, batches := inputs[0], f.batches()
	rows := b
	if f.byOwnTime {
		rows = b.AtOwnTime()
	}
	for row, time := range b.Time {
		unit := block.Place{Time: time, Origin: b.Origin[row], Position: b.Position[row]}
		switch {
		case f.mode.Final:
			unit = block.Place{Time: kernel.FinalTime}
		case batches:
			unit = block.Place{Time: f.BatchEnd(time)}
		}
		if unit != f.unit || !batches && !f.mode.Retracts[0] {
			f.settle(out)
			f.unit = unit
			if !f.onArrival {
				f.Expire(unit.Time)
			}
		}
		f.changedAt = unit.Time
		if f.onArrival {
			f.changedAt = state.AgeOf(b, row)
		}
		if key := f.kernel.apply(rows, row); key != state.None {
			f.mark(key, b.Place(row))
		}
	}
}

func (f *Kernel) mark(key int32, last block.Place) {
	if position := state.At(&f.position, key); *position > 0 {
		f.changed[*position-1].last = last
		return
	}
	f.changed = append(f.changed, changedKey{key: key, last: last})
	f.position[key] = int32(len(f.changed))
	if f.ttl > 0 {
		f.changed[len(f.changed)-1].renews = f.mode.Renews && f.changedAt/f.ttl > f.ages.Changed[key]/f.ttl
		f.ages.Touch(key, f.changedAt)
	}
}

// Expire is for kernel.Expiring.
func (f *Kernel) Expire(now int64) (swept bool) {
	for f.ttl > 0 && f.ages.NextExpired(now) != state.None {
		f.drop(f.ages.NextExpired(now))
	}
	if !f.mode.ExpiresRows {
		return false
	}
	// The rows are searched once in each period of the TTL. The periods are fixed, so that a restored kernel agrees.
	before := (now/f.ages.Ttl - 2) * f.ages.Ttl
	if before <= f.sweptBefore {
		return false
	}
	f.sweptBefore = before
	f.kernel.forgetRows(func(time int64) bool { return time < before && state.AgeList(time, f.ages.Settings) == state.Ageing })
	return true
}

// settle emits the changes of every key that has changed.
func (f *Kernel) settle(out kernel.Output) {
	for _, c := range f.changed {
		f.position[c.key] = 0
		switch {
		case f.unit.Time == kernel.FinalTime && (f.batches() || c.last == block.Place{}):
			f.log.Begin(block.Place{Time: kernel.FinalTime, Origin: block.Origin(block.Flush, f.id, 0)}, f.keys.Keys[c.key])
		case f.batches():
			f.log.Begin(block.Place{Time: f.unit.Time, Origin: block.Origin(block.Release, f.id, 0)}, f.keys.Keys[c.key])
		default:
			f.log.Begin(c.last, f.suffix)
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

func (f *Kernel) flush(least int, out kernel.Output) {
	if f.log.Len() >= least {
		out.Rows(f.log.Take(f.kernel.columns()))
	}
}

// awaited reports whether the kernel still owes the result that it has for no rows.
func (f *Kernel) awaited() bool {
	return f.showsWithoutRows && f.keys.Len() == 0
}

func (f *Kernel) Advance(through int64, out kernel.Output) {
	if through >= kernel.FinalTime && f.awaited() {
		f.unit, f.key = block.Place{Time: kernel.FinalTime}, f.key[:0]
		key, _ := f.find()
		f.mark(key, block.Place{})
	}
	if through >= f.unit.Time {
		f.settle(out)
	}
	f.flush(1, out)
}

func (f *Kernel) Due() int64 {
	if f.awaited() {
		return kernel.FinalTime
	}
	return kernel.EndOfTime
}

// Save returns the keys, oldest first and at the times of their last changes, with sweptBefore if there is a TTL,
// and then the kernel's state. No key has changes to show,
// since a Buffer holds back the rows of a batch until it is complete.
func (f *Kernel) Save() []*block.Block {
	if f.ttl > 0 {
		keys := f.ages.Save(&f.keys)
		keys.Columns = append(keys.Columns, block.Of(slices.Repeat([]int64{f.sweptBefore}, keys.Len())...))
		return append([]*block.Block{keys}, f.kernel.held()...)
	}
	keys := &block.Block{Columns: []*block.Vector{block.Of[string]()}}
	for text := range f.keys.All {
		keys.Columns[0].Strings = append(keys.Columns[0].Strings, text)
	}
	keys.Resize(f.keys.Len())
	return append([]*block.Block{keys}, f.kernel.held()...)
}

func (f *Kernel) Restore(snapshot []*block.Block) {
	for row, saved := range snapshot[0].Columns[0].Strings {
		f.changedAt = snapshot[0].Time[row]
		if len(snapshot[0].Columns) > 1 {
			f.sweptBefore = snapshot[0].Columns[1].Ints[row]
		}
		f.unit = block.Place{Time: snapshot[0].Time[row]}
		f.key = append(f.key[:0], saved...)
		key, _ := f.find()
		f.mark(key, block.Place{})
	}
	f.changedAt = block.NoTime // so that no key expires while its rows are taken back
	f.kernel.hold(snapshot[1:])
	f.settle(kernel.Discard{})
	f.flush(1, kernel.Discard{})
}
