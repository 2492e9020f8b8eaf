// Package lookupio pairs rows with those of a data source, as transforms over blocks.
//
// It serves package translate. Its functions take internal types, so no other module can call them.
package lookupio

import (
	"context"
	"fmt"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"

	"github.com/beamcql/beamcql/internal/block"
	"github.com/beamcql/beamcql/internal/job"
	"github.com/beamcql/beamcql/internal/kernel"
	"github.com/beamcql/beamcql/internal/lookup"
	"github.com/beamcql/beamcql/internal/plan"
	"github.com/beamcql/beamcql/internal/rdb"
	"github.com/beamcql/beamcql/transforms/internal/host"
	"github.com/beamcql/beamcql/transforms/io/fileio"
)

func init() { host.Register(&fileFn{}, &databaseFn{}) }

// pairer is embedded by the DoFns. The DoFns of one operator in a process share their hashed file or their prepared query.
type pairer struct {
	host.Site
	Lookup plan.Lookup

	kernel *lookup.Kernel
}

type operatorKey struct{ id int }

func newPairer(config job.Config, c kernel.Context, l *plan.Lookup) pairer {
	c.Stream = job.DataSourceName(l.Name)
	return pairer{Site: host.Site{Job: config, Context: c, DataSource: true}, Lookup: *l}
}

func (p *pairer) Setup() { p.kernel = lookup.New(p.Context, &p.Lookup) }

func (p *pairer) pair(ctx context.Context, time beam.EventTime, b *block.Block, m lookup.Matches, rows host.EmitRows) error {
	out := p.Open(ctx, time, rows, nil) // pairing makes no bad rows, and so no notes
	p.kernel.Pair(b, m, out)
	return out.Close()
}

// File looks rows up in a file, which is read once and reaches each lane as a side input.
func File(s beam.Scope, config job.Config, c kernel.Context, l *plan.Lookup, lanes []beam.PCollection) host.Flow {
	file := fileio.ReadDataSource(s, config, c, l, lookup.Used(l, c.Output))
	flow := host.Flow{Notes: file.Notes}
	for _, lane := range lanes {
		flow.Lanes = append(flow.Lanes, beam.ParDo(s, &fileFn{newPairer(config, c, l)}, lane, beam.SideInput{Input: file.Lanes[0]}))
	}
	return flow
}

type fileFn struct{ pairer }

func (f *fileFn) String() string {
	return fmt.Sprintf("look up (%s) in %q, a side input", plan.List(f.Lookup.Args), f.Lookup.Source.Path)
}

func (f *fileFn) ProcessElement(ctx context.Context, time beam.EventTime, b *block.Block, next func(**block.Block) bool, rows host.EmitRows) error {
	file, err := job.Shared(f.Job.Local(), operatorKey{f.ID}, func() (*lookup.File, error) {
		var blocks []*block.Block
		for records := (*block.Block)(nil); next(&records); {
			blocks = append(blocks, records)
		}
		return f.kernel.Index(blocks), ctx.Err()
	})
	if err != nil {
		return err
	}
	return f.pair(ctx, time, b, f.kernel.Find(file, b), rows)
}

// Database looks rows up with a query. All the lookups of a data source in a process share one pool.
func Database(s beam.Scope, config job.Config, c kernel.Context, l *plan.Lookup, lanes []beam.PCollection) host.Flow {
	var flow host.Flow
	for _, lane := range lanes {
		flow.Lanes = append(flow.Lanes, beam.ParDo(s, &databaseFn{newPairer(config, c, l)}, lane))
	}
	return flow
}

type databaseFn struct{ pairer }

func (f *databaseFn) String() string {
	return fmt.Sprintf("look up (%s) in data source %s", plan.List(f.Lookup.Args), f.Lookup.Name)
}

func (f *databaseFn) ProcessElement(ctx context.Context, time beam.EventTime, b *block.Block, rows host.EmitRows) error {
	if ctx.Err() != nil {
		return ctx.Err() // nothing would close a pool that is opened after the job's end
	}
	database, err := job.Shared(f.Job.Local(), operatorKey{f.ID}, func() (*lookup.Database, error) { return f.prepare(ctx) })
	if err != nil {
		return f.Fail(err)
	}
	matches, fetched, err := f.kernel.Ask(ctx, database, b)
	if err != nil {
		return f.Fail(err)
	}
	f.Count(ctx, job.RowsIn, fetched)
	return f.pair(ctx, time, b, matches, rows)
}

func (f *databaseFn) prepare(ctx context.Context) (*lookup.Database, error) {
	database := f.Lookup.Source.Database
	pool, err := job.Shared(f.Job.Local(), database, func() (*rdb.Pool, error) {
		return rdb.Open(database, rdb.Reading, f.Job.Dir, f.Settings.Zone)
	})
	if err != nil {
		return nil, err
	}
	return f.kernel.Prepare(ctx, pool)
}
