package partitioned

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/beamcql/beamcql/internal/connector/live"
	"github.com/beamcql/beamcql/internal/connector/message"
)

const (
	// maxPartitions is far above real use. Each poll asks every partition.
	maxPartitions = 10_000
	// countEvery is how often the source is asked how many partitions it has.
	countEvery = time.Second
	// emptyPause is the wait after every partition has been found empty.
	emptyPause = 20 * time.Millisecond
)

// reader asks for the records of each partition in turn.
type reader struct {
	*live.Decoder
	config     *config
	log        Log
	from       map[int]int64
	partitions []live.Partition
	counted    time.Time
}

// Open is for live.Readable.
func (c *config) Open(ctx context.Context, spec live.Spec) (live.Source, error) {
	decoder, err := live.NewDecoder(spec)
	if err != nil {
		return nil, err
	}
	log, err := c.openLog(ctx)
	if err != nil {
		return nil, err
	}
	r := &reader{Decoder: decoder, config: c, log: log, from: spec.From}
	if err := r.count(ctx); err != nil {
		return nil, cmp.Or(err, r.Close())
	}
	return r, nil
}

// count adds the partitions that are new.
func (r *reader) count(ctx context.Context) error {
	r.counted = time.Now()
	return r.config.call(func() error {
		n, err := r.log.Partitions(ctx)
		if err == nil && n > maxPartitions {
			return fmt.Errorf("it has %d partitions, and may have at most %d", n, maxPartitions)
		}
		for id := len(r.partitions); id < n && err == nil; id++ {
			r.partitions = append(r.partitions, live.Partition{ID: id, Name: "partition " + strconv.Itoa(id), Next: r.from[id]})
		}
		return err
	})
}

func (r *reader) Partitions() ([]live.Partition, error) { return slices.Clone(r.partitions), nil }

func (r *reader) Poll(ctx context.Context, wait time.Duration, paused map[int]bool) (batches []live.Batch, _ error) {
	if time.Since(r.counted) >= countEvery {
		if err := r.count(ctx); err != nil {
			return nil, err
		}
	}
	for id := range r.partitions {
		if paused[id] {
			continue
		}
		p := &r.partitions[id]
		messages, err := r.read(ctx, p)
		if err != nil {
			return nil, err
		}
		p.CaughtUp = len(messages) == 0
		if !p.CaughtUp {
			batches = r.Decode(batches, id, messages, p.Next)
		}
	}
	if batches == nil {
		live.Sleep(ctx, min(wait, emptyPause))
	}
	return batches, nil
}

// read returns the next messages of a partition, and moves it past them.
func (r *reader) read(ctx context.Context, p *live.Partition) (messages []message.Message, _ error) {
	err := r.config.call(func() (err error) {
		messages, err = r.log.Read(ctx, p.ID, p.Next)
		if err != nil {
			return err
		}
		for _, m := range messages {
			if m.Position < p.Next || m.Position == math.MaxInt64 {
				return fmt.Errorf("it gave offset %d of partition %d where at least %d was due", m.Position, p.ID, p.Next)
			}
			p.Next = m.Position + 1
		}
		return nil
	})
	return messages, err
}

func (r *reader) Close() error { return r.config.call(r.log.Close) }
