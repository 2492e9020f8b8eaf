package window

import (
	"github.com/beamcql/beamcql/internal/data/block"
	"github.com/beamcql/beamcql/internal/operator/kernel"
)

// relaying hands on rows as it gets them, which is in the stream's order. A late one goes on at once, since it harms no result.
type relaying struct {
	untimed
	unflushed
}

func (relaying) Process(inputs []*block.Block, out kernel.Output) { out.Rows(inputs[0]) }
func (relaying) Save() []*block.Block                             { return nil }
func (relaying) Restore([]*block.Block)                           {}
