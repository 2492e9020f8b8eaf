package sdk

import (
	"maps"
	"slices"

	"github.com/beamcql/beamcql/internal/job"
	"github.com/beamcql/beamcql/internal/launch"
	"github.com/beamcql/beamcql/internal/plan"
)

// Summary is what a run has done.
type Summary struct {
	// Streams has each input and output, and each other stream that had a bad or late row: of a script in its order,
	// and of a pipeline in the order of their names.
	// A data source is among them under a name such as "data source users", with the rows that it gave.
	Streams []StreamCounts
	// Warnings are about the data: skipped rows, and columns that no record had.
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
	Late int64 // that a window dropped, since the watermark had passed them
}

// summarize returns what counters say, with the streams in the order of their names.
func summarize(counters []launch.Counter) (s Summary) {
	counts, had := map[string]StreamCounts{}, map[string]bool{}
	for _, c := range counters {
		stream := counts[c.Name]
		switch stream.Name = c.Name; c.Namespace {
		case job.RowsIn:
			stream.In += c.Value
		case job.RowsOut:
			stream.Out += c.Value
		case job.BadRows:
			stream.Bad += c.Value
		case job.LateRows:
			stream.Late += c.Value
		case job.ColumnLacked, job.ColumnHad:
			had[c.Name] = had[c.Name] || c.Namespace == job.ColumnHad
			continue
		default:
			s.note(c)
			continue
		}
		counts[c.Name] = stream
	}
	for _, name := range slices.Sorted(maps.Keys(counts)) {
		s.Streams = append(s.Streams, counts[name])
	}
	for _, warning := range slices.Sorted(maps.Keys(had)) {
		if !had[warning] {
			s.Warnings = append(s.Warnings, warning)
		}
	}
	return s
}

// note adds a counter that is not of one stream.
func (s *Summary) note(c launch.Counter) {
	switch {
	case c.Namespace == job.BytesRead:
		s.BytesRead += c.Value
	case c.Namespace == job.BytesTotal:
		s.BytesTotal += c.Value
	case c.Namespace == job.Warnings && !slices.Contains(s.Warnings, c.Name):
		s.Warnings = append(s.Warnings, c.Name)
	}
}

// plus returns the summary with the counters of another application added.
func (s Summary) plus(p *plan.Plan, counters []launch.Counter) Summary {
	added := summarize(counters)
	s.Streams, s.Warnings = slices.Clone(s.Streams), slices.Concat(s.Warnings, added.Warnings)
	s.BytesRead, s.BytesTotal = s.BytesRead+added.BytesRead, s.BytesTotal+added.BytesTotal
	counts := map[string]StreamCounts{}
	for _, stream := range added.Streams {
		counts[stream.Name] = stream
	}
	listed := map[string]bool{}
	for _, op := range p.Operators {
		_, isInput := op.Body.(*plan.Input)
		_, isOutput := op.Body.(*plan.Output)
		if stream := counts[op.Stream]; !listed[op.Stream] && (isInput || isOutput || stream.Bad+stream.Late > 0) {
			stream.Name, listed[op.Stream] = op.Stream, true
			s.Streams = append(s.Streams, stream)
		}
		if lookup, ok := op.Body.(*plan.Lookup); ok && lookup.ReadsDataSource() {
			if name := job.DataSourceName(lookup.Name); !listed[name] {
				listed[name] = true
				s.Streams = append(s.Streams, StreamCounts{Name: name, In: counts[name].In, Bad: counts[name].Bad})
			}
		}
	}
	return s
}
