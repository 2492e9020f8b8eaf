package window

import "github.com/beamcql/beamcql/internal/data/block"

// changelog gathers the places and kinds of the rows that an updating kernel hands on. The kernel adds their columns.
type changelog struct {
	rows     block.Block
	tails    block.Texts
	retracts bool // some row is no Insert
	cause    update
}

// begin starts the changes of one cause, which take its place, with a suffix and their number added to its tail.
func (c *changelog) begin(cause block.Place, suffix string) { c.cause.begin(cause, suffix) }

func (c *changelog) add(kind block.Kind) {
	c.tails.Bytes = block.AppendIntKey(append(c.tails.Bytes, c.cause.tail...), c.cause.next)
	c.cause.next++
	c.end(kind, c.cause.place)
}

// end adds a change whose tail has been appended to tails.
func (c *changelog) end(kind block.Kind, at block.Place) {
	b := &c.rows
	b.Time = append(b.Time, at.Time)
	b.Origin = append(b.Origin, at.Origin)
	b.Position = append(b.Position, at.Position)
	b.Kinds = append(b.Kinds, kind)
	c.retracts = c.retracts || kind != block.Insert
	c.tails.Cut()
}

func (c *changelog) len() int { return c.rows.Len() }

// take returns the changes so far, with their columns, and starts afresh.
func (c *changelog) take(columns []*block.Vector) *block.Block {
	b, n := c.rows.With(columns), c.len()
	b.Tail = c.tails.Strings()
	if !c.retracts {
		b.Kinds = nil
	}
	c.rows = block.Block{Time: make([]int64, 0, n), Origin: make([]int64, 0, n), Position: make([]int64, 0, n), Kinds: make([]block.Kind, 0, n)}
	c.retracts = false
	return b
}
