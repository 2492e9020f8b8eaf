package window

import (
	"github.com/beamcql/beamcql/internal/data/block"
	"github.com/beamcql/beamcql/internal/expr/agg"
	"github.com/beamcql/beamcql/internal/operator/kernel"
	"github.com/beamcql/beamcql/internal/operator/state"
	"github.com/beamcql/beamcql/internal/plan"
)

// runningAggregate is the kernel of an unbounded sliding window, which no row leaves. It keeps aggregates, and no rows.
type runningAggregate struct {
	kernel.Untimed
	kernel.Unflushed
	groups     state.Groups
	results    rowResults
	groupBy    []int
	where      int // the WHERE column, or state.None
	excludeNow bool
	key        []byte
}

func newRunningAggregate(c kernel.Context, aggregate plan.Aggregate) *runningAggregate {
	return &runningAggregate{
		groups: state.Groups{Set: agg.NewSet(aggregate.Calls, c.Input, agg.Never)}, results: newRowResults(c, aggregate),
		groupBy: c.Input.Indexes(aggregate.GroupBy), where: c.Input.Index(aggregate.Where), excludeNow: aggregate.Window.ExcludeNow,
	}
}

func (r *runningAggregate) Process(b *block.Block, out kernel.Output) {
	if r.where != state.None {
		b = b.Keep(b.Columns[r.where].IsTrue)
	}
	r.groups.Bind(b.AtOwnTime()) // first_value and its like go by the rows' own times
	r.results.begin(b.Unmarked())
	for row := range b.Len() {
		r.key = b.AppendKeys(r.key[:0], r.groupBy, row)
		group := r.groups.Find(r.key)
		if !r.excludeNow {
			r.groups.Add(group, row)
		}
		r.results.set(row, r.groups.Set, group, out)
		if r.excludeNow {
			r.groups.Add(group, row)
		}
	}
	r.results.finish(out)
}

func (r *runningAggregate) Save() *block.Block            { return r.groups.SaveAll() }
func (r *runningAggregate) Restore(snapshot *block.Block) { r.groups.RestoreAll(snapshot) }
