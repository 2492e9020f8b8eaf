//go:build unix

package main

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// bench is one run of the command.
type bench struct {
	rows       int64
	runs       int
	enough     time.Duration
	checkOnly  bool
	page       section
	dir, chart string
	keep       bool

	engines []prepared
	written map[string]bool // the datasets in dir
	failed  []string
	results strings.Builder
	out     io.Writer // standard output and results
}

// An outcome holds the results of one job on all engines.
type outcome struct {
	job
	measured map[string]measurement // by engine, for those that ran it to the end
	plain    measurement            // of a variant: the first engine's plain runs, which took turns with its own
	rows     int64                  // that they agree on; 0 if they were not compared
	failed   bool
}

func (b *bench) runSuite(s suite, varied []variant) error {
	r := report{suite: s, rows: b.rows, engines: b.engines}
	var err error
	if r.outcomes, err = b.runJobs(s, variant{}, b.engines); err != nil {
		return err
	}
	varies := s.name == bidSuite.name && len(varied) > 0
	switch {
	case b.checkOnly:
		r.printAgreement(b.out)
	case !varies || len(b.engines) > 1: // the variants' table has the first engine's plain times too
		err = b.reportTimes(r)
	}
	if err != nil || !varies {
		return err
	}
	outcomes, on := make([][]outcome, len(varied)), b.engines[:1:1]
	if i := slices.IndexFunc(b.engines, func(p prepared) bool { return p.name == duckDB.name }); i > 0 {
		on = append(on, b.engines[i])
	}
	for i, v := range varied {
		if outcomes[i], err = b.runJobs(s, v, on); err != nil {
			return err
		}
		if name := s.data(b.rows, v).name; !b.keep && name != s.data(b.rows, variant{}).name {
			_ = os.RemoveAll(filepath.Join(b.dir, "data", name)) // so that the next variant has the page cache
			delete(b.written, name)
		}
	}
	if !b.checkOnly {
		r.printVariants(b.out, varied, outcomes)
	}
	return nil
}

func (b *bench) reportTimes(r report) error {
	if b.chart != "" {
		if err := os.WriteFile(b.chart, []byte(r.chart()), 0o666); err != nil {
			return err
		}
		if link, err := filepath.Rel(filepath.Dir(b.page.path), b.chart); err == nil {
			fmt.Fprintf(&b.results, "![Seconds for each job on each engine](%s)\n\n", filepath.ToSlash(link))
		}
	}
	r.printTimes(b.out)
	for _, p := range b.engines {
		if p.isFlinkSQL || p.name == beamcqlOnFlink.name {
			startUp, err := b.startUp(p)
			if err != nil {
				return err
			}
			r.printStartUp(b.out, p, startUp)
		}
		if p.name == beamcql.name && r.name == bidSuite.name {
			m, err := measureCheck(p)
			if err != nil {
				return err
			}
			fmt.Fprintf(b.out, "`beamcql check` takes %d ms over a script of 52 lines and 16 queries.\n\n", m.wall.Milliseconds())
		}
	}
	return nil
}

const startUpRows = 1000

// startUp is the time of the simplest job over next to no data.
func (b *bench) startUp(p prepared) (time.Duration, error) {
	t := task{job: bidSuite.jobs[0], data: bidData(startUpRows, variant{}), dataDir: filepath.Join(b.dir, "data", "start-up")}
	t.name = "start-up"
	if err := t.data.write(t.dataDir); err != nil {
		return 0, err
	}
	m, err := measure(b.runs, b.enough, p.launcher(t))
	return m.wall, err
}

// runJobs goes on after a job that fails, which it reports and records.
func (b *bench) runJobs(s suite, v variant, on []prepared) (outcomes []outcome, err error) {
	data := s.data(b.rows, v)
	dataDir := filepath.Join(b.dir, "data", data.name)
	if !b.written[data.name] {
		if err := data.write(dataDir); err != nil {
			return nil, err
		}
		b.written[data.name] = true
	}
	var tasks []task
	for _, j := range s.jobs {
		tasks = append(tasks, task{job: j, data: data, dataDir: dataDir, ordered: v.ordered, discard: s.discards && !b.checkOnly})
	}
	for _, p := range on {
		if b.runsTogether(p) {
			together := slices.DeleteFunc(slices.Clone(tasks), func(t task) bool { return !p.canRun(t.job) })
			fmt.Fprintf(os.Stderr, "running %d jobs on %s\n", len(together), p.title)
			if _, err := measureOnce(func() (*exec.Cmd, error) { return p.command(together...) }); err != nil {
				b.fail(p.name, err)
			}
		}
	}
	for _, t := range tasks {
		outcomes = append(outcomes, b.runTask(t, v, on))
	}
	return outcomes, nil
}

// runsTogether reports whether an engine runs all the jobs in one process, which saves a check from starting a JVM for
// each.
func (b *bench) runsTogether(p prepared) bool { return b.checkOnly && p.isFlinkSQL }

func (b *bench) runTask(t task, v variant, on []prepared) outcome {
	o, label, failures := outcome{job: t.job, measured: map[string]measurement{}}, strings.TrimSpace(t.name+" "+v.name), len(b.failed)
	var ran []prepared
	for _, p := range on {
		if !p.canRun(t.job) {
			continue
		}
		runs := b.runs
		if b.checkOnly || v.name != "" && p.name == duckDB.name {
			runs = 1
		}
		var m measurement
		if !b.runsTogether(p) {
			launchers := []launcher{p.launcher(t)}
			if v.name != "" && p.name == on[0].name && !b.checkOnly {
				launchers = []launcher{p.launcher(b.plain(t)), p.launcher(t)} // the variant's result is the one that stays
			}
			medians, err := measureInTurn(runs, b.enough, launchers...)
			if err != nil {
				b.fail(label+" on "+p.name, err)
				continue
			}
			m = medians[len(medians)-1]
			if len(medians) > 1 {
				o.plain = medians[0]
			}
			fmt.Fprintf(os.Stderr, "%-18s %-16s %6.2f s %6.2f CPU s %6d MB\n", label, p.name, m.wall.Seconds(), m.cpu.Seconds(), m.peakBytes/1e6)
		}
		o.measured[p.name], ran = m, append(ran, p)
	}
	if len(ran) > 1 && !t.discard && t.unrepeatable == "" {
		var err error
		if o.rows, err = sameRows(t, ran); err != nil {
			b.fail(label, err)
		}
	}
	for _, p := range ran {
		if !b.keep {
			_ = os.RemoveAll(p.resultPath(t)) // the whole folder goes at the end
		}
	}
	o.failed = len(b.failed) > failures
	return o
}

// plain returns a variant's task without the variant. Its data has been written.
func (b *bench) plain(t task) task {
	t.data, t.ordered = bidData(b.rows, variant{}), false
	t.dataDir = filepath.Join(b.dir, "data", t.data.name)
	return t
}

func (p prepared) launcher(t task) launcher {
	return func() (*exec.Cmd, error) {
		if err := bringIntoCache(t.dataDir); err != nil {
			return nil, err
		}
		return p.command(t)
	}
}

func (b *bench) fail(what string, err error) {
	fmt.Fprintf(os.Stderr, "%s: %v\n", what, err)
	b.failed = append(b.failed, what)
}
