package changelog

import (
	"slices"

	"github.com/beamcql/beamcql/internal/data/block"
	"github.com/beamcql/beamcql/internal/expr/agg"
	"github.com/beamcql/beamcql/internal/operator/kernel"
	"github.com/beamcql/beamcql/internal/operator/state"
	"github.com/beamcql/beamcql/internal/operator/window"
	"github.com/beamcql/beamcql/internal/plan"
)

// aggregate is the kernel of an Aggregate that updates. If its input retracts, it also keeps that input's rows. A
// retraction then removes only a row that was really added, and with the place that it had, which first_value and its
// like need.
type aggregate struct {
	Kernel
	set     *agg.Set
	passes  func(b *block.Block, row int) bool
	bound   *block.Block
	partial bool // the input is that of FirstPhase

	rows    state.Ledger
	members state.Lists // by key
	// settled has the aggregates of the rows that forgetRows has let go of, and hasSettled says which keys have any.
	settled    *agg.Set
	hasSettled []bool

	// results computes a group's new row, always as its row 0. That is copied to shown, which has each group's last
	// emitted row, and to logged.
	results window.Results
	shown   *block.Block // by key
	isShown []bool
	logged  state.Builder
}

// NewAggregate returns the kernel of an Aggregate that updates.
func NewAggregate(o kernel.Spec, a *plan.Aggregate) (*Kernel, error) {
	if err := agg.CheckWorker(a.Calls, o.Input); err != nil {
		return nil, err
	}
	g := &aggregate{
		partial: o.Partial, passes: window.Passes(*a, o.Input), rows: state.NewLedger(o.Input, true, o.Updating.Bounded),
		results: window.NewResults(o.Context, *a), shown: block.New(o.Output), logged: state.Builder{Schema: o.Output},
	}
	g.Kernel = newKernel(o, g, a.GroupBy)
	if len(g.keyColumns) == 0 {
		g.ttl, g.showsWithoutRows = 0, true
	}
	g.byOwnTime = true
	// A user's aggregate that takes retractions keeps its rows by itself.
	g.mode.ExpiresRows = g.mode.ExpiresRows && !slices.ContainsFunc(a.Calls, func(c agg.Call) bool { return c.User })
	if g.mode.ExpiresRows {
		g.settled = agg.NewSet(exactCalls(a.Calls), o.Input, agg.Never)
		g.settled.Bind(g.rows.Rows)
	}
	if g.mode.Retracts[0] {
		g.set = agg.NewSet(a.Calls, o.Input, agg.AnyOrder)
	} else {
		g.set = agg.NewSet(a.Calls, o.Input, agg.Never)
	}
	return &g.Kernel, nil
}

func (g *aggregate) apply(b *block.Block, row int) int32 {
	if g.partial {
		return g.merge(b, row)
	}
	if !g.passes(b, row) {
		return state.None
	}
	if g.mode.Retracts[0] {
		return g.applyChange(b, row)
	}
	if b != g.bound {
		g.bound = b
		g.set.Bind(b)
	}
	key, _ := g.keyOf(b, row)
	g.set.Grow(key)
	g.set.Add(key, row)
	return key
}

func (g *aggregate) applyChange(b *block.Block, row int) int32 {
	if g.bound == nil {
		g.bound = g.rows.Rows
		g.set.Bind(g.bound)
	}
	if !b.Kind(row).Retracts() {
		key, _ := g.keyOf(b, row)
		slot := g.rows.Keep(b, row)
		g.members.Push(key, slot)
		g.set.Grow(key)
		g.set.Add(key, int(slot))
		return key
	}
	slot := g.rows.FindEqual(b, row)
	if slot == state.None {
		return state.None
	}
	key, _ := g.keyOf(b, row)
	g.set.Remove(key, int(slot))
	g.remove(key, slot)
	return key
}

func (g *aggregate) remove(key, slot int32) {
	g.members.Remove(key, slot)
	g.rows.Unindex(slot)
	g.rows.Release(slot)
}

// merge takes a row of PartialSchema.
func (g *aggregate) merge(b *block.Block, row int) int32 {
	g.key = append(g.key[:0], b.Columns[0].Strings[row]...)
	key, _ := g.find()
	g.set.Grow(key)
	g.set.Merge(key, b.Columns[1].Strings[row])
	return key
}

func (g *aggregate) show(key int32, out kernel.Output) (remains bool) {
	g.set.Grow(key)
	remains = !g.mode.Retracts[0] || len(g.keyColumns) == 0 || g.members.First(key) != state.None || *state.At(&g.hasSettled, key)
	g.results.N = 0
	if remains {
		g.results.AddGroup(&window.Emission{Place: g.log.cause.Place}, "", g.keys.Keys[key], g.set, key, out)
	}
	fresh, isShown := g.results.Rows, state.At(&g.isShown, key)
	switch {
	case g.results.N == 0: // the group is empty, or its row is bad
		if *isShown {
			g.add(block.Delete, g.shown, int(key))
		}
	case !*isShown:
		g.add(block.Insert, fresh, 0)
	case g.ttl == 0 && g.unchanged(key):
		return true
	default:
		g.add(block.UpdateBefore, g.shown, int(key))
		g.add(block.UpdateAfter, fresh, 0)
	}
	*isShown = g.results.N > 0 && !g.mode.Final
	if *isShown {
		if int(key) >= g.shown.Len() {
			g.shown.Resize(2*int(key) + 1)
		}
		for i, column := range g.shown.Columns {
			column.Set(int(key), fresh.Columns[i], 0)
		}
	}
	return remains
}

func (g *aggregate) unchanged(key int32) bool {
	for i := len(g.results.Aggregate.Carry); i < len(g.shown.Columns); i++ {
		if !g.shown.Columns[i].Identical(int(key), g.results.Rows.Columns[i], 0) {
			return false
		}
	}
	return true
}

func (g *aggregate) add(kind block.Kind, from *block.Block, row int) {
	rows, at := g.logged.Next()
	for i, column := range rows.Columns {
		column.Set(at, from.Columns[i], row)
	}
	g.logged.N++
	g.log.Add(kind)
}

func (g *aggregate) columns() []*block.Vector {
	rows := g.logged.Rows
	rows.Resize(g.logged.N)
	g.logged.Rows, g.logged.N, g.logged.Last = nil, 0, g.logged.N
	return rows.Columns
}

func (g *aggregate) Forget(key int32) {
	for slot := range g.members.All(key) {
		g.remove(key, slot)
	}
	g.set.Reset(key)
	g.isShown[key] = false
	if *state.At(&g.hasSettled, key) {
		g.settled.Reset(key)
		g.hasSettled[key] = false
	}
}

// renew has nothing to do: with a TTL, show updates a group's row at every change.
func (*aggregate) renew(int32) {}

// exactCalls returns calls whose states, where no row leaves, can be merged into those of the given calls where any may.
func exactCalls(calls []agg.Call) []agg.Call {
	calls = slices.Clone(calls)
	for i, call := range calls {
		if call.Func == "approx_count_distinct" { // it counts exactly where rows can leave
			calls[i].Func, calls[i].Distinct = "count", true
		}
	}
	return calls
}

// forgetRows keeps what the rows have added to their groups. Each such group is then built anew, since an aggregate
// such as max keeps every value that may still be retracted.
func (g *aggregate) forgetRows(isOld func(time int64) bool) {
	var saved []byte
	for _, key := range g.keys.All {
		found := false
		for slot := range g.members.All(key) {
			if isOld(g.rows.Rows.Time[slot]) {
				g.settled.Grow(key)
				g.settled.Add(key, int(slot))
				g.remove(key, slot)
				found = true
			}
		}
		if !found {
			continue
		}
		*state.At(&g.hasSettled, key) = true
		saved = g.settled.Save(saved[:0], key)
		g.set.Reset(key)
		g.set.Merge(key, string(saved))
		for slot := range g.members.All(key) {
			g.set.Add(key, int(slot))
		}
	}
}

// held returns the groups' aggregates. If the input retracts, it returns the rows instead, and then any settled aggregates.
func (g *aggregate) held() []*block.Block {
	if !g.mode.Retracts[0] {
		return []*block.Block{g.partials(g.set, func(int32) bool { return true })}
	}
	var slots []int32
	for _, key := range g.keys.All {
		slots = slices.AppendSeq(slots, g.members.All(key))
	}
	snapshot := []*block.Block{g.rows.Snapshot(slots)}
	if g.mode.ExpiresRows {
		snapshot = append(snapshot, g.partials(g.settled, func(key int32) bool { return *state.At(&g.hasSettled, key) }))
	}
	return snapshot
}

// partials returns a row of PartialSchema for each key that is wanted.
func (g *aggregate) partials(set *agg.Set, wanted func(key int32) bool) *block.Block {
	var keys, states block.Texts
	for text, key := range g.keys.All {
		if wanted(key) {
			keys.Bytes, states.Bytes = append(keys.Bytes, text...), set.Save(states.Bytes, key)
			keys.Cut()
			states.Cut()
		}
	}
	rows := &block.Block{Columns: []*block.Vector{block.Of(keys.Strings()...), block.Of(states.Strings()...)}}
	rows.Resize(rows.Columns[0].Len())
	return rows
}

func (g *aggregate) hold(snapshot []*block.Block) {
	for row := range snapshot[0].Len() {
		if g.mode.Retracts[0] {
			g.applyChange(snapshot[0], row)
		} else {
			g.merge(snapshot[0], row)
		}
	}
	if len(snapshot) == 1 {
		return
	}
	for row, saved := range snapshot[1].Columns[1].Strings {
		key := g.merge(snapshot[1], row)
		if g.mode.ExpiresRows { // the script may have dropped its TTL since
			g.settled.Grow(key)
			g.settled.Merge(key, saved)
			*state.At(&g.hasSettled, key) = true
		}
	}
}
