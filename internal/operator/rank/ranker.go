package rank

import (
	"slices"

	"github.com/beamcql/beamcql/internal/data/block"
	"github.com/beamcql/beamcql/internal/operator/kernel"
	"github.com/beamcql/beamcql/internal/plan"
)

// Ranker applies DISTINCT, ORDER BY and LIMIT inside each emission. It does not move rows to sort them. It puts the
// ORDER BY keys into each row's tail, after the part that the emission shares, and leaves the sorting to the sink.
type Ranker struct {
	rank                      plan.Rank
	distinct, limitBy, output []int
	orderBy                   kernel.SortKeys
	sharedLength              int
}

// NewRanker returns the kernel of a Rank.
func NewRanker(c kernel.Context, rank plan.Rank) *Ranker {
	return &Ranker{
		rank: rank, distinct: c.Input.Indexes(rank.Distinct), limitBy: c.Input.Indexes(rank.LimitBy),
		output: c.Input.Indexes(c.Output.Names()), sharedLength: c.Input.Index(plan.Emission), orderBy: kernel.NewSortKeys(c.Input, rank.OrderBy),
	}
}

// Finish ranks a block. With DISTINCT or LIMIT, the block must hold whole emissions.
func (r *Ranker) Finish(b *block.Block, out kernel.Output) {
	if len(r.distinct) > 0 {
		b = b.Take(r.firsts(b, r.distinct, 1))
	}
	b = r.sorted(b)
	if r.rank.Limit >= 0 {
		b = b.Take(r.firsts(b, r.limitBy, r.rank.Limit))
	}
	kernel.EmitInBlocks(b.Select(r.output), out)
}

// emission returns the place that a row shares with the others of its emission.
func (r *Ranker) emission(b *block.Block, row int) block.Place {
	p := b.Place(row)
	p.Tail = p.Tail[:b.Columns[r.sharedLength].Ints[row]]
	return p
}

func (r *Ranker) sorted(b *block.Block) *block.Block {
	if len(r.orderBy) == 0 {
		return b
	}
	var tails block.Texts
	for row := range b.Len() {
		tails.Bytes = r.appendTail(tails.Bytes, b, row)
		tails.Cut()
	}
	sorted := *b
	sorted.Tail = tails.Strings()
	return &sorted
}

// appendTail appends a row's tail with its ORDER BY keys put in.
func (r *Ranker) appendTail(dst []byte, b *block.Block, row int) []byte {
	tail, shared := b.Place(row).Tail, b.Columns[r.sharedLength].Ints[row]
	dst = r.orderBy.Append(append(dst, tail[:shared]...), b, row)
	return append(dst, tail[shared:]...)
}

// firsts returns the first n rows of each emission for each value of some columns.
func (r *Ranker) firsts(b *block.Block, columns []int, n int64) []int32 {
	var current block.Place
	var key []byte
	counts := map[string]int64{}
	return slices.DeleteFunc(b.Order(), func(row int32) bool {
		if emission := r.emission(b, int(row)); emission != current {
			current, counts = emission, map[string]int64{}
		}
		key = b.AppendKeys(key[:0], columns, int(row))
		if counts[string(key)] >= n {
			return true
		}
		counts[string(key)]++
		return false
	})
}
