package window

import (
	"slices"

	"github.com/beamcql/beamcql/internal/data/block"
	"github.com/beamcql/beamcql/internal/data/types"
	"github.com/beamcql/beamcql/internal/expr/agg"
	"github.com/beamcql/beamcql/internal/operator/kernel"
	"github.com/beamcql/beamcql/internal/plan"
)

// grouping is the kernel of an Aggregate that updates. If its input retracts it also holds that input's rows:
// a retraction then takes back only a row that was added, at the place that it had.
type grouping struct {
	folding
	set    *agg.Set
	passes func(b *block.Block, row int) bool
	bound  *block.Block

	rows    ledger
	members lists // by key
	// settled has the aggregates of the rows that forgetRows has let go of, and hasSettled says which keys have any.
	settled    *agg.Set
	hasSettled []bool

	// results writes a group's row into its first, from which it goes to shown and to logged.
	results results
	shown   *block.Block // by key
	isShown []bool
	logged  builder
}

func newGrouping(o Operator) *grouping {
	g := &grouping{
		passes: passing(*o.Aggregate, o.Input), rows: newLedger(o.Input, true, o.Updating.Bounded),
		results: newResults(o.Context, *o.Aggregate), shown: block.New(o.Output), logged: builder{schema: o.Output},
	}
	g.folding = newFolding(o, g, o.Aggregate.GroupBy)
	if len(g.keyColumns) == 0 {
		g.mode.TTL = 0
	}
	g.byOwnTime = true
	// A user's aggregate that takes retractions keeps its rows by itself.
	g.mode.ExpiresRows = g.mode.ExpiresRows && !slices.ContainsFunc(o.Aggregate.Calls, func(c agg.Call) bool { return c.User })
	if g.mode.ExpiresRows {
		g.settled = agg.NewSet(exactCalls(o.Aggregate.Calls), o.Input, agg.Never)
		g.settled.Bind(g.rows.rows)
	}
	if g.mode.Retracts[0] {
		g.set = agg.NewSet(o.Aggregate.Calls, o.Input, agg.AnyOrder)
	} else {
		g.set = agg.NewSet(o.Aggregate.Calls, o.Input, agg.Never)
	}
	return g
}

func (g *grouping) apply(b *block.Block, row int) int32 {
	if g.mode.Partial {
		return g.merge(b, row)
	}
	if !g.passes(b, row) {
		return none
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

func (g *grouping) applyChange(b *block.Block, row int) int32 {
	if g.bound == nil {
		g.bound = g.rows.rows
		g.set.Bind(g.bound)
	}
	if !b.Kind(row).Retracts() {
		key, _ := g.keyOf(b, row)
		slot := g.rows.add(b, row)
		g.members.push(key, slot)
		g.set.Grow(key)
		g.set.Add(key, int(slot))
		return key
	}
	slot := g.rows.find(b, row)
	if slot == none {
		return none
	}
	key, _ := g.keyOf(b, row)
	g.set.Remove(key, int(slot))
	g.remove(key, slot)
	return key
}

func (g *grouping) remove(key, slot int32) {
	g.members.remove(key, slot)
	g.rows.unlist(slot)
	g.rows.release(slot)
}

// merge takes a row of PartialSchema.
func (g *grouping) merge(b *block.Block, row int) int32 {
	g.key = append(g.key[:0], b.Columns[0].Strings[row]...)
	key, _ := g.find()
	g.set.Grow(key)
	g.set.Merge(key, b.Columns[1].Strings[row])
	return key
}

func (g *grouping) show(key int32, out kernel.Output) (remains bool) {
	g.set.Grow(key)
	remains = !g.mode.Retracts[0] || len(g.keyColumns) == 0 || g.members.first(key) != none || *stateOf(&g.hasSettled, key)
	g.results.n = 0
	if remains {
		g.results.addGroup(&emission{place: g.log.cause.place}, "", g.keys.keys[key], g.set, key, out)
	}
	fresh, isShown := g.results.rows, stateOf(&g.isShown, key)
	switch {
	case g.results.n == 0: // the group is empty, or its row is bad
		if *isShown {
			g.add(block.Delete, g.shown, int(key))
		}
	case !*isShown:
		g.add(block.Insert, fresh, 0)
	case g.mode.TTL == 0 && g.unchanged(key):
		return true
	default:
		g.add(block.UpdateBefore, g.shown, int(key))
		g.add(block.UpdateAfter, fresh, 0)
	}
	*isShown = g.results.n > 0 && !g.mode.Final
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

func (g *grouping) unchanged(key int32) bool {
	for i := len(g.results.aggregate.Carry); i < len(g.shown.Columns); i++ {
		if !identical(g.shown.Columns[i], int(key), g.results.rows.Columns[i], 0) {
			return false
		}
	}
	return true
}

func (g *grouping) add(kind block.Kind, from *block.Block, row int) {
	rows, at := g.logged.next()
	for i, column := range rows.Columns {
		column.Set(at, from.Columns[i], row)
	}
	g.logged.n++
	g.log.add(kind)
}

func (g *grouping) columns() []*block.Vector {
	rows := g.logged.rows
	rows.Resize(g.logged.n)
	g.logged.rows, g.logged.n, g.logged.last = nil, 0, g.logged.n
	return rows.Columns
}

func (g *grouping) forget(key int32) {
	for slot := range g.members.all(key) {
		g.remove(key, slot)
	}
	g.set.Reset(key)
	g.isShown[key] = false
	if *stateOf(&g.hasSettled, key) {
		g.settled.Reset(key)
		g.hasSettled[key] = false
	}
}

// renew has nothing to do: with a TTL, show updates a group's row at every change.
func (*grouping) renew(int32) {}

// exactCalls returns calls whose states, where no row leaves, can be merged into those of the given calls where any may.
func exactCalls(calls []agg.Call) []agg.Call {
	calls = slices.Clone(calls)
	for i, call := range calls {
		if call.Func == "approx_count_distinct" { // which counts exactly where rows leave
			calls[i].Func, calls[i].Distinct = "count", true
		}
	}
	return calls
}

// forgetRows keeps what the rows have added to their groups. Each such group is then built anew, since an aggregate
// such as max keeps every value that may still be retracted.
func (g *grouping) forgetRows(isOld func(time int64) bool) {
	var saved []byte
	for _, key := range g.keys.all {
		found := false
		for slot := range g.members.all(key) {
			if isOld(g.rows.rows.Time[slot]) {
				g.settled.Grow(key)
				g.settled.Add(key, int(slot))
				g.remove(key, slot)
				found = true
			}
		}
		if !found {
			continue
		}
		*stateOf(&g.hasSettled, key) = true
		saved = g.settled.Save(saved[:0], key)
		g.set.Reset(key)
		g.set.Merge(key, string(saved))
		for slot := range g.members.all(key) {
			g.set.Add(key, int(slot))
		}
	}
}

// held returns the groups' aggregates. If the input retracts, it returns the rows instead, and then any settled aggregates.
func (g *grouping) held() []*block.Block {
	if !g.mode.Retracts[0] {
		return []*block.Block{g.partials(g.set, func(int32) bool { return true })}
	}
	var slots []int32
	for _, key := range g.keys.all {
		slots = slices.AppendSeq(slots, g.members.all(key))
	}
	state := []*block.Block{g.rows.save(slots)}
	if g.mode.ExpiresRows {
		state = append(state, g.partials(g.settled, func(key int32) bool { return *stateOf(&g.hasSettled, key) }))
	}
	return state
}

// partials returns a row of PartialSchema for each key that is wanted.
func (g *grouping) partials(set *agg.Set, wanted func(key int32) bool) *block.Block {
	var keys, states block.Texts
	for text, key := range g.keys.all {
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

func (g *grouping) hold(state []*block.Block) {
	for row := range state[0].Len() {
		if g.mode.Retracts[0] {
			g.applyChange(state[0], row)
		} else {
			g.merge(state[0], row)
		}
	}
	if len(state) == 1 {
		return
	}
	for row, saved := range state[1].Columns[1].Strings {
		key := g.merge(state[1], row)
		if g.mode.ExpiresRows { // the script may have dropped its TTL since
			g.settled.Grow(key)
			g.settled.Merge(key, saved)
			*stateOf(&g.hasSettled, key) = true
		}
	}
}

// PartialSchema is that of the output of FirstPhase: a group's key, and its aggregates' state.
var PartialSchema = types.Schema{{Name: "key", Type: types.Bytes.Type()}, {Name: "state", Type: types.Bytes.Type()}}

// FirstPhase is the first phase of an Aggregate that updates, and whose input does not retract. It folds the rows that one
// worker has of each group and batch into one, so that a hot key costs the shuffle no more than any other.
type FirstPhase struct {
	mode       Updating
	groups     groups // keyed by the end of the batch and the group's key
	groupBy    []int
	passes     func(b *block.Block, row int) bool
	groupOfRow []int32
	key        []byte
}

// NewFirstPhase returns the first phase of an aggregate.
func NewFirstPhase(c kernel.Context, aggregate plan.Aggregate, mode Updating) (*FirstPhase, error) {
	if err := agg.CheckWorker(aggregate.Calls, c.Input); err != nil {
		return nil, err
	}
	return &FirstPhase{
		mode: mode, groups: groups{Set: agg.NewSet(aggregate.Calls, c.Input, agg.Never)},
		groupBy: c.Input.Indexes(aggregate.GroupBy), passes: passing(aggregate, c.Input),
	}, nil
}

// Add aggregates a block, and reports whether so many groups are held that it is time to Flush.
func (p *FirstPhase) Add(b *block.Block) (full bool) {
	const mostGroups = 1 << 15 // so that the table stays in the processor's cache
	p.groupOfRow = block.Resized(p.groupOfRow, b.Len())
	end, prefix := int64(block.NoTime), 0
	for row, time := range b.Time {
		if e := p.mode.batchEnd(time + b.LatenessOf(row)); e != end {
			end, p.key = e, block.AppendIntKey(p.key[:0], e)
			prefix = len(p.key)
		}
		p.groupOfRow[row] = none
		if p.passes(b, row) {
			p.key = b.AppendKeys(p.key[:prefix], p.groupBy, row)
			p.groupOfRow[row] = p.groups.find(p.key)
		}
	}
	p.groups.Bind(b)
	p.groups.AddAll(p.groupOfRow)
	return len(p.groups.keys) >= mostGroups
}

// Flush returns a row for each group, at the end of its batch, and forgets them.
func (p *FirstPhase) Flush() *block.Block {
	defer p.groups.clear()
	b := block.New(PartialSchema)
	b.Resize(len(p.groups.keys))
	var states block.Texts
	for id, key := range p.groups.keys {
		b.Time[id], b.Columns[0].Strings[id] = block.ReadIntKey(key)
		states.Bytes = p.groups.Save(states.Bytes, int32(id))
		states.Cut()
	}
	b.Columns[1].Strings = states.Strings()
	return b
}
