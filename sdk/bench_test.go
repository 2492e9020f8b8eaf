package sdk_test

import (
	"context"
	"fmt"
	"reflect"
	"sync/atomic"
	"testing"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/graph/window"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/register"

	"github.com/beamcql/beamcql/sdk"
)

type bid struct {
	Auction, Bidder, Price int64
	Channel                string
}

type bidStats struct{ Bids, Total, Top int64 }

type auctionStats struct{ Auction, Bids, Total, Top int64 }

func init() {
	register.DoFn2x0[[]byte, func(beam.EventTime, bid)](&bidsFn{})
	register.Emitter2[beam.EventTime, bid]()
	register.Function2x0(keepAndKey)
	register.Emitter2[int64, int64]()
	register.Combiner2[bidStats, int64](&statsFn{})
	register.Function2x1(nameStats)
	register.Function1x0(addToChecksum)
	beam.RegisterType(reflect.TypeFor[auctionStats]())
}

// bidsFn makes 10,000 bids for each second, spread over so many auctions.
type bidsFn struct{ Rows, Auctions int64 }

func (f *bidsFn) ProcessElement(_ []byte, emit func(beam.EventTime, bid)) {
	channels := []string{"web", "app", "partner", "test"}
	for i := range f.Rows {
		random := int64(uint64(i) * 0x9E3779B97F4A7C15 >> 24)
		emit(beam.EventTime(1_700_000_000_000+i/10), bid{random % f.Auctions, i / 50, random >> 20, channels[random>>16%4]})
	}
}

func keepAndKey(b bid, emit func(int64, int64)) {
	if b.Price > 1000 && b.Channel != "test" {
		emit(b.Auction, b.Price)
	}
}

type statsFn struct{}

func (f *statsFn) AddInput(s bidStats, price int64) bidStats {
	return f.MergeAccumulators(s, bidStats{1, price, price})
}

func (*statsFn) MergeAccumulators(a, b bidStats) bidStats {
	return bidStats{a.Bids + b.Bids, a.Total + b.Total, max(a.Top, b.Top)}
}

func nameStats(auction int64, s bidStats) auctionStats {
	return auctionStats{auction, s.Bids, s.Total, s.Top}
}

var checksum atomic.Int64

func addToChecksum(s auctionStats) { checksum.Add((s.Auction + 1) * (s.Bids ^ s.Total ^ s.Top)) }

// BenchmarkStructs runs one job on prism as a query and as Beam's own transforms, and checks that they agree.
func BenchmarkStructs(b *testing.B) {
	const rows = 2_000_000
	ways := []struct {
		name  string
		build func(s beam.Scope, bids beam.PCollection) (beam.PCollection, error)
	}{
		{"query", func(s beam.Scope, bids beam.PCollection) (beam.PCollection, error) {
			return sdk.Query[auctionStats](s, `SELECT auction, count(*) AS bids, sum(price) AS total, max(price) AS top
				FROM bids[RANGE 10 SECONDS BATCH] WHERE price > 1000 AND channel <> 'test' GROUP BY auction`, sdk.Bounded("bids", bids))
		}},
		{"by-hand", func(s beam.Scope, bids beam.PCollection) (beam.PCollection, error) {
			windowed := beam.WindowInto(s, window.NewFixedWindows(10*time.Second), beam.ParDo(s, keepAndKey, bids))
			return beam.ParDo(s, nameStats, beam.CombinePerKey(s, &statsFn{}, windowed)), nil
		}},
	}
	for _, auctions := range []int64{100, 10_000} {
		sums := map[int64]bool{}
		for _, way := range ways {
			b.Run(fmt.Sprintf("%d-keys/%s", auctions, way.name), func(b *testing.B) {
				for b.Loop() {
					p, s := beam.NewPipelineWithRoot()
					stats, err := way.build(s, beam.ParDo(s, &bidsFn{rows, auctions}, beam.Impulse(s)))
					if err != nil {
						b.Fatal(err)
					}
					beam.ParDo0(s, addToChecksum, stats)
					if _, err := sdk.Run(context.Background(), p, sdk.RunOptions{}); err != nil {
						b.Fatal(err)
					}
					sums[checksum.Swap(0)] = true
				}
			})
		}
		if len(sums) > 1 || sums[0] {
			b.Errorf("the results have the checksums %v", sums)
		}
	}
}
