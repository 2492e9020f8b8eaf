package state

import (
	"iter"
	"slices"
)

// Lists is a family of doubly linked lists of slots, numbered from 0. A slot can be in one list at most, and is added
// or removed in constant time.
type Lists struct {
	ends, links []neighbours // by list, and by slot
}

// neighbours holds slot numbers plus one, so that its zero value means no neighbours.
type neighbours struct{ next, previous int32 }

// First returns the oldest slot of a list, or None.
func (l *Lists) First(list int32) int32 { return At(&l.ends, list).next - 1 }

// Last returns the newest slot of a list, or None.
func (l *Lists) Last(list int32) int32 { return At(&l.ends, list).previous - 1 }

// Next returns the slot after one in its list, or None.
func (l *Lists) Next(slot int32) int32 { return l.links[slot].next - 1 }

// at returns the neighbours of a link, which is a slot plus one. Link 0 is the list's own head.
func (l *Lists) at(list, link int32) *neighbours {
	if link == 0 {
		return &l.ends[list]
	}
	return &l.links[link-1]
}

// Push adds a slot at the end of a list.
func (l *Lists) Push(list, slot int32) {
	last := l.Last(list) + 1
	*At(&l.links, slot) = neighbours{previous: last}
	l.at(list, last).next, l.ends[list].previous = slot+1, slot+1
}

// Remove takes a slot out of the list that it is in.
func (l *Lists) Remove(list, slot int32) {
	n := l.links[slot]
	l.at(list, n.previous).next, l.at(list, n.next).previous = n.next, n.previous
}

// Clear empties the first n lists.
func (l *Lists) Clear(n int) { clear(l.ends[:min(n, len(l.ends))]) }

// All yields the slots of a list, oldest first. The loop may remove the slot that it has been given.
func (l *Lists) All(list int32) iter.Seq[int32] {
	return func(yield func(int32) bool) {
		for slot := l.First(list); slot != None; {
			next := l.Next(slot)
			if !yield(slot) {
				return
			}
			slot = next
		}
	}
}

// Concat returns the slots of some lists.
func (l *Lists) Concat(lists ...int32) (slots []int32) {
	for _, list := range lists {
		slots = slices.AppendSeq(slots, l.All(list))
	}
	return slots
}
