package dataflow

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	df "google.golang.org/api/dataflow/v1b3"

	"github.com/beamcql/beamcql/internal/run/launch"
)

const (
	firstPause, longestPause = 100 * time.Millisecond, 10 * time.Second
	// awayTimeout is how long the API may fail to answer while a job runs.
	awayTimeout = 10 * time.Minute
	// maxRepeats is how often a streaming job may fail for one cause. Dataflow would retry for ever; it gives a batch job as many tries.
	maxRepeats = 4
)

// Follow passes a job's counters to report until the job ends, ctx is done, or a detached job is running. If the job
// has not ended, an error is either a permanent failure or wraps launch.ErrNotStopped.
func (s *Service) Follow(ctx context.Context, id string, report func([]launch.Counter)) (ended bool, _ error) {
	log := &errorLog{seen: map[string]bool{}, repeats: map[string]int{}}
	for pause, heard := firstPause, time.Now(); ; pause = min(2*pause, longestPause) {
		app, err := s.find(ctx, id)
		if err == nil {
			heard = time.Now()
			s.readCounters(ctx, id, report)
			s.readErrors(ctx, id, log)
		}
		switch {
		case app.State == "done":
			return true, nil
		case app.State == "failed" && log.cause != "":
			return true, errors.New(log.cause)
		case app.Ended:
			return true, fmt.Errorf("job %s has ended on Dataflow, whose state for it is %s", id, app.State)
		case s.Streaming && log.repeats[log.cause] >= maxRepeats:
			return false, errors.New(log.cause)
		case s.options.Detach && (app.State == "running" || app.State == "queued"):
			return false, nil
		case err != nil && time.Since(heard) > awayTimeout:
			return false, fmt.Errorf("%w: %s", launch.ErrNotStopped, err.Error())
		}
		select {
		case <-ctx.Done():
			return false, ctx.Err()
		case <-time.After(pause):
		}
	}
}

// readCounters reports nothing if the request fails, since the job does not depend on it.
func (s *Service) readCounters(ctx context.Context, id string, report func([]launch.Counter)) {
	_ = s.call(ctx, func(ctx context.Context) error {
		answer, err := s.jobs.GetMetrics(s.Project, s.Region, id).Context(ctx).Do()
		if err != nil {
			return err
		}
		var counters []launch.Counter
		for _, metric := range answer.Metrics {
			// Dataflow lists each counter twice. The tentative value includes work that may be retried.
			if value, ok := metric.Scalar.(float64); ok && metric.Name != nil && metric.Name.Origin == "user" && metric.Name.Context["tentative"] != "true" {
				counters = append(counters, launch.Counter{Namespace: metric.Name.Context["namespace"], Name: metric.Name.Name, Value: int64(value)})
			}
		}
		report(launch.Sum(counters))
		return nil
	})
}

// An errorLog is what a job's error messages have said so far.
type errorLog struct {
	since   string          // the time of the latest
	seen    map[string]bool // by id
	cause   string          // the latest failure of a statement, or else the first error
	repeats map[string]int  // of statements' failures
}

// readErrors reads the job's new error messages. If the request fails, the next call picks them up.
func (s *Service) readErrors(ctx context.Context, id string, log *errorLog) {
	var messages []*df.JobMessage
	_ = s.call(ctx, func(ctx context.Context) error {
		request := s.jobs.Messages.List(s.Project, s.Region, id).MinimumImportance("JOB_MESSAGE_ERROR")
		if log.since != "" {
			request.StartTime(log.since)
		}
		return request.Pages(ctx, func(page *df.ListJobMessagesResponse) error {
			messages = slices.Concat(messages, page.JobMessages)
			return nil
		})
	})
	for _, message := range messages {
		if log.seen[message.Id] {
			continue
		}
		log.seen[message.Id], log.since = true, message.Time
		cause, own := launch.FailureIn(message.MessageText)
		if own {
			log.repeats[cause]++
		} else {
			cause = s.explain(message.MessageText)
		}
		if own || log.cause == "" {
			log.cause = cause
		}
		if s.Streaming && log.repeats[cause] <= 1 {
			s.options.Tell("Dataflow tries again after: %s", cause)
		}
	}
}
