package state

import (
	"github.com/beamcql/beamcql/internal/data/block"
	"github.com/beamcql/beamcql/internal/data/types"
)

// Ledger is a Store of whole rows, indexed by value, so that a retraction can find the row that it takes back.
type Ledger struct {
	Store
	Retracts bool
	// values numbers the distinct rows, and copies lists the slots that hold each.
	values  Table
	copies  Lists
	valueOf []int32 // by slot
	value   []byte
	// deferred has the slots that ReleaseLater was given.
	deferred []int32
}

// NewLedger returns an empty ledger. It indexes rows only if its input retracts, and copies their text unless it is
// bounded.
func NewLedger(schema types.Schema, retracts, bounded bool) Ledger {
	all := schema.Indexes(schema.Names())
	return Ledger{Store: Store{Rows: block.New(schema), Schema: schema, FromInput: all, Own: all, borrows: bounded}, Retracts: retracts}
}

func (l *Ledger) encode(b *block.Block, row int) []byte {
	l.value = l.value[:0]
	for _, column := range l.Own {
		l.value = b.Columns[column].AppendValue(l.value, row)
	}
	return l.value
}

// Keep stores a row of b.
func (l *Ledger) Keep(b *block.Block, row int) (slot int32) {
	slot = l.Put(b, l.Own, row)
	if l.Retracts {
		value, _ := l.values.Find(l.encode(b, row))
		*At(&l.valueOf, slot) = value
		l.copies.Push(value, slot)
	}
	return slot
}

// FindEqual returns the oldest slot whose row equals a row of b, or None. A retraction can find none if its row has
// expired, or if one of its values came from the clock.
func (l *Ledger) FindEqual(b *block.Block, row int) int32 {
	if value, ok := l.values.Lookup(l.encode(b, row)); ok {
		return l.copies.First(value)
	}
	return None
}

// Unindex hides a slot from FindEqual. The caller must then release it, now or later.
func (l *Ledger) Unindex(slot int32) {
	if l.Retracts {
		value := l.valueOf[slot]
		l.copies.Remove(value, slot)
		if l.copies.First(value) == None {
			l.values.Drop(value)
		}
	}
}

// ReleaseLater frees a slot at the next ReleaseDeferred. It is for a row that a change still refers to which has not
// been emitted.
func (l *Ledger) ReleaseLater(slot int32) { l.deferred = append(l.deferred, slot) }

// ReleaseDeferred frees the slots that ReleaseLater was given.
func (l *Ledger) ReleaseDeferred() {
	l.Free, l.deferred = append(l.Free, l.deferred...), l.deferred[:0]
}

// Alike reports whether two slots have identical values in some columns.
func (l *Ledger) Alike(columns []int, a, b int32) bool {
	for _, column := range columns {
		if v := l.Rows.Columns[column]; !v.Identical(int(a), v, int(b)) {
			return false
		}
	}
	return true
}
