package live

import (
	"context"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/beamcql/beamcql/internal/connector"
	"github.com/beamcql/beamcql/internal/data/block"
	"github.com/beamcql/beamcql/internal/data/types"
	"github.com/beamcql/beamcql/internal/operator/kernel"
	"github.com/beamcql/beamcql/internal/plan"
)

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// topic is a broker in memory, whose records have nothing but their times. It is its own Store.
type topic struct {
	times [][]int64 // by partition
	away  bool
	batch func() int // how many records a poll takes of a partition

	expected []string
}

func (x *topic) Expected() []string { return x.expected }

func (*topic) Load(context.Context) (Checkpoint, error) { return nil, nil }
func (*topic) Commit(context.Context, Checkpoint) error { return nil }
func (*topic) Close() error                             { return nil }

type consumer struct {
	*topic
	next map[int]int64
}

// topicConfig is a broker whose topic is the Store of a Spec.
type topicConfig struct{ connector.UserConfig }

func (*topicConfig) Check(types.Schema) error { return nil }

func (*topicConfig) Traits() connector.SourceTraits {
	return connector.SourceTraits{Records: connector.Messages, Polled: true, Live: true, Timestamps: true}
}

func (*topicConfig) Open(_ context.Context, s Spec) (Source, error) {
	x, _ := s.Store.(*topic)
	return &consumer{x, s.From}, nil
}

func (c *consumer) Partitions() (all []Partition, _ error) {
	for id, times := range c.times {
		lag := int64(len(times)) - c.next[id]
		all = append(all, Partition{ID: id, Name: fmt.Sprint("partition ", id), Next: c.next[id], Lag: lag, CaughtUp: lag == 0 && !c.away})
	}
	return all, nil
}

func (c *consumer) Poll(ctx context.Context, wait time.Duration, paused map[int]bool) (batches []Batch, _ error) {
	for id, times := range c.times {
		times = times[c.next[id]:]
		if c.batch != nil {
			times = times[:min(len(times), c.batch())]
		}
		if n := min(len(times), block.Rows); n > 0 && !paused[id] {
			b := &block.Block{Time: slices.Clone(times[:n])}
			for ; len(b.Position) < n; c.next[id]++ {
				b.Position = append(b.Position, c.next[id])
			}
			batches = append(batches, Batch{Partition: id, Rows: b, Next: c.next[id]})
		}
	}
	if batches == nil || c.batch != nil {
		Sleep(ctx, wait)
	}
	return batches, nil
}

// open returns a reader with an event.delay of one second and an event.idle of ten.
func (x *topic) open(t *testing.T, rules Rules, committed Checkpoint) *Reader {
	t.Helper()
	r, err := NewReader(t.Context(), x.spec(), rules, kernel.Context{}, committed, committed.CommittedWatermark())
	check(t, err)
	return r
}

func (x *topic) spec() Spec {
	return Spec{Input: plan.Input{Source: connector.Source{Config: &topicConfig{}, EventDelay: 1000, EventIdle: 10_000}}, Store: x}
}

// collected is a kernel.Output.
type collected struct {
	blocks []*block.Block
	faults []string
}

func (c *collected) Rows(b *block.Block) { c.blocks = append(c.blocks, b) }
func (c *collected) Err() error          { return nil }
func (c *collected) Fault(f kernel.Fault) {
	c.faults = append(c.faults, fmt.Sprintf("%d: %s", f.Place.Position, f.Reason()))
}

// round returns the times of the rows of one.
func round(t *testing.T, r *Reader) (onTime, late []int64) {
	t.Helper()
	var out collected
	_, err := r.Read(t.Context(), NoPeers, &out)
	check(t, err)
	for _, b := range out.blocks {
		for row, time := range b.Time {
			if b.IsLate(row) {
				late = append(late, time)
			} else {
				onTime = append(onTime, time)
			}
		}
	}
	return onTime, late
}
