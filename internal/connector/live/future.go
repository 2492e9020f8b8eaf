package live

import (
	"fmt"
	"time"

	"github.com/beamcql/beamcql/internal/data/block"
	"github.com/beamcql/beamcql/internal/data/chrono"
)

// A row is an outlier if it is dated far ahead of both the clock and the rows before it in its partition. It moves no
// watermark, or one wrong date would make every later row late. A long enough run of outliers is believed, since a
// feed's times may really be in the future.

// farAhead is how far a row's time must be ahead for the row to be an outlier.
const farAhead = 15 * time.Minute

const (
	// futureGap takes the place of farAhead between the rows of a partition whose times are all in the future.
	futureGap = 24 * time.Hour
	// A run is believed at shortRun outliers, unless the partition has had believable times: then it takes longRun.
	shortRun, longRun = 2, 1000
)

// outliers is the run of outliers with which a partition's rows so far end.
type outliers struct {
	count            int
	position         int64 // of the first
	earliest, latest int64
}

// horizonAt returns the latest time that is not far ahead of the clock.
func horizonAt(now time.Time) int64 { return now.Add(farAhead).UnixMilli() }

// Horizon returns the latest time that is far ahead of neither the clock nor a watermark, which may be block.NoTime.
// It is for operators, which do not know a row's partition.
func Horizon(watermark int64) int64 {
	horizon := horizonAt(time.Now())
	if watermark > horizon {
		return watermark + futureGap.Milliseconds()
	}
	return horizon
}

// isOutlier reports whether a time after the horizon is also far ahead of the partition's rows.
func (p *partition) isOutlier(t, horizon int64) bool {
	if p.newest > horizon {
		return t > p.newest+futureGap.Milliseconds()
	}
	return p.newest == block.NoTime || t > p.newest+farAhead.Milliseconds()
}

// addOutlier takes a row that is an outlier. If that makes the run believable, the partition's time moves to its earliest row.
func (r *Reader) addOutlier(p *partition, t, position, horizon int64) {
	run := &p.outliers
	if run.count == 0 {
		*run = outliers{position: position, earliest: t, latest: t}
	}
	run.count++
	run.earliest, run.latest = min(run.earliest, t), max(run.latest, t)
	needed := shortRun
	if p.newest != block.NoTime && p.newest <= horizon {
		needed = longRun
		r.warnOfOutlier(t)
	}
	if run.count < needed {
		return
	}
	p.newest = run.earliest
	p.keepFrom(run.position, run.latest)
	*run = outliers{}
	if !p.isOutlier(t, horizon) {
		p.newest = max(p.newest, t)
	}
}

// endOutliers ends a run at a row that is no outlier.
func (r *Reader) endOutliers(p *partition) {
	r.warnOfOutlier(p.outliers.latest)
	p.outliers = outliers{}
}

// warnOfOutlier speaks once for each reader, at once and again in the job's summary.
func (r *Reader) warnOfOutlier(t int64) {
	if r.warnedOfOutlier {
		return
	}
	r.warnedOfOutlier = true
	zone, _ := chrono.LoadZone(r.context.Settings.Zone) // the analyzer has checked it
	text := fmt.Sprintf("a row is dated %s, far in the future; such rows wait for their own windows, and do not move the watermark",
		chrono.AppendTimestamp(nil, t, zone))
	r.spec.Notice(text)
	r.spec.Warn(text)
}

// heldFor returns how far past the horizon an outlier may be dated and still keep its partition's position from being
// committed until its window closes. One that is further ahead would make every restart read everything since.
func (p *partition) heldFor() int64 {
	if p.Unordered { // its broker takes back what stays unacknowledged for long
		return farAhead.Milliseconds()
	}
	return futureGap.Milliseconds()
}

// Believable returns the checkpoint without the times that a single wrong date may have put far ahead of the clock, as
// it could before outliers were told apart. changed reports whether there were any.
func (c Checkpoint) Believable(now time.Time) (believable Checkpoint, changed bool) {
	believable = Checkpoint{}
	for id, p := range c {
		if p.isAhead(now) && !p.Future {
			changed = true
			p.Newest = block.NoTime
			if p.Floor > horizonAt(now) {
				p.Floor = block.NoTime
			}
		}
		believable[id] = p
	}
	return believable, changed
}

func (p Position) isAhead(now time.Time) bool { return max(p.Floor, p.Newest) > horizonAt(now) }
