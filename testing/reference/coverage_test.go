package reference

import (
	"maps"
	"slices"
	"testing"
)

// sample is a query of a default round whose stream has rows.
type sample struct {
	*query
	settings
	stream  *stream
	changes []update
}

func (s sample) anyUpdate(f func(update) bool) bool { return slices.ContainsFunc(s.changes, f) }

func (s sample) anySource(f func(*source) bool) bool { return slices.ContainsFunc(s.sources, f) }

// anyPair reports whether a join has made a pair, or a padded row, of some sort.
func (s sample) anyPair(f func(*scope) bool) bool {
	return s.joins() && s.anyUpdate(func(u update) bool { return slices.ContainsFunc(u.enter, f) })
}

// tie reports whether two sides change in one millisecond, one after the other and in the given phases.
func (s sample) tie(first, second int) bool {
	changes := keep(s.changes, func(u update) bool { return len(u.enter)+len(u.leave) > 0 })
	for i := 1; i < len(changes); i++ {
		if a, b := changes[i-1], changes[i]; a.time == b.time && a.side != b.side && a.phase == first && b.phase == second {
			return true
		}
	}
	return false
}

func (s sample) hasShape(grouped, perRow bool) bool {
	return s.joins() && len(s.groupBy) > 0 == grouped && s.perRow == perRow
}

func (s sample) hasNullKey(side *source) bool {
	return slices.ContainsFunc(s.admitted(side), func(r *scope) bool { return slices.Contains(evalAll(side.keys, *r), nil) })
}

// situations lists the cases that the default rounds must still cover after a change to the generator.
var situations = map[string]func(sample) bool{
	"padded left row":  func(s sample) bool { return s.anyPair(func(p *scope) bool { return p.halves[right] == nil }) },
	"padded right row": func(s sample) bool { return s.anyPair(func(p *scope) bool { return p.halves[left] == nil }) },
	"leaving pair that emits": func(s sample) bool {
		return s.joins() && s.onUpdate && !s.perRow &&
			s.anyUpdate(func(u update) bool { return !u.silent && !u.fed && slices.ContainsFunc(u.leave, matched) })
	},
	"leaving padded row": func(s sample) bool {
		return s.joins() && s.anyUpdate(func(u update) bool { return !all(u.leave, matched) })
	},
	"evicted row with pairs": func(s sample) bool {
		return s.joins() && s.anyUpdate(func(u update) bool { return !u.silent && len(u.shown) > 0 })
	},
	"flushed pairs": func(s sample) bool {
		return s.joins() && s.anyUpdate(func(u update) bool { return u.phase == flush && len(u.enter) > 0 })
	},
	"tied arrivals":            func(s sample) bool { return s.tie(arrival, arrival) },
	"tied expiries":            func(s sample) bool { return s.tie(expiry, expiry) },
	"tied releases":            func(s sample) bool { return s.tie(release, release) },
	"tied expiry and arrival":  func(s sample) bool { return s.tie(expiry, arrival) },
	"tied arrival and release": func(s sample) bool { return s.tie(arrival, release) },
	"shape A":                  func(s sample) bool { return s.hasShape(false, false) },
	"shape B":                  func(s sample) bool { return s.hasShape(false, true) },
	"shape C":                  func(s sample) bool { return s.hasShape(true, false) },
	"shape D":                  func(s sample) bool { return s.hasShape(true, true) },
	"NULL key":                 func(s sample) bool { return s.anySource(s.hasNullKey) },
	"cross join":               func(s sample) bool { return s.joins() && s.sources[1].on == nil },
	"UNIDIRECTION":             func(s sample) bool { return s.anySource(func(s *source) bool { return s.unidirection }) },
	"EXCLUDE NOW":              func(s sample) bool { return s.joins() && s.sources[0].excludeNow },
	"self join":                func(s sample) bool { return s.joins() && s.sources[0].from == s.sources[1].from },
	"three sources":            func(s sample) bool { return s.joins() && len(s.sources) == 3 },
	"equal batches":            func(s sample) bool { return s.batchSources() == 2 },
	"three equal batches":      func(s sample) bool { return s.batchSources() == 3 },
	"COMBINE":                  func(s sample) bool { return s.combine },
	"two lookups":              func(s sample) bool { return len(s.lookups) == 2 },
	"lookup without a match": func(s sample) bool {
		return s.anyUpdate(func(u update) bool { return !all(u.enter, func(r *scope) bool { return !r.unmatched }) })
	},
	"union": func(s sample) bool { return len(s.stream.queries) > 1 },
}

func TestJoinRoundsCoverTheLanguage(t *testing.T) {
	var samples []sample
	for seed := range uint64(defaultRounds) {
		s := newGenerator(t, seed).joinScript()
		for _, filled := range keep(s.filled(), func(s *stream) bool { return len(s.rows) > 0 }) {
			for _, q := range filled.queries {
				samples = append(samples, sample{q, s.settings, filled, q.updates(s.settings)})
			}
		}
	}
	const least = 5
	for _, name := range slices.Sorted(maps.Keys(situations)) {
		n := len(keep(samples, situations[name]))
		t.Logf("%s: %d queries", name, n)
		if n < least {
			t.Errorf("%s: want at least %d", name, least)
		}
	}
	joined, lookedUp := map[[2]windowKind]bool{}, map[windowKind]bool{}
	for _, s := range samples {
		if s.anyPair(matched) {
			joined[[2]windowKind{s.sources[0].kind, s.sources[1].kind}] = true
		}
		if len(s.lookups) > 0 {
			lookedUp[s.sources[0].kind] = true
		}
	}
	// Chance leaves a few pairs of windows without a result.
	if pairs := int(windowKinds * windowKinds); len(joined) < pairs*9/10 {
		t.Errorf("joins have results for %d of the %d pairs of windows", len(joined), pairs)
	}
	if len(lookedUp) < int(windowKinds) {
		t.Errorf("lookups have results under %d of the %d windows", len(lookedUp), windowKinds)
	}
}
