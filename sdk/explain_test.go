package sdk_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/beamcql/beamcql/cql"
	"github.com/beamcql/beamcql/sdk"
)

func TestPlanFilesStartAtDir(t *testing.T) {
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "in.csv"), []byte("1\n"), 0o666); err != nil {
		t.Fatal(err)
	}
	compiled := func(text string) *sdk.Script {
		script, err := sdk.Compile("q.cql", text, cql.Options{})
		if err != nil {
			t.Fatal(err)
		}
		return script
	}
	var rows strings.Builder
	loading := compiled("LOAD APPLICATION 'a.json'")
	for _, script := range []*sdk.Script{
		compiled("CREATE INPUT STREAM s (x INT) SOURCE FileInput PROPERTIES (path = 'in.csv'); SELECT x + 1 FROM s; EXPLAIN APPLICATION a 'a.json'"),
		loading,
	} {
		if _, err := script.Run(t.Context(), sdk.RunOptions{Runner: "direct", Dir: dir, Stdout: &rows}); err != nil {
			t.Fatal(err)
		}
	}
	if rows.String() != "2\n" {
		t.Errorf("the saved plan gave %q", &rows)
	}
	if text, err := loading.Explain(sdk.ExplainOptions{Dir: dir}); err != nil || !strings.HasPrefix(text, "application a\n") {
		t.Errorf("Explain gave %q, %v", text, err)
	}
	if _, err := loading.Explain(sdk.ExplainOptions{}); err == nil || !strings.HasPrefix(err.Error(), "q.cql:1: cannot read a.json") {
		t.Errorf("in another folder, Explain gave %v", err)
	}
}
