package block

import (
	"cmp"
	"slices"
	"strings"
)

// Compare orders row i of v and row j of w, which has the same class. NULL is first, and NaN last.
func (v *Vector) Compare(i int, w *Vector, j int) int {
	switch vNull, wNull := v.IsNull(i), w.IsNull(j); {
	case vNull && wNull:
		return 0
	case vNull:
		return -1
	case wNull:
		return 1
	case v.Class == Ints:
		return cmp.Compare(v.Ints[i], w.Ints[j])
	case v.Class == Floats:
		return cmp.Compare(-w.Floats[j], -v.Floats[i]) // negated, since cmp puts NaN first
	case v.Class == Strings:
		return strings.Compare(v.Strings[i], w.Strings[j])
	}
	return v.Decimals[i].Cmp(w.Decimals[j])
}

// Identical reports whether row i of v and row j of w are equal and would be written alike, as 1.0 and 1.00 would not.
func (v *Vector) Identical(i int, w *Vector, j int) bool {
	return v.Compare(i, w, j) == 0 && (v.Class != Decimals || v.IsNull(i) || v.Decimals[i].Scale() == w.Decimals[j].Scale())
}

// TakeOrNull is Take for rows of which some may be -1, which gives NULL.
func (v *Vector) TakeOrNull(rows []int32) *Vector {
	if !slices.Contains(rows, -1) {
		return v.Take(rows)
	}
	taken := NewVector(v.Class, len(rows))
	for i, row := range rows {
		if row < 0 {
			taken.SetNull(i, true)
		} else {
			taken.Set(i, v, int(row))
		}
	}
	return taken
}
