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

const (
	// stopTimeout is how long a live job may take to suspend or drain before it is cancelled. A sink that is
	// unreachable can take for ever.
	stopTimeout = time.Minute
	// slowStop is how long a stop may take before the job says what it waits for.
	slowStop = 10 * time.Second
)

var (
	errSuspended = errors.New("the job was suspended")
	errOverdue   = fmt.Errorf("%w after %v, with rows that it had read and not yet written\n"+
		"  hint: an input that commits its position reads them again in the next run; those of any other are lost",
		launch.ErrStopTimeout, stopTimeout)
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
		slow, overdue := time.After(slowStop), time.After(stopTimeout)
		for stop != job.Suspend || slices.ContainsFunc(locals, isUnsuspended) {
			select {
			case <-running.Done():
				return
			case <-slow:
				locals[0].Notice(fmt.Sprintf("stopping: waiting up to %v more for the outputs and lookups to take the rows "+
					"that have been read", stopTimeout-slowStop))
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
		return counters, fmt.Errorf("%w: %w", ctx.Err(), cause)
	}
}

func isUnsuspended(local *job.Local) bool {
	return slices.ContainsFunc(local.Readers.Readings(), func(r live.Reading) bool { return !r.Suspended })
}

func cannotResume(f job.Feed) bool { return !f.Commits() && f.Config().State == job.NoState }
