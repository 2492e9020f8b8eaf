package window

import (
	"math"

	"github.com/beamcql/beamcql/internal/data/block"
	"github.com/beamcql/beamcql/internal/data/types"
	"github.com/beamcql/beamcql/internal/expr/agg"
	"github.com/beamcql/beamcql/internal/operator/kernel"
	"github.com/beamcql/beamcql/internal/plan"
)

// EndOfTime is after every row and everything that a window schedules.
const EndOfTime = math.MaxInt64 / 2

// Ordered is the kernel of one shard of an operator that needs its rows in the stream's order.
// A block that it hands on does not end inside an emission that a plan.Rank may take where it is.
type Ordered interface {
	// Process takes the next rows of each input, sorted; nil where there are none.
	Process(inputs []*block.Block, out kernel.Output)
	timed
	// Save returns the state, after an Advance. Restore gives it to a new kernel of the same operator.
	Save() []*block.Block
	Restore(state []*block.Block)
}

type timed interface {
	// Advance says that every row up to and including a time has been processed.
	Advance(through int64, out kernel.Output)
	// Flush says that the input has ended, after Advance(latest). latest is the time of the last row of any shard.
	Flush(latest int64, out kernel.Output)
	// Due returns the earliest time through which Advance would do something, or EndOfTime.
	Due() int64
}

// trailing is a kernel whose results may have an earlier time than that at which they are due.
type trailing interface {
	// earliest returns the least time of a result of the rows that it holds, or EndOfTime.
	earliest() int64
}

// unary is an Ordered kernel of one input, whose state is one block.
type unary interface {
	Process(b *block.Block, out kernel.Output)
	timed
	Save() *block.Block
	Restore(state *block.Block)
}

type oneInput struct{ unary }

func (k oneInput) Process(inputs []*block.Block, out kernel.Output) { k.unary.Process(inputs[0], out) }
func (k oneInput) Save() []*block.Block                             { return []*block.Block{k.unary.Save()} }
func (k oneInput) Restore(state []*block.Block)                     { k.unary.Restore(state[0]) }

func (k oneInput) earliest() int64 {
	if t, ok := k.unary.(trailing); ok {
		return t.earliest()
	}
	return EndOfTime
}

// Operator is an operator that has an Ordered kernel. One of its bodies is set.
type Operator struct {
	kernel.Context
	Aggregate *plan.Aggregate    `json:",omitempty"`
	Previous  *plan.Previous     `json:",omitempty"`
	Join      *plan.Join         `json:",omitempty"`
	Rank      *plan.Rank         `json:",omitempty"`
	Number    *plan.Number       `json:",omitempty"`
	Combine   *plan.Combine      `json:",omitempty"`
	User      *plan.UserOperator `json:",omitempty"`

	// Partial means that the rows of a periodic Aggregate are those of Periodic.FlushPanes.
	Partial bool `json:",omitempty"`
	// OnArrival means that the kernel takes rows as they come, and does not wait for the watermark; see Journal.Apply.
	OnArrival bool `json:",omitempty"`
	// TTL, if above zero, is for how long a kernel that is not Updating keeps a key that has had no row.
	TTL int64 `json:",omitempty"`
	// Sorts stands in place of a body, and only puts rows in order.
	Sorts bool `json:",omitempty"`

	// Updating is set for an operator that takes or makes a changelog.
	Updating *Updating `json:",omitempty"`
	// Sides are the schemas of a Join's sides or a Combine's inputs.
	Sides []types.Schema `json:",omitempty"`
	// FirstJoin is the ID of what plan.FirstJoin returns.
	FirstJoin int `json:",omitempty"`
}

// Inputs returns the number of inputs whose rows the kernel takes.
func (o Operator) Inputs() int { return max(len(o.Sides), 1) }

// NewKernel returns a kernel that has seen no rows.
func (o Operator) NewKernel() (Ordered, error) {
	switch {
	case o.Sorts:
		return relaying{}, nil
	case o.Updating != nil:
		return o.newUpdating()
	case o.Join != nil && o.Join.Batches() || o.Aggregate != nil && o.Aggregate.Window.Periodic():
		return newReleasing(o)
	case o.Rank != nil:
		return &ranking{ranker: kernel.NewRanker(o.Context, *o.Rank)}, nil
	case o.Number != nil:
		return newNumbering(o), nil
	case o.Join != nil && o.interval() != nil:
		return newIntervalJoin(o)
	case o.Join != nil:
		return newJoining(o)
	case o.Combine != nil:
		return newCombining(o), nil
	case o.User != nil:
		user, err := kernel.NewUser(o.Context, o.User)
		return oneInput{operating{User: user}}, err
	case o.Previous != nil:
		h, err := newHistory(o.Context, *o.Previous)
		if w := o.Previous.Window; w.Batch || w.Measure == plan.ByTime || w.Measure == plan.BySession { // it must agree with its window
			return oneInput{h}, err
		}
		return expiringKeys(o, oneInput{h}, h, o.Previous.Window.PartitionBy), err
	}
	if err := agg.CheckWorker(o.Aggregate.Calls, o.Input); err != nil {
		return nil, err
	}
	if o.Aggregate.Window.Peers {
		f := newFraming(o.Context, *o.Aggregate)
		if f.size > 0 { // its rows leave by themselves
			return &byInstants{inner: f}, nil
		}
		return expiringKeys(o, &byInstants{inner: f}, &f.groups, o.Aggregate.GroupBy), nil
	}
	switch k := newAggregating(o.Context, *o.Aggregate).(type) {
	case *running:
		return expiringKeys(o, oneInput{k}, &k.groups, o.Aggregate.GroupBy), nil
	case *lastRows:
		return expiringKeys(o, oneInput{k}, k, o.Aggregate.GroupBy), nil
	case *sliding:
		return expiringKeys(o, oneInput{k}, k, o.Aggregate.Window.PartitionBy), nil
	default:
		return oneInput{k}, nil
	}
}

func newAggregating(c kernel.Context, aggregate plan.Aggregate) unary {
	switch w := aggregate.Window; {
	case w.Measure == plan.Unbounded:
		return newRunning(c, aggregate)
	case w.Measure == plan.BySession:
		return newSessions(c, aggregate)
	case w.Measure == plan.ByChanges:
		return newFollowing(c, aggregate)
	case suitsLastRows(aggregate, c.Settings):
		return newLastRows(c, aggregate)
	case w.SortBy != "":
		return newSorting(c, aggregate)
	case w.Batch:
		return &batching{holder: newHolder(c, aggregate)}
	}
	return &sliding{holder: newHolder(c, aggregate)}
}

// Flushes reports whether the end of the input releases rows, which then have the time of the last row.
// Nothing after that time may then happen before the flush.
func (o Operator) Flushes() bool {
	return o.Aggregate != nil && o.Aggregate.Window.Flushes(o.Settings) || o.Join != nil && o.Join.Flushes(o.Settings)
}

func (o Operator) String() string {
	switch {
	case o.Sorts:
		return "the stream's order"
	case o.Updating != nil:
		return o.Updating.describe(o)
	case o.Previous != nil:
		return "previous() in " + o.Previous.Window.String()
	case o.Join != nil:
		return "the " + o.Join.Kind()
	case o.Rank != nil:
		return "the ranking"
	case o.Number != nil:
		return o.Number.Numbering.String() + "()"
	case o.Combine != nil:
		return "COMBINE"
	case o.User != nil:
		return "operator " + o.User.Name
	case o.Aggregate.Window.Measure == plan.ByChanges:
		return "the aggregates of the pairs"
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

// operating is a user's operator that has state.
type operating struct {
	untimed
	unflushed
	*kernel.User
}

// fannedOut returns the place shared by several results of one cause.
func fannedOut(cause block.Place, operator int) block.Place {
	cause.Tail += ordinal(operator)
	return cause
}

func ordinal(n int) string { return string(block.AppendIntKey(make([]byte, 0, 16), int64(n))) }
