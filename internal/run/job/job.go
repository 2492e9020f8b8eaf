// Package job is what the program that starts a job shares with its workers: the configuration, the names of the counters,
// and, where the workers are in the same process, its standard output.
package job

import (
	"context"
	"crypto/rand"
	"io"
	"maps"
	"os"
	"strconv"
	"strings"
	"sync"

	"github.com/beamcql/beamcql/internal/connector/files"
	"github.com/beamcql/beamcql/internal/extension"
	"github.com/beamcql/beamcql/internal/plan"
)

// Config is one run of a plan.
type Config struct {
	ID     string
	Dir    string         // absolute; relative paths start here
	Table  bool           // the console is a terminal
	Paths  map[int]string // of the inputs, by operator
	Places map[int]string `json:",omitempty"` // how the inputs without files name a record
	// Replays means that files are read as live input, as Tuning.Live asks. A job with a live source is Live without that.
	Replays bool
	// Remote means that the workers are not in the process that submits the job.
	Remote bool `json:",omitzero"`
	// Embedded means that the runner and all the workers are in this process, and never retry. So neither a bounded job's shuffled
	// rows nor a live one's state need pass through the runner.
	Embedded bool `json:",omitzero"`
	// Cluster is the runner, if that is outside this process.
	Cluster Cluster `json:",omitzero"`
	// Values means that the console is read by a program, and takes the records of block.AppendRow.
	Values bool `json:",omitzero"`
	// Added are the files of ADD FILE. The translator hands them to the operators that read them.
	Added extension.Files `json:"-"`
	Tuning
}

// Tuning is how a job is cut up. It never changes the rows. Zero values stand for the defaults, and tests vary them.
type Tuning struct {
	// Lanes is the number of parallel copies of each stage. Prism runs a stage on one core, so copies are how it uses more.
	Lanes      int
	Shards     int   // of a statement without PARALLEL
	BlockRows  int   // of input
	PieceBytes int64 // the least of a file that is worth reading apart
	// Live replays each input as an unbounded stream, out of order within its event.delay as Seed dictates.
	Live bool
	Seed uint64
	// MayBeLate keeps live batches in state, where a late row is seen, and not in Beam's windows. Go values as input set it.
	MayBeLate bool
	// KeepOpen makes a replay go on after its last row, with the watermark rising, until the job is cancelled.
	KeepOpen bool
	// Forgetful workers rebuild a live shard from its state at every call, as they would after a failure.
	Forgetful bool
	// Timeline names the timeline.Timeline that plays the part of the bound streams' PCollections.
	Timeline string
	// Prompt timers fire at the very millisecond of their work. Otherwise they wait for a tick, and longer in a backlog.
	Prompt bool
	// Pool is the address of a Beam worker pool that runs the job in place of this process.
	Pool string
}

const (
	// MaxLanes is the number of bundles that prism runs at once.
	MaxLanes = 8
	// PieceBytes is the default of Tuning.PieceBytes.
	PieceBytes = 1 << 20
)

type tuningKey struct{}

// WithTuning returns a context under which package sdk runs jobs with a tuning.
func WithTuning(ctx context.Context, t Tuning) context.Context {
	return context.WithValue(ctx, tuningKey{}, t)
}

// TuningOf returns what WithTuning gave, or the zero Tuning.
func TuningOf(ctx context.Context) Tuning {
	t, _ := ctx.Value(tuningKey{}).(Tuning)
	return t
}

// New returns the configuration of a new run.
func New(p *plan.Plan, dir string, tuning Tuning) Config {
	c := Config{ID: strings.ToLower(rand.Text()[:12]), Dir: dir, Paths: map[int]string{}, Places: map[int]string{}, Replays: tuning.Live, Tuning: tuning}
	c.Live = c.Live || p.Live()
	for _, op := range p.Operators {
		if input, ok := op.Body.(*plan.Input); ok {
			c.Paths[op.ID] = input.Source.Path
			if places := placesOf(input.Source); places != "" {
				c.Places[op.ID] = places
			}
		}
	}
	return c
}

// IsInput reports whether an operator reads a source.
func (c *Config) IsInput(operator int) bool {
	_, ok := c.Paths[operator]
	return ok
}

// WithInput returns c with an operator counted among those that read a source.
func (c *Config) WithInput(operator int, path string) Config {
	changed := *c
	changed.Paths = map[int]string{operator: path}
	maps.Copy(changed.Paths, c.Paths)
	return changed
}

// DataSourceName is the name of a data source's counters, which is not that of a stream.
func DataSourceName(name string) string { return "data source " + name }

// Destination returns where an output operator writes.
func (c *Config) Destination(operator int, output *plan.Output) files.Destination {
	d := files.NewDestination(c.Dir, output.Sink, c.ID+"-"+strconv.Itoa(operator))
	d.SingleProcess, d.Format, d.Columns = !c.Remote, output.Format, output.Declared
	return d
}

// The namespaces of a job's Beam counters. A counter's name is a stream's, except that a warning's is its text.
const (
	RowsIn     = "beamcql.in"
	RowsOut    = "beamcql.out"
	LateRows   = "beamcql.late"
	BadRows    = "beamcql.bad"
	StateBytes = "beamcql.state.bytes" // it grows and shrinks
	BytesRead  = "beamcql.bytes.read"
	BytesTotal = "beamcql.bytes.total"
	Warnings   = "beamcql.warning"
	// GuardedCells counts the cells that were written after an apostrophe, so that no spreadsheet runs them.
	GuardedCells = "beamcql.guarded"
	// A column's counters are named by the warning that is due if some readers lacked it and none had it.
	ColumnLacked = "beamcql.column.lacked"
	ColumnHad    = "beamcql.column.had"
)

// Member is a DoFn that handles a job's rows.
type Member interface {
	Config() Config
	// Where names its statement and its stream.
	Where() string
}

// Owner is the DoFn that completes a job, and so knows what it leaves behind if it fails.
type Owner interface {
	Config() Config
	CleanUp() error
}

// Local is what a job has in this process.
type Local struct {
	Stdout  io.Writer
	Control *Control
	Readers Readers
	// OnLocalRunner means that the job is known to run on the local runner.
	OnLocalRunner bool
	// Cache holds what workers could rebuild from the job's state.
	Cache sync.Map

	shared sync.Map // of *shared
}

var locals sync.Map

// Local returns the job's share of this process.
func (c *Config) Local() *Local {
	found, ok := locals.Load(c.ID)
	if !ok {
		found, _ = locals.LoadOrStore(c.ID, &Local{Stdout: os.Stdout, Control: &Control{}})
	}
	local, _ := found.(*Local)
	return local
}

// Release frees the job's Local.
func (c *Config) Release() { locals.Delete(c.ID) }
