package live

import (
	"math"
	"time"

	"github.com/beamcql/beamcql/internal/connector"
	"github.com/beamcql/beamcql/internal/data/block"
)

const never = math.MaxInt64

// aheadRows is how many rows, over all partitions, may be read that only wait for a slower partition.
const aheadRows = 256 << 10

// Peers is how far the other readers have come whose rows meet this one's.
type Peers struct {
	slowest int64 // of those that are not idle
	fastest int64
}

// NoPeers is for a reader that is alone.
var NoPeers = Peers{slowest: never, fastest: block.NoTime}

// With returns the peers with one more.
func (p Peers) With(r Reading) Peers {
	if !r.Idle {
		p.slowest = min(p.slowest, r.Lead)
	}
	p.fastest = max(p.fastest, r.Watermark)
	return p
}

// Watermark returns the time before which only late rows will come, or block.NoTime.
func (r *Reader) Watermark() int64 { return r.watermark }

func (r *Reader) delay() int64 {
	if r.spec.ArrivalTimed() {
		return 0
	}
	return r.spec.Source.EventDelay
}

// untilIdle returns how much longer a partition must stay silent before it stops holding time back.
func (r *Reader) untilIdle(p *partition) time.Duration {
	if r.spec.Source.EventIdle == connector.NeverIdle {
		return never
	}
	left := time.Duration(r.spec.Source.EventIdle)*time.Millisecond - time.Since(p.active)
	if !p.CaughtUp {
		return max(left, time.Nanosecond)
	}
	return left
}

// slowest returns the partition that is furthest behind among those that are not idle, or nil.
func (r *Reader) slowest() (slowest *partition) {
	for _, p := range r.partitions {
		if r.untilIdle(p) > 0 && (slowest == nil || p.newest < slowest.newest || p.newest == slowest.newest && p.ID < slowest.ID) {
			slowest = p
		}
	}
	return slowest
}

// runningAhead returns the partitions whose rows would only pile up in front of the watermark. The slowest is never among them.
func (r *Reader) runningAhead(peers Peers) (paused map[int]bool) {
	if !r.rules.Timed {
		return nil
	}
	newest := peers.slowest
	if newest != never && newest != block.NoTime {
		newest += r.delay()
	}
	if p := r.slowest(); p != nil && !r.spec.ArrivalTimed() {
		newest = min(newest, p.newest)
	}
	for _, p := range r.partitions {
		if p.rowsAfter(newest) > max(aheadRows/int64(len(r.partitions)), block.Rows) {
			if paused == nil {
				paused = map[int]bool{}
			}
			paused[p.ID] = true
		}
	}
	return paused
}

func (r *Reader) advance(peers Peers) {
	var next int64
	now := time.Now().UnixMilli()
	if r.stopped && peers.slowest != never {
		r.wake()
	}
	r.stopped = false
	r.holder = r.slowest()
	r.idle = false
	switch {
	case !r.rules.Timed || r.spec.ArrivalTimed():
		r.holder = nil
		r.lead = now
		next = now
	case r.holder != nil:
		r.lead, next = minus(r.holder.newest, r.delay()), minus(r.holder.settled(), r.delay())
	default:
		r.idle, next = true, r.idleWatermark(peers)
	}
	r.watermark = max(r.watermark, next)
	r.mark()
}

// followsClock reports whether the watermark goes on with the clock when every partition is silent. One on the data's
// own time does not unless the script asks, since a producer that has only paused would lose the rows that it has buffered.
func (r *Reader) followsClock() bool { return r.spec.Time == nil || r.spec.Source.IdleGiven() }

// A producer that has paused sends what it has buffered to one partition after another. So when records come after a
// pause in all of them, the silent ones hold time back again for a grace period.
const pause, grace = 10 * time.Second, 5 * time.Second

// wake starts the grace period.
func (r *Reader) wake() {
	if r.followsClock() {
		return
	}
	since := time.Now().Add(grace - time.Duration(r.spec.Source.EventIdle)*time.Millisecond)
	for _, p := range r.partitions {
		if p.active.Before(since) {
			p.active = since
		}
	}
}

// idleWatermark returns the watermark of a reader whose partitions are all silent. It keeps up with the peers, and
// either stops at the newest time or goes on from there at the pace of the clock. Before any record it does not jump to
// the clock, since the data may be old, unless that is the only way not to hold other readers back.
func (r *Reader) idleWatermark(peers Peers) int64 {
	newest, silence := r.retired, time.Since(r.active).Milliseconds()
	for _, p := range r.partitions {
		newest, silence = max(newest, p.newest), min(silence, time.Since(p.active).Milliseconds())
	}
	next := peers.slowest
	if next == never {
		next = peers.fastest
	}
	r.lead = minus(newest, r.delay())
	spare := len(r.partitions) == 0 && r.spec.Readers > 1 // there are more readers than partitions
	switch {
	case silence < r.spec.Source.EventIdle: // the last partition has only just ended
		r.idle = false
		return r.lead
	case r.spec.Source.EventIdle == connector.NeverIdle && !spare:
		r.idle = false
		return r.lead
	case newest != block.NoTime && r.followsClock():
		return max(next, r.lead+silence)
	case newest != block.NoTime:
		r.stopped = peers.slowest == never
		return max(next, newest)
	case r.rules.Blind && (spare || r.followsClock()):
		return time.Now().UnixMilli() - r.delay()
	}
	return next
}

// Reading returns the reader's status. Its counts are left to the caller.
func (r *Reader) Reading() Reading {
	reading := Reading{Watermark: block.NoTime, Lead: r.lead, Idle: r.idle}
	if r.rules.Timed {
		reading.Watermark = r.watermark
	}
	for _, p := range r.partitions {
		reading.Lag += p.Lag
	}
	const noticeable = 2 * time.Second
	switch p := r.holder; {
	case r.stopped:
		reading.HeldBy = "a later row"
	case p == nil:
	case p.Awaited:
		reading.HeldBy = "the messages that " + p.Name + " may deliver again"
	case p.Unsettled:
		reading.HeldBy = "the backlog of " + p.Name
	case p.CaughtUp && time.Since(p.active) >= noticeable:
		reading.HeldBy, reading.Silence = p.Name, time.Since(p.active)
	case len(r.partitions) > 1 || r.spec.Readers > 1:
		reading.HeldBy = p.Name
	}
	return reading
}
