package sdk

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/graph/window"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/typex"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/log"

	"github.com/beamcql/beamcql/cql"
	"github.com/beamcql/beamcql/internal/data/gotype"
	"github.com/beamcql/beamcql/internal/plan"
	"github.com/beamcql/beamcql/internal/plan/planfile"
	"github.com/beamcql/beamcql/internal/run/job"
	"github.com/beamcql/beamcql/translate"
)

// Query adds a SELECT to a pipeline as one transform, and returns its rows as a PCollection of T.
// [Bounded] and [Live] name its inputs. Other statements, such as SET and INSERT, may come before the SELECT.
//
// Each field of the struct T takes the select item of its name. For a single item, T may be a plain value such as int64.
// Each element has its row's time as its timestamp. A query without a window of its own keeps the Beam windows of its
// inputs, and aggregates and joins within them. The result of any other is in the global window.
//
// A fault in the query, or a field that does not suit its column, is a *[cql.Error]. Nothing is then added to the pipeline.
func Query[T any](s beam.Scope, query string, with ...Option) (beam.PCollection, error) {
	var rows beam.PCollection
	err := Apply(s, "query", query, append(slices.Clone(with), bindOutput("", reflect.TypeFor[T](), &rows))...)
	return rows, err
}

// Apply adds a script of one application to a pipeline. file is its name in errors. Any of its streams can be bound to a
// PCollection with [Bounded], [Live] or [Output]; the others keep their connectors.
//
// Relative paths start at the working directory, and the workers must see the same files. Apply checks that they can be
// read and written. It prints nothing, saves no plan, and connects to no database.
func Apply(s beam.Scope, file, script string, with ...Option) error {
	var a application
	for _, option := range with {
		if option.apply != nil {
			a.fault = errors.Join(a.fault, option.apply(&a))
		}
	}
	if !s.IsValid() {
		a.fault = errors.Join(a.fault, errors.New("the scope belongs to no pipeline"))
	}
	if err := cmp.Or(a.fault, a.assignDelays()); err != nil {
		return err
	}
	p, err := a.compile(file, script)
	if err != nil {
		return err
	}
	config, err := a.configure(p)
	if err != nil {
		return err
	}
	config.Live = config.Live || slices.ContainsFunc(a.ends, func(e *translate.End) bool { return e.Live })
	if err := translate.Build(s.Scope(p.Name), p, config, a.ends...); err != nil {
		return err
	}
	for end, rows := range a.outputs {
		*rows = end.Elements
	}
	return nil
}

// application collects the options of one call of Apply.
type application struct {
	options    cql.Options
	configured bool
	parameters map[string]any
	ends       []*translate.End
	delays     map[string]time.Duration // by lower-case stream
	outputs    map[*translate.End]*beam.PCollection
	runner     *RunOptions // nil if it is not known
	warnings   *[]cql.Diagnostic
	fault      error
}

// configure returns the configuration for the runner of RunsOn, or else one that suits any runner.
func (a *application) configure(p *plan.Plan) (job.Config, error) {
	if a.runner != nil {
		if err := checkRunner(context.Background(), []plan.Step{{Plan: p}}, *a.runner); err != nil {
			return job.Config{}, err
		}
		return prepare(p, *a.runner)
	}
	config, err := prepare(p, RunOptions{})
	config.MayBeRemote = true
	if refusal := checkInputsElsewhere(p); refusal != nil {
		config.LocalOnly = refusal.Error()
	}
	return config, err
}

func (a *application) compile(file, script string) (*plan.Plan, error) {
	var bindings []plan.Binding
	for _, end := range a.ends {
		bindings = append(bindings, end.Binding)
	}
	options := a.options
	options.Parameters = map[string]any{}
	maps.Copy(options.Parameters, a.options.Parameters)
	maps.Copy(options.Parameters, a.parameters)
	var steps []plan.Step
	warnings, err := cql.Compile(file, script, options, &steps, bindings...)
	if err != nil {
		return nil, err
	}
	for _, warning := range warnings {
		if a.warnings != nil {
			*a.warnings = append(*a.warnings, warning)
		} else {
			log.Warn(context.Background(), warning)
		}
	}
	steps = slices.DeleteFunc(steps, func(step plan.Step) bool { return step.Explain || step.Plan == nil && step.Load == nil })
	if len(steps) != 1 {
		return nil, fmt.Errorf("a pipeline takes one application, and the script submits %d", len(steps))
	}
	if steps[0].Load != nil && len(bindings) > 0 {
		return nil, fmt.Errorf("%s: the streams of a plan file cannot be bound to PCollections", steps[0].Load.Statement)
	}
	if steps, err = planfile.Resolve(steps, ""); err != nil {
		return nil, err
	}
	return steps[0].Plan, translate.Check(steps[0].Plan)
}

// An Option is an input, an output, a parameter or a setting of [Query] or [Apply].
type Option struct{ apply func(*application) error }

// Bounded makes a finite PCollection the stream of this name. If the script declares the stream, each column takes the field
// of its name and the connector is ignored; elements of type []byte or string are decoded with its SERDE, if it has one.
// Otherwise the fields are the columns.
//
// A row's time is the declared event.time, or else the field tagged `cql:",eventtime"`, or else the element's timestamp.
// No row is late, whatever the order of the elements.
func Bounded(stream string, rows beam.PCollection) Option { return bindInput(stream, rows, false) }

// Live is [Bounded] for a PCollection that may never end. Windows emit once its watermark has passed them by the stream's [Delay].
// A row that comes too late for one is counted, and goes to the stream rejects if the script reads that.
func Live(stream string, rows beam.PCollection) Option { return bindInput(stream, rows, true) }

func bindInput(stream string, rows beam.PCollection, live bool) Option {
	return Option{func(a *application) error {
		switch {
		case stream == "":
			return errors.New("an input needs a name")
		case !rows.IsValid():
			return fmt.Errorf("stream %s: the PCollection belongs to no pipeline", stream)
		case rows.Type().Class() == typex.Composite:
			return fmt.Errorf("stream %s: the elements are %v; put their parts in a struct", stream, rows.Type())
		}
		binding := plan.Binding{Stream: stream, Window: inheritedWindow(rows.WindowingStrategy().Fn)}
		return a.bind(&translate.End{Binding: binding, Elements: rows, Live: live}, rows.Type().Type())
	}}
}

// inheritedWindow returns Beam's windows as a plan's, or the zero Window for the global one.
func inheritedWindow(fn *window.Fn) plan.Window {
	w := plan.Window{Inherited: true, Batch: true}
	switch fn.Kind {
	case window.FixedWindows:
		w.Text = fmt.Sprintf("Beam's fixed windows of %v", fn.Size)
		w.Measure, w.Size, w.Every, w.Once = plan.ByTime, fn.Size.Milliseconds(), fn.Size.Milliseconds(), true
	case window.SlidingWindows:
		w.Text = fmt.Sprintf("Beam's sliding windows of %v, every %v", fn.Size, fn.Period)
		w.Measure, w.Size, w.Every, w.Once = plan.ByTime, fn.Size.Milliseconds(), fn.Period.Milliseconds(), true
		w.Assigned = true // the PCollection already has a copy of the element in each
	case window.Sessions:
		w.Text = fmt.Sprintf("Beam's sessions with a gap of %v", fn.Gap)
		w.Measure, w.Size, w.Every = plan.BySession, fn.Gap.Milliseconds(), fn.Gap.Milliseconds()
	default:
		return plan.Window{}
	}
	return w
}

// Delay says how far the times of a [Live] input's rows may be behind its watermark. It takes the place of the stream's
// event.delay or the table's WATERMARK delay; without any of them the delay is five seconds.
// Windows wait that much longer, and the watermark of the results is held back by as much.
func Delay(stream string, delay time.Duration) Option {
	return Option{func(a *application) error {
		key := strings.ToLower(stream)
		if _, given := a.delays[key]; given {
			return fmt.Errorf("the delay of stream %s is given twice", stream)
		}
		if delay < 0 {
			return fmt.Errorf("the delay of stream %s is negative", stream)
		}
		if a.delays == nil {
			a.delays = map[string]time.Duration{}
		}
		a.delays[key] = delay
		return nil
	}}
}

// assignDelays gives each Delay to its input.
func (a *application) assignDelays() error {
	for stream, delay := range a.delays {
		i := slices.IndexFunc(a.ends, func(e *translate.End) bool { return !e.Output && strings.EqualFold(e.Stream, stream) })
		if i < 0 {
			return fmt.Errorf("stream %s has a delay, and is not bound as an input", stream)
		}
		a.ends[i].Delay = &delay
	}
	return nil
}

// Output sets *rows to the rows of a stream, as a PCollection of T like that of [Query]. It takes the place of an output
// stream's connector; any other stream can be tapped too.
func Output[T any](stream string, rows *beam.PCollection) Option {
	if stream == "" || rows == nil {
		return Option{func(*application) error { return errors.New("an output needs a name, and a PCollection to set") }}
	}
	return bindOutput(stream, reflect.TypeFor[T](), rows)
}

func bindOutput(stream string, t reflect.Type, rows *beam.PCollection) Option {
	return Option{func(a *application) error {
		end := &translate.End{Binding: plan.Binding{Stream: stream, Output: true}}
		if a.outputs == nil {
			a.outputs = map[*translate.End]*beam.PCollection{}
		}
		a.outputs[end] = rows
		return a.bind(end, t)
	}}
}

func (a *application) bind(end *translate.End, t reflect.Type) (err error) {
	if slices.ContainsFunc(a.ends, func(other *translate.End) bool {
		return other.Output == end.Output && strings.EqualFold(other.Stream, end.Stream)
	}) {
		return fmt.Errorf("stream %s is bound twice", end.Stream)
	}
	end.Encoded = t == reflect.TypeFor[[]byte]() || t == reflect.TypeFor[string]()
	end.Record, err = gotype.RecordOf(t)
	if err != nil && end.Stream != "" {
		return fmt.Errorf("stream %s: %w", end.Stream, err)
	}
	a.ends = append(a.ends, end)
	return err
}

// Param gives the value of :name, which stands wherever a literal can in an expression. It is never read as CQL.
// nil is NULL, and a slice gives the items of x IN (:name).
func Param(name string, value any) Option {
	return Option{func(a *application) error {
		if a.parameters == nil {
			a.parameters = map[string]any{}
		}
		key := strings.ToLower(strings.TrimPrefix(name, ":"))
		if _, given := a.parameters[key]; given {
			return fmt.Errorf("parameter %s is given twice", name)
		}
		a.parameters[key] = value
		return nil
	}}
}

// CompileWith says how the script is compiled: with which settings, and whether strictly.
func CompileWith(options cql.Options) Option {
	return Option{func(a *application) error {
		if a.configured {
			return errors.New("CompileWith is given twice")
		}
		a.options, a.configured = options, true
		return nil
	}}
}

// RunsOn says with which options the pipeline will run, by [Run] or by Beam. The script is then checked and translated as
// for that runner: its shards follow the parallelism, and Dataflow reads and writes Pub/Sub itself.
// Without it the translation suits any runner, but Pub/Sub, followed files and standard input need workers in this process.
func RunsOn(options RunOptions) Option {
	return Option{func(a *application) error {
		if a.runner != nil {
			return errors.New("RunsOn is given twice")
		}
		a.runner = &options
		return nil
	}}
}

// Warnings appends the compiler's warnings to a list. Without it they go to Beam's log.
func Warnings(list *[]cql.Diagnostic) Option {
	return Option{func(a *application) error {
		a.warnings = list
		return nil
	}}
}
