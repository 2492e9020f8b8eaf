package transforms

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/graph/mtime"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/state"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/timers"

	"github.com/beamcql/beamcql/internal/block"
	"github.com/beamcql/beamcql/internal/chrono"
	"github.com/beamcql/beamcql/internal/job"
	"github.com/beamcql/beamcql/internal/window"
	"github.com/beamcql/beamcql/transforms/internal/host"
)

func init() { host.Register(&statefulFn{}) }

// statefulFn hosts an ordered kernel on live input.
//
// A shard's state is a window.Journal: a small head, rewritten by every call, and a bag that only grows between snapshots.
// The worker keeps the shard itself, and reads the bag only if the head's token is not the one that it last wrote.
//
// Beam does not tell a DoFn the watermark, only that a timer has fired. So time is cut into ticks, and three timers fire:
// one after the tick of the earliest work, which holds the output watermark back; probes after some ticks of each block,
// which let a shard follow a watermark that jumps; and one at the end of the input.
type statefulFn struct {
	host.Site
	Operator window.Operator

	Head    state.Value[[]byte]
	Entries state.Bag[[]byte]
	// Timers is one family, told apart by tags: on prism, a bundle of a DoFn with several families never ends.
	Timers timers.EventTime
}

func newStatefulFn(config job.Config, op window.Operator) *statefulFn {
	return &statefulFn{
		Site: site(config, op.Context), Operator: op,
		Head: state.MakeValueState[[]byte]("head"), Entries: state.MakeBagState[[]byte]("entries"),
		Timers: timers.InEventTime("timers"),
	}
}

func (f *statefulFn) String() string {
	return "wait in state for the watermark and apply " + f.Operator.String()
}

const (
	tick        = 100 // milliseconds
	headVersion = 1
)

// The first byte of a timer's tag.
const (
	dueTimer   = 'd'
	probeTimer = 'p'
	endTimer   = 'e'
)

func tag(timer rune, n int64) string { return string(timer) + strconv.FormatInt(n, 10) }

// set sets a timer whose results are no earlier than hold.
func (f *statefulFn) set(clock timers.Provider, tag string, time, hold int64) {
	f.Timers.Set(clock, mtime.Time(time).ToTime(), timers.WithTag(tag), timers.WithOutputTimestamp(mtime.Time(hold).ToTime()))
}

// head is the part of a shard's state that every call reads and writes.
type head struct {
	Version int
	// Token is random, since a count could match what a worker kept of a bundle that was aborted.
	Token   string
	Journal window.Journal
	Latest  int64 // the time of the last row of any shard
	DueTick int64 // that the due timer is set for
	EndHold int64 // the end timer's output timestamp
}

// shard is a head and the buffer that it describes.
type shard struct {
	head
	buffer *window.Buffer
}

type cacheKey struct {
	operator int
	key      int64
}

// load reads all the state that a call needs, since a cell must not be read after it has been written.
func (f *statefulFn) load(states state.Provider, key int64) (*shard, error) {
	h := head{Version: headVersion, Journal: window.NewJournal(), Latest: block.NoTime, DueTick: block.NoTime, EndHold: block.NoTime}
	encoded, found, err := f.Head.Read(states)
	if found && err == nil {
		err = json.Unmarshal(encoded, &h)
	}
	if err != nil || h.Version != headVersion {
		return nil, cmp.Or(err, fmt.Errorf("the saved state has format version %d, and this release reads version %d", h.Version, headVersion))
	}
	// The shard leaves the cache while it changes, so that a call which fails leaves nothing half done.
	cached, _ := f.Job.Local().Cache.LoadAndDelete(cacheKey{f.ID, key})
	if s, ok := cached.(*shard); ok && s.Token == h.Token {
		return s, nil
	}
	entries, _, err := f.Entries.Read(states)
	if err != nil {
		return nil, err
	}
	buffer, err := h.Journal.Replay(f.Operator, entries)
	return &shard{h, buffer}, err
}

// store writes the head, and a snapshot if one is due, and sets the due timer.
func (f *statefulFn) store(states state.Provider, clock timers.Provider, key int64, s *shard, entry []byte) error {
	var err error
	if snapshot, replace := s.Journal.Compact(s.buffer); replace {
		err, entry = f.Entries.Clear(states), snapshot
	}
	if entry != nil {
		err = errors.Join(err, f.Entries.Add(states, entry))
	}
	if due := s.buffer.Due(); due != window.EndOfTime && tickOf(due) != s.DueTick {
		// The hold follows from the firing time: prism fails if a timer is set twice for one time with different holds.
		s.DueTick = tickOf(due)
		f.set(clock, tag(dueTimer, 0), s.DueTick+tick, s.DueTick)
	}
	s.Token = rand.Text()
	encoded, encodeErr := json.Marshal(s.head)
	if err = errors.Join(err, encodeErr, f.Head.Write(states, encoded)); err == nil && !f.Job.Forgetful {
		f.Job.Local().Cache.Store(cacheKey{f.ID, key}, s)
	}
	return f.Fail(err)
}

// tickOf returns the first millisecond of the tick that holds a time.
func tickOf(time int64) int64 { return chrono.FloorDiv(time, tick) * tick }

func (f *statefulFn) ProcessElement(
	ctx context.Context, time beam.EventTime, states state.Provider, clock timers.Provider, key int64, p parcel,
	rows host.EmitRows, notes host.EmitNote,
) error {
	s, err := f.load(states, key)
	if err != nil {
		return f.Fail(err)
	}
	out := f.Open(ctx, time, rows, notes)
	var entry []byte
	if p.rows != nil {
		entry = s.Journal.Add(s.buffer, p.rows, out)
		f.setProbes(clock, p.rows.Earliest(), p.latest)
	}
	s.Latest = max(s.Latest, p.latest)
	f.setEnd(clock, s)
	return cmp.Or(out.Close(), f.store(states, clock, key, s, entry))
}

// setProbes sets timers back from a block's last tick, ever further apart. The watermark may stop short of the last;
// without the others, a shard would then reach it one due timer at a time.
func (f *statefulFn) setProbes(clock timers.Provider, earliest, latest int64) {
	for back := int64(0); back == 0 || latest-back > earliest; back = max(4*back, tick) {
		probe := tickOf(latest - back)
		f.set(clock, tag(probeTimer, probe), probe+tick, probe)
	}
}

// setEnd sets the end timer. What it flushes has the time of the last row, so the output watermark must stay behind that.
func (f *statefulFn) setEnd(clock timers.Provider, s *shard) {
	const holdStep = 1000 // prism keeps every replaced timer until its time, so this one is seldom replaced
	hold := mtime.EndOfGlobalWindowTime.Milliseconds()
	if f.Operator.Flushes() {
		hold = chrono.FloorDiv(s.Latest, holdStep) * holdStep
	}
	if hold == s.EndHold {
		return
	}
	if s.EndHold != block.NoTime {
		f.Timers.ClearTag(clock, tag(endTimer, s.EndHold))
	}
	s.EndHold = hold
	f.set(clock, tag(endTimer, hold), mtime.EndOfGlobalWindowTime.Milliseconds(), hold)
}

func (f *statefulFn) OnTimer(
	ctx context.Context, time beam.EventTime, states state.Provider, clock timers.Provider, key int64, timer timers.Context,
	rows host.EmitRows, notes host.EmitNote,
) error {
	s, err := f.load(states, key)
	if err != nil {
		return f.Fail(err)
	}
	out := f.Open(ctx, time, rows, notes)
	if timer.Tag[0] == endTimer {
		s.Journal.Finish(s.buffer, s.Latest, out)
	} else {
		s.Journal.Advance(s.buffer, time.Milliseconds()+tick-1, out) // time is the hold: the start of the tick that has ended
	}
	return cmp.Or(out.Close(), f.store(states, clock, key, s, nil))
}
