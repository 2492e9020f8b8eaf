package engine

import (
	"encoding/binary"
	"math"

	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/typex"

	"github.com/beamcql/beamcql/runners/local/internal/harness"
	"github.com/beamcql/beamcql/runners/local/internal/spill"
	"github.com/beamcql/beamcql/runners/local/internal/wire"
)

// largeGroupBytes is the size from which a group is not sent whole. The DoFn then reads its values a run at a time.
const largeGroupBytes = 4 << 20

// A paneWriter sends panes to a bundle's transforms, each encoded as a key and an iterable.
type paneWriter struct {
	bundle *bundle
	send   harness.Send
	buffer []byte
}

func (w *paneWriter) write(of *group, pane typex.PaneInfo) error {
	size, count := len(of.tail), of.tailCount
	for _, r := range of.runs {
		size += r.data.Len()
		count += r.count
	}
	var encodedPane [1 + 2*binary.MaxVarintLen64]byte
	w.buffer = wire.AppendHeader(w.buffer, of.window.Last(), of.window, wire.AppendPane(encodedPane[:0], pane))
	w.buffer = wire.AppendBytes(w.buffer, of.key)
	if size >= largeGroupBytes {
		return w.writeLarge(of)
	}
	w.buffer = binary.BigEndian.AppendUint32(w.buffer, uint32(count))
	for _, r := range of.runs {
		data, err := r.data.Load()
		if err != nil {
			return err
		}
		w.buffer = append(w.buffer, data...)
	}
	w.buffer = append(w.buffer, of.tail...)
	if len(w.buffer) < chunkBytes {
		return nil
	}
	return w.flush()
}

// writeLarge completes a pane with what Beam calls a state-backed iterable: a length of -1, a first batch of -1 values,
// and a token, for which the DoFn's iterator then calls bundle.Iterable.
func (w *paneWriter) writeLarge(of *group) error {
	w.buffer = binary.BigEndian.AppendUint32(w.buffer, math.MaxUint32)
	w.buffer = wire.AppendBytes(binary.AppendUvarint(w.buffer, math.MaxUint64), "group")
	for _, r := range of.runs {
		w.bundle.largeGroup = append(w.bundle.largeGroup, r.data)
	}
	w.bundle.largeGroup = append(w.bundle.largeGroup, spill.Unmanaged(of.tail))
	err := w.flush()
	w.bundle.largeGroup = nil
	return err
}

func (w *paneWriter) flush() error {
	if len(w.buffer) == 0 {
		return nil
	}
	err := w.send(harness.Input{Elements: w.buffer})
	w.buffer = w.buffer[:0]
	return err
}
