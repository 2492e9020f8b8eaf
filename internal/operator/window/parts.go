package window

import (
	"iter"
	"math"
	"slices"

	"github.com/beamcql/beamcql/internal/data/block"
	"github.com/beamcql/beamcql/internal/operator/kernel"
)

// Part is some rows of a shard, which need not be in memory yet.
type Part struct {
	Input, Rows int
	// First has no tail, and is not after the place of any of the rows.
	First block.Place
	// Load returns nil if it fails, and the kernel's Output then has the error.
	Load func() *block.Block
}

// HeldPart returns the part that is a block, which must have rows.
func HeldPart(input int, b *block.Block) Part {
	first := block.Place{Time: b.Earliest(), Origin: math.MaxInt64}
	for row, time := range b.Time {
		if p := (block.Place{Time: time, Origin: b.Origin[row], Position: b.Position[row]}); time == first.Time && p.Compare(first) < 0 {
			first = p
		}
	}
	return Part{Input: input, Rows: b.Len(), First: first, Load: func() *block.Block { return b }}
}

// Shard is all the rows that one kernel gets of bounded input.
type Shard struct {
	Inputs int
	Parts  []Part
	// Step is about how many rows to sort at a time.
	Step int
	// Latest is the time of the last row of any shard.
	Latest int64
}

// Blocks loads every part, and returns those of each input. It stops at one that fails.
func (s Shard) Blocks() [][]*block.Block {
	blocks := make([][]*block.Block, s.Inputs)
	for _, part := range s.Parts {
		b := part.Load()
		if b == nil {
			break
		}
		blocks[part.Input] = append(blocks[part.Input], b)
	}
	return blocks
}

// afterAll is the frontier of the last step.
var afterAll = block.Place{Time: math.MaxInt64}

// steps loads the parts from the earliest on, so that input which is roughly in order takes little memory however long it is.
// It yields the sorted rows of each input, and a frontier: every row whose cause is before it has been loaded.
// The rows that are still in the orders after a yield come again with the next.
func (s Shard) steps(out kernel.Output) iter.Seq2[[]sortedRows, block.Place] {
	return func(yield func([]sortedRows, block.Place) bool) {
		parts, unloaded := slices.Clone(s.Parts), 0
		slices.SortFunc(parts, func(a, b Part) int { return a.First.Compare(b.First) })
		for _, part := range parts {
			unloaded += part.Rows
		}
		all := make([]block.Block, s.Inputs)
		for sorted := make([]sortedRows, s.Inputs); len(parts) > 0; {
			blocks, left := make([][]*block.Block, s.Inputs), 0
			for i, rows := range sorted {
				left += len(rows.order)
				if len(rows.order) > 0 {
					blocks[i] = []*block.Block{rows.all.Take(rows.order)}
				}
			}
			// Rows that are left get sorted again, so they must be a small share of each step, and of all the work.
			want := max(s.Step, 3*left, 1)
			if left > s.Step && unloaded < 4*want {
				want = unloaded
			}
			for ; want > 0 && len(parts) > 0; parts = parts[1:] {
				b := parts[0].Load()
				if out.Err() != nil {
					return
				}
				blocks[parts[0].Input], want, unloaded = append(blocks[parts[0].Input], b), want-b.Len(), unloaded-b.Len()
			}
			frontier := afterAll
			if len(parts) > 0 {
				frontier = parts[0].First
			}
			for i := range sorted {
				sorted[i] = (sortedRows{})
				if len(blocks[i]) > 0 {
					sorted[i] = sortedRows{&all[i], all[i].Remerge(blocks[i])}
				}
			}
			if !yield(sorted, frontier) {
				return
			}
		}
	}
}
