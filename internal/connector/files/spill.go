package files

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"
)

// Spill keeps bytes for as long as a job runs: the first in memory, and the rest in a temporary file. It is safe for concurrent use.
type Spill struct {
	mutex sync.Mutex
	room  int64 // how many more bytes fit in memory
	held  [][]byte
	file  *os.File
	end   int64 // of the file
}

// Extent says where a Spill has some bytes.
type Extent struct {
	// Offset is in the file, or if negative the complement of an index in memory.
	Offset, Size int64
}

// NewSpill returns a Spill that holds so many bytes in memory.
func NewSpill(room int64) *Spill { return &Spill{room: room} }

// Put keeps a copy of data.
func (s *Spill) Put(data []byte) (Extent, error) {
	at, file, err := s.reserve(data)
	if file != nil {
		_, err = file.WriteAt(data, at.Offset)
	}
	if err != nil {
		return at, fmt.Errorf("cannot keep shuffled rows in the temporary folder %s: %w\n"+
			"  hint: set TMPDIR to a folder with more room, or run the job on a cluster with --runner flink", os.TempDir(), cause(err))
	}
	return at, nil
}

// reserve keeps data in memory, or returns the file to write it to.
func (s *Spill) reserve(data []byte) (at Extent, file *os.File, err error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	at.Size = int64(len(data))
	if at.Size <= s.room {
		at.Offset, s.room, s.held = ^int64(len(s.held)), s.room-at.Size, append(s.held, slices.Clone(data))
		return at, nil, nil
	}
	if s.file == nil {
		if s.file, err = os.CreateTemp("", "beamcql-shuffle-"); err != nil {
			return at, nil, err
		}
		_ = os.Remove(s.file.Name()) // so that a killed process leaves nothing; where that fails, Close removes it
	}
	at.Offset, s.end = s.end, s.end+at.Size
	return at, s.file, nil
}

// Get appends to dst what Put was given.
func (s *Spill) Get(dst []byte, at Extent) ([]byte, error) {
	s.mutex.Lock()
	held, file := s.held, s.file
	s.mutex.Unlock()
	if at.Offset < 0 && ^at.Offset < int64(len(held)) {
		return append(dst, held[^at.Offset]...), nil
	}
	start := len(dst)
	dst = slices.Grow(dst, int(at.Size))[:start+int(at.Size)]
	if _, err := file.ReadAt(dst[start:], at.Offset); err != nil {
		return nil, fmt.Errorf("cannot read shuffled rows back from the temporary folder %s: %w", os.TempDir(), cause(err))
	}
	return dst, nil
}

// Close frees everything.
func (s *Spill) Close() error {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.held = nil
	if s.file == nil {
		return nil
	}
	closing, removing := s.file.Close(), os.Remove(s.file.Name())
	if errors.Is(removing, os.ErrNotExist) {
		removing = nil
	}
	return cmp.Or(closing, removing)
}
