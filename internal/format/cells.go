package format

import (
	"fmt"
	"slices"
	"strings"

	"github.com/beamcql/beamcql/internal/data/block"
	"github.com/beamcql/beamcql/internal/data/text"
	"github.com/beamcql/beamcql/internal/data/types"
)

// cells is the batch of a recordDecoder that finds each used column's value by itself, and sets it or its NULL in every row.
type cells struct {
	dialect *dialect
	columns []cellColumn
	arena   []byte // the strings of the batch; reused, and copied when the batch ends

	row, rowStart int // the last row that was started, and where in the arena
	warnings      []string
}

type cellColumn struct {
	types.Column
	index  int // among the declared columns
	parse  func(s string, v *block.Vector, row int) bool
	vector *block.Vector
	ends   []int // where each row ends in the arena, for a column that is kept there
	starts []int
	seen   bool // some record has had it
}

func newCells(d *dialect, declared types.Schema, used []int) cells {
	b := cells{dialect: d, columns: make([]cellColumn, len(used))}
	for i, index := range used {
		b.columns[i] = cellColumn{Column: declared[index], index: index, parse: text.Parser(declared[index].Type, d.style)}
	}
	return b
}

// begin lets a file whose encoding nothing has named be in Windows-1252.
func (b *cells) begin(*scanner) (layout, error) {
	b.dialect.charset.western = b.dialect.charset.assumed
	return layout{}, nil
}

// inUTF8 returns a text of the record as a STRING, or reports that it is damaged.
func (b *cells) inUTF8(s string) (_ string, ok bool) {
	charset := &b.dialect.charset
	if charset.intact(s) {
		return s, true
	}
	s = charset.repaired(s)
	if !charset.intact(s) {
		return s, false
	}
	b.warn(repairedDoubt)
	return s, true
}

func (b *cells) warn(warning string) {
	if !slices.Contains(b.warnings, warning) {
		b.warnings = append(b.warnings, warning)
	}
}

func (b *cells) doubts() []string { return b.warnings }

func (b *cells) reserve(rows int) {
	for i := range b.columns {
		c := &b.columns[i]
		if c.vector == nil {
			c.vector = &block.Vector{Class: block.ClassOf(c.Type.Kind)}
		}
		c.vector.Resize(rows)
		if c.vector.Class == block.Strings {
			c.starts, c.ends = block.Resized(c.starts, rows), block.Resized(c.ends, rows)
		}
	}
}

// startRow frees the strings that a bad record has left in the row.
func (b *cells) startRow(row int) {
	if row == b.row {
		b.arena = b.arena[:b.rowStart]
	}
	b.row, b.rowStart = row, len(b.arena)
}

func (b *cells) setNull(c *cellColumn, row int) {
	c.vector.SetNull(row, true)
	if c.vector.Class == block.Strings {
		c.starts[row], c.ends[row] = 0, 0
	}
}

// setString copies a value of class Strings.
func (b *cells) setString(c *cellColumn, row int, s string) {
	b.setAppended(c, row, append(b.arena, s...))
}

// setAppended takes the arena with a value of class Strings appended.
func (b *cells) setAppended(c *cellColumn, row int, arena []byte) {
	c.vector.SetNull(row, false)
	c.starts[row], c.ends[row], b.arena = len(b.arena), len(arena), arena
}

// setParsed completes a value that a parser has put in the vector.
func (b *cells) setParsed(c *cellColumn, row int) {
	c.vector.SetNull(row, false)
	if c.vector.Class == block.Strings {
		b.setString(c, row, c.vector.Strings[row])
	}
}

// setText reads an unquoted field, or says why it cannot.
func (b *cells) setText(c *cellColumn, row int, s string) (reason string) {
	intact := false
	if c.Type.Kind == types.String {
		s, intact = b.inUTF8(s)
	} else {
		s = trim(s)
	}
	switch {
	case s == "" || slices.Contains(b.dialect.nulls, s):
		b.setNull(c, row)
	case intact:
		b.setString(c, row, s)
	case c.Type.Kind != types.String && c.parse(s, c.vector, row):
		b.setParsed(c, row)
	case b.dialect.style.IsMissing(c.Type.Kind, s):
		b.setNull(c, row)
	default:
		return fmt.Sprintf("column %s: %s", c.Name, b.dialect.misfit(s, c.Type))
	}
	return ""
}

func (b *cells) finish(rows int) []*block.Vector {
	b.reserve(rows)
	arena := string(b.arena)
	b.arena = b.arena[:0]
	b.row = 0
	b.rowStart = 0
	vectors := make([]*block.Vector, len(b.columns))
	for i := range b.columns {
		c := &b.columns[i]
		v := c.vector
		vectors[i], c.vector = v, nil
		for row := range v.Strings {
			v.Strings[row] = arena[c.starts[row]:c.ends[row]]
		}
		if !slices.Contains(v.Nulls, true) { // only bad records had any
			v.Nulls = nil
		}
	}
	return vectors
}

// keyedCells is cells for records that name their fields.
type keyedCells struct {
	cells
	fields *keyedFields
}

func (b *keyedCells) missing() (names []string) {
	for _, c := range b.columns {
		if !c.seen {
			names = append(names, c.Name)
		}
	}
	return names
}

// misfit says why a text is no value of a type, and what to do about it.
func (d *dialect) misfit(value string, t types.Type) string {
	if !d.charset.intact(value) {
		return d.charset.damaged(excerpt(value))
	}
	if t.Kind.IsNumeric() && strings.Contains(value, ",") { // the hint would name a property that only CsvSerDe has
		return fmt.Sprintf("%s is not a valid %s", excerpt(value), t)
	}
	return excerpt(value) + " " + valueFault(value, t, d.style)
}
