package harness

import (
	"bytes"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/beamcql/beamcql/internal/data/block"
	"github.com/beamcql/beamcql/internal/data/text"
	"github.com/beamcql/beamcql/internal/data/types"
)

// Row is one row of some columns. Without a schema, it is a printed line.
type Row struct {
	Schema  types.Schema
	Columns []*block.Vector
	Index   int

	line string
}

func (r Row) key() (key []byte) {
	for _, column := range r.Columns {
		key = column.AppendValue(key, r.Index)
	}
	return key
}

func (r Row) value(column int) value { return value{r.Schema[column].Type, r.Columns[column], r.Index} }

func (r Row) equal(other Row) bool {
	for i := range r.Columns {
		if !r.value(i).equal(other.value(i)) {
			return false
		}
	}
	return r.line == other.line
}

// differences names the columns in which two rows differ.
func (r Row) differences(other Row) (names []string) {
	for i, column := range r.Schema {
		if !r.value(i).equal(other.value(i)) {
			names = append(names, column.Name)
		}
	}
	return names
}

func (r Row) String() string {
	if r.Schema == nil {
		return r.line
	}
	fields := make([]string, len(r.Schema))
	for i, column := range r.Schema {
		fields[i] = column.Name + ": " + r.value(i).String()
	}
	return "{" + strings.Join(fields, ", ") + "}"
}

type value struct {
	types.Type
	vector *block.Vector
	row    int
}

func (v value) isNull() bool { return v.vector.IsNull(v.row) }

// parts returns the elements, the fields, or the keys and values in turn.
func (v value) parts() (parts []value) {
	for r := block.Read(v.vector.Strings[v.row]); r.More(); {
		t := v.Part(len(parts))
		parts = append(parts, value{t, new(block.Cell).Read(&r, t.Kind), 0})
	}
	return parts
}

// equal lets floats differ in their tenth digit, since the order of a sum depends on how a job is split.
func (v value) equal(other value) bool {
	const tolerance = 1e-9
	switch {
	case v.isNull() || other.isNull():
		return v.isNull() == other.isNull()
	case v.Kind.IsNested():
		return slices.EqualFunc(v.parts(), other.parts(), value.equal)
	case v.vector.Class == block.Floats:
		x, y := v.vector.Floats[v.row], other.vector.Floats[other.row]
		return x == y || math.IsNaN(x) && math.IsNaN(y) || !math.IsInf(x-y, 0) && math.Abs(x-y) <= tolerance*max(math.Abs(x), math.Abs(y))
	}
	return bytes.Equal(v.vector.AppendValue(nil, v.row), other.vector.AppendValue(nil, other.row))
}

func (v value) String() string {
	switch {
	case v.isNull():
		return "NULL"
	case v.Kind == types.String:
		return strconv.Quote(v.vector.Strings[v.row])
	case v.Kind == types.Timestamp:
		return Instant(v.vector.Ints[v.row])
	case v.Kind == types.Array:
		var items []string
		for _, element := range v.parts() {
			items = append(items, element.String())
		}
		return "[" + strings.Join(items, ", ") + "]"
	}
	return string(text.Printer(v.Type, text.Style{})(nil, v.vector, v.row))
}

// Instant shows milliseconds since 1970.
func Instant(millis int64) string { return time.UnixMilli(millis).UTC().Format(time.RFC3339Nano) }
