package driver

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/beamcql/beamcql/internal/data/block"
	"github.com/beamcql/beamcql/internal/operator/kernel"
)

// recorder is a kernel that notes what it is given. A flush is the place at flushMark.
type recorder struct {
	kernel.Ordered
	places []block.Place
}

const flushMark = -1

func (r *recorder) Process(inputs []*block.Block, _ kernel.Output) {
	kernel.Interleave(inputs, make([]string, len(inputs)), func(input, row int) { r.places = append(r.places, inputs[input].Place(row)) })
}

func (r *recorder) Advance(int64, kernel.Output) {}

func (r *recorder) Flush(latest int64, _ kernel.Output) {
	r.places = append(r.places, block.Place{Time: latest, Origin: 1, Position: flushMark})
}

func TestRunKeepsTheOrderAndLoadsLittleAhead(t *testing.T) {
	const rows, partRows = 3000, 20
	for seed := range uint64(40) {
		random := rand.New(rand.NewPCG(seed, 0))
		disorder, tied := []int64{1, 10, rows}[seed%3], []int64{1, 7, rows}[seed/3%3]
		shard, k := Shard{Inputs: 2, Step: 1 + random.IntN(50), Latest: random.Int64N(rows) / tied}, &recorder{}
		want := []block.Place{{Time: shard.Latest, Origin: 1, Position: flushMark}}
		var loaded, mostAhead int
		for first := int64(0); first < rows; first += partRows {
			b := &block.Block{}
			b.Resize(partRows)
			for row := range partRows {
				position := first + int64(row)
				b.SetPlace(row, block.Place{Time: (position + random.Int64N(disorder)) / tied, Position: position})
				want = append(want, b.Place(row))
			}
			part := HeldPart(random.IntN(2), b)
			part.Load = func() *block.Block {
				loaded += partRows
				mostAhead = max(mostAhead, loaded-len(k.places))
				return b
			}
			shard.Parts = slices.Insert(shard.Parts, random.IntN(len(shard.Parts)+1), part)
		}
		Run(k, shard, kernel.Discard{})
		slices.SortFunc(want, block.Place.Compare)
		if !slices.Equal(k.places, want) {
			t.Errorf("seed %d: the rows or the flush came out of order", seed)
		}
		if disorder < rows && mostAhead > rows/10 {
			t.Errorf("seed %d: %d rows were held at once", seed, mostAhead)
		}
	}
}
