package sdk

import (
	"slices"

	"github.com/beamcql/beamcql/internal/job"
	"github.com/beamcql/beamcql/internal/launch"
	"github.com/beamcql/beamcql/internal/plan"
)

// Summary is what a run has done.
type Summary struct {
	// Streams has each input and output, and each other stream that had a bad row, in the script's order.
	// A data source is among them under a name such as "data source users", with the rows that it gave.
	Streams []StreamCounts
	// Warnings are about the data: skipped rows, and columns that a file lacks.
	Warnings []string
	// BytesRead of BytesTotal have been read. They leave out input whose length is not known beforehand.
	BytesRead, BytesTotal int64
}

// StreamCounts is the rows of one stream.
type StreamCounts struct {
	Name string
	In   int64 // records read, bad ones included
	Out  int64 // rows written
	Bad  int64 // that could not be decoded, or whose expressions failed on the way into the stream
}

// plus returns the summary with the counters of another application added.
func (s Summary) plus(p *plan.Plan, counters []launch.Counter) Summary {
	s.Streams, s.Warnings = slices.Clone(s.Streams), slices.Clone(s.Warnings)
	counts := map[string]StreamCounts{}
	for _, c := range counters {
		stream := counts[c.Name]
		switch c.Namespace {
		case job.RowsIn:
			stream.In = c.Value
		case job.RowsOut:
			stream.Out = c.Value
		case job.BadRows:
			stream.Bad = c.Value
		case job.BytesRead:
			s.BytesRead += c.Value
		case job.BytesTotal:
			s.BytesTotal += c.Value
		case job.Warnings:
			s.Warnings = append(s.Warnings, c.Name)
		}
		counts[c.Name] = stream
	}
	listed := map[string]bool{}
	for _, op := range p.Operators {
		_, isInput := op.Body.(*plan.Input)
		_, isOutput := op.Body.(*plan.Output)
		if stream := counts[op.Stream]; !listed[op.Stream] && (isInput || isOutput || stream.Bad > 0) {
			stream.Name, listed[op.Stream] = op.Stream, true
			s.Streams = append(s.Streams, stream)
		}
		if lookup, ok := op.Body.(*plan.Lookup); ok {
			if name := job.DataSourceName(lookup.Name); !listed[name] {
				listed[name] = true
				s.Streams = append(s.Streams, StreamCounts{Name: name, In: counts[name].In, Bad: counts[name].Bad})
			}
		}
	}
	return s
}
