//go:build unix

package main

import (
	"context"
	"errors"
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/beamcql/beamcql/cql"
	"github.com/beamcql/beamcql/sdk"
)

var (
	benchRows    = flag.Int64("rows", 10_000_000, "how many bids or events BenchmarkJob reads")
	benchVariant = flag.String("variant", "", "the variant that BenchmarkJob runs")
)

// runHere runs a task on beamcql in this process.
func runHere(ctx context.Context, t task, out string) error {
	script, err := sdk.Compile(t.name, beamcql.script(t, out), cql.Options{})
	if err == nil {
		_, err = script.Run(ctx, sdk.RunOptions{})
	}
	return err
}

func written(t testing.TB, data dataset) task {
	dir := t.TempDir()
	if err := data.write(dir); err != nil {
		t.Fatal(err)
	}
	return task{data: data, dataDir: dir}
}

func preparedDuckDB(t *testing.T) prepared {
	if _, err := exec.LookPath("duckdb"); err != nil {
		t.Skip("duckdb is not on the PATH")
	}
	p, err := prepare(duckDB, t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func agreeWithDuckDB(t *testing.T, jobs []job, work task) {
	theirs, ours := preparedDuckDB(t), prepared{engine: beamcql, dir: t.TempDir()}
	for _, work.job = range jobs {
		t.Run(work.name, func(t *testing.T) {
			if err := runHere(t.Context(), work, ours.resultPath(work)); err != nil {
				t.Fatal(err)
			}
			if _, err := measureOnce(func() (*exec.Cmd, error) { return theirs.command(work) }); err != nil {
				t.Fatal(err)
			}
			if work.unrepeatable == "" {
				if _, err := sameRows(work, []prepared{ours, theirs}); err != nil {
					t.Fatal(err)
				}
				return
			}
			// Wherever the clock put the windows, they hold every bid once.
			const total = "SELECT sum(bids::BIGINT) FROM "
			sums, err := askDuckDB("", total+"("+resultQuery(work, ours)+") UNION "+total+"("+resultQuery(work, theirs)+")")
			if err != nil || strings.Contains(sums, "\n") {
				t.Fatalf("the totals of bids are %q, %v", sums, err)
			}
		})
	}
}

func TestNexmark(t *testing.T) {
	work := written(t, nexmarkData(20_000, variant{}))
	agreeWithDuckDB(t, nexmarkSuite.jobs, work)
	t.Run("final rows only", func(t *testing.T) {
		work.finalOnly = true
		agreeWithDuckDB(t, slices.DeleteFunc(slices.Clone(nexmarkSuite.jobs), func(j job) bool { return j.key == "" }), work)
	})
}

func TestJobs(t *testing.T) {
	for _, v := range []variant{{name: "plain"}, {name: "all", ordered: true, bidShape: bidShape{true, true, true, true}}} {
		t.Run(v.name, func(t *testing.T) {
			work := written(t, bidData(30_000, v))
			work.ordered = v.ordered
			agreeWithDuckDB(t, bidSuite.jobs, work)
		})
	}
}

func TestSameRows(t *testing.T) {
	a, b := preparedDuckDB(t), prepared{engine: flinkSQL, dir: t.TempDir()}
	work := task{job: job{name: "q", columns: "k STRING, at TIMESTAMP(3), n DECIMAL(5, 2)", key: "k"}}
	const (
		first  = `{"k":"a","at":"2020-01-01 00:00:00.5","n":1.5}`
		second = `{"k":"a","at":"2020-01-01 00:00:00.5","n":2}`
		insert = `{"before":null,"op":"c","after":`
		remove = `{"after":null,"op":"d","before":`
		wanted = "a,2020-01-01 00:00:00.500 +0000,2.00\n"
	)
	for _, c := range []struct {
		name, csv string
		changes   []string
		fault     string
	}{
		{"updated", wanted, []string{insert + first, remove + first, insert + second}, ""},
		{"never updated", wanted, []string{insert + first}, "different rows"},
		{"never retracted", wanted, []string{insert + first, insert + second}, "different rows"},
		{"retracted unseen", wanted, []string{remove + first, insert + second}, "different rows"},
		{"twice", wanted + wanted, []string{insert + second}, "different rows"},
		{"nothing", "", []string{insert + first, remove + first}, "no rows"},
	} {
		t.Run(c.name, func(t *testing.T) {
			if err := os.MkdirAll(b.resultPath(work), 0o777); err != nil {
				t.Fatal(err)
			}
			for path, text := range map[string]string{
				a.resultPath(work): c.csv, filepath.Join(b.resultPath(work), "part-0"): strings.Join(c.changes, "}\n") + "}\n",
			} {
				if err := os.WriteFile(path, []byte(text), 0o666); err != nil {
					t.Fatal(err)
				}
			}
			if _, err := sameRows(work, []prepared{a, b}); (err == nil) != (c.fault == "") || err != nil && !strings.Contains(err.Error(), c.fault) {
				t.Errorf("got %v, want %q", err, c.fault)
			}
		})
	}
}

// BenchmarkJob runs the jobs in this process, so that -cpuprofile sees them.
func BenchmarkJob(b *testing.B) {
	varied, err := named(*benchVariant, variants, variant.flagName)
	if err != nil {
		b.Fatal(err)
	}
	v := append(varied, variant{})[0]
	for _, s := range []suite{bidSuite, nexmarkSuite} {
		b.Run(s.name, func(b *testing.B) {
			work := written(b, s.data(*benchRows, v))
			work.ordered, work.discard = v.ordered, s.discards
			for _, work.job = range s.jobs {
				b.Run(work.name, func(b *testing.B) {
					b.ReportAllocs()
					for out := filepath.Join(b.TempDir(), "result.out"); b.Loop(); {
						_ = os.Remove(out) // INSERT INTO refuses a file that has rows
						if err := runHere(b.Context(), work, out); err != nil {
							b.Fatal(err)
						}
					}
				})
			}
		})
	}
}

func TestSection(t *testing.T) {
	const head, tail = "# Speed\n<!-- bench a -->\nfirst\n<!-- end -->\n<!-- bench b -->\n", "<!-- end -->\nLimits.\n"
	path := filepath.Join(t.TempDir(), "page.md")
	if err := os.WriteFile(path, []byte(head+"stale\n"+tail), 0o666); err != nil {
		t.Fatal(err)
	}
	var s section
	if err := s.Set(path + "#c"); err == nil {
		t.Error("a section that is not there was accepted")
	}
	if err := errors.Join(s.Set(path+"#b"), s.replace([]string{"-rows", "5"}, "fresh\n\n")); err != nil {
		t.Fatal(err)
	}
	want := head + "```sh\ngo run ./testing/bench -rows 5\n```\n\nfresh\n\nMeasured on " + machine() + ".\n" + tail
	if page, err := os.ReadFile(path); string(page) != want {
		t.Errorf("the page is\n%s\n%v", page, err)
	}
}
