package plan

import (
	"github.com/beamcql/beamcql/internal/connector"
	"github.com/beamcql/beamcql/internal/format"
	"github.com/beamcql/beamcql/internal/types"
)

// Lookup pairs each row with the rows that a data source has for it, in their order. A row that has none, or that is
// not looked up, is handed on once, with NULLs.
//
// Its schema is any of its input's columns, of Columns, and of Found and Emission. An input's Emission is handed on;
// otherwise the results of one row are an emission. No block ends inside an emission.
type Lookup struct {
	Name   string               `json:"name"` // the data source's
	Source connector.DataSource `json:"source"`
	Format *format.Config       `json:"format,omitzero"` // of a file

	Declared types.Schema `json:"declared,omitempty"` // what the data source returns, under the script's names
	Columns  []string     `json:"columns,omitempty"`  // the operator's name for each of Declared

	Args  []string `json:"args,omitempty"`  // the input's columns that hold the values to look up
	Query string   `json:"query,omitzero"`  // for a database: SQL with a ? for each of Args
	Match []int    `json:"match,omitempty"` // for a file: for each of Args, the column of Declared that must equal it, and is stored in the same way

	When  string `json:"when,omitzero"`  // a column that is true in the rows to look up; empty if all are
	Found string `json:"found,omitzero"` // the BOOLEAN column, never NULL, that says whether the data source gave the row
}

// Kind names the operator.
func (*Lookup) Kind() string { return "lookup" }
