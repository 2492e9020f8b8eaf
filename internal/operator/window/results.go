package window

import (
	"slices"

	"github.com/beamcql/beamcql/internal/data/block"
	"github.com/beamcql/beamcql/internal/data/types"
	"github.com/beamcql/beamcql/internal/expr/agg"
	"github.com/beamcql/beamcql/internal/operator/kernel"
	"github.com/beamcql/beamcql/internal/plan"
)

// builder fills blocks row by row.
type builder struct {
	schema types.Schema
	rows   *block.Block // longer than n
	n      int
	last   int // the length of the block before, which the next is likely to have too
}

// next returns the block and row to fill in. The row counts once n is raised.
func (b *builder) next() (*block.Block, int) {
	if b.rows == nil {
		b.rows = block.New(b.schema)
	}
	if b.n == b.rows.Len() {
		b.rows.Resize(max(2*b.n, b.last, 64))
	}
	return b.rows, b.n
}

// flush hands on the rows so far, if there are at least so many.
func (b *builder) flush(least int, out kernel.Output) {
	if b.n >= max(least, 1) {
		b.rows.Resize(b.n)
		rows := b.rows
		b.rows, b.n, b.last = nil, 0, b.n
		out.Rows(rows)
	}
}

// emission is what the results of one update share.
type emission struct {
	place      block.Place
	start, end int64 // the window's bounds, if it has any
}

// results builds the rows that an Aggregate hands on.
type results struct {
	builder
	aggregate plan.Aggregate
	// For PerGroup, a vector to read each group key into if it is not carried, and where in Carry it goes, or -1.
	keys      []*block.Vector
	keyScales []int
	keyCarry  []int
}

func newResults(c kernel.Context, aggregate plan.Aggregate) results {
	r := results{builder: builder{schema: c.Output}, aggregate: aggregate}
	if aggregate.Shape == plan.PerGroup && len(aggregate.Carry) > 0 {
		for _, key := range c.Input.Pick(aggregate.GroupBy) {
			r.keys = append(r.keys, block.NewVector(block.ClassOf(key.Type.Kind), 1))
			r.keyScales, r.keyCarry = append(r.keyScales, key.Type.Scale), append(r.keyCarry, slices.Index(aggregate.Carry, key.Name))
		}
	}
	return r
}

// addGroup adds the row of a group. within orders it inside its emission.
func (r *results) addGroup(e *emission, within, key string, set *agg.Set, group int32, out kernel.Output) {
	rows, row := r.next()
	for i, v := range r.keys {
		if r.keyCarry[i] >= 0 {
			key = readGroupKey(rows.Columns[r.keyCarry[i]], row, key, r.keyScales[i])
		} else {
			key = v.ReadKey(0, key)
		}
	}
	r.complete(e, within, set, group, out)
}

// addRow adds a row of src, whose columns carry are handed on, with its group's aggregates.
func (r *results) addRow(e *emission, within string, src *block.Block, carry []int, from int, set *agg.Set, group int32, out kernel.Output) {
	rows, row := r.next()
	for i, column := range carry {
		rows.Columns[i].Set(row, src.Columns[column], from)
	}
	r.complete(e, within, set, group, out)
}

func (r *results) complete(e *emission, within string, set *agg.Set, group int32, out kernel.Output) {
	place := e.place
	if place.Tail == "" {
		place.Tail = within
	} else if within != "" {
		place.Tail += within
	}
	columns := r.rows.Columns[len(r.aggregate.Carry):]
	if err := set.Results(group, columns, r.n); err != nil {
		out.Fault(kernel.Fault{Place: place, Reason: err.Error})
		return
	}
	columns = columns[len(r.aggregate.Calls):]
	if r.aggregate.Bounds {
		columns[0].Ints[r.n], columns[1].Ints[r.n] = e.start, e.end
	}
	if r.aggregate.Marks {
		columns[len(columns)-1].Ints[r.n] = int64(len(e.place.Tail))
	}
	r.rows.SetPlace(r.n, place)
	r.n++
}

// passing returns the test of whether a row counts under an Aggregate's WHERE.
func passing(aggregate plan.Aggregate, schema types.Schema) func(b *block.Block, row int) bool {
	where := schema.Index(aggregate.Where)
	return func(b *block.Block, row int) bool { return where < 0 || b.Columns[where].IsTrue(row) }
}
