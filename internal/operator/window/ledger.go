package window

import (
	"cmp"
	"iter"
	"slices"
	"strings"

	"github.com/beamcql/beamcql/internal/data/block"
	"github.com/beamcql/beamcql/internal/data/types"
)

// lists are numbered lists of slots, in which a slot is added or removed in constant time. A slot is in one at most.
type lists struct {
	ends, links []neighbours // by list, and by slot
}

// neighbours holds slots plus one, so that its zero value has none.
type neighbours struct{ next, previous int32 }

func (l *lists) first(list int32) int32 { return stateOf(&l.ends, list).next - 1 }
func (l *lists) last(list int32) int32  { return stateOf(&l.ends, list).previous - 1 }
func (l *lists) next(slot int32) int32  { return l.links[slot].next - 1 }

// at returns the neighbours of a slot plus one. Those of zero are the ends of the list.
func (l *lists) at(list, link int32) *neighbours {
	if link == 0 {
		return &l.ends[list]
	}
	return &l.links[link-1]
}

func (l *lists) push(list, slot int32) {
	last := l.last(list) + 1
	*stateOf(&l.links, slot) = neighbours{previous: last}
	l.at(list, last).next, l.ends[list].previous = slot+1, slot+1
}

func (l *lists) remove(list, slot int32) {
	n := l.links[slot]
	l.at(list, n.previous).next, l.at(list, n.next).previous = n.next, n.previous
}

// all yields the slots of a list, oldest first. The one in hand may be removed.
func (l *lists) all(list int32) iter.Seq[int32] {
	return func(yield func(int32) bool) {
		for slot := l.first(list); slot != none; {
			next := l.next(slot)
			if !yield(slot) {
				return
			}
			slot = next
		}
	}
}

// concat returns the slots of some lists.
func (l *lists) concat(lists ...int32) (slots []int32) {
	for _, list := range lists {
		slots = slices.AppendSeq(slots, l.all(list))
	}
	return slots
}

// ledger is a store of whole rows, in which a retraction finds the row that it takes back.
type ledger struct {
	store
	retracts bool
	// values numbers the different rows, and copies lists the slots of each.
	values  table
	copies  lists
	valueOf []int32 // by slot
	value   []byte
	// retired slots are free once the changes that name them have been handed on.
	retired []int32
}

func newLedger(schema types.Schema, retracts, bounded bool) ledger {
	all := schema.Indexes(schema.Names())
	return ledger{store: store{rows: block.New(schema), schema: schema, from: all, own: all, borrows: bounded}, retracts: retracts}
}

func (l *ledger) encode(b *block.Block, row int) []byte {
	l.value = l.value[:0]
	for _, column := range l.own {
		l.value = b.Columns[column].AppendValue(l.value, row)
	}
	return l.value
}

func (l *ledger) add(b *block.Block, row int) (slot int32) {
	slot = l.put(b, l.own, row)
	if l.retracts {
		value, _ := l.values.find(l.encode(b, row))
		*stateOf(&l.valueOf, slot) = value
		l.copies.push(value, slot)
	}
	return slot
}

// find returns the oldest slot whose row equals one of b, or none. Its row may have expired, or have had other values,
// if they came from the clock.
func (l *ledger) find(b *block.Block, row int) int32 {
	if value, ok := l.values.lookup(l.encode(b, row)); ok {
		return l.copies.first(value)
	}
	return none
}

// unlist hides a slot from find. The caller then releases or retires it.
func (l *ledger) unlist(slot int32) {
	if l.retracts {
		value := l.valueOf[slot]
		l.copies.remove(value, slot)
		if l.copies.first(value) == none {
			l.values.drop(value)
		}
	}
}

func (l *ledger) retire(slot int32) { l.retired = append(l.retired, slot) }

func (l *ledger) releaseRetired() { l.free, l.retired = append(l.free, l.retired...), l.retired[:0] }

// alike reports whether two slots show the same in some columns.
func (l *ledger) alike(columns []int, a, b int32) bool {
	for _, column := range columns {
		if v := l.rows.Columns[column]; !identical(v, int(a), v, int(b)) {
			return false
		}
	}
	return true
}

// identical reports whether two values are equal, and would be written alike.
func identical(v *block.Vector, i int, w *block.Vector, j int) bool {
	return compareValues(v, i, w, j) == 0 && (v.Class != block.Decimals || v.IsNull(i) || v.Decimals[i].Scale() == w.Decimals[j].Scale())
}

// compareValues orders two values of one class, NULL first.
func compareValues(v *block.Vector, i int, w *block.Vector, j int) int {
	switch vNull, wNull := v.IsNull(i), w.IsNull(j); {
	case vNull && wNull:
		return 0
	case vNull:
		return -1
	case wNull:
		return 1
	case v.Class == block.Ints:
		return cmp.Compare(v.Ints[i], w.Ints[j])
	case v.Class == block.Floats:
		return cmp.Compare(-w.Floats[j], -v.Floats[i]) // negated, so that NaN is last
	case v.Class == block.Strings:
		return strings.Compare(v.Strings[i], w.Strings[j])
	}
	return v.Decimals[i].Cmp(w.Decimals[j])
}
