package join

import (
	"cmp"
	"slices"

	"github.com/beamcql/beamcql/internal/data/block"
	"github.com/beamcql/beamcql/internal/data/types"
	"github.com/beamcql/beamcql/internal/operator/kernel"
	"github.com/beamcql/beamcql/internal/operator/state"
	"github.com/beamcql/beamcql/internal/plan"
)

// windowJoin is a symmetric hash join of two windows. It does not remember pairs. A row that leaves emits a removal for
// every pair that it could have had, and the next operator ignores those that were never added.
type windowJoin struct {
	context  kernel.Context
	ticks    bool
	sides    []*side
	suffixes []string // by side, for kernel.Interleave

	keys   state.Table
	rowsOf []int32 // by key: how many rows of either side have it, whether in a window or waiting

	pairs     pairs
	update    kernel.Placer
	scattered bool          // the current update is spread over shards
	out       kernel.Output // of the current call
	key       []byte
}

func newJoining(o spec) (*windowJoin, error) {
	j := &windowJoin{context: o.Context, ticks: o.Join.Ticks}
	var schemas []types.Schema
	for i := range o.Join.Sides {
		s, err := newSide(j, o, i)
		if err != nil {
			return nil, err
		}
		j.sides = append(j.sides, s)
		j.suffixes = append(j.suffixes, s.suffix)
		schemas = append(schemas, s.store.Schema)
	}
	var err error
	j.pairs, err = newPairs(o, schemas)
	for i, s := range j.sides {
		j.pairs.sides[i] = s.store.Rows
	}
	return j, err
}

// holdKey returns the number of j.key, which one more row now has.
func (j *windowJoin) holdKey() int32 {
	key, _ := j.keys.Find(j.key)
	*state.At(&j.rowsOf, key)++
	return key
}

func (j *windowJoin) Process(inputs []*block.Block, out kernel.Output) {
	j.out = out
	now := int64(block.NoTime)
	kernel.Interleave(inputs, j.suffixes, func(input, row int) {
		b, s := inputs[input], j.sides[input]
		if b.Time[row] != now {
			now = b.Time[row]
			j.pass(now, block.Expiry)
		}
		// A row that an earlier query has flushed comes after the batches that close in its millisecond, unless it
		// belongs to one.
		if phase, _, _ := (block.Place{Origin: b.Origin[row]}).Source(); phase == block.Flush && s.phase != block.Release {
			j.pass(now, block.Release)
		}
		s.window.arrive(b, row)
	})
	j.finish()
}

// pass lets time pass: it does what the windows have scheduled, up to and including a phase of a millisecond.
func (j *windowJoin) pass(time int64, phase block.Phase) {
	for j.out.Err() == nil {
		first, due := j.sides[0], j.sides[0].window.due()
		for _, s := range j.sides[1:] {
			if other := s.window.due(); other < due || other == due && s.phase < first.phase {
				first, due = s, other
			}
		}
		if due == kernel.EndOfTime || due > time || due == time && first.phase > phase {
			return
		}
		origin := block.Origin(block.Release, j.context.ID, 0)
		if first.phase == block.Expiry {
			origin = kernel.ExpiryOrigin(j.context)
		}
		first.window.lapse(block.Place{Time: due, Origin: origin, Position: int64(first.index)})
	}
}

func (j *windowJoin) Advance(through int64, out kernel.Output) {
	j.out = out
	j.pass(through, block.Release)
	j.finish()
}

func (j *windowJoin) Flush(latest int64, out kernel.Output) {
	j.out = out
	for _, s := range j.sides {
		if s.Window.Flushes(j.context.Settings) {
			s.window.flush(block.Place{Time: latest, Origin: block.Origin(block.Flush, j.context.ID, 0), Position: int64(s.index)})
		}
	}
	j.finish()
}

func (j *windowJoin) Due() int64 {
	due := int64(kernel.EndOfTime)
	for _, s := range j.sides {
		due = min(due, s.window.due())
	}
	return due
}

// begin starts an update whose pairs are all in this shard, such as that of an arriving row.
func (j *windowJoin) begin(place block.Place, suffix string) {
	if j.pairs.settledRows >= block.Rows/2 {
		j.finish()
	}
	j.update.Begin(place, suffix)
	j.scattered = false
}

// beginScattered starts an update that happens in every shard at once, such as the closing of a batch.
func (j *windowJoin) beginScattered(place block.Place) {
	j.begin(place, "")
	j.scattered = true
}

// settle copies the pairs' columns, after which the slots of rows that have gone can be used again.
func (j *windowJoin) settle() {
	j.pairs.settle(nil, j.out)
	for _, s := range j.sides {
		s.store.Free, s.retired = append(s.store.Free, s.retired...), s.retired[:0]
	}
}

// finish emits all the pairs so far. It must be called between two updates.
func (j *windowJoin) finish() {
	j.settle()
	j.pairs.flush(1, j.out)
}

// match adds the pairs of a row with the other side's window.
func (j *windowJoin) match(s *side, slot int32, change int32) {
	if s.Passive {
		change &^= plan.Shows
	}
	leaves := change&plan.Removes != 0
	if leaves && !j.pairs.identified || change&plan.Shows == 0 && !j.pairs.changes || change == 0 {
		return
	}
	if j.scattered {
		round := byte(1)
		if leaves {
			round = 0
		}
		j.update.OrderBy(round, s.store.Rows.Place(int(slot)))
	}
	rows, other, first := [2]int32{state.None, state.None}, 1-s.index, len(j.pairs.candidates)
	rows[s.index] = slot
	if s.slots[slot].key != state.None {
		matches := &j.sides[other].byKey
		for rows[other] = matches.First(s.slots[slot].key); rows[other] != state.None; rows[other] = matches.Next(rows[other]) {
			j.add(rows, change)
		}
	}
	if len(j.sides) == 1 || s.Outer && (leaves || j.pairs.needsPad(first)) {
		j.add(rows, change)
	}
	if j.ticks && !leaves && change&plan.Shows != 0 && s.Window.Measure != plan.ByChanges {
		j.add([2]int32{state.None, state.None}, plan.Ticks|plan.Shows)
	}
	if j.pairs.full() {
		j.settle()
		if !j.pairs.marked || j.pairs.changes {
			j.pairs.flush(block.Rows/2, j.out)
		}
	}
}

func (j *windowJoin) add(rows [2]int32, change int32) {
	if j.pairs.identified {
		for i, s := range j.sides {
			j.pairs.ids.Bytes = s.appendIdentity(j.pairs.ids.Bytes, rows[i])
		}
	}
	j.pairs.add(&j.update, rows, change)
}

// Save returns for each side its rows, oldest first, with their keys, partitions and turns; and then each side's last batch.
func (j *windowJoin) Save() []*block.Block {
	var snapshot []*block.Block
	batches := &block.Block{Columns: []*block.Vector{block.Of[int64]()}}
	batches.Resize(len(j.sides))
	for i, s := range j.sides {
		var slots []int32
		for slot, h := range s.slots {
			if h.turn != vacant {
				slots = append(slots, int32(slot))
			}
		}
		slices.SortFunc(slots, s.store.CompareAges)
		keys, partitions, turns := block.NewVector(block.Strings, len(slots)), block.Of[string](), block.Of[int64]()
		for row, slot := range slots {
			h := s.slots[slot]
			keys.SetNull(row, h.key == state.None)
			if h.key != state.None {
				keys.Strings[row] = j.keys.Keys[h.key]
			}
			partitions.Strings = append(partitions.Strings, s.partitions.Keys[h.partition])
			turns.Ints = append(turns.Ints, h.turn)
		}
		snapshot = append(snapshot, s.store.Snapshot(slots, keys, partitions, turns))
		batches.Columns[0].Ints[i] = s.batch
	}
	return append(snapshot, batches)
}

func (j *windowJoin) Restore(snapshot []*block.Block) {
	for i, s := range j.sides {
		s.batch = snapshot[len(j.sides)].Columns[0].Ints[i]
		more := snapshot[i].Columns[len(s.store.Own):]
		var entered []int32
		for row := range snapshot[i].Len() {
			h := held{key: state.None, turn: more[2].Ints[row]}
			j.key = append(j.key[:0], more[0].Strings[row]...)
			if !more[0].IsNull(row) {
				h.key = j.holdKey()
			}
			h.partition, _ = s.partitions.Find([]byte(more[1].Strings[row]))
			slot := s.store.Put(snapshot[i], s.store.Own, row)
			*state.At(&s.slots, slot) = h
			s.window.file(slot)
			if h.turn != waiting {
				entered = append(entered, slot)
			}
		}
		slices.SortFunc(entered, func(a, b int32) int { return cmp.Compare(s.slots[a].turn, s.slots[b].turn) })
		for _, slot := range entered {
			s.link(slot)
		}
	}
}
