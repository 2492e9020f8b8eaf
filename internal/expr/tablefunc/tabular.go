// Package tablefunc runs the users' Go code that gives any number of rows for one: table functions, data sources and operators.
package tablefunc

import (
	"reflect"

	"github.com/beamcql/beamcql/internal/data/block"
	"github.com/beamcql/beamcql/internal/data/gotype"
	"github.com/beamcql/beamcql/internal/data/types"
	"github.com/beamcql/beamcql/internal/extension"
)

// The registries of users' table functions, data sources and operators.
var (
	Functions   = &extension.Registry[*Function]{Role: "table function"}
	DataSources = &extension.Registry[*Function]{Role: "data source"}
	Operators   = &extension.Registry[*Operator]{Role: "operator"}
)

// MaxRows bounds what a table function or an operator gives for one row, all of which is held at once.
const MaxRows = 1_000_000

// Use is a table function or an operator as a plan names it.
type Use struct {
	Name       string           `json:"name"` // in its registry
	Properties extension.Values `json:"properties,omitempty"`
}

// Rows collects the rows that calls give.
type Rows struct {
	Columns []*block.Vector
	N       int // their length; there may be no columns
}

// NewRows returns an empty collection with the given schema.
func NewRows(schema types.Schema) *Rows { return &Rows{Columns: block.New(schema).Columns} }

// Resize cuts r to n rows, or extends it with zero values.
func (r *Rows) Resize(n int) {
	r.N = n
	for _, v := range r.Columns {
		v.Resize(n)
	}
}

// guard runs a user's code. If a call fails, it removes the rows that the call has added.
type guard struct {
	call   func(name string, code func() error) error // its registry's
	config *extension.Config
	use    Use
}

func (g guard) run(code func() error) error {
	return g.config.Conceal(g.use.Properties, g.call(g.use.Name, code))
}

func (g guard) fill(to *Rows, code func() error) error {
	before := to.N
	err := g.run(code)
	if err != nil {
		to.Resize(before)
	}
	return err
}

// wholeRecord returns the Record of a Go type, and requires every field to be usable as a column.
func wholeRecord(t reflect.Type) (*gotype.Record, error) {
	record, err := gotype.RecordOf(t)
	if err != nil {
		return nil, err
	}
	for _, f := range record.Fields {
		if f.Err != nil {
			return nil, &gotype.Mismatch{Message: f.Label + ": " + f.Err.Error(), Hint: "tag the field `cql:\"-\"` to leave it out"}
		}
	}
	return record, nil
}
