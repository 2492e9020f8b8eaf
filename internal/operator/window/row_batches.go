package window

import (
	"cmp"
	"math"
	"slices"

	"github.com/beamcql/beamcql/internal/data/block"
	"github.com/beamcql/beamcql/internal/operator/kernel"
	"github.com/beamcql/beamcql/internal/plan"
)

// The kernels here keep batches in state, where Beam's windows otherwise would. They serve a caller's PCollection,
// whose watermark may be wrong: GroupByKey would drop a late row without reporting it.

// OneByOne makes each batch a bucket of its own.
var OneByOne = Spread{Shards: 1, Span: 1}

// rowBatches is a periodic window that emits every row, or a join of such windows. It keeps the rows.
type rowBatches struct {
	kernel.Unflushed
	calendars []Calendar // by input
	finish    func(batch Bucket, inputs [][]*block.Block, out kernel.Output)

	held     [][]*block.Block // by input, in order
	released int64            // the last batch that has been emitted
}

func (k *rowBatches) Process(inputs []*block.Block, _ kernel.Output) {
	for input, b := range inputs {
		if b != nil {
			k.hold(input, b)
		}
	}
}

// hold keeps the rows that some batch has yet to emit.
func (k *rowBatches) hold(input int, b *block.Block) {
	own := b.AtOwnTime()
	b = b.Keep(func(row int) bool {
		first, last := k.calendars[input].OpenBatches(own, row)
		return first <= last && last > k.released
	})
	if b.Len() > 0 {
		k.held[input] = append(k.held[input], b)
	}
}

func (k *rowBatches) next() (batch int64, ok bool) {
	batch = math.MaxInt64
	for input, blocks := range k.held {
		if len(blocks) > 0 {
			first, _ := k.calendars[input].Batches(blocks[0].Time[0])
			batch, ok = min(batch, max(first, k.released+1)), true
		}
	}
	return batch, ok
}

func (k *rowBatches) Due() int64 {
	if batch, ok := k.next(); ok {
		return OneByOne.LastMillisecond(&k.calendars[0], Bucket{Span: batch})
	}
	return kernel.EndOfTime
}

func (k *rowBatches) Advance(through int64, out kernel.Output) {
	for due := k.Due(); due <= through && due != kernel.EndOfTime && out.Err() == nil; due = k.Due() {
		k.released, _ = k.next()
		// A backlog may hold many batches, so look only at the blocks that start by the end of this one.
		begun, later := make([][]*block.Block, len(k.held)), k.held
		for input, blocks := range later {
			n, _ := slices.BinarySearchFunc(blocks, due+1, func(b *block.Block, time int64) int { return cmp.Compare(b.Time[0], time) })
			begun[input], later[input] = blocks[:n], blocks[n:]
		}
		k.held = make([][]*block.Block, len(later))
		for input, blocks := range begun {
			for i, b := range blocks {
				k.hold(input, b)
				blocks[i] = readBy(b, due)
			}
			k.held[input] = append(k.held[input], later[input]...)
		}
		k.finish(Bucket{Span: k.released}, begun, out)
	}
}

// readBy returns the sorted rows of b without the late ones that were read after a time, each at its own time.
func readBy(b *block.Block, time int64) *block.Block {
	if b.Lateness == nil {
		return b
	}
	n, _ := slices.BinarySearch(b.Time, time+1)
	return b.Slice(0, n).AtOwnTime().Unmarked()
}

// Save returns the last batch released and each input's number of blocks, and then those blocks.
func (k *rowBatches) Save() []*block.Block {
	header := &block.Block{Columns: []*block.Vector{block.Of(k.released)}}
	for _, blocks := range k.held {
		header.Columns = append(header.Columns, block.Of(int64(len(blocks))))
	}
	header.Resize(1)
	return append([]*block.Block{header}, slices.Concat(k.held...)...)
}

func (k *rowBatches) Restore(snapshot []*block.Block) {
	header, rest := snapshot[0].Columns, snapshot[1:]
	k.released = header[0].Ints[0]
	for input, count := range header[1:] {
		k.held[input], rest = slices.Clone(rest[:count.Ints[0]]), rest[count.Ints[0]:]
	}
}

// NewRowBatches returns the kernel that keeps the rows of each input until their batches close, and then calls finish
// with each batch and, by input, blocks that have all its rows. The blocks may have rows of other batches too.
func NewRowBatches(calendars []Calendar, finish func(batch Bucket, inputs [][]*block.Block, out kernel.Output)) kernel.Ordered {
	return &rowBatches{calendars: calendars, finish: finish, held: make([][]*block.Block, len(calendars)), released: block.NoTime}
}

// newPeriodicKernel returns the kernel of an Aggregate whose batches wait in state.
func newPeriodicKernel(o kernel.Spec, a *plan.Aggregate) (kernel.Ordered, error) {
	periodic, err := NewPeriodic(o.Context, *a, OneByOne)
	if err != nil {
		return nil, err
	}
	if a.Shape == plan.PerGroup {
		return kernel.OneInput(&groupBatches{Periodic: periodic, partial: o.Partial, through: block.NoTime, due: kernel.EndOfTime}), nil
	}
	return NewRowBatches([]Calendar{periodic.calendar}, func(batch Bucket, inputs [][]*block.Block, out kernel.Output) {
		periodic.FinishRows(batch, inputs[0], block.NoTime, out)
	}), nil
}
