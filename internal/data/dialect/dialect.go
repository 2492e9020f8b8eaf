// Package dialect names the two sets of rules for values that a script can follow.
package dialect

import "github.com/beamcql/beamcql/internal/data/enum"

// Dialect governs a script's literals, types, casts, functions and the text of its values.
type Dialect uint8

// The dialects.
const (
	CQL Dialect = iota // StreamCQL's values
	SQL                // Flink SQL's values
)

var names = enum.Names[Dialect]{"cql", "sql"}

func (d Dialect) String() string { return names[d] }

// MarshalText writes the dialect by name.
func (d Dialect) MarshalText() ([]byte, error) { return names.Marshal(d) }

// UnmarshalText reads what MarshalText writes.
func (d *Dialect) UnmarshalText(text []byte) error { return names.Unmarshal(d, "dialect", text) }
