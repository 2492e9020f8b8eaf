package window

import (
	"maps"
	"slices"
	"strings"

	"github.com/beamcql/beamcql/internal/agg"
	"github.com/beamcql/beamcql/internal/block"
)

// table numbers keys, and reuses the numbers of those that are dropped.
type table struct {
	ids  map[string]int32
	keys []string // by number
	free []int32
}

// find returns a key's number, giving it one if it is new.
func (t *table) find(key []byte) (id int32, isNew bool) {
	if id, ok := t.ids[string(key)]; ok {
		return id, false
	}
	if t.ids == nil {
		t.ids = map[string]int32{}
	}
	if last := len(t.free) - 1; last >= 0 {
		id, t.free = t.free[last], t.free[:last]
	} else {
		id, t.keys = int32(len(t.keys)), append(t.keys, "")
	}
	t.keys[id] = string(key)
	t.ids[t.keys[id]] = id
	return id, true
}

func (t *table) drop(id int32) {
	delete(t.ids, t.keys[id])
	t.keys[id], t.free = "", append(t.free, id)
}

// sorted returns the numbers in use, in the order of their keys.
func (t *table) sorted() []int32 {
	return slices.SortedFunc(maps.Values(t.ids), t.compare)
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

// clear drops every group and keeps the memory.
func (g *groups) clear() {
	for id := range g.keys {
		g.Reset(int32(id))
	}
	clear(g.ids)
	g.keys, g.free = g.keys[:0], nil
}

// appendRecord appends a group's state under a key.
func (g *groups) appendRecord(dst []byte, key string, id int32) []byte {
	return g.Save(append(block.AppendIntKey(dst, int64(len(key))), key...), id)
}

// appendRecords appends every group, of which none may have been dropped.
func (g *groups) appendRecords(dst []byte) []byte {
	for id, key := range g.keys {
		dst = g.appendRecord(dst, key, int32(id))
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
