package plan

import "github.com/beamcql/beamcql/internal/data/types"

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

func sortColumns(keys []SortKey) (columns []string) {
	for _, key := range keys {
		columns = append(columns, key.Column)
	}
	return columns
}

func sortKeyNames(keys []SortKey) (names []string) {
	for _, key := range keys {
		names = append(names, key.Column)
		if key.Descending {
			names[len(names)-1] += " DESC"
		}
	}
	return names
}

func sortKeys(keys []SortKey, input types.Schema) {
	inRange("the number of sort keys", len(keys), 0, maxColumns)
	for _, key := range keys {
		column(input, key.Column)
	}
}
