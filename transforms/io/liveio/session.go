package liveio

import (
	"context"
	"math"
	"sync"
	"sync/atomic"
	"time"

	"github.com/beamcql/beamcql/internal/connector/live"
	"github.com/beamcql/beamcql/internal/run/job"
	"github.com/beamcql/beamcql/transforms/internal/host"
)

// patience is how long a round waits in which a reader may not read.
const patience = 100 * time.Millisecond

// session is what a process keeps of a reader between its rounds.
type session struct {
	mutex    sync.Mutex
	reader   *live.Reader
	token    string
	unwatch  func() bool
	warnings warnings
	throttle throttle

	marked        int64 // the time of the last mark that it has sent
	markedWhen    time.Time
	committed     atomic.Int64 // and of the last that has been committed
	holdingSince  time.Time
	toldOfSilence bool
	toldOfStop    bool
}

type sessionKey struct{ input, reader int }

func sessionOf(site *host.Site, input, reader int) *session {
	s, _ := job.Shared(site.Job.Local(), sessionKey{input, reader}, func() (*session, error) {
		s := &session{marked: math.MinInt64}
		s.committed.Store(math.MinInt64)
		return s, nil
	})
	return s
}

// opened ties a new reader to its worker's context, since a runner need not call Teardown.
func (s *session) opened(ctx context.Context) {
	reader := s.reader
	s.throttle, s.unwatch = throttle{}, context.AfterFunc(ctx, func() {
		s.mutex.Lock()
		defer s.mutex.Unlock()
		if s.reader == reader {
			_ = s.release() // nobody is left to tell
		}
	})
}

func (s *session) release() (err error) {
	if s.reader != nil {
		s.unwatch()
		err, s.reader = s.reader.Close(), nil
	}
	return err
}

func (s *session) Close() error {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return s.release()
}

// settled reports whether the job has done all that it will with what a suspended reader has read. An operator may hold
// the last mark back for good, so a long quiet is enough.
func (s *session) settled(ctx context.Context) bool {
	if s.holdingSince.IsZero() {
		s.holdingSince = time.Now()
	}
	quiet, long := time.Since(s.holdingSince), 5*time.Second
	if load := job.LoadOf(ctx); load != nil {
		quiet, long = min(quiet, load.Quiet()), 2*time.Second
	}
	return quiet >= long || quiet >= long/10 && s.reader.Marked() && s.committed.Load() >= s.marked
}

// throttle bounds what a reader has in flight on a runner without backpressure.
type throttle struct {
	lulls  int64
	before int64 // the records that had been read at the last lull
	last   int64 // and at the last call
	rounds int   // with records, since that lull
}

// admits reports whether a reader that has read so many records may read more. It waits a little before it says no.
func (t *throttle) admits(ctx context.Context, records int64) bool {
	const mostRecords, mostRounds = 256 << 10, 16
	load := job.LoadOf(ctx)
	if load == nil {
		return true
	}
	if records > t.last {
		t.last, t.rounds = records, t.rounds+1
	}
	for start := time.Now(); ; live.Sleep(ctx, 2*time.Millisecond) {
		if lulls := load.Lulls(); lulls != t.lulls {
			t.lulls = lulls
			t.before = records
			t.rounds = 0
		}
		if free := records-t.before < mostRecords && t.rounds < mostRounds; free || time.Since(start) >= patience || ctx.Err() != nil {
			return free
		}
	}
}
