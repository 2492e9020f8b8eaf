package format

import (
	"strings"

	"github.com/beamcql/beamcql/internal/data/types"
)

// likeness is how well a key names a column.
type likeness uint8

const (
	unlike likeness = iota
	unspaced
	otherSpacing
	otherCase
	exactly
)

// fieldKey is a key that a record has had.
type fieldKey struct {
	written  string // as in the record; empty if the key is not remembered
	column   int
	likeness likeness
	next     *fieldKey // what followed it last time, and so will most likely follow it again
}

// keyedFields finds the values of columns in records that name their fields. Of several keys for one column the most
// alike counts, and of equally alike ones the last.
type keyedFields struct {
	values   []string   // by column, of the current record; valid where likeness is not unlike
	likeness []likeness // likewise

	columns [exactly + 1]map[string]int // by likeness, and by the name as it is compared there
	known   map[string]*fieldKey
	first   fieldKey // stands before a record's first key
	passing fieldKey
}

func (l likeness) form(name string) string {
	switch l {
	case exactly:
		return name
	case otherCase:
		return strings.ToLower(name)
	case otherSpacing:
		return looseName(name)
	}
	// Underscores at the ends are no spacing between words: _id is another field than id.
	words := strings.Trim(name, "_")
	before, after, _ := strings.Cut(name, words)
	return before + bareName(words) + after
}

func newKeyedFields(columns types.Schema) *keyedFields {
	f := &keyedFields{values: make([]string, len(columns)), likeness: make([]likeness, len(columns)), known: map[string]*fieldKey{}}
	for l := exactly; l > unlike; l-- {
		f.columns[l] = map[string]int{}
		for i, c := range columns {
			if name := l.form(c.Name); name != "" {
				f.columns[l][name] = i
			}
		}
	}
	return f
}

// match returns the column that a name stands for.
func (f *keyedFields) match(name string) (column int, l likeness) {
	for l = exactly; l > unlike; l-- {
		if column, ok := f.columns[l][l.form(name)]; ok {
			return column, l
		}
	}
	return 0, unlike
}

// start forgets the last record, and returns what stands before the first key of the next.
func (f *keyedFields) start() *fieldKey {
	clear(f.likeness)
	return &f.first
}

// find returns the key that is written so and has this name, and notes that it follows another.
func (f *keyedFields) find(after *fieldKey, written, name string) *fieldKey {
	const mostKeys, longestKey = 4096, 256 // keys may be data, such as ids, and then have no end
	key := f.known[written]
	if key == nil {
		f.passing = fieldKey{}
		f.passing.column, f.passing.likeness = f.match(name)
		if len(f.known) == mostKeys || len(written) > longestKey {
			return &f.passing
		}
		key = &fieldKey{written: strings.Clone(written), column: f.passing.column, likeness: f.passing.likeness}
		f.known[key.written] = key
	}
	after.next = key
	return key
}

func (f *keyedFields) set(key *fieldKey, value string) {
	if key.likeness != unlike && key.likeness >= f.likeness[key.column] {
		f.values[key.column], f.likeness[key.column] = value, key.likeness
	}
}

func (f *keyedFields) has(column int) bool { return f.likeness[column] != unlike }

// found returns how many columns the current record has.
func (f *keyedFields) found() (n int) {
	for column := range f.likeness {
		if f.has(column) {
			n++
		}
	}
	return n
}
