package window

import (
	"cmp"
	"math"
	"slices"

	"github.com/beamcql/beamcql/internal/data/block"
	"github.com/beamcql/beamcql/internal/operator/kernel"
	"github.com/beamcql/beamcql/internal/plan"
)

// The kernels here do in state what Beam's windows otherwise do. They serve live input that may have late rows,
// which GroupByKey would drop without a word.

// oneByOne makes each batch a bucket of its own.
var oneByOne = Spread{Shards: 1, Span: 1}

// releasingRows is a periodic window that emits every row, or a join of such windows. It keeps the rows.
type releasingRows struct {
	unflushed
	calendars []calendar // by input
	finish    func(batch Bucket, inputs [][]*block.Block, out kernel.Output)

	held     [][]*block.Block // by input, in order
	released int64            // the last batch
}

func (k *releasingRows) Process(inputs []*block.Block, _ kernel.Output) {
	for input, b := range inputs {
		if b != nil {
			k.hold(input, b)
		}
	}
}

// hold keeps the rows that some batch has yet to emit.
func (k *releasingRows) hold(input int, b *block.Block) {
	own := b.AtOwnTime()
	b = b.Keep(func(row int) bool {
		first, last := k.calendars[input].openBatches(own, row)
		return first <= last && last > k.released
	})
	if b.Len() > 0 {
		k.held[input] = append(k.held[input], b)
	}
}

func (k *releasingRows) next() (batch int64, ok bool) {
	batch = math.MaxInt64
	for input, blocks := range k.held {
		if len(blocks) > 0 {
			first, _ := k.calendars[input].batches(blocks[0].Time[0])
			batch, ok = min(batch, max(first, k.released+1)), true
		}
	}
	return batch, ok
}

func (k *releasingRows) Due() int64 {
	if batch, ok := k.next(); ok {
		return oneByOne.lastMillisecond(&k.calendars[0], Bucket{Span: batch})
	}
	return EndOfTime
}

func (k *releasingRows) Advance(through int64, out kernel.Output) {
	for due := k.Due(); due <= through && due != EndOfTime && out.Err() == nil; due = k.Due() {
		k.released, _ = k.next()
		// A backlog may hold many batches, so only the blocks that have begun by now are touched.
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
func (k *releasingRows) Save() []*block.Block {
	header := &block.Block{Columns: []*block.Vector{block.Of(k.released)}}
	for _, blocks := range k.held {
		header.Columns = append(header.Columns, block.Of(int64(len(blocks))))
	}
	header.Resize(1)
	return append([]*block.Block{header}, slices.Concat(k.held...)...)
}

func (k *releasingRows) Restore(state []*block.Block) {
	header, rest := state[0].Columns, state[1:]
	k.released = header[0].Ints[0]
	for input, count := range header[1:] {
		k.held[input], rest = slices.Clone(rest[:count.Ints[0]]), rest[count.Ints[0]:]
	}
}

func newReleasing(o Operator) (Ordered, error) {
	rows := &releasingRows{held: make([][]*block.Block, o.Inputs()), released: block.NoTime}
	if o.Join != nil {
		join, err := NewBatchJoin(o, oneByOne)
		if err != nil {
			return nil, err
		}
		rows.calendars = join.calendars[:]
		rows.finish = func(batch Bucket, sides [][]*block.Block, out kernel.Output) {
			shard := Shard{Inputs: len(sides), Step: math.MaxInt, Latest: block.NoTime}
			for side, blocks := range sides {
				for _, b := range blocks {
					shard.Parts = append(shard.Parts, HeldPart(side, b))
				}
			}
			join.Finish(batch, shard, out)
		}
		return rows, nil
	}
	periodic, err := NewPeriodic(o.Context, *o.Aggregate, oneByOne)
	if o.Aggregate.Shape == plan.PerGroup {
		return oneInput{&releasingGroups{Periodic: periodic, partial: o.Partial, through: block.NoTime, due: EndOfTime}}, err
	}
	rows.calendars = []calendar{periodic.calendar}
	rows.finish = func(batch Bucket, inputs [][]*block.Block, out kernel.Output) {
		periodic.FinishRows(batch, inputs[0], block.NoTime, out)
	}
	return rows, err
}

// ranking is a Rank whose emissions come from several shards. It holds rows only from Process to Advance.
type ranking struct {
	unflushed
	ranker *kernel.Ranker
	held   []*block.Block
}

func (k *ranking) Process(inputs []*block.Block, _ kernel.Output) {
	k.held = append(k.held, k.ranker.Thin(inputs[0]))
}

func (k *ranking) Advance(_ int64, out kernel.Output) {
	if k.held != nil {
		k.ranker.Finish(block.Concat(k.held), out)
	}
	k.held = nil
}

func (*ranking) Due() int64             { return EndOfTime }
func (*ranking) Save() []*block.Block   { return nil }
func (*ranking) Restore([]*block.Block) {}
