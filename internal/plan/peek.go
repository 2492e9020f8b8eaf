package plan

import "slices"

// ReadOnly returns a copy of the plan whose inputs start at their committed positions, and commit nothing.
// A query that only looks at rows must not make the job that owns those positions skip them.
func (p *Plan) ReadOnly() *Plan {
	copied := *p
	copied.Operators = slices.Clone(p.Operators)
	for id, op := range p.Operators {
		if input, ok := op.Body.(*Input); ok && input.Source.Commits() {
			readOnly, changed := *input, *op
			readOnly.Source.ReadOnly = true
			changed.Body = &readOnly
			copied.Operators[id] = &changed
		}
	}
	return &copied
}

// OnlySamples reports whether the job reads more rows than it uses, because of a LIMIT before every output.
func (p *Plan) OnlySamples() bool {
	return p.EndingLimits() != nil || p.allOutputs(func(o *Output) bool { return o.Limit != nil })
}

// WantsNoRows reports whether every output is a SELECT with LIMIT 0.
func (p *Plan) WantsNoRows() bool {
	return p.allOutputs(func(o *Output) bool { return o.Limit != nil && *o.Limit == 0 })
}

func (p *Plan) allOutputs(holds func(*Output) bool) bool {
	return !slices.ContainsFunc(p.Operators, func(op *Operator) bool {
		output, isOutput := op.Body.(*Output)
		return isOutput && !holds(output)
	})
}

// EndingLimits returns the IDs of the LIMITs on live input after which, once they all have their rows, no output can
// get any more. It returns nil if some output reads live input without one.
func (p *Plan) EndingLimits() (limits []int) {
	updating := p.Updating()
	endless := make([]bool, len(p.Operators))
	for _, op := range p.Operators {
		endless[op.ID] = slices.ContainsFunc(p.Inputs(op), func(input *Operator) bool { return endless[input.ID] })
		switch body := op.Body.(type) {
		case *Input:
			endless[op.ID] = body.Source.Live()
		case *Rejects:
			endless[op.ID] = true
		case *TopN:
			takesFirstRows := !updating[op.ID] && len(body.PartitionBy) == 0 && body.Limit > 0 && body.Numbering == ByRowNumber
			if endless[op.ID] && takesFirstRows {
				endless[op.ID], limits = false, append(limits, op.ID)
			}
		case *Output:
			if endless[op.ID] {
				return nil
			}
		default:
		}
	}
	return limits
}
