package csv

import (
	"slices"
	"strings"

	"github.com/beamcql/beamcql/internal/data/block"
	"github.com/beamcql/beamcql/internal/data/text"
	"github.com/beamcql/beamcql/internal/data/types"
	"github.com/beamcql/beamcql/internal/format"
)

// missing is the field index of a column that the file lacks.
const missing = -1

// column decodes one field of each record into a vector.
type column struct {
	types.Column
	field  int
	style  text.Style
	parse  func(s string, v *block.Vector, row int) bool // nil for STRING
	vector *block.Vector
	spans  []span // for STRING: where each row is in the arena

	hadErrors bool // some value did not parse, and was read as NULL
}

type span struct{ start, end int32 }

// vectorBuilder gathers the fields of records into one batch of vectors after another.
type vectorBuilder struct {
	*dialect
	columns  []column
	needed   int    // the number of leading fields that cover all the used columns
	strings  int    // how many of the columns are STRING
	arena    []byte // the bytes of the batch's strings; copied when the batch ends, and then reused
	unquoted []byte

	integerNull bool // some spelling of NULL, such as -999, is an integer
	valid       bool // the record is known to be valid text
}

// newVectorBuilder decodes the used columns, where declared[i] is field fieldOf[i] of a record and has styles[i].
func newVectorBuilder(d *dialect, declared types.Schema, used, fieldOf []int, styles []text.Style) *vectorBuilder {
	columns, needed, texts := make([]column, len(used)), 0, 0
	for i, index := range used {
		columns[i] = column{Column: declared[index], field: fieldOf[index], style: styles[index]}
		needed = max(needed, fieldOf[index]+1)
		switch t := declared[index].Type; {
		case t.Kind == types.String:
			texts++
		case t.Kind.IsNested():
			columns[i].parse = d.nestedParser(t, styles[index])
		default:
			columns[i].parse = text.Parser(t, styles[index])
		}
	}
	integerNull := slices.ContainsFunc(d.Nulls, func(s string) bool {
		_, ok := text.ParseInt(s)
		return ok
	})
	return &vectorBuilder{dialect: d, columns: columns, needed: needed, strings: texts, integerNull: integerNull}
}

// reserve starts a batch if there is none, and makes it this many rows long.
func (d *vectorBuilder) reserve(rows int) {
	for i := range d.columns {
		c := &d.columns[i]
		if c.vector == nil {
			c.vector = &block.Vector{Class: block.ClassOf(c.Type.Kind)}
		}
		c.vector.Resize(rows)
		if c.parse == nil {
			c.spans = block.Resized(c.spans, rows)
		}
	}
}

// decode fills a row. If a field does not decode, it returns that column and leaves the row free for the next record.
func (d *vectorBuilder) decode(f *fields, row int) *column {
	d.valid = d.strings > 1 && d.Charset.IsValid(f.text) // one check of the record is cheaper than one for each string
	for i := range d.columns {
		c := &d.columns[i]
		if c.field == missing {
			continue
		}
		raw := f.raw(c.field)
		if f.padded {
			raw = strings.Trim(raw, " ")
		}
		if c.Type.Kind.IsInteger() && !d.integerNull { // the commonest case, without the calls below
			digits := raw
			if f.isQuoted(raw) {
				digits = raw[1 : len(raw)-1]
			}
			if n, ok := text.ParseInt(digits); ok && (c.Type.Kind == types.Long || n == int64(int32(n))) {
				c.vector.Ints[row] = n
				continue
			}
		}
		if !d.decodeField(c, raw, f.isQuoted(raw), row) {
			if d.IgnoreErrors && c.parse != nil {
				c.vector.SetNull(row, true)
				c.hadErrors = true
				continue
			}
			for _, earlier := range d.columns[:i] {
				earlier.vector.SetNull(row, false)
			}
			return c
		}
	}
	return nil
}

func (d *vectorBuilder) decodeField(c *column, raw string, quoted bool, row int) bool {
	if c.parse == nil {
		return d.decodeString(c, raw, quoted, row)
	}
	if quoted {
		d.unquoted = appendUnquoted(d.unquoted[:0], raw)
		raw = format.View(d.unquoted)
	}
	raw = d.guard.undo(raw)
	if d.IsNull(raw) || isPadded(raw) && d.IsNull(format.Trim(raw)) {
		if raw == "" && c.Type.Kind == types.Array { // an ARRAY without elements
			return c.parse(raw, c.vector, row)
		}
		c.vector.SetNull(row, true)
		return true
	}
	if c.parse(raw, c.vector, row) {
		return true
	}
	null := c.style.IsMissing(c.Type.Kind, raw)
	c.vector.SetNull(row, null)
	return null
}

func (d *vectorBuilder) decodeString(c *column, raw string, quoted bool, row int) bool {
	start := len(d.arena)
	switch {
	case !d.valid && !d.Charset.IsValid(raw):
		return false
	case quoted:
		d.arena = appendUnquoted(d.arena, raw)
	case raw == "" && d.options.EmptyStrings:
	case d.IsNull(raw):
		c.vector.SetNull(row, true)
	default:
		d.arena = append(d.arena, raw...)
	}
	if start < len(d.arena) && d.arena[start] == '\'' && d.guard.covers(format.View(d.arena[start:])) {
		start++
	}
	c.spans[row] = span{int32(start), int32(len(d.arena))}
	return true
}

func isPadded(s string) bool { return s[0] <= ' ' || s[len(s)-1] <= ' ' }

// finish ends the batch at this many rows, and returns its vectors.
func (d *vectorBuilder) finish(rows int) []*block.Vector {
	arena := string(d.arena)
	d.arena = d.arena[:0]
	vectors := make([]*block.Vector, len(d.columns))
	for i := range d.columns {
		c := &d.columns[i]
		v := c.vector
		vectors[i], c.vector = v, nil
		v.Resize(rows)
		if c.field == missing {
			v.Nulls = slices.Repeat([]bool{true}, rows)
		} else if c.parse == nil {
			for row, s := range c.spans[:rows] {
				v.Strings[row] = arena[s.start:s.end]
			}
		}
		if !slices.Contains(v.Nulls, true) { // any NULLs belonged to bad records
			v.Nulls = nil
		}
	}
	return vectors
}
