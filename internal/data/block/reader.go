package block

import (
	"strings"

	"github.com/beamcql/beamcql/internal/data/decimal"
	"github.com/beamcql/beamcql/internal/data/types"
)

// Reader walks the parts of a nested value. The caller knows each part's type, from Type.Part, and takes it with
// Null or else the method that suits the type. Strings that it returns may share the value's memory.
type Reader struct{ rest string }

// Read returns a Reader at the first part of a value.
func Read(value string) Reader { return Reader{value} }

// More reports whether a part is left.
func (r *Reader) More() bool { return r.rest != "" }

// Null takes the next part if it is NULL, and reports whether it was.
func (r *Reader) Null() bool {
	null := r.rest[0] == nullTag
	if null {
		r.rest = r.rest[1:]
	}
	return null
}

// Int takes a part of class Ints.
func (r *Reader) Int() (n int64) {
	n, r.rest = ReadIntKey(r.rest)
	return n
}

// Float takes a FLOAT or DOUBLE.
func (r *Reader) Float() (f float64) {
	f, r.rest = readFloatKey(r.rest)
	return f
}

// Decimal takes a DECIMAL.
func (r *Reader) Decimal() (d decimal.Decimal) {
	d, r.rest = readDecimalKey(r.rest)
	return d.Pad(int(r.Int()))
}

// Text takes a STRING.
func (r *Reader) Text() (s string) {
	s, r.rest = ReadStringKey(r.rest)
	return s
}

// Blob takes BYTES, or a nested value, which Read can walk in turn.
func (r *Reader) Blob() (s string) {
	length, at := 0, 1
	for shift, more := 0, true; more; shift, at = shift+7, at+1 {
		length, more = length|int(r.rest[at]&0x7F)<<shift, r.rest[at] >= 0x80
	}
	s, r.rest = r.rest[at:at+length], r.rest[at+length:]
	return s
}

// Value takes a part of any kind, which may be NULL, into a row of a vector.
func (r *Reader) Value(kind types.Kind, v *Vector, row int) {
	if isBlob(kind) && r.rest[0] != nullTag {
		v.SetNull(row, false)
		v.Strings[row] = r.Blob()
	} else {
		r.rest = v.ReadValue(row, r.rest)
	}
}

// Raw takes a part of any kind, which may be NULL, without decoding it.
func (r *Reader) Raw(kind types.Kind) string {
	all := r.rest
	switch class := ClassOf(kind); {
	case r.Null():
	case isBlob(kind):
		r.Blob()
	case class == Ints:
		r.Int()
	case class == Floats:
		r.rest = all[floatKeySize:]
	case class == Strings:
		r.rest = all[strings.Index(all, "\x00\x00")+2:]
	default:
		r.rest = all[decimalKeySize(all):]
		r.Int()
	}
	return all[:len(all)-len(r.rest)]
}

// Cell lends a vector of one row, so that code written for vectors can read or write one part after another.
// Its zero value is ready.
type Cell struct {
	vector   Vector
	nulls    [1]bool
	ints     [1]int64
	floats   [1]float64
	strings  [1]string
	decimals [1]decimal.Decimal
}

// For returns the vector for a value of a kind, not NULL. It lasts until c is used again.
func (c *Cell) For(kind types.Kind) *Vector {
	c.nulls[0] = false
	c.vector = (Vector{Class: ClassOf(kind), Nulls: c.nulls[:]})
	switch c.vector.Class {
	case Ints:
		c.vector.Ints = c.ints[:]
	case Floats:
		c.vector.Floats = c.floats[:]
	case Strings:
		c.vector.Strings = c.strings[:]
	case Decimals:
		c.vector.Decimals = c.decimals[:]
	}
	return &c.vector
}

// Read is For, with r's next part in the vector.
func (c *Cell) Read(r *Reader, kind types.Kind) *Vector {
	r.Value(kind, c.For(kind), 0)
	return &c.vector
}

// Count returns the number of elements of an ARRAY, or of entries of a MAP.
func Count(value string, t types.Type) (n int) {
	for r := Read(value); r.More(); n++ {
		if t.Kind == types.Map {
			r.Raw(t.Key().Kind)
		}
		r.Raw(t.Elem().Kind)
	}
	return n
}

// Elements returns the elements of an ARRAY.
func Elements(array string, elem types.Kind) *Vector {
	v := NewVector(ClassOf(elem), 0)
	for r, row := Read(array), 0; r.More(); row++ {
		v.Resize(row + 1)
		r.Value(elem, v, row)
	}
	return v
}
