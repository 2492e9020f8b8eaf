// Package optimizer runs random scripts with and without the optimizer's rules. Their expressions and their input are
// full of failures, so that a rule that adds or loses a bad row shows. To run more, or one again:
//
//	go test ./testing/optimizer -rounds 5000
//	go test ./testing/optimizer -seed 1234 -rounds 1
package optimizer

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/beamcql/beamcql/cql"
	"github.com/beamcql/beamcql/sdk"
	"github.com/beamcql/beamcql/testing/internal/random"
)

func TestMain(m *testing.M) { random.Main(m, 100) }

func TestRulesChangeNothing(t *testing.T) {
	for seed := range random.Seeds() {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			t.Parallel()
			g := newGenerator(seed)
			compare(t, g.script(), g.rows())
		})
	}
}

// TestRulesKeepTheOrderOfTies has scripts in which the order of rows hangs on the operators themselves.
func TestRulesKeepTheOrderOfTies(t *testing.T) {
	const batch = "select count(*) as n from s[range 4 milliseconds batch];"
	for name, statements := range map[string]string{
		"equal windows around another": "insert into u " + batch + "insert into u select max(a) from s[range 4 milliseconds batch]; insert into u " + batch,
		"a stream around its filter":   "insert into u select a from s; insert into u select -a from s where p; insert into u select a from s;",
		"expiries after an idle window": "set emit.on = 'update'; insert into u select count(*) as n from s[range 3 milliseconds];" +
			"insert into u select max(a) from (select a from s[rows 2])[range 3 milliseconds];",
	} {
		t.Run(name, func(t *testing.T) {
			compare(t, input+statements+"select * from u", "0,7,1,true\n1,8,1,false\n5,9,1,true\n")
		})
	}
}

func compare(t *testing.T, script, rows string) {
	want, got := outcome(t, script, rows, cql.Options{NoOptimize: true}), outcome(t, script, rows, cql.Options{})
	if got != want {
		t.Errorf("%s\nrows:\n%s\nwithout the rules:\n%s\nwith them:\n%s", script, rows, want, got)
	}
}

// outcome returns what a script prints and each stream's counts, or that it meets a bad row and fails.
func outcome(t *testing.T, script, rows string, options cql.Options) string {
	compiled, err := sdk.Compile("round.cql", script, options)
	if err != nil {
		t.Fatalf("%v\n%s", err, script)
	}
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "in.csv"), []byte(rows), 0o666); err != nil {
		t.Fatal(err)
	}
	var printed strings.Builder
	summary, err := compiled.Run(t.Context(), sdk.RunOptions{Runner: "direct", Dir: dir, Stdout: &printed})
	if err != nil && strings.Contains(err.Error(), "bad row in stream") {
		return "a bad row"
	}
	if err != nil {
		t.Fatalf("%+v: %v\n%s", options, err, script)
	}
	slices.SortFunc(summary.Streams, func(a, b sdk.StreamCounts) int { return strings.Compare(a.Name, b.Name) })
	return fmt.Sprintf("%s%+v", &printed, summary.Streams)
}
