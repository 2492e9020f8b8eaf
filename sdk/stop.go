package sdk

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/beamcql/beamcql/internal/connector/live"
	"github.com/beamcql/beamcql/internal/run/job"
	"github.com/beamcql/beamcql/internal/run/launch"
)

// stopPatience is how long a live job may take to suspend or drain before it is cancelled. A sink that is unreachable
// can take for ever.
const stopPatience = time.Minute

var (
	errSuspended = errors.New("the job was suspended")
	errOverdue   = fmt.Errorf("the job had not stopped in %v, and was cancelled", stopPatience)
)

// stopFor returns how the pipeline is to stop, or job.Running if it can only be cancelled.
func (info *pipelineInfo) stopFor(onStop string) (job.Stop, error) {
	stop, err := job.ParseStop(onStop)
	switch {
	case err != nil || info.feeds == nil || info.ownSource:
		return job.Running, err
	case stop != job.Running:
		return stop, nil
	case slices.ContainsFunc(info.feeds, cannotResume):
		return job.Drain, nil
	}
	return job.Suspend, nil
}

// runUntilStopped calls run. When ctx is done it asks the readers to suspend or drain, and cancels run's context only
// once they have suspended, or have taken too long.
func (info *pipelineInfo) runUntilStopped(ctx context.Context, stop job.Stop, run func(context.Context) ([]launch.Counter, error)) ([]launch.Counter, error) {
	running, cancel := context.WithCancelCause(context.WithoutCancel(ctx))
	defer cancel(nil)
	locals := info.locals()
	defer context.AfterFunc(ctx, func() {
		for _, local := range locals {
			local.Readers.Stop(stop)
		}
		if i := slices.IndexFunc(info.feeds, cannotResume); i >= 0 && stop == job.Suspend {
			locals[0].Notice(info.feeds[i].Where() + " commits nothing, so the rows of its open windows are lost")
		}
		for overdue := time.After(stopPatience); stop != job.Suspend || slices.ContainsFunc(locals, isUnsuspended); {
			select {
			case <-running.Done():
				return
			case <-overdue:
				cancel(errOverdue)
			case <-time.After(20 * time.Millisecond):
			}
		}
		cancel(errSuspended)
	})()
	counters, err := run(running)
	switch cause := context.Cause(running); {
	case !errors.Is(err, context.Canceled) || errors.Is(err, launch.ErrNotStopped):
		return counters, err
	case errors.Is(cause, errSuspended):
		return counters, nil
	default:
		return counters, fmt.Errorf("%w: %w", cause, ctx.Err())
	}
}

func isUnsuspended(local *job.Local) bool {
	return slices.ContainsFunc(local.Readers.Readings(), func(r live.Reading) bool { return !r.Suspended })
}

func cannotResume(f job.Feed) bool { return !f.Commits() && f.Config().State == job.NoState }
