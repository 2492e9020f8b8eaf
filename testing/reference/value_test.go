package reference

import (
	"cmp"
	"fmt"
	"math"
	"math/big"
	"slices"
	"strconv"
	"strings"
)

// A value is nil for NULL, or an int64, float64, decimal, string or bool.
type value = any

type kind int

const (
	integer kind = iota
	double
	exact
	text
	// rounded is a DOUBLE whose last digits the language leaves open. Nothing is computed from one.
	rounded
)

func (k kind) String() string { return [...]string{"LONG", "DOUBLE", "DECIMAL", "STRING", "DOUBLE"}[k] }

type decimal struct {
	*big.Rat
	scale int
}

// row is a row of a stream. A stream is a list of them in its total order.
type row struct {
	time int64
	// place orders rows of equal time. It is a phase; for an arrival, the input and the position in it;
	// and then, for each query that the row came through, the INSERT and the position in its result.
	place  []int
	values []value
}

// The phases of one millisecond.
const (
	expiry = iota
	arrival
	release
	flush
)

func inStreamOrder(a, b row) int {
	return cmp.Or(cmp.Compare(a.time, b.time), slices.Compare(a.place, b.place))
}

// compare orders values of one kind, NULL first and DECIMALs by value.
func compare(a, b value) int {
	switch {
	case a == nil && b == nil:
		return 0
	case a == nil:
		return -1
	case b == nil:
		return 1
	}
	switch a := a.(type) {
	case int64:
		return cmp.Compare(a, b.(int64))
	case float64:
		return cmp.Compare(a, b.(float64))
	case decimal:
		return a.Cmp(b.(decimal).Rat)
	}
	return cmp.Compare(a.(string), b.(string))
}

func compareKeys(a, b []value) int { return slices.CompareFunc(a, b, compare) }

func sameKey(a, b []value) bool { return compareKeys(a, b) == 0 }

// equal is the = of the language, for values of one kind or for numbers.
func equal(a, b value) bool {
	if _, isText := a.(string); isText || a == nil || b == nil {
		return a != nil && a == b
	}
	return rational(a).Cmp(rational(b)) == 0
}

func rational(v value) *big.Rat {
	switch v := v.(type) {
	case int64:
		return big.NewRat(v, 1)
	case float64:
		return new(big.Rat).SetFloat64(v)
	}
	return v.(decimal).Rat
}

func nearest(r *big.Rat) float64 {
	f, _ := r.Float64()
	return f
}

func scaleOf(v value) int {
	d, _ := v.(decimal)
	return d.scale
}

func leastScale(v value) value {
	if d, ok := v.(decimal); ok {
		d.scale, _ = d.FloatPrec()
		return d
	}
	return v
}

func format(v value) string {
	switch v := v.(type) {
	case nil:
		return ""
	case decimal:
		return v.FloatString(v.scale)
	}
	return fmt.Sprint(v)
}

func (r row) String() string { return strings.Join(each(r.values, format), ",") }

// matches reports whether a field of an output file holds the value.
func (k kind) matches(field string, want value) bool {
	f, ok := want.(float64)
	if !ok {
		return field == format(want)
	}
	got, err := strconv.ParseFloat(field, 64)
	return err == nil && (got == f || k == rounded && math.Abs(got-f) <= 1e-12*math.Abs(f))
}

func each[A, B any](list []A, f func(A) B) []B {
	var result []B
	for _, a := range list {
		result = append(result, f(a))
	}
	return result
}

func keep[A any](list []A, f func(A) bool) []A {
	return slices.DeleteFunc(slices.Clone(list), func(a A) bool { return !f(a) })
}

func all[A any](list []A, f func(A) bool) bool { return len(keep(list, f)) == len(list) }

func without[A comparable](list, gone []A) []A {
	return keep(list, func(a A) bool { return !slices.Contains(gone, a) })
}

// firsts keeps the first n elements for each key.
func firsts[A any](list []A, n int, key func(A) []value) []A {
	var seen [][]value
	return keep(list, func(a A) bool {
		k, count := key(a), 0
		for _, other := range seen {
			if sameKey(k, other) {
				count++
			}
		}
		if count < n {
			seen = append(seen, k)
		}
		return count < n
	})
}

// sortedKeys returns the different keys of the elements, ascending.
func sortedKeys[A any](list []A, key func(A) []value) [][]value {
	keys := each(firsts(list, 1, key), key)
	slices.SortFunc(keys, compareKeys)
	return keys
}
