package window

import (
	"math"
	"slices"

	"github.com/beamcql/beamcql/internal/block"
	"github.com/beamcql/beamcql/internal/kernel"
	"github.com/beamcql/beamcql/internal/plan"
)

// EndOfTime is after every row and everything that a window schedules.
const EndOfTime = math.MaxInt64 / 2

// Ordered is the kernel of one shard of a window that needs its rows in the stream's order.
// A block that it hands on never ends inside an emission.
type Ordered interface {
	// Process takes the next rows, sorted.
	Process(b *block.Block, out kernel.Output)
	// Advance says that every row up to and including a time has been processed.
	Advance(through int64, out kernel.Output)
	// Flush says that the input has ended, after Advance(EndOfTime). latest is the time of the last row of any shard.
	Flush(latest int64, out kernel.Output)
	// Due returns the earliest time through which Advance would do something, or EndOfTime.
	Due() int64
	// Save returns the state. Restore gives it to a new kernel of the same operator.
	Save() *block.Block
	Restore(state *block.Block)
}

// Operator is a Previous, or an Aggregate whose window is not periodic.
type Operator struct {
	kernel.Context
	Aggregate *plan.Aggregate `json:",omitempty"`
	Previous  *plan.Previous  `json:",omitempty"`
}

// NewKernel returns a kernel that has seen no rows.
func (o Operator) NewKernel() (Ordered, error) {
	switch {
	case o.Previous != nil:
		return newHistory(o.Context, *o.Previous)
	case o.Aggregate.Window.Measure == plan.Unbounded:
		return newRunning(o.Context, *o.Aggregate), nil
	case o.Aggregate.Window.Measure == plan.BySession:
		return newSessions(o.Context, *o.Aggregate), nil
	case o.Aggregate.Window.SortBy != "":
		return newSorting(o.Context, *o.Aggregate), nil
	case o.Aggregate.Window.Batch:
		return &batching{holder: newHolder(o.Context, *o.Aggregate)}, nil
	}
	return &sliding{holder: newHolder(o.Context, *o.Aggregate)}, nil
}

// Flushes reports whether the end of the input releases rows, which then have the time of the last row.
func (o Operator) Flushes() bool {
	if o.Aggregate == nil || !o.Settings.EndFlush {
		return false
	}
	w := o.Aggregate.Window
	return w.SortBy != "" || w.Batch && w.Measure != plan.BySession
}

// Feed sorts blocks and has a kernel process them. It gives up once out has an error.
func Feed(k Ordered, blocks []*block.Block, out kernel.Output) {
	all, order := block.Merge(blocks)
	for rows := range slices.Chunk(order, block.Rows) {
		if out.Err() == nil {
			k.Process(all.Take(rows), out)
		}
	}
}

func (o Operator) String() string {
	if o.Previous != nil {
		return "previous() in " + o.Previous.Window.String()
	}
	return o.Aggregate.Window.String()
}

// untimed is embedded by kernels in which nothing happens between rows.
type untimed struct{}

func (untimed) Advance(int64, kernel.Output) {}
func (untimed) Due() int64                   { return EndOfTime }

// unflushed is embedded by kernels that have nothing left to release when the input ends.
type unflushed struct{}

func (unflushed) Flush(int64, kernel.Output) {}

// fannedOut returns the place shared by several results of one cause.
func fannedOut(cause block.Place, operator int) block.Place {
	cause.Tail += ordinal(operator)
	return cause
}

func ordinal(n int) string { return string(block.AppendIntKey(make([]byte, 0, 16), int64(n))) }
