// Package sending is what the Write transforms of kafkaio, pubsubio and tcpio share.
package sending

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"reflect"
	"slices"
	"sync"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/typex"

	"github.com/beamcql/beamcql/internal/connector/message"
	"github.com/beamcql/beamcql/internal/run/launch"
)

// Nothing is the emitter of a DoFn that embeds a Batch. It is never called.
type Nothing = func(int, int)

// Apply applies a writing DoFn to a PCollection, after checking that its elements are []byte, string or of one of the
// other types.
func Apply(s beam.Scope, name string, fn any, elements beam.PCollection, others ...reflect.Type) error {
	if !s.IsValid() || !elements.IsValid() {
		return errors.New("a scope and a PCollection are needed")
	}
	taken := append(others, reflect.TypeFor[[]byte](), reflect.TypeFor[string]())
	if t := elements.Type(); typex.IsKV(t) || typex.IsCoGBK(t) || !slices.Contains(taken, t.Type()) {
		return fmt.Errorf("the elements are %v, and must be one of %v", t, taken)
	}
	s = s.Scope(name)
	beam.GroupByKey(s, beam.ParDo(s, fn, elements)) // prism spins a core for as long as a stage without outputs runs
	return nil
}

// Bytes converts a []byte or a string to a non-nil []byte.
func Bytes(element beam.T) []byte {
	if text, ok := element.(string); ok {
		return append([]byte{}, text...)
	}
	data, _ := element.([]byte)
	return append([]byte{}, data...)
}

// Notice logs an outage.
func Notice(text string) { slog.Warn("beamcql: " + text) }

// Batch collects the messages of a DoFn that embeds it, and sends them all before the bundle ends.
type Batch struct {
	producer message.Producer
	close    func() error
	dialled  context.Context
	pending  []message.Message
	bytes    int
}

// Start begins a bundle, and connects unless an earlier one has. A runner need not call Teardown, so the connection
// also ends with the worker's context.
func (b *Batch) Start(ctx context.Context, dial func() (message.Producer, error)) error {
	b.pending = nil
	b.bytes = 0
	if b.producer != nil && b.dialled.Err() == nil {
		return nil
	}
	producer, err := dial()
	if err != nil {
		return launch.Fail(err)
	}
	closeOnce := sync.OnceValue(producer.Close)
	context.AfterFunc(ctx, func() { _ = closeOnce() }) // the job has ended, so an error cannot be reported
	b.producer = producer
	b.close = closeOnce
	b.dialled = ctx
	return nil
}

// Add queues a message, and sends the queue once it is large.
func (b *Batch) Add(ctx context.Context, m message.Message) error {
	const mostBytes, perMessage = 2 << 20, 100
	b.pending, b.bytes = append(b.pending, m), b.bytes+m.Size()+perMessage
	if b.bytes < mostBytes {
		return nil
	}
	return b.FinishBundle(ctx, nil)
}

// FinishBundle sends what is left.
func (b *Batch) FinishBundle(ctx context.Context, _ Nothing) error {
	pending := b.pending
	b.pending = nil
	b.bytes = 0
	if pending == nil {
		return nil
	}
	return launch.Fail(b.producer.Send(ctx, pending))
}

// Teardown closes the connection.
func (b *Batch) Teardown() error {
	if b.producer == nil {
		return nil
	}
	return b.close()
}
