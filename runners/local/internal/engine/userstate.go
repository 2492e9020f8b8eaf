package engine

import (
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/graph/mtime"
	pipepb "github.com/apache/beam/sdks/v2/go/pkg/beam/model/pipeline_v1"

	"github.com/beamcql/beamcql/runners/local/internal/harness"
	"github.com/beamcql/beamcql/runners/local/internal/wire"
)

// A keyWindow is an encoded key and a window: the scope of state, of timers and of a group.
type keyWindow struct {
	key    string
	window wire.Window
}

// userState has the state and timers of a stateful DoFn for the keys of one shard.
type userState struct {
	stage  *stage
	scopes map[keyWindow]*scope
	// event and clock have the timers in each kind of time, and holds has all of them by the time of their output.
	event, clock, holds timeHeap[*timer]
	expiries            timeHeap[*scope]
	touched             []*scope // by the running bundle
}

// A scope has the state and timers of one key and window.
type scope struct {
	keyWindow
	cells   map[harness.Cell]*cell
	timers  map[timerName]*timer
	expiry  *timed[*scope] // nil in the global window, and once the watermark has passed it
	touched bool
	grown   []harness.Cell // those that the running bundle has appended to
}

// A cell only grows until it is cleared. So a checkpoint needs only what was appended, as one more record.
type cell struct {
	data    []byte
	logged  int // the length of the part of data that is in records
	records []uint64
}

type timerName struct{ family, tag string }

type timer struct {
	timerName
	scope     *scope
	encoded   []byte // as the DoFn has set it, and as it is sent back
	due, hold *timed[*timer]
	record    uint64
}

func newUserState(s *stage) *userState { return &userState{stage: s, scopes: map[keyWindow]*scope{}} }

// userState is keysOf for a stateful stage.
func (s *stage) userState(key []byte) *userState {
	state, _ := s.keysOf(key).(*userState)
	return state
}

// scope returns the scope of a key and window, which it makes if there is none.
func (u *userState) scope(key []byte, w wire.Window) *scope {
	sc := u.scopes[keyWindow{string(key), w}]
	if sc == nil {
		sc = &scope{keyWindow: keyWindow{string(key), w}}
		if w != wire.Global {
			sc.expiry = u.expiries.add(w.Expiry(u.stage.Windowing.Lateness), sc)
		}
		u.scopes[sc.keyWindow] = sc
	}
	return sc
}

func (u *userState) touch(sc *scope) *scope {
	if !sc.touched {
		sc.touched, u.touched = true, append(u.touched, sc)
	}
	return sc
}

func (u *userState) process(b *bundle, t *task, send harness.Send) error {
	if t.fires {
		return u.fire(b, t, send)
	}
	for _, c := range t.chunks {
		if passed(t.watermark, c.window.Expiry(u.stage.Windowing.Lateness)) {
			b.dropped += int64(c.count)
			continue
		}
		err := sendChunks([]*chunk{c}, send)
		if err != nil {
			return err
		}
	}
	return nil
}

// fire sends the timers that are due, in the order of their times.
func (u *userState) fire(b *bundle, t *task, send harness.Send) error {
	batch := harness.Input{TransformID: u.stage.Root}
	for {
		var next *timer
		switch {
		case passed(t.watermark, u.event.earliest()):
			next = u.event.first()
		case u.clock.earliest() <= t.now:
			next = u.clock.first()
		}
		if len(batch.Timers) > 0 && (next == nil || next.family != batch.Family || len(batch.Timers) >= chunkBytes) {
			err := send(batch)
			if err != nil {
				return err
			}
			batch.Timers = batch.Timers[:0]
		}
		if next == nil {
			return nil
		}
		batch.Family, batch.Timers = next.family, append(batch.Timers, next.encoded...)
		u.touch(next.scope)
		u.removeTimer(b, next)
	}
}

// timersOf returns the heap for the timers of a family.
func (u *userState) timersOf(family string) *timeHeap[*timer] {
	if u.stage.TimerDomains[family] == pipepb.TimeDomain_PROCESSING_TIME {
		return &u.clock
	}
	return &u.event
}

func (u *userState) removeTimer(b *bundle, t *timer) {
	u.timersOf(t.family).remove(t.due)
	u.holds.remove(t.hold)
	delete(t.scope.timers, t.timerName)
	b.changes.remove(t.record)
}

// setTimer sets or clears a timer, as a DoFn has asked.
func (u *userState) setTimer(b *bundle, request timerRequest, decoded wire.Timer) {
	sc := u.touch(u.scope(decoded.Key, decoded.Window))
	old := sc.timers[timerName{request.family, string(decoded.Tag)}]
	if old != nil {
		u.removeTimer(b, old)
	}
	if !decoded.Clear {
		u.addTimer(sc, request, decoded, b.changes.addTimer(request))
	}
}

func (u *userState) addTimer(sc *scope, request timerRequest, decoded wire.Timer, record uint64) {
	t := &timer{timerName: timerName{request.family, string(decoded.Tag)}, scope: sc, encoded: request.encoded, record: record}
	t.due = u.timersOf(t.family).add(mtime.Normalize(decoded.At), t)
	t.hold = u.holds.add(decoded.Hold, t)
	if sc.timers == nil {
		sc.timers = map[timerName]*timer{}
	}
	sc.timers[t.timerName] = t
}

// finish logs what the bundle has appended. It drops each scope that is empty, or has expired and has no timer left.
func (u *userState) finish(b *bundle, t *task) error {
	for t.fires && passed(t.watermark, u.expiries.earliest()) {
		u.touch(u.expiries.pop()).expiry = nil
	}
	for _, sc := range u.touched {
		expired := sc.window != wire.Global && sc.expiry == nil
		if len(sc.timers) == 0 && (expired || len(sc.cells) == 0) {
			for name := range sc.cells {
				sc.clear(b, name)
			}
			u.expiries.remove(sc.expiry)
			delete(u.scopes, sc.keyWindow)
		}
		for _, name := range sc.grown {
			c := sc.cells[name]
			if c != nil && c.logged < len(c.data) {
				c.records = b.changes.addCell(c.records, sc.keyWindow, name, c.data[c.logged:])
				c.logged = len(c.data)
			}
		}
		sc.touched, sc.grown = false, nil
	}
	u.touched = nil
	return nil
}

func (u *userState) deadlines() deadlines {
	return deadlines{event: min(u.event.earliest(), u.expiries.earliest()), clock: u.clock.earliest(), hold: u.holds.earliest()}
}

// cell returns a cell of the scope, which it makes if there is none.
func (sc *scope) cell(name harness.Cell) *cell {
	if sc.cells[name] == nil {
		if sc.cells == nil {
			sc.cells = map[harness.Cell]*cell{}
		}
		sc.cells[name] = &cell{}
	}
	return sc.cells[name]
}

func (sc *scope) clear(b *bundle, name harness.Cell) {
	c := sc.cells[name]
	if c != nil {
		b.changes.remove(c.records...)
		delete(sc.cells, name)
	}
}

// scopeAccess is a bundle's use of a scope. It implements harness.State.
type scopeAccess struct {
	bundle *bundle
	scope  *scope
}

func (u *userState) access(b *bundle, key []byte, w wire.Window) scopeAccess {
	return scopeAccess{b, u.touch(u.scope(key, w))}
}

func (a scopeAccess) Read(name harness.Cell) []byte {
	c := a.scope.cells[name]
	if c == nil {
		return nil
	}
	return c.data
}

func (a scopeAccess) Append(name harness.Cell, data []byte) {
	c := a.scope.cell(name)
	if c.logged == len(c.data) && a.bundle.changes.areKept() {
		a.scope.grown = append(a.scope.grown, name)
	}
	c.data = append(c.data, data...)
}

func (a scopeAccess) Clear(name harness.Cell) { a.scope.clear(a.bundle, name) }

func (a scopeAccess) Keys(stateID string) (keys []string) {
	for name := range a.scope.cells {
		if name.StateID == stateID {
			keys = append(keys, name.Key)
		}
	}
	return keys
}
