package engine

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/metrics"
)

// A tally adds up the user metrics of bundles.
type tally struct {
	names         map[string]string // of the transforms, by id
	counters      map[metrics.StepKey]int64
	distributions map[metrics.StepKey]metrics.DistributionValue
	gauges        map[metrics.StepKey]metrics.GaugeValue
}

func newTally(names map[string]string) tally {
	return tally{
		names: names, counters: map[metrics.StepKey]int64{},
		distributions: map[metrics.StepKey]metrics.DistributionValue{}, gauges: map[metrics.StepKey]metrics.GaugeValue{},
	}
}

func (t tally) clone() tally {
	return tally{t.names, maps.Clone(t.counters), maps.Clone(t.distributions), maps.Clone(t.gauges)}
}

func (t tally) key(l metrics.Labels) metrics.StepKey {
	return metrics.StepKey{Step: cmp.Or(t.names[l.Transform()], l.Transform()), Namespace: l.Namespace(), Name: l.Name()}
}

// add adds the metrics of one bundle.
func (t tally) add(store *metrics.Store) {
	extractor := metrics.Extractor{
		SumInt64: func(l metrics.Labels, n int64) { t.counters[t.key(l)] += n },
		DistributionInt64: func(l metrics.Labels, count, sum, least, most int64) {
			before, found := t.distributions[t.key(l)]
			if found {
				least, most = min(least, before.Min), max(most, before.Max)
			}
			t.distributions[t.key(l)] = metrics.DistributionValue{Count: before.Count + count, Sum: before.Sum + sum, Min: least, Max: most}
		},
		GaugeInt64: func(l metrics.Labels, value int64, at time.Time) {
			if !at.Before(t.gauges[t.key(l)].Timestamp) {
				t.gauges[t.key(l)] = metrics.GaugeValue{Value: value, Timestamp: at}
			}
		},
	}
	_ = extractor.ExtractFrom(store) // it fails only for an Extractor without functions
}

// sortedKeys returns the keys of a tally's map, in a fixed order.
func sortedKeys[V any](values map[metrics.StepKey]V) []metrics.StepKey {
	return slices.SortedFunc(maps.Keys(values), func(a, b metrics.StepKey) int {
		return cmp.Or(cmp.Compare(a.Step, b.Step), cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
	})
}

// Metrics returns the user metrics so far, including those of bundles that are running or have failed.
func (j *Job) Metrics() metrics.Results {
	j.mu.Lock()
	all := j.metrics.clone()
	for _, s := range j.stages {
		for _, b := range s.bundles {
			all.add(metrics.GetStore(b.ctx))
		}
	}
	j.mu.Unlock()

	var counters []metrics.CounterResult
	for _, key := range sortedKeys(all.counters) {
		counters = append(counters, metrics.CounterResult{Key: key, Attempted: all.counters[key]})
	}
	var distributions []metrics.DistributionResult
	for _, key := range sortedKeys(all.distributions) {
		distributions = append(distributions, metrics.DistributionResult{Key: key, Attempted: all.distributions[key]})
	}
	var gauges []metrics.GaugeResult
	for _, key := range sortedKeys(all.gauges) {
		gauges = append(gauges, metrics.GaugeResult{Key: key, Attempted: all.gauges[key]})
	}
	return *metrics.NewResults(counters, distributions, gauges, nil, nil)
}
