package window

import (
	"github.com/beamcql/beamcql/internal/data/block"
	"github.com/beamcql/beamcql/internal/data/chrono"
	"github.com/beamcql/beamcql/internal/plan"
)

// Calendar numbers the batches of a periodic window. Batch 0 starts at the epoch.
type Calendar struct {
	window      plan.Window
	size, every int64
	// zone is set if the batches follow local days. size then counts days, and so does every unless steps is set.
	zone  *chrono.Zone
	clock *chrono.Zone // set if the batches are those of this zone's wall clock
	// steps is set for cumulative batches within local days whose step is not whole days. It is how many batch numbers
	// are reserved for each period of size days. Most periods leave some unused, since a day can be longer than 24
	// hours.
	steps int64
	// pane caches the last answer of Batches, with the stretch of time for which it holds.
	pane struct{ start, length, first, last int64 }
}

// NewCalendar returns the calendar of a periodic window in a time zone.
func NewCalendar(w plan.Window, zoneName string) (Calendar, error) {
	c := Calendar{window: w, size: w.Size, every: w.Every}
	switch {
	case w.Calendar == plan.LocalClock:
		var err error
		c.clock, err = chrono.LoadZone(zoneName)
		return c, err
	case w.Calendar == plan.WallClock, w.Measure != plan.ByTime || c.size%chrono.MillisPerDay != 0 || w.Inherited:
		return c, nil
	case c.every%chrono.MillisPerDay == 0:
		c.every /= chrono.MillisPerDay
	case w.Cumulative:
		c.steps = (c.size+chrono.MillisPerDay)/c.every + 1
	default:
		return c, nil
	}
	var err error
	c.size /= chrono.MillisPerDay
	c.zone, err = chrono.LoadZone(zoneName)
	return c, err
}

// Batches returns the batches that hold a time. There are none if first > last.
// It is called for every row, and must stay small enough to be inlined.
func (c *Calendar) Batches(time int64) (first, last int64) {
	if uint64(time-c.pane.start) >= uint64(c.pane.length) {
		c.enterPane(time)
	}
	return c.pane.first, c.pane.last
}

// enterPane fills the cache for a time, so that the times near it need no division.
func (c *Calendar) enterPane(time int64) {
	local := c.local(time)
	c.pane.start, c.pane.length = time, 1
	c.pane.first, c.pane.last = c.findBatches(local)
	if c.window.Measure != plan.ByTime || c.zone != nil || c.size%c.every != 0 {
		return
	}
	offset := local - time
	start := chrono.FloorDiv(local-c.window.Offset, c.every)*c.every + c.window.Offset - offset
	end := start + c.every
	if c.clock != nil { // cache no more than an hour either way, and only if the clocks do not change in that time
		const hour = 3_600_000
		start, end = max(start, time-hour), min(end, time+hour)
		if c.local(start)-start != offset || c.local(end-1)-(end-1) != offset {
			return
		}
	}
	c.pane.start, c.pane.length = start, end-start
}

// local returns a time as the batches count it.
func (c *Calendar) local(time int64) int64 {
	if c.clock == nil {
		return time
	}
	return c.clock.Local(time)
}

func (c *Calendar) findBatches(time int64) (first, last int64) {
	if c.window.Measure == plan.Unbounded {
		return 0, 0
	}
	time -= c.window.Offset
	if c.zone != nil && c.steps == 0 {
		time = c.day(time)
	}
	last = chrono.FloorDiv(time, c.every)
	switch {
	case c.steps > 0:
		run := chrono.FloorDiv(c.day(time), c.size)
		start, end := c.days(run)
		first = run*c.steps + (time-start)/c.every
		last = run*c.steps + (end-1-start)/c.every
	case c.size == c.every:
		return last, last
	case c.window.Cumulative:
		first, last = last, (chrono.FloorDiv(time, c.size)+1)*(c.size/c.every)-1
	default:
		first = chrono.FloorDiv(time-c.size, c.every) + 1
	}
	if c.window.Assigned {
		return first, first
	}
	return first, last
}

// day returns the local date of a time. Where clocks go back across midnight, the repeated time counts in the new day.
func (c *Calendar) day(time int64) int64 {
	date := c.zone.Date(time)
	if time >= c.zone.Midnight(date+1) {
		date++
	}
	return date
}

// Bounds returns a batch's first instant and the one after its last.
func (c *Calendar) Bounds(batch int64) (start, end int64) {
	start, end = c.shownBounds(batch)
	if c.clock == nil {
		return start, end
	}
	return c.clock.Instant(start), c.clock.Latest(end-1) + 1
}

// shownBounds returns the bounds that a batch's results show, which under a local clock are wall-clock times.
func (c *Calendar) shownBounds(batch int64) (start, end int64) {
	if c.steps > 0 {
		run := chrono.FloorDiv(batch, c.steps)
		start, end = c.days(run)
		return start + c.window.Offset, min(end, start+(batch-run*c.steps+1)*c.every) + c.window.Offset
	}
	start = batch * c.every
	end = batch*c.every + c.size
	if c.window.Cumulative {
		start, end = chrono.FloorDiv(start, c.size)*c.size, start+c.every
	}
	if c.zone != nil {
		start, end = c.zone.Midnight(start), c.zone.Midnight(end)
	}
	return start + c.window.Offset, end + c.window.Offset
}

// days returns the bounds of a run of size local days.
func (c *Calendar) days(run int64) (start, end int64) {
	return c.zone.Midnight(run * c.size), c.zone.Midnight((run + 1) * c.size)
}

// Emission returns the place and bounds of the results that an operator gives for a batch. Those of an unbounded batch
// take the time latest, that of the input's last row, unless they are undated.
func (c *Calendar) Emission(operator int, batch, latest int64, undated bool) Emission {
	if c.window.Measure == plan.Unbounded {
		if undated {
			latest = 0
		}
		return Emission{Place: block.Place{Time: latest, Origin: block.Origin(block.Flush, operator, 0)}}
	}
	_, release := c.Bounds(batch)
	start, end := c.shownBounds(batch)
	return Emission{block.Place{Time: release - 1, Origin: block.Origin(block.Release, operator, 0)}, start, end}
}
