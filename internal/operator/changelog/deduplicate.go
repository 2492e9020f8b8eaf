package changelog

import (
	"slices"

	"github.com/beamcql/beamcql/internal/data/block"
	"github.com/beamcql/beamcql/internal/operator/kernel"
	"github.com/beamcql/beamcql/internal/operator/state"
	"github.com/beamcql/beamcql/internal/plan"
)

// deduplicate is the kernel of a Deduplicate. It holds one row for each key, or all of them if any may be retracted.
type deduplicate struct {
	Kernel
	heldRows
	body plan.Deduplicate
	// appends means that a key's result never changes after its first row, so only the key need be kept.
	appends bool
	members state.Lists // by key
	shown   []int32     // by key: the slot of its emitted row, plus one
	gone    []bool      // by slot: the row has been removed, and is kept only until its retraction is emitted
}

// NewDeduplicate returns the kernel of a plan.Deduplicate.
func NewDeduplicate(o kernel.Spec, body *plan.Deduplicate) *Kernel {
	u := o.Updating
	d := &deduplicate{body: *body, heldRows: newHeldRows(o, u.Retracts[0] && !body.FromUpserts)}
	d.Kernel = newKernel(o, d, d.body.Key)
	d.appends = d.body.KeepFirst && !u.Changelog && !u.Final
	d.byOwnTime = u.Retracts[0] && !d.body.FromUpserts // its rows age by their own times
	return &d.Kernel
}

func (d *deduplicate) apply(b *block.Block, row int) int32 {
	key, isNew := d.keyOf(b, row)
	oldest, retraction := d.members.First(key), b.Kind(row).Retracts()
	switch {
	case d.appends && !isNew:
		return state.None
	case oldest == state.None:
	case d.Retracts && retraction:
		if slot := d.FindEqual(b, row); slot != state.None {
			// If no row is equal, one of its values came from the clock, and the oldest row is removed instead.
			oldest = slot
		}
		d.remove(key, oldest)
	case d.Retracts:
	case (b.Place(row).Compare(d.Rows.Place(int(oldest))) < 0) == d.body.KeepFirst:
		d.remove(key, oldest)
	default:
		return state.None
	}
	if !retraction {
		d.members.Push(key, d.Keep(b, row))
	}
	return key
}

func (d *deduplicate) remove(key, slot int32) {
	d.members.Remove(key, slot)
	d.Unindex(slot)
	if *state.At(&d.shown, key) == slot+1 {
		*state.At(&d.gone, slot) = true
	} else {
		d.letGo(slot)
	}
}

func (d *deduplicate) show(key int32, _ kernel.Output) (remains bool) {
	before, after := *state.At(&d.shown, key)-1, d.members.Last(key)
	if d.body.KeepFirst {
		after = d.members.First(key)
	}
	switch {
	case before == after:
	case before == state.None:
		d.add(block.Insert, after)
	case after == state.None:
		d.add(block.Delete, before)
	case d.passesFor(before, after):
	case d.body.ToUpserts:
		d.add(block.UpdateAfter, after)
	default:
		d.add(block.UpdateBefore, before)
		d.add(block.UpdateAfter, after)
	}
	if before != state.None && *state.At(&d.gone, before) {
		d.gone[before] = false
		d.letGo(before)
	}
	d.shown[key] = after + 1
	if d.appends {
		d.Forget(key)
	}
	return after != state.None || d.appends
}

func (d *deduplicate) add(kind block.Kind, slot int32) {
	d.logged = append(d.logged, slot)
	d.log.Add(kind)
}

func (d *deduplicate) Forget(key int32) {
	d.shown[key] = 0
	for slot := range d.members.All(key) {
		d.remove(key, slot)
	}
}

func (d *deduplicate) renew(key int32) {
	if slot := d.shown[key] - 1; slot != state.None {
		d.add(block.UpdateBefore, slot)
		d.add(block.UpdateAfter, slot)
	}
}

// forgetRows keeps the row that each key shows.
func (d *deduplicate) forgetRows(isOld func(time int64) bool) {
	for _, key := range d.keys.All {
		for slot := range d.members.All(key) {
			if isOld(d.Rows.Time[slot]) && d.shown[key] != slot+1 {
				d.remove(key, slot)
			}
		}
	}
}

func (d *deduplicate) held() []*block.Block {
	var slots []int32
	for key := range d.keys.Keys {
		slots = slices.AppendSeq(slots, d.members.All(int32(key)))
	}
	return []*block.Block{d.Snapshot(slots)}
}

func (d *deduplicate) hold(snapshot []*block.Block) {
	for row := range snapshot[0].Len() {
		d.apply(snapshot[0], row)
	}
}
