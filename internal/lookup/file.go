package lookup

import (
	"slices"

	"github.com/beamcql/beamcql/internal/block"
)

// File is the records of a FileDataSource, hashed by their matched columns. It is safe for concurrent use.
type File struct {
	columns []*block.Vector // in which the records of a key stand together, in file order
	keys    map[string]int32
	spans   []span // by the number of a key
}

// Index hashes the records of a file, which have the Used columns and may come in any order.
func (k *Kernel) Index(blocks []*block.Block) *File {
	all := block.Concat(append(blocks, block.New(k.usedSchema())))
	var matched []int
	for _, column := range k.lookup.Match {
		matched = append(matched, slices.Index(k.used, column))
	}
	all = all.Keep(func(row int) bool { // so a NULL argument finds nothing
		return !slices.ContainsFunc(matched, func(column int) bool { return all.Columns[column].IsNull(row) })
	})
	f := &File{keys: map[string]int32{}}
	order, numbers := all.Order(), make([]int32, all.Len())
	var key []byte
	for i, row := range order {
		key = all.AppendKeys(key[:0], matched, int(row))
		number, seen := f.keys[string(key)]
		if !seen {
			number = int32(len(f.spans))
			f.keys[string(key)], f.spans = number, append(f.spans, span{})
		}
		numbers[i] = number
		f.spans[number].to++
	}
	var start int32
	for i, s := range f.spans {
		f.spans[i], start = span{start, start}, start+s.to
	}
	grouped := make([]int32, len(order))
	for i, row := range order {
		s := &f.spans[numbers[i]]
		grouped[s.to] = row
		s.to++
	}
	f.columns = all.Take(grouped).Columns
	return f
}

// Find returns the records of a file that match each row of b.
func (k *Kernel) Find(f *File, b *block.Block) Matches {
	m := Matches{columns: f.columns, spans: make([]span, b.Len())}
	var key []byte
	for row := range m.spans {
		key = b.AppendKeys(key[:0], k.args, row)
		if number, found := f.keys[string(key)]; found && k.asks(b, row) {
			m.spans[row] = f.spans[number]
		}
	}
	return m
}
