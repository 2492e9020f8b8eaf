package window

import (
	"cmp"
	"slices"

	"github.com/beamcql/beamcql/internal/data/block"
	"github.com/beamcql/beamcql/internal/data/types"
	"github.com/beamcql/beamcql/internal/operator/kernel"
	"github.com/beamcql/beamcql/internal/plan"
)

// joining is a symmetric hash join. It does not remember pairs: a row that leaves removes every pair that it could
// have had, and what follows ignores those that never were.
type joining struct {
	context  kernel.Context
	ticks    bool
	sides    []*side
	suffixes []string // by side, for interleave

	keys   table
	chains []chain // by key

	pairs     pairs
	update    update
	scattered bool          // other shards have part of the update
	out       kernel.Output // of the call in hand
	key       []byte
}

// chain lists, for each side, the rows with one key that are in its window, oldest first.
type chain struct {
	first, last [2]int32
	held        int32 // rows, whether in a window or waiting
}

func newJoining(o Operator) (*joining, error) {
	j := &joining{context: o.Context, ticks: o.Join.Ticks}
	var schemas []types.Schema
	for i := range o.Join.Sides {
		s, err := newSide(j, o, i)
		if err != nil {
			return nil, err
		}
		j.sides = append(j.sides, s)
		j.suffixes = append(j.suffixes, s.suffix)
		schemas = append(schemas, s.store.schema)
	}
	var err error
	j.pairs, err = newPairs(o, schemas)
	for i, s := range j.sides {
		j.pairs.sides[i] = s.store.rows
	}
	return j, err
}

// chainOf returns the number of j.key's chain, which one more row now holds.
func (j *joining) chainOf() int32 {
	key, isNew := j.keys.find(j.key)
	if isNew {
		*stateOf(&j.chains, key) = chain{first: [2]int32{none, none}, last: [2]int32{none, none}}
	}
	j.chains[key].held++
	return key
}

func (j *joining) Process(inputs []*block.Block, out kernel.Output) {
	j.out = out
	now := int64(block.NoTime)
	interleave(inputs, j.suffixes, func(input, row int) {
		b, s := inputs[input], j.sides[input]
		if b.Time[row] != now {
			now = b.Time[row]
			j.pass(now, block.Expiry)
		}
		// What an earlier query flushes follows the releases of its millisecond, unless it belongs to one.
		if phase, _, _ := (block.Place{Origin: b.Origin[row]}).Source(); phase == block.Flush && s.phase != block.Release {
			j.pass(now, block.Release)
		}
		s.keeper.arrive(b, row)
	})
	j.finish()
}

// pass does what the windows have scheduled, up to and including a phase of a millisecond.
func (j *joining) pass(time int64, phase block.Phase) {
	for j.out.Err() == nil {
		first, due := j.sides[0], j.sides[0].keeper.due()
		for _, s := range j.sides[1:] {
			if other := s.keeper.due(); other < due || other == due && s.phase < first.phase {
				first, due = s, other
			}
		}
		if due == EndOfTime || due > time || due == time && first.phase > phase {
			return
		}
		origin := block.Origin(block.Release, j.context.ID, 0)
		if first.phase == block.Expiry {
			origin = expiryOrigin(j.context)
		}
		first.keeper.lapse(block.Place{Time: due, Origin: origin, Position: int64(first.index)})
	}
}

func (j *joining) Advance(through int64, out kernel.Output) {
	j.out = out
	j.pass(through, block.Release)
	j.finish()
}

func (j *joining) Flush(latest int64, out kernel.Output) {
	j.out = out
	for _, s := range j.sides {
		if s.Window.Flushes(j.context.Settings) {
			s.keeper.flush(block.Place{Time: latest, Origin: block.Origin(block.Flush, j.context.ID, 0), Position: int64(s.index)})
		}
	}
	j.finish()
}

func (j *joining) Due() int64 {
	due := int64(EndOfTime)
	for _, s := range j.sides {
		due = min(due, s.keeper.due())
	}
	return due
}

// begin starts an update that this shard has to itself.
func (j *joining) begin(place block.Place, suffix string) {
	if j.pairs.settledRows >= block.Rows/2 {
		j.finish()
	}
	j.update.begin(place, suffix)
	j.scattered = false
}

// beginScattered starts an update that every shard has a part of.
func (j *joining) beginScattered(place block.Place) {
	j.begin(place, "")
	j.scattered = true
}

// settle copies the pairs' columns, after which the slots of rows that have gone can be used again.
func (j *joining) settle() {
	j.pairs.settle(nil, j.out)
	for _, s := range j.sides {
		s.store.free, s.retired = append(s.store.free, s.retired...), s.retired[:0]
	}
}

// finish hands on all pairs so far, between two updates.
func (j *joining) finish() {
	j.settle()
	j.pairs.flush(1, j.out)
}

// match adds the pairs of a row with the other side's window.
func (j *joining) match(s *side, slot int32, change int32) {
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
		j.update.turnTo(round, s.store.rows.Place(int(slot)))
	}
	rows, other, first := [2]int32{none, none}, 1-s.index, len(j.pairs.candidates)
	rows[s.index] = slot
	if s.slots[slot].key != none {
		for rows[other] = j.chains[s.slots[slot].key].first[other]; rows[other] != none; rows[other] = j.sides[other].slots[rows[other]].next {
			j.add(rows, change)
		}
	}
	if len(j.sides) == 1 || s.Outer && (leaves || j.pairs.needsPad(first)) {
		j.add(rows, change)
	}
	if j.ticks && !leaves && change&plan.Shows != 0 && s.Window.Measure != plan.ByChanges {
		j.add([2]int32{none, none}, plan.Ticks|plan.Shows)
	}
	if j.pairs.full() {
		j.settle()
		if !j.pairs.marked || j.pairs.changes {
			j.pairs.flush(block.Rows/2, j.out)
		}
	}
}

func (j *joining) add(rows [2]int32, change int32) {
	if j.pairs.identified {
		for i, s := range j.sides {
			j.pairs.ids.Bytes = s.appendIdentity(j.pairs.ids.Bytes, rows[i])
		}
	}
	j.pairs.add(&j.update, rows, change)
}

// Save returns for each side its rows, oldest first, with their keys, partitions and turns; and then each side's last batch.
func (j *joining) Save() []*block.Block {
	var state []*block.Block
	batches := &block.Block{Columns: []*block.Vector{block.Of[int64]()}}
	batches.Resize(len(j.sides))
	for i, s := range j.sides {
		var slots []int32
		for slot, h := range s.slots {
			if h.turn != vacant {
				slots = append(slots, int32(slot))
			}
		}
		slices.SortFunc(slots, s.store.compareAges)
		keys, partitions, turns := block.NewVector(block.Strings, len(slots)), block.Of[string](), block.Of[int64]()
		for row, slot := range slots {
			h := s.slots[slot]
			keys.SetNull(row, h.key == none)
			if h.key != none {
				keys.Strings[row] = j.keys.keys[h.key]
			}
			partitions.Strings = append(partitions.Strings, s.partitions.keys[h.partition])
			turns.Ints = append(turns.Ints, h.turn)
		}
		state = append(state, s.store.save(slots, keys, partitions, turns))
		batches.Columns[0].Ints[i] = s.batch
	}
	return append(state, batches)
}

func (j *joining) Restore(state []*block.Block) {
	for i, s := range j.sides {
		s.batch = state[len(j.sides)].Columns[0].Ints[i]
		more := state[i].Columns[len(s.store.own):]
		var entered []int32
		for row := range state[i].Len() {
			h := held{key: none, turn: more[2].Ints[row]}
			j.key = append(j.key[:0], more[0].Strings[row]...)
			if !more[0].IsNull(row) {
				h.key = j.chainOf()
			}
			h.partition, _ = s.partitions.find([]byte(more[1].Strings[row]))
			slot := s.store.put(state[i], s.store.own, row)
			*stateOf(&s.slots, slot) = h
			s.keeper.file(slot)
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
