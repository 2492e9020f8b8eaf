// Package elementio is the edge between a Go program's PCollections, whose elements are single rows, and those of blocks.
//
// It serves package translate. Its functions take internal types, so no other module can call them.
package elementio

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/graph/mtime"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/graph/window"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/register"
	"github.com/cespare/xxhash/v2"

	"github.com/beamcql/beamcql/internal/block"
	"github.com/beamcql/beamcql/internal/chrono"
	"github.com/beamcql/beamcql/internal/gotype"
	"github.com/beamcql/beamcql/internal/job"
	"github.com/beamcql/beamcql/internal/kernel"
	"github.com/beamcql/beamcql/internal/plan"
	"github.com/beamcql/beamcql/internal/types"
	"github.com/beamcql/beamcql/transforms/internal/host"
)

func init() {
	// It is called for each row, so it is worth Beam's generated shims.
	register.DoFn5x1[context.Context, beam.EventTime, beam.T, host.EmitRows, host.EmitNote, error](&readFn{})
}

// Read gathers the elements of a PCollection into blocks.
func Read(s beam.Scope, config job.Config, c kernel.Context, input *plan.Input, end *host.End) host.Flow {
	elements := end.Elements
	if elements.WindowingStrategy().Fn.Kind != window.GlobalWindows {
		elements = beam.WindowInto(s, window.NewGlobalWindows(), elements)
	}
	fn := &readFn{Site: host.Site{Job: config, Context: c}, Type: nameType(end.Record.Go), Time: input.Time, Timed: input.Source.Timed}
	for _, i := range input.Decoded {
		fn.Columns = append(fn.Columns, input.Declared[i])
	}
	rows, notes := beam.ParDo2(s, fn, elements)
	if config.Live && !end.Live {
		rows = behindWatermark(s, rows)
	}
	return host.Flow{Lanes: []beam.PCollection{rows}, Notes: []beam.PCollection{notes}}
}

type readFn struct {
	host.Site
	Type    goType
	Columns types.Schema // under their declared names
	Time    *plan.Expr   // nil for the elements' timestamps
	Timed   bool         // an element must have a timestamp

	element reflect.Type
	encode  gotype.Encoder
	clock   kernel.Map
	serial  int64

	rows  *block.Block // longer than count
	count int
}

func (f *readFn) String() string {
	return fmt.Sprintf("gather (%s) of each %s into blocks", plan.List(f.Columns.Names()), f.Type.Name)
}

func (f *readFn) Setup() error {
	record, err := f.Type.record()
	if err != nil {
		return f.Fail(err)
	}
	f.element, f.encode, f.serial = record.Go, record.NewEncoder(f.Columns), rand.Int64()
	if f.Time != nil {
		c := f.Context
		c.Input = c.Output
		f.clock, err = kernel.NewClock(c, *f.Time)
	}
	return f.Fail(err)
}

func (f *readFn) ProcessElement(ctx context.Context, time beam.EventTime, element beam.T, rows host.EmitRows, notes host.EmitNote) error {
	if f.rows == nil {
		f.rows = block.New(f.Columns)
	}
	if f.count == f.rows.Len() {
		f.rows.Resize(min(max(8*f.count, 64), f.Job.BlockRows))
	}
	at, err := f.timeOf(time)
	if err == nil {
		err = f.add(reflect.ValueOf(element))
	}
	if err != nil {
		f.Count(ctx, job.RowsIn, 1)
		out := f.Open(ctx, time, rows, notes)
		out.Fault(kernel.Fault{Place: block.Place{Time: at, Origin: block.Origin(block.Arrival, f.ID, 0)}, Reason: err.Error})
		return out.Close()
	}
	f.rows.Time[f.count] = at
	if f.count++; f.count < f.Job.BlockRows {
		return nil
	}
	return f.FinishBundle(ctx, rows, notes)
}

// timeOf returns a timestamp as a row's time. Beam gives elements that have none the first or last instant that it knows.
func (f *readFn) timeOf(time beam.EventTime) (int64, error) {
	switch at := time.Milliseconds(); {
	case chrono.MinInstant <= at && at <= chrono.MaxInstant:
		return at, nil
	case f.Timed:
		return 0, fmt.Errorf("a window needs its time, and it has no timestamp; give it one, or tag a field of %s `cql:\",eventtime\"`", f.Type.Name)
	}
	return 0, nil
}

func (f *readFn) add(v reflect.Value) error {
	if !v.IsValid() {
		v = reflect.Zero(f.element)
	}
	if v.Type() != f.element { // Beam decodes a type that is not registered as a look-alike
		if !v.CanConvert(f.element) {
			return fmt.Errorf("it is a %s; call beam.RegisterType(reflect.TypeFor[%s]()) in an init function", v.Type(), f.element)
		}
		v = v.Convert(f.element)
	}
	return f.encode(v, f.rows.Columns, f.count)
}

func (f *readFn) FinishBundle(ctx context.Context, rows host.EmitRows, notes host.EmitNote) error {
	if f.count == 0 {
		return nil
	}
	b := f.rows
	b.Resize(f.count)
	if f.rows = nil; f.count == f.Job.BlockRows {
		f.rows = block.New(f.Columns)
		f.rows.Resize(f.count)
	}
	f.count = 0
	f.place(b)
	f.Count(ctx, job.RowsIn, int64(b.Len()))
	out := f.Open(ctx, mtime.MinTimestamp, rows, notes)
	if f.clock == nil {
		out.Rows(b)
	} else {
		f.clock(b, out)
	}
	return out.Close()
}

// place orders rows of equal time by a hash of their values, since a PCollection has no order. A serial number then tells
// equal rows apart; they are interchangeable, so it does not matter that it differs from run to run.
func (f *readFn) place(b *block.Block) {
	const serialBits = 39
	hashes := b.Position
	var key []byte
	for _, v := range b.Columns {
		for row := range hashes {
			var value uint64
			switch {
			case v.IsNull(row):
				value = math.MaxUint64 / 3
			case v.Class == block.Ints:
				value = uint64(v.Ints[row])
			case v.Class == block.Floats:
				value = math.Float64bits(v.Floats[row])
			case v.Class == block.Strings:
				value = xxhash.Sum64String(v.Strings[row])
			default:
				key = v.AppendValue(key[:0], row)
				value = xxhash.Sum64(key)
			}
			mixed := (uint64(hashes[row]) ^ value + 1) * 0x9E3779B97F4A7C15
			hashes[row] = int64(mixed ^ mixed>>29)
		}
	}
	for row, hash := range hashes {
		f.serial++
		b.Origin[row] = block.Origin(block.Arrival, f.ID, int(uint64(hash)>>33))
		b.Position[row] = hash&(1<<24-1)<<serialBits | f.serial&(1<<serialBits-1)
	}
}
