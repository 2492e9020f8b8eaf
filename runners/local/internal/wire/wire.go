// Package wire reads and writes the parts of Beam's standard encodings that a runner must understand:
// times, windows, panes, timers and length-prefixed keys. Elements themselves stay opaque bytes.
package wire

import (
	"encoding/binary"
	"errors"
	"math"

	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/graph/mtime"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/typex"
)

// A Window holds the times from Start up to, but not including, End.
type Window struct{ Start, End mtime.Time }

// Global is the global window.
var Global = Window{Start: mtime.MinTimestamp, End: mtime.EndOfGlobalWindowTime + 1}

// Last returns the latest time in the window.
func (w Window) Last() mtime.Time { return w.End - 1 }

// Expiry returns the time that the watermark must pass before the window stops accepting late elements.
func (w Window) Expiry(lateness mtime.Time) mtime.Time { return min(w.Last()+lateness, Global.Last()) }

// AppendTime appends a time in an encoding that sorts as the times do.
func AppendTime(dst []byte, t mtime.Time) []byte {
	return binary.BigEndian.AppendUint64(dst, uint64(t-math.MinInt64))
}

// AppendBytes appends data after its length.
func AppendBytes[T string | []byte](dst []byte, data T) []byte {
	return append(binary.AppendUvarint(dst, uint64(len(data))), data...)
}

// AppendHeader appends what precedes an element that is in one window. pane is encoded.
func AppendHeader(dst []byte, t mtime.Time, w Window, pane []byte) []byte {
	dst = binary.BigEndian.AppendUint32(AppendTime(dst, t), 1)
	return append(AppendWindow(dst, w), pane...)
}

// AppendWindow appends a window. The global window takes no bytes.
func AppendWindow(dst []byte, w Window) []byte {
	if w == Global {
		return dst
	}
	return binary.AppendUvarint(AppendTime(dst, w.End), uint64(w.End-w.Start))
}

// The first byte of an encoded pane has two flags, the timing, and the number of indexes that follow.
const (
	firstPane    = 1
	lastPane     = 2
	timingShift  = 2
	indexesShift = 4
)

// NoPane is the encoded pane of an element that no trigger has fired.
var NoPane = AppendPane(nil, typex.NoFiringPane())

// AppendPane appends the encoding of a pane.
func AppendPane(dst []byte, p typex.PaneInfo) []byte {
	flags := byte(p.Timing) << timingShift
	if p.IsFirst {
		flags |= firstPane
	}
	if p.IsLast {
		flags |= lastPane
	}
	if p.Index == 0 && p.NonSpeculativeIndex == 0 {
		return append(dst, flags)
	}
	dst = binary.AppendUvarint(append(dst, flags|2<<indexesShift), uint64(p.Index))
	return binary.AppendUvarint(dst, uint64(p.NonSpeculativeIndex))
}

// ErrMalformed is the error of a Reader that has met something other than what it was asked to read.
var ErrMalformed = errors.New("the encoded data is malformed")

// A Reader decodes values from the start of a byte slice. After a failure it returns zero values, and Err says so.
// The slices that it returns share the memory of its input.
type Reader struct {
	rest   []byte
	failed bool
}

// NewReader returns a Reader of data.
func NewReader(data []byte) Reader { return Reader{rest: data} }

// Rest returns what has not been read.
func (r *Reader) Rest() []byte { return r.rest }

// More reports whether anything is left to read.
func (r *Reader) More() bool { return len(r.rest) > 0 }

// Err returns ErrMalformed if any read has failed.
func (r *Reader) Err() error {
	if r.failed {
		return ErrMalformed
	}
	return nil
}

func (r *Reader) fail() { r.rest, r.failed = nil, true }

// take returns the next n bytes, or nil if there are fewer.
func (r *Reader) take(n uint64) []byte {
	if n > uint64(len(r.rest)) {
		r.fail()
		return nil
	}
	taken := r.rest[:n:n]
	r.rest = r.rest[n:]
	return taken
}

// Byte reads one byte.
func (r *Reader) Byte() byte {
	data := r.take(1)
	if data == nil {
		return 0
	}
	return data[0]
}

// Uvarint reads a number in the encoding of binary.AppendUvarint, which is also Beam's.
func (r *Reader) Uvarint() uint64 {
	n, size := binary.Uvarint(r.rest)
	if size <= 0 {
		r.fail()
		return 0
	}
	r.rest = r.rest[size:]
	return n
}

// Bytes reads what AppendBytes has written.
func (r *Reader) Bytes() []byte { return r.take(r.Uvarint()) }

// Time reads what AppendTime has written.
func (r *Reader) Time() mtime.Time {
	data := r.take(8)
	if data == nil {
		return 0
	}
	return mtime.Time(binary.BigEndian.Uint64(data)) + math.MinInt64
}

// Window reads what AppendWindow has written.
func (r *Reader) Window(global bool) Window {
	if global {
		return Global
	}
	end := r.Time()
	return Window{Start: end - mtime.Time(r.Uvarint()), End: end}
}

// windows reads a counted list of windows, and appends it to dst.
func (r *Reader) windows(dst []Window, global bool) []Window {
	count := r.take(4)
	if count == nil {
		return dst
	}
	for n := binary.BigEndian.Uint32(count); n > 0 && !r.failed; n-- {
		dst = append(dst, r.Window(global))
	}
	return dst
}

// pane returns the next pane, still encoded.
func (r *Reader) pane() []byte {
	start := r.rest
	for range r.Byte() >> indexesShift {
		r.Uvarint()
	}
	return start[:len(start)-len(r.rest)]
}

// An Element is a windowed value whose header has been decoded.
type Element struct {
	Time    mtime.Time
	Windows []Window
	Pane    []byte // encoded
	Value   []byte // encoded
}

// Decode sets e to the windowed value that is all of data. It reuses the memory of e.Windows.
func (e *Element) Decode(data []byte, global bool) error {
	r := NewReader(data)
	e.Time = r.Time()
	e.Windows = r.windows(e.Windows[:0], global)
	e.Pane = r.pane()
	e.Value = r.Rest()
	return r.Err()
}

// A Timer is a DoFn's request to set or clear a timer.
type Timer struct {
	Key, Tag []byte
	Window   Window
	Clear    bool
	// At is when the timer fires, and Hold is the time of its output. Both are unset if Clear is set.
	At, Hold mtime.Time
}

// DecodeTimer decodes a timer in one window, whose key has a length prefix.
func DecodeTimer(data []byte, global bool) (Timer, error) {
	r := NewReader(data)
	t := Timer{Key: r.Bytes(), Tag: r.Bytes()}
	windows := r.windows(make([]Window, 0, 1), global)
	if len(windows) != 1 {
		return t, ErrMalformed
	}
	t.Window, t.Clear = windows[0], r.Byte() != 0
	if !t.Clear {
		t.At, t.Hold = r.Time(), r.Time()
	}
	return t, r.Err()
}
