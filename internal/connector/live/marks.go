package live

import (
	"maps"
	"time"

	"github.com/beamcql/beamcql/internal/data/block"
	"github.com/beamcql/beamcql/internal/data/chrono"
)

// markStep is a multiple of the tick of stateful operators, so that a watermark which stands still lets its last mark pass.
const markStep = 100

// mark notes where a restart would begin, each time that the watermark reaches another step. It must be the first round
// to do so: then every late and bad record so far has travelled at an earlier time.
func (r *Reader) mark() {
	if r.watermark == block.NoTime {
		return
	}
	at := chrono.FloorDiv(r.watermark, markStep) * markStep
	for _, p := range r.partitions {
		p.forget(at - r.rules.Reach)
	}
	if at <= r.marked || r.spec.Store == nil || r.inDoubt() {
		return
	}
	r.marked, r.pending = at, &Mark{At: at, Checkpoint: Checkpoint{}}
	for id, p := range r.partitions {
		r.pending.Checkpoint[id] = r.position(p, p.history[0])
	}
}

func (r *Reader) position(p *partition, resume stretch) Position {
	position := At(resume.Next)
	if r.rules.Timed {
		position = Position{Floor: r.marked, Resume: resume.Next, Newest: resume.Newest, Seen: max(p.last().Next, p.start.Seen)}
		position.Future = position.isAhead(time.Now()) && !r.inDoubt()
	}
	if r.rules.Job != "" {
		position.Job, position.Began = r.rules.Job, new(p.start)
	}
	return position
}

// TakeMark returns the newest Mark, once, or nil. While all that has been read is done with, time alone makes none.
func (r *Reader) TakeMark() *Mark {
	m := r.pending
	r.pending = nil
	if m == nil || maps.EqualFunc(m.Checkpoint, r.taken, func(now, then Position) bool { return now.Seen == then.Resume }) {
		return nil
	}
	r.taken = m.Checkpoint
	return m
}

// Marked reports whether the last Mark that was taken is as far as the watermark can bring one.
func (r *Reader) Marked() bool {
	if r.rules.Timed || r.spec.Store == nil {
		return r.pending == nil
	}
	return maps.EqualFunc(r.partitions, r.taken, func(p *partition, taken Position) bool { return p.last().Next == taken.Resume })
}

// LastMark returns the Mark of a reader that has ended, and so has had every open window released. It is nil without a Store.
func (r *Reader) LastMark() *Mark {
	if r.spec.Store == nil || r.refuted && r.inDoubt() {
		return nil
	}
	m := &Mark{At: never, Checkpoint: Checkpoint{}}
	for id, p := range r.partitions {
		m.Checkpoint[id] = r.position(p, p.last())
	}
	return m
}
