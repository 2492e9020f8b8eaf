package join

import (
	"slices"

	"github.com/beamcql/beamcql/internal/data/block"
	"github.com/beamcql/beamcql/internal/operator/changelog"
	"github.com/beamcql/beamcql/internal/operator/kernel"
	"github.com/beamcql/beamcql/internal/operator/stateless"
)

// changelogPairs tests and builds the pairs of a regular join, a vector at a time. A pair is a row number in each of
// two blocks.
//
// It is separate from pairs, where each candidate becomes at most one row and ON only filters those rows. Here ON comes
// first: it changes both rows' stored numbers of matches, and those decide which padded rows to insert or retract.
type changelogPairs struct {
	sides          [2]*block.Block
	keys           [2][]int
	outer          [2]bool
	suffixes       []string // by side: what its rows' changes add to their tails
	output, tested []sideColumn
	on             stateless.Condition

	candidates, logged [2][]int32
	log                changelog.Log
	key                []byte
}

func newChangelogPairs(o spec) (p changelogPairs, err error) {
	for i, side := range o.Join.Sides {
		p.keys[i] = o.Sides[i].Indexes(side.Keys)
		p.outer[i] = side.Outer
		p.suffixes = append(p.suffixes, kernel.Ordinal(o.ID)+kernel.Ordinal(i))
	}
	p.output = locate(o.Output, o.Sides)
	if o.Join.On != nil {
		o.Input = slices.Concat(o.Sides...).Pick(o.Join.On.Columns)
		p.tested = locate(o.Input, o.Sides)
		p.on, err = stateless.NewCondition(o.Context, *o.Join.On)
	}
	return p, err
}

func appendPair(to *[2][]int32, rows [2]int32) {
	to[0], to[1] = append(to[0], rows[0]), append(to[1], rows[1])
}

// judge returns whether each candidate meets ON.
func (p *changelogPairs) judge(out kernel.Output) (passes func(candidate int) bool) {
	if p.on == nil || len(p.candidates[0]) == 0 {
		return func(int) bool { return true }
	}
	return p.on(p.sides[0].Select(nil).Take(p.candidates[0]).With(gather(p.tested, p.sides, p.candidates)), out).IsTrue
}

// flush emits the log, and forgets the candidates.
func (p *changelogPairs) flush(out kernel.Output) {
	if p.log.Len() > 0 {
		out.Rows(p.log.Take(gather(p.output, p.sides, p.logged)))
	}
	for side := range 2 {
		p.candidates[side], p.logged[side] = p.candidates[side][:0], p.logged[side][:0]
	}
}
