package transforms

import (
	"context"
	"fmt"
	"slices"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"

	"github.com/beamcql/beamcql/internal/block"
	"github.com/beamcql/beamcql/internal/job"
	"github.com/beamcql/beamcql/internal/plan"
	"github.com/beamcql/beamcql/internal/window"
	"github.com/beamcql/beamcql/transforms/internal/host"
)

func init() { host.Register(&shardFn{}, &sortFn{}) }

// Ordered runs a kernel that needs its rows in the stream's order, on shards of the given columns.
// Bounded input is grouped and sorted. Live input waits in state for the watermark.
func Ordered(s beam.Scope, config job.Config, op window.Operator, fields []string, shards int, lanes []beam.PCollection) Flow {
	e := newExchange(config, shards, false)
	newShardFn := func() any {
		return &shardFn{Fields: fields, Columns: op.Input.Indexes(fields), Exchange: e, Announces: op.Flushes(), Live: config.Live}
	}
	if config.Live {
		return each(s, e.apply(s, lanes, newShardFn), func() any { return newStatefulFn(config, op) })
	}
	return each(s, e.group(s, lanes, newShardFn), func() any { return &sortFn{site(config, op.Context), op} })
}

// shardFn cuts rows by shard. It gathers many blocks first, so that the parts are not tiny.
type shardFn struct {
	Fields   []string
	Columns  []int
	Exchange exchange
	// Announces makes every shard hear of the last row's time, whether or not it gets rows.
	Announces, Live bool

	held []*block.Block
	rows int
}

func (f *shardFn) String() string {
	return fmt.Sprintf("key rows by (%s), into %s", plan.List(f.Fields), shardCount(f.Exchange))
}

func (f *shardFn) ProcessElement(b *block.Block, emit emitParcel) {
	const mostRows = 16 * block.Rows
	if f.held, f.rows = append(f.held, b), f.rows+b.Len(); f.rows >= mostRows {
		f.FinishBundle(emit)
	}
}

func (f *shardFn) FinishBundle(emit emitParcel) {
	if f.rows == 0 {
		return
	}
	all := block.Concat(f.held)
	f.held, f.rows = nil, 0
	stamp, latest := anyTime, slices.Max(all.Time)
	if f.Live {
		stamp = beam.EventTime(all.Earliest())
	}
	routes := make([][]int32, f.Exchange.Shards)
	var key []byte
	for row := range all.Len() {
		key = all.AppendKeys(key[:0], f.Columns, row)
		shard := window.ShardOf(key, len(routes))
		routes[shard] = append(routes[shard], int32(row))
	}
	for shard, rows := range routes {
		p := parcel{latest: latest}
		if len(rows) > 0 {
			p.rows = all.Take(rows)
		} else if !f.Announces {
			continue
		}
		emit(stamp, f.Exchange.key(window.Bucket{Shard: shard}), p)
	}
}

// sortFn hosts an ordered kernel on bounded input.
type sortFn struct {
	host.Site
	Operator window.Operator
}

func (f *sortFn) String() string { return "sort each shard and apply " + f.Operator.String() }

func (f *sortFn) ProcessElement(
	ctx context.Context, time beam.EventTime, _ int64, parcels func(*parcel) bool, rows host.EmitRows, notes host.EmitNote,
) error {
	blocks, latest := gather(parcels)
	k, err := f.Operator.NewKernel()
	if err != nil || len(blocks) == 0 {
		return f.Fail(err)
	}
	out := f.Open(ctx, time, rows, notes)
	window.Feed(k, blocks, out)
	k.Advance(window.EndOfTime, out)
	k.Flush(latest, out)
	return out.Close()
}
