//go:build unix

package main

import (
	"cmp"
	"embed"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/tools/txtar"
)

//go:embed jobs nexmark
var jobFiles embed.FS

// A job is one query, read from an archive whose first line is its title and whose sections are these fields.
type job struct {
	name, title string

	columns      string // of the result; $KEY and $MONEY are types that depend on the data
	key          string // of the result, if it may be updating
	sql          string // in Flink SQL
	cql          string // for beamcql, if it is not given sql
	duckdb       string // for DuckDB, if it is not given sql
	duckdbFirst  string // a statement to run before that
	notOnFlink   string // why Flink SQL cannot run it
	unrepeatable string // why its rows cannot be compared
}

// A suite is the jobs over one kind of data.
type suite struct {
	name string // of its folder
	unit string // what -rows counts
	jobs []job
	data func(rows int64, v variant) dataset
	// discards means that a timed job writes no rows, so that no engine pays for writing the changes of an updating
	// result.
	discards bool
}

var (
	bidSuite = suite{
		name: "jobs", unit: "bids", data: bidData,
		jobs: loadJobs("jobs", "filter", "project", "batch", "distinct", "hop", "session", "slide", "running", "batchjoin", "slidejoin"),
	}
	nexmarkSuite = suite{name: "nexmark", unit: "events", data: nexmarkData, jobs: loadJobs("nexmark", nexmarkNames()...), discards: true}
)

func nexmarkNames() (names []string) {
	for i := range 23 {
		names = append(names, fmt.Sprint("q", i))
	}
	return names
}

// loadJobs panics if an embedded file is wrong.
func loadJobs(folder string, names ...string) (jobs []job) {
	for _, name := range names {
		text, err := jobFiles.ReadFile(folder + "/" + name + ".txtar")
		if err != nil {
			panic(err)
		}
		archive, j := txtar.Parse(text), job{name: name}
		j.title, _, _ = strings.Cut(string(archive.Comment), "\n")
		j.title, _, _ = strings.Cut(j.title, ":")
		sections := map[string]*string{
			"columns": &j.columns, "key": &j.key, "sql": &j.sql, "cql": &j.cql, "duckdb": &j.duckdb, "duckdb first": &j.duckdbFirst,
			"not on flink": &j.notOnFlink, "unrepeatable": &j.unrepeatable,
		}
		for _, section := range archive.Files {
			if sections[section.Name] == nil {
				panic(fmt.Sprintf("job %s has the unknown section %q", name, section.Name))
			}
			*sections[section.Name] = strings.TrimSpace(string(section.Data))
		}
		j.duckdb = cmp.Or(j.duckdb, j.sql)
		jobs = append(jobs, j)
	}
	return jobs
}

// choose returns the suites with only the jobs that names mention, by their own name or their suite's.
func choose(names []string) (chosen []suite, err error) {
	known := []string{}
	for _, s := range []suite{bidSuite, nexmarkSuite} {
		known = append(known, s.name)
		for _, j := range s.jobs {
			known = append(known, j.name)
		}
		if !slices.Contains(names, s.name) {
			s.jobs = slices.DeleteFunc(slices.Clone(s.jobs), func(j job) bool { return !slices.Contains(names, j.name) })
		}
		if len(s.jobs) > 0 {
			chosen = append(chosen, s)
		}
	}
	for _, name := range names {
		if !slices.Contains(known, name) {
			return nil, fmt.Errorf("there is no job %q; choose from %s", name, strings.Join(known, ", "))
		}
	}
	return chosen, nil
}

type column struct{ name, kind string }

var columnPattern = regexp.MustCompile(`(\w+) (\w+(?:\([^)]*\))?)`)

func parseColumns(declaration string) (columns []column) {
	for _, match := range columnPattern.FindAllStringSubmatch(declaration, -1) {
		columns = append(columns, column{match[1], match[2]})
	}
	return columns
}

// A task is a job over data that has been written.
type task struct {
	job
	data    dataset
	dataDir string
	ordered bool
	discard bool
	// finalOnly lets beamcql skip the changes that lead to an updating result, as it does for a file alone.
	finalOnly bool
}

func (t task) resultColumns() string {
	return strings.NewReplacer("$KEY", t.data.keyType, "$MONEY", t.data.moneyType).Replace(t.columns)
}

// inputs returns the tables that the job reads.
func (t task) inputs() []table {
	return slices.DeleteFunc(slices.Clone(t.data.tables), func(in table) bool {
		return !regexp.MustCompile(`(FROM|JOIN|TABLE|AS a,) ` + in.name + `\b`).MatchString(t.sql)
	})
}
