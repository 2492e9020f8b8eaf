package join

import (
	"math"

	"github.com/beamcql/beamcql/internal/data/block"
	"github.com/beamcql/beamcql/internal/operator/driver"
	"github.com/beamcql/beamcql/internal/operator/kernel"
	"github.com/beamcql/beamcql/internal/operator/window"
	"github.com/beamcql/beamcql/internal/plan"
)

// spec is the Spec of a Join, with its body.
type spec struct {
	kernel.Spec
	Join *plan.Join
}

// New returns the ordered kernel of a Join.
//
// A saved state does not say which kernel wrote it, so the choice for an existing plan must not change.
func New(s kernel.Spec, j *plan.Join) (kernel.Ordered, error) {
	switch o := (spec{s, j}); {
	case j.Regular:
		return newRegularJoin(o)
	case j.Batches():
		return newWaitingBatchJoin(o)
	case o.interval() != nil:
		return newIntervalJoin(o)
	default:
		return newJoining(o)
	}
}

// newWaitingBatchJoin returns a join of Batches whose rows wait in state until their batches close.
func newWaitingBatchJoin(o spec) (kernel.Ordered, error) {
	k, err := NewBatch(o.Spec, o.Join, window.OneByOne)
	if err != nil {
		return nil, err
	}
	return window.NewRowBatches(k.calendars[:], func(batch window.Bucket, sides [][]*block.Block, out kernel.Output) {
		shard := driver.Shard{Inputs: len(sides), Step: math.MaxInt, Latest: block.NoTime}
		for side, blocks := range sides {
			for _, b := range blocks {
				shard.Parts = append(shard.Parts, driver.HeldPart(side, b))
			}
		}
		k.Finish(batch, shard, out)
	}), nil
}
