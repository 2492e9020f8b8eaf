package plan

import "slices"

// Live reports whether a source of the plan may never end.
func (p *Plan) Live() bool {
	return slices.ContainsFunc(p.Operators, func(op *Operator) bool {
		input, ok := op.Body.(*Input)
		return ok && input.Source.Live()
	})
}
