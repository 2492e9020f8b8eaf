package format

import (
	"errors"
	"fmt"
	"io"
	"unsafe"
)

const (
	// bufferBytes keeps the text in the processor's cache between the passes over it.
	bufferBytes = 128 << 10
	// stride is the most bytes that a decoder takes at a time, and so may read past the end of the text.
	stride = 64
	// maxEmptyReads is how often a source may return neither bytes nor an error before it counts as broken.
	maxEmptyReads = 100
)

// buffer is a moving window on a stream of bytes.
type buffer struct {
	src   io.Reader
	err   error  // what ended src, if it has ended
	bytes []byte // at least a stride longer than text
	text  string // the filled part of bytes, not copied: a substring is valid until the next fill
	base  int64  // the offset of text in the stream
}

func (b *buffer) reset(src io.Reader, offset int64) {
	*b = buffer{src: src, bytes: b.bytes, base: offset}
}

// fill drops the first bytes of the text, and reads until it has more or src ends.
func (b *buffer) fill(drop int) {
	kept := b.text[drop:]
	b.base += int64(drop)
	// A record is scanned afresh after each fill, so a long one must double each time to stay linear.
	want := len(kept) + 1
	if len(kept) > bufferBytes/2 {
		want = max(want, min(2*len(kept), MaxRecordBytes+bufferBytes))
	}
	if size := max(want, bufferBytes) + stride; size > len(b.bytes) {
		b.bytes = make([]byte, size)
	}
	n := copy(b.bytes, kept)
	for empty := 0; n < want && b.err == nil; {
		var read int
		read, b.err = b.src.Read(b.bytes[n:max(want, bufferBytes)])
		n += read
		if read > 0 {
			empty = 0
		} else {
			empty++
			if empty == maxEmptyReads && b.err == nil {
				b.err = io.ErrNoProgress
			}
		}
	}
	b.text = view(b.bytes[:n])
	// Only io.EOF itself ends a file. An error that wraps it, such as a dropped connection, must not pass for the end.
	if b.err != io.EOF && errors.Is(b.err, io.EOF) { //nolint:errorlint // the difference is the point
		b.err = fmt.Errorf("%w: %s", io.ErrUnexpectedEOF, b.err.Error())
	}
}

// view returns b as a string without copying it. The string must not outlive b's contents.
func view(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }
