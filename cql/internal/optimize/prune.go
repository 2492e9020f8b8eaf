// Package optimize rewrites plans.
package optimize

import (
	"slices"

	"github.com/beamcql/beamcql/internal/agg"
	"github.com/beamcql/beamcql/internal/plan"
	"github.com/beamcql/beamcql/internal/types"
)

// names is a set of columns.
type names map[string]bool

func (s names) add(lists ...[]string) names {
	for _, name := range slices.Concat(lists...) {
		s[name] = true
	}
	return s
}

// PruneColumns drops every column that nothing reads, all the way into the decoders. Such a column cannot make a bad row,
// which makes pruning part of the language. It replaces the operators' bodies, since two plans may share them.
func PruneColumns(p *plan.Plan) {
	wanted := make([]names, len(p.Operators))
	for i := range wanted {
		wanted[i] = names{}
	}
	for _, op := range slices.Backward(p.Operators) {
		inputs := p.Inputs(op)
		reads := prune(op, wanted[op.ID], inputs)
		for _, input := range inputs {
			wanted[input.ID].add(reads)
		}
	}
	// What these operators hand on follows from what reaches them.
	for _, op := range p.Operators {
		switch body := op.Body.(type) {
		case *plan.Filter:
			op.Schema = p.Inputs(op)[0].Schema
		case *plan.Previous:
			op.Schema = slices.Concat(p.Inputs(op)[0].Schema, op.Schema[len(op.Schema)-len(body.Lags):])
		case *plan.Aggregate:
			op.Schema = body.Output(p.Inputs(op)[0].Schema)
		}
	}
}

// prune narrows an operator to its wanted columns and returns those that it then reads.
func prune(op *plan.Operator, wanted names, inputs []*plan.Operator) (reads []string) {
	switch body := op.Body.(type) {
	case *plan.Output:
		return inputs[0].Schema.Names()
	case *plan.Input:
		if body.Time != nil {
			wanted.add(body.Time.Columns)
		}
		narrowed := *body
		op.Body, narrowed.Decoded = &narrowed, keep(body.Decoded, op.Schema, wanted)
	case *plan.Functor:
		op.Body = &plan.Functor{Exprs: keep(body.Exprs, op.Schema, wanted)}
		for _, e := range keep(body.Exprs, op.Schema, wanted) {
			reads = append(reads, e.Columns...)
		}
	case *plan.Filter:
		return append(wantedOf(op.Schema, wanted), body.Condition.Columns...)
	case *plan.Previous:
		reads = append(wantedOf(inputs[0].Schema, wanted), body.Window.Columns()...)
		for _, lag := range body.Lags {
			reads = append(reads, lag.Column)
		}
		return reads
	case *plan.Aggregate:
		return pruneAggregate(op, *body, wanted)
	case *plan.Rank:
		reads = slices.Concat(wantedOf(op.Schema, wanted), body.Distinct, body.LimitBy, []string{plan.Emission})
		for _, key := range body.OrderBy {
			reads = append(reads, key.Column)
		}
	case *plan.Pipe:
		reads = wantedOf(op.Schema, wanted)
	}
	op.Schema = keep(op.Schema, op.Schema, wanted)
	return reads
}

func pruneAggregate(op *plan.Operator, narrowed plan.Aggregate, wanted names) (reads []string) {
	op.Body = &narrowed
	narrowed.Carry = slices.DeleteFunc(slices.Clone(narrowed.Carry), func(name string) bool { return !wanted[name] })
	narrowed.Calls = slices.DeleteFunc(slices.Clone(narrowed.Calls), func(call agg.Call) bool { return !wanted[call.Output.Name] })
	reads = slices.Concat(narrowed.Carry, narrowed.GroupBy, narrowed.Window.Columns(), []string{narrowed.Where})
	for _, call := range narrowed.Calls {
		reads = append(reads, call.Args...)
	}
	return reads
}

// keep returns the items, one for each column of schema, whose column is wanted.
func keep[T any](items []T, schema types.Schema, wanted names) []T {
	var kept []T
	for i, item := range items {
		if wanted[schema[i].Name] {
			kept = append(kept, item)
		}
	}
	return kept
}

func wantedOf(schema types.Schema, wanted names) []string {
	return keep(schema.Names(), schema, wanted)
}
