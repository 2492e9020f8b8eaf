package join

import (
	"github.com/beamcql/beamcql/internal/data/block"
	"github.com/beamcql/beamcql/internal/data/types"
	"github.com/beamcql/beamcql/internal/operator/state"
)

// sideColumn says where a column of a pair comes from. Its side is state.None if the join makes the column itself.
type sideColumn struct{ side, column int }

// locate returns where each column of a schema is among the sides. No two sides have a name in common.
func locate(schema types.Schema, sides []types.Schema) []sideColumn {
	columns := make([]sideColumn, len(schema))
	for i, c := range schema {
		columns[i].side = state.None
		for side, input := range sides {
			if column := input.Index(c.Name); column >= 0 && !isJoinColumn(c.Name) {
				columns[i] = sideColumn{side, column}
			}
		}
	}
	return columns
}

// pair returns a pair in the order left, right, given a row of one side and a row of the other.
func pair(side int, own, other int32) (rows [2]int32) {
	rows[side], rows[1-side] = own, other
	return rows
}

// gather copies some columns of pairs, given as their rows on each side. A row that is state.None gives NULL.
// The columns that the join makes itself are left nil.
func gather(columns []sideColumn, sides [2]*block.Block, rows [2][]int32) []*block.Vector {
	vectors := make([]*block.Vector, len(columns))
	for i, from := range columns {
		if from.side != state.None {
			vectors[i] = sides[from.side].Columns[from.column].TakeOrNull(rows[from.side])
		}
	}
	return vectors
}
