package rank

import (
	"github.com/beamcql/beamcql/internal/data/block"
	"github.com/beamcql/beamcql/internal/data/chrono"
	"github.com/beamcql/beamcql/internal/operator/kernel"
	"github.com/beamcql/beamcql/internal/plan"
)

// NewSettle returns the kernel of a Settle whose input has no retractions. It sorts by giving each row a place at the end
// of the input, made of its sort keys and its old place.
func NewSettle(c kernel.Context, settle plan.Settle) kernel.Map {
	output, orderBy := c.Input.Indexes(c.Output.Names()), kernel.NewSortKeys(c.Input, settle.OrderBy)
	var tails block.Texts
	return func(b *block.Block, out kernel.Output) {
		if len(orderBy) == 0 {
			out.Rows(b.Select(output))
			return
		}
		sorted := &block.Block{}
		sorted.Resize(b.Len())
		for row := range b.Len() {
			tails.Bytes = b.Place(row).AppendKey(orderBy.Append(tails.Bytes, b, row))
			tails.Cut()
			sorted.Time[row], sorted.Origin[row] = chrono.MaxInstant, block.Origin(block.Flush, c.ID, 0)
		}
		sorted.Tail, sorted.Columns = tails.Strings(), b.Select(output).Columns
		out.Rows(sorted)
	}
}
