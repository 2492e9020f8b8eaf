package window

import (
	"github.com/beamcql/beamcql/internal/data/block"
	"github.com/beamcql/beamcql/internal/operator/kernel"
)

// Assign copies each row into its batches, without a shuffle. It is for an Aggregate that has no aggregate calls, and
// whose results do not take the time of the input's last row.
func (p *Periodic) Assign(b *block.Block, out kernel.Output) {
	carried := b.Select(p.context.Input.Indexes(p.aggregate.Carry))
	rows, batches := make([]int32, 0, b.Len()), make([]int64, 0, b.Len())
	asTheyAre := true // so far rows is 0, 1, 2, ..., so the block can be sliced and not copied
	for row := range b.Len() {
		first, last := p.calendar.OpenBatches(b, row)
		for batch := first; batch <= last && p.passes(b, row); batch++ {
			asTheyAre = asTheyAre && len(rows) == row
			rows, batches = append(rows, int32(row)), append(batches, batch)
		}
		switch {
		case len(rows) == 0, row+1 < b.Len() && (asTheyAre || len(rows) < block.Rows):
			continue
		case asTheyAre:
			p.placeCopies(carried.Slice(0, len(rows)), batches, out)
		default:
			p.placeCopies(carried.Take(rows), batches, out)
		}
		rows = rows[:0]
		batches = batches[:0]
		if out.Err() != nil {
			return
		}
	}
}

// placeCopies emits rows, each as a result of the batch with the same index.
func (p *Periodic) placeCopies(copies *block.Block, batches []int64, out kernel.Output) {
	n := copies.Len()
	placed := &block.Block{Columns: copies.Columns, Time: make([]int64, n), Origin: make([]int64, n), Position: make([]int64, n)}
	starts, ends := make([]int64, n), make([]int64, n)
	var e Emission
	for row, batch := range batches {
		if row == 0 || batch != batches[row-1] {
			e = p.emission(batch, 0)
		}
		placed.Time[row], placed.Origin[row], starts[row], ends[row] = e.Place.Time, e.Place.Origin, e.start, e.end
		p.tails.Bytes = copies.Place(row).AppendKey(p.tails.Bytes)
		p.tails.Cut()
	}
	placed.Tail = p.tails.Strings()
	if p.aggregate.Bounds {
		placed.Columns = append(placed.Columns, block.Of(starts...), block.Of(ends...))
	}
	if p.aggregate.TagsEmissions {
		placed.Columns = append(placed.Columns, block.NewVector(block.Ints, n))
	}
	out.Rows(placed)
}
