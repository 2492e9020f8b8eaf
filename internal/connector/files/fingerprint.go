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

// matches reports whether a file still starts with those bytes. Up to 1 MiB are all compared. Of more, it compares
// pages that are spread evenly from the first to the last.
func (f *fingerprint) matches(file io.ReaderAt) (bool, error) {
	page := make([]byte, min(f.size, hashedBytes))
	has := func(index int, length int64, sum uint64) (bool, error) {
		_, err := file.ReadAt(page[:length], int64(index)*hashedBytes)
		if errors.Is(err, io.EOF) {
			return false, nil
		}
		return xxhash.Sum64(page[:length]) == sum, err
	}
	compared := min(len(f.pages), pagesCompared)
	for i := range compared {
		index := i * (len(f.pages) - 1) / max(compared-1, 1)
		if same, err := has(index, hashedBytes, f.pages[index]); !same || err != nil {
			return false, err
		}
	}
	if rest := f.size % hashedBytes; rest > 0 {
		return has(len(f.pages), rest, f.last.Sum64())
	}
	return true, nil
}
