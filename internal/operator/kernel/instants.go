package kernel

import (
	"slices"

	"github.com/beamcql/beamcql/internal/data/block"
)

// Instantaneous is a kernel that must see all the rows of one millisecond together, and has nothing to do between rows.
type Instantaneous interface {
	// ProcessInstants takes sorted rows. If it gets one row of a millisecond, it gets them all.
	ProcessInstants(b *block.Block, out Output)
	Save() *block.Block
	Restore(snapshot *block.Block)
}

// byInstants drives an Instantaneous kernel. It holds back the rows of the latest millisecond until that is complete.
type byInstants struct {
	Unflushed
	inner Instantaneous
	held  []*block.Block // none empty
}

// NewByInstants returns an Ordered kernel that drives inner.
func NewByInstants(inner Instantaneous) Ordered { return &byInstants{inner: inner} }

func (k *byInstants) Process(inputs []*block.Block, out Output) {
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

func (k *byInstants) Advance(through int64, out Output) {
	if len(k.held) > 0 && k.Due() <= through {
		k.inner.ProcessInstants(block.Concat(k.held), out)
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

func (k *byInstants) Restore(snapshot []*block.Block) {
	k.inner.Restore(snapshot[0])
	k.held = slices.Clone(snapshot[1:])
}

// InstantEnd returns the first row after start that has a different time, or len(times).
func InstantEnd(times []int64, start int) int {
	end := start + 1
	for end < len(times) && times[end] == times[start] {
		end++
	}
	return end
}
