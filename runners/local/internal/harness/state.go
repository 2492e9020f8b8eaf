package harness

import (
	"bytes"
	"context"
	"encoding/binary"
	"io"
	"math"
	"slices"

	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/runtime/exec"
)

// A Cell names a string of bytes in the user state of one key and window. A value or a bag is one cell, whose Key is "".
// A map or a set has a cell for each of its keys, and an ordered list has one for each sort key.
type Cell struct{ StateID, Key string }

// State is the user state of one key and window.
type State interface {
	// Read returns the bytes of a cell, which later calls do not change.
	Read(Cell) []byte
	Append(Cell, []byte)
	Clear(Cell)
	// Keys returns, in any order, the keys of the cells of a state that are not empty.
	Keys(stateID string) []string
}

// A stateReader serves side inputs and user state to one bundle.
type stateReader struct{ bundle Bundle }

func (s *stateReader) OpenIterableSideInput(_ context.Context, id exec.StreamID, side string, window []byte) (io.ReadCloser, error) {
	values, err := s.bundle.SideInput(id.PtransformID, side, window, nil)
	return io.NopCloser(values), err
}

func (s *stateReader) OpenMultiMapSideInput(_ context.Context, id exec.StreamID, side string, key, window []byte) (io.ReadCloser, error) {
	values, err := s.bundle.SideInput(id.PtransformID, side, window, key)
	return io.NopCloser(values), err
}

func (s *stateReader) OpenIterable(_ context.Context, _ exec.StreamID, token []byte) (io.ReadCloser, error) {
	return io.NopCloser(s.bundle.Iterable(token)), nil
}

func (s *stateReader) GetSideInputCache() exec.SideCache { return noCache{} }

// noCache caches no side input, since their bytes are in this process already.
type noCache struct{}

func (noCache) QueryCache(context.Context, string, string, []byte, []byte) exec.ReStream { return nil }

func (noCache) SetCache(_ context.Context, _, _ string, _, _ []byte, input exec.ReStream) exec.ReStream {
	return input
}

// A cellReader reads a cell as it is at the first Read that finds it filled. Exec keeps one reader for a whole call of
// a DoFn, so a value that was read while empty, and then written, would otherwise still read as empty.
type cellReader struct {
	state State
	cell  Cell
	data  bytes.Reader
}

func (r *cellReader) Read(p []byte) (int, error) {
	if r.data.Size() == 0 {
		r.data.Reset(r.state.Read(r.cell))
	}
	return r.data.Read(p)
}

func (r *cellReader) Close() error { return nil }

func (s *stateReader) OpenBagUserStateReader(ctx context.Context, id exec.StreamID, stateID string, key, window []byte) (io.ReadCloser, error) {
	return s.OpenMultimapUserStateReader(ctx, id, stateID, key, window, nil)
}

func (s *stateReader) OpenBagUserStateAppender(ctx context.Context, id exec.StreamID, stateID string, key, window []byte) (io.Writer, error) {
	return s.OpenMultimapUserStateAppender(ctx, id, stateID, key, window, nil)
}

func (s *stateReader) OpenBagUserStateClearer(ctx context.Context, id exec.StreamID, stateID string, key, window []byte) (io.Writer, error) {
	return s.OpenMultimapUserStateClearer(ctx, id, stateID, key, window, nil)
}

func (s *stateReader) OpenMultimapUserStateReader(
	_ context.Context, _ exec.StreamID, stateID string, key, window, mapKey []byte,
) (io.ReadCloser, error) {
	return &cellReader{state: s.bundle.State(key, window), cell: Cell{stateID, string(mapKey)}}, nil
}

func (s *stateReader) OpenMultimapUserStateAppender(
	_ context.Context, _ exec.StreamID, stateID string, key, window, mapKey []byte,
) (io.Writer, error) {
	state, cell := s.bundle.State(key, window), Cell{stateID, string(mapKey)}
	return writerFunc(func(data []byte) { state.Append(cell, data) }), nil
}

func (s *stateReader) OpenMultimapUserStateClearer(
	_ context.Context, _ exec.StreamID, stateID string, key, window, mapKey []byte,
) (io.Writer, error) {
	state, cell := s.bundle.State(key, window), Cell{stateID, string(mapKey)}
	return writerFunc(func([]byte) { state.Clear(cell) }), nil
}

func (s *stateReader) OpenMultimapKeysUserStateReader(_ context.Context, _ exec.StreamID, stateID string, key, window []byte) (io.ReadCloser, error) {
	keys := s.bundle.State(key, window).Keys(stateID)
	slices.Sort(keys)
	var encoded bytes.Buffer
	for _, mapKey := range keys {
		encoded.WriteString(mapKey)
	}
	return io.NopCloser(&encoded), nil
}

func (s *stateReader) OpenMultimapKeysUserStateClearer(_ context.Context, _ exec.StreamID, stateID string, key, window []byte) (io.Writer, error) {
	state := s.bundle.State(key, window)
	return writerFunc(func([]byte) {
		for _, mapKey := range state.Keys(stateID) {
			state.Clear(Cell{stateID, mapKey})
		}
	}), nil
}

// sortKey returns the key of the cell for an ordered list's entries. The keys sort as the numbers do.
func sortKey(n int64) string {
	return string(binary.BigEndian.AppendUint64(nil, uint64(n-math.MinInt64)))
}

// cellsBetween returns, in order, the cells of an ordered list from the sort key start up to but not including end.
func cellsBetween(state State, stateID string, start, end int64) []Cell {
	keys, first, limit := state.Keys(stateID), sortKey(start), sortKey(end)
	slices.Sort(keys)
	var cells []Cell
	for _, key := range keys {
		if first <= key && key < limit {
			cells = append(cells, Cell{stateID, key})
		}
	}
	return cells
}

func (s *stateReader) OpenOrderedListUserStateReader(
	_ context.Context, _ exec.StreamID, stateID string, key, window []byte, start, end int64,
) (io.ReadCloser, error) {
	state := s.bundle.State(key, window)
	var entries bytes.Buffer
	for _, cell := range cellsBetween(state, stateID, start, end) {
		entries.Write(state.Read(cell))
	}
	return io.NopCloser(&entries), nil
}

func (s *stateReader) OpenOrderedListUserStateAppender(_ context.Context, _ exec.StreamID, stateID string, key, window []byte) (io.Writer, error) {
	state := s.bundle.State(key, window)
	return writerFunc(func(entry []byte) { // one whole entry, which starts with its sort key
		n, _ := binary.Uvarint(entry)
		state.Append(Cell{stateID, sortKey(int64(n))}, entry)
	}), nil
}

func (s *stateReader) OpenOrderedListUserStateClearer(
	_ context.Context, _ exec.StreamID, stateID string, key, window []byte, start, end int64,
) (io.Writer, error) {
	state := s.bundle.State(key, window)
	return writerFunc(func([]byte) {
		for _, cell := range cellsBetween(state, stateID, start, end) {
			state.Clear(cell)
		}
	}), nil
}
