package plan

import "github.com/beamcql/beamcql/internal/data/types"

// Wanted reports whether any later operator reads a column.
type Wanted func(column string) bool

// among returns the wanted columns of a schema.
func (wanted Wanted) among(schema types.Schema) types.Schema { return keep(schema, schema, wanted) }

// keep returns the items, one for each column of schema, whose column is wanted.
func keep[S ~[]T, T any](items S, schema types.Schema, wanted Wanted) S {
	var kept S
	for i, item := range items {
		if wanted(schema[i].Name) {
			kept = append(kept, item)
		}
	}
	return kept
}

// keepColumns cuts op's schema down to the wanted columns, and returns it.
func (op *Operator) keepColumns(wanted Wanted) types.Schema {
	op.Schema = wanted.among(op.Schema)
	return op.Schema
}

// Narrow cuts op down to its wanted columns, and returns those that it may copy from an input.
// Once its inputs are narrowed too, Refit must follow.
func (op *Operator) Narrow(wanted Wanted) (copied []string) { return op.Body.narrow(op, wanted) }

// Reads returns the columns that op needs of an input, which has the given schema, for its own work.
// The list may also name columns that the input lacks.
func (op *Operator) Reads(input int, schema types.Schema) []string {
	return op.Body.reads(input, schema)
}

// follower is a Body whose schema follows from its input's, so that it cannot drop a column by itself.
type follower interface {
	// follow returns the operator's schema, given that of its input and its own so far.
	follow(input, own types.Schema) types.Schema
}

// Refit updates op's schema after that of its first input has changed.
func (op *Operator) Refit(input types.Schema) {
	body, ok := op.Body.(follower)
	if ok {
		op.Schema = body.follow(input, op.Schema)
	}
}
