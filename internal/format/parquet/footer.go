package parquet

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/parquet-go/parquet-go/encoding/thrift"
	meta "github.com/parquet-go/parquet-go/format"

	"github.com/beamcql/beamcql/internal/format/stored"
)

const (
	magic       = "PAR1"
	trailerSize = 4 + len(magic)
	maxFooter   = 64 << 20
	// maxElements limits the lists of a footer, whose elements take far more room in memory than in the file.
	maxElements = 4 << 20
	maxNesting  = 100
)

// file is an open Parquet file.
type file struct {
	src    io.ReadSeeker
	copy   *os.File // src, if that is a temporary copy
	size   int64
	footer int64 // its offset
	meta   meta.FileMetaData
}

func damaged(offset int64, cause error) error {
	return fmt.Errorf("the Parquet file cannot be read at byte %d: %w", offset, cause)
}

// attach measures r. Parquet is read from its end, so a stream is first copied to a temporary file.
func (f *file) attach(r io.Reader) (err error) {
	f.src, _ = r.(io.ReadSeeker)
	if f.src != nil {
		if f.size, err = f.src.Seek(0, io.SeekEnd); err == nil {
			return nil
		}
	}
	if f.copy, err = os.CreateTemp("", "beamcql-*.parquet"); err == nil {
		_ = os.Remove(f.copy.Name()) // where an open file can lose its name, no failure can leave it behind
		f.src = f.copy
		f.size, err = io.Copy(f.copy, r)
	}
	if err != nil {
		return fmt.Errorf("copying the Parquet file to the temporary folder: %w", err)
	}
	return nil
}

// release frees any temporary copy.
func (f *file) release() {
	if f.copy != nil {
		_, _ = f.copy.Close(), os.Remove(f.copy.Name())
	}
}

func (f *file) open(r io.Reader) error {
	if err := f.attach(r); err != nil {
		return err
	}
	head, err := f.read(0, min(f.size, int64(len(magic))))
	switch {
	case err != nil:
		return err
	case string(head) == "PARE":
		return errors.New("the Parquet file is encrypted, which is not supported")
	case string(head) != magic:
		return fmt.Errorf("it is not a Parquet file, which starts with %s", magic)
	}
	end := f.size - int64(trailerSize)
	trailer, err := f.read(max(end, 0), min(f.size, int64(trailerSize)))
	if err != nil {
		return err
	}
	if end < int64(len(magic)) || string(trailer[4:]) != magic {
		return damaged(f.size, errors.New("it ends without a footer, so it is cut short or still being written"))
	}
	length := int64(binary.LittleEndian.Uint32(trailer))
	f.footer = end - length
	if f.footer < int64(len(magic)) || length > maxFooter {
		return damaged(end, fmt.Errorf("its footer claims %d bytes, which is more than the file has or than %d MiB", length, maxFooter>>20))
	}
	footer, err := f.read(f.footer, length)
	if err != nil {
		return err
	}
	if _, err := unmarshal(footer, &f.meta); err != nil {
		return damaged(f.footer, fmt.Errorf("its footer: %w", err))
	}
	return nil
}

// read returns bytes that the file is known to have.
func (f *file) read(offset, size int64) ([]byte, error) {
	data := make([]byte, size)
	_, err := f.src.Seek(offset, io.SeekStart)
	if err == nil {
		_, err = io.ReadFull(f.src, data)
	}
	if err != nil {
		return nil, damaged(offset, fmt.Errorf("%v", err)) //nolint:errorlint // io.EOF must not pass for the end of the rows
	}
	return data, nil
}

var errShort = errors.New("it ends too soon")

// unmarshal decodes the Thrift struct at the start of data, and returns its size.
// The library allocates whatever a list claims, so the struct is first walked to see that it is all there.
func unmarshal(data []byte, to any) (int, error) {
	w := walker{cursor: cursor{rest: data}}
	w.value(thriftStruct, 0)
	if w.err != nil {
		return 0, w.err
	}
	size := len(data) - len(w.rest)
	if err := stored.Guard(func() error { return thrift.Unmarshal(new(thrift.CompactProtocol), data[:size], to) }); err != nil {
		return 0, errors.New(err.Error()) // it may wrap io.EOF
	}
	return size, nil
}

// The types of Thrift's compact protocol that Parquet uses.
const (
	thriftTrue = iota + 1
	thriftFalse
	thriftByte
	thriftI16
	thriftI32
	thriftI64
	thriftDouble
	thriftBinary
	thriftList
	thriftStruct = 12
)

type walker struct {
	cursor
	elements uint64
}

func (w *walker) value(kind byte, depth int) {
	if depth > maxNesting {
		w.fail(errors.New("it nests too deeply"))
		return
	}
	switch kind {
	case thriftTrue, thriftFalse, thriftByte:
		w.byte()
	case thriftI16, thriftI32, thriftI64:
		w.uvarint()
	case thriftDouble:
		w.take(8)
	case thriftBinary:
		w.take(w.uvarint())
	case thriftList:
		head := w.byte()
		size := uint64(head >> 4)
		if size == 15 {
			size = w.uvarint()
		}
		w.elements += min(size, maxElements+1)
		if w.elements > maxElements {
			w.fail(fmt.Errorf("it lists more than %d things", maxElements))
		}
		for ; size > 0 && w.err == nil; size-- {
			w.value(head&15, depth+1)
		}
	case thriftStruct:
		for head := w.byte(); head != 0 && w.err == nil; head = w.byte() {
			if head>>4 == 0 {
				w.uvarint() // the field's id
			}
			if head&15 != thriftTrue && head&15 != thriftFalse {
				w.value(head&15, depth+1)
			}
		}
	default:
		w.fail(fmt.Errorf("it has the unknown Thrift type %d", kind))
	}
}

// cursor takes bytes. After its first fault it gives zeros.
type cursor struct {
	rest []byte
	err  error
}

func (c *cursor) fail(err error) {
	c.rest = nil
	if c.err == nil {
		c.err = err
	}
}

// take returns nil if there are fewer than n bytes.
func (c *cursor) take(n uint64) (taken []byte) {
	if n > uint64(len(c.rest)) {
		c.fail(errShort)
		return nil
	}
	taken, c.rest = c.rest[:n], c.rest[n:]
	return taken
}

func (c *cursor) byte() byte { return byte(c.fixed(1)) }

// fixed takes a little-endian number of so many bytes.
func (c *cursor) fixed(size uint64) (n uint64) {
	for i, b := range c.take(size) {
		n |= uint64(b) << (8 * i)
	}
	return n
}

func (c *cursor) uvarint() uint64 {
	n, size := binary.Uvarint(c.rest)
	if size <= 0 {
		c.fail(errShort)
		return 0
	}
	c.rest = c.rest[size:]
	return n
}

func (c *cursor) varint() int64 {
	n := c.uvarint()
	return int64(n>>1) ^ -int64(n&1)
}
