package live

import (
	"testing"
	"testing/synctest"

	"github.com/beamcql/beamcql/internal/data/block"
)

func TestABacklogDoesNotPileUpBehindAnExpectedPart(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		x := &topic{times: [][]int64{make([]int64, 3*aheadRows)}, expected: []string{"a file"}}
		for i := range x.times[0] {
			x.times[0][i] = 2000 + int64(i)
		}
		r := x.open(t, Rules{Timed: true}, nil)
		for range 20 {
			round(t, r)
		}
		if r.Records() > 2*aheadRows || r.Watermark() != block.NoTime || r.Reading().HeldBy != "a file" {
			t.Errorf("%d records wait at the watermark %d, held by %q", r.Records(), r.Watermark(), r.Reading().HeldBy)
		}
		x.expected = nil
		for range 20 {
			round(t, r)
		}
		if r.Records() != 3*aheadRows || r.Watermark() < 3*aheadRows {
			t.Errorf("once it has come, %d records are read and the watermark is %d", r.Records(), r.Watermark())
		}
	})
}
