package window

import (
	"slices"

	"github.com/beamcql/beamcql/internal/data/block"
	"github.com/beamcql/beamcql/internal/operator/kernel"
	"github.com/beamcql/beamcql/internal/plan"
)

// deduplicating is the kernel of a Deduplicate. It holds one row for each key, or all of them if any may be retracted.
type deduplicating struct {
	folding
	heldRows
	body plan.Deduplicate
	// appends means that a key's first row is its last, so that only the key need be kept.
	appends bool
	members lists   // by key
	shown   []int32 // by key: a slot plus one
	gone    []bool  // by slot: it has left its key, and waits only for its retraction to be shown
}

func newDeduplicating(o Operator) *deduplicating {
	u := o.Updating
	d := &deduplicating{body: *u.Deduplicate, heldRows: newHeldRows(o, u.Retracts[0] && !u.Deduplicate.FromUpserts)}
	d.folding = newFolding(o, d, d.body.Key)
	d.appends = d.body.KeepFirst && !u.Changelog && !u.Final
	d.byOwnTime = u.Retracts[0] && !d.body.FromUpserts // by which its rows age
	return d
}

func (d *deduplicating) apply(b *block.Block, row int) int32 {
	key, isNew := d.keyOf(b, row)
	oldest, retraction := d.members.first(key), b.Kind(row).Retracts()
	switch {
	case d.appends && !isNew:
		return none
	case oldest == none:
	case d.retracts && retraction:
		if slot := d.ledger.find(b, row); slot != none {
			oldest = slot // else some value came from the clock
		}
		d.remove(key, oldest)
	case d.retracts:
	case (b.Place(row).Compare(d.rows.Place(int(oldest))) < 0) == d.body.KeepFirst:
		d.remove(key, oldest)
	default:
		return none
	}
	if !retraction {
		d.members.push(key, d.ledger.add(b, row))
	}
	return key
}

func (d *deduplicating) remove(key, slot int32) {
	d.members.remove(key, slot)
	d.unlist(slot)
	if *stateOf(&d.shown, key) == slot+1 {
		*stateOf(&d.gone, slot) = true
	} else {
		d.letGo(slot)
	}
}

func (d *deduplicating) show(key int32, _ kernel.Output) (remains bool) {
	before, after := *stateOf(&d.shown, key)-1, d.members.last(key)
	if d.body.KeepFirst {
		after = d.members.first(key)
	}
	switch {
	case before == after:
	case before == none:
		d.add(block.Insert, after)
	case after == none:
		d.add(block.Delete, before)
	case d.passesFor(before, after):
	case d.body.ToUpserts:
		d.add(block.UpdateAfter, after)
	default:
		d.add(block.UpdateBefore, before)
		d.add(block.UpdateAfter, after)
	}
	if before != none && *stateOf(&d.gone, before) {
		d.gone[before] = false
		d.letGo(before)
	}
	d.shown[key] = after + 1
	if d.appends {
		d.forget(key)
	}
	return after != none || d.appends
}

func (d *deduplicating) add(kind block.Kind, slot int32) {
	d.logged = append(d.logged, slot)
	d.log.add(kind)
}

func (d *deduplicating) forget(key int32) {
	d.shown[key] = 0
	for slot := range d.members.all(key) {
		d.remove(key, slot)
	}
}

func (d *deduplicating) renew(key int32) {
	if slot := d.shown[key] - 1; slot != none {
		d.add(block.UpdateBefore, slot)
		d.add(block.UpdateAfter, slot)
	}
}

// forgetRows keeps the row that each key shows.
func (d *deduplicating) forgetRows(isOld func(time int64) bool) {
	for _, key := range d.keys.all {
		for slot := range d.members.all(key) {
			if isOld(d.rows.Time[slot]) && d.shown[key] != slot+1 {
				d.remove(key, slot)
			}
		}
	}
}

func (d *deduplicating) held() []*block.Block {
	var slots []int32
	for key := range d.keys.keys {
		slots = slices.AppendSeq(slots, d.members.all(int32(key)))
	}
	return []*block.Block{d.save(slots)}
}

func (d *deduplicating) hold(state []*block.Block) {
	for row := range state[0].Len() {
		d.apply(state[0], row)
	}
}
