package launch

import (
	"cmp"
	"slices"
)

// A Counter is one of a pipeline's own Beam counters, summed over its steps.
type Counter struct {
	Namespace, Name string
	Value           int64
}

// Sum adds up the counters that share a namespace and name, and sorts the result by those two.
func Sum(counters []Counter) []Counter {
	byName := func(a, b Counter) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
	}
	var sums []Counter
	for _, c := range slices.SortedFunc(slices.Values(counters), byName) {
		if last := len(sums) - 1; last >= 0 && byName(sums[last], c) == 0 {
			sums[last].Value += c.Value
		} else {
			sums = append(sums, c)
		}
	}
	return sums
}
