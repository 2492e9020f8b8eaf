package lookup

import (
	"context"
	"slices"

	"github.com/beamcql/beamcql/internal/data/block"
	"github.com/beamcql/beamcql/internal/data/types"
	"github.com/beamcql/beamcql/internal/expr/tablefunc"
)

// calls is the Source that computes the matches of each row in turn.
type calls func(ctx context.Context, args []*block.Vector, row int, to *tablefunc.Rows) error

// Computed returns the Source of a lookup that reads no data source. It is for one goroutine.
func (k *Kernel) Computed() (Source, error) {
	if k.lookup.Unnest {
		return unnest(k.Input.Pick(k.lookup.Args)[0].Type, k.used), nil
	}
	instance, err := tablefunc.Open(tablefunc.Functions, *k.lookup.Function, k.Extensions.Files)
	if err != nil {
		return nil, err
	}
	call, err := instance.Bind(k.Input.Pick(k.lookup.Args), k.usedSchema(), tablefunc.MaxRows, "split the work over several rows")
	return calls(call), err
}

// unnest gives a row for each element or entry of a value of type t. used are the columns of t.Unnested() that are wanted.
func unnest(t types.Type, used []int) calls {
	columns, ofRows := t.Unnested(), t.Kind == types.Array && t.Elem().Kind == types.Row
	targets := slices.Repeat([]int{-1}, len(columns))
	for target, column := range used {
		targets[column] = target
	}
	read := func(r *block.Reader, to *tablefunc.Rows) {
		for i, target := range targets {
			if kind := columns[i].Type.Kind; target < 0 {
				r.Raw(kind)
			} else {
				r.Value(kind, to.Columns[target], to.N-1)
			}
		}
	}
	return func(_ context.Context, args []*block.Vector, row int, to *tablefunc.Rows) error {
		for r := block.Read(args[0].Strings[row]); !args[0].IsNull(row) && r.More(); {
			to.Resize(to.N + 1)
			switch {
			case !ofRows:
				read(&r, to)
			case r.Null():
				for _, v := range to.Columns {
					v.SetNull(to.N-1, true)
				}
			default:
				read(new(block.Read(r.Blob())), to)
			}
		}
		return nil
	}
}

// match stops early once it has many results, unless b has emissions that must stay in one block.
func (call calls) match(ctx context.Context, k *Kernel, b *block.Block) (Matches, error) {
	m, rows, args := Matches{spans: make([]span, 0, b.Len())}, tablefunc.NewRows(k.usedSchema()), b.Select(k.args).Columns
	for row := 0; row < b.Len() && (rows.N < mostResults || k.whole) && ctx.Err() == nil; row++ {
		first := rows.N
		if k.asks(b, row) {
			m.fail(row, call(ctx, args, row, rows))
		}
		m.spans = append(m.spans, span{int32(first), int32(rows.N)})
	}
	m.columns = rows.Columns
	return m, ctx.Err()
}
