package conformance

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/beamcql/beamcql/cql"
	"github.com/beamcql/beamcql/internal/expr/agg"
	"github.com/beamcql/beamcql/sdk"
)

func TestAggregateExamples(t *testing.T) {
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "x.csv"), []byte("4\n1\n\n4\n7\n"), 0o666); err != nil {
		t.Fatal(err)
	}
	for _, f := range slices.Concat(agg.Functions, agg.Composed) {
		if len(f.Examples) == 0 {
			t.Errorf("%s has no example", f.Name)
		}
		for _, example := range f.Examples {
			script, err := sdk.Compile("example.cql", "CREATE INPUT STREAM s (x INT) SOURCE FileInput PROPERTIES (path = 'x.csv');"+
				"SELECT "+example.CQL+" FROM s[RANGE UNBOUNDED BATCH];", cql.Options{})
			if err != nil {
				t.Fatal(err)
			}
			var out strings.Builder
			if _, err := script.Run(t.Context(), sdk.RunOptions{Dir: dir, Stdout: &out}); err != nil {
				t.Fatal(err)
			}
			if got := strings.ReplaceAll(strings.Trim(out.String(), "\"\n"), `""`, `"`); got != example.Want {
				t.Errorf("%s = %s, want %s", example.CQL, got, example.Want)
			}
		}
	}
}
