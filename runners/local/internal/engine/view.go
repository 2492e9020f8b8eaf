package engine

import (
	"bytes"
	"io"
	"sync"

	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/graph/mtime"

	"github.com/beamcql/beamcql/runners/local/internal/fuse"
	"github.com/beamcql/beamcql/runners/local/internal/spill"
	"github.com/beamcql/beamcql/runners/local/internal/wire"
)

// A view holds a side input for the transform that reads it.
type view struct {
	*fuse.Side
	producers []*stage
	windows   map[wire.Window]*contents
	// watermark is that of the producers at the last refresh, and grown says that a window has been added since.
	watermark mtime.Time
	grown     bool
}

// contents is a window of a side input. New elements make a new one, so a bundle can read it without the job's lock.
type contents struct {
	chunks []*chunk

	indexOnce sync.Once
	index     map[string][]byte // the values of each key of a multimap
	indexErr  error
}

func newView(side *fuse.Side, producers []*stage) *view {
	return &view{Side: side, producers: producers, windows: map[wire.Window]*contents{}, watermark: mtime.MinTimestamp}
}

// add adds a chunk to its window.
func (v *view) add(c *chunk) {
	var before []*chunk
	if v.windows[c.window] != nil {
		before = v.windows[c.window].chunks
	}
	v.windows[c.window] = &contents{chunks: append(before, c)}
	v.grown = v.grown || before == nil
}

// replacesPanes reports whether the elements that a bundle writes to a window take the place of those before.
func (v *view) replacesPanes() bool { return v.Speculative && !v.Windowing.Accumulating }

// refresh reports whether a window may have become ready since the last call.
func (v *view) refresh() bool {
	before, grown := v.watermark, v.grown
	v.watermark, v.grown = watermarkOf(v.producers), false
	return v.watermark != before || grown && v.Speculative
}

// isReady reports whether the elements of a main input's window can read the side input.
func (v *view) isReady(main wire.Window) bool {
	w := v.Windowing.SideWindow(main)
	return passed(v.watermark, w.Expiry(v.Windowing.Lateness)) || v.Speculative && v.windows[w] != nil
}

// values returns the encoded elements of a side input that is read as an iterable.
func (c *contents) values() io.Reader {
	r := &blobReader{}
	for _, part := range c.chunks {
		r.rest = append(r.rest, part.data)
	}
	return r
}

// valuesOf returns the encoded values of one key of a multimap.
func (c *contents) valuesOf(key []byte) (io.Reader, error) {
	c.indexOnce.Do(func() { c.indexErr = c.buildIndex() })
	return bytes.NewReader(c.index[string(key)]), c.indexErr
}

func (c *contents) buildIndex() error {
	c.index = map[string][]byte{}
	for _, part := range c.chunks {
		data, err := part.data.Load()
		if err != nil {
			return err
		}
		r := wire.NewReader(data)
		for r.More() {
			key, value := string(r.Bytes()), r.Bytes()
			c.index[key] = append(c.index[key], value...)
		}
		if r.Err() != nil {
			return r.Err()
		}
	}
	return nil
}

// A blobReader reads blobs one after another, with only one in memory at a time.
type blobReader struct {
	current []byte
	rest    []spill.Blob
}

func (r *blobReader) Read(p []byte) (int, error) {
	for len(r.current) == 0 {
		if len(r.rest) == 0 {
			return 0, io.EOF
		}
		data, err := r.rest[0].Load()
		if err != nil {
			return 0, err
		}
		r.current, r.rest = data, r.rest[1:]
	}
	n := copy(p, r.current)
	r.current = r.current[n:]
	return n, nil
}
