package transforms

import (
	"github.com/apache/beam/sdks/v2/go/pkg/beam"

	"github.com/beamcql/beamcql/internal/operator/kernel"
	"github.com/beamcql/beamcql/internal/operator/window"
	"github.com/beamcql/beamcql/internal/plan"
	"github.com/beamcql/beamcql/internal/run/job"
	"github.com/beamcql/beamcql/transforms/internal/host"
)

func init() { host.Register(&retimeFn{}, &leadersFn{}) }

// Retime gives each row the clock's time.
func Retime(s beam.Scope, config job.Config, c kernel.Context, lanes []beam.PCollection) Flow {
	return each(s, lanes, func() any { return &retimeFn{mapper{Site: site(config, c)}} })
}

type retimeFn struct{ mapper }

func (f *retimeFn) String() string { return "give each row the clock's time" }
func (f *retimeFn) Setup()         { f.apply = kernel.NewRetime(f.ID) }

// KeepLeaders drops rows that cannot be within the limit of a Number.
func KeepLeaders(s beam.Scope, config job.Config, c kernel.Context, number *plan.Number, lanes []beam.PCollection) Flow {
	return each(s, lanes, func() any { return &leadersFn{mapper{Site: site(config, c)}, *number} })
}

type leadersFn struct {
	mapper
	Number plan.Number
}

func (f *leadersFn) String() string { return "drop rows that cannot be within the limit" }

// StartBundle starts afresh, since a bundle may be a second try at the same rows.
func (f *leadersFn) StartBundle(host.EmitRows, host.EmitNote) {
	f.apply = window.NewLeaders(f.Context, f.Number).Thin
}
