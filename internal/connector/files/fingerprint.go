package files

import (
	"errors"
	"io"

	"github.com/cespare/xxhash/v2"
)

const (
	hashedBytes = 64 << 10
	// pagesCompared bounds the cost of checking a file each time that it grows.
	pagesCompared = 16
)

// fingerprint remembers the bytes that have been read from a file, to tell a file that has grown from one that has been
// overwritten. Neither its inode nor its size can tell that.
type fingerprint struct {
	size  int64
	pages []uint64       // the hash of each full page
	last  *xxhash.Digest // of the bytes after those
}

// Write adds the file's next bytes.
func (f *fingerprint) Write(data []byte) (int, error) {
	if f.last == nil {
		f.last = xxhash.New()
	}
	for rest := data; len(rest) > 0; {
		n := min(len(rest), hashedBytes-int(f.size%hashedBytes))
		_, _ = f.last.Write(rest[:n]) // a hash takes any bytes
		rest = rest[n:]
		f.size += int64(n)
		if f.size%hashedBytes == 0 {
			f.pages = append(f.pages, f.last.Sum64())
			f.last.Reset()
		}
	}
	return len(data), nil
}

// matches reports whether a file still starts with those bytes.
func (f *fingerprint) matches(file io.ReaderAt) (bool, error) { return f.sample().matches(file) }

// A sample is the part of a fingerprint that is compared: up to 1 MiB all of it, and of more, pages that are spread
// evenly from the first to the last. Its JSON keys are stored, and so never change.
type sample struct {
	Size int64 `json:"size"`
	// Pages has the hashes of the full pages that are compared, and Rest that of the bytes after the last.
	Pages []uint64 `json:"pages,omitempty"`
	Rest  uint64   `json:"rest,omitzero"`
}

// comparedPages returns the indexes of the full pages that a sample of so many bytes has.
func comparedPages(size int64) []int64 {
	full := size / hashedBytes
	indexes := make([]int64, min(full, pagesCompared))
	for i := range indexes {
		indexes[i] = int64(i) * (full - 1) / int64(max(len(indexes)-1, 1))
	}
	return indexes
}

func (f *fingerprint) sample() sample {
	s := sample{Size: f.size}
	for _, index := range comparedPages(f.size) {
		s.Pages = append(s.Pages, f.pages[index])
	}
	if f.size%hashedBytes > 0 {
		s.Rest = f.last.Sum64()
	}
	return s
}

func (s sample) matches(file io.ReaderAt) (bool, error) {
	page := make([]byte, min(s.Size, hashedBytes))
	has := func(index, length int64, sum uint64) (bool, error) {
		_, err := file.ReadAt(page[:length], index*hashedBytes)
		if errors.Is(err, io.EOF) {
			return false, nil
		}
		return xxhash.Sum64(page[:length]) == sum, err
	}
	for i, index := range comparedPages(s.Size) {
		if same, err := has(index, hashedBytes, s.Pages[i]); !same || err != nil {
			return false, err
		}
	}
	if rest := s.Size % hashedBytes; rest > 0 {
		return has(s.Size/hashedBytes, rest, s.Rest)
	}
	return true, nil
}
