package window

import (
	"github.com/beamcql/beamcql/internal/data/block"
	"github.com/beamcql/beamcql/internal/operator/kernel"
	"github.com/beamcql/beamcql/internal/plan"
)

// The lists in which state is kept by age.
const (
	ageing  = 0
	ageless = 1
)

// ageList returns the list for state that changed at a time. Rows without a clock, such as a file's, are at time 0 or in
// the first mini-batch, and would otherwise expire at the first row that has one.
func ageList(time int64, s plan.Settings) int32 {
	if time < max(s.MiniBatch, 1) {
		return ageless
	}
	return ageing
}

// ages knows when each of some numbered keys last changed, and so which have outlived a time to live.
type ages struct {
	ttl      int64
	settings plan.Settings
	order    lists   // ageing and ageless, each in the order of the keys' last changes
	changed  []int64 // by key
}

// add starts the age of a new key.
func (a *ages) add(key int32, time int64) {
	*stateOf(&a.changed, key) = time
	a.order.push(ageList(time, a.settings), key)
}

func (a *ages) remove(key int32) { a.order.remove(ageList(a.changed[key], a.settings), key) }

// touch notes a change to a key.
func (a *ages) touch(key int32, time int64) {
	a.remove(key)
	a.add(key, max(time, a.changed[key]))
}

func (a *ages) expired(key int32, now int64) bool {
	return ageList(a.changed[key], a.settings) == ageing && a.changed[key]+a.ttl <= now
}

// nextExpired returns a key that has expired, or none. The caller must remove it before it asks again.
func (a *ages) nextExpired(now int64) int32 {
	if oldest := a.order.first(ageing); oldest != none && a.expired(oldest, now) {
		return oldest
	}
	return none
}

// save returns a row for each key of a table, oldest first: its text, at the time of its last change.
func (a *ages) save(keys *table) *block.Block {
	saved := &block.Block{Columns: []*block.Vector{block.Of[string]()}}
	for _, key := range a.order.concat(ageless, ageing) {
		saved.Columns[0].Strings = append(saved.Columns[0].Strings, keys.keys[key])
		saved.Time = append(saved.Time, a.changed[key])
	}
	saved.Resize(saved.Len())
	return saved
}

// forgetful is a kernel whose results are owed as soon as their rows come, and whose state is by key.
type forgetful interface {
	// forget drops the state of a key, if it has any.
	forget(key []byte)
}

// withTTL makes a kernel forget each key that has had no row for a time to live.
type withTTL struct {
	Ordered
	kernel    forgetful // the same kernel
	keyBy     []int
	onArrival bool
	keys      table
	ages      ages
	key       []byte
}

// expiringKeys returns k with the operator's TTL, if it has one. inner is k, or the kernel within it.
func expiringKeys(o Operator, k Ordered, inner forgetful, keyBy []string) Ordered {
	if o.TTL == 0 || len(keyBy) == 0 {
		return k
	}
	return &withTTL{Ordered: k, kernel: inner, keyBy: o.Input.Indexes(keyBy), onArrival: o.OnArrival, ages: ages{ttl: o.TTL, settings: o.Settings}}
}

func (k *withTTL) Process(inputs []*block.Block, out kernel.Output) {
	b, done := inputs[0], 0
	// catchUp has the kernel finish with the rows before one, so that it holds back none of a key that is to be forgotten.
	catchUp := func(row int) {
		if done < row {
			k.Ordered.Process([]*block.Block{b.Slice(done, row)}, out)
		}
		k.Advance(b.Time[row]-1, out)
		done = row
		if !k.onArrival {
			k.expire(b.Time[row])
		}
	}
	for row := range b.Len() {
		if row == 0 {
			catchUp(row)
		}
		k.key = b.AppendKeys(k.key[:0], k.keyBy, row)
		key, known := k.keys.lookup(k.key)
		if known && k.ages.expired(key, ageOf(b, row)) {
			k.keys.drop(key)
			k.ages.remove(key)
			catchUp(row)
			k.kernel.forget(k.key)
		}
		key, isNew := k.keys.find(k.key)
		if isNew {
			k.ages.add(key, ageOf(b, row))
		} else {
			k.ages.touch(key, ageOf(b, row))
		}
	}
	k.Ordered.Process([]*block.Block{b.Slice(done, b.Len())}, out)
}

func (k *withTTL) expire(now int64) (swept bool) {
	for key := k.ages.nextExpired(now); key != none; key = k.ages.nextExpired(now) {
		k.kernel.forget([]byte(k.keys.keys[key]))
		k.keys.drop(key)
		k.ages.remove(key)
	}
	return false
}

// agesTail marks the block of ages in a saved state. A state that was saved without a TTL has none.
const agesTail = "ages"

// Save returns the kernel's state, and then the ages, with one more row that marks them.
func (k *withTTL) Save() []*block.Block {
	saved := k.ages.save(&k.keys)
	saved.Resize(saved.Len() + 1)
	saved.SetPlace(saved.Len()-1, block.Place{Tail: agesTail})
	return append(k.Ordered.Save(), saved)
}

func (k *withTTL) Restore(state []*block.Block) {
	saved := state[len(state)-1]
	if len(state) == 1 || saved.Place(saved.Len()-1).Tail != agesTail {
		k.Ordered.Restore(state)
		return
	}
	k.Ordered.Restore(state[:len(state)-1])
	for row, text := range saved.Columns[0].Strings[:saved.Len()-1] {
		key, _ := k.keys.find([]byte(text))
		k.ages.add(key, saved.Time[row])
	}
}
