package plan

import (
	"github.com/beamcql/beamcql/internal/connector"
	"github.com/beamcql/beamcql/internal/data/enum"
	"github.com/beamcql/beamcql/internal/data/types"
	"github.com/beamcql/beamcql/internal/expr/agg"
	"github.com/beamcql/beamcql/internal/format"
)

// Body is what an operator does: a pointer to one of the structs below. They name their input's columns.
type Body interface{ Kind() string }

// Input reads a source.
type Input struct {
	Source   connector.Source `json:"source"`
	Format   format.Config    `json:"format,omitzero"` // none for elements that have columns of their own
	Declared types.Schema     `json:"declared,omitempty"`
	Decoded  []int            `json:"decoded,omitempty"` // for each column of the operator's schema, its index in Declared
	Time     *Expr            `json:"time,omitzero"`     // a TIMESTAMP; nil if the rows have no clock
	// TimeIsColumn means that a column shows the row's time, as that of a table's WATERMARK does. It matters only for a bound
	// PCollection, whose rows' times may otherwise be moved into their Beam windows.
	TimeIsColumn bool `json:"-"`
}

// Output writes its input, whose columns are those of Declared, to a sink.
type Output struct {
	Sink     connector.Sink `json:"sink"`
	Format   *format.Config `json:"format,omitzero"` // nil for typed rows, and for a console without SERDE
	Declared types.Schema   `json:"declared,omitempty"`
}

// Pipe is a named stream between statements: the union of its inputs.
type Pipe struct{}

// Filter keeps the rows for which Condition is true.
type Filter struct {
	Condition Expr `json:"condition"`
}

// Functor computes an expression for each column of its schema.
type Functor struct {
	Exprs []Expr `json:"exprs,omitempty"`
}

// Previous adds to each row some values of earlier rows in its window.
// Its schema is its input's, followed by a column for each of Lags.
type Previous struct {
	Window       Window       `json:"window"`
	Lags         []Lag        `json:"lags,omitempty"`
	Distribution Distribution `json:"distribution,omitzero"`
}

// Lag is the value of a column, Back rows earlier.
type Lag struct {
	Column string `json:"column"`
	Back   int64  `json:"back"`
}

// Shape is what an Aggregate emits for one update of its window.
type Shape uint8

// The shapes.
const (
	PerGroup Shape = iota // a row for each group; without GROUP BY there is one group
	PerRow                // each entering row, with its group's aggregates
)

var shapeNames = enum.Names[Shape]{"per_group", "per_row"}

// MarshalText writes the shape by name.
func (s Shape) MarshalText() ([]byte, error) { return shapeNames.Marshal(s) }

// UnmarshalText reads what MarshalText writes.
func (s *Shape) UnmarshalText(text []byte) error { return shapeNames.Unmarshal(s, "shape", text) }

// The columns that an Aggregate makes for itself. All are LONG.
const (
	WindowStart = "_start"
	WindowEnd   = "_end"
	// Emission is the length of the start of the row's tail that all rows of its emission share.
	Emission = "_emission"
)

// Aggregate applies a window and groups its rows.
type Aggregate struct {
	Window  Window     `json:"window"`
	Where   string     `json:"where,omitzero"` // a column that is true in the rows that count; empty if all do
	GroupBy []string   `json:"group_by,omitempty"`
	Calls   []agg.Call `json:"calls,omitempty"`
	Shape   Shape      `json:"shape"`
	// Carry is the columns handed on: some of GroupBy for PerGroup, and any for PerRow.
	Carry []string `json:"carry,omitempty"`
	// Bounds and Marks add WindowStart and WindowEnd, and Emission.
	Bounds bool `json:"bounds,omitzero"`
	Marks  bool `json:"marks,omitzero"`
	// Updates makes a changelog of the groups, as in SQL: a new row retracts the last. It has no window, and may read a changelog.
	Updates bool `json:"updates,omitzero"`
	// Prompt hands on each row at once, where its batches have no aggregates, and not when they close.
	Prompt bool `json:"prompt,omitzero"`
	// Undated means that nothing reads the time of an unbounded batch's results, which would take a shuffle to learn.
	Undated      bool         `json:"undated,omitzero"`
	Distribution Distribution `json:"distribution,omitzero"`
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
	Distinct []string  `json:"distinct,omitempty"`
	OrderBy  []SortKey `json:"order_by,omitempty"`
	Limit    int64     `json:"limit"` // negative for none
	LimitBy  []string  `json:"limit_by,omitempty"`
	// Scattered emissions come from several shards, so those that are thinned must first be gathered by their time.
	Scattered bool `json:"scattered,omitzero"`
	Final     bool `json:"final,omitzero"` // the only emission is that of the end of the input
}

// Thins reports whether r drops rows, and so must see whole emissions.
func (r *Rank) Thins() bool { return r.Limit >= 0 || len(r.Distinct) > 0 }

// SortKey is one item of ORDER BY.
type SortKey struct {
	Column     string `json:"column"`
	Descending bool   `json:"descending,omitzero"`
}

// Ascending returns the sort keys that order rows by some columns.
func Ascending(columns []string) (keys []SortKey) {
	for _, name := range columns {
		keys = append(keys, SortKey{Column: name})
	}
	return keys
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
