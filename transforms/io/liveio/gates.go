package liveio

import (
	"context"
	"fmt"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"

	"github.com/beamcql/beamcql/internal/connector/live"
	"github.com/beamcql/beamcql/internal/data/block"
	"github.com/beamcql/beamcql/internal/data/chrono"
	"github.com/beamcql/beamcql/internal/operator/kernel"
	"github.com/beamcql/beamcql/internal/run/job"
	"github.com/beamcql/beamcql/transforms/internal/host"
)

func init() { host.Register(&lateFn{}, &floorFn{}) }

// Late keeps late rows from an operator that waits for the watermark. If it takes them, they get the watermark's time.
// Otherwise they are its faults.
func Late(s beam.Scope, config job.Config, c kernel.Context, takes bool, lanes []beam.PCollection) (flow host.Flow) {
	for _, lane := range lanes {
		rows, notes := beam.ParDo2(s, &lateFn{Site: host.Site{Job: config, Context: c}, Takes: takes}, lane)
		flow.Lanes, flow.Notes = append(flow.Lanes, rows), append(flow.Notes, notes)
	}
	return flow
}

type lateFn struct {
	host.Site
	Takes bool
}

func (f *lateFn) String() string {
	if f.Takes {
		return "give late rows the watermark's time"
	}
	return "drop late rows"
}

func (f *lateFn) ProcessElement(ctx context.Context, time beam.EventTime, b *block.Block, rows host.EmitRows, notes host.EmitNote) error {
	if !b.HasLate() {
		rows(time, b)
		return nil
	}
	out := f.Open(ctx, time, rows, notes)
	if f.Takes {
		out.Rows(b.Readmit(time.Milliseconds()))
		return out.Close()
	}
	onTime := b.Keep(func(row int) bool {
		if !b.IsLate(row) {
			return true
		}
		fault := kernel.Fault{Late: true, Place: b.Place(row), Reason: func() string { return f.reason(b.Time[row]) }}
		if f.Rejecting {
			fault.Raw = b.LateRecord(row)
		}
		out.Fault(fault)
		return false
	})
	if onTime.Len() > 0 {
		out.Rows(onTime)
	}
	return out.Close()
}

func (f *lateFn) reason(time int64) string {
	zone, _ := chrono.LoadZone(f.Settings.Zone) // the analyzer has checked it
	return fmt.Sprintf("its time, %s, is behind the watermark", chrono.AppendTimestamp(nil, time, zone))
}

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
