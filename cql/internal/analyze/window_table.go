package analyze

import (
	"slices"
	"strings"

	"github.com/beamcql/beamcql/cql/internal/lower"
	"github.com/beamcql/beamcql/cql/internal/syntax"
	"github.com/beamcql/beamcql/internal/data/chrono"
	"github.com/beamcql/beamcql/internal/diag"
	"github.com/beamcql/beamcql/internal/plan"
)

var windowColumns = []string{"window_start", "window_end", "window_time"}

// windowTable returns the rows of TUMBLE, HOP, CUMULATE or SESSION, or nil after an error: a copy of each row for each of its
// windows. The rule fuseWindows saves making the copies where an aggregate follows.
func (a *analyzer) windowTable(s *syntax.WindowTable) *relation {
	input := a.source(s.Input)
	w, ok := a.sqlWindow(s.Function, s.Size, s.Slide, s.Offset)
	if input == nil {
		return nil
	}
	b := &binder{analyzer: a, source: input, clause: "PARTITION BY"}
	time := b.ownColumn(s.Time)
	partitionBy, keysOK := b.keys(s.PartitionBy, false)
	if i := slices.IndexFunc(windowColumns, func(name string) bool { return len(input.matches(name)) > 0 }); i >= 0 {
		a.Report(diag.Duplicate, s.Input.At, "rename it in a view or a subquery", "%s adds the column %s, which %s has already", s.Function, windowColumns[i], input)
		ok = false
	}
	if len(input.columns)+len(windowColumns) > MaxColumns {
		a.Report(diag.TooLarge, s.At, "select fewer in a subquery", "%s would give more than %d columns", s.Function, MaxColumns)
		ok = false
	}
	if !ok || !keysOK || time == nil {
		return nil
	}
	rows := a.onTime(input.node, term{time, s.Time.At}, s.Function)
	if rows == nil {
		return nil
	}
	w.Calendar = a.sqlCalendar(w, time.Type)
	c := a.chainFrom(rows)
	w.PartitionBy = c.columnsOf(partitionBy)
	if c.names != nil {
		c.extend()
	}
	assign := &plan.Aggregate{
		Window: w, Shape: plan.PerRow, Carry: input.columns.Names(), Bounds: true, Prompt: w.Periodic(),
		Distribution: singleShard(0),
	}
	bounds := a.sqlBounds(w, time.Type)
	terms := append(columnTerms(input.columns), term{bounds.start, s.At}, term{bounds.end, s.At}, term{bounds.time, s.At})
	identifiers := lower.Identifiers(slices.Concat(input.columns.Names(), windowColumns))
	rows = a.functor(a.add(assign, assign.Output(c.last.op.Schema), c.last), identifiers, terms)
	return &relation{name: input.name, noun: "windowed table", names: slices.Concat(input.names, windowColumns), columns: rows.op.Schema, node: rows}
}

// sqlWindow returns the window of TUMBLE, HOP, CUMULATE or SESSION. slide and offset may be nil.
func (a *analyzer) sqlWindow(function string, size, slide, offset syntax.Expr) (w plan.Window, ok bool) {
	var texts []string
	for _, arg := range []syntax.Expr{slide, size, offset} {
		if arg != nil {
			texts = append(texts, a.Text(arg.Span()))
		}
	}
	w = plan.Window{
		Text: function + "(" + strings.Join(texts, ", ") + ")", Measure: plan.ByTime, Batch: true, Once: true,
		Cumulative: function == "CUMULATE",
	}
	w.Size, ok = a.length(size, "a window")
	w.Every = w.Size
	slideOK, offsetOK := true, true
	if slide != nil {
		w.Every, slideOK = a.length(slide, "the step from one window to the next")
	}
	if offset != nil {
		w.Offset, offsetOK = a.milliseconds(offset, "a window's offset")
	}
	switch {
	case !ok || !slideOK || !offsetOK:
		return w, false
	case function == "SESSION":
		w.Measure = plan.BySession
		w.Touching = true
	case w.Cumulative && w.Size%w.Every != 0:
		a.Report(diag.BadWindow, size.Span(), "the step comes first, then the size", "the size of CUMULATE must be a whole number of its steps")
		return w, false
	case (w.Size-1)/w.Every >= MaxOverlap:
		a.Report(diag.BadWindow, slide.Span(), "lengthen this, or use OVER for a result at each row",
			"each row would be in %d windows, and the limit is %d", (w.Size-1)/w.Every+1, MaxOverlap)
		return w, false
	}
	return w, true
}

// length is milliseconds for an INTERVAL that must be longer than zero.
func (a *analyzer) length(s syntax.Expr, what string) (millis int64, ok bool) {
	millis, ok = a.milliseconds(s, what)
	if ok && millis <= 0 {
		a.Report(diag.BadWindow, s.Span(), "", "%s must be longer than zero", what)
		return millis, false
	}
	return millis, ok
}

// milliseconds returns the length of an INTERVAL, in which a day has 24 hours.
func (a *analyzer) milliseconds(s syntax.Expr, what string) (millis int64, ok bool) {
	if minus, negated := s.(*syntax.Unary); negated && minus.Op == "-" {
		millis, ok = a.milliseconds(minus.X, what)
		return -millis, ok
	}
	interval, ok := s.(*syntax.Interval)
	if !ok {
		a.Report(diag.BadWindow, s.Span(), "write it like INTERVAL '10' MINUTE", "%s needs an INTERVAL", what)
		return 0, false
	}
	unit, count, ok := a.intervalCount(interval)
	each := int64(1)
	if unit.Days > 0 {
		each = chrono.MillisPerDay
	}
	switch {
	case !ok:
	case unit.Months > 0:
		a.Report(diag.BadWindow, interval.At, "count it in days", "%s cannot be counted in months or years, whose lengths vary", what)
	case max(count, -count) > MaxWindowDays*chrono.MillisPerDay/each:
		a.Report(diag.BadWindow, interval.At, "", "%s is at most %d days long", what, MaxWindowDays)
	default:
		return count * each, true
	}
	return 0, false
}
