package transforms

import (
	"github.com/apache/beam/sdks/v2/go/pkg/beam"

	"github.com/beamcql/beamcql/internal/operator/kernel"
	"github.com/beamcql/beamcql/internal/operator/window"
	"github.com/beamcql/beamcql/internal/plan"
	"github.com/beamcql/beamcql/internal/run/job"
	"github.com/beamcql/beamcql/transforms/internal/host"
)

func init() { host.Register(&retimeFn{}, &lateFn{}, &leadersFn{}) }

// Retime gives each row the clock's time.
func Retime(s beam.Scope, config job.Config, c kernel.Context, lanes []beam.PCollection) Flow {
	return each(s, lanes, func() any { return &retimeFn{mapper{Site: site(config, c)}} })
}

type retimeFn struct{ mapper }

func (f *retimeFn) String() string { return "give each row the clock's time" }
func (f *retimeFn) Setup()         { f.apply = kernel.NewRetime(f.ID) }

// DropLate drops the late rows whose batches of a periodic window had all closed; without a window, every late row.
func DropLate(s beam.Scope, config job.Config, c kernel.Context, batches *plan.Window, lanes []beam.PCollection) Flow {
	return each(s, lanes, func() any { return &lateFn{mapper: mapper{Site: site(config, c)}, Batches: batches} })
}

type lateFn struct {
	mapper
	Batches *plan.Window
}

func (f *lateFn) String() string {
	if f.Batches != nil {
		return "drop the rows whose windows have closed"
	}
	return "drop late rows"
}

func (f *lateFn) Setup() (err error) {
	f.apply, err = window.NewLateFilter(f.Context, f.Batches)
	return f.Fail(err)
}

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
