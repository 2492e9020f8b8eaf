package window

import (
	"slices"
	"strings"

	"github.com/beamcql/beamcql/internal/data/block"
	"github.com/beamcql/beamcql/internal/expr/agg"
)

// table numbers keys, and reuses the numbers of those that are dropped.
type table struct {
	index index
	keys  []string // by number
	inUse []bool   // by number
	free  []int32
}

// len returns how many keys there are.
func (t *table) len() int { return t.index.used }

// lookup returns a key's number, if it has one.
func (t *table) lookup(key []byte) (id int32, found bool) {
	if t.len() == 0 {
		return none, false
	}
	id = t.index.entries[t.index.locate(digestOf(key), key, t.keys)].number - 1
	return id, id != none
}

// find returns a key's number, giving it one if it is new.
func (t *table) find(key []byte) (id int32, isNew bool) {
	if 2*t.index.used >= len(t.index.entries) {
		t.index.grow()
	}
	d := digestOf(key)
	e := &t.index.entries[t.index.locate(d, key, t.keys)]
	if e.number != 0 {
		return e.number - 1, false
	}
	if last := len(t.free) - 1; last >= 0 {
		id, t.free = t.free[last], t.free[:last]
	} else {
		id = int32(len(t.keys))
		t.keys = append(t.keys, "")
		t.inUse = append(t.inUse, false)
	}
	*e, t.keys[id], t.inUse[id] = entry{d, id + 1}, string(key), true
	t.index.used++
	return id, true
}

func (t *table) drop(id int32) {
	key := []byte(t.keys[id])
	t.index.vacate(t.index.locate(digestOf(key), key, t.keys))
	t.keys[id], t.inUse[id], t.free = "", false, append(t.free, id)
}

// clear drops every key.
func (t *table) clear() {
	t.index.clear()
	t.keys = t.keys[:0]
	t.inUse = t.inUse[:0]
	t.free = nil
}

// all yields the keys with their numbers. The loop may drop any.
func (t *table) all(yield func(key string, id int32) bool) {
	for id := range t.keys {
		if t.inUse[id] && !yield(t.keys[id], int32(id)) {
			return
		}
	}
}

// sorted returns the numbers in use, in the order of their keys.
func (t *table) sorted() []int32 {
	ids := make([]int32, 0, t.len())
	for _, id := range t.all {
		ids = append(ids, id)
	}
	slices.SortFunc(ids, t.compare)
	return ids
}

func (t *table) compare(a, b int32) int { return strings.Compare(t.keys[a], t.keys[b]) }

// groups is a table with aggregates for each key.
type groups struct {
	table
	*agg.Set
}

func (g *groups) find(key []byte) int32 {
	id, isNew := g.table.find(key)
	if isNew {
		g.Grow(id)
	}
	return id
}

func (g *groups) drop(id int32) {
	g.table.drop(id)
	g.Reset(id)
}

// forget drops the group of a key, if there is one.
func (g *groups) forget(key []byte) {
	if id, found := g.lookup(key); found {
		g.drop(id)
	}
}

// clear drops every group and keeps the memory.
func (g *groups) clear() {
	for id := range g.keys {
		g.Reset(int32(id))
	}
	g.table.clear()
}

// appendRecord appends a group's state under a key.
func (g *groups) appendRecord(dst []byte, key string, id int32) []byte {
	return g.Save(append(block.AppendIntKey(dst, int64(len(key))), key...), id)
}

// appendRecords appends every group.
func (g *groups) appendRecords(dst []byte) []byte {
	for key, id := range g.all {
		dst = g.appendRecord(dst, key, id)
	}
	return dst
}

// mergeRecords adds in what appendRecord wrote.
func (g *groups) mergeRecords(records string) {
	var key []byte
	for records != "" {
		length, rest := block.ReadIntKey(records)
		key = append(key[:0], rest[:length]...)
		records = g.Merge(g.find(key), rest[length:])
	}
}

// saveAll returns one row, which holds the record of every group. restoreAll takes it back.
func (g *groups) saveAll() *block.Block {
	state := &block.Block{Columns: []*block.Vector{block.Of(string(g.appendRecords(nil)))}}
	state.Resize(1)
	return state
}

func (g *groups) restoreAll(state *block.Block) { g.mergeRecords(state.Columns[0].Strings[0]) }
