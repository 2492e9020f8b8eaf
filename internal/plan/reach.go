package plan

import "slices"

// IgnoresTime reports whether an operator handles each row alone, so that it never waits for a watermark and passes late rows on.
func (op *Operator) IgnoresTime() bool {
	switch body := op.Body.(type) {
	case *Input, *OneRow, *Output, *Pipe, *Filter, *Functor, *Split, *Lookup, *Changes, *Rejects:
		return true
	case *UserOperator:
		return !body.Distribution.Keyed
	}
	return false
}

// TakesLateRows reports whether no row is too late for an operator, since it only needs its rows in some order.
func (op *Operator) TakesLateRows() bool {
	switch op.Body.(type) {
	case *Retime, *Settle:
		return true
	}
	return op.Windowless()
}

// Windowless reports whether an operator's results follow from all its rows so far, and not from their times:
// it holds a table, or is the running aggregate of a stream's query that has no window.
func (op *Operator) Windowless() bool {
	if a, ok := op.Body.(*Aggregate); ok && a.Window.Measure == Unbounded && a.Window.Text == "" && !a.Window.Batch && !a.Window.Peers {
		return true
	}
	return HoldsTable(op.Body)
}

// LateRule is which of the late rows of live input reach an operator's kernel.
type LateRule uint8

// The rules.
const (
	// NoLateRows is for an operator that needs its rows in the order of time.
	NoLateRows LateRule = iota
	// LateRowsOfOpenBatches lets a late row count in those of its batches that had not closed when it was read.
	LateRowsOfOpenBatches
	// AllLateRows is for an operator that takes any, or that alone knows which it can take, as a session does.
	AllLateRows
)

// LateRule returns the rule for one of an operator's inputs, and for LateRowsOfOpenBatches the window.
func (op *Operator) LateRule(input int) (LateRule, *Window) {
	if op.IgnoresTime() || op.TakesLateRows() || op.KeepsFirstRows() {
		return AllLateRows, nil
	}
	switch body := op.Body.(type) {
	case *Aggregate:
		if body.Window.Periodic() {
			return LateRowsOfOpenBatches, &body.Window
		}
		if body.Window.Measure == BySession || body.Window.Batch { // a batch of ROWS or by TRIGGER BY is always open
			return AllLateRows, nil
		}
	case *Combine:
		return AllLateRows, nil
	case *Join:
		if body.Batches() && input < len(body.Sides) {
			return LateRowsOfOpenBatches, &body.Sides[input].Window
		}
	}
	return NoLateRows, nil
}

// KeepsFirstRows reports whether an operator keeps each key's first row in the order of time. A late row is kept if its
// key has had none, and is still late for what follows.
func (op *Operator) KeepsFirstRows() bool {
	n, ok := op.Body.(*Number)
	return ok && !n.PerWindow && n.Limit == 1 && n.Numbering == ByRowNumber
}

// reach returns how many milliseconds of input before a time an operator needs to give all its results from that time on.
// whole is false if no stretch is enough, so that its state restarts empty.
func (op *Operator) reach(s Settings) (millis int64, whole bool) {
	switch body := op.Body.(type) {
	case *Aggregate:
		return body.Window.reach(body.Window.ShowsLeaving(s))
	case *Previous:
		return body.Window.reach(false)
	case *Rank:
		return 0, true
	case *Number:
		return 0, body.PerWindow
	case *Join:
		if body.Interval != nil {
			return body.Interval.reach(body.Sides), true
		}
		whole = true
		for _, side := range body.Sides {
			own, ok := side.Window.reach(side.Window.ShowsLeaving(s) || !body.Batches())
			millis, whole = max(millis, own), whole && ok
		}
		return millis, whole
	}
	return 0, op.IgnoresTime()
}

// reach is that of an operator with this window. A batch that lingers still counts until the next one ends.
func (w Window) reach(lingers bool) (millis int64, whole bool) {
	const hour, day = 3_600_000, 86_400_000
	if w.Measure != ByTime {
		return 0, w.Measure == ByChanges || w.Measure == ByRows && w.Size == 0
	}
	if w.Assigned && !lingers { // the operator that assigned the rows has reached for them
		return 0, true
	}
	millis = w.Size
	if w.Batch && lingers {
		millis += w.Every
	}
	if w.Batch && w.Size%day == 0 {
		millis += 2 * hour // local days can be longer
	}
	return millis, w.SortBy == ""
}

// reach is that of an interval join. A row that is padded at the end of its interval must have met all the rows since its start.
func (i Interval) reach(sides []Side) int64 {
	after, before := max(i.Upper, 0), max(-i.Lower, 0)
	if sides[0].Outer || sides[1].Outer {
		return after + before
	}
	return max(after, before)
}

// Downstream returns for each operator whether it is one of some, or takes rows that come from one.
func (p *Plan) Downstream(from func(*Operator) bool) []bool {
	reached := make([]bool, len(p.Operators))
	for _, op := range p.Operators {
		reached[op.ID] = from(op) || slices.ContainsFunc(p.Inputs(op), func(input *Operator) bool { return reached[input.ID] })
	}
	return reached
}

// Reach returns how many milliseconds of an input before a time must be read again to give every result from that time on,
// and the operators after it whose state restarts empty all the same.
func (p *Plan) Reach(input int) (millis int64, forgetful []*Operator) {
	reached, total := p.Downstream(func(op *Operator) bool { return op.ID == input }), make([]int64, len(p.Operators))
	for _, op := range p.Operators {
		if !reached[op.ID] {
			continue
		}
		own, whole := op.reach(p.Settings)
		for _, from := range p.Inputs(op) {
			total[op.ID] = max(total[op.ID], total[from.ID]+own)
		}
		if !whole {
			forgetful = append(forgetful, op)
		}
	}
	return slices.Max(total), forgetful
}
