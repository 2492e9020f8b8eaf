package plan

import "slices"

// ReplayHorizon returns how many milliseconds of an input before a time must be read again to give every result from
// that time on. It also returns the operators after the input whose state no replay rebuilds.
func (p *Plan) ReplayHorizon(input int) (millis int64, forgetful []*Operator) {
	downstream := p.Downstream(func(op *Operator) bool { return op.ID == input })
	total := make([]int64, len(p.Operators))
	for _, op := range p.Operators {
		if !downstream[op.ID] {
			continue
		}
		own, rebuilt := op.Body.Traits().horizon(p.Settings)
		for _, from := range p.Inputs(op) {
			total[op.ID] = max(total[op.ID], total[from.ID]+own)
		}
		if !rebuilt {
			forgetful = append(forgetful, op)
		}
	}
	return slices.Max(total), forgetful
}

func (t Traits) horizon(s Settings) (millis int64, rebuilt bool) {
	if t.State == WindowState {
		return t.Horizon(s)
	}
	return 0, t.State == NoState
}

// horizon returns the replay horizon of an operator with this window; see Traits.Horizon. lingers means that a batch
// still counts until the next one ends.
func (w Window) horizon(lingers bool) (millis int64, rebuilt bool) {
	const hour, day = 3_600_000, 86_400_000
	if w.Measure != ByTime {
		return 0, w.Measure == ByChanges || w.Measure == ByRows && w.Size == 0
	}
	if w.Assigned && !lingers { // the horizon of the operator that assigned the rows covers them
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
