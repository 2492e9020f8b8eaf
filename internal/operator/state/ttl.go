package state

import (
	"github.com/beamcql/beamcql/internal/data/block"
	"github.com/beamcql/beamcql/internal/operator/kernel"
	"github.com/beamcql/beamcql/internal/plan"
)

// AgeOf returns the time from which the state of a row ages. That is the row's own time if it was moved forward to be
// processed, and the time at which it is processed if it is dated far in the future.
func AgeOf(b *block.Block, row int) int64 { return b.Time[row] - max(b.LatenessOf(row), 0) }

// State is kept in two lists: one that ages, and one that never expires.
const (
	Ageing  = 0
	Ageless = 1
)

// AgeList returns the list for state that changed at a time. Rows without a clock, such as a file's, are at time 0 or in
// the first mini-batch, and would otherwise expire at the first row that has one.
func AgeList(time int64, s plan.Settings) int32 {
	if time < max(s.MiniBatch, 1) {
		return Ageless
	}
	return Ageing
}

// Ages knows when each of some numbered keys last changed, and so which have outlived a time to live.
type Ages struct {
	Ttl      int64
	Settings plan.Settings
	order    Lists   // ageing and ageless, each in the order of the keys' last changes
	Changed  []int64 // by key
}

// Add starts the age of a new key.
func (a *Ages) Add(key int32, time int64) {
	*At(&a.Changed, key) = time
	a.order.Push(AgeList(time, a.Settings), key)
}

// Remove forgets a key.
func (a *Ages) Remove(key int32) { a.order.Remove(AgeList(a.Changed[key], a.Settings), key) }

// Touch notes a change to a key.
func (a *Ages) Touch(key int32, time int64) {
	a.Remove(key)
	a.Add(key, max(time, a.Changed[key]))
}

// Expired reports whether a key has outlived the TTL at a time.
func (a *Ages) Expired(key int32, now int64) bool {
	return AgeList(a.Changed[key], a.Settings) == Ageing && a.Changed[key]+a.Ttl <= now
}

// NextExpired returns a key that has expired, or None. The caller must remove it before it asks again.
func (a *Ages) NextExpired(now int64) int32 {
	if oldest := a.order.First(Ageing); oldest != None && a.Expired(oldest, now) {
		return oldest
	}
	return None
}

// Save returns a row for each key of a table, oldest first: its text, at the time of its last change.
func (a *Ages) Save(keys *Table) *block.Block {
	saved := &block.Block{Columns: []*block.Vector{block.Of[string]()}}
	for _, key := range a.order.Concat(Ageless, Ageing) {
		saved.Columns[0].Strings = append(saved.Columns[0].Strings, keys.Keys[key])
		saved.Time = append(saved.Time, a.Changed[key])
	}
	saved.Resize(saved.Len())
	return saved
}

// Forgetful is a kernel that can drop the state of a key at any time, since it emits a row's results as soon as the row
// comes.
type Forgetful interface {
	// Forget drops the state of a key, if it has any.
	Forget(key []byte)
}

// withTTL makes a kernel forget each key that has had no row for a time to live.
type withTTL struct {
	kernel.Ordered
	kernel    Forgetful // the same kernel
	keyBy     []int
	onArrival bool
	keys      Table
	ages      Ages
	key       []byte
}

// ExpiringKeys returns k with the operator's TTL, if it has one. inner is k, or the kernel within it.
func ExpiringKeys(o kernel.Spec, k kernel.Ordered, inner Forgetful, keyBy []string) kernel.Ordered {
	if o.TTL == 0 || len(keyBy) == 0 {
		return k
	}
	return &withTTL{Ordered: k, kernel: inner, keyBy: o.Input.Indexes(keyBy), onArrival: o.OnArrival, ages: Ages{Ttl: o.TTL, Settings: o.Settings}}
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
			k.Expire(b.Time[row])
		}
	}
	for row := range b.Len() {
		if row == 0 {
			catchUp(row)
		}
		k.key = b.AppendKeys(k.key[:0], k.keyBy, row)
		key, known := k.keys.Lookup(k.key)
		if known && k.ages.Expired(key, AgeOf(b, row)) {
			k.keys.Drop(key)
			k.ages.Remove(key)
			catchUp(row)
			k.kernel.Forget(k.key)
		}
		key, isNew := k.keys.Find(k.key)
		if isNew {
			k.ages.Add(key, AgeOf(b, row))
		} else {
			k.ages.Touch(key, AgeOf(b, row))
		}
	}
	k.Ordered.Process([]*block.Block{b.Slice(done, b.Len())}, out)
}

func (k *withTTL) Expire(now int64) (swept bool) {
	for key := k.ages.NextExpired(now); key != None; key = k.ages.NextExpired(now) {
		k.kernel.Forget([]byte(k.keys.Keys[key]))
		k.keys.Drop(key)
		k.ages.Remove(key)
	}
	return false
}

// Save returns a block without columns, the ages, and then the kernel's state. No such kernel's state starts with a
// block without columns, so Restore can tell one that was saved without a TTL.
func (k *withTTL) Save() []*block.Block {
	return append([]*block.Block{{}, k.ages.Save(&k.keys)}, k.Ordered.Save()...)
}

func (k *withTTL) Restore(snapshot []*block.Block) {
	if len(snapshot[0].Columns) == 0 {
		for row, text := range snapshot[1].Columns[0].Strings {
			key, _ := k.keys.Find([]byte(text))
			k.ages.Add(key, snapshot[1].Time[row])
		}
		snapshot = snapshot[2:]
	}
	k.Ordered.Restore(snapshot)
}
