// Package liveio runs the readers of package live in Beam, commits their positions, and counts their bad rows.
//
// It serves package translate. Its functions take internal types, so no other module can call them.
package liveio

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/beamcql/beamcql/internal/connector/live"
	"github.com/beamcql/beamcql/internal/data/block"
	"github.com/beamcql/beamcql/internal/data/chrono"
	"github.com/beamcql/beamcql/internal/plan"
	"github.com/beamcql/beamcql/internal/run/job"
	"github.com/beamcql/beamcql/internal/run/launch"
	"github.com/beamcql/beamcql/transforms/internal/host"
)

func failOf(c live.Committed, err error) error {
	if err == nil {
		return nil
	}
	return launch.Fail(fmt.Errorf("%s: stream %s: %w", c.Statement, c.Stream, err))
}

// start is what the inputs of a connected component had committed when the job began.
type start struct {
	stores      map[int]live.Store // by operator
	checkpoints map[int]live.Checkpoint
	watermark   int64 // the committed one, before which every result has been written
}

type startKey struct{ component int }

func startOf(ctx context.Context, site *host.Site, c live.Component) (*start, error) {
	if err := ctx.Err(); err != nil { // the job may have closed its stores
		return nil, err
	}
	return job.Shared(site.Job.Local(), startKey{c.ID}, func() (*start, error) {
		s := &start{stores: map[int]live.Store{}, checkpoints: map[int]live.Checkpoint{}, watermark: block.NoTime}
		for _, input := range c.Committed {
			if err := s.load(ctx, site, input); err != nil {
				_ = s.Close() // the earlier error is the one to report
				return nil, failOf(input, err)
			}
		}
		err := s.checkState(site, c)
		if err != nil {
			_ = s.Close() // the first fault is the cause
			return nil, err
		}
		s.announce(site, c)
		return s, nil
	})
}

func (s *start) load(ctx context.Context, site *host.Site, input live.Committed) error {
	notice := noticeOf(site, input.Stream)
	if site.Job.State == job.ResumedState {
		notice = func(string) {} // a store tells where the job starts, but this one starts at its checkpoint
	}
	store, err := live.OpenStore(ctx, live.Spec{
		Input: plan.Input{Source: input.Source}, Dir: site.Job.Dir, Zone: site.Settings.Zone, Notice: notice,
	})
	if err != nil {
		return err
	}
	s.stores[input.ID] = store
	committed, err := store.Load(ctx)
	checkpoint, changed := committed.Before(site.Job.ID).Believable(time.Now())
	if changed {
		noticeOf(site, input.Stream)("its saved position is dated far in the future, as one wrong row could make it; " +
			"the job goes on from the saved records, and ignores that date")
	}
	s.checkpoints[input.ID] = checkpoint
	s.watermark = max(s.watermark, checkpoint.CommittedWatermark())
	return err
}

func (s *start) announce(site *host.Site, c live.Component) {
	if site.Job.State == job.ResumedState {
		return // the checkpoint has the positions, and all state
	}
	local := site.Job.Local()
	if s.watermark != block.NoTime && c.Timed {
		zone, _ := chrono.LoadZone(site.Settings.Zone) // the analyzer has checked it
		local.Notice(fmt.Sprintf("stream %s resumes; an earlier job has written the results before %s", c.Committed[0].Stream, chrono.AppendTimestamp(nil, s.watermark, zone)))
	}
	if site.Job.State != job.NoState {
		return
	}
	for _, operator := range c.Forgetful {
		local.Notice(operator + " keeps state that no stretch of its input can rebuild, so a restarted job begins it empty")
	}
}

// checkState refuses to begin an operator empty, in a job that is to keep state, if an earlier job has read some of
// its input.
func (s *start) checkState(site *host.Site, c live.Component) error {
	if site.Job.State != job.NewState || len(c.Forgetful) == 0 {
		return nil
	}
	for _, input := range c.Committed {
		starting, ok := s.stores[input.ID].(live.StartingStore)
		if len(s.checkpoints[input.ID]) > 0 && (!ok || !starting.Started()) {
			return failOf(input, fmt.Errorf("an earlier job has committed a position, but the state folder has no state for %s\n"+
				"  hint: name that job's folder with --state; or rebuild the state from the input with resume = false; "+
				"or add --fresh to begin it empty", c.Forgetful[0]))
		}
	}
	return nil
}

func (s *start) Close() (err error) {
	for _, store := range s.stores {
		err = errors.Join(err, store.Close())
	}
	return err
}

func noticeOf(site *host.Site, stream string) func(string) {
	local := site.Job.Local()
	return func(text string) { local.Notice("stream " + stream + ": " + text) }
}
