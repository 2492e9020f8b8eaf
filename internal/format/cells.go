package format

import (
	"fmt"
	"slices"
	"strings"

	"github.com/beamcql/beamcql/internal/data/block"
	"github.com/beamcql/beamcql/internal/data/text"
	"github.com/beamcql/beamcql/internal/data/types"
)

// Cells is the batch of a Decoder that reads text one value at a time. The decoder must set a value or NULL in every
// used column of each row. The strings of a batch share one allocation.
type Cells struct {
	Settings *Settings
	Columns  []Column
	Arena    []byte // the bytes of the batch's strings; copied when the batch ends, and then reused

	row, rowStart int // the row that was started last, and the arena's length at that time
	warnings      []string
}

// Column is one used column of Cells.
type Column struct {
	types.Column
	Index  int // among the declared columns
	parse  func(s string, v *block.Vector, row int) bool
	Vector *block.Vector
	ends   []int // for class Strings: where each row's value ends and starts in the arena
	starts []int
	Seen   bool // at least one record has had this column
}

// NewCells returns the batch of the declared columns whose indexes are in used.
func NewCells(d *Settings, declared types.Schema, used []int) Cells {
	b := Cells{Settings: d, Columns: make([]Column, len(used))}
	for i, index := range used {
		b.Columns[i] = Column{Column: declared[index], Index: index, parse: text.Parser(declared[index].Type, d.Style)}
	}
	return b
}

func (*Cells) Begin(*Scanner) error   { return nil }
func (*Cells) Skips(line string) bool { return Trim(line) == "" }
func (*Cells) Missing() []string      { return nil }

// Warn adds a warning, unless it has been given.
func (b *Cells) Warn(warning string) {
	if !slices.Contains(b.warnings, warning) {
		b.warnings = append(b.warnings, warning)
	}
}

func (b *Cells) Warnings() []string { return b.warnings }

func (b *Cells) Reserve(rows int) {
	for i := range b.Columns {
		c := &b.Columns[i]
		if c.Vector == nil {
			c.Vector = &block.Vector{Class: block.ClassOf(c.Type.Kind)}
		}
		c.Vector.Resize(rows)
		if c.Vector.Class == block.Strings {
			c.starts, c.ends = block.Resized(c.starts, rows), block.Resized(c.ends, rows)
		}
	}
}

// StartRow must come before a row is filled. If a bad record has left strings in the row, it drops them.
func (b *Cells) StartRow(row int) {
	if row == b.row {
		b.Arena = b.Arena[:b.rowStart]
	}
	b.row, b.rowStart = row, len(b.Arena)
}

// SetNull sets a row of a column to NULL.
func (b *Cells) SetNull(c *Column, row int) {
	c.Vector.SetNull(row, true)
	if c.Vector.Class == block.Strings {
		c.starts[row], c.ends[row] = 0, 0
	}
}

// SetString copies a value of class Strings.
func (b *Cells) SetString(c *Column, row int, s string) {
	b.SetAppended(c, row, append(b.Arena, s...))
}

// SetAppended is SetString for a value that the caller has appended to Arena itself.
func (b *Cells) SetAppended(c *Column, row int, arena []byte) {
	c.Vector.SetNull(row, false)
	c.starts[row], c.ends[row], b.Arena = len(b.Arena), len(arena), arena
}

// SetParsed completes a value that a parser has put in the vector.
func (b *Cells) SetParsed(c *Column, row int) {
	c.Vector.SetNull(row, false)
	if c.Vector.Class == block.Strings {
		b.SetString(c, row, c.Vector.Strings[row])
	}
}

// SetText reads an unquoted field, or says why it cannot.
func (b *Cells) SetText(c *Column, row int, s string) (reason string) {
	isString := c.Type.Kind == types.String
	if !isString {
		s = Trim(s)
	}
	switch {
	case b.Settings.IsNull(s):
		b.SetNull(c, row)
	case isString && b.Settings.Charset.IsValid(s):
		b.SetString(c, row, s)
	case !isString && c.parse(s, c.Vector, row):
		b.SetParsed(c, row)
	case b.Settings.Style.IsMissing(c.Type.Kind, s):
		b.SetNull(c, row)
	default:
		return fmt.Sprintf("column %s: %s", c.Name, b.Settings.ParseFailure(s, c.Type))
	}
	return ""
}

func (b *Cells) Finish(rows int) []*block.Vector {
	b.Reserve(rows)
	arena := string(b.Arena)
	b.Arena = b.Arena[:0]
	b.row = 0
	b.rowStart = 0
	vectors := make([]*block.Vector, len(b.Columns))
	for i := range b.Columns {
		c := &b.Columns[i]
		v := c.Vector
		vectors[i], c.Vector = v, nil
		for row := range v.Strings {
			v.Strings[row] = arena[c.starts[row]:c.ends[row]]
		}
		if !slices.Contains(v.Nulls, true) { // any NULLs belonged to bad records
			v.Nulls = nil
		}
	}
	return vectors
}

// KeyedCells is Cells for records that name their fields.
type KeyedCells struct {
	Cells
	Fields *KeyedFields
}

// NewKeyedCells returns the batch of the declared columns whose indexes are in used.
func NewKeyedCells(s *Settings, declared types.Schema, used []int) KeyedCells {
	return KeyedCells{Cells: NewCells(s, declared, used), Fields: NewKeyedFields(declared)}
}

// Missing returns the used columns that no record has had.
func (b *KeyedCells) Missing() (names []string) {
	for _, c := range b.Columns {
		if !c.Seen {
			names = append(names, c.Name)
		}
	}
	return names
}

// ParseFailure says why a text is no value of a type, and what to do about it.
func (d *Settings) ParseFailure(value string, t types.Type) string {
	if !d.Charset.IsValid(value) {
		return d.Charset.Invalid(Excerpt(value))
	}
	if t.Kind.IsNumeric() && strings.Contains(value, ",") { // WhyInvalid would speak of the start of a CSV file
		return fmt.Sprintf("%s is not a valid %s", Excerpt(value), t)
	}
	return Excerpt(value) + " " + WhyInvalid(value, t, d.Style)
}
