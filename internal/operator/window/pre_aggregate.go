package window

import (
	"github.com/beamcql/beamcql/internal/data/block"
	"github.com/beamcql/beamcql/internal/data/types"
	"github.com/beamcql/beamcql/internal/expr/agg"
	"github.com/beamcql/beamcql/internal/operator/state"
	"github.com/beamcql/beamcql/internal/plan"
)

// PreAggregate is the first phase of an aggregate. On the worker that has them, it folds the rows of each group and
// stretch of time into one partial result, so that a hot key costs the shuffle no more than any other.
// Its groups' keys are the stretch's key followed by the values of GROUP BY.
type PreAggregate struct {
	state.Groups
	groupBy    []int
	passes     func(b *block.Block, row int) bool
	groupOfRow []int32
	key        []byte
}

// A Stretch function finds the rows of b, from start up to end, that are in one stretch of time. It appends that
// stretch's key to dst, or nothing if the rows count nowhere.
type Stretch func(dst []byte, b *block.Block, start int) (key []byte, end int)

// NewPreAggregate returns the first phase of an aggregate, whose calls must have passed agg.CheckWorker.
func NewPreAggregate(input types.Schema, a plan.Aggregate) PreAggregate {
	return PreAggregate{
		Groups: state.Groups{Set: agg.NewSet(a.Calls, input, agg.Never)}, groupBy: input.Indexes(a.GroupBy), passes: Passes(a, input),
	}
}

// AddBlock aggregates a block, and reports whether so many groups are held that it is time to flush them.
func (p *PreAggregate) AddBlock(b *block.Block, stretch Stretch) (full bool) {
	const mostGroups = 1 << 15 // so that the table stays in the processor's cache
	p.groupOfRow = block.Resized(p.groupOfRow, b.Len())
	for row := 0; row < b.Len(); {
		var end int
		p.key, end = stretch(p.key[:0], b, row)
		for prefix := len(p.key); row < end; row++ {
			p.groupOfRow[row] = state.None
			if prefix > 0 && p.passes(b, row) {
				p.key = b.AppendKeys(p.key[:prefix], p.groupBy, row)
				p.groupOfRow[row] = p.Find(p.key)
			}
		}
	}
	p.Bind(b)
	p.AddAll(p.groupOfRow)
	return len(p.Keys) >= mostGroups
}
