package host

import (
	"github.com/apache/beam/sdks/v2/go/pkg/beam"

	"github.com/beamcql/beamcql/internal/data/block"
)

func init() {
	beam.RegisterFunction(restamp)
	beam.RegisterFunction(awaitRows)
}

// BehindWatermark stamps bounded blocks with their rows' times, and keeps the watermark before those until all have come.
// After a shuffle it has passed them, and a window further down would take the rows for late.
func BehindWatermark(s beam.Scope, rows beam.PCollection) beam.PCollection {
	stamped, nothing := beam.ParDo2(s, restamp, rows)
	return beam.Flatten(s, stamped, beam.ParDo(s, awaitRows, beam.Impulse(s), beam.SideInput{Input: nothing}))
}

func restamp(b *block.Block, emit EmitRows, _ func(int)) { emit(beam.EventTime(b.Earliest()), b) }

// awaitRows emits nothing. Its impulse holds the watermark for as long as it waits for its side input.
func awaitRows([]byte, func(*int) bool, func(*block.Block)) {}
