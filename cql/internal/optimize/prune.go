package optimize

import (
	"slices"

	"github.com/beamcql/beamcql/internal/data/types"
	"github.com/beamcql/beamcql/internal/expr/agg"
	"github.com/beamcql/beamcql/internal/plan"
)

// names is a set of columns.
type names map[string]bool

func (s names) add(lists ...[]string) names {
	for _, list := range lists {
		for _, name := range list {
			s[name] = true
		}
	}
	return s
}

// without returns the names of a list that are not in s, each once.
func (s names) without(list []string) []string {
	var rest []string
	seen := names{}
	for _, name := range list {
		if !s[name] && !seen[name] {
			rest, seen[name] = append(rest, name), true
		}
	}
	return rest
}

// unique returns the names of some lists, each once.
func unique(lists ...[]string) []string { return names{}.without(slices.Concat(lists...)) }

// pruneColumns drops every column that nothing reads, all the way into the decoders.
func (g *graph) pruneColumns() {
	wanted := make([]names, len(g.nodes))
	for i := range wanted {
		wanted[i] = names{}
	}
	for _, n := range slices.Backward(g.nodes) {
		handedOn := narrow(n, wanted[n.ID])
		for i, e := range n.inputs {
			if join, ok := n.Body.(*plan.Join); !ok || i < len(join.Sides) {
				wanted[e.from.ID].add(handedOn, needs(n, i))
			}
		}
	}
	// What these operators emit follows from what reaches them.
	for _, n := range g.nodes {
		switch body := n.Body.(type) {
		case *plan.Filter, *plan.Split, *plan.Retime:
			n.Schema = n.input().Schema
		case *plan.Previous:
			n.Schema = slices.Concat(n.input().Schema, n.Schema[len(n.Schema)-len(body.Lags):])
		case *plan.Aggregate:
			n.Schema = body.Output(n.input().Schema)
		}
	}
}

// narrow cuts an operator down to its wanted columns, and returns those that it may take from an input as they are.
func narrow(n *node, wanted names) (handedOn []string) {
	switch body := n.Body.(type) {
	case *plan.Input:
		if body.Time != nil {
			wanted.add(body.Time.Columns)
		}
		narrowed := *body
		n.Body, narrowed.Decoded = &narrowed, keep(body.Decoded, n.Schema, wanted)
	case *plan.Functor:
		n.Body, n.Schema = &plan.Functor{Exprs: keep(body.Exprs, n.Schema, wanted)}, keep(n.Schema, n.Schema, wanted)
		return nil
	case *plan.UserOperator, *plan.Rejects:
		n.Schema = keep(n.Schema, n.Schema, wanted)
		return nil
	case *plan.Filter, *plan.Split, *plan.Previous, *plan.Retime:
		return keep(n.Schema, n.Schema, wanted).Names()
	case *plan.Aggregate:
		narrowed := *body
		narrowed.Carry = slices.DeleteFunc(slices.Clone(body.Carry), func(name string) bool { return !wanted[name] })
		narrowed.Calls = slices.DeleteFunc(slices.Clone(body.Calls), func(call agg.Call) bool { return !wanted[call.Output.Name] })
		n.Body = &narrowed
		return narrowed.Carry
	case *plan.Over:
		narrowed := *body
		narrowed.Calls = slices.DeleteFunc(slices.Clone(body.Calls), func(call agg.Call) bool { return !wanted[call.Output.Name] })
		narrowed.Lags = slices.DeleteFunc(slices.Clone(body.Lags), func(lag plan.OverLag) bool { return !wanted[lag.Output.Name] })
		n.Body = &narrowed
	}
	n.Schema = keep(n.Schema, n.Schema, wanted)
	return n.Schema.Names()
}

// needs returns the columns of an input that an operator reads for its own work. Some may not be that input's.
func needs(n *node, input int) (columns []string) {
	switch body := n.Body.(type) {
	case *plan.Output, *plan.Changes:
		return n.input().Schema.Names()
	case *plan.Rejects:
		return n.inputs[input].from.Schema.Names()
	case *plan.Filter:
		return body.Condition.Columns
	case *plan.Functor:
		for _, e := range body.Exprs {
			columns = append(columns, e.Columns...)
		}
	case *plan.Previous:
		columns = body.Window.Columns()
		for _, lag := range body.Lags {
			columns = append(columns, lag.Column)
		}
	case *plan.Aggregate:
		columns = slices.Concat(body.GroupBy, body.Window.Columns(), []string{body.Where})
		for _, call := range body.Calls {
			columns = append(columns, call.Args...)
		}
	case *plan.Rank:
		return slices.Concat(body.Distinct, body.LimitBy, []string{plan.Emission}, sortColumns(body.OrderBy))
	case *plan.Join:
		columns = slices.Concat(body.Sides[input].Keys, body.Sides[input].Window.Columns())
		if body.On != nil {
			columns = append(columns, body.On.Columns...)
		}
	case *plan.Combine:
		return body.Keys[input : input+1]
	case *plan.Lookup:
		columns = append(slices.Clone(body.Args), body.When)
		if body.On != nil {
			columns = append(columns, body.On.Columns...)
		}
	case *plan.Over:
		return slices.Concat(body.PartitionBy, sortColumns(body.OrderBy), body.Arguments())
	case *plan.TopN:
		return slices.Concat(body.PartitionBy, sortColumns(body.OrderBy))
	case *plan.Deduplicate:
		return body.Key
	case *plan.Settle:
		return sortColumns(body.OrderBy)
	case *plan.Number:
		return body.Reads()
	case *plan.UserOperator:
		return slices.Concat(body.Args, body.Distribution.Fields)
	}
	return columns
}

func sortColumns(keys []plan.SortKey) (columns []string) {
	for _, key := range keys {
		columns = append(columns, key.Column)
	}
	return columns
}

// keep returns the items, one for each column of schema, whose column is wanted.
func keep[S ~[]T, T any](items S, schema types.Schema, wanted names) S {
	var kept S
	for i, item := range items {
		if wanted[schema[i].Name] {
			kept = append(kept, item)
		}
	}
	return kept
}
