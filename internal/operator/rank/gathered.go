package rank

import (
	"github.com/beamcql/beamcql/internal/data/block"
	"github.com/beamcql/beamcql/internal/operator/kernel"
	"github.com/beamcql/beamcql/internal/plan"
)

// gathered is a Rank whose emissions come from several shards. It holds rows only from Process to Advance.
type gathered struct {
	kernel.Unflushed
	ranker *Ranker
	thin   Thinner
	held   []*block.Block
}

// NewGathered returns the ordered kernel of a Rank whose emissions come from several shards.
func NewGathered(o kernel.Spec, r *plan.Rank) kernel.Ordered {
	return &gathered{ranker: NewRanker(o.Context, *r), thin: NewThinner(o)}
}

func (k *gathered) Process(inputs []*block.Block, _ kernel.Output) {
	k.held = append(k.held, k.thin(inputs[0]))
}

func (k *gathered) Advance(_ int64, out kernel.Output) {
	if k.held != nil {
		k.ranker.Finish(block.Concat(k.held), out)
	}
	k.held = nil
}

func (*gathered) Due() int64             { return kernel.EndOfTime }
func (*gathered) Save() []*block.Block   { return nil }
func (*gathered) Restore([]*block.Block) {}
