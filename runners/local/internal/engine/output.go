package engine

import (
	"slices"
	"sync/atomic"

	"github.com/beamcql/beamcql/runners/local/internal/fuse"
	"github.com/beamcql/beamcql/runners/local/internal/wire"
)

// chunkBytes is the size at which a chunk takes no more elements.
const chunkBytes = 256 << 10

// outputs collects what one bundle writes, until it commits.
type outputs struct {
	stage   *stage
	writers []*linkWriter
	bytes   atomic.Int64
}

// A sink takes the elements of one output, and passes each to every link of that output.
type sink struct {
	outputs *outputs
	global  bool
	writers []*linkWriter
	element wire.Element
}

func (o *outputs) sink(id string) *sink {
	planned := o.stage.Outputs[slices.IndexFunc(o.stage.Outputs, func(output *fuse.Output) bool { return output.SinkID == id })]
	s := &sink{outputs: o, global: planned.Global}
	for _, l := range o.stage.outputs[id] {
		s.writers = append(s.writers, newLinkWriter(l))
	}
	o.writers = append(o.writers, s.writers...)
	return s
}

// Write takes one encoded windowed value.
func (s *sink) Write(encoded []byte) (int, error) {
	s.outputs.bytes.Add(int64(len(encoded)))
	err := s.element.Decode(encoded, s.global)
	for _, w := range s.writers {
		if err == nil {
			err = w.write(&s.element, encoded)
		}
	}
	return len(encoded), err
}

// close completes the chunks.
func (o *outputs) close() error {
	for _, w := range o.writers {
		for _, open := range w.opened {
			err := w.seal(open)
			if err != nil {
				return err
			}
		}
	}
	return nil
}

// deliver hands the chunks to their readers. The caller holds the job's lock.
func (o *outputs) deliver() {
	j := o.stage.job
	for _, w := range o.writers {
		if w.to.ended { // its main input has ended before this side input
			j.discard(w.chunks)
			continue
		}
		if w.view != nil && w.view.replacesPanes() {
			for _, c := range w.chunks {
				if w.view.windows[c.window] != nil {
					j.discard(w.view.windows[c.window].chunks)
					delete(w.view.windows, c.window)
				}
			}
		}
		for _, c := range w.chunks {
			// A late element holds nothing back. Otherwise a steady flow of them would stop the reader's watermark.
			c.hold = max(c.hold, o.stage.outputWatermark)
			j.logChunk(w.link, c)
			w.deliver(c)
		}
	}
}

func (l link) deliver(c *chunk) {
	if l.view != nil {
		l.view.add(c)
	} else {
		l.to.accept(c)
	}
}

// A layout is the form in which a link's chunks hold an element.
type layout int

const (
	windowedValues layout = iota // as Beam encodes them, to be sent on as they are
	bareValues                   // without their headers, for an iterable side input
	keysAndValues                // both after their lengths, for a multimap side input
	groupEntries                 // the window, and then as keysAndValues
)

// A linkWriter makes the chunks that one bundle writes to one link.
type linkWriter struct {
	link
	layout layout
	// byKey and byWindow say how elements are divided among chunks.
	byKey, byWindow bool

	open    map[partition]*openChunk
	opened  []*openChunk // the same, in order
	last    *openChunk
	chunks  []*chunk
	written int // elements
}

type partition struct {
	window wire.Window
	shard  int
}

// An openChunk takes the elements of a partition.
type openChunk struct {
	partition
	data  []byte
	chunk *chunk // nil while data is empty
}

func newLinkWriter(l link) *linkWriter {
	w := &linkWriter{link: l}
	switch {
	case l.view != nil && l.view.Keyed:
		w.layout, w.byWindow = keysAndValues, true
	case l.view != nil:
		w.layout, w.byWindow = bareValues, true
	default:
		w.byKey = l.to.Kind == fuse.Stateful || l.to.Kind == fuse.Grouping
		// Side inputs become ready a window at a time, and state expires a window at a time.
		w.byWindow = l.to.Kind == fuse.Stateful || slices.ContainsFunc(l.to.Sides, func(s *fuse.Side) bool { return !s.Windowing.Global })
		if l.to.Kind == fuse.Grouping {
			w.layout = groupEntries
		}
	}
	return w
}

func (w *linkWriter) write(e *wire.Element, encoded []byte) error {
	var key, value []byte
	p := partition{window: wire.Global}
	if w.byKey || w.layout == keysAndValues {
		r := wire.NewReader(e.Value)
		key, value = r.Bytes(), r.Rest()
	}
	if w.byKey {
		p.shard = shardOf(key)
	}
	for _, window := range e.Windows {
		if w.byWindow {
			p.window = window
		}
		open := w.chunkFor(p)
		open.chunk.hold = min(open.chunk.hold, e.Time, window.Last())
		switch {
		case w.layout == bareValues:
			open.data = append(open.data, e.Value...)
		case w.layout == keysAndValues:
			open.data = wire.AppendBytes(wire.AppendBytes(open.data, key), value)
		case w.layout == groupEntries:
			open.data = appendEntry(open.data, window, key, value)
		case w.byWindow || w.to.Kind == fuse.Splittable: // Beam's Go SDK cannot resume a restriction in several windows
			open.data = append(wire.AppendHeader(open.data, e.Time, window, e.Pane), e.Value...)
		default: // once, for all its windows
			for _, other := range e.Windows {
				open.chunk.hold = min(open.chunk.hold, other.Last())
			}
			open.data = append(open.data, encoded...)
			return w.added(open)
		}
		err := w.added(open)
		if err != nil {
			return err
		}
	}
	return nil
}

func (w *linkWriter) chunkFor(p partition) *openChunk {
	if w.last == nil || w.last.partition != p {
		w.last = w.open[p]
	}
	if w.last == nil {
		if w.open == nil {
			w.open = map[partition]*openChunk{}
		}
		w.last = &openChunk{partition: p}
		w.open[p], w.opened = w.last, append(w.opened, w.last)
	}
	if w.last.chunk == nil {
		w.last.chunk = &chunk{hold: never, window: p.window, shard: p.shard}
	}
	return w.last
}

// added counts an element of a chunk, and seals that if it is full.
func (w *linkWriter) added(open *openChunk) error {
	open.chunk.count++
	w.written++
	full := len(open.data) >= chunkBytes
	switch {
	case w.view != nil:
	case w.to.Kind == fuse.Splittable:
		full = true // a bundle must be able to take a single restriction
	case w.to.Kind == fuse.Stateless && !w.to.Ordered:
		// A few elements may each be much work, such as the names of files. So chunks start small, to be shared out.
		full = full || open.chunk.count > w.written/shardCount
	}
	if !full {
		return nil
	}
	return w.seal(open)
}

func (w *linkWriter) seal(open *openChunk) (err error) {
	if open.chunk == nil {
		return nil
	}
	open.chunk.data, err = w.to.job.pool.Put(open.data)
	w.chunks = append(w.chunks, open.chunk)
	open.data, open.chunk = nil, nil
	return err
}
