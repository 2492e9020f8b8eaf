package format

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"golang.org/x/text/transform"

	"github.com/beamcql/beamcql/internal/data/block"
	"github.com/beamcql/beamcql/internal/data/types"
)

const (
	// batchBytes is the amount of text after which a Read ends, however few rows it has.
	batchBytes = 4 << 20
	// firstBatchRows is the room with which a batch starts until a longer one has been seen.
	firstBatchRows = 1024
)

// Rows is the outcome of one Read. The caller owns it.
type Rows struct {
	Columns []*block.Vector // one for each used column
	Lines   []int64         // the line on which each row starts, as Line reads it; its length is the number of rows
	Bad     []BadRecord
}

// BadRecord is a record that gave no row.
type BadRecord struct {
	Line   int64
	Reason string // the column, the value, the cause and, where one is known, a remedy
	Raw    string // without its line end
}

// Reader decodes one file. It is not safe for concurrent use.
type Reader struct {
	dialect      *dialect
	declared     types.Schema
	layout       layout
	scanner      scanner
	records      recordDecoder
	skippedEmpty bool // some line of separators only
	room         int  // the rows with which a batch starts
}

// NewReader reads the start of a file, with its header if it has one. r yields the file from its first byte.
// Of the declared columns, only those whose indexes are in used are decoded.
func NewReader(c Config, declared types.Schema, used []int, r io.Reader) (*Reader, error) {
	d, records, err := c.newDecoder(declared, used)
	if err != nil {
		return nil, err
	}
	reader := &Reader{dialect: d, declared: declared, scanner: scanner{syntax: d.syntax}, records: records, room: firstBatchRows}
	if c.Name == Binary { // no text, so no byte order mark
		reader.scanner.reset(r, Position{Line: 1})
	} else if err := reader.open(r); err != nil {
		return nil, err
	}
	if reader.layout, err = records.begin(&reader.scanner); err != nil {
		return nil, err
	}
	return reader, nil
}

// open settles the charset and leaves the scanner after any byte order mark.
func (r *Reader) open(src io.Reader) error {
	s := &r.scanner
	s.reset(src, Position{Line: 1})
	for len(s.text) < sniffBytes && s.err == nil {
		s.refill()
	}
	if len(s.text) < sniffBytes && !errors.Is(s.err, io.EOF) {
		return s.err
	}
	if strings.HasPrefix(s.text, "\x1f\x8b\x08") || strings.HasPrefix(s.text, "\x28\xb5\x2f\xfd") {
		return errors.New("it is compressed; decompress it, or give it a name that ends in .gz or .zst")
	}
	actual, mark, err := r.dialect.charset.sniff(s.text)
	if err != nil {
		return err
	}
	r.dialect.charset = actual
	start := Position{Offset: int64(mark), Line: 1}
	if r.Splittable() {
		s.seek(start)
		return nil
	}
	if s.err != nil {
		src = endedReader{s.err}
	}
	head := strings.NewReader(strings.Clone(s.text[mark:]))
	s.reset(transform.NewReader(io.MultiReader(head, src), actual.decoder()), start)
	return nil
}

// endedReader stands for a source that has ended, and need not say so a second time.
type endedReader struct{ err error }

func (e endedReader) Read([]byte) (int, error) { return 0, e.err }

// Missing returns the declared columns that the header lacks, or the used ones that no record so far has named. They read as NULL.
func (r *Reader) Missing() []string {
	if keyed, ok := r.records.(keyedDecoder); ok {
		return keyed.missing()
	}
	var names []string
	for i, field := range r.layout.fieldOf {
		if field == missing {
			names = append(names, r.declared[i].Name)
		}
	}
	return names
}

// Keyed reports whether each record names its own fields, so that one may lack what the next has.
func (r *Reader) Keyed() bool {
	_, keyed := r.records.(keyedDecoder)
	return keyed
}

// Splittable reports whether offsets count the file's own bytes. If it is being transcoded they count the bytes of
// its text in UTF-8, which may pass the size of the file: read it whole, with no end, and do not Resume it.
func (r *Reader) Splittable() bool { return r.dialect.charset.encoding == nil }

// Framed reports whether the format finds the ends of its records itself, as in a JSON array.
func (r *Reader) Framed() bool { return r.scanner.framer != nil }

// Position returns where the next record starts. Here an empty line counts as a record.
func (r *Reader) Position() Position { return r.scanner.position() }

// Resume goes on from a Position of the same file. src yields its bytes from at.Offset.
func (r *Reader) Resume(src io.Reader, at Position) {
	if !r.Splittable() {
		src = endedReader{fmt.Errorf("text in %s can only be read from its start", r.dialect.charset.name)}
	}
	r.scanner.reset(src, at)
}

// Skip advances, without decoding, to the first record that starts at or after offset, or to the end of the file.
func (r *Reader) Skip(offset int64) error { return r.scanner.skip(offset) }

// Read decodes the next records that start before offset end: at most maxRows of them, good and bad together, and
// about 4 MiB of text. It returns io.EOF if there are none. An error that follows some records waits for the next call.
func (r *Reader) Read(maxRows int, end int64) (*Rows, error) {
	if maxRows < 1 {
		return nil, errors.New("a read must allow at least one row")
	}
	var (
		s     = &r.scanner
		lines []int64
		bad   []BadRecord
		err   = io.EOF
	)
	regular, _ := r.records.(regularDecoder)
	for size := 0; len(lines)+len(bad) < maxRows && size < batchBytes && s.offset() < end; {
		line, offset := s.line, s.offset()
		if room := min(cap(lines), maxRows-len(bad)) - len(lines); regular != nil && s.framer == nil && room > 0 {
			if n := regular.decodeRegular(s, len(lines), room, end); n > 0 {
				for size += int(s.offset() - offset); line < s.line; line++ {
					lines = append(lines, line)
				}
				continue
			}
		}
		rec, failure := s.next()
		if failure != nil {
			err = failure
			break
		}
		if s.framer != nil {
			line = rec.position
		} else if r.layout.skips(rec.text) {
			r.skippedEmpty = r.skippedEmpty || strings.TrimSpace(rec.text) != "" || strings.Contains(rec.text, "\t")
			continue
		}
		size += len(rec.text) + 1
		if len(lines) == cap(lines) {
			lines = append(make([]int64, 0, min(max(r.room, 2*len(lines)), maxRows)), lines...)
			r.records.reserve(cap(lines))
		}
		if reason := r.records.decode(rec, line, len(lines)); reason != "" {
			bad = append(bad, BadRecord{Line: line, Reason: reason, Raw: strings.Clone(rec.text)})
		} else {
			lines = append(lines, line)
		}
	}
	if len(lines)+len(bad) == 0 {
		return nil, err
	}
	r.room = max(firstBatchRows, len(lines)+len(bad))
	return &Rows{Columns: r.records.finish(len(lines)), Lines: lines, Bad: bad}, nil
}
