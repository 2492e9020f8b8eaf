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

// idleWait is how long a round lasts in which a reader may not read.
const idleWait = 100 * time.Millisecond

// session is the state of a reader that its process keeps between rounds, such as its open connection.
type session struct {
	mutex    sync.Mutex
	reader   *live.Reader
	token    string
	unwatch  func() bool
	warnings warnings
	throttle throttle

	requested     int64 // the time of the last commit request that it has sent
	requestedWhen time.Time
	committed     atomic.Int64 // and of the last that has been carried out
	holdingSince  time.Time
	toldOfSilence bool
	toldOfStop    bool
}

type sessionKey struct{ input, reader int }

func sessionOf(site *host.Site, input, reader int) *session {
	s, _ := job.Shared(site.Job.Local(), sessionKey{input, reader}, func() (*session, error) {
		s := &session{requested: math.MinInt64}
		s.committed.Store(math.MinInt64)
		return s, nil
	})
	return s
}

// opened arranges for a new reader to be closed when its worker's context ends, since a runner need not call Teardown.
func (s *session) opened(ctx context.Context) {
	reader := s.reader
	s.throttle, s.unwatch = throttle{}, context.AfterFunc(ctx, func() {
		s.mutex.Lock()
		defer s.mutex.Unlock()
		if s.reader == reader {
			_ = s.release() // the job has ended, so an error cannot be reported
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

// settled reports whether the job has finished with what a suspended reader has read. That is so when its last commit
// request has been carried out. An operator may hold that request back for good, so a long time without work counts
// too.
func (s *session) settled(ctx context.Context) bool {
	if s.holdingSince.IsZero() {
		s.holdingSince = time.Now()
	}
	quiet, long := time.Since(s.holdingSince), 5*time.Second
	if load := job.LoadOf(ctx); load != nil {
		quiet, long = min(quiet, load.Quiet()), 2*time.Second
	}
	return quiet >= long || quiet >= long/10 && s.reader.CommitTaken() && s.committed.Load() >= s.requested
}

// throttle limits how many records a reader has in flight, for a runner without backpressure. A lull is a moment at
// which the runner has room for more.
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
		if free := records-t.before < mostRecords && t.rounds < mostRounds; free || time.Since(start) >= idleWait || ctx.Err() != nil {
			return free
		}
	}
}
