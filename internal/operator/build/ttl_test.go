package build

import (
	"testing"

	"github.com/beamcql/beamcql/internal/data/block"
	"github.com/beamcql/beamcql/internal/plan"
)

// A key lasts for 20 rows, which span less than the TTL, and never comes back. So no result may change.
func TestEverNewKeysExpire(t *testing.T) {
	for _, name := range []string{"running", "rows", "rows-where", "last-rows", "lag-rows", "sql-peers", "sql-rank"} {
		t.Run(name, func(t *testing.T) {
			o := operator(t, queries[name], "arrival")
			if a, ok := o.Body.Body.(*plan.Aggregate); ok && name == "rows-where" { // its aggregates would span the forgotten partitions
				a.GroupBy = a.Window.PartitionBy
			}
			expiring := o
			expiring.TTL = 200
			rows := stream(o, 1, 2000, 20)
			rows[0] = rows[0].Keep(func(row int) bool { return !rows[0].Columns[o.Input.Index("k")].IsNull(row) })
			var out collector
			var sizes []int
			k := newKernel(t, expiring)
			for from := 0; from < rows.Len(); from += 100 {
				to := min(from+100, rows.Len())
				k.Process(rows.Slice(from, to), &out)
				k.Advance(rows.time(to-1)-1, &out)
				state := k.Save()
				sizes = append(sizes, sizeOf(state))
				k = newKernel(t, expiring)
				k.Restore(state)
			}
			finish(k, rows, &out)
			checkUninterrupted(t, o, rows, &out)
			if early, late := sizes[5], sizes[len(sizes)-2]; late > 2*early {
				t.Errorf("the state has grown from %d bytes to %d", early, late)
			}
		})
	}
}

func sizeOf(state []*block.Block) (bytes int) {
	for _, b := range state {
		bytes += len(b.Append(nil))
	}
	return bytes
}
