package state

import (
	"github.com/beamcql/beamcql/internal/data/block"
	"github.com/beamcql/beamcql/internal/expr/agg"
)

// Groups is a Table with a set of aggregates for each key. A key's number is its group in the Set.
type Groups struct {
	Table
	*agg.Set
}

// Find returns the group of a key, and starts an empty one if the key is new.
func (g *Groups) Find(key []byte) int32 {
	id, isNew := g.Table.Find(key)
	if isNew {
		g.Grow(id)
	}
	return id
}

// Drop removes a group.
func (g *Groups) Drop(id int32) {
	g.Table.Drop(id)
	g.Reset(id)
}

// Forget drops the group of a key, if there is one.
func (g *Groups) Forget(key []byte) {
	if id, found := g.Lookup(key); found {
		g.Drop(id)
	}
}

// Clear drops every group and keeps the memory.
func (g *Groups) Clear() {
	for id := range g.Keys {
		g.Reset(int32(id))
	}
	g.Table.Clear()
}

// AppendRecord appends a record to dst: a key, followed by the state of a group's aggregates.
func (g *Groups) AppendRecord(dst []byte, key string, id int32) []byte {
	return g.Save(append(block.AppendIntKey(dst, int64(len(key))), key...), id)
}

// AppendRecords appends a record for every group.
func (g *Groups) AppendRecords(dst []byte) []byte {
	for key, id := range g.All {
		dst = g.AppendRecord(dst, key, id)
	}
	return dst
}

// MergeRecords merges records into the groups of their keys.
func (g *Groups) MergeRecords(records string) {
	var key []byte
	for records != "" {
		length, rest := block.ReadIntKey(records)
		key = append(key[:0], rest[:length]...)
		records = g.Merge(g.Find(key), rest[length:])
	}
}

// SaveAll returns one row, which holds the records of all groups.
func (g *Groups) SaveAll() *block.Block {
	snapshot := &block.Block{Columns: []*block.Vector{block.Of(string(g.AppendRecords(nil)))}}
	snapshot.Resize(1)
	return snapshot
}

// RestoreAll loads what SaveAll returned.
func (g *Groups) RestoreAll(snapshot *block.Block) { g.MergeRecords(snapshot.Columns[0].Strings[0]) }
