//go:build unix

package main

import (
	"testing"

	"github.com/beamcql/beamcql/cql"
	"github.com/beamcql/beamcql/sdk"
)

// BenchmarkJob runs the jobs in this process, so that -cpuprofile sees them.
func BenchmarkJob(b *testing.B) {
	dir := b.TempDir()
	if err := writeData(dir, 10_000_000); err != nil {
		b.Fatal(err)
	}
	for _, job := range benchmarks {
		b.Run(job.name, func(b *testing.B) {
			script, err := sdk.Compile(job.name, job.script(), cql.Options{})
			for err == nil && b.Loop() {
				_, err = script.Run(b.Context(), sdk.RunOptions{Dir: dir})
			}
			if err != nil {
				b.Fatal(err)
			}
		})
	}
}
