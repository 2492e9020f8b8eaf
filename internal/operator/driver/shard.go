package driver

import (
	"iter"
	"math"
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/beamcql/beamcql/internal/data/block"
	"github.com/beamcql/beamcql/internal/operator/kernel"
)

// Part is some rows of a shard, which need not be in memory yet.
type Part struct {
	Input, Rows int
	// First is a lower bound on the places of the rows. It has no tail.
	First block.Place
	// Load returns the rows. If it fails it returns nil, and the kernel's Output has the error.
	Load func() *block.Block
}

// HeldPart returns the Part of a block that is in memory. The block must have rows.
func HeldPart(input int, b *block.Block) Part {
	first := block.Place{Time: b.Earliest(), Origin: math.MaxInt64}
	for row, time := range b.Time {
		if p := (block.Place{Time: time, Origin: b.Origin[row], Position: b.Position[row]}); time == first.Time && p.Compare(first) < 0 {
			first = p
		}
	}
	return Part{Input: input, Rows: b.Len(), First: first, Load: func() *block.Block { return b }}
}

// Shard is all the rows of bounded input that one kernel gets.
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

// LoadEach yields the blocks of one input, in no order, until out has an error.
func (s Shard) LoadEach(input int, out kernel.Output) iter.Seq[*block.Block] {
	return func(yield func(*block.Block) bool) {
		for _, part := range s.Parts {
			if part.Input != input {
				continue
			}
			b := part.Load()
			if out.Err() != nil || !yield(b) {
				return
			}
		}
	}
}

// AfterAll is the frontier of the last step.
var AfterAll = block.Place{Time: math.MaxInt64}

// Steps sorts a shard a batch at a time. It loads the parts from the earliest on, so input that is roughly in order
// takes little memory however long it is.
//
// Each step yields the sorted rows of each input, and a frontier: every row whose cause is before the frontier has been
// loaded. The caller removes the rows that it has used from each Order. The others come again in the next step.
func (s Shard) Steps(out kernel.Output) iter.Seq2[[]SortedRows, block.Place] {
	return func(yield func([]SortedRows, block.Place) bool) {
		parts, unloaded := slices.Clone(s.Parts), 0
		slices.SortFunc(parts, func(a, b Part) int { return a.First.Compare(b.First) })
		for _, part := range parts {
			unloaded += part.Rows
		}
		all := make([]block.Block, s.Inputs)
		for sorted := make([]SortedRows, s.Inputs); len(parts) > 0; {
			blocks, left := make([][]*block.Block, s.Inputs), 0
			for i, rows := range sorted {
				left += len(rows.Order)
				if len(rows.Order) > 0 {
					blocks[i] = []*block.Block{rows.All.Take(rows.Order)}
				}
			}
			// The rows that are left over get sorted again, so each step must load several times as many new ones.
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
			frontier := AfterAll
			if len(parts) > 0 {
				frontier = parts[0].First
			}
			for i := range sorted {
				sorted[i] = (SortedRows{})
				if len(blocks[i]) > 0 {
					sorted[i] = SortedRows{&all[i], all[i].Remerge(blocks[i])}
				}
			}
			if !yield(sorted, frontier) {
				return
			}
		}
	}
}

// ShardOf returns the shard of a key.
func ShardOf(key []byte, shards int) int {
	return int((xxhash.Sum64(key) >> 32) * uint64(shards) >> 32)
}
