package stateless

import (
	"slices"
	"time"

	"github.com/beamcql/beamcql/internal/data/block"
	"github.com/beamcql/beamcql/internal/operator/kernel"
)

// NewRetime returns the kernel of a plan.Retime.
func NewRetime(operator int) kernel.Map {
	return func(b *block.Block, out kernel.Output) {
		b = b.AtWatermark().Unmarked()
		// The results of two windows may differ only in their times. Those are about to be replaced, so they go into
		// the tails.
		if slices.ContainsFunc(b.Origin, func(origin int64) bool {
			phase, _, _ := block.Place{Origin: origin}.Source()
			return phase != block.Arrival
		}) {
			b = b.ExtendTails(operator, func(dst []byte, row int) []byte { return block.AppendIntKey(dst, b.Time[row]) })
		}
		timed, now := *b, time.Now().UnixMilli()
		timed.Time = make([]int64, b.Len())
		for row, own := range b.Time {
			timed.Time[row] = max(own, now)
		}
		out.Rows(&timed)
	}
}
