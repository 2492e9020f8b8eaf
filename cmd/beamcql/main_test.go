package main

import (
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

var update = flag.Bool("update", false, "rewrite the files that scripts compare with")

func TestMain(m *testing.M) { testscript.Main(m, map[string]func(){"beamcql": main}) }

// TestScripts runs the command as a user would, by the scripts in testdata. $ROOT is the checkout.
func TestScripts(t *testing.T) {
	root, err := filepath.Abs("../..")
	if err != nil {
		t.Fatal(err)
	}
	testscript.Run(t, testscript.Params{Dir: "testdata", UpdateScripts: *update, Setup: func(env *testscript.Env) error {
		env.Setenv("ROOT", root)
		return nil
	}})
}

func TestEveryExampleIsRun(t *testing.T) {
	script, err := os.ReadFile("testdata/examples.txtar")
	examples, _ := filepath.Glob("../../examples/*.cql")
	if err != nil || len(examples) == 0 {
		t.Fatal(examples, err)
	}
	for _, example := range examples {
		if !strings.Contains(string(script), "run examples/"+filepath.Base(example)) {
			t.Errorf("testdata/examples.txtar does not run %s", example)
		}
	}
}
