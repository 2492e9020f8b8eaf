package analyze

import (
	"github.com/beamcql/beamcql/cql/internal/lower"
	"github.com/beamcql/beamcql/internal/data/chrono"
	"github.com/beamcql/beamcql/internal/data/types"
	"github.com/beamcql/beamcql/internal/diag"
	"github.com/beamcql/beamcql/internal/expr/function"
	"github.com/beamcql/beamcql/internal/expr/tree"
	"github.com/beamcql/beamcql/internal/plan"
)

// A row's time is an instant, unless it comes from a zoneless timestamp. Then it is that wall-clock time, counted as if
// it were in UTC, so that it keeps its order and its distances even in an hour that the script's zone skips.

// asTimestamp returns a row's time, or a bound of its window, as the kind of timestamp that it came from.
func asTimestamp(rowTime *tree.Expr, isWallTime bool) *tree.Expr {
	if isWallTime {
		return lower.Must(function.RowTimeAsWall, rowTime)
	}
	return rowTime
}

// hasWallTime reports whether the times of a relation's rows are wall-clock times.
func (r *relation) hasWallTime() bool {
	for n := r.sources()[0].node; n != nil; n = n.inputs[0] {
		switch body := n.op.Body.(type) {
		case *plan.Input:
			return body.WallTime
		case *plan.Retime:
			return false
		default:
		}
		if len(n.inputs) == 0 || n.mayGrow() { // the inserts into a stream may yet change, or form a cycle
			return false
		}
	}
	return false
}

// inUTC reports whether the script's clock shows UTC, so that a wall-clock time has the number of its instant.
func (a *analyzer) inUTC() bool {
	zone, err := chrono.LoadZone(a.settings.Zone)
	return err != nil || zone.Fixed() && zone.Local(0) == 0
}

// sqlCalendar returns the calendar of TUMBLE, HOP or CUMULATE over a time attribute of some type.
func (a *analyzer) sqlCalendar(w plan.Window, attribute types.Type) plan.Calendar {
	switch {
	case !a.rules.IsSQL() || a.inUTC() || w.Measure != plan.ByTime:
		return plan.LocalDays
	case attribute.Kind.IsZoneless():
		return plan.WallClock
	}
	return plan.LocalClock
}

// windowBounds are window_start, window_end and window_time.
type windowBounds struct{ start, end, time *tree.Expr }

// sqlBounds returns the bounds of a window over a time attribute of some type. In the sql dialect the start and the end
// are zoneless, and the time is zoneless if the attribute is.
func (a *analyzer) sqlBounds(w plan.Window, attribute types.Type) windowBounds {
	if !a.rules.IsSQL() {
		return windowBounds{windowStart, windowEnd, windowTime}
	}
	isWallTime := attribute.Kind.IsZoneless()
	bounds := windowBounds{asTimestamp(windowStart, true), asTimestamp(windowEnd, true), asTimestamp(windowTime, isWallTime)}
	switch {
	case w.Calendar == plan.LocalClock:
		bounds.time = lower.Must(function.LatestInstant, windowTime)
	case !isWallTime && !a.inUTC(): // a session, whose bounds are instants
		bounds.start, bounds.end = lower.Must("todatetime", windowStart), lower.Must("todatetime", windowEnd)
	}
	return bounds
}

// settleCalendars gives the windows over wall-clock times their calendar, and refuses an operator that would compare
// such times with instants. order has each node after its inputs.
func (a *analyzer) settleCalendars(order []*node) {
	if a.inUTC() {
		return
	}
	const instants, wallTimes = 1, 2
	times := map[*node]int{} // which of the two the rows of a node may have
	for _, n := range order {
		for _, input := range n.inputs {
			times[n] |= times[input]
		}
		var windows []*plan.Window
		switch body := n.op.Body.(type) {
		case *plan.Input:
			if body.WallTime {
				times[n] = wallTimes
			} else if body.Time != nil {
				times[n] = instants
			}
		case *plan.Retime:
			times[n] = instants
		case *plan.Aggregate:
			windows = []*plan.Window{&body.Window}
		case *plan.Previous:
			windows = []*plan.Window{&body.Window}
		case *plan.Join:
			for i := range body.Sides {
				windows = append(windows, &body.Sides[i].Window)
			}
		default:
		}
		for _, w := range windows {
			switch {
			case w.Measure != plan.ByTime && w.Measure != plan.BySession:
			case times[n] == instants|wallTimes:
				a.Report(diag.TypeMismatch, n.at, "declare both columns TIMESTAMP_LTZ or both TIMESTAMP, or use the zone UTC",
					"this would compare the time of a TIMESTAMP, which has no zone, with that of a TIMESTAMP_LTZ")
				return
			case times[n] == wallTimes && w.Periodic():
				w.Calendar = plan.WallClock
			}
		}
	}
}
