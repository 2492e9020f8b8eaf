//go:build unix

package main

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"
)

// An engine runs jobs, each in a process of its own.
type engine struct {
	name, title string
	// prepare readies the engine in its folder, and returns its version and how to run a script there.
	prepare func(dir string) (version string, start starter, err error)
	// script writes the task's rows to out.
	script func(t task, out string) string
	// rows is a DuckDB query that reads out as text columns.
	rows func(t task, out string) string
	// isFlinkSQL is set for Flink SQL, which cannot run every job, and can run several scripts in one process.
	isFlinkSQL bool
}

type starter func(scripts ...string) *exec.Cmd

var engines = []engine{beamcql, beamcqlOnFlink, flinkSQL, flinkSQLBatch, duckDB}

// A prepared engine keeps its scripts and results in dir.
type prepared struct {
	engine
	dir, version string
	start        starter
}

func prepare(e engine, workDir string) (p prepared, err error) {
	p = prepared{engine: e, dir: filepath.Join(workDir, e.name)}
	if err := os.MkdirAll(p.dir, 0o777); err != nil {
		return p, err
	}
	if p.version, p.start, err = e.prepare(p.dir); err != nil {
		return p, fmt.Errorf("preparing %s: %w", e.title, err)
	}
	return p, nil
}

func (p prepared) canRun(j job) bool { return !p.isFlinkSQL || j.notOnFlink == "" }

func (p prepared) resultPath(t task) string { return filepath.Join(p.dir, t.name+".out") }

// command writes the tasks' scripts, removes their earlier results, and returns the command that runs them.
func (p prepared) command(tasks ...task) (*exec.Cmd, error) {
	var scripts []string
	for _, t := range tasks {
		path := filepath.Join(p.dir, t.name+".sql")
		if err := os.WriteFile(path, []byte(p.script(t, p.resultPath(t))), 0o666); err != nil {
			return nil, err
		}
		if err := os.RemoveAll(p.resultPath(t)); err != nil {
			return nil, err
		}
		scripts = append(scripts, path)
	}
	command := p.start(scripts...)
	command.Dir = p.dir
	return command, nil
}

// output runs a command. If it fails, the error has what it printed.
func output(command *exec.Cmd) (string, error) {
	text, err := command.CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("%s: %w\n%s", filepath.Base(command.Args[0]), err, strings.TrimSpace(string(text)))
	}
	return strings.TrimSpace(string(text)), nil
}

// A measurement is the time and memory of a whole process. On Linux a child's peak memory is at least its parent's, so
// this program must hold no data.
type measurement struct {
	wall, cpu time.Duration
	peakBytes int64
}

// A launcher prepares one run.
type launcher func() (*exec.Cmd, error)

func measureOnce(next launcher) (measurement, error) {
	command, err := next()
	if err != nil {
		return measurement{}, err
	}
	started := time.Now()
	if _, err := output(command); err != nil {
		return measurement{}, err
	}
	state := command.ProcessState
	return measurement{wall: time.Since(started), cpu: state.UserTime() + state.SystemTime(), peakBytes: peakBytes(state)}, nil
}

func measure(runs int, enough time.Duration, next launcher) (measurement, error) {
	medians, err := measureInTurn(runs, enough, next)
	return medians[0], err
}

// measureInTurn runs each launcher several times, and returns for each the run with the median wall time, with the
// highest peak memory of any run. The launchers take turns, so that a machine whose speed drifts slows them alike. It
// stops early once the runs have taken long enough.
func measureInTurn(runs int, enough time.Duration, launchers ...launcher) ([]measurement, error) {
	measured, medians := make([][]measurement, len(launchers)), make([]measurement, len(launchers))
	for run, began := 0, time.Now(); run == 0 || run < runs && time.Since(began) < enough; run++ {
		for i, next := range launchers {
			m, err := measureOnce(next)
			if err != nil {
				return medians, err
			}
			measured[i] = append(measured[i], m)
		}
	}
	for i, all := range measured {
		slices.SortFunc(all, func(a, b measurement) int { return cmp.Compare(a.wall, b.wall) })
		medians[i] = all[(len(all)-1)/2]
		for _, m := range all {
			medians[i].peakBytes = max(medians[i].peakBytes, m.peakBytes)
		}
	}
	return medians, nil
}

func peakBytes(state *os.ProcessState) int64 {
	usage, _ := state.SysUsage().(*syscall.Rusage)
	if runtime.GOOS == "darwin" {
		return usage.Maxrss
	}
	return usage.Maxrss * 1024
}

// quote makes an SQL string of a path.
func quote(elements ...string) string {
	return "'" + strings.ReplaceAll(filepath.Join(elements...), "'", "''") + "'"
}
