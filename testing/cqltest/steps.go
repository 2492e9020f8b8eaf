package cqltest

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/beamcql/beamcql/cql"
	"github.com/beamcql/beamcql/internal/data/block"
	"github.com/beamcql/beamcql/internal/data/chrono"
	"github.com/beamcql/beamcql/internal/data/gotype"
	"github.com/beamcql/beamcql/internal/plan"
	"github.com/beamcql/beamcql/internal/run/timeline"
	"github.com/beamcql/beamcql/testing/internal/harness"
)

// A Step is a part of a test: input, a move in time, an expectation or a setting. Messages number the steps from 1.
type Step struct{ apply func(*test) error }

// Rows gives rows to an input stream. If the script declares the stream, each column takes the field of its name;
// otherwise the fields are the columns. Every input needs a Rows, if only an empty one: Rows[Bid]("bids").
//
// A row's time is the declared event.time, or else the field tagged `cql:",eventtime"`, or else the last [At].
// Rows of equal time keep the order in which they are given.
func Rows[T any](stream string, rows ...T) Step {
	return Step{func(t *test) error {
		switch {
		case t.ended:
			return errEnded
		case len(t.wants) > 0:
			t.interleaved = true
		}
		record, err := t.bind(stream, false, reflect.TypeFor[T]())
		t.now().Rows, t.now().Record = reflect.ValueOf(rows), record
		t.inputs = append(t.inputs, streamStep{stream, len(t.events) - 1})
		return err
	}}
}

// At sets the time of the rows that follow, where their stream has no other. It need not rise, and does not move the watermark.
func At(time time.Time) Step {
	return Step{func(t *test) (err error) {
		t.now().Time, err = millis(time)
		return err
	}}
}

// Watermark says that no input has more rows from before a time, so a window that ends at that time emits.
// Such a row that does follow is treated as in a deployed job. If a query drops it as late, that fails the test unless
// [WantLate] counts it.
func Watermark(time time.Time) Step {
	return Step{func(t *test) error {
		watermark, err := millis(time)
		switch {
		case err != nil:
			return err
		case t.ended:
			return errEnded
		case watermark < t.now().Watermark:
			return fmt.Errorf("the watermark cannot go back from %s to %s", harness.Instant(t.now().Watermark), harness.Instant(watermark))
		}
		t.now().Watermark, t.live = watermark, true
		return nil
	}}
}

// End ends the inputs of a live test, so that every open window emits. Without it, what they would emit is not judged.
func End() Step {
	return Step{func(t *test) error {
		if t.ended {
			return errEnded
		}
		t.ended = true
		t.live = true
		t.end = len(t.events) - 1
		return nil
	}}
}

// Want is the rows of a stream, in its order, and no others. It can be an output, any stream on the way there, or "select" for a
// SELECT that stands alone. Each column must have a field of T, and each field a column. Floats compare to nine digits,
// and times as instants, to the millisecond.
//
// In a live test it is the rows since the stream's last Want, and Want[T](stream) says that there are none.
// Otherwise a stream's Wants are joined, and must follow all Rows.
func Want[T any](stream string, rows ...T) Step {
	return Step{func(t *test) error {
		record, err := t.bind(stream, true, reflect.TypeFor[T]())
		t.wants = append(t.wants, wanted{streamStep{stream, len(t.events) - 1}, record, reflect.ValueOf(rows)})
		return err
	}}
}

// WantBad is how many bad rows a stream has in the whole test, under SET on.error = 'skip'. The default is none.
// A row counts for the stream that it was to enter.
func WantBad(stream string, rows int) Step { return wantCount(bad, stream, rows) }

// WantLate is how many rows of an input its queries drop as late in the whole test. The default is none.
// A row counts for each query that drops it. To count those of one query alone, name the stream that it fills.
func WantLate(stream string, rows int) Step { return wantCount(late, stream, rows) }

func wantCount(kind countKind, stream string, rows int) Step {
	return Step{func(t *test) error {
		key := countKey{kind, strings.ToLower(stream)}
		if _, repeated := t.counts[key]; repeated {
			return fmt.Errorf("the %s rows of stream %s are counted once, for the whole test", kind, stream)
		}
		t.counts[key] = int64(rows)
		return nil
	}}
}

// WantError says that the script must not compile, or that its job must fail. text is the code of a compile error,
// such as "unknown-column", or a part of the message. Codes stay the same in later releases, and messages may not.
func WantError(text string) Step {
	return Step{func(t *test) error {
		if text == "" || t.wantedError != "" {
			return errors.New("a test can want one error, and must give its code or a part of its message")
		}
		t.wantedError = text
		return nil
	}}
}

// Param gives the value of :name, as sdk.Param does.
func Param(name string, value any) Step {
	return Step{func(t *test) error {
		t.parameters[name] = value
		return nil
	}}
}

// CompileWith says how the script is compiled: with which settings, and whether strictly.
func CompileWith(options cql.Options) Step {
	return Step{func(t *test) error {
		t.options = options
		return nil
	}}
}

var errEnded = errors.New("the inputs have ended")

func millis(t time.Time) (int64, error) {
	if seconds := t.Unix(); seconds < chrono.MinInstant/1000 || seconds > chrono.MaxInstant/1000 {
		return 0, fmt.Errorf("%v does not fit TIMESTAMP", t)
	}
	return t.UnixMilli(), nil
}

// test collects the steps of one Check.
type test struct {
	options    cql.Options
	parameters map[string]any
	bindings   []plan.Binding

	events []timeline.Event // one for each step, and one after the last
	inputs []streamStep
	end    int // the event after which the inputs end

	live, ended bool
	interleaved bool // a Rows follows a Want

	wants       []wanted
	counts      map[countKey]int64
	wantedError string
}

// streamStep is a step that names a stream.
type streamStep struct {
	stream string
	event  int
}

type wanted struct {
	streamStep
	record *gotype.Record
	rows   reflect.Value
}

func newTest(steps []Step) (*test, error) {
	t := &test{parameters: map[string]any{}, counts: map[countKey]int64{}, end: len(steps)}
	t.events = []timeline.Event{{Time: block.NoTime, Watermark: block.NoTime}}
	for i, step := range steps {
		if step.apply != nil {
			if err := step.apply(t); err != nil {
				return nil, fmt.Errorf("step %d: %w", i+1, err)
			}
		}
		t.events = append(t.events, timeline.Event{Time: t.now().Time, Watermark: t.now().Watermark})
	}
	switch {
	case len(t.wants)+len(t.counts) == 0 && t.wantedError == "":
		return nil, errors.New("the test wants nothing; add a Want")
	case t.interleaved && !t.live:
		return nil, errors.New("a Rows follows a Want, and without a Watermark or an End all rows come at once; add one, or move the Want")
	}
	return t, nil
}

// now returns the event of the step that is being applied.
func (t *test) now() *timeline.Event { return &t.events[len(t.events)-1] }

// standalone is the stream of a SELECT that stands alone.
const standalone = "select"

func (t *test) bind(stream string, output bool, of reflect.Type) (*gotype.Record, error) {
	record, err := gotype.RecordOf(of)
	binding := plan.Binding{Stream: stream, Output: output, Record: record, Encoded: !output && of == reflect.TypeFor[[]byte]()}
	switch {
	case stream == "":
		return nil, fmt.Errorf("the stream needs a name; that of a SELECT which stands alone is %q", standalone)
	case err != nil:
		return nil, fmt.Errorf("stream %s: %w", stream, err)
	case output && strings.EqualFold(stream, standalone):
		binding.Stream = ""
	}
	i := slices.IndexFunc(t.bindings, func(b plan.Binding) bool { return b.Output == output && strings.EqualFold(b.Stream, binding.Stream) })
	if i < 0 {
		t.bindings = append(t.bindings, binding)
	} else if earlier := t.bindings[i].Record.Go; earlier != of {
		return nil, fmt.Errorf("the rows of stream %s are %s here, and %s in an earlier step", stream, of, earlier)
	}
	return record, nil
}
