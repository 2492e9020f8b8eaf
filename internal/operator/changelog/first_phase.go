package changelog

import (
	"github.com/beamcql/beamcql/internal/data/block"
	"github.com/beamcql/beamcql/internal/data/types"
	"github.com/beamcql/beamcql/internal/expr/agg"
	"github.com/beamcql/beamcql/internal/operator/kernel"
	"github.com/beamcql/beamcql/internal/operator/window"
	"github.com/beamcql/beamcql/internal/plan"
)

// PartialSchema is that of the output of FirstPhase: a group's key, and its aggregates' state.
var PartialSchema = types.Schema{{Name: "key", Type: types.Bytes.Type()}, {Name: "state", Type: types.Bytes.Type()}}

// FirstPhase is the first phase of an Aggregate that updates, and whose input does not retract.
type FirstPhase struct {
	mode   kernel.Updating
	groups window.PreAggregate
}

// NewFirstPhase returns the first phase of an aggregate.
func NewFirstPhase(c kernel.Context, aggregate plan.Aggregate, mode kernel.Updating) (*FirstPhase, error) {
	if err := agg.CheckWorker(aggregate.Calls, c.Input); err != nil {
		return nil, err
	}
	return &FirstPhase{mode: mode, groups: window.NewPreAggregate(c.Input, aggregate)}, nil
}

// Add aggregates a block, and reports whether so many groups are held that it is time to Flush.
func (p *FirstPhase) Add(b *block.Block) (full bool) { return p.groups.AddBlock(b, p.nextBatch) }

// nextBatch is the window.Stretch of a mini-batch, or of the whole input. Its key is its last millisecond.
func (p *FirstPhase) nextBatch(dst []byte, b *block.Block, start int) (key []byte, end int) {
	batchEnd := func(row int) int64 { return p.mode.BatchEnd(b.Time[row] + b.LatenessOf(row)) }
	last := batchEnd(start)
	for end = start + 1; end < b.Len() && batchEnd(end) == last; {
		end++
	}
	return block.AppendIntKey(dst, last), end
}

// Flush returns a row for each group, at the end of its batch, and forgets them.
func (p *FirstPhase) Flush() *block.Block {
	defer p.groups.Clear()
	b := block.New(PartialSchema)
	b.Resize(len(p.groups.Keys))
	var states block.Texts
	for id, key := range p.groups.Keys {
		b.Time[id], b.Columns[0].Strings[id] = block.ReadIntKey(key)
		states.Bytes = p.groups.Save(states.Bytes, int32(id))
		states.Cut()
	}
	b.Columns[1].Strings = states.Strings()
	return b
}
