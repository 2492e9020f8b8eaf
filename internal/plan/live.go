package plan

import "slices"

// Live reports whether a source of the plan may never end.
func (p *Plan) Live() bool {
	return slices.ContainsFunc(p.Operators, func(op *Operator) bool {
		input, ok := op.Body.(*Input)
		return ok && input.Source.Live()
	})
}

// ArrivalTimed reports whether a feed's rows take the clock's time as they come.
func (i *Input) ArrivalTimed() bool {
	return i.Time == nil && (i.Source.OnArrival || !i.Source.Traits().Timestamps)
}

// Components returns the connected component of each operator, as the least ID in it. A plan that reads the stream
// rejects is one component, since every operator feeds that.
func (p *Plan) Components() []int {
	first := make([]int, len(p.Operators))
	for _, op := range p.Operators {
		if _, isRejects := op.Body.(*Rejects); isRejects {
			return make([]int, len(first))
		}
		first[op.ID] = op.ID
		for _, input := range p.Inputs(op) {
			keep, drop := min(first[op.ID], first[input.ID]), max(first[op.ID], first[input.ID])
			for id := range op.ID + 1 {
				if first[id] == drop {
					first[id] = keep
				}
			}
		}
	}
	return first
}
