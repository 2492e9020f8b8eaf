package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// TestInferSamples runs what infer prints for each data file in the folder $BEAMCQL_SAMPLES. A bad row fails the job.
func TestInferSamples(t *testing.T) {
	folder := os.Getenv("BEAMCQL_SAMPLES")
	if folder == "" {
		t.Skip("BEAMCQL_SAMPLES names no folder")
	}
	entries, err := os.ReadDir(folder)
	if err != nil {
		t.Fatal(err)
	}
	supported := regexp.MustCompile(`\.(csv|tsv|json|jsonl|ndjson|parquet|avro)(\.gz|\.zst)?$`)
	stream := regexp.MustCompile(`(?m)^CREATE INPUT STREAM (\S+)`)
	for _, entry := range entries {
		if !supported.MatchString(entry.Name()) {
			continue
		}
		t.Run(entry.Name(), func(t *testing.T) {
			statement, err := exec.CommandContext(t.Context(), "beamcql", "infer", filepath.Join(folder, entry.Name())).CombinedOutput()
			if err != nil {
				t.Fatalf("%v: %s", err, statement)
			}
			var summary strings.Builder
			run := exec.CommandContext(t.Context(), "beamcql", "run", "-", "--strict")
			run.Stdin = strings.NewReader(string(statement) + "SELECT * FROM " + string(stream.FindSubmatch(statement)[1]) + ";")
			run.Stderr = &summary
			if rows, err := run.Output(); err != nil || len(rows) == 0 {
				t.Errorf("%s\ngives %d bytes, %v: %s", statement, len(rows), err, &summary)
			}
		})
	}
}
