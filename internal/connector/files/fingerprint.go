package files

import (
	"errors"
	"io"
	"time"

	"github.com/cespare/xxhash/v2"
)

const (
	hashedBytes = 64 << 10
	// minPagesCompared are compared even when the budget is spent, and are all that a bookmark keeps.
	minPagesCompared = 16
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

// matches reports whether a file still starts with those bytes. It compares as many pages as the budget allows.
func (f *fingerprint) matches(file io.ReaderAt, budget *readBudget) (bool, error) {
	return f.sample(budget.take(len(f.pages))).matches(file)
}

// readBudget bounds the time that goes into checking files that have changed. The zero value is a full budget.
type readBudget struct{ spentUntil time.Time }

// take returns how many of some pages may be compared now.
func (b *readBudget) take(pages int) int {
	const (
		perPage  = time.Second / 640 // 40 MiB a second
		maxPages = 256 << 20 / hashedBytes
	)
	saved := min(time.Since(b.spentUntil), maxPages*perPage)
	granted := min(pages, max(int(saved/perPage), minPagesCompared))
	b.spentUntil = time.Now().Add(-max(saved-time.Duration(granted)*perPage, 0))
	return granted
}

// A sample is the part of a fingerprint that is compared: some pages, spread evenly from the first to the last.
// Its JSON keys are stored, and so never change.
type sample struct {
	Size int64 `json:"size"`
	// Pages has the hashes of the full pages that are compared, and Rest that of the bytes after the last.
	Pages []uint64 `json:"pages,omitempty"`
	Rest  uint64   `json:"rest,omitzero"`
}

// comparedPages returns the indexes of the full pages of a file that a sample of at most count has.
func comparedPages(size int64, count int) []int64 {
	full := size / hashedBytes
	indexes := make([]int64, min(full, int64(count)))
	for i := range indexes {
		indexes[i] = int64(i) * (full - 1) / int64(max(len(indexes)-1, 1))
	}
	return indexes
}

func (f *fingerprint) sample(pages int) sample {
	s := sample{Size: f.size}
	for _, index := range comparedPages(f.size, pages) {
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
	for i, index := range comparedPages(s.Size, len(s.Pages)) {
		if same, err := has(index, hashedBytes, s.Pages[i]); !same || err != nil {
			return false, err
		}
	}
	if rest := s.Size % hashedBytes; rest > 0 {
		return has(s.Size/hashedBytes, rest, s.Rest)
	}
	return true, nil
}
