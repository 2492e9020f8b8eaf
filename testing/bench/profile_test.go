//go:build unix

package main

import (
	"path/filepath"
	"testing"

	"github.com/beamcql/beamcql/cql"
	"github.com/beamcql/beamcql/sdk"
)

// BenchmarkJob runs the jobs in this process, so that -cpuprofile sees them.
func BenchmarkJob(b *testing.B) {
	dir := b.TempDir()
	if err := writeBids(filepath.Join(dir, "bids.csv"), 10_000_000); err != nil {
		b.Fatal(err)
	}
	for _, job := range benchmarks {
		b.Run(job.name, func(b *testing.B) {
			script, err := sdk.Compile(job.name, bidsDeclaration+job.statements(job.name), cql.Options{})
			for err == nil && b.Loop() {
				_, err = script.Run(b.Context(), sdk.RunOptions{Dir: dir})
			}
			if err != nil {
				b.Fatal(err)
			}
		})
	}
}
