package liveio

import (
	"context"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"

	"github.com/beamcql/beamcql/internal/connector/live"
	"github.com/beamcql/beamcql/internal/data/block"
	"github.com/beamcql/beamcql/internal/operator/kernel"
	"github.com/beamcql/beamcql/internal/run/job"
	"github.com/beamcql/beamcql/transforms/internal/host"
)

func init() { host.Register(&floorFn{}) }

// Floor drops the results that an earlier job has written. Rows that are read again would give those from part of their windows.
func Floor(s beam.Scope, config job.Config, c kernel.Context, circuit live.Circuit, lanes []beam.PCollection) (kept []beam.PCollection) {
	for _, lane := range lanes {
		kept = append(kept, beam.ParDo(s, &floorFn{Site: host.Site{Job: config, Context: c}, Circuit: circuit}, lane))
	}
	return kept
}

type floorFn struct {
	host.Site
	Circuit live.Circuit
}

func (f *floorFn) String() string { return "drop the results that an earlier job has written" }

func (f *floorFn) ProcessElement(ctx context.Context, b *block.Block, rows func(*block.Block)) error {
	start, err := startOf(ctx, &f.Site, f.Circuit)
	if err != nil {
		return err
	}
	if b.Earliest() < start.floor {
		b = b.Keep(func(row int) bool { return b.Time[row] >= start.floor || b.IsLate(row) })
	}
	if b.Len() > 0 {
		rows(b)
	}
	return nil
}
