package join

import (
	"slices"

	"github.com/beamcql/beamcql/internal/data/block"
	"github.com/beamcql/beamcql/internal/data/types"
	"github.com/beamcql/beamcql/internal/operator/kernel"
	"github.com/beamcql/beamcql/internal/operator/state"
	"github.com/beamcql/beamcql/internal/operator/stateless"
	"github.com/beamcql/beamcql/internal/plan"
)

// pairs builds the rows that a join of windows emits. add only records a candidate by its rows' numbers. settle then
// copies the columns of many candidates and tests ON, a vector at a time. The rows must not change in between.
type pairs struct {
	// sides hold the rows, in the schemas that newPairs was given.
	sides [2]*block.Block
	// matched, where it is not nil, is set for each row of that side that is in a pair.
	matched [2][]bool

	schema                      types.Schema // the output columns, and then those that only ON reads
	outputs                     int
	from                        []sideColumn // by column of schema
	on                          stateless.Condition
	changes, identified, marked bool // whether the schema has plan.Change, plan.Pair and plan.Emission

	candidates []candidate
	tested     []int32 // the candidates that ON decides
	pads       []pad
	tails, ids block.Texts

	// settled has the finished rows. They wait, so that no emission is split across blocks.
	settled     []*block.Block
	settledRows int
}

type candidate struct {
	rows                   [2]int32
	time, origin, position int64
	change, shared         int32
}

// pad is a candidate that pads an outer row. It is dropped if ON passes any of the row's real candidates, [first,
// candidate).
type pad struct{ first, candidate int }

// readColumns returns the columns of a side that its join's output or ON reads.
func readColumns(o spec, side int) []string {
	names := o.Output.Names()
	if o.Join.On != nil {
		names = append(names, o.Join.On.Columns...)
	}
	return slices.DeleteFunc(names, func(name string) bool { return isJoinColumn(name) || o.Sides[side].Index(name) < 0 })
}

func isJoinColumn(name string) bool {
	return slices.Contains([]string{plan.Change, plan.Pair, plan.Emission, plan.WindowStart, plan.WindowEnd}, name)
}

func newPairs(o spec, sides []types.Schema) (p pairs, err error) {
	p.schema, p.outputs = slices.Clone(o.Output), len(o.Output)
	p.changes, p.identified, p.marked = p.schema.Index(plan.Change) >= 0, p.schema.Index(plan.Pair) >= 0, p.schema.Index(plan.Emission) >= 0
	for side, schema := range sides {
		for _, column := range schema.Pick(readColumns(o, side)) {
			if p.schema.Index(column.Name) < 0 {
				p.schema = append(p.schema, column)
			}
		}
	}
	p.from = locate(p.schema, sides)
	if o.Join.On != nil {
		o.Input = p.schema
		p.on, err = stateless.NewCondition(o.Context, *o.Join.On)
	}
	return p, err
}

// add records a candidate. If pairs have identities, the caller must first append this one's to p.ids.
func (p *pairs) add(u *kernel.Placer, rows [2]int32, change int32) {
	if p.on != nil && change < plan.Removes && rows[0] != state.None && rows[1] != state.None {
		p.tested = append(p.tested, int32(len(p.candidates)))
	}
	p.candidates = append(p.candidates, candidate{rows, u.Place.Time, u.Place.Origin, u.Place.Position, change, int32(u.Shared)})
	p.tails.Bytes = block.AppendIntKey(append(p.tails.Bytes, u.Tail...), u.Next)
	p.tails.Cut()
	u.Next++
	if p.identified {
		p.ids.Cut()
	}
}

// needsPad reports whether to add a padded candidate for an outer row whose candidates start at first. That is so if it
// has none, or if ON may yet drop them all.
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
			if matched != nil && c.rows[0] != state.None && c.rows[1] != state.None && (dropped == nil || !dropped[i]) {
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

// flush emits the settled rows, if there are at least so many.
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
	b.Columns = gather(p.from, p.sides, rows)
	for i, from := range p.from {
		if name := p.schema[i].Name; from.side == state.None && name == plan.Pair {
			b.Columns[i] = block.Of(p.ids.Strings()...)
		} else if from.side == state.None {
			b.Columns[i] = p.numbers(name, bounds)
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

// judge tests ON, and marks the candidates to drop: those that fail, and the pads of rows that have a match. It returns
// nil if there is nothing to test.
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
