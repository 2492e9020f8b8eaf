package transforms

import (
	"encoding/binary"
	"errors"
	"reflect"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/graph/mtime"
	beamwindow "github.com/apache/beam/sdks/v2/go/pkg/beam/core/graph/window"

	"github.com/beamcql/beamcql/internal/block"
	"github.com/beamcql/beamcql/internal/job"
	"github.com/beamcql/beamcql/internal/window"
)

func init() {
	beam.RegisterCoder(reflect.TypeFor[parcel](), encodeParcel, decodeParcel)
	beam.RegisterFunction(laneOfParcel)
}

// parcel is what crosses a shuffle: rows, partial results, or neither.
type parcel struct {
	// latest is the time of the last row that the sender has seen, whatever its shard.
	latest   int64
	rows     *block.Block
	partials []byte
	// compacted is how long partials was when its equal groups were last merged.
	compacted int
}

type emitParcel = func(beam.EventTime, int64, parcel)

// The first byte of a parcel says what follows, and in which version.
const (
	partialsV1 = 1
	rowsV1     = 2
)

func encodeParcel(p parcel) []byte {
	if p.rows != nil {
		return p.rows.Append(binary.LittleEndian.AppendUint64([]byte{rowsV1}, uint64(p.latest)))
	}
	return append(binary.LittleEndian.AppendUint64([]byte{partialsV1}, uint64(p.latest)), p.partials...)
}

func decodeParcel(data []byte) (p parcel, err error) {
	if len(data) < 9 || data[0] != partialsV1 && data[0] != rowsV1 {
		return p, errors.New("shuffled data is damaged, or was written by a newer release")
	}
	if p.latest = int64(binary.LittleEndian.Uint64(data[1:])); data[0] == rowsV1 {
		p.rows, err = block.Decode(data[9:])
	} else {
		p.partials = append(p.partials, data[9:]...)
	}
	return p, err
}

// gather reads the parcels of a key.
func gather(next func(*parcel) bool) (blocks []*block.Block, latest int64) {
	latest = block.NoTime
	for p := (parcel{}); next(&p); {
		if latest = max(latest, p.latest); p.rows != nil {
			blocks = append(blocks, p.rows)
		}
	}
	return blocks, latest
}

// exchange is how a shuffle is laid out. A key is a bucket and, in its lowest bits, the lane that takes it.
type exchange struct {
	Shards, Lanes int
	// Windowed shuffles stamp each parcel with the last millisecond of its bucket, and group by that.
	// The others stay in the global window.
	Windowed bool
}

const shardBits, laneBits = 10, 3

func newExchange(config job.Config, shards int, windowed bool) exchange {
	return exchange{Shards: shards, Lanes: min(config.Lanes, shards), Windowed: windowed}
}

func (e exchange) key(b window.Bucket) int64 {
	return (b.Span<<shardBits|int64(b.Shard))<<laneBits | int64(b.Shard%e.Lanes)
}

func bucketOf(key int64) window.Bucket {
	return window.Bucket{Span: key >> (shardBits + laneBits), Shard: int(key >> laneBits & (1<<shardBits - 1))}
}

func laneOfParcel(key int64, _ parcel) int { return int(key & (1<<laneBits - 1)) }

// anyTime stamps the parcels of a shuffle that only the end of the input completes.
const anyTime = mtime.MinTimestamp

// apply keys each lane with a DoFn, and returns for each lane of the other side its parcels, ready to be grouped.
func (e exchange) apply(s beam.Scope, lanes []beam.PCollection, newFn func() any) []beam.PCollection {
	incoming := make([][]beam.PCollection, e.Lanes)
	for _, lane := range lanes {
		parts := []beam.PCollection{beam.ParDo(s, newFn(), lane)}
		if e.Lanes > 1 {
			parts = beam.Partition(s, e.Lanes, laneOfParcel, parts[0])
		}
		for i, part := range parts {
			incoming[i] = append(incoming[i], part)
		}
	}
	joined := make([]beam.PCollection, e.Lanes)
	for i, parts := range incoming {
		if joined[i] = beam.Flatten(s, parts...); e.Windowed {
			joined[i] = beam.WindowInto(s, beamwindow.NewFixedWindows(time.Millisecond), joined[i])
		}
	}
	return joined
}

// group is apply followed by GroupByKey.
func (e exchange) group(s beam.Scope, lanes []beam.PCollection, newFn func() any) []beam.PCollection {
	grouped := e.apply(s, lanes, newFn)
	for i := range grouped {
		grouped[i] = beam.GroupByKey(s, grouped[i])
	}
	return grouped
}
