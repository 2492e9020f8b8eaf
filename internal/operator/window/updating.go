package window

import (
	"iter"

	"github.com/beamcql/beamcql/internal/data/block"
	"github.com/beamcql/beamcql/internal/data/chrono"
	"github.com/beamcql/beamcql/internal/expr/agg"
	"github.com/beamcql/beamcql/internal/operator/kernel"
	"github.com/beamcql/beamcql/internal/plan"
)

// finalTime is the time of the results that wait for the end of the input.
const finalTime = chrono.MaxInstant

// Updating is how a job runs an operator that takes or makes a changelog. The body is one of these,
// or else the Operator's Aggregate or Join.
type Updating struct {
	TopN        *plan.TopN        `json:",omitempty"`
	Over        *plan.Over        `json:",omitempty"`
	Deduplicate *plan.Deduplicate `json:",omitempty"`

	// Changelog says that the plan gives the operator one. Retracts says for each input that it has retractions in this job,
	// which it has not if it is Final.
	Changelog bool
	Retracts  [2]bool
	// Final hands on only the rows that stand when the input ends. Otherwise a Period above zero is the length of
	// the mini-batches, in which the changes to one key are folded.
	Final  bool
	Period int64
	// TTL, if above zero, is for how long state outlives its last change.
	TTL int64
	// An operator that forgets a key retracts nothing, so its reader would hold that key's rows for ever. With ExpiresRows
	// the reader lets go of each row of its input that is over twice the TTL old. Renews is for the operator before such
	// a reader: it updates the rows that it shows for a key once in each TTL, for as long as it keeps the key.
	ExpiresRows, Renews bool `json:",omitempty"`
	// Partial means that an Aggregate's input is the output of FirstPhase.
	Partial bool
	// Bounded kernels do not outlive their input, and so need not copy its text.
	Bounded bool
}

// batchEnd returns the time at which a row's changes are handed on.
func (u *Updating) batchEnd(time int64) int64 {
	switch {
	case u.Final:
		return max(time, finalTime)
	case u.Period > 0:
		return max(time, min((chrono.FloorDiv(time, u.Period)+1)*u.Period-1, finalTime))
	}
	return time
}

func (o Operator) newUpdating() (Ordered, error) {
	if o.Join != nil {
		return newRegularJoin(o)
	}
	return o.newFolding()
}

func (o Operator) newFolding() (*folding, error) {
	switch u := o.Updating; {
	case u.TopN != nil:
		return &newTopN(o).folding, nil
	case u.Over != nil:
		return newOver(o)
	case u.Deduplicate != nil:
		return &newDeduplicating(o).folding, nil
	}
	if err := agg.CheckWorker(o.Aggregate.Calls, o.Input); err != nil {
		return nil, err
	}
	return &newGrouping(o).folding, nil
}

func (u *Updating) describe(o Operator) (what string) {
	switch {
	case u.TopN != nil:
		what = "the choice of " + u.TopN.String()
	case u.Over != nil:
		what = "OVER " + u.Over.String()
	case u.Deduplicate != nil:
		what = "the choice of " + u.Deduplicate.String()
	case o.Join != nil:
		what = "the regular join"
	default:
		what = "the aggregates of each group"
	}
	if u.Final {
		return what + ", for the final rows alone"
	}
	return what
}

// Unsorted reports whether the operator's results do not depend on the order in which it gets its rows.
func (o Operator) Unsorted() bool {
	u := o.Updating
	if u == nil || !u.Bounded || u.Retracts != [2]bool{} {
		return false
	}
	return u.Final || o.Join != nil && !plan.Updates(o.Join, false)
}

// RunUnsorted is Run for an operator that is Unsorted.
func (o Operator) RunUnsorted(shard Shard, out kernel.Output) error {
	if o.Join != nil {
		return hashJoin(o, shard, out)
	}
	k, err := o.newFolding()
	if err != nil {
		return err
	}
	for b := range loadEach(shard, 0, out) {
		k.Process([]*block.Block{b}, out)
	}
	k.Advance(EndOfTime, out)
	return nil
}

// loadEach yields the blocks of one input, in no order, until out has an error.
func loadEach(shard Shard, input int, out kernel.Output) iter.Seq[*block.Block] {
	return func(yield func(*block.Block) bool) {
		for _, part := range shard.Parts {
			if part.Input != input {
				continue
			}
			if b := part.Load(); out.Err() != nil || !yield(b) {
				return
			}
		}
	}
}

// Thins reports whether Thin applies: the operator keeps few of its rows, and a row that it would not keep at the end
// of its mini-batch, or of the input, shows nowhere.
func (o Operator) Thins() bool {
	switch u := o.Updating; {
	case !u.Bounded || u.Retracts[0]:
		return false
	case u.TopN != nil:
		return u.TopN.Limit >= 0 && (u.Final || u.Period > 0 || !plan.Updates(u.TopN, u.Changelog))
	default:
		return u.Deduplicate != nil && (u.Final || u.Period > 0 || u.Deduplicate.KeepFirst)
	}
}

// Thin returns those of some rows that the operator may keep, whatever other rows it gets.
func (o Operator) Thin(blocks []*block.Block) *block.Block {
	own, final := o.Updating, *o.Updating
	final.Final, o.Updating = true, &final
	k, _ := o.newFolding() // only an aggregate can fail
	if !own.Final && own.Period > 0 {
		k.batchesApart = own
	}
	for i := range blocks {
		k.Process(blocks[i:i+1], discard{})
	}
	return k.kernel.held()[0]
}
