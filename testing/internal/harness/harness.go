// Package harness is what txtar cases and tests in Go share: running a compiled script, and comparing rows.
package harness

import (
	"context"

	"github.com/beamcql/beamcql/internal/plan"
	"github.com/beamcql/beamcql/internal/run/job"
	"github.com/beamcql/beamcql/sdk"
)

// Run runs steps as the command does, with ctx's tuning changed by tune.
func Run(ctx context.Context, steps []plan.Step, options sdk.RunOptions, tune func(*job.Tuning)) (sdk.Summary, error) {
	tuning := job.TuningOf(ctx)
	tune(&tuning)
	return (*sdk.Script)(plan.NewScript(steps)).Run(job.WithTuning(ctx, tuning), options)
}
