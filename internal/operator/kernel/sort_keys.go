package kernel

import (
	"github.com/beamcql/beamcql/internal/data/block"
	"github.com/beamcql/beamcql/internal/data/types"
	"github.com/beamcql/beamcql/internal/plan"
)

// SortKeys is an ORDER BY over the columns of an operator's input. NULL is smallest.
type SortKeys []sortKey

type sortKey struct {
	column     int
	descending bool
}

// NewSortKeys finds the columns of some keys in a schema.
func NewSortKeys(schema types.Schema, keys []plan.SortKey) SortKeys {
	found := make(SortKeys, len(keys))
	for i, key := range keys {
		found[i] = sortKey{schema.Index(key.Column), key.Descending}
	}
	return found
}

// Append appends bytes that compare as the rows do.
func (keys SortKeys) Append(dst []byte, b *block.Block, row int) []byte {
	for _, key := range keys {
		start := len(dst)
		dst = b.Columns[key.column].AppendKey(dst, row)
		if key.descending {
			block.Invert(dst[start:])
		}
	}
	return dst
}

// Compare orders row i of a and row j of b.
func (keys SortKeys) Compare(a *block.Block, i int, b *block.Block, j int) int {
	for _, key := range keys {
		order := a.Columns[key.column].Compare(i, b.Columns[key.column], j)
		if order != 0 && key.descending {
			return -order
		} else if order != 0 {
			return order
		}
	}
	return 0
}
