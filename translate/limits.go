package translate

import (
	"slices"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"

	"github.com/beamcql/beamcql/internal/plan"
	"github.com/beamcql/beamcql/transforms/io/liveio"
)

// endAtLimit makes a live job that is only a LIMIT end when it has its rows. lanes are the results of the step's TopN.
func (s step) endAtLimit(lanes []beam.PCollection) []beam.PCollection {
	limits := s.plan.EndingLimits()
	if !slices.Contains(limits, s.context.ID) {
		return lanes
	}
	var total int64
	for _, id := range limits {
		if limit, ok := s.plan.Operators[id].Body.(*plan.TopN); ok {
			total += limit.Limit
		}
	}
	return liveio.EndAfter(s.scope, s.config, total, lanes)
}
