package window

import (
	"slices"

	"github.com/beamcql/beamcql/internal/data/block"
	"github.com/beamcql/beamcql/internal/data/types"
	"github.com/beamcql/beamcql/internal/operator/kernel"
	"github.com/beamcql/beamcql/internal/plan"
)

// none stands for no row, slot or key.
const none = -1

// pairs builds the rows that a Join hands on. It notes candidates by their rows' numbers, and only when it settles
// them does it copy their columns and test ON, a vector at a time. Until then those rows must stay as they are.
type pairs struct {
	// sides hold the rows, in the schemas that newPairs was given.
	sides [2]*block.Block
	// matched, where it is not nil, is set for each row of that side that is in a pair.
	matched [2][]bool

	schema                      types.Schema // the operator's, and then what only ON reads
	outputs                     int
	from                        []sideColumn // by column of schema
	on                          kernel.Condition
	changes, identified, marked bool // the schema has Change, Pair, Emission

	candidates []candidate
	tested     []int32 // the candidates that ON decides
	pads       []pad
	tails, ids block.Texts

	// settled waits for the end of an emission.
	settled     []*block.Block
	settledRows int
}

type sideColumn struct{ side, column int }

type candidate struct {
	rows                   [2]int32
	time, origin, position int64
	change, shared         int32
}

// pad is a padded candidate, which is dropped if ON passes any from first up to it.
type pad struct{ first, candidate int }

// update is what the pairs of one change of a window share.
type update struct {
	place  block.Place // without its tail
	tail   []byte      // of the next pair, before its ordinal
	shared int         // how much of tail the whole emission shares
	next   int64
}

func (u *update) begin(place block.Place, suffix string) {
	u.place, u.tail, u.next = place, append(append(u.tail[:0], place.Tail...), suffix...), 0
	u.shared = len(u.tail)
}

// turnTo orders the next pairs by a row. An update that several shards share needs that, since no shard can count the others' pairs.
func (u *update) turnTo(round byte, row block.Place) {
	u.tail, u.next = row.AppendKey(append(u.tail[:u.shared], round)), 0
}

// readColumns returns the columns of a side that its join's output or ON reads.
func readColumns(o Operator, side int) []string {
	names := o.Output.Names()
	if o.Join.On != nil {
		names = append(names, o.Join.On.Columns...)
	}
	return slices.DeleteFunc(names, func(name string) bool { return isJoinColumn(name) || o.Sides[side].Index(name) < 0 })
}

func isJoinColumn(name string) bool {
	return slices.Contains([]string{plan.Change, plan.Pair, plan.Emission, plan.WindowStart, plan.WindowEnd}, name)
}

func newPairs(o Operator, sides []types.Schema) (p pairs, err error) {
	p.schema, p.outputs = slices.Clone(o.Output), len(o.Output)
	p.changes, p.identified, p.marked = p.schema.Index(plan.Change) >= 0, p.schema.Index(plan.Pair) >= 0, p.schema.Index(plan.Emission) >= 0
	for side, schema := range sides {
		for _, column := range schema.Pick(readColumns(o, side)) {
			if p.schema.Index(column.Name) < 0 {
				p.schema = append(p.schema, column)
			}
		}
	}
	for _, column := range p.schema {
		from := sideColumn{side: none}
		for side, schema := range sides {
			if i := schema.Index(column.Name); i >= 0 && !isJoinColumn(column.Name) {
				from = sideColumn{side, i}
			}
		}
		p.from = append(p.from, from)
	}
	if o.Join.On != nil {
		o.Input = p.schema
		p.on, err = kernel.NewCondition(o.Context, *o.Join.On)
	}
	return p, err
}

// add notes a candidate. If the pairs are identified, the caller first appends its identity to p.ids.
func (p *pairs) add(u *update, rows [2]int32, change int32) {
	if p.on != nil && change < plan.Removes && rows[0] != none && rows[1] != none {
		p.tested = append(p.tested, int32(len(p.candidates)))
	}
	p.candidates = append(p.candidates, candidate{rows, u.place.Time, u.place.Origin, u.place.Position, change, int32(u.shared)})
	p.tails.Bytes = block.AppendIntKey(append(p.tails.Bytes, u.tail...), u.next)
	p.tails.Cut()
	u.next++
	if p.identified {
		p.ids.Cut()
	}
}

// needsPad reports whether to add a padded candidate for an outer row whose candidates began at first.
func (p *pairs) needsPad(first int) bool {
	if len(p.candidates) > first && p.on != nil {
		p.pads = append(p.pads, pad{first, len(p.candidates)})
		return true
	}
	return len(p.candidates) == first
}

func (p *pairs) full() bool { return len(p.candidates) >= block.Rows }

// settle turns the candidates into rows. bounds gives the window of a result's time, if the schema needs that.
func (p *pairs) settle(bounds func(time int64) (start, end int64), out kernel.Output) {
	if len(p.candidates) == 0 {
		return
	}
	b := p.build(bounds)
	dropped := p.judge(b, out)
	for i, c := range p.candidates {
		for side, matched := range p.matched {
			if matched != nil && c.rows[0] != none && c.rows[1] != none && (dropped == nil || !dropped[i]) {
				matched[c.rows[side]] = true
			}
		}
	}
	p.candidates = p.candidates[:0]
	p.tested = p.tested[:0]
	p.pads = p.pads[:0]
	b = b.With(b.Columns[:p.outputs])
	if dropped != nil {
		b = b.Keep(func(row int) bool { return !dropped[row] })
	}
	if b.Len() > 0 {
		p.settled, p.settledRows = append(p.settled, b), p.settledRows+b.Len()
	}
}

// flush hands on the settled rows, if there are at least so many.
func (p *pairs) flush(least int, out kernel.Output) {
	if p.settledRows >= max(least, 1) {
		out.Rows(block.Concat(p.settled))
		p.settled, p.settledRows = nil, 0
	}
}

func (p *pairs) build(bounds func(time int64) (start, end int64)) *block.Block {
	n := len(p.candidates)
	b := &block.Block{Time: make([]int64, n), Origin: make([]int64, n), Position: make([]int64, n), Tail: p.tails.Strings()}
	rows := [2][]int32{make([]int32, n), make([]int32, n)}
	for i, c := range p.candidates {
		b.Time[i], b.Origin[i], b.Position[i], rows[0][i], rows[1][i] = c.time, c.origin, c.position, c.rows[0], c.rows[1]
	}
	for i, from := range p.from {
		switch name := p.schema[i].Name; {
		case from.side != none:
			b.Columns = append(b.Columns, takePadded(p.sides[from.side].Columns[from.column], rows[from.side]))
		case name == plan.Pair:
			b.Columns = append(b.Columns, block.Of(p.ids.Strings()...))
		default:
			b.Columns = append(b.Columns, p.numbers(name, bounds))
		}
	}
	return b
}

// numbers returns one of the join's own LONG columns.
func (p *pairs) numbers(name string, bounds func(time int64) (start, end int64)) *block.Vector {
	values := make([]int64, len(p.candidates))
	for i, c := range p.candidates {
		switch {
		case name == plan.Change:
			values[i] = int64(c.change)
		case name == plan.Emission:
			values[i] = int64(c.shared)
		case i > 0 && c.time == p.candidates[i-1].time:
			values[i] = values[i-1]
		case name == plan.WindowStart:
			values[i], _ = bounds(c.time)
		default:
			_, values[i] = bounds(c.time)
		}
	}
	return block.Of(values...)
}

// takePadded is Take for rows of which some may be none, and then NULL.
func takePadded(v *block.Vector, rows []int32) *block.Vector {
	if !slices.Contains(rows, none) {
		return v.Take(rows)
	}
	taken := block.NewVector(v.Class, len(rows))
	for i, row := range rows {
		if row == none {
			taken.SetNull(i, true)
		} else {
			taken.Set(i, v, int(row))
		}
	}
	return taken
}

// judge returns which candidates ON drops, with the pads of the rows that it matches; nil if it decides none.
func (p *pairs) judge(b *block.Block, out kernel.Output) (dropped []bool) {
	if len(p.tested) == 0 {
		return nil
	}
	dropped = make([]bool, b.Len())
	if len(p.tested) < b.Len() {
		b = b.Take(p.tested)
	}
	holds := p.on(b, out)
	for i, candidate := range p.tested {
		dropped[candidate] = !holds.IsTrue(i)
	}
	for _, pad := range p.pads {
		dropped[pad.candidate] = slices.Contains(dropped[pad.first:pad.candidate], false)
	}
	return dropped
}

// hasNull reports whether a row is NULL in any of the columns, and so matches nothing.
func hasNull(b *block.Block, columns []int, row int) bool {
	for _, column := range columns {
		if b.Columns[column].IsNull(row) {
			return true
		}
	}
	return false
}
