package lookup

import (
	"context"

	"github.com/beamcql/beamcql/internal/block"
	"github.com/beamcql/beamcql/internal/tabular"
	"github.com/beamcql/beamcql/internal/types"
)

// calls is the Source that computes the matches of each row in turn.
type calls func(ctx context.Context, args []*block.Vector, row int, to *tabular.Rows) error

// Computed returns the Source of a lookup that reads no data source. It is for one goroutine.
func (k *Kernel) Computed() (Source, error) {
	if k.lookup.Unnest {
		return unnest(k.lookup.Declared[0].Type.Kind), nil
	}
	instance, err := tabular.Open(tabular.Functions, *k.lookup.Function, k.Extensions.Files)
	if err != nil {
		return nil, err
	}
	call, err := instance.Bind(k.Input.Pick(k.lookup.Args), k.usedSchema(), tabular.MaxRows, "split the work over several rows")
	return calls(call), err
}

func unnest(elem types.Kind) calls {
	return func(_ context.Context, args []*block.Vector, row int, to *tabular.Rows) error {
		if args[0].IsNull(row) {
			return nil
		}
		elements, first := block.Elements(args[0].Strings[row], elem), to.N
		to.Resize(first + elements.Len())
		for _, v := range to.Columns {
			for i := range elements.Len() {
				v.Set(first+i, elements, i)
			}
		}
		return nil
	}
}

// match stops early once it has many results, unless b's emissions must stay whole.
func (call calls) match(ctx context.Context, k *Kernel, b *block.Block) (Matches, error) {
	m, rows, args := Matches{spans: make([]span, 0, b.Len())}, tabular.NewRows(k.usedSchema()), b.Select(k.args).Columns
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
