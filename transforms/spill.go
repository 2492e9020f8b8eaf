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

// A local runner holds all that is shuffled in memory, and prism copies it many times on the way. So where the workers
// are in one process, the contents of messages go to the job's files.Spill, and Beam groups only references to them.

func init() { host.Register(&spillFn{}) }

// spillRef refers to a block or to partial results in the spill file. For partial results, first.Time is their earliest
// batch.
type spillRef struct {
	files.Extent
	input, rows int64
	first       block.Place
}

func (s *spillRef) fields() []*int64 {
	return []*int64{&s.Offset, &s.Size, &s.input, &s.rows, &s.first.Time, &s.first.Origin, &s.first.Position}
}

func appendSpillRefs(dst []byte, spillRefs []spillRef) []byte {
	for _, s := range spillRefs {
		for _, field := range s.fields() {
			dst = binary.AppendVarint(dst, *field)
		}
	}
	return dst
}

func decodeSpillRefs(data []byte) (spillRefs []spillRef, err error) {
	for len(data) > 0 {
		var s spillRef
		for _, field := range s.fields() {
			var size int
			*field, size = binary.Varint(data)
			if size <= 0 {
				return nil, errors.New("shuffled data is damaged")
			}
			data = data[size:]
		}
		spillRefs = append(spillRefs, s)
	}
	return spillRefs, nil
}

type spillKey struct{}

// spillOf returns the job's Spill, which closes when the job is published or cleaned up.
func spillOf(config job.Config) *files.Spill {
	const splitsInMemory = 32
	spill, _ := job.Shared(config.Local(), spillKey{}, func() (*files.Spill, error) { return files.NewSpill(splitsInMemory * config.SplitBytes), nil })
	return spill
}

type spillFn struct {
	Job job.Config

	encoded []byte
}

func (f *spillFn) String() string { return "keep the contents in this process or its temporary file" }

func (f *spillFn) ProcessElement(time beam.EventTime, key int64, p message, emit emitMessage) (err error) {
	content, s := p.partials, spillRef{first: block.Place{Time: p.firstBatch}}
	if p.rows != nil {
		f.encoded = p.rows.Append(f.encoded[:0])
		content, s = f.encoded, spillRef{input: int64(p.input), rows: int64(p.rows.Len()), first: driver.HeldPart(p.input, p.rows).First}
	}
	if len(content) > 0 {
		if s.Extent, err = spillOf(f.Job).Put(content); err != nil {
			return launch.Fail(err)
		}
		p = message{latest: p.latest, spillRefs: []spillRef{s}}
	}
	emit(time, key, p)
	return nil
}

// fetcher reads the contents that spill references refer to. An error fails the DoFn's call.
type fetcher struct {
	site   *host.Site
	out    *host.Outlet
	buffer []byte
}

// bytes returns the contents, which are valid until the next call, or nil after an error.
func (f *fetcher) bytes(s spillRef) []byte {
	var err error
	if f.buffer, err = spillOf(f.site.Job).Get(f.buffer[:0], s.Extent); err != nil {
		f.out.Abort(err)
	}
	return f.buffer
}

func (f *fetcher) part(s spillRef) driver.Part {
	return driver.Part{Input: int(s.input), Rows: int(s.rows), First: s.first, Load: func() *block.Block {
		b, err := block.Decode(f.bytes(s))
		if err != nil {
			f.out.Abort(err)
		}
		return b
	}}
}

// partials returns a message's partial results, whether it holds them or their spill references.
func (f *fetcher) partials(p message) []window.Partials {
	all := []window.Partials{window.HeldPartials(p.partials)}
	for _, s := range p.spillRefs {
		all = append(all, window.Partials{FirstBatch: s.first.Time, Load: func() []byte { return f.bytes(s) }})
	}
	return all
}
