package state

import (
	"github.com/beamcql/beamcql/internal/data/block"
	"github.com/beamcql/beamcql/internal/data/types"
	"github.com/beamcql/beamcql/internal/operator/kernel"
)

// Builder fills blocks row by row.
type Builder struct {
	Schema types.Schema
	Rows   *block.Block // longer than N
	N      int
	Last   int // the length of the previous block, as a guess at this one's
}

// Next returns the block and the row to fill in. The caller then increments N to keep the row.
func (b *Builder) Next() (*block.Block, int) {
	if b.Rows == nil {
		b.Rows = block.New(b.Schema)
	}
	if b.N == b.Rows.Len() {
		b.Rows.Resize(max(2*b.N, b.Last, 64))
	}
	return b.Rows, b.N
}

// Flush emits the rows so far, if there are at least least of them.
func (b *Builder) Flush(least int, out kernel.Output) {
	if b.N >= max(least, 1) {
		b.Rows.Resize(b.N)
		rows := b.Rows
		b.Rows, b.N, b.Last = nil, 0, b.N
		out.Rows(rows)
	}
}
