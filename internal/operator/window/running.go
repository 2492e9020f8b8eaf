package window

import (
	"github.com/beamcql/beamcql/internal/data/block"
	"github.com/beamcql/beamcql/internal/expr/agg"
	"github.com/beamcql/beamcql/internal/operator/kernel"
	"github.com/beamcql/beamcql/internal/plan"
)

// running is the window that no row leaves. It keeps aggregates, and no rows.
type running struct {
	untimed
	unflushed
	groups     groups
	results    rowResults
	groupBy    []int
	where      int // or none
	excludeNow bool
	key        []byte
}

func newRunning(c kernel.Context, aggregate plan.Aggregate) *running {
	return &running{
		groups: groups{Set: agg.NewSet(aggregate.Calls, c.Input, agg.Never)}, results: newRowResults(c, aggregate),
		groupBy: c.Input.Indexes(aggregate.GroupBy), where: c.Input.Index(aggregate.Where), excludeNow: aggregate.Window.ExcludeNow,
	}
}

func (r *running) Process(b *block.Block, out kernel.Output) {
	if r.where != none {
		b = b.Keep(b.Columns[r.where].IsTrue)
	}
	r.groups.Bind(b.AtOwnTime()) // first_value and its like go by the rows' own times
	r.results.begin(b.Unmarked())
	for row := range b.Len() {
		r.key = b.AppendKeys(r.key[:0], r.groupBy, row)
		group := r.groups.find(r.key)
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

func (r *running) Save() *block.Block         { return r.groups.saveAll() }
func (r *running) Restore(state *block.Block) { r.groups.restoreAll(state) }
