package build

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/beamcql/beamcql/internal/data/block"
)

// BenchmarkSlidingMin shows whether the cost of a row depends on the size of the window.
func BenchmarkSlidingMin(b *testing.B) {
	for _, size := range []int{10, 100_000} {
		b.Run(fmt.Sprint("ROWS ", size), func(b *testing.B) {
			o := operator(b, fmt.Sprintf("SELECT min(n) FROM input[ROWS %d SLIDE]", size), "arrival")
			k, rows := newKernel(b, o), stream(o, 1, 64*block.Rows, 1)
			random, n := rand.New(rand.NewPCG(1, 1)), rows[0].Columns[o.Input.Index("n")]
			for row := range n.Ints {
				n.Ints[row] = random.Int64()
			}
			pass := func() {
				for from := 0; from < rows.Len(); from += block.Rows {
					k.Process(rows.Slice(from, from+block.Rows), &collector{})
				}
			}
			pass() // fills the window
			for b.Loop() {
				pass()
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*rows.Len()), "ns/row")
		})
	}
}
