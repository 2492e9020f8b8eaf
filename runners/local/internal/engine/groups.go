package engine

import (
	"slices"

	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/graph/mtime"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/typex"

	"github.com/beamcql/beamcql/runners/local/internal/harness"
	"github.com/beamcql/beamcql/runners/local/internal/spill"
	"github.com/beamcql/beamcql/runners/local/internal/trigger"
	"github.com/beamcql/beamcql/runners/local/internal/wire"
)

// groups has the open windows of a GroupByKey for the keys of one shard.
type groups struct {
	stage   *stage
	trigger *trigger.Trigger
	byName  map[keyWindow]*group
	// sessions has the groups of each key if windows merge, in order of time. They do not overlap.
	sessions map[string][]*group
	// event has every group, by the end of its window and after that by its expiry. Either also holds the watermark.
	event timeHeap[*group]
	// clock has the groups whose trigger waits for a processing time.
	clock   timeHeap[*group]
	touched []*group // by the running bundle
}

// A group has the values of one key and window, and the state of its trigger.
type group struct {
	keyWindow
	// The encoded values are those of runs, and then those of tail. Only runs can be spilled.
	runs      []run
	tail      []byte
	tailCount int

	state   trigger.State
	pastEnd bool // the watermark has passed the end of the window
	fresh   bool // it has values that no pane has had
	// panes counts those that have been emitted, and panesPastEnd those of them that were not early.
	panes, panesPastEnd int64

	event, clock     *timed[*group]
	touched, removed bool
	record           uint64
}

// A run is some of the encoded values of a group.
type run struct {
	data   spill.Blob
	count  int
	record uint64
}

func newGroups(s *stage) *groups {
	return &groups{stage: s, trigger: s.Windowing.Trigger, byName: map[keyWindow]*group{}, sessions: map[string][]*group{}}
}

// A grouper is a bundle's use of groups for one task.
type grouper struct {
	*groups
	bundle         *bundle
	out            paneWriter
	watermark, now mtime.Time
}

func (gs *groups) process(b *bundle, t *task, send harness.Send) error {
	g := &grouper{groups: gs, bundle: b, out: paneWriter{bundle: b, send: send}, watermark: t.watermark, now: t.now}
	var err error
	if gs.stage.gathers() {
		err = g.groupAll(t.chunks)
	} else {
		err = g.groupSome(t.chunks)
	}
	if err != nil {
		return err
	}
	return g.out.flush()
}

// groupSome takes in a part of unbounded input. Timers come first: any element for a window that has ended is late.
func (g *grouper) groupSome(chunks []*chunk) error {
	err := g.fireTimers()
	for _, c := range chunks {
		if err == nil {
			err = eachEntry(c.data, g.stage.Windowing.Global, g.add)
		}
	}
	for _, of := range g.touched {
		if err == nil && !of.removed {
			err = g.consultTrigger(of, false)
		}
	}
	return err
}

// appendEntry appends an element in the layout groupEntries.
func appendEntry(dst []byte, w wire.Window, key, value []byte) []byte {
	return wire.AppendBytes(wire.AppendBytes(wire.AppendWindow(dst, w), key), value)
}

// eachEntry calls f for each element of a blob in the layout groupEntries.
func eachEntry(blob spill.Blob, global bool, f func(w wire.Window, key, value []byte) error) error {
	data, err := blob.Load()
	r := wire.NewReader(data)
	for err == nil && r.More() {
		w, key, value := r.Window(global), r.Bytes(), r.Bytes()
		if r.Err() != nil {
			return r.Err()
		}
		err = f(w, key, value)
	}
	return err
}

// add adds a value to its group.
func (g *grouper) add(w wire.Window, key, value []byte) error {
	to := g.groupFor(key, w)
	if to == nil || g.trigger.Finished(to.state) {
		g.bundle.dropped++
		return nil
	}
	g.touch(to)
	to.tail, to.fresh = append(to.tail, value...), true
	to.tailCount++
	if len(to.tail) >= chunkBytes {
		err := g.sealTail(g.bundle, to)
		if err != nil {
			return err
		}
	}
	g.trigger.Add(to.state, g.now)
	if g.stage.job.testClock == nil {
		return nil
	}
	// Under a TestStream each element may cause a pane, so that panes do not depend on the making of bundles.
	return g.consultTrigger(to, false)
}

func (g *grouper) hasExpired(w wire.Window) bool {
	return passed(g.watermark, w.Expiry(g.stage.Windowing.Lateness))
}

// groupFor returns the group that takes an element of a key and window, or nil if that has expired.
func (g *grouper) groupFor(key []byte, w wire.Window) *group {
	if g.stage.Windowing.Merging {
		return g.sessionFor(key, w)
	}
	found := g.byName[keyWindow{string(key), w}]
	if found == nil && !g.hasExpired(w) {
		found = g.newGroup(key, w)
		g.byName[found.keyWindow] = found
	}
	return found
}

func (g *grouper) newGroup(key []byte, w wire.Window) *group {
	created := &group{keyWindow: keyWindow{string(key), w}, state: g.trigger.NewState(), pastEnd: passed(g.watermark, w.Last())}
	g.setEventTimer(created)
	return created
}

// sessionFor is groupFor for windows that merge. It merges all the sessions that the window overlaps.
func (g *grouper) sessionFor(key []byte, w wire.Window) *group {
	all := g.sessions[string(key)]
	first, _ := slices.BinarySearchFunc(all, w, func(s *group, w wire.Window) int {
		if s.window.End <= w.Start {
			return -1
		}
		return 1
	})
	end := first
	for end < len(all) && all[end].window.Start < w.End {
		end++
	}
	if first == end {
		if g.hasExpired(w) {
			return nil
		}
		created := g.newGroup(key, w)
		g.sessions[created.key] = slices.Insert(all, first, created)
		return created
	}

	merged := all[first]
	whole := wire.Window{Start: min(w.Start, merged.window.Start), End: max(w.End, all[end-1].window.End)}
	if end == first+1 && g.trigger.Finished(merged.state) {
		return merged // it drops the element, and so must not grow
	}
	for _, other := range all[first+1 : end] {
		g.absorb(merged, other)
	}
	g.sessions[merged.key] = slices.Delete(all, first+1, end)
	if whole != merged.window { // a new window, whose panes start again
		merged.window, merged.pastEnd = whole, passed(g.watermark, whole.Last())
		merged.panes, merged.panesPastEnd = 0, 0
		if !merged.pastEnd {
			g.trigger.Reopen(merged.state)
		}
		g.setEventTimer(merged)
	}
	return merged
}

// absorb moves all that one session has to another.
func (g *grouper) absorb(into, from *group) {
	into.runs, from.runs = append(into.runs, from.runs...), nil
	into.tail = append(into.tail, from.tail...)
	into.tailCount += from.tailCount
	into.fresh = into.fresh || from.fresh
	g.trigger.Merge(into.state, from.state)
	g.forget(from)
}

func (gs *groups) setEventTimer(of *group) {
	at := of.window.Last()
	if of.pastEnd {
		at = of.window.Expiry(gs.stage.Windowing.Lateness)
	}
	gs.event.remove(of.event)
	of.event = gs.event.add(at, of)
}

// setClockTimer sets a group's processing-time timer to the trigger's first deadline after a time.
func (gs *groups) setClockTimer(of *group, after mtime.Time) {
	at, waits := gs.trigger.Deadline(of.state, after)
	if waits && of.clock != nil && of.clock.at == at {
		return
	}
	gs.clock.remove(of.clock)
	of.clock = nil
	if waits {
		of.clock = gs.clock.add(at, of)
	}
}

// consultTrigger emits a pane of a group if its trigger is ready. onTime means that the window has just ended.
func (g *grouper) consultTrigger(of *group, onTime bool) error {
	moment := trigger.Moment{PastEnd: of.pastEnd, Now: g.now}
	var err error
	if g.trigger.Ready(of.state, moment) {
		g.trigger.Fire(of.state, moment)
		err = g.emit(of, g.trigger.Finished(of.state), onTime)
	}
	g.setClockTimer(of, g.now)
	return err
}

// fireTimers handles the groups whose window has ended or expired, or whose processing time has come.
func (g *grouper) fireTimers() error {
	for {
		var err error
		switch {
		case passed(g.watermark, g.event.earliest()):
			err = g.endWindow(g.event.first())
		case g.clock.earliest() <= g.now:
			err = g.consultTrigger(g.touch(g.clock.first()), false)
		default:
			return nil
		}
		if err != nil {
			return err
		}
	}
}

// endWindow handles a group whose event-time timer has fired.
func (g *grouper) endWindow(of *group) error {
	onTime := !of.pastEnd
	of.pastEnd = true
	if g.hasExpired(of.window) {
		err := g.emit(of, true, onTime)
		g.remove(of)
		return err
	}
	g.touch(of)
	g.setEventTimer(of)
	return g.consultTrigger(of, onTime)
}

// emit emits a pane of a group, unless it would have no new value.
func (g *grouper) emit(of *group, last, onTime bool) error {
	var err error
	if of.fresh {
		pane := typex.PaneInfo{Timing: typex.PaneEarly, IsFirst: of.panes == 0, IsLast: last, Index: of.panes, NonSpeculativeIndex: -1}
		if of.pastEnd {
			pane.Timing, pane.NonSpeculativeIndex = typex.PaneLate, of.panesPastEnd
			of.panesPastEnd++
		}
		if onTime {
			pane.Timing = typex.PaneOnTime
		}
		of.panes++
		of.fresh = false
		err = g.out.write(of, pane)
	}
	if last || !g.stage.Windowing.Accumulating {
		g.dropValues(of)
	}
	return err
}

func (g *grouper) dropValues(of *group) {
	for _, r := range of.runs {
		g.stage.job.pool.Release(r.data)
		g.bundle.changes.remove(r.record)
	}
	of.runs, of.tail, of.tailCount = nil, nil, 0
}

// remove removes a group whose window has expired.
func (g *grouper) remove(of *group) {
	g.forget(of)
	if !g.stage.Windowing.Merging {
		delete(g.byName, of.keyWindow)
		return
	}
	rest := g.sessions[of.key][1:] // a key's sessions expire in order
	g.sessions[of.key][0] = nil
	g.sessions[of.key] = rest
	if len(rest) == 0 {
		delete(g.sessions, of.key)
	}
}

// forget removes a group's values, timers and record.
func (g *grouper) forget(of *group) {
	g.dropValues(of)
	g.event.remove(of.event)
	g.clock.remove(of.clock)
	g.bundle.changes.remove(of.record)
	of.removed = true
}

func (gs *groups) touch(of *group) *group {
	if !of.touched && !gs.stage.gathers() { // bounded groups end in the task that makes them
		of.touched, gs.touched = true, append(gs.touched, of)
	}
	return of
}

// sealTail turns the tail of a group into a run.
func (gs *groups) sealTail(b *bundle, of *group) error {
	if of.tailCount == 0 {
		return nil
	}
	data, err := b.job.pool.Put(of.tail)
	r := run{data: data, count: of.tailCount}
	if !gs.stage.gathers() {
		r.record = b.changes.addRun(of.keyWindow, r)
	}
	of.runs, of.tail, of.tailCount = append(of.runs, r), nil, 0
	return err
}

func (gs *groups) finish(b *bundle, _ *task) error {
	for _, of := range gs.touched {
		of.touched = false
		if of.removed {
			continue
		}
		err := gs.sealTail(b, of)
		if err != nil {
			return err
		}
		b.changes.remove(of.record)
		of.record = b.changes.addGroup(of)
	}
	gs.touched = nil
	return nil
}

func (gs *groups) deadlines() deadlines {
	return deadlines{event: gs.event.earliest(), clock: gs.clock.earliest(), hold: gs.event.earliest()}
}
