// Package trigger decides when a GroupByKey emits a pane of one key and window.
package trigger

import (
	"fmt"

	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/graph/mtime"
	pipepb "github.com/apache/beam/sdks/v2/go/pkg/beam/model/pipeline_v1"
)

type kind int

const (
	afterWatermark kind = iota // Beam's default trigger
	never
	always
	afterCount
	afterProcessingTime
	afterEndOfWindow // its children are the early trigger and, if there is one, the late trigger
	repeat
	afterAny
	afterAll
	afterEach
	orFinally // its children are the main trigger and the final one
)

// A Trigger is a tree of conditions. It is immutable; what it remembers of a key and window is in a State.
type Trigger struct {
	kind     kind
	children []*Trigger
	// The State of the tree from here is its cells from first up to end. The node's own cell is the first.
	first, end int

	count  int64                        // of afterCount
	delays []*pipepb.TimestampTransform // of afterProcessingTime
}

// A State has a Cell for each node of a Trigger.
type State []Cell

// A Cell is the state of one node.
type Cell struct {
	Finished bool
	// Armed means that a count or a processing-time trigger has seen an element, or that afterEndOfWindow has fired on time.
	Armed bool
	// Value is the number of elements, or the processing time at which to fire.
	Value int64
}

// A Moment is the point in both kinds of time at which a trigger is consulted.
type Moment struct {
	PastEnd bool // the watermark has passed the end of the window
	Now     mtime.Time
}

// Default returns the trigger that fires at the end of the window, and then for each late element.
func Default() *Trigger { return &Trigger{kind: afterWatermark, end: 1} }

// Compile returns the Trigger that a pipeline describes.
func Compile(spec *pipepb.Trigger) (*Trigger, error) {
	if spec.GetAfterProcessingTime() != nil {
		// Beam's Go test suite expects this trigger, when it stands alone, to fire again for later elements.
		spec = &pipepb.Trigger{Trigger: &pipepb.Trigger_Repeat_{Repeat: &pipepb.Trigger_Repeat{Subtrigger: spec}}}
	}
	return compile(spec, 0)
}

func compile(spec *pipepb.Trigger, first int) (*Trigger, error) {
	t := &Trigger{first: first, end: first + 1}
	var children []*pipepb.Trigger
	switch s := spec.GetTrigger().(type) {
	case nil, *pipepb.Trigger_Default_:
		t.kind = afterWatermark
	case *pipepb.Trigger_Never_:
		t.kind = never
	case *pipepb.Trigger_Always_:
		t.kind = always
	case *pipepb.Trigger_ElementCount_:
		t.kind, t.count = afterCount, int64(s.ElementCount.GetElementCount())
	case *pipepb.Trigger_AfterProcessingTime_:
		t.kind, t.delays = afterProcessingTime, s.AfterProcessingTime.GetTimestampTransforms()
	case *pipepb.Trigger_AfterSynchronizedProcessingTime_:
		// All stages share one clock, so there is only the rest of the element's own millisecond to wait for.
		delay := &pipepb.TimestampTransform_Delay_{Delay: &pipepb.TimestampTransform_Delay{DelayMillis: 1}}
		t.kind, t.delays = afterProcessingTime, []*pipepb.TimestampTransform{{TimestampTransform: delay}}
	case *pipepb.Trigger_AfterEndOfWindow_:
		t.kind, children = afterEndOfWindow, []*pipepb.Trigger{s.AfterEndOfWindow.GetEarlyFirings()}
		late := s.AfterEndOfWindow.GetLateFirings()
		if late != nil {
			children = append(children, late)
		}
	case *pipepb.Trigger_Repeat_:
		t.kind, children = repeat, []*pipepb.Trigger{s.Repeat.GetSubtrigger()}
	case *pipepb.Trigger_AfterAny_:
		t.kind, children = afterAny, s.AfterAny.GetSubtriggers()
	case *pipepb.Trigger_AfterAll_:
		t.kind, children = afterAll, s.AfterAll.GetSubtriggers()
	case *pipepb.Trigger_AfterEach_:
		t.kind, children = afterEach, s.AfterEach.GetSubtriggers()
	case *pipepb.Trigger_OrFinally_:
		t.kind, children = orFinally, []*pipepb.Trigger{s.OrFinally.GetMain(), s.OrFinally.GetFinally()}
	default:
		return nil, fmt.Errorf("the trigger %v is not supported", spec)
	}
	for _, spec := range children {
		child, err := compile(spec, t.end)
		if err != nil {
			return nil, err
		}
		t.children, t.end = append(t.children, child), child.end
	}
	return t, nil
}

// NewState returns the state of a window that has had no element.
func (t *Trigger) NewState() State { return make(State, t.end) }

// IsDefault reports whether t is the default trigger.
func (t *Trigger) IsDefault() bool { return t.kind == afterWatermark }

// FiresEarly reports whether t can fire before the end of the window.
func (t *Trigger) FiresEarly() bool {
	switch t.kind {
	case always, afterCount, afterProcessingTime:
		return true
	case afterEndOfWindow:
		return t.children[0].FiresEarly()
	}
	for _, child := range t.children {
		if child.FiresEarly() {
			return true
		}
	}
	return false
}

// Finished reports whether t will never fire again. The window then drops its elements.
func (t *Trigger) Finished(s State) bool { return s[t.first].Finished }

// active returns the children that elements count for.
func (t *Trigger) active(s State) []*Trigger {
	switch t.kind {
	case afterEndOfWindow:
		if s[t.first].Armed {
			return t.children[1:]
		}
		return t.children[:1]
	case afterEach:
		for i, child := range t.children {
			if !child.Finished(s) {
				return t.children[i : i+1]
			}
		}
		return nil
	}
	return t.children
}

// Add notes the arrival of an element at a processing time.
func (t *Trigger) Add(s State, now mtime.Time) {
	cell := &s[t.first]
	switch {
	case t.kind == afterCount || t.kind == always:
		cell.Armed = true
		cell.Value++
	case t.kind == afterProcessingTime && !cell.Armed:
		cell.Armed, cell.Value = true, int64(t.delayed(now))
	}
	for _, child := range t.active(s) {
		child.Add(s, now)
	}
}

func (t *Trigger) delayed(at mtime.Time) mtime.Time {
	for _, transform := range t.delays {
		at += mtime.Time(transform.GetDelay().GetDelayMillis())
		period := mtime.Time(transform.GetAlignTo().GetPeriod())
		if period > 0 {
			offset := mtime.Time(transform.GetAlignTo().GetOffset())
			at += ((offset-at)%period + period) % period
		}
	}
	return mtime.Normalize(at)
}

// Ready reports whether t would fire now.
func (t *Trigger) Ready(s State, m Moment) bool {
	cell := s[t.first]
	switch {
	case cell.Finished || t.kind == never:
		return false
	case t.kind == afterWatermark:
		return m.PastEnd
	case t.kind == always || t.kind == afterCount:
		return cell.Armed && cell.Value >= t.count
	case t.kind == afterProcessingTime:
		return cell.Armed && int64(m.Now) >= cell.Value
	case t.kind == afterEndOfWindow && m.PastEnd && !cell.Armed:
		return true
	case t.kind == afterAll:
		for _, child := range t.children {
			if !child.Ready(s, m) {
				return false
			}
		}
		return true
	}
	for _, child := range t.active(s) {
		if child.Ready(s, m) {
			return true
		}
	}
	return false
}

// Fire notes that t, which is Ready, has fired.
func (t *Trigger) Fire(s State, m Moment) {
	cell := &s[t.first]
	switch t.kind {
	case afterWatermark, never:
	case always:
		t.reset(s)
	case afterCount, afterProcessingTime, afterAny, afterAll:
		cell.Finished = true
	case repeat:
		t.children[0].fireAndRepeat(s, m)
	case afterEndOfWindow:
		if m.PastEnd && !cell.Armed {
			cell.Armed, cell.Finished = true, len(t.children) == 1
		} else {
			t.active(s)[0].fireAndRepeat(s, m)
		}
	case afterEach:
		t.active(s)[0].Fire(s, m)
		cell.Finished = t.active(s) == nil
	case orFinally:
		if t.children[1].Ready(s, m) {
			cell.Finished = true
		} else {
			t.children[0].fireAndRepeat(s, m)
		}
	}
}

func (t *Trigger) fireAndRepeat(s State, m Moment) {
	t.Fire(s, m)
	if t.Finished(s) {
		t.reset(s)
	}
}

func (t *Trigger) reset(s State) { clear(s[t.first:t.end]) }

// Deadline returns the earliest processing time after now at which t may become ready without a further element.
func (t *Trigger) Deadline(s State, now mtime.Time) (at mtime.Time, ok bool) {
	cell := s[t.first]
	if cell.Finished {
		return 0, false
	}
	if t.kind == afterProcessingTime {
		return mtime.Time(cell.Value), cell.Armed && cell.Value > int64(now)
	}
	for _, child := range t.active(s) {
		next, waits := child.Deadline(s, now)
		if waits && (!ok || next < at) {
			at, ok = next, true
		}
	}
	return at, ok
}

// Merge adds to s the state of another window, when the two become one that ends no earlier than either.
func (t *Trigger) Merge(s, other State) {
	cell, from := &s[t.first], other[t.first]
	switch {
	case t.kind == afterEndOfWindow:
		cell.Armed = cell.Armed && from.Armed
	case !cell.Armed:
		cell.Armed, cell.Value = from.Armed, from.Value
	case from.Armed && t.kind == afterProcessingTime:
		cell.Value = min(cell.Value, from.Value)
	case from.Armed:
		cell.Value += from.Value
	}
	cell.Finished = cell.Finished && from.Finished
	for _, child := range t.children {
		child.Merge(s, other)
	}
}

// Reopen notes that a merging window has grown, so that its end is again ahead of the watermark.
func (t *Trigger) Reopen(s State) {
	if t.kind == afterEndOfWindow {
		s[t.first] = Cell{}
	}
	for _, child := range t.children {
		child.Reopen(s)
	}
}

// String returns the shape of the tree, which decides what a State means. It is part of a checkpoint's format.
func (t *Trigger) String() string { return fmt.Sprint(int(t.kind), t.children) }
