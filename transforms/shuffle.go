package transforms

import (
	"encoding/binary"
	"errors"
	"reflect"
	"slices"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/graph/mtime"
	beamwindow "github.com/apache/beam/sdks/v2/go/pkg/beam/core/graph/window"

	"github.com/beamcql/beamcql/internal/data/block"
	"github.com/beamcql/beamcql/internal/operator/driver"
	"github.com/beamcql/beamcql/internal/operator/window"
	"github.com/beamcql/beamcql/internal/run/job"
	"github.com/beamcql/beamcql/transforms/internal/host"
)

func init() {
	beam.RegisterCoder(reflect.TypeFor[parcel](), encodeParcel, decodeParcel)
	beam.RegisterFunction(laneOfParcel)
	beam.RegisterFunction(sendNothing)
}

// parcel is what crosses a shuffle: rows, partial results, slips for either, or nothing.
type parcel struct {
	// latest is the time of the last row that the sender has seen, whatever its shard.
	latest   int64
	rows     *block.Block
	input    int // that the rows are of, where an operator has several
	partials []byte
	// compacted is how long partials was when its equal groups were last merged.
	compacted int
	// firstBatch is not after any that partials are of. It goes no further than their slip.
	firstBatch int64
	slips      []slip
}

type emitParcel = func(beam.EventTime, int64, parcel)

// The first byte of a parcel says what follows, and in which version.
const (
	partialsV1 = 1
	rowsV1     = 2
	slipsV1    = 3
)

func encodeParcel(p parcel) []byte {
	if p.slips != nil {
		return appendSlips(binary.LittleEndian.AppendUint64([]byte{slipsV1}, uint64(p.latest)), p.slips)
	}
	if p.rows != nil {
		return p.rows.Append(append(binary.LittleEndian.AppendUint64([]byte{rowsV1}, uint64(p.latest)), byte(p.input)))
	}
	return append(binary.LittleEndian.AppendUint64([]byte{partialsV1}, uint64(p.latest)), p.partials...)
}

func decodeParcel(data []byte) (p parcel, err error) {
	if len(data) < 9 || data[0] != partialsV1 && data[0] != slipsV1 && (data[0] != rowsV1 || len(data) == 9) {
		return p, errors.New("shuffled data is damaged, or was written by a newer release")
	}
	p.latest = int64(binary.LittleEndian.Uint64(data[1:]))
	if data[0] == rowsV1 {
		p.input = int(data[9])
		p.rows, err = block.Decode(data[10:])
	} else if data[0] == slipsV1 {
		p.slips, err = decodeSlips(data[9:])
	} else {
		p.partials = append(p.partials, data[9:]...)
	}
	return p, err
}

// parcels iterates over those of a key.
type parcels = func(*parcel) bool

// gather reads the parcels of a key, which hold the rows of so many inputs.
func gather(site *host.Site, out *host.Outlet, inputs int, groups ...parcels) driver.Shard {
	shard, spilled := driver.Shard{Inputs: inputs, Step: backlogBlocks * site.Job.BlockRows, Latest: block.NoTime}, &fetcher{site: site, out: out}
	for _, next := range groups {
		for p := (parcel{}); next(&p); {
			shard.Latest = max(shard.Latest, p.latest)
			if p.rows != nil {
				shard.Parts = append(shard.Parts, driver.HeldPart(p.input, p.rows))
			}
			for _, s := range p.slips {
				shard.Parts = append(shard.Parts, spilled.part(s))
			}
		}
	}
	return shard
}

// backlog collects many blocks before they are cut by shard, so that the parts are not tiny.
type backlog struct {
	held []*block.Block
	rows int
	all  block.Block
}

// backlogBlocks is how many blocks' rows a sender cuts by shard at a time, and a receiver sorts.
const backlogBlocks = 16

// add reports whether it is time to take.
func (l *backlog) add(b *block.Block, e exchange) bool {
	l.held, l.rows = append(l.held, b), l.rows+b.Len()
	return l.rows >= backlogBlocks*e.BlockRows
}

// take returns the rows so far, which are valid until the next call, or nil.
func (l *backlog) take() *block.Block {
	if l.rows == 0 {
		return nil
	}
	l.all.Refill(l.held)
	l.held, l.rows = nil, 0
	return &l.all
}

// exchange is how a shuffle is laid out. A key is a bucket and, in its lowest bits, the lane that takes it.
type exchange struct {
	Shards, Lanes, BlockRows int
	// Windowed shuffles stamp each parcel with the last millisecond of its bucket, and group by that.
	// The others stay in the global window.
	Windowed bool

	// spill is the job, if it spills. Only the builder of the pipeline needs it.
	spill *job.Config
}

const shardBits, laneBits = 10, 3

func newExchange(config job.Config, shards int, windowed bool) exchange {
	e := exchange{Shards: shards, Lanes: min(config.Lanes, shards), BlockRows: config.BlockRows, Windowed: windowed}
	if config.Embedded && !config.Live {
		e.spill = &config
	}
	return e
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

// announce tells every shard of the first span the time of the last row.
func (e exchange) announce(stamp beam.EventTime, latest int64, emit emitParcel) {
	for shard := range e.Shards {
		emit(stamp, e.key(window.Bucket{Shard: shard}), parcel{latest: latest})
	}
}

// sender is the lanes of a stream, and the DoFn that keys them. newFn makes one for each lane.
type sender struct {
	lanes []beam.PCollection
	newFn func() any
}

// apply returns for each lane of the other side the parcels of all the senders, ready to be grouped.
func (e exchange) apply(s beam.Scope, senders ...sender) []beam.PCollection {
	incoming := make([][]beam.PCollection, e.Lanes)
	for _, from := range senders {
		for _, lane := range from.lanes {
			parts := []beam.PCollection{beam.ParDo(s, from.newFn(), lane)}
			if e.spill != nil {
				parts[0] = beam.ParDo(s, &spillFn{Job: *e.spill}, parts[0])
			}
			if e.Lanes > 1 {
				parts = beam.Partition(s, e.Lanes, laneOfParcel, parts[0])
			}
			for i, part := range parts {
				incoming[i] = append(incoming[i], part)
			}
		}
	}
	joined := make([]beam.PCollection, e.Lanes)
	for i, parts := range incoming {
		joined[i] = beam.Flatten(s, parts...)
		if e.Windowed {
			joined[i] = beam.WindowInto(s, beamwindow.NewFixedWindows(time.Millisecond), joined[i])
		}
	}
	return joined
}

// group is apply followed by GroupByKey.
func (e exchange) group(s beam.Scope, senders ...sender) []beam.PCollection {
	grouped := e.apply(s, senders...)
	for i := range grouped {
		grouped[i] = beam.GroupByKey(s, grouped[i])
	}
	return grouped
}

// coGroup is CoGroupByKey over the first sender and the others. At least one of them must have a lane.
func (e exchange) coGroup(s beam.Scope, live bool, senders []sender) []beam.PCollection {
	// A stream that nothing fills has no PCollection, and Beam refuses to group a bounded one with a live one.
	// Empty PCollections made from the other side mend both.
	groups := [2][]sender{senders[:1:1], senders[1:]}
	var sides [2][]beam.PCollection
	for i, own := range groups {
		if live || !slices.ContainsFunc(own, func(from sender) bool { return len(from.lanes) > 0 }) {
			for _, other := range groups[1-i] {
				own = append(slices.Clip(own), sender{other.lanes, func() any { return sendNothing }})
			}
		}
		sides[i] = e.apply(s, own...)
	}
	grouped := make([]beam.PCollection, e.Lanes)
	for i := range grouped {
		grouped[i] = beam.CoGroupByKey(s, sides[0][i], sides[1][i])
	}
	return grouped
}

func sendNothing(*block.Block, emitParcel) {}
