package driver

import (
	"github.com/beamcql/beamcql/internal/data/block"
	"github.com/beamcql/beamcql/internal/operator/kernel"
)

// An operator with Spec.OnArrival processes rows as they come. Its kernel still needs them in the order of their
// places, and the places of its results must ascend. So each row is moved to the newest time that its shard has seen,
// unless its own is later. Rows that come in order keep their times, and give the results that they would after
// waiting.

// Progress is how far time has come for a shard that takes rows on arrival.
type Progress struct {
	// Watermark is the last that the shard knows of, or block.NoTime. No row is moved to before it.
	Watermark int64
	// Horizon is the latest believable time. A row that is dated after it does not move the shard's time on.
	Horizon int64
}

// arrivalTimes returns for each row the newest believable time of its origin's rows up to it, but none before least.
func arrivalTimes(rows *block.Block, least, horizon int64) []int64 {
	times, newest := make([]int64, rows.Len()), map[int64]int64{}
	origin, now := rows.Origin[0], least
	for row, time := range rows.Time {
		if rows.Origin[row] != origin {
			newest[origin], origin = now, rows.Origin[row]
			now = least
			if earlier, seen := newest[origin]; seen {
				now = earlier
			}
		}
		if time > horizon {
			time = 0 // as a row without a clock has
		}
		now = max(now, time)
		times[row] = now
	}
	return times
}

// renumbered returns the changes of a changelog sorted, and numbered so that they keep that order, and those of one
// cause stay together, even if they are all moved to one time.
func renumbered(changes *block.Block, operator int) *block.Block {
	sorted := changes.Take(changes.Order())
	var cause block.Place
	var number int64
	for row := range sorted.Len() {
		place := sorted.Place(row)
		place.Tail = ""
		if place != cause {
			cause = place
			number++
		}
		sorted.Origin[row], sorted.Position[row] = block.Origin(block.Release, operator, 0), number
	}
	return sorted
}

// Expire applies the TTL of an operator that takes rows on arrival: it frees the state that no row from the watermark
// on can use. The rows' own times cannot decide that, since one partition may be read far ahead of another.
func (b *Buffer) Expire(watermark int64) {
	if k, ok := b.kernel.(kernel.Expiring); ok && k.Expire(watermark) {
		b.swept = true
	}
}
