package changelog

import (
	"github.com/beamcql/beamcql/internal/data/block"
	"github.com/beamcql/beamcql/internal/operator/kernel"
)

// Log gathers the places and kinds of the rows that an updating kernel emits. The kernel adds their columns.
type Log struct {
	rows     block.Block
	Tails    block.Texts
	retracts bool // some row is no Insert
	cause    kernel.Placer
}

// Begin starts the changes of one cause. They take its place, with a suffix and their number added to its tail.
func (c *Log) Begin(cause block.Place, suffix string) { c.cause.Begin(cause, suffix) }

// Add adds the next change of the current cause.
func (c *Log) Add(kind block.Kind) {
	c.Tails.Bytes = block.AppendIntKey(append(c.Tails.Bytes, c.cause.Tail...), c.cause.Next)
	c.cause.Next++
	c.End(kind, c.cause.Place)
}

// End adds a change at a place of the caller's choice, whose tail the caller has appended to Tails.
func (c *Log) End(kind block.Kind, at block.Place) {
	b := &c.rows
	b.Time = append(b.Time, at.Time)
	b.Origin = append(b.Origin, at.Origin)
	b.Position = append(b.Position, at.Position)
	b.Kinds = append(b.Kinds, kind)
	c.retracts = c.retracts || kind != block.Insert
	c.Tails.Cut()
}

// Len returns the number of changes so far.
func (c *Log) Len() int { return c.rows.Len() }

// Take returns the changes so far, with their columns, and starts afresh.
func (c *Log) Take(columns []*block.Vector) *block.Block {
	b, n := c.rows.With(columns), c.Len()
	b.Tail = c.Tails.Strings()
	if !c.retracts {
		b.Kinds = nil
	}
	c.rows = block.Block{Time: make([]int64, 0, n), Origin: make([]int64, 0, n), Position: make([]int64, 0, n), Kinds: make([]block.Kind, 0, n)}
	c.retracts = false
	return b
}
