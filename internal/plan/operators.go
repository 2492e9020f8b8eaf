package plan

import (
	"github.com/beamcql/beamcql/internal/agg"
	"github.com/beamcql/beamcql/internal/connector"
	"github.com/beamcql/beamcql/internal/format"
	"github.com/beamcql/beamcql/internal/types"
)

// Body is what an operator does: a pointer to one of the structs below. They name their input's columns.
type Body interface{ Kind() string }

// Expr is a checked expression.
type Expr struct {
	CEL     string
	Columns []string // that it reads
	CQL     string   // as the script has it, for messages
}

// Input reads a source.
type Input struct {
	Source   connector.Source
	Format   format.Config
	Declared types.Schema
	Decoded  []int // for each column of the operator's schema, its index in Declared
	Time     *Expr // a TIMESTAMP; nil if the rows have no clock
}

// Output writes its input, whose columns are those of Declared, to a sink.
type Output struct {
	Sink     connector.Sink
	Format   *format.Config // nil for a console without SERDE
	Declared types.Schema
}

// Pipe is a named stream between statements: the union of its inputs.
type Pipe struct{}

// Filter keeps the rows for which Condition is true.
type Filter struct{ Condition Expr }

// Functor computes an expression for each column of its schema.
type Functor struct{ Exprs []Expr }

// Previous adds to each row some values of earlier rows in its window.
// Its schema is its input's, followed by a column for each of Lags.
type Previous struct {
	Window       Window
	Lags         []Lag
	Distribution Distribution
}

// Lag is the value of a column, Back rows earlier.
type Lag struct {
	Column string
	Back   int64
}

// Shape is what an Aggregate emits for one update of its window.
type Shape uint8

// The shapes.
const (
	PerGroup Shape = iota // a row for each group; without GROUP BY there is one group
	PerRow                // each entering row, with its group's aggregates
)

// The columns that an Aggregate makes for itself. All are LONG.
const (
	WindowStart = "_start"
	WindowEnd   = "_end"
	// Emission is the length of the start of the row's tail that all rows of its emission share.
	Emission = "_emission"
)

// Aggregate applies a window and groups its rows.
type Aggregate struct {
	Window  Window
	Where   string // a column that is true in the rows that count; empty if all do
	GroupBy []string
	Calls   []agg.Call
	Shape   Shape
	// Carry is the columns handed on: some of GroupBy for PerGroup, and any for PerRow.
	Carry []string
	// Bounds and Marks add WindowStart and WindowEnd, and Emission.
	Bounds, Marks bool
	// Undated means that nothing reads the time of an unbounded batch's results, which would take a shuffle to learn.
	Undated      bool
	Distribution Distribution
}

// Output returns the schema that a hands on: Carry, Calls, then the bounds and the mark.
func (a *Aggregate) Output(input types.Schema) types.Schema {
	schema := input.Pick(a.Carry)
	for _, call := range a.Calls {
		schema = append(schema, call.Output)
	}
	if a.Bounds {
		schema = append(schema, types.Column{Name: WindowStart, Type: types.Long.Type()}, types.Column{Name: WindowEnd, Type: types.Long.Type()})
	}
	if a.Marks {
		schema = append(schema, types.Column{Name: Emission, Type: types.Long.Type()})
	}
	return schema
}

// Rank applies DISTINCT, ORDER BY and LIMIT inside each emission of an Aggregate. It hands on some of its input's columns.
type Rank struct {
	Distinct []string
	OrderBy  []SortKey
	Limit    int64 // negative for none
	LimitBy  []string
	// Scattered emissions come from several shards, so those that are thinned must first be gathered by their time.
	Scattered bool
	Final     bool // the only emission is that of the end of the input
}

// Thins reports whether r drops rows, and so must see whole emissions.
func (r *Rank) Thins() bool { return r.Limit >= 0 || len(r.Distinct) > 0 }

// SortKey is one item of ORDER BY.
type SortKey struct {
	Column     string
	Descending bool
}

// Kind names the operator.
func (*Input) Kind() string { return "input" }

// Kind names the operator.
func (*Output) Kind() string { return "output" }

// Kind names the operator.
func (*Pipe) Kind() string { return "pipe" }

// Kind names the operator.
func (*Filter) Kind() string { return "filter" }

// Kind names the operator.
func (*Functor) Kind() string { return "functor" }

// Kind names the operator.
func (*Previous) Kind() string { return "previous" }

// Kind names the operator.
func (*Aggregate) Kind() string { return "aggregate" }

// Kind names the operator.
func (*Rank) Kind() string { return "rank" }
