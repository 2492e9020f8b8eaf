package window

import (
	"github.com/beamcql/beamcql/internal/agg"
	"github.com/beamcql/beamcql/internal/block"
	"github.com/beamcql/beamcql/internal/kernel"
	"github.com/beamcql/beamcql/internal/plan"
)

// running is the window that no row leaves. It keeps aggregates, and no rows.
type running struct {
	untimed
	unflushed
	groups         groups
	results        results
	groupBy, carry []int
	passes         func(b *block.Block, row int) bool
	key            []byte
}

func newRunning(c kernel.Context, aggregate plan.Aggregate) *running {
	return &running{
		groups: groups{Set: agg.NewSet(aggregate.Calls, c.Input, agg.Never)}, results: newResults(c, aggregate),
		groupBy: c.Input.Indexes(aggregate.GroupBy), carry: c.Input.Indexes(aggregate.Carry), passes: passing(aggregate, c.Input),
	}
}

func (r *running) Process(b *block.Block, out kernel.Output) {
	aggregate := &r.results.aggregate
	r.groups.Bind(b)
	for row := range b.Len() {
		if !r.passes(b, row) {
			continue
		}
		r.key = b.AppendKeys(r.key[:0], r.groupBy, row)
		group := r.groups.find(r.key)
		if !aggregate.Window.ExcludeNow {
			r.groups.Add(group, row)
		}
		if e := (emission{place: b.Place(row)}); aggregate.Shape == plan.PerGroup {
			r.results.addGroup(&e, "", r.groups.keys[group], r.groups.Set, group, out)
		} else {
			r.results.addRow(&e, "", b, r.carry, row, r.groups.Set, group, out)
		}
		if aggregate.Window.ExcludeNow {
			r.groups.Add(group, row)
		}
	}
	r.results.flush(1, out)
}

func (r *running) Save() *block.Block         { return r.groups.saveAll() }
func (r *running) Restore(state *block.Block) { r.groups.restoreAll(state) }
