package files

import (
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/beamcql/beamcql/internal/connector/sink"
	"github.com/beamcql/beamcql/internal/data/block"
)

// Rows that several writers got in any order must be published once each, and in the order of their places if that is asked for.
func TestRunsArePublishedInOrder(t *testing.T) {
	const rows, writers = 12_000, 3
	padding := strings.Repeat("x", 700) // so that there are several intervals
	for name, c := range map[string]struct {
		place     func(row int64) block.Place
		unordered bool
		shards    int64
	}{
		"by time":             {place: func(row int64) block.Place { return block.Place{Time: row/7 - 50, Origin: row % 7 / 4, Position: row} }, shards: 1},
		"by tail, in shards":  {place: func(row int64) block.Place { return block.Place{Tail: fmt.Sprintf("%06d", row)} }, shards: 3},
		"by tails cut short":  {place: func(row int64) block.Place { return block.Place{Tail: fmt.Sprintf("%0*d", listedTail+3, row)} }, shards: 1},
		"unordered":           {place: func(int64) block.Place { return block.Place{} }, unordered: true, shards: 1},
		"unordered in shards": {place: func(int64) block.Place { return block.Place{} }, unordered: true, shards: 2},
	} {
		t.Run(name, func(t *testing.T) {
			to := NewDestination(t.TempDir(), Settings{Path: "out.txt", Unordered: c.unordered, Shards: c.shards, PrintEvery: 1}, "job")
			output, shuffled := Result{Destination: to, Layout: sink.Layout{Header: []byte("head\n")}}, rand.New(rand.NewPCG(1, 1)).Perm(rows)
			for part := range slices.Chunk(shuffled, rows/writers+1) {
				w, b := NewRunWriter(to, sink.Layout{Header: output.Header}), &block.Block{}
				b.Resize(len(part))
				for i, row := range part {
					b.SetPlace(i, c.place(int64(row)))
				}
				if err := w.Add(b, func(dst []byte, i int) ([]byte, bool) {
					if part[i]%100 == 0 {
						return dst, false
					}
					return fmt.Appendf(dst, "%06d%s\n", part[i], padding), true
				}); err != nil {
					t.Fatal(err)
				}
				runs, err := w.Close()
				output.Runs = append(output.Runs, runs...)
				if err != nil {
					t.Fatal(err)
				}
			}
			if err := Publish(t.Context(), []Result{output}, nil, nil); err != nil {
				t.Fatal(err)
			}
			var got, want []string
			for shard := range c.shards {
				text, err := os.ReadFile(ShardPath(to.Path, shard, c.shards))
				records, headed := strings.CutPrefix(string(text), "head\n")
				if err != nil || !headed {
					t.Fatalf("shard %d has no header: %v", shard, err)
				}
				got = append(got, strings.Fields(strings.ReplaceAll(records, padding, ""))...)
			}
			for row := range rows {
				if row%100 != 0 {
					want = append(want, fmt.Sprintf("%06d", row))
				}
			}
			if c.unordered {
				slices.Sort(got)
			}
			if !slices.Equal(got, want) {
				t.Errorf("got %d rows, sorted: %t; want %d", len(got), slices.IsSorted(got), len(want))
			}
		})
	}
}
