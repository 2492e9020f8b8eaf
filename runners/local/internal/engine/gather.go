package engine

import (
	"hash/maphash"

	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/graph/mtime"

	"github.com/beamcql/beamcql/runners/local/internal/spill"
	"github.com/beamcql/beamcql/runners/local/internal/wire"
)

const (
	// groupOverhead is about how many bytes a group takes in memory, besides its key and values.
	groupOverhead = 300
	// mostParts bounds the buffers that dividing a shard takes.
	mostParts = 256
)

// groupAll groups and emits all of a shard's bounded input. If that may not fit in a bundle's share of the memory, it is
// first divided by key into parts that do.
func (g *grouper) groupAll(chunks []*chunk) error {
	config := g.stage.job.config
	var blobs []spill.Blob
	var size int64
	for _, c := range chunks {
		blobs = append(blobs, c.data)
		size += int64(c.data.Len() + groupOverhead*c.count)
	}
	share := max(config.MemoryBytes/int64(config.Parallelism), chunkBytes)
	if size <= share {
		return g.groupPart(blobs)
	}
	parts, err := g.divide(blobs, min(size/share+1, mostParts))
	for _, part := range parts {
		if err == nil {
			err = g.groupPart(part)
		}
		for _, blob := range part {
			g.stage.job.pool.Release(blob)
		}
	}
	return err
}

func (g *grouper) groupPart(blobs []spill.Blob) error {
	g.watermark = mtime.MinTimestamp
	for _, blob := range blobs {
		err := eachEntry(blob, g.stage.Windowing.Global, g.add)
		if err != nil {
			return err
		}
	}
	g.watermark = mtime.MaxTimestamp
	return g.fireTimers()
}

// divide copies the entries of blobs into n parts, each with all the entries of its keys.
func (g *grouper) divide(blobs []spill.Blob, n int64) ([][]spill.Blob, error) {
	parts, buffers, seed := make([][]spill.Blob, n), make([][]byte, n), maphash.MakeSeed()
	seal := func(i int) error {
		blob, err := g.stage.job.pool.Put(buffers[i])
		parts[i], buffers[i] = append(parts[i], blob), nil
		return err
	}
	route := func(w wire.Window, key, value []byte) error {
		i := int(maphash.Bytes(seed, key) % uint64(n))
		buffers[i] = appendEntry(buffers[i], w, key, value)
		if len(buffers[i]) < chunkBytes {
			return nil
		}
		return seal(i)
	}
	for _, blob := range blobs {
		err := eachEntry(blob, g.stage.Windowing.Global, route)
		if err != nil {
			return nil, err
		}
	}
	for i := range buffers {
		err := seal(i)
		if err != nil {
			return nil, err
		}
	}
	return parts, nil
}
