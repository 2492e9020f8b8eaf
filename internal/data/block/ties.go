package block

import (
	"encoding/binary"
	"slices"
	"strings"
)

// tieSorter sorts rows that share a millisecond. The results of one batch all do, and they usually come as a few sorted
// runs, or differ in the first bytes of their tails. So it is a natural merge sort that compares one word of each place
// first.
type tieSorter struct {
	*Block
	rows, spare []keyedRow
	ends        []int // of the sorted runs
}

type keyedRow struct {
	key uint64 // if two rows' keys differ, the rows are in that order
	row int32
}

func (s *tieSorter) before(x, y keyedRow) bool {
	return x.key < y.key || x.key == y.key && s.compareTied(x.row, y.row) < 0
}

func (s *tieSorter) sort(tied []int32) {
	const fewest = 16 // fewer rows are sorted faster without keys
	if len(tied) < fewest {
		slices.SortFunc(tied, s.compareTied)
		return
	}
	s.makeKeys(tied)
	s.ends, s.spare = s.ends[:0], Resized(s.spare, len(tied))
	for end := 1; end <= len(tied); end++ {
		if end == len(tied) || s.before(s.rows[end], s.rows[end-1]) {
			s.ends = append(s.ends, end)
		}
	}
	for ; len(s.ends) > 1; s.rows, s.spare = s.spare, s.rows {
		merged, start := s.ends[:0], 0
		for i := 0; i < len(s.ends); i += 2 {
			middle, end := s.ends[i], s.ends[min(i+1, len(s.ends)-1)]
			s.merge(s.spare[start:end], s.rows[start:middle], s.rows[middle:end])
			merged, start = append(merged, end), end
		}
		s.ends = merged
	}
	for i, keyed := range s.rows {
		tied[i] = keyed.row
	}
}

func (s *tieSorter) merge(to, left, right []keyedRow) {
	for ; len(left) > 0 && len(right) > 0; to = to[1:] {
		if s.before(right[0], left[0]) {
			to[0], right = right[0], right[1:]
		} else {
			to[0], left = left[0], left[1:]
		}
	}
	copy(to[copy(to, left):], right)
}

// makeKeys takes as each row's key the first word in which the rows' places differ.
func (s *tieSorter) makeKeys(tied []int32) {
	first := s.Place(int(tied[0]))
	origins, positions, shared := false, false, len(first.Tail)
	for _, row := range tied {
		p := s.Place(int(row))
		origins = origins || p.Origin != first.Origin
		positions = positions || p.Position != first.Position
		if !strings.HasPrefix(p.Tail, first.Tail[:shared]) {
			for shared = 0; shared < len(p.Tail) && p.Tail[shared] == first.Tail[shared]; {
				shared++
			}
		}
	}
	s.rows = Resized(s.rows, len(tied))
	for i, row := range tied {
		var key uint64
		switch p := s.Place(int(row)); {
		case origins:
			key = uint64(p.Origin) ^ 1<<63
		case positions:
			key = uint64(p.Position) ^ 1<<63
		default:
			var word [8]byte
			copy(word[:], p.Tail[shared:])
			key = binary.BigEndian.Uint64(word[:])
		}
		s.rows[i] = keyedRow{key, row}
	}
}
