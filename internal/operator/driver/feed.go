package driver

import (
	"math"
	"slices"
	"sort"

	"github.com/beamcql/beamcql/internal/data/block"
	"github.com/beamcql/beamcql/internal/operator/kernel"
)

// SortedRows is the rows of a block that are still to be processed, in order.
type SortedRows struct {
	All   *block.Block
	Order []int32
}

// cause returns the place of the nth row without its tail. A row shares that with all the rows that are derived from
// it.
func (s SortedRows) cause(n int) block.Place {
	p := s.All.Place(int(s.Order[n]))
	p.Tail = ""
	return p
}

// Run gives a kernel all the rows of a shard of bounded input, in order, and then flushes it.
func Run(k kernel.Ordered, shard Shard, out kernel.Output) {
	// A row can be later than shard.Latest if an earlier window of the same query made it. Such rows follow the flush.
	later, flushed := block.Place{Time: shard.Latest + 1, Origin: math.MinInt64}, false
	flush := func() {
		k.Advance(shard.Latest, out)
		k.Flush(shard.Latest, out)
		flushed = true
	}
	for sorted, frontier := range shard.Steps(out) {
		if !flushed && frontier.Compare(later) >= 0 {
			feed(k, cutBefore(sorted, later), out)
			flush()
		}
		feed(k, cutBefore(sorted, frontier), out)
	}
	if !flushed {
		flush()
	}
	k.Advance(kernel.EndOfTime, out)
}

// cutBefore removes from sorted the rows whose causes are before a place, and returns them.
func cutBefore(sorted []SortedRows, place block.Place) []SortedRows {
	before := slices.Clone(sorted)
	for i, s := range sorted {
		n := sort.Search(len(s.Order), func(n int) bool { return s.cause(n).Compare(place) >= 0 })
		before[i].Order, sorted[i].Order = s.Order[:n], s.Order[n:]
	}
	return before
}

func sortInputs(inputs [][]*block.Block) []SortedRows {
	sorted := make([]SortedRows, len(inputs))
	for i, blocks := range inputs {
		if len(blocks) > 0 {
			sorted[i].All, sorted[i].Order = block.Merge(blocks)
		}
	}
	return sorted
}

// feed gives rows to a kernel, a block at a time. It stops once out has an error.
func feed(k kernel.Ordered, inputs []SortedRows, out kernel.Output) {
	for out.Err() == nil && slices.ContainsFunc(inputs, func(s SortedRows) bool { return len(s.Order) > 0 }) {
		parts := make([]*block.Block, len(inputs))
		for i, n := range nextCut(inputs) {
			if s := &inputs[i]; n > 0 {
				parts[i], s.Order = s.All.Take(s.Order[:n]), s.Order[n:]
			}
		}
		k.Process(parts, out)
	}
}

// nextCut returns how many rows of each input to process next. Rows with one cause are never separated, since only the
// kernel knows in which order it takes them from several inputs.
func nextCut(inputs []SortedRows) []int {
	if len(inputs) == 1 {
		return []int{min(len(inputs[0].Order), block.Rows)}
	}
	last := block.Place{Time: math.MaxInt64}
	for _, s := range inputs {
		if len(s.Order) > block.Rows && s.cause(block.Rows).Compare(last) < 0 {
			last = s.cause(block.Rows)
		}
	}
	counts := make([]int, len(inputs))
	for i, s := range inputs {
		counts[i] = sort.Search(len(s.Order), func(n int) bool { return s.cause(n).Compare(last) > 0 })
	}
	return counts
}
