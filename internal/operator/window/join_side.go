package window

import (
	"github.com/beamcql/beamcql/internal/data/block"
	"github.com/beamcql/beamcql/internal/plan"
)

// side is the rows of one source of a join. A row is held from take to release, and can be matched from enter to leave.
type side struct {
	plan.Side
	join   *joining
	index  int
	suffix string // for the tails of the updates that its rows cause
	keeper keeper
	phase  block.Phase // of what the keeper schedules

	store   store
	slots   []held
	retired []int32 // slots that are free once the pairs are settled
	clock   clock
	pair    int // the store's plan.Pair column, or none
	turns   int64
	batch   int64 // the last one released, of a periodic window

	partitions         table
	keyBy, partitionBy []int
}

// held is what a side knows of a slot.
type held struct {
	key, partition int32
	previous, next int32 // in the key's chain
	// turn is vacant, waiting, or a positive number that grows with each row that enters.
	turn int64
}

const (
	vacant  = 0
	waiting = -1
)

// keeper is a kind of window. It decides when its side's rows enter and leave.
type keeper interface {
	arrive(b *block.Block, row int)
	// file puts a restored row back. Rows come oldest first.
	file(slot int32)
	// due returns the time of the next lapse, or EndOfTime.
	due() int64
	// lapse and flush do what is due, and what the end of the input does. Their updates start from the given place.
	lapse(place block.Place)
	flush(place block.Place)
}

func newSide(j *joining, o Operator, index int) (*side, error) {
	planned, input := o.Join.Sides[index], o.Sides[index]
	w := planned.Window
	kept := append(readColumns(o, index), w.Clock, w.SortBy)
	s := &side{Side: planned, join: j, index: index, keyBy: input.Indexes(planned.Keys), batch: block.NoTime}
	if w.Measure != plan.ByChanges {
		s.suffix, s.partitionBy = ordinal(o.FirstJoin)+ordinal(planned.Turn), input.Indexes(w.PartitionBy)
	} else if input.Index(plan.Pair) >= 0 {
		kept = append(kept, plan.Pair)
	}
	s.store = newStore(input, kept...)
	s.clock, s.pair = s.store.clock(w.Clock, w.Size), s.store.schema.Index(plan.Pair)
	var err error
	switch {
	case w.Measure == plan.ByChanges:
		s.keeper = &changingSide{side: s, changes: newChanges(input), slotOf: map[string]int32{}}
	case w.Measure == plan.BySession:
		s.keeper = &sessionSide{batchingSide: batchingSide{side: s}}
		s.phase = block.Release
	case w.Periodic():
		k := &periodicSide{side: s}
		k.calendar, err = newCalendar(w, o.Settings.Zone)
		s.keeper, s.phase = k, block.Release
	case w.SortBy != "":
		s.keeper = &sortingSide{side: s, less: s.store.orderBy(w.SortBy)}
	case w.Batch:
		s.keeper = &batchingSide{side: s}
	default:
		s.keeper = &slidingSide{side: s}
	}
	return s, err
}

func (s *side) take(b *block.Block, row int) (slot int32) {
	j, h := s.join, held{key: none, turn: waiting}
	if len(s.partitionBy) > 0 || len(s.partitions.keys) == 0 {
		j.key = b.AppendKeys(j.key[:0], s.partitionBy, row)
		h.partition, _ = s.partitions.find(j.key)
	}
	if len(j.sides) > 1 && !hasNull(b, s.keyBy, row) {
		j.key = b.AppendKeys(j.key[:0], s.keyBy, row)
		h.key = j.chainOf()
	}
	slot = s.store.put(b, s.store.from, row)
	*stateOf(&s.slots, slot) = h
	return slot
}

func (s *side) release(slot int32) {
	if key := s.slots[slot].key; key != none {
		s.join.chains[key].held--
		if s.join.chains[key].held == 0 {
			s.join.keys.drop(key)
		}
	}
	s.slots[slot].turn, s.retired = vacant, append(s.retired, slot)
}

func (s *side) link(slot int32) {
	h := &s.slots[slot]
	s.turns++
	h.turn = s.turns
	if h.key == none {
		return
	}
	c := &s.join.chains[h.key]
	h.previous = c.last[s.index]
	h.next = none
	if h.previous == none {
		c.first[s.index] = slot
	} else {
		s.slots[h.previous].next = slot
	}
	c.last[s.index] = slot
}

func (s *side) unlink(slot int32) {
	h := &s.slots[slot]
	h.turn = waiting
	if h.key == none {
		return
	}
	c := &s.join.chains[h.key]
	if h.previous == none {
		c.first[s.index] = h.next
	} else {
		s.slots[h.previous].next = h.next
	}
	if h.next == none {
		c.last[s.index] = h.previous
	} else {
		s.slots[h.next].previous = h.previous
	}
}

func (s *side) enter(slot int32) {
	s.link(slot)
	s.join.match(s, slot, plan.Adds|plan.Shows)
}

func (s *side) leave(slot int32) {
	s.unlink(slot)
	s.join.match(s, slot, plan.Removes|plan.Shows)
}

func (s *side) evict(slot int32) {
	s.leave(slot)
	s.release(slot)
}

// appendIdentity appends what tells a row from all others of its side. No identity is a prefix of another.
func (s *side) appendIdentity(dst []byte, slot int32) []byte {
	switch {
	case slot == none:
		return append(dst, 0)
	case s.pair != none:
		return block.AppendStringKey(dst, s.store.rows.Columns[s.pair].Strings[slot])
	}
	return s.store.rows.Place(int(slot)).AppendKey(dst)
}

// unscheduled is embedded by keepers that act only when a row arrives or the input ends.
type unscheduled struct{}

func (unscheduled) due() int64        { return EndOfTime }
func (unscheduled) lapse(block.Place) {}
