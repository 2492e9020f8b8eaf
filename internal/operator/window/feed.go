package window

import (
	"cmp"
	"math"
	"slices"
	"sort"

	"github.com/beamcql/beamcql/internal/data/block"
	"github.com/beamcql/beamcql/internal/operator/kernel"
)

// sortedRows is the rows of a block that are still to be processed, in order.
type sortedRows struct {
	all   *block.Block
	order []int32
}

// cause returns the place of the nth row without its tail, which a row shares with all that are derived from it.
func (s sortedRows) cause(n int) block.Place {
	p := s.all.Place(int(s.order[n]))
	p.Tail = ""
	return p
}

// Run gives a kernel the whole of its inputs.
func Run(k Ordered, shard Shard, out kernel.Output) {
	// Rows later than the last are the results of an earlier window of the same query, and follow the flush.
	later, flushed := block.Place{Time: shard.Latest + 1, Origin: math.MinInt64}, false
	flush := func() {
		k.Advance(shard.Latest, out)
		k.Flush(shard.Latest, out)
		flushed = true
	}
	for sorted, frontier := range shard.steps(out) {
		if !flushed && frontier.Compare(later) >= 0 {
			feed(k, cutBefore(sorted, later), out)
			flush()
		}
		feed(k, cutBefore(sorted, frontier), out)
	}
	if !flushed {
		flush()
	}
	k.Advance(EndOfTime, out)
}

// cutBefore moves the rows whose causes are before a place out of sorted, and returns them.
func cutBefore(sorted []sortedRows, place block.Place) []sortedRows {
	before := slices.Clone(sorted)
	for i, s := range sorted {
		n := sort.Search(len(s.order), func(n int) bool { return s.cause(n).Compare(place) >= 0 })
		before[i].order, sorted[i].order = s.order[:n], s.order[n:]
	}
	return before
}

func sortInputs(inputs [][]*block.Block) []sortedRows {
	sorted := make([]sortedRows, len(inputs))
	for i, blocks := range inputs {
		if len(blocks) > 0 {
			sorted[i].all, sorted[i].order = block.Merge(blocks)
		}
	}
	return sorted
}

// feed has a kernel process rows. It gives up once out has an error.
func feed(k Ordered, inputs []sortedRows, out kernel.Output) {
	for out.Err() == nil && slices.ContainsFunc(inputs, func(s sortedRows) bool { return len(s.order) > 0 }) {
		parts := make([]*block.Block, len(inputs))
		for i, n := range nextCut(inputs) {
			if s := &inputs[i]; n > 0 {
				parts[i], s.order = s.all.Take(s.order[:n]), s.order[n:]
			}
		}
		k.Process(parts, out)
	}
}

// nextCut returns how many rows of each input to process next. Rows of one cause stay together, since only the kernel
// knows in which order it takes them from several inputs.
func nextCut(inputs []sortedRows) []int {
	if len(inputs) == 1 {
		return []int{min(len(inputs[0].order), block.Rows)}
	}
	last := block.Place{Time: math.MaxInt64}
	for _, s := range inputs {
		if len(s.order) > block.Rows && s.cause(block.Rows).Compare(last) < 0 {
			last = s.cause(block.Rows)
		}
	}
	counts := make([]int, len(inputs))
	for i, s := range inputs {
		counts[i] = sort.Search(len(s.order), func(n int) bool { return s.cause(n).Compare(last) > 0 })
	}
	return counts
}

// interleave visits the rows of sorted blocks in the order of their places, each with its input's suffix added to its tail.
// The results of a row extend that same tail, so they sort as they were made.
func interleave(inputs []*block.Block, suffixes []string, visit func(input, row int)) {
	next := make([]int, len(inputs))
	before := func(i, j int) bool {
		a, b, x, y := inputs[i], inputs[j], next[i], next[j]
		if a.Time[x] != b.Time[y] {
			return a.Time[x] < b.Time[y]
		}
		order := cmp.Or(cmp.Compare(a.Origin[x], b.Origin[y]), cmp.Compare(a.Position[x], b.Position[y]))
		return order < 0 || order == 0 && a.Place(x).Tail+suffixes[i] < b.Place(y).Tail+suffixes[j]
	}
	for {
		first := -1
		for i, b := range inputs {
			if b != nil && next[i] < b.Len() && (first < 0 || before(i, first)) {
				first = i
			}
		}
		if first < 0 {
			return
		}
		visit(first, next[first])
		next[first]++
	}
}
