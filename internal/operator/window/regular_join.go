package window

import (
	"github.com/beamcql/beamcql/internal/data/block"
	"github.com/beamcql/beamcql/internal/data/types"
	"github.com/beamcql/beamcql/internal/operator/kernel"
	"github.com/beamcql/beamcql/internal/plan"
)

// pairing tests and builds the pairs of a regular join, a vector at a time. It knows rows by their numbers in two blocks.
type pairing struct {
	sides          [2]*block.Block
	keys           [2][]int
	outer          [2]bool
	suffixes       []string // of the tails of the changes that a row of each side causes
	output, tested []sideColumn
	on             kernel.Condition

	candidates, logged [2][]int32
	log                changelog
	key                []byte
}

func newPairing(o Operator) (p pairing, err error) {
	locate := func(names []string) (schema types.Schema, columns []sideColumn) {
		for _, name := range names {
			for side, input := range o.Sides {
				if i := input.Index(name); i >= 0 {
					schema, columns = append(schema, input[i]), append(columns, sideColumn{side, i})
				}
			}
		}
		return schema, columns
	}
	for i, side := range o.Join.Sides {
		p.keys[i], p.outer[i], p.suffixes = o.Sides[i].Indexes(side.Keys), side.Outer, append(p.suffixes, ordinal(o.ID)+ordinal(i))
	}
	_, p.output = locate(o.Output.Names())
	if o.Join.On != nil {
		o.Input, p.tested = locate(o.Join.On.Columns)
		p.on, err = kernel.NewCondition(o.Context, *o.Join.On)
	}
	return p, err
}

// pair returns the rows of both sides, given that of one and that of the other.
func pair(side int, own, other int32) (rows [2]int32) {
	rows[side], rows[1-side] = own, other
	return rows
}

func appendPair(to *[2][]int32, rows [2]int32) {
	to[0], to[1] = append(to[0], rows[0]), append(to[1], rows[1])
}

func (p *pairing) gather(columns []sideColumn, rows [2][]int32) []*block.Vector {
	vectors := make([]*block.Vector, len(columns))
	for i, from := range columns {
		vectors[i] = takePadded(p.sides[from.side].Columns[from.column], rows[from.side])
	}
	return vectors
}

// judge returns whether each candidate meets ON.
func (p *pairing) judge(out kernel.Output) (passes func(candidate int) bool) {
	if p.on == nil || len(p.candidates[0]) == 0 {
		return func(int) bool { return true }
	}
	return p.on(p.sides[0].Select(nil).Take(p.candidates[0]).With(p.gather(p.tested, p.candidates)), out).IsTrue
}

// flush hands on the log, and forgets the candidates.
func (p *pairing) flush(out kernel.Output) {
	if p.log.len() > 0 {
		out.Rows(p.log.take(p.gather(p.output, p.logged)))
	}
	for side := range 2 {
		p.candidates[side], p.logged[side] = p.candidates[side][:0], p.logged[side][:0]
	}
}

// regularJoin is a symmetric hash join of two changelogs. It notes the candidates of many rows, tests them together,
// and only then counts each row's matches, on which its padding depends.
type regularJoin struct {
	untimed
	unflushed
	pairing
	ttl       int64
	onArrival bool
	settings  plan.Settings
	numbers   table // of the keys
	held      [2]joinedRows
	events    []joinEvent
}

// joinedRows is one side of a regularJoin.
type joinedRows struct {
	ledger
	byKey, byAge lists
	slots        []joinedSlot
}

type joinedSlot struct {
	key     int32 // none if it is NULL
	matches int64
}

// joinEvent is a row that has come or been retracted, and the end of its candidates.
type joinEvent struct {
	side, row, end int
	slot           int32
}

func newRegularJoin(o Operator) (j *regularJoin, err error) {
	j = &regularJoin{ttl: o.Updating.TTL, onArrival: o.OnArrival, settings: o.Settings}
	j.pairing, err = newPairing(o)
	for i := range j.held {
		j.held[i].ledger = newLedger(o.Sides[i], o.Updating.Retracts[i], o.Updating.Bounded)
		j.sides[i] = j.held[i].rows
	}
	return j, err
}

func (j *regularJoin) Process(inputs []*block.Block, out kernel.Output) {
	interleave(inputs, j.suffixes, func(side, row int) {
		if b := inputs[side]; out.Err() == nil {
			if !j.onArrival {
				j.expire(b.Time[row])
			}
			j.arrive(side, b, row)
		}
		if len(j.candidates[0])+len(j.events) >= 2*block.Rows {
			j.settle(inputs, out)
		}
	})
	j.settle(inputs, out)
}

func (j *regularJoin) expire(now int64) (swept bool) {
	for side := 0; side < 2 && j.ttl > 0; side++ {
		for h := &j.held[side]; h.byAge.first(ageing) != none && h.rows.Time[h.byAge.first(ageing)]+j.ttl <= now; {
			j.remove(side, h.byAge.first(ageing))
		}
	}
	return false
}

// coexist reports whether the earlier of two rows would still be held at the time of the later. Rows that are taken on
// arrival are held until the watermark has passed their TTL, which is longer.
func (j *regularJoin) coexist(a, b int64) bool {
	return ageList(min(a, b), j.settings) == ageless || max(a, b)-min(a, b) < j.ttl
}

func (j *regularJoin) arrive(side int, b *block.Block, row int) {
	h, slot, retracts := &j.held[side], int32(none), b.Kind(row).Retracts()
	if retracts {
		slot = h.find(b, row)
	} else if j.outer[side] || !hasNull(b, j.keys[side], row) {
		slot = j.add(side, b, row)
	}
	if slot == none {
		return
	}
	if key, others := h.slots[slot].key, &j.held[1-side].byKey; key != none {
		for other := others.first(key); other != none; other = others.next(other) {
			if j.ttl == 0 || j.coexist(h.rows.Time[slot], j.held[1-side].rows.Time[other]) {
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
	h, key := &j.held[side], int32(none)
	slot = h.add(b, row)
	if !hasNull(b, j.keys[side], row) {
		j.key = b.AppendKeys(j.key[:0], j.keys[side], row)
		key, _ = j.numbers.find(j.key)
		h.byKey.push(key, slot)
	}
	*stateOf(&h.slots, slot) = joinedSlot{key: key}
	if j.onArrival {
		h.rows.Time[slot] = ageOf(b, row)
	}
	h.byAge.push(ageList(h.rows.Time[slot], j.settings), slot)
	return slot
}

func (j *regularJoin) remove(side int, slot int32) {
	h := &j.held[side]
	if key := h.slots[slot].key; key != none {
		h.byKey.remove(key, slot)
		if h.byKey.first(key) == none && j.held[1-side].byKey.first(key) == none {
			j.numbers.drop(key)
		}
	}
	h.byAge.remove(ageList(h.rows.Time[slot], j.settings), slot)
	h.unlist(slot)
	h.retire(slot)
}

// settle hands on the changes of the events so far.
func (j *regularJoin) settle(inputs []*block.Block, out kernel.Output) {
	passes, candidate := j.judge(out), 0
	for _, e := range j.events {
		kind, own := inputs[e.side].Kind(e.row), &j.held[e.side].slots[e.slot]
		switch { // a filter aside, an update of one side's row is an update of its pairs only if nothing is padded
		case j.outer == [2]bool{}:
		case kind.Retracts():
			kind = block.Delete
		default:
			kind = block.Insert
		}
		j.log.begin(inputs[e.side].Place(e.row), j.suffixes[e.side])
		for ; candidate < e.end; candidate++ {
			if passes(candidate) {
				j.match(kind, e.side, e.slot, j.candidates[1-e.side][candidate])
			}
		}
		if j.outer[e.side] && own.matches == 0 {
			j.emit(kind, pair(e.side, e.slot, none))
		}
	}
	j.flush(out)
	j.events = j.events[:0]
	j.held[0].releaseRetired()
	j.held[1].releaseRetired()
}

// match adds or retracts a pair, and with it the padded row of the other side if this is that one's only match.
func (j *regularJoin) match(kind block.Kind, side int, slot, other int32) {
	matches, padded := &j.held[1-side].slots[other].matches, j.outer[1-side]
	if kind.Retracts() {
		j.emit(kind, pair(side, slot, other))
		*matches--
		if padded && *matches == 0 {
			j.emit(block.Insert, pair(side, none, other))
		}
		return
	}
	*matches++
	if padded && *matches == 1 {
		j.emit(block.Delete, pair(side, none, other))
	}
	j.held[side].slots[slot].matches++
	j.emit(kind, pair(side, slot, other))
}

func (j *regularJoin) emit(kind block.Kind, rows [2]int32) {
	appendPair(&j.logged, rows)
	j.log.add(kind)
}

// Save returns each side's rows, oldest first, with their numbers of matches.
func (j *regularJoin) Save() (state []*block.Block) {
	for side := range j.held {
		h := &j.held[side]
		slots := h.byAge.concat(ageless, ageing)
		matches := block.NewVector(block.Ints, len(slots))
		for row, slot := range slots {
			matches.Ints[row] = h.slots[slot].matches
		}
		state = append(state, h.save(slots, matches))
	}
	return state
}

func (j *regularJoin) Restore(state []*block.Block) {
	for side, rows := range state {
		for row, matches := range rows.Columns[len(rows.Columns)-1].Ints {
			slot := j.add(side, rows, row)
			j.held[side].slots[slot].matches = matches
		}
	}
}
