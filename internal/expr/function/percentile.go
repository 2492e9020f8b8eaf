package function

import (
	"cmp"
	"math"
	"slices"

	"github.com/beamcql/beamcql/internal/data/block"
	"github.com/beamcql/beamcql/internal/data/types"
)

// WeightedPercentile names the function behind PERCENTILE with a frequency. Its arguments are an array of
// ARRAY[value, frequency] and the fraction.
const WeightedPercentile = "weighted_percentile"

func weightedPercentileOf(t types.Type) *Overload {
	if t != types.ArrayOf(types.ArrayOf(tDouble.typ())) {
		return nil
	}
	return new(safe(binary(param[string](t), tDouble, tDouble, weightedPercentile)))
}

type weighted struct{ value, frequency float64 }

// weightedPercentile counts each value as often as its frequency says. It skips a pair that has a NULL, or whose
// frequency is not positive.
func weightedPercentile(pairs string, fraction float64) (float64, error) {
	var values []weighted
	var total float64
	for r := block.Read(pairs); r.More(); {
		if r.Null() {
			continue
		}
		pair := block.Elements(r.Blob(), types.Double)
		if pair.Len() == 2 && !pair.IsNull(0) && !pair.IsNull(1) && pair.Floats[1] > 0 {
			values = append(values, weighted{pair.Floats[0], pair.Floats[1]})
			total += pair.Floats[1]
		}
	}
	if values == nil {
		return 0, ErrNull
	}
	// cmp.Compare puts NaN first, so comparing the negated values in reverse puts it last.
	slices.SortFunc(values, func(a, b weighted) int { return cmp.Compare(-b.value, -a.value) })
	valueAt := func(rank float64) float64 {
		for _, v := range values {
			rank -= v.frequency
			if rank < 0 {
				return v.value
			}
		}
		return values[len(values)-1].value
	}
	rank, weight := math.Modf(fraction * (total - 1))
	return Interpolate(valueAt(rank), valueAt(rank+1), weight), nil
}

// Interpolate returns the value that lies a share of the way from below to above.
func Interpolate(below, above, share float64) float64 {
	if share == 0 {
		return below
	}
	// The conversions keep the compiler from fusing the operations, which would round differently on some machines.
	return min(max(float64(below*(1-share))+float64(above*share), below), above)
}
