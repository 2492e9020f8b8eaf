package live

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"
	"time"

	"github.com/beamcql/beamcql/internal/connector/files"
	"github.com/beamcql/beamcql/internal/data/block"
	"github.com/beamcql/beamcql/internal/format"
)

const (
	chunkBytes = 256 << 10
	// headBytes of a file tell it from another that has taken its place or its inode.
	headBytes = 256
	// Up to mostOpen files all stay open, so that their last lines are read even if they are moved away. Of more, only
	// those do that have grown lately.
	mostOpen = 256
	// lingering is how long that is, and how long the writer of a file that has been moved away gets to finish.
	lingering = 5 * time.Second
)

// followed is one file of a follower. Text is read as it grows, and anything else once, as a whole.
type followed struct {
	files.File
	tail
	info fs.FileInfo

	listed, changed, staysOpen bool
	lastListed                 time.Time
	// replaced means that the file now holds another text, which the next listing takes as a new file.
	replaced, complete bool

	open   *os.File
	grew   time.Time
	offset int64
	head   []byte

	whole      format.FileReader
	closeWhole func() error
}

func (f *followed) see(file files.File, info fs.FileInfo) {
	f.changed = f.changed || info.Size() != f.info.Size() || !info.ModTime().Equal(f.info.ModTime())
	f.File = file
	f.info = info
	f.listed = true
	f.lastListed = time.Now()
}

// read returns the next records, if there are any.
func (f *followed) read() ([]Batch, error) {
	switch {
	case f.complete && f.changed && !f.replaced:
		f.changed = false
		if f.info.Size() != f.offset {
			return nil, fmt.Errorf("it has changed since it was read, and %w; write such files elsewhere, and move them into place", errNotText)
		}
		return nil, nil
	case f.complete:
		return nil, nil
	case f.whole != nil || !f.Seekable || format.IsContainer(f.Format.Name):
		return f.readWhole()
	case !f.changed && f.listed:
		if !f.staysOpen && time.Since(f.grew) > lingering {
			return nil, f.release()
		}
		return nil, nil
	}
	data, err := f.readChunk()
	if err != nil {
		return nil, err
	}
	f.complete = f.replaced || !f.listed && len(data) == 0 && min(time.Since(f.grew), time.Since(f.lastListed)) > lingering
	batches, err := f.add(nil, data, f.complete)
	if errors.Is(err, errNotText) {
		return f.readWhole()
	}
	if f.complete {
		err = errors.Join(err, f.release())
	}
	return batches, err
}

func (f *followed) readChunk() (_ []byte, err error) {
	if f.open == nil {
		f.open, err = os.Open(f.Path)
		if errors.Is(err, fs.ErrNotExist) {
			f.changed = false
			return nil, nil
		}
		if err != nil {
			return nil, err
		}
	}
	info, err := f.open.Stat()
	if err != nil {
		return nil, err
	}
	if !os.SameFile(info, f.info) { // it was rotated while it was closed, and the next listing finds it if anything does
		f.changed = false
		return nil, f.release()
	}
	head := make([]byte, len(f.head))
	if _, err := f.open.ReadAt(head, 0); err != nil || info.Size() < f.offset || !bytes.Equal(head, f.head) {
		f.Notice(f.Name + " has been cut or replaced, and is read from its start")
		f.replaced, f.changed = true, false
		return nil, nil //nolint:nilerr // a file that is too short for its head has been cut
	}
	data := make([]byte, min(info.Size()-f.offset, chunkBytes))
	n, err := f.open.ReadAt(data, f.offset)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	if n > 0 {
		f.head = append(f.head, data[:min(n, headBytes-len(f.head))]...)
		f.grew = time.Now()
	}
	f.offset += int64(n)
	f.changed = f.offset < info.Size()
	if time.Since(info.ModTime()) > lingering && f.listed && !f.staysOpen {
		return data[:n], f.release() // so that a folder of old files does not use up the descriptors
	}
	return data[:n], nil
}

func (f *followed) readWhole() ([]Batch, error) {
	if f.whole == nil {
		opened, err := f.Open()
		if err != nil {
			return nil, err
		}
		f.closeWhole, f.offset, f.pending = opened.Close, f.info.Size(), nil
		if f.whole, err = format.Open(f.Format, f.Declared, f.Decoded, opened.Reader); err != nil {
			return nil, err
		}
	}
	f.changed = true
	rows, err := f.whole.Read(block.Rows, math.MaxInt64)
	if errors.Is(err, io.EOF) {
		f.complete, f.whole = true, nil
		return nil, f.release()
	}
	if err != nil {
		return nil, err
	}
	return []Batch{batchOf(f.Spec, f.id, rows, nil)}, nil
}

// release closes the file until it is needed again.
func (f *followed) release() (err error) {
	if f.open != nil {
		err, f.open = f.open.Close(), nil
	}
	if f.closeWhole != nil {
		err, f.closeWhole = errors.Join(err, f.closeWhole()), nil
	}
	return err
}
