package kernel

import (
	"github.com/beamcql/beamcql/internal/data/block"
	"github.com/beamcql/beamcql/internal/data/chrono"
	"github.com/beamcql/beamcql/internal/plan"
)

// NewSettle returns the kernel of a Settle whose input has no retractions. It sorts by giving each row a place at the end
// of the input, made of its sort keys and its old place.
func NewSettle(c Context, settle plan.Settle) Map {
	output, columns := c.Input.Indexes(c.Output.Names()), make([]int, len(settle.OrderBy))
	for i, key := range settle.OrderBy {
		columns[i] = c.Input.Index(key.Column)
	}
	var tails block.Texts
	return func(b *block.Block, out Output) {
		if len(columns) == 0 {
			out.Rows(b.Select(output))
			return
		}
		sorted := &block.Block{}
		sorted.Resize(b.Len())
		for row := range b.Len() {
			for i, column := range columns {
				start := len(tails.Bytes)
				tails.Bytes = b.Columns[column].AppendKey(tails.Bytes, row)
				if settle.OrderBy[i].Descending {
					block.Invert(tails.Bytes[start:])
				}
			}
			tails.Bytes = b.Place(row).AppendKey(tails.Bytes)
			tails.Cut()
			sorted.Time[row], sorted.Origin[row] = chrono.MaxInstant, block.Origin(block.Flush, c.ID, 0)
		}
		sorted.Tail, sorted.Columns = tails.Strings(), b.Select(output).Columns
		out.Rows(sorted)
	}
}
