package translate

import (
	"github.com/beamcql/beamcql/internal/plan"
	"github.com/beamcql/beamcql/transforms"
	"github.com/beamcql/beamcql/transforms/io/lookupio"
)

func (s step) lookup(l *plan.Lookup) (transforms.Flow, error) {
	if l.Format != nil {
		return lookupio.File(s.scope, s.config, s.context, l, s.lanes()), nil
	}
	return lookupio.Database(s.scope, s.config, s.context, l, s.lanes()), nil
}
