package files

import (
	"cmp"
	"crypto/rand"
	"encoding/binary"
	"os"
	"slices"

	"github.com/beamcql/beamcql/internal/connector/sink"
	"github.com/beamcql/beamcql/internal/data/block"
)

// Run is a sorted section of a file in a work folder, as in an external merge sort. Runs do not outlive their job.
//
// Its layout is pages, a directory, and the directory's length in eight bytes. A page is a block of places and record
// lengths, and then the records. The directory is a block with each page's first place and the sizes of its two parts,
// and then the last place. The runs of a raw destination (see isRaw) are just records, after the file's header.
type Run struct {
	File         string
	Offset, Size int64
	Rows         int64
	// Data holds the run's bytes, compressed, between Export and Import.
	Data []byte `json:",omitempty"`
}

const (
	// runBytes is how much a writer sorts at a time.
	runBytes = 16 << 20
	// writeBytes is how much is written at a time.
	writeBytes = 256 << 10

	pageBytes, pageRows = 64 << 10, 2048
	// listedTail is how many bytes of a place's tail a directory keeps.
	listedTail = 64
)

// isRaw reports whether the destination is one local file of a header and records in any order. Its runs then need no
// sorting, and a writer's file can become the result as it is.
func (d Destination) isRaw(packed bool) bool {
	return d.Sink.Unordered && !packed && !d.Temporary() && d.Sink.Shards == 1 && d.Sink.PrintEvery == 1 && compression(d.Sink.Path) == ""
}

// RunWriter sorts the records of one bundle into runs.
type RunWriter struct {
	to     Destination
	raw    bool
	name   string
	file   *os.File
	out    []byte // buffered, not yet written to the file
	size   int64  // of the file
	runs   []Run
	text   []byte
	ends   []int
	places block.Block // of the records in text
}

// NewRunWriter returns a writer that makes its file when it first has a run.
func NewRunWriter(to Destination, layout sink.Layout) *RunWriter {
	w := &RunWriter{to: to, raw: to.isRaw(layout.Packer != nil), name: rand.Text()}
	if w.raw {
		w.out = slices.Clone(layout.Header)
		w.runs = []Run{{File: w.name, Offset: int64(len(layout.Header))}}
	}
	return w
}

// Add takes the rows of b that encode accepts. encode appends a row's record, or returns dst and false.
func (w *RunWriter) Add(b *block.Block, encode func(dst []byte, row int) ([]byte, bool)) error {
	if w.raw {
		return w.addBare(b.Len(), encode)
	}
	before := len(w.text)
	kept := b.With(nil).Keep(func(row int) (ok bool) {
		if w.text, ok = encode(w.text, row); ok {
			w.ends = append(w.ends, len(w.text))
		}
		return ok
	})
	if w.to.Sink.Unordered {
		w.places.Resize(len(w.ends))
	} else {
		w.places.Extend(kept)
	}
	if len(w.text)+32*len(w.ends) >= runBytes {
		return w.writeRun()
	}
	if added := len(w.text) - before; cap(w.text)-len(w.text) < 2*added { // append would grow it in many small steps
		w.text = slices.Grow(w.text, min(3*len(w.text), runBytes-len(w.text))+2*added)
	}
	return nil
}

func (w *RunWriter) addBare(rows int, encode func(dst []byte, row int) ([]byte, bool)) error {
	for row := range rows {
		var ok bool
		if w.out, ok = encode(w.out, row); ok {
			w.runs[0].Rows++
		}
		if len(w.out) >= writeBytes {
			if err := w.flush(); err != nil {
				return err
			}
		}
	}
	return nil
}

func (w *RunWriter) flush() (err error) {
	if w.file == nil {
		if w.file, err = w.to.create(w.name); err != nil {
			return w.to.fault(err)
		}
	}
	if _, err := w.file.Write(w.out); err != nil {
		return w.to.fault(err)
	}
	w.size, w.out = w.size+int64(len(w.out)), w.out[:0]
	return nil
}

func (w *RunWriter) record(row int32) []byte {
	if row == 0 {
		return w.text[:w.ends[0]]
	}
	return w.text[w.ends[row-1]:w.ends[row]]
}

func (w *RunWriter) writeRun() error {
	if len(w.ends) == 0 {
		return nil
	}
	run, order := Run{File: w.name, Offset: w.size, Rows: int64(len(w.ends))}, w.places.Order()
	directory, lengths := &block.Block{Columns: []*block.Vector{block.Of[int64](), block.Of[int64]()}}, block.Of[int64]()
	list := func(place block.Place, headSize, textSize int) {
		row := directory.Len()
		directory.Resize(row + 1)
		directory.SetPlace(row, place)
		directory.Columns[0].Ints[row], directory.Columns[1].Ints[row] = int64(headSize), int64(textSize)
	}
	for rest := order; len(rest) > 0; rest = rest[lengths.Len():] {
		textSize, start := 0, len(w.out)
		for lengths.Ints = lengths.Ints[:0]; textSize < pageBytes && len(lengths.Ints) < min(pageRows, len(rest)); {
			length := len(w.record(rest[len(lengths.Ints)]))
			lengths.Ints, textSize = append(lengths.Ints, int64(length)), textSize+length
		}
		rows, first := rest[:lengths.Len()], w.places.Place(int(rest[0]))
		w.out = w.places.Take(rows).With([]*block.Vector{lengths}).Append(w.out)
		first.Tail = first.Tail[:min(len(first.Tail), listedTail)]
		list(first, len(w.out)-start, textSize)
		for _, row := range rows {
			w.out = append(w.out, w.record(row)...)
		}
		if len(w.out) >= writeBytes {
			if err := w.flush(); err != nil {
				return err
			}
		}
	}
	list(withoutTail(w.places.Place(int(order[len(order)-1]))), 0, 0)
	start := len(w.out)
	w.out = directory.Append(w.out)
	w.out = binary.LittleEndian.AppendUint64(w.out, uint64(len(w.out)-start))
	err := w.flush()
	run.Size = w.size - run.Offset
	w.runs = append(w.runs, run)
	w.text = w.text[:0]
	w.ends = w.ends[:0]
	w.places.Resize(0)
	return err
}

func withoutTail(p block.Place) block.Place {
	p.Tail = ""
	return p
}

// Close writes what is left and returns all the runs.
func (w *RunWriter) Close() (_ []Run, err error) {
	switch {
	case !w.raw:
		err = w.writeRun()
	case w.runs[0].Rows == 0:
		w.runs = nil
	default:
		err = w.flush()
		w.runs[0].Size = w.size - w.runs[0].Offset
	}
	if w.file != nil {
		if closeErr := w.file.Close(); closeErr != nil {
			err = cmp.Or(err, w.to.fault(closeErr))
		}
	}
	return w.runs, err
}
