// Package window holds the kernels of windows, their aggregates and their joins. They know nothing of Beam, and serve bounded and live input alike.
//
// Periodic windows, whose batches follow from a row's time alone, take rows in any order: see Periodic and BatchJoin.
// All others need their rows in the stream's order: see Ordered.
package window

import (
	"github.com/beamcql/beamcql/internal/block"
	"github.com/beamcql/beamcql/internal/chrono"
	"github.com/beamcql/beamcql/internal/plan"
)

// calendar numbers the batches of a periodic window. Batch 0 starts at the epoch.
type calendar struct {
	window      plan.Window
	size, every int64
	zone        *chrono.Zone // set if size and every count local days
}

func newCalendar(w plan.Window, zoneName string) (calendar, error) {
	c := calendar{window: w, size: w.Size, every: w.Every}
	if w.Measure != plan.ByTime || c.size%chrono.MillisPerDay != 0 || c.every%chrono.MillisPerDay != 0 {
		return c, nil
	}
	zone, err := chrono.LoadZone(zoneName)
	return calendar{w, c.size / chrono.MillisPerDay, c.every / chrono.MillisPerDay, zone}, err
}

// batches returns the batches that hold a time. There are none if first > last.
func (c *calendar) batches(time int64) (first, last int64) {
	if c.window.Measure == plan.Unbounded {
		return 0, 0
	}
	if c.zone != nil {
		time = c.day(time)
	}
	last = chrono.FloorDiv(time, c.every)
	if c.size == c.every {
		return last, last
	}
	first = chrono.FloorDiv(time-c.size, c.every) + 1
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
	start, end = batch*c.every, batch*c.every+c.size
	if c.zone != nil {
		return c.zone.Midnight(start), c.zone.Midnight(end)
	}
	return start, end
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
