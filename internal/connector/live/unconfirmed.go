package live

import (
	"fmt"
)

// unconfirmed is a jump that has moved its partition's time with no other row near it. Windows close by it, as a sparse
// feed needs, but no committed position rests on it, so that a restart can undo it. The zero value is none.
type unconfirmed struct {
	jump
	before int64 // how far the partition had come without it
}

// refuted reports whether the partition has gone on from where it was. That lasts until the job ends, since only a
// restart can count the rows that the jump has made late.
func (u unconfirmed) refuted() bool { return u.behind >= refutingRows }

// believe moves a partition's time on to that of a jump.
func (r *Reader) believe(p *partition, t int64) {
	before := max(p.newest, r.watermark, p.start.CommittedWatermark)
	if t > before+farAhead && !r.spec.ArrivalTimed() && !p.unconfirmed.refuted() {
		p.unconfirmed = unconfirmed{jump: jump{time: t, pending: true}, before: before}
	}
	p.newest, p.jump = max(p.newest, t), jump{}
}

// followUnconfirmed takes the time of a row that comes after an unconfirmed jump.
func (r *Reader) followUnconfirmed(p *partition, t int64) {
	u := &p.unconfirmed
	switch {
	case u.refuted():
	case t >= u.time-farAhead-r.delay():
		*u = unconfirmed{}
	case t >= minus(u.before, r.delay()): // it is late only because of the jump
		u.behind++
		if u.refuted() {
			r.warnOfRefuted(p)
		}
	}
}

func (r *Reader) warnOfRefuted(p *partition) {
	remedy := "run the job again, without any saved state, to count them"
	if r.spec.Store != nil {
		remedy = "no position past that row is committed, so restart the job, without any saved state, to count them"
	}
	r.spec.Warn(fmt.Sprintf("a row of %s is dated %s, far ahead of the rows after it, and has made them late; %s",
		p.Name, r.timestamp(p.unconfirmed.time), remedy))
}

// confirmedWatermark returns the watermark as it would be without the unconfirmed jumps. It forgets those that
// something else has moved the watermark past.
func (r *Reader) confirmedWatermark() int64 {
	watermark := r.watermark
	for _, p := range r.partitions {
		u := &p.unconfirmed
		if u.pending && r.watermark > u.time && !u.refuted() {
			*u = unconfirmed{}
		}
		if u.pending {
			watermark = min(watermark, minus(u.before, r.delay()))
		}
	}
	return watermark
}
