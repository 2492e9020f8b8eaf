package kernel

import (
	"slices"
	"strings"

	"github.com/beamcql/beamcql/internal/data/block"
	"github.com/beamcql/beamcql/internal/plan"
)

// Ranker applies DISTINCT, ORDER BY and LIMIT. It sorts by putting the ORDER BY keys into each row's place,
// between the part that its emission shares and the part that ordered it before.
type Ranker struct {
	rank                               plan.Rank
	distinct, orderBy, limitBy, output []int
	mark                               int

	// leaders are the best tails that Thin has let through for one emission: at most Limit of them, in order.
	leaders []string
	leading block.Place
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
	b = r.contenders(b)
	sorted := r.sorted(b)
	kept := r.firsts(sorted, r.limitBy, r.rank.Limit)
	if len(r.limitBy) == 0 && r.rank.Limit <= block.Rows {
		r.lead(sorted, kept)
	}
	return b.Take(kept)
}

// contenders drops the rows that the leaders beat, which in a large emission spares nearly all of them from being sorted.
func (r *Ranker) contenders(b *block.Block) *block.Block {
	if int64(len(r.leaders)) < r.rank.Limit {
		return b
	}
	var tail []byte
	return b.Keep(func(row int) bool {
		tail = r.appendTail(tail[:0], b, row)
		return string(tail) < r.leaders[len(r.leaders)-1] || r.emission(b, row) != r.leading
	})
}

// lead takes the leaders from the last emission among some rows, which are in order.
func (r *Ranker) lead(sorted *block.Block, rows []int32) {
	for _, row := range rows {
		if emission := r.emission(sorted, int(row)); emission != r.leading {
			r.leading, r.leaders = emission, r.leaders[:0]
		}
		r.leaders = append(r.leaders, strings.Clone(sorted.Place(int(row)).Tail))
	}
	slices.Sort(r.leaders)
	r.leaders = r.leaders[:min(int64(len(r.leaders)), r.rank.Limit)]
}

// Finish ranks a block. If the Rank thins, the block must hold whole emissions.
func (r *Ranker) Finish(b *block.Block, out Output) {
	if len(r.distinct) > 0 {
		b = b.Take(r.firsts(b, r.distinct, 1))
	}
	b = r.sorted(b)
	if r.rank.Limit >= 0 {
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
		tails.Bytes = r.appendTail(tails.Bytes, b, row)
		tails.Cut()
	}
	sorted := *b
	sorted.Tail = tails.Strings()
	return &sorted
}

// appendTail appends a row's tail with its ORDER BY keys put in.
func (r *Ranker) appendTail(dst []byte, b *block.Block, row int) []byte {
	tail, shared := b.Place(row).Tail, b.Columns[r.mark].Ints[row]
	dst = append(dst, tail[:shared]...)
	for i, column := range r.orderBy {
		start := len(dst)
		dst = b.Columns[column].AppendKey(dst, row)
		if r.rank.OrderBy[i].Descending {
			block.Invert(dst[start:])
		}
	}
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
