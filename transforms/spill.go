package transforms

import (
	"encoding/binary"
	"errors"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"

	"github.com/beamcql/beamcql/internal/connector/files"
	"github.com/beamcql/beamcql/internal/data/block"
	"github.com/beamcql/beamcql/internal/operator/driver"
	"github.com/beamcql/beamcql/internal/operator/window"
	"github.com/beamcql/beamcql/internal/run/job"
	"github.com/beamcql/beamcql/internal/run/launch"
	"github.com/beamcql/beamcql/transforms/internal/host"
)

// Prism holds all that is shuffled in memory, and copies it many times on the way. So where the workers are in one process,
// the contents of parcels go to the job's files.Spill, and Beam groups only the slips that say where they are.

func init() { host.Register(&spillFn{}) }

// slip stands for a block or for partial results. Of those, first.Time is the earliest batch.
type slip struct {
	files.Extent
	input, rows int64
	first       block.Place
}

func (s *slip) fields() []*int64 {
	return []*int64{&s.Offset, &s.Size, &s.input, &s.rows, &s.first.Time, &s.first.Origin, &s.first.Position}
}

func appendSlips(dst []byte, slips []slip) []byte {
	for _, s := range slips {
		for _, field := range s.fields() {
			dst = binary.AppendVarint(dst, *field)
		}
	}
	return dst
}

func decodeSlips(data []byte) (slips []slip, err error) {
	for len(data) > 0 {
		var s slip
		for _, field := range s.fields() {
			var size int
			*field, size = binary.Varint(data)
			if size <= 0 {
				return nil, errors.New("shuffled data is damaged")
			}
			data = data[size:]
		}
		slips = append(slips, s)
	}
	return slips, nil
}

type spillKey struct{}

// spillOf returns the job's Spill, which closes when the job is published or cleaned up.
func spillOf(config job.Config) *files.Spill {
	const piecesInMemory = 32
	spill, _ := job.Shared(config.Local(), spillKey{}, func() (*files.Spill, error) { return files.NewSpill(piecesInMemory * config.SplitBytes), nil })
	return spill
}

type spillFn struct {
	Job job.Config

	encoded []byte
}

func (f *spillFn) String() string { return "keep the contents in this process or its temporary file" }

func (f *spillFn) ProcessElement(time beam.EventTime, key int64, p parcel, emit emitParcel) (err error) {
	content, s := p.partials, slip{first: block.Place{Time: p.firstBatch}}
	if p.rows != nil {
		f.encoded = p.rows.Append(f.encoded[:0])
		content, s = f.encoded, slip{input: int64(p.input), rows: int64(p.rows.Len()), first: driver.HeldPart(p.input, p.rows).First}
	}
	if len(content) > 0 {
		if s.Extent, err = spillOf(f.Job).Put(content); err != nil {
			return launch.Fail(err)
		}
		p = parcel{latest: p.latest, slips: []slip{s}}
	}
	emit(time, key, p)
	return nil
}

// fetcher reads what slips stand for. A failure fails the call.
type fetcher struct {
	site   *host.Site
	out    *host.Outlet
	buffer []byte
}

// bytes returns what is valid until the next call, or nil.
func (f *fetcher) bytes(s slip) []byte {
	var err error
	if f.buffer, err = spillOf(f.site.Job).Get(f.buffer[:0], s.Extent); err != nil {
		f.out.Abort(err)
	}
	return f.buffer
}

func (f *fetcher) part(s slip) driver.Part {
	return driver.Part{Input: int(s.input), Rows: int(s.rows), First: s.first, Load: func() *block.Block {
		b, err := block.Decode(f.bytes(s))
		if err != nil {
			f.out.Abort(err)
		}
		return b
	}}
}

// partials returns a parcel's partial results, whether it holds them or their slips.
func (f *fetcher) partials(p parcel) []window.Partials {
	all := []window.Partials{window.HeldPartials(p.partials)}
	for _, s := range p.slips {
		all = append(all, window.Partials{FirstBatch: s.first.Time, Load: func() []byte { return f.bytes(s) }})
	}
	return all
}
