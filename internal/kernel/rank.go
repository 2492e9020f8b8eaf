package kernel

import (
	"slices"

	"github.com/beamcql/beamcql/internal/block"
	"github.com/beamcql/beamcql/internal/plan"
)

// Ranker applies DISTINCT, ORDER BY and LIMIT. It sorts by putting the ORDER BY keys into each row's place,
// between the part that its emission shares and the part that ordered it before.
type Ranker struct {
	rank                               plan.Rank
	distinct, orderBy, limitBy, output []int
	mark                               int
}

// NewRanker returns the kernel of a Rank.
func NewRanker(c Context, rank plan.Rank) *Ranker {
	r := &Ranker{
		rank: rank, distinct: c.Input.Indexes(rank.Distinct), limitBy: c.Input.Indexes(rank.LimitBy),
		output: c.Input.Indexes(c.Output.Names()), mark: c.Input.Index(plan.Emission),
	}
	for _, key := range rank.OrderBy {
		r.orderBy = append(r.orderBy, c.Input.Index(key.Column))
	}
	return r
}

// Thin drops rows that Finish would drop whatever other rows their emissions have.
func (r *Ranker) Thin(b *block.Block) *block.Block {
	if len(r.distinct) > 0 {
		// No limit yet: a row that counts against it here may have an earlier copy elsewhere, and so be dropped itself.
		return b.Take(r.firsts(b, r.distinct, 1))
	}
	return b.Take(r.firsts(r.sorted(b), r.limitBy, r.rank.Limit))
}

// Finish ranks a block. If the Rank thins, the block must hold whole emissions.
func (r *Ranker) Finish(b *block.Block, out Output) {
	if len(r.distinct) > 0 {
		b = b.Take(r.firsts(b, r.distinct, 1))
	}
	if b = r.sorted(b); r.rank.Limit >= 0 {
		b = b.Take(r.firsts(b, r.limitBy, r.rank.Limit))
	}
	b = b.Select(r.output)
	for start := 0; start < b.Len(); start += block.Rows {
		out.Rows(b.Slice(start, min(start+block.Rows, b.Len())))
	}
}

// emission returns the place that a row shares with the others of its emission.
func (r *Ranker) emission(b *block.Block, row int) block.Place {
	p := b.Place(row)
	p.Tail = p.Tail[:b.Columns[r.mark].Ints[row]]
	return p
}

func (r *Ranker) sorted(b *block.Block) *block.Block {
	if len(r.orderBy) == 0 {
		return b
	}
	var tails block.Texts
	for row := range b.Len() {
		shared := r.emission(b, row).Tail
		tails.Bytes = append(tails.Bytes, shared...)
		for i, column := range r.orderBy {
			start := len(tails.Bytes)
			if tails.Bytes = b.Columns[column].AppendKey(tails.Bytes, row); r.rank.OrderBy[i].Descending {
				block.Invert(tails.Bytes[start:])
			}
		}
		tails.Bytes = append(tails.Bytes, b.Place(row).Tail[len(shared):]...)
		tails.Cut()
	}
	sorted := *b
	sorted.Tail = tails.Strings()
	return &sorted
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
		if key = b.AppendKeys(key[:0], columns, int(row)); counts[string(key)] >= n {
			return true
		}
		counts[string(key)]++
		return false
	})
}
