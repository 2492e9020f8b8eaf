package join

import (
	"github.com/beamcql/beamcql/internal/data/block"
	"github.com/beamcql/beamcql/internal/operator/kernel"
	"github.com/beamcql/beamcql/internal/operator/state"
	"github.com/beamcql/beamcql/internal/plan"
)

// regularJoin is a symmetric hash join of two changelogs. It collects the candidate pairs of many rows and tests ON for
// them together. Only then does it count each row's matches, which decide whether the row is padded.
type regularJoin struct {
	kernel.Untimed
	kernel.Unflushed
	changelogPairs
	ttl       int64
	onArrival bool
	settings  plan.Settings
	numbers   state.Table // of the keys
	held      [2]joinedRows
	events    []joinEvent
}

// joinedRows is one side of a regularJoin.
type joinedRows struct {
	state.Ledger
	byKey, byAge state.Lists
	slots        []joinedSlot
}

type joinedSlot struct {
	key     int32 // state.None if the key has a NULL
	matches int64
}

// joinEvent is a row that has arrived or been retracted. Its candidates run from the previous event's end to its own.
type joinEvent struct {
	side, row, end int
	slot           int32
}

func newRegularJoin(o spec) (j *regularJoin, err error) {
	j = &regularJoin{ttl: o.TTL, onArrival: o.OnArrival, settings: o.Settings}
	j.changelogPairs, err = newChangelogPairs(o)
	for i := range j.held {
		j.held[i].Ledger = state.NewLedger(o.Sides[i], o.Updating.Retracts[i], o.Updating.Bounded)
		j.sides[i] = j.held[i].Rows
	}
	return j, err
}

func (j *regularJoin) Process(inputs []*block.Block, out kernel.Output) {
	kernel.Interleave(inputs, j.suffixes, func(side, row int) {
		if b := inputs[side]; out.Err() == nil {
			if !j.onArrival {
				j.Expire(b.Time[row])
			}
			j.arrive(side, b, row)
		}
		if len(j.candidates[0])+len(j.events) >= 2*block.Rows {
			j.settle(inputs, out)
		}
	})
	j.settle(inputs, out)
}

func (j *regularJoin) Expire(now int64) (swept bool) {
	for side := 0; side < 2 && j.ttl > 0; side++ {
		for h := &j.held[side]; h.byAge.First(state.Ageing) != state.None && h.Rows.Time[h.byAge.First(state.Ageing)]+j.ttl <= now; {
			j.remove(side, h.byAge.First(state.Ageing))
		}
	}
	return false
}

// coexist reports whether the earlier of two rows would still be held at the time of the later. Rows that are taken on
// arrival are held until the watermark has passed their TTL, which is longer.
func (j *regularJoin) coexist(a, b int64) bool {
	return state.AgeList(min(a, b), j.settings) == state.Ageless || max(a, b)-min(a, b) < j.ttl
}

func (j *regularJoin) arrive(side int, b *block.Block, row int) {
	h, slot, retracts := &j.held[side], int32(state.None), b.Kind(row).Retracts()
	if retracts {
		slot = h.FindEqual(b, row)
	} else if j.outer[side] || !hasNull(b, j.keys[side], row) {
		slot = j.add(side, b, row)
	}
	if slot == state.None {
		return
	}
	if key, others := h.slots[slot].key, &j.held[1-side].byKey; key != state.None {
		for other := others.First(key); other != state.None; other = others.Next(other) {
			if j.ttl == 0 || j.coexist(h.Rows.Time[slot], j.held[1-side].Rows.Time[other]) {
				appendPair(&j.candidates, pair(side, slot, other))
			}
		}
	}
	j.events = append(j.events, joinEvent{side, row, len(j.candidates[0]), slot})
	if retracts {
		j.remove(side, slot)
	}
}

func (j *regularJoin) add(side int, b *block.Block, row int) (slot int32) {
	h, key := &j.held[side], int32(state.None)
	slot = h.Keep(b, row)
	if !hasNull(b, j.keys[side], row) {
		j.key = b.AppendKeys(j.key[:0], j.keys[side], row)
		key, _ = j.numbers.Find(j.key)
		h.byKey.Push(key, slot)
	}
	*state.At(&h.slots, slot) = joinedSlot{key: key}
	if j.onArrival {
		h.Rows.Time[slot] = state.AgeOf(b, row)
	}
	h.byAge.Push(state.AgeList(h.Rows.Time[slot], j.settings), slot)
	return slot
}

func (j *regularJoin) remove(side int, slot int32) {
	h := &j.held[side]
	if key := h.slots[slot].key; key != state.None {
		h.byKey.Remove(key, slot)
		if h.byKey.First(key) == state.None && j.held[1-side].byKey.First(key) == state.None {
			j.numbers.Drop(key)
		}
	}
	h.byAge.Remove(state.AgeList(h.Rows.Time[slot], j.settings), slot)
	h.Unindex(slot)
	h.ReleaseLater(slot)
}

// settle emits the changes of the events so far.
func (j *regularJoin) settle(inputs []*block.Block, out kernel.Output) {
	passes, candidate := j.judge(out), 0
	for _, e := range j.events {
		kind, own := inputs[e.side].Kind(e.row), &j.held[e.side].slots[e.slot]
		// An update of a row is an update of its pairs only in an inner join. With padding, it becomes deletes and
		// inserts.
		switch {
		case j.outer == [2]bool{}:
		case kind.Retracts():
			kind = block.Delete
		default:
			kind = block.Insert
		}
		j.log.Begin(inputs[e.side].Place(e.row), j.suffixes[e.side])
		for ; candidate < e.end; candidate++ {
			if passes(candidate) {
				j.match(kind, e.side, e.slot, j.candidates[1-e.side][candidate])
			}
		}
		if j.outer[e.side] && own.matches == 0 {
			j.emit(kind, pair(e.side, e.slot, state.None))
		}
	}
	j.flush(out)
	j.events = j.events[:0]
	j.held[0].ReleaseDeferred()
	j.held[1].ReleaseDeferred()
}

// match adds or retracts a pair, and with it the padded row of the other side if this is that one's only match.
func (j *regularJoin) match(kind block.Kind, side int, slot, other int32) {
	matches, padded := &j.held[1-side].slots[other].matches, j.outer[1-side]
	if kind.Retracts() {
		j.emit(kind, pair(side, slot, other))
		*matches--
		if padded && *matches == 0 {
			j.emit(block.Insert, pair(side, state.None, other))
		}
		return
	}
	*matches++
	if padded && *matches == 1 {
		j.emit(block.Delete, pair(side, state.None, other))
	}
	j.held[side].slots[slot].matches++
	j.emit(kind, pair(side, slot, other))
}

func (j *regularJoin) emit(kind block.Kind, rows [2]int32) {
	appendPair(&j.logged, rows)
	j.log.Add(kind)
}

// Save returns each side's rows, oldest first, with their numbers of matches.
func (j *regularJoin) Save() (snapshot []*block.Block) {
	for side := range j.held {
		h := &j.held[side]
		slots := h.byAge.Concat(state.Ageless, state.Ageing)
		matches := block.NewVector(block.Ints, len(slots))
		for row, slot := range slots {
			matches.Ints[row] = h.slots[slot].matches
		}
		snapshot = append(snapshot, h.Snapshot(slots, matches))
	}
	return snapshot
}

func (j *regularJoin) Restore(snapshot []*block.Block) {
	for side, rows := range snapshot {
		for row, matches := range rows.Columns[len(rows.Columns)-1].Ints {
			slot := j.add(side, rows, row)
			j.held[side].slots[slot].matches = matches
		}
	}
}
