package window

import (
	"slices"

	"github.com/beamcql/beamcql/internal/data/block"
	"github.com/beamcql/beamcql/internal/operator/kernel"
)

// instantaneous is a kernel that must see all the rows of one time together, and does nothing between rows.
type instantaneous interface {
	// process takes sorted rows, which do not end inside a millisecond.
	process(b *block.Block, out kernel.Output)
	Save() *block.Block
	Restore(state *block.Block)
}

// byInstants drives an instantaneous kernel: it holds the rows of the latest time until that is complete.
type byInstants struct {
	unflushed
	inner instantaneous
	held  []*block.Block // none empty
}

func (k *byInstants) Process(inputs []*block.Block, out kernel.Output) {
	b := inputs[0]
	if b.Len() == 0 {
		return
	}
	latest := b.Time[b.Len()-1]
	complete, _ := slices.BinarySearch(b.Time, latest)
	if complete > 0 {
		k.held = append(k.held, b.Slice(0, complete))
	}
	k.Advance(latest-1, out)
	k.held = append(k.held, b.Slice(complete, b.Len()))
}

func (k *byInstants) Advance(through int64, out kernel.Output) {
	if len(k.held) > 0 && k.Due() <= through {
		k.inner.process(block.Concat(k.held), out)
		k.held = nil
	}
}

func (k *byInstants) Due() int64 {
	if len(k.held) == 0 {
		return EndOfTime
	}
	return k.held[0].Time[0]
}

func (k *byInstants) Save() []*block.Block { return append([]*block.Block{k.inner.Save()}, k.held...) }

func (k *byInstants) Restore(state []*block.Block) {
	k.inner.Restore(state[0])
	k.held = slices.Clone(state[1:])
}

// instantEnd returns the first row after start that has another time.
func instantEnd(times []int64, start int) int {
	end := start + 1
	for end < len(times) && times[end] == times[start] {
		end++
	}
	return end
}

// handOn gives out the rows of b in blocks of the usual size.
func handOn(b *block.Block, out kernel.Output) {
	for start := 0; start < b.Len(); start += block.Rows {
		out.Rows(b.Slice(start, min(start+block.Rows, b.Len())))
	}
}
