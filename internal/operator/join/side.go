package join

import (
	"github.com/beamcql/beamcql/internal/data/block"
	"github.com/beamcql/beamcql/internal/operator/kernel"
	"github.com/beamcql/beamcql/internal/operator/state"
	"github.com/beamcql/beamcql/internal/operator/window"
	"github.com/beamcql/beamcql/internal/plan"
)

// side is the rows of one source of a join. A row is stored from take until release, and can be matched from enter
// until leave.
type side struct {
	plan.Side
	join   *windowJoin
	index  int
	suffix string // for the tails of the updates that its rows cause
	window sideWindow
	phase  block.Phase // of what its window does when time passes

	store   state.Store
	slots   []held
	retired []int32     // slots that are free once the pairs are settled
	byKey   state.Lists // the rows that are in the window, oldest first
	pair    int         // the store's plan.Pair column, or state.None
	turns   int64
	batch   int64 // the last one released, of a periodic window

	partitions         state.Table
	keyBy, partitionBy []int
}

// held is what a side knows of the row in a slot.
type held struct {
	key, partition int32
	// turn is vacant for a free slot, and waiting for a row that is not in the window. Otherwise it is positive, and
	// orders the rows by when they entered.
	turn int64
}

const (
	vacant  = 0
	waiting = -1
)

// sideWindow is the window of one side. It decides when the side's rows enter and leave.
type sideWindow interface {
	arrive(b *block.Block, row int)
	// file puts a restored row back. Rows come oldest first.
	file(slot int32)
	// due returns the time of the next lapse, or EndOfTime.
	due() int64
	// lapse does what is due, and flush what the end of the input does. The places of their results start from the
	// given one.
	lapse(place block.Place)
	flush(place block.Place)
}

func newSide(j *windowJoin, o spec, index int) (*side, error) {
	planned, input := o.Join.Sides[index], o.Sides[index]
	w := planned.Window
	kept := append(readColumns(o, index), w.Clock, w.SortBy)
	s := &side{Side: planned, join: j, index: index, keyBy: input.Indexes(planned.Keys), batch: block.NoTime}
	if w.Measure != plan.ByChanges {
		s.suffix, s.partitionBy = kernel.Ordinal(o.FirstJoin)+kernel.Ordinal(planned.Turn), input.Indexes(w.PartitionBy)
	} else if input.Index(plan.Pair) >= 0 {
		kept = append(kept, plan.Pair)
	}
	s.store = state.NewStore(input, kept...)
	s.pair = s.store.Schema.Index(plan.Pair)
	var err error
	switch {
	case w.Measure == plan.ByChanges:
		s.window = &changingSide{side: s, changes: window.NewChangeColumns(input), slotOf: map[string]int32{}}
	case w.Measure == plan.BySession:
		s.window = &sessionSide{batchingSide: batchingSide{side: s}}
		s.phase = block.Release
	case w.Periodic():
		k := &periodicSide{side: s}
		k.calendar, err = window.NewCalendar(w, o.Settings.Zone)
		s.window, s.phase = k, block.Release
	case w.SortBy != "":
		s.window = &sortingSide{side: s, sorter: window.NewSorter(w, &s.store)}
	case w.Batch:
		s.window = &batchingSide{side: s, batcher: window.NewBatcher(w, &s.store)}
	default:
		s.window = &slidingSide{side: s, slide: window.NewSlide(w, &s.store)}
	}
	return s, err
}

func (s *side) take(b *block.Block, row int) (slot int32) {
	j, h := s.join, held{key: state.None, turn: waiting}
	if len(s.partitionBy) > 0 || len(s.partitions.Keys) == 0 {
		j.key = b.AppendKeys(j.key[:0], s.partitionBy, row)
		h.partition, _ = s.partitions.Find(j.key)
	}
	if len(j.sides) > 1 && !hasNull(b, s.keyBy, row) {
		j.key = b.AppendKeys(j.key[:0], s.keyBy, row)
		h.key = j.holdKey()
	}
	slot = s.store.Put(b, s.store.FromInput, row)
	*state.At(&s.slots, slot) = h
	return slot
}

func (s *side) release(slot int32) {
	if key := s.slots[slot].key; key != state.None {
		s.join.rowsOf[key]--
		if s.join.rowsOf[key] == 0 {
			s.join.keys.Drop(key)
		}
	}
	s.slots[slot].turn, s.retired = vacant, append(s.retired, slot)
}

// link makes a row one that the other side can match.
func (s *side) link(slot int32) {
	h := &s.slots[slot]
	s.turns++
	h.turn = s.turns
	if h.key != state.None {
		s.byKey.Push(h.key, slot)
	}
}

func (s *side) unlink(slot int32) {
	h := &s.slots[slot]
	h.turn = waiting
	if h.key != state.None {
		s.byKey.Remove(h.key, slot)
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

// appendIdentity appends bytes that tell a row from all others of its side. No identity is a prefix of another.
func (s *side) appendIdentity(dst []byte, slot int32) []byte {
	switch {
	case slot == state.None:
		return append(dst, 0)
	case s.pair != state.None:
		return block.AppendStringKey(dst, s.store.Rows.Columns[s.pair].Strings[slot])
	}
	return s.store.Rows.Place(int(slot)).AppendKey(dst)
}

// unscheduled is embedded by the windows that act only when a row arrives or the input ends.
type unscheduled struct{}

func (unscheduled) due() int64        { return kernel.EndOfTime }
func (unscheduled) lapse(block.Place) {}
