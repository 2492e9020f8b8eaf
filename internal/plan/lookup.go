package plan

import (
	"github.com/beamcql/beamcql/internal/connector"
	"github.com/beamcql/beamcql/internal/data/types"
	"github.com/beamcql/beamcql/internal/expr/tablefunc"
	"github.com/beamcql/beamcql/internal/extension"
	"github.com/beamcql/beamcql/internal/format"
)

// Lookup pairs each row with the rows that a data source, a table function or an array has for it, in their order.
// A row that has none, or that is not looked up, is handed on once, with NULLs.
//
// Its schema is any of its input's columns, of Columns, and of Found and Emission. An input's Emission is handed on;
// otherwise the results of one row are an emission. No block ends inside an emission.
type Lookup struct {
	Name   string               `json:"name"` // of the data source or function, in the script
	Source connector.DataSource `json:"source,omitzero"`
	Format *format.Config       `json:"format,omitzero"` // of a file
	// One of these may stand in place of Source. Unnest gives the elements of the only argument.
	Function *tablefunc.Use `json:"function,omitzero"`
	Unnest   bool           `json:"unnest,omitzero"`

	Declared types.Schema `json:"declared,omitempty"` // what the data source returns, under the script's names
	Columns  []string     `json:"columns,omitempty"`  // the operator's name for each of Declared

	Args  []string `json:"args,omitempty"`  // the input's columns that hold the values to look up
	Query string   `json:"query,omitzero"`  // for a database: SQL with a ? for each of Args
	Table string   `json:"table,omitzero"`  // for a database, in place of Query: a table that has the Declared columns
	Match []int    `json:"match,omitempty"` // for a file or a Table: for each of Args, the column of Declared that must equal it, and is stored in the same way

	On    *Expr  `json:"on,omitzero"`    // what a row and a match must meet besides; nil for nothing
	When  string `json:"when,omitzero"`  // a column that is true in the rows to look up; empty if all are
	Found string `json:"found,omitzero"` // the BOOLEAN column, never NULL, that says whether the data source gave the row
}

// ReadsDataSource reports whether l has a Source.
func (l *Lookup) ReadsDataSource() bool { return l.Function == nil && !l.Unnest }

// User returns the table function or the user's data source that l calls, and where it is registered; otherwise nil.
func (l *Lookup) User() (*extension.Registry[*tablefunc.Function], tablefunc.Use) {
	switch {
	case l.Function != nil:
		return tablefunc.Functions, *l.Function
	case l.Unnest || l.Source.BuiltIn():
		return nil, tablefunc.Use{}
	}
	return tablefunc.DataSources, tablefunc.Use{Name: l.Source.Name, Properties: l.Source.Properties}
}

// Kind names the operator.
func (*Lookup) Kind() string { return "lookup" }
