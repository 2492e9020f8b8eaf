package lookup

import (
	"context"
	"slices"

	"github.com/beamcql/beamcql/internal/data/block"
)

// File is the Source that holds the records of a FileDataSource, hashed by their matched columns. It is safe for concurrent use.
type File struct {
	columns []*block.Vector // the records of one key are adjacent, and in file order
	// One of these is set. Most keys are one integer, which a map finds without following a pointer.
	byInteger map[int64]span
	byKey     map[string]span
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
	f := &File{}
	var grouped []int32
	if len(matched) == 1 && all.Columns[matched[0]].Class == block.Ints {
		f.byInteger, grouped = group(all.Order(), func(row int32) int64 { return all.Columns[matched[0]].Ints[row] })
	} else {
		var keys block.Texts
		for row := range all.Len() {
			keys.Bytes = all.AppendKeys(keys.Bytes, matched, row)
			keys.Cut()
		}
		texts := keys.Strings()
		f.byKey, grouped = group(all.Order(), func(row int32) string { return texts[row] })
	}
	f.columns = all.Take(grouped).Columns
	return f
}

// group reorders the rows so that those of each key are adjacent, and returns the range that each key then has.
func group[K comparable](rows []int32, keyOf func(row int32) K) (spans map[K]span, grouped []int32) {
	spans, grouped = map[K]span{}, make([]int32, len(rows))
	for _, row := range rows {
		spans[keyOf(row)] = span{from: -1, to: spans[keyOf(row)].to + 1} // for now a span only counts its rows
	}
	var taken int32
	for _, row := range rows {
		s := spans[keyOf(row)]
		if s.from < 0 {
			s, taken = span{taken, taken}, taken+s.to
		}
		grouped[s.to] = row
		spans[keyOf(row)] = span{s.from, s.to + 1}
	}
	return spans, grouped
}

func (f *File) match(_ context.Context, k *Kernel, b *block.Block) (Matches, error) {
	m := Matches{columns: f.columns, spans: make([]span, b.Len())}
	var key []byte
	for row := range m.spans {
		switch {
		case !k.asks(b, row):
		case f.byKey != nil:
			key = b.AppendKeys(key[:0], k.args, row)
			m.spans[row] = f.byKey[string(key)]
		case !b.Columns[k.args[0]].IsNull(row):
			m.spans[row] = f.byInteger[b.Columns[k.args[0]].Ints[row]]
		}
	}
	return m, nil
}
