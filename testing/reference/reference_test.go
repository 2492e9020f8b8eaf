// Package reference holds the product to a slow evaluator written from the language's description alone.
// The evaluator keeps lists of rows and computes every aggregate afresh for each update.
//
// A round is one random script over one random stream, run under several tunings. To run more, or one again:
//
//	go test ./testing/reference -rounds 5000
//	go test ./testing/reference -seed 1234 -rounds 1
//
// Live replays take most of the time. With -short, only the direct runner is used.
package reference

import (
	"encoding/csv"
	"errors"
	"flag"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/beamcql/beamcql/cql"
	"github.com/beamcql/beamcql/internal/job"
	"github.com/beamcql/beamcql/sdk"
)

var (
	rounds    = flag.Uint64("rounds", 120, "the number of random scripts")
	firstSeed = flag.Uint64("seed", 0, "the seed of the first script")
)

const outputsPerScript = 5

// output is a file that a script writes: the result of the last of a chain of queries.
type output struct {
	name    string
	queries []*query
	want    []row
}

// trial is one way to run a script.
type trial struct {
	runner string
	files  int
	job.Tuning
}

func TestMain(m *testing.M) {
	slog.SetDefault(slog.New(slog.DiscardHandler))
	os.Exit(m.Run())
}

func TestProductEqualsReference(t *testing.T) {
	for seed := *firstSeed; seed < *firstSeed+*rounds; seed++ {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			t.Parallel()
			round(t, seed)
		})
	}
}

func round(t *testing.T, seed uint64) {
	g, err := newGenerator(seed)
	if err != nil {
		t.Fatal(err)
	}
	rows, live := g.rows(), g.oneIn(6)
	script := g.statements() + fmt.Sprintf("CREATE INPUT STREAM input (%s) SERDE CsvSerDe SOURCE FileInput\n"+
		"  PROPERTIES (path = 'in', 'event.time' = 'ts', 'event.delay' = '%dms');\n", inputColumns, g.unit*pick[int64](g, 1, 4, 30))
	var outputs []output
	for i := range outputsPerScript {
		o := g.output(fmt.Sprint("o", i), rows, live)
		outputs, script = append(outputs, o), script+o.String()
	}
	compiled, err := sdk.Compile("round.cql", script, cql.Options{})
	if err != nil {
		t.Fatalf("%v\n%s", err, script)
	}
	trials := []trial{g.trial("direct", false), g.trial("direct", false)}
	if onPrism := g.trial("prism", live); (live || g.oneIn(6)) && !testing.Short() {
		trials = append(trials, onPrism)
	}
	for _, how := range trials {
		dir, written := t.TempDir(), rows
		if !g.oneIn(4) {
			written = g.scatter(rows)
		}
		if err := writeInput(filepath.Join(dir, "in"), written, how.files); err != nil {
			t.Fatal(err)
		}
		_, err := compiled.Run(job.WithTuning(t.Context(), how.Tuning), sdk.RunOptions{Runner: how.runner, Dir: dir})
		if err == nil {
			err = errors.Join(each(outputs, func(o output) error { return o.check(dir) })...)
		}
		if err != nil {
			t.Fatalf("%+v\n%v\nscript:\n%srows, in the stream's order:\n%s", how, err, script, lines(rows))
		}
	}
}

func (g *generator) trial(runner string, live bool) trial {
	return trial{runner, pick(g, 1, 1, 2, 5), job.Tuning{
		Lanes: pick(g, 0, 1, 2, 3), Shards: pick(g, 0, 1, 2, 7), BlockRows: pick(g, 0, 1, 2, 5, 16), PieceBytes: pick[int64](g, 0, 40, 300),
		Live: live, Seed: g.Uint64(), Forgetful: live && g.oneIn(2),
	}}
}

func (g *generator) output(name string, rows []row, live bool) output {
	q := g.query("input", "a", inputSchema(), windowKind(g.IntN(int(windowKinds))))
	o := output{name, []*query{q}, evaluate(q, g.settings, rows)}
	then := func(next *query) {
		q, o.queries, o.want = next, append(o.queries, next), evaluate(next, g.settings, o.want)
	}
	// The time of an unbounded batch is not known on live input.
	timed := func() bool { return !live || q.kind != unboundedBatch }
	if timed() && len(o.want) < 150 && g.oneIn(3) {
		then(g.query(name+"a", "b", q.schema(), windowKind(g.IntN(int(windowKinds)))))
	}
	if timed() && g.oneIn(4) {
		then(&query{from: name + q.prefix, prefix: "c", perRow: true, items: append(q.schema(), rowTime)})
	}
	return o
}

func (o output) last() *query { return o.queries[len(o.queries)-1] }

func (o output) String() string {
	var columns []string
	for i, item := range o.last().items {
		columns = append(columns, fmt.Sprint("x", i, " ", item.kind))
	}
	script := fmt.Sprintf("CREATE OUTPUT STREAM %s (%s) SERDE CsvSerDe SINK FileOutput PROPERTIES (path = '%[1]s.csv');\n", o.name, strings.Join(columns, ", "))
	for _, q := range o.queries {
		target := o.name
		if q != o.last() {
			target += q.prefix
		}
		script += fmt.Sprintf("INSERT INTO %s %s;\n", target, q)
	}
	return script
}

func lines(rows []row) string {
	return strings.Join(each(rows, func(r row) string { return r.String() + "\n" }), "")
}

func writeInput(dir string, rows []row, files int) error {
	err := os.Mkdir(dir, 0o777)
	for i := range files {
		part := rows[len(rows)*i/files : len(rows)*(i+1)/files]
		err = errors.Join(err, os.WriteFile(filepath.Join(dir, fmt.Sprint(i, ".csv")), []byte(lines(part)), 0o666))
	}
	return err
}

// check returns the first difference between the file and the reference's rows.
func (o output) check(dir string) error {
	content, err := os.ReadFile(filepath.Join(dir, o.name+".csv"))
	if err != nil {
		return err
	}
	got := slices.Collect(strings.Lines(string(content)))
	for i := range max(len(got), len(o.want)) {
		if i >= min(len(got), len(o.want)) || !o.matches(got[i], o.want[i]) {
			return fmt.Errorf("%s, row %d (got %d rows, want %d):\n  got  %q\n  want %q\n%s", o.name, i+1, len(got), len(o.want),
				strings.Join(got[i:min(i+1, len(got))], ""), lines(o.want[i:min(i+1, len(o.want))]), o)
		}
	}
	return nil
}

func (o output) matches(line string, want row) bool {
	fields := []string{""}
	if line != "\n" {
		fields, _ = csv.NewReader(strings.NewReader(line)).Read() // a faulty line has too few
	}
	if len(fields) != len(want.values) {
		return false
	}
	for i, field := range fields {
		if !o.last().items[i].kind.matches(field, want.values[i]) {
			return false
		}
	}
	return true
}
