package liveio

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/graph/mtime"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/graph/window"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/state"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/timers"

	"github.com/beamcql/beamcql/internal/connector/live"
	"github.com/beamcql/beamcql/internal/operator/kernel"
	"github.com/beamcql/beamcql/internal/run/job"
	"github.com/beamcql/beamcql/transforms/internal/host"
)

func init() {
	host.Register(&commitFn{})
	beam.RegisterFunction(keyMark)
}

var endOfInput = mtime.EndOfGlobalWindowTime.Milliseconds()

// mark is a reader's live.Mark. Its JSON keys are stored, and so never change.
type mark struct {
	Input  int `json:"input"`
	Reader int `json:"reader"`
	live.Mark
}

const marksVersion = 1

// waiting is the state of a committer: the marks that the watermark has not reached, each reader's in order.
type waiting struct {
	Version int    `json:"version"`
	Marks   []mark `json:"marks"`
}

// Commit commits each mark in a circuit's notes once their watermark has reached it. The notes of its outputs must be among
// them: those carry nothing that matters here, but their watermark passes a time only when the rows before it are written.
func Commit(s beam.Scope, config job.Config, c kernel.Context, circuit live.Circuit, notes []beam.PCollection) {
	discard(s, beam.ParDo(s, &commitFn{
		Site: host.Site{Job: config, Context: c}, Circuit: circuit,
		Waiting: state.MakeValueState[[]byte]("marks"), Timers: timers.InEventTime("timers"),
	}, beam.ParDo(s, keyMark, beam.Flatten(s, notes...))))
}

// Ignore takes the place of Commit where there is nothing to commit.
func Ignore(s beam.Scope, config job.Config, notes []beam.PCollection) {
	if !config.WritesAsItGoes() { // the step that publishes reads them
		return
	}
	for _, lane := range notes {
		discard(s, beam.ParDo(s, keyMark, lane))
	}
}

// discard gives a DoFn that emits nothing a reader, since prism spins a core for as long as a stage without one runs.
func discard(s beam.Scope, nothing beam.PCollection) {
	beam.GroupByKey(s, beam.WindowInto(s, window.NewFixedWindows(time.Millisecond), nothing))
}

func keyMark(note host.Note, emit func(int, []byte)) {
	if note.Mark != nil {
		emit(0, note.Mark)
	}
}

type commitFn struct {
	host.Site
	Circuit live.Circuit

	Waiting state.Value[[]byte]
	Timers  timers.EventTime
}

func (f *commitFn) String() string { return "commit positions as the outputs' watermark passes them" }

func (f *commitFn) load(states state.Provider) (waiting, error) {
	w := waiting{Version: marksVersion}
	encoded, found, err := f.Waiting.Read(states)
	if found && err == nil {
		err = json.Unmarshal(encoded, &w)
	}
	if err == nil && w.Version != marksVersion {
		err = fmt.Errorf("the saved marks have format version %d, and this release reads version %d", w.Version, marksVersion)
	}
	return w, f.Fail(err)
}

func (f *commitFn) store(states state.Provider, w waiting) error {
	encoded, err := json.Marshal(w)
	return f.Fail(cmp.Or(err, f.Waiting.Write(states, encoded)))
}

func (f *commitFn) ProcessElement(states state.Provider, clock timers.Provider, _ int, encoded []byte, _ func(int, int)) error {
	w, err := f.load(states)
	var m mark
	if err = cmp.Or(err, f.Fail(json.Unmarshal(encoded, &m))); err != nil {
		return err
	}
	w.Marks = append(thin(w.Marks, m), m)
	f.Timers.Set(clock, mtime.Time(f.Job.TimerTime(m.At)).ToTime(), timers.WithTag(strconv.FormatInt(m.At, 10)))
	return f.store(states, w)
}

// thin drops a reader's newest mark in favour of the next if it has many, which only makes a restart read more.
func thin(marks []mark, next mark) []mark {
	const most = 32
	count, last := 0, 0
	for i, m := range marks {
		if m.Input == next.Input && m.Reader == next.Reader {
			count, last = count+1, i
		}
	}
	if count < most {
		return marks
	}
	return slices.Delete(marks, last, last+1)
}

func (f *commitFn) OnTimer(ctx context.Context, states state.Provider, _ timers.Provider, _ int, fired timers.Context, _ func(int, int)) error {
	reached, err := strconv.ParseInt(fired.Tag, 10, 64)
	if err != nil {
		return f.Fail(err)
	}
	w, err := f.load(states)
	if err != nil {
		return err
	}
	slices.SortStableFunc(w.Marks, func(a, b mark) int { return cmp.Compare(a.At, b.At) })
	due := slices.IndexFunc(w.Marks, func(m mark) bool { return m.At > reached })
	if due < 0 {
		due = len(w.Marks)
	}
	if err := f.commit(ctx, w.Marks[:due]); err != nil {
		return err
	}
	w.Marks = w.Marks[due:]
	return f.store(states, w)
}

// commit takes marks in the order of their times.
func (f *commitFn) commit(ctx context.Context, marks []mark) error {
	start, err := startOf(ctx, &f.Site, f.Circuit)
	if err != nil {
		return err
	}
	for _, input := range f.Circuit.Committed {
		checkpoint := live.Checkpoint{}
		for _, m := range marks {
			if m.Input == input.ID {
				maps.Copy(checkpoint, m.Checkpoint)
			}
		}
		if len(checkpoint) == 0 {
			continue
		}
		if err := start.stores[input.ID].Commit(ctx, checkpoint); err != nil {
			return failOf(input, err)
		}
	}
	for _, m := range marks {
		sessionOf(&f.Site, m.Input, m.Reader).committed.Store(m.At)
	}
	return nil
}
