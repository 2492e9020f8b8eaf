package engine

import (
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/graph/mtime"
	"github.com/cespare/xxhash/v2"

	"github.com/beamcql/beamcql/runners/local/internal/fuse"
	"github.com/beamcql/beamcql/runners/local/internal/harness"
)

// shardCount is the most bundles that a keyed stage can run at once. Checkpoints store the shard of a chunk, so neither
// this number nor the hash function can change within a version of their format.
const shardCount = 64

func shardOf(key []byte) int { return int(xxhash.Sum64(key) % shardCount) }

// A shard is some of the keys of a stage. A bundle that takes it has it to itself until it commits.
type shard struct {
	chunks []*chunk
	keys   keys
	taken  bool
	// deadlines are those of keys at the last commit, so the scheduler need not look at what a bundle is changing.
	deadlines deadlines
	firedLast bool // its last task was to fire timers
}

// keys is what a shard remembers: the state and timers of a stateful DoFn, or the groups of a GroupByKey.
type keys interface {
	// process sends a task's elements, timers or groups to a bundle's transforms.
	process(b *bundle, t *task, send harness.Send) error
	// finish is called when the transforms have finished the bundle. It logs what has changed.
	finish(b *bundle, t *task) error
	deadlines() deadlines
}

// deadlines has the earliest of a shard's event-time timers, of its processing-time timers, and of their holds on the
// watermark. Each may be never.
type deadlines struct{ event, clock, hold mtime.Time }

// shards is the input of a keyed stage.
type shards struct {
	stage    *stage
	byNumber [shardCount]*shard
	used     []*shard
	next     int // the index in used of the shard whose turn it is
}

func (s *shards) shard(number int) *shard {
	if s.byNumber[number] == nil {
		created := &shard{keys: newUserState(s.stage), deadlines: deadlines{never, never, never}}
		if s.stage.Kind == fuse.Grouping {
			created.keys = newGroups(s.stage)
		}
		s.byNumber[number], s.used = created, append(s.used, created)
	}
	return s.byNumber[number]
}

// keysOf returns what a keyed stage remembers in the shard of a key. A bundle needs no lock to call it, since it meets
// only the keys of the shards that it has taken.
func (s *stage) keysOf(key []byte) keys {
	input, _ := s.input.(*shards)
	return input.shard(shardOf(key)).keys
}

func (s *shards) add(c *chunk) {
	to := s.shard(c.shard)
	to.chunks = append(to.chunks, c)
}

func (s *shards) hasDueTimers(sh *shard) bool {
	return passed(s.stage.inputWatermark, sh.deadlines.event) || sh.deadlines.clock != never && sh.deadlines.clock <= s.stage.job.now()
}

// hasWork leaves next at a shard that has some.
func (s *shards) hasWork() bool {
	if s.stage.gathers() && !s.stage.hasAllInput() {
		return false
	}
	for range s.used {
		s.next %= len(s.used)
		sh := s.used[s.next]
		if !sh.taken && (len(sh.chunks) > 0 || s.hasDueTimers(sh)) {
			return true
		}
		s.next++
	}
	return false
}

func (s *shards) take() *task {
	sh := s.used[s.next]
	s.next++
	sh.taken = true
	t := &task{shard: sh, fires: true}
	if s.stage.Kind == fuse.Stateful {
		// Elements and timers take turns. Given both in one bundle, Beam's Go SDK fires timers that the elements have cleared.
		t.fires = len(sh.chunks) == 0 || !sh.firedLast && s.hasDueTimers(sh)
		sh.firedLast = t.fires
		if t.fires {
			return t
		}
	}
	t.chunks, sh.chunks = sh.chunks, nil
	return t
}

func (s *shards) hold() mtime.Time {
	hold := never
	for _, sh := range s.used {
		hold = min(hold, sh.deadlines.hold)
	}
	return hold
}

func (s *shards) hasTimers() bool {
	for _, sh := range s.used {
		if sh.deadlines.event != never || sh.deadlines.clock != never {
			return true
		}
	}
	return false
}

func (s *shards) alarm() mtime.Time {
	alarm := never
	for _, sh := range s.used {
		if !sh.taken && s.stage.job.testClock == nil {
			alarm = min(alarm, sh.deadlines.clock)
		}
	}
	return alarm
}
