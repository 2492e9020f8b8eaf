package block

import (
	"cmp"
	"math/bits"
	"slices"
	"strings"
)

// Order returns b's rows in the stream's order. It takes linear time unless many rows that share a millisecond are out of order.
func (b *Block) Order() []int32 {
	rows := orderByTime(b.Time)
	ties := tieSorter{Block: b}
	for end := 0; end < len(rows); {
		start, sorted := end, true
		for end++; end < len(rows) && b.Time[rows[end]] == b.Time[rows[start]]; end++ {
			sorted = sorted && b.compareTied(rows[end-1], rows[end]) <= 0
		}
		if !sorted {
			ties.sort(rows[start:end])
		}
	}
	return rows
}

// compareTied orders two rows of one millisecond, without making their places.
func (b *Block) compareTied(x, y int32) int {
	switch {
	case b.Origin[x] != b.Origin[y]:
		return cmp.Compare(b.Origin[x], b.Origin[y])
	case b.Position[x] != b.Position[y]:
		return cmp.Compare(b.Position[x], b.Position[y])
	case b.Tail != nil:
		return strings.Compare(b.Tail[x], b.Tail[y])
	}
	return 0
}

// orderByTime is a stable radix sort.
func orderByTime(times []int64) []int32 {
	const digitBits = 11
	rows := make([]int32, len(times))
	for i := range rows {
		rows[i] = int32(i)
	}
	if slices.IsSorted(times) {
		return rows
	}
	earliest, spare := slices.Min(times), make([]int32, len(times))
	for shift := 0; shift < bits.Len64(uint64(slices.Max(times)-earliest)); shift += digitBits {
		var starts [1<<digitBits + 1]int32
		for _, t := range times {
			starts[(t-earliest)>>shift&(1<<digitBits-1)+1]++
		}
		for digit := range 1 << digitBits {
			starts[digit+1] += starts[digit]
		}
		for _, row := range rows {
			digit := (times[row] - earliest) >> shift & (1<<digitBits - 1)
			spare[starts[digit]] = row
			starts[digit]++
		}
		rows, spare = spare, rows
	}
	return rows
}

// Merge concatenates blocks, none of them empty, and returns the result with its Order. It reorders the slice blocks.
func Merge(blocks []*Block) (all *Block, order []int32) {
	all = &Block{}
	return all, all.Remerge(blocks)
}

// Remerge is Merge into b, reusing b's memory.
func (b *Block) Remerge(blocks []*Block) (order []int32) {
	// Sort the blocks by source position. Rows of equal time are then mostly in order already, and need no further
	// sort.
	slices.SortFunc(blocks, func(a, b *Block) int {
		p, q := a.Place(0), b.Place(0)
		p.Time, q.Time = 0, 0
		return p.Compare(q)
	})
	b.Refill(blocks)
	return b.Order()
}
