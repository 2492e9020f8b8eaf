package build

import (
	"github.com/beamcql/beamcql/internal/data/block"
	"github.com/beamcql/beamcql/internal/operator/kernel"
)

// passThrough emits its rows unchanged, and so only serves to put them in order. It passes a late row on at once.
type passThrough struct {
	kernel.Untimed
	kernel.Unflushed
}

func (passThrough) Process(inputs []*block.Block, out kernel.Output) { out.Rows(inputs[0]) }
func (passThrough) TakeLate(b *block.Block, out kernel.Output)       { out.Rows(b) }
func (passThrough) Save() []*block.Block                             { return nil }
func (passThrough) Restore([]*block.Block)                           {}
