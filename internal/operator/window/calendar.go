// Package window holds the kernels of windows, their aggregates and their joins. They know nothing of Beam, and serve bounded and live input alike.
//
// Periodic windows, whose batches follow from a row's time alone, take rows in any order: see Periodic and BatchJoin.
// All others need their rows in the stream's order: see Ordered.
package window

import (
	"github.com/beamcql/beamcql/internal/data/block"
	"github.com/beamcql/beamcql/internal/data/chrono"
	"github.com/beamcql/beamcql/internal/plan"
)

// calendar numbers the batches of a periodic window. Batch 0 starts at the epoch.
type calendar struct {
	window      plan.Window
	size, every int64
	zone        *chrono.Zone // set if size counts local days; so does every, unless steps is set
	// steps is how many numbers each run of days has for cumulative batches that are less than whole days apart.
	// Some stay unused, since a day may be longer than usual.
	steps int64
	// pane is the last stretch of time that batches was asked about, if it knows where that starts and ends.
	pane struct{ start, length, first, last int64 }
}

func newCalendar(w plan.Window, zoneName string) (calendar, error) {
	c := calendar{window: w, size: w.Size, every: w.Every}
	switch {
	case w.Measure != plan.ByTime || c.size%chrono.MillisPerDay != 0 || w.Inherited:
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

// batches returns the batches that hold a time. There are none if first > last.
func (c *calendar) batches(time int64) (first, last int64) {
	if uint64(time-c.pane.start) >= uint64(c.pane.length) {
		c.enterPane(time)
	}
	return c.pane.first, c.pane.last
}

// enterPane spares the times that follow the divisions of findBatches.
func (c *calendar) enterPane(time int64) {
	c.pane.start, c.pane.length = time, 1
	c.pane.first, c.pane.last = c.findBatches(time)
	if c.window.Measure == plan.ByTime && c.zone == nil && c.size%c.every == 0 {
		c.pane.start = chrono.FloorDiv(time-c.window.Offset, c.every)*c.every + c.window.Offset
		c.pane.length = c.every
	}
}

func (c *calendar) findBatches(time int64) (first, last int64) {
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

// day is the local date, except where clocks went back across midnight: a day that has begun does not return.
func (c *calendar) day(time int64) int64 {
	date := c.zone.Date(time)
	if time >= c.zone.Midnight(date+1) {
		date++
	}
	return date
}

// bounds returns a batch's first instant and the one after its last.
func (c *calendar) bounds(batch int64) (start, end int64) {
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
func (c *calendar) days(run int64) (start, end int64) {
	return c.zone.Midnight(run * c.size), c.zone.Midnight((run + 1) * c.size)
}

// emission returns the emission of a batch by an operator. latest is the time of the input's last row.
func (c *calendar) emission(operator int, batch, latest int64, undated bool) emission {
	if c.window.Measure == plan.Unbounded {
		if undated {
			latest = 0
		}
		return emission{place: block.Place{Time: latest, Origin: block.Origin(block.Flush, operator, 0)}}
	}
	start, end := c.bounds(batch)
	return emission{block.Place{Time: end - 1, Origin: block.Origin(block.Release, operator, 0)}, start, end}
}
