// Package spill holds a job's bytes in memory up to a budget, and in temporary files beyond it.
package spill

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"sync"
	"sync/atomic"
)

// fileBytes is the size at which a file takes no more blobs. Disk space is given back a file at a time.
const fileBytes = 64 << 20

// A Pool holds blobs. It is safe for concurrent use.
type Pool struct {
	dir      string
	budget   int64
	inMemory atomic.Int64

	mu      sync.Mutex
	current *segment
	files   map[*os.File]bool // whether each open file still has a name; nil after Close
}

// A segment is a file that blobs refer to. The file is removed once the garbage collector finds that none does.
type segment struct {
	file *os.File
	size int64
}

// NewPool returns a Pool that keeps up to budget bytes in memory, and the rest in dir, or if that is "" in the system's
// folder for temporary files.
func NewPool(dir string, budget int64) *Pool {
	return &Pool{dir: dir, budget: budget, files: map[*os.File]bool{}}
}

// A Blob is a string of bytes that never changes, in memory or on disk.
type Blob struct {
	data    []byte
	segment *segment // nil for a blob in memory
	offset  int64
	size    int
}

// Unmanaged returns a Blob that is in memory and belongs to no Pool.
func Unmanaged(data []byte) Blob { return Blob{data: data, size: len(data)} }

// Len returns the number of bytes.
func (b Blob) Len() int { return b.size }

// Load returns the bytes, which the caller must not change.
func (b Blob) Load() ([]byte, error) {
	if b.segment == nil {
		return b.data, nil
	}
	data := make([]byte, b.size)
	_, err := b.segment.file.ReadAt(data, b.offset)
	runtime.KeepAlive(b.segment)
	if err != nil {
		return nil, fmt.Errorf("cannot read back spilled data: %w", err)
	}
	return data, nil
}

// Put returns a Blob of data, which the caller must not change afterwards.
func (p *Pool) Put(data []byte) (Blob, error) {
	if p.inMemory.Add(int64(cap(data))) <= p.budget {
		return Unmanaged(data), nil
	}
	p.inMemory.Add(-int64(cap(data)))
	blob, err := p.reserve(len(data))
	if err == nil {
		_, err = blob.segment.file.WriteAt(data, blob.offset)
	}
	if err != nil {
		return Blob{}, fmt.Errorf("cannot spill data that does not fit in memory: %w", err)
	}
	return blob, nil
}

// Keep is Put for a few bytes that stay in memory whatever the budget.
func (p *Pool) Keep(data []byte) Blob {
	p.inMemory.Add(int64(cap(data)))
	return Unmanaged(data)
}

// Release returns a blob's memory to the budget. The blob can still be loaded by those who hold it.
func (p *Pool) Release(b Blob) { p.inMemory.Add(-int64(cap(b.data))) }

// reserve returns a blob on disk whose bytes are yet to be written.
func (p *Pool) reserve(size int) (Blob, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.files == nil {
		return Blob{}, os.ErrClosed
	}
	if p.current == nil || p.current.size >= fileBytes {
		file, err := os.CreateTemp(p.dir, "beam-spill-")
		if err != nil {
			return Blob{}, err
		}
		// Where the system allows it, an open file without a name leaves nothing behind even after kill -9.
		p.files[file] = os.Remove(file.Name()) != nil
		p.current = &segment{file: file}
		runtime.AddCleanup(p.current, p.discard, file)
	}
	blob := Blob{segment: p.current, offset: p.current.size, size: size}
	p.current.size += int64(size)
	return blob, nil
}

// discard removes a file that no blob refers to.
func (p *Pool) discard(file *os.File) {
	p.mu.Lock()
	defer p.mu.Unlock()
	hasName, open := p.files[file]
	if open {
		delete(p.files, file)
		_ = remove(file, hasName) // no caller is waiting for the outcome
	}
}

func remove(file *os.File, hasName bool) error {
	err := file.Close()
	if hasName {
		err = errors.Join(err, os.Remove(file.Name()))
	}
	return err
}

// Close removes the files. Blobs on disk cannot be loaded afterwards.
func (p *Pool) Close() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	var err error
	for file, hasName := range p.files {
		err = errors.Join(err, remove(file, hasName))
	}
	p.files, p.current = nil, nil
	return err
}
