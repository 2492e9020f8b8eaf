package window

import (
	"slices"

	"github.com/beamcql/beamcql/internal/data/block"
	"github.com/beamcql/beamcql/internal/operator/kernel"
)

// An operator that is OnArrival processes rows as they come. Its kernel still needs them in the order of their places,
// and the places of its results must ascend. So each row is moved to the newest time that its shard has seen, unless
// its own is later. Rows that come in order keep their times, and give the results that they would after waiting.

// Progress is how far time has come for a shard that takes rows on arrival.
type Progress struct {
	// Watermark is the last that the shard knows of, or block.NoTime. No row is moved to before it.
	Watermark int64
	// Horizon is the latest believable time. A row that is dated after it does not move the shard's time on.
	Horizon int64
}

// Apply processes rows of an input at once, and returns the entry to add to the bag. It is for an Operator that is OnArrival.
func (j *Journal) Apply(b *Buffer, o Operator, input int, rows *block.Block, p Progress, out kernel.Output) (entry []byte) {
	if o.Updating != nil && o.Updating.Retracts[input] {
		rows = renumbered(rows, o.ID)
	}
	times := arrivalTimes(rows, max(j.Through+1, p.Watermark), p.Horizon)
	latest := slices.Max(times)
	marked := *rows.Unmarked()
	for row, time := range times {
		if o.Updating != nil && o.Updating.Period > 0 { // rows that arrive together are one mini-batch
			time = latest
		}
		marked.MarkLate(row, time)
	}
	entry = j.Add(b, input, marked.AtWatermark(), out)
	j.Advance(b, latest, out)
	return entry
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

// expiring is a kernel whose state has a time to live.
type expiring interface {
	// expire frees the state that has been unchanged for its time to live at a given time.
	// It reports whether it has let go of rows of keys that remain, which can change later results.
	expire(now int64) (swept bool)
}

// Expire frees the state of an Operator that is OnArrival which no row from the watermark on can use. The rows' own
// times cannot tell that, since one partition may be read far ahead of another.
func (b *Buffer) Expire(watermark int64) {
	if k, ok := b.kernel.(expiring); ok && k.expire(watermark) {
		b.swept = true
	}
}

// ageOf returns the time from which the state of a row that is taken on arrival ages: its own, if that is believable.
func ageOf(b *block.Block, row int) int64 { return b.Time[row] - max(b.LatenessOf(row), 0) }
