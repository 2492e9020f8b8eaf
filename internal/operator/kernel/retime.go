package kernel

import (
	"slices"
	"time"

	"github.com/beamcql/beamcql/internal/data/block"
)

// NewRetime returns the kernel of a plan.Retime.
func NewRetime(operator int) Map {
	return func(b *block.Block, out Output) {
		b = b.AtWatermark().Unmarked()
		// Only its time tells a window's result from that of the next window.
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
