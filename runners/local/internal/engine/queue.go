package engine

import (
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/graph/mtime"
)

// A queue is the input of a stage without keys. It deals out chunks in the order of their arrival.
type queue struct {
	stage *stage
	ready []*chunk
	// delayed has the restrictions that have asked to be resumed later, by the time of the real clock.
	delayed timeHeap[*chunk]
}

func (q *queue) add(c *chunk) { q.ready = append(q.ready, c) }

func (q *queue) hasWork() bool {
	for q.delayed.earliest() != never && (q.delayed.earliest() <= mtime.Now() || q.stage.mustTruncate(q.delayed.first())) {
		q.add(q.delayed.pop())
	}
	return len(q.ready) > 0
}

func (q *queue) take() *task {
	if q.stage.Ordered { // its one bundle takes all, so what an earlier bundle wrote together stays together
		t := &task{chunks: q.ready}
		q.ready = nil
		return t
	}
	c := q.ready[0]
	q.ready[0] = nil
	q.ready = q.ready[1:]
	return &task{chunks: []*chunk{c}}
}

func (q *queue) hold() mtime.Time  { return never }
func (q *queue) hasTimers() bool   { return false }
func (q *queue) alarm() mtime.Time { return q.delayed.earliest() }

// mustTruncate reports whether a restriction is to be cut short before it is processed any further.
func (s *stage) mustTruncate(c *chunk) bool { return s.job.draining && s.polls() && !c.truncated }
