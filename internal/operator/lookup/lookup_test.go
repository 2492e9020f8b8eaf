package lookup

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/beamcql/beamcql/internal/connector"
	"github.com/beamcql/beamcql/internal/data/block"
	"github.com/beamcql/beamcql/internal/data/types"
	"github.com/beamcql/beamcql/internal/operator/kernel"
	"github.com/beamcql/beamcql/internal/plan"
)

func longs(names ...string) (schema types.Schema) {
	for _, name := range names {
		schema = append(schema, types.Column{Name: name, Type: types.Long.Type()})
	}
	return schema
}

// newKernel looks up the column n, and emits n and the value v.
func newKernel(input ...string) *Kernel {
	c := kernel.Context{Label: plan.Label{ID: 300}, Input: longs(input...), Output: longs("n", "v", "found", plan.Emission)}
	return New(c, &plan.Lookup{Declared: longs("unused", "v"), Columns: []string{"unused", "v"}, Args: []string{"n"}, When: "when", Found: "found"})
}

func rows(columns ...[]int64) *block.Block {
	b := &block.Block{}
	b.Resize(len(columns[0]))
	for row := range b.Len() {
		b.SetPlace(row, block.Place{Position: int64(row), Tail: "t"})
	}
	for _, values := range columns {
		b.Columns = append(b.Columns, block.Of(values...))
	}
	return b
}

// counting is a database that answers n with the numbers from n down to 1, and a negative n with an error.
type counting struct {
	sync.Mutex
	asked []int64
}

func (c *counting) database(cacheRows int64, ttl time.Duration) *Service {
	ask := func(_ context.Context, args []*block.Vector, row int) (connector.Answer, error) {
		n := args[0].Ints[row]
		c.Lock()
		c.asked = append(c.asked, n)
		c.Unlock()
		if n < 0 {
			return connector.Answer{}, errors.New("negative")
		}
		var values []byte
		for v := n; v > 0; v-- {
			values = block.AppendIntKey(values, v)
		}
		return connector.Answer{Rows: int(n), Values: string(values)}, nil
	}
	return &Service{ask: ask, workers: 3, cache: newCache(cacheRows, ttl)}
}

type output struct {
	kernel.Output
	blocks []*block.Block
}

func (o *output) Rows(b *block.Block) { o.blocks = append(o.blocks, b) }
func (o *output) Err() error          { return nil }

func pair(t *testing.T, k *Kernel, d *Service, b *block.Block) []*block.Block {
	t.Helper()
	var out output
	if _, err := k.Apply(t.Context(), d, b, &out); err != nil {
		t.Fatal(err)
	}
	return out.blocks
}

func TestResultsAndPlaces(t *testing.T) {
	var db counting
	b := pair(t, newKernel("n", "when"), db.database(0, 0), rows([]int64{2, 0, 7, 2}, []int64{1, 1, 0, 1}))[0]
	var got strings.Builder
	for row := range b.Len() {
		v, shared := b.Columns[1], b.Columns[3].Ints[row]
		fmt.Fprintf(&got, "%d n=%d v=%d null=%t found=%d %x|%x\n", b.Position[row], b.Columns[0].Ints[row], v.Ints[row], v.IsNull(row),
			b.Columns[2].Ints[row], b.Tail[row][:shared], b.Tail[row][shared:])
	}
	const want = `0 n=2 v=2 null=false found=1 7482012c|80
0 n=2 v=1 null=false found=1 7482012c|8101
1 n=0 v=0 null=true found=0 7482012c|80
2 n=7 v=0 null=true found=0 7482012c|80
3 n=2 v=2 null=false found=1 7482012c|80
3 n=2 v=1 null=false found=1 7482012c|8101
`
	slices.Sort(db.asked)
	if got.String() != want || !slices.Equal(db.asked, []int64{0, 2}) {
		t.Errorf("asked %v and got\n%s", db.asked, &got)
	}
}

func TestLargeResultsAreCutOnlyBetweenEmissions(t *testing.T) {
	var db counting
	many := []int64{mostResults - 1, 2, 5}
	lengths := func(blocks []*block.Block) (n []int) {
		for _, b := range blocks {
			n = append(n, b.Len())
		}
		return n
	}
	if got := lengths(pair(t, newKernel("n"), db.database(0, 0), rows(many))); !slices.Equal(got, []int{mostResults + 1, 5}) {
		t.Errorf("rows that are emissions of their own came in blocks of %v", got)
	}
	whole := pair(t, newKernel("n", plan.Emission), db.database(0, 0), rows(many, []int64{1, 1, 1}))
	if len(whole) != 1 || slices.Max(whole[0].Columns[3].Ints) != 1 {
		t.Errorf("one emission came in blocks of %v, or lost its mark", lengths(whole))
	}
}

func TestCache(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var db counting
		k, d := newKernel("n"), db.database(5, time.Minute)
		for i, step := range []struct {
			wait  time.Duration
			n     int64
			asked bool
		}{
			{0, 2, true}, {0, 3, true}, {0, 2, false},
			{0, 0, true}, {0, 0, false}, {0, 2, false}, // the empty answer has pushed out 3
			{0, 6, true}, {0, 6, true}, {0, 2, false}, // one that is too large pushes out nothing
			{0, 3, true}, {time.Minute - 1, 3, false}, {1, 3, true},
		} {
			time.Sleep(step.wait)
			db.asked = nil
			if got := pair(t, k, d, rows([]int64{step.n}))[0]; (db.asked != nil) != step.asked || got.Columns[1].Ints[0] != step.n {
				t.Errorf("step %d asked %v and gave %v", i, db.asked, got.Columns[1].Ints)
			}
		}
	})
}

func TestAFaultEndsTheBlock(t *testing.T) {
	var db counting
	d := db.database(0, 0)
	d.workers = 1
	if _, err := newKernel("n").Apply(t.Context(), d, rows([]int64{1, -1, 2}), &output{}); err == nil || err.Error() != "negative" || len(db.asked) != 2 {
		t.Errorf("got %v after asking %v", err, db.asked)
	}
}
