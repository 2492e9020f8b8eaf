// Package infer writes the CREATE INPUT STREAM that reads a file, from a sample of it.
package infer

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/beamcql/beamcql/internal/block"
	"github.com/beamcql/beamcql/internal/connector"
	"github.com/beamcql/beamcql/internal/diag"
	"github.com/beamcql/beamcql/internal/files"
	"github.com/beamcql/beamcql/internal/format"
	"github.com/beamcql/beamcql/internal/types"
)

// SampleBytes is the most that is read of a file's text.
const SampleBytes = 4 << 20

// sample is the start of a file, decompressed.
type sample struct {
	data  []byte
	whole bool
}

// errCut ends a sample that is not whole, so that no reader takes its last bytes for a record.
var errCut = errors.New("the sample ends")

type cutReader struct{}

func (cutReader) Read([]byte) (int, error) { return 0, errCut }

func (s sample) open() io.Reader {
	if s.whole {
		return bytes.NewReader(s.data)
	}
	return io.MultiReader(bytes.NewReader(s.data), cutReader{})
}

// Statement returns the declaration of a stream that reads path, judging by the first file that it stands for.
func Statement(path string) (string, error) {
	list, err := files.List("", path)
	if err != nil {
		return "", err
	}
	d := &declaration{path: path}
	if len(list) > 1 {
		d.note("Of %d files, only %q was read.", len(list), list[0].Name)
	}
	opened, err := list[0].Open()
	if err != nil {
		return "", err
	}
	if err := cmp.Or(d.describe(list[0].Name, opened.Reader), opened.Close()); err != nil {
		return "", fmt.Errorf("%s: %w", list[0].Name, err)
	}
	return d.String(), nil
}

func (d *declaration) describe(name string, r io.Reader) error {
	data, err := io.ReadAll(io.LimitReader(r, SampleBytes+1))
	if err != nil {
		return err
	}
	s := sample{data: data[:min(len(data), SampleBytes)], whole: len(data) <= SampleBytes}
	named, separator := connector.FormatOfPath(name)
	starts := func(magic string) bool { return bytes.HasPrefix(data, []byte(magic)) }
	switch {
	case starts("\x1f\x8b"), starts("\x28\xb5\x2f\xfd"):
		return errors.New("it is compressed; decompress it, or give it a name that ends in .gz or .zst")
	case starts("PK\x03\x04"):
		return errors.New("it is a zip archive or a workbook; unpack it, or save the sheet as CSV")
	case starts("Obj\x01"), named == format.Avro:
		return d.describeContainer(format.Avro, data, r)
	case starts("PAR1") && named != format.CSV, named == format.Parquet:
		return d.describeContainer(format.Parquet, data, r)
	case !s.whole:
		d.note("Only the first %d MiB were read. Later values may not fit these types.", SampleBytes>>20)
	}
	top, err := readJSON(transform.NewReader(s.open(), unicode.BOMOverride(transform.Nop)))
	switch {
	case named == format.JSON && err != nil:
	case named == format.JSON || named == "" && err == nil && (top.elem != nil || top.fields != nil):
		err = d.describeJSON(top)
	case separator == ",":
		err = d.describeCSV(s, "")
	default:
		err = d.describeCSV(s, separator)
	}
	if err != nil {
		return err
	}
	return d.try(s)
}

// describeContainer takes the types that a file states. r stands after the data.
func (d *declaration) describeContainer(name string, data []byte, r io.Reader) (err error) {
	if seeker, ok := r.(io.Seeker); !ok {
		r = io.MultiReader(bytes.NewReader(data), r)
	} else if _, err := seeker.Seek(0, io.SeekStart); err != nil {
		r = io.MultiReader(bytes.NewReader(data), r)
	}
	d.config.Name = name
	if d.columns, err = format.FileSchema(name, r); err != nil {
		return err
	}
	if len(d.columns) == 0 {
		return errors.New("it has no column of a type that CQL has")
	}
	for _, c := range d.columns {
		if c.Type.Kind == types.Timestamp {
			d.note("Only the schema was read. If %q is never NULL, it could be the event.time.", c.Name)
			break
		}
	}
	return nil
}

// try reads the sample as it is declared, and tells of whatever a job would refuse or warn of.
func (d *declaration) try(s sample) error {
	var good, bad int
	var first format.BadRecord
	r, err := format.Open(d.config, d.columns, d.columns.Indexes(d.columns.Names()), s.open())
	for err == nil {
		var rows *format.Rows
		if rows, err = r.Read(block.Rows, math.MaxInt64); err != nil {
			break
		} else if bad == 0 && len(rows.Bad) > 0 {
			first = rows.Bad[0]
		}
		good, bad = good+len(rows.Lines), bad+len(rows.Bad)
	}
	switch {
	case errors.Is(err, errCut) && good+bad == 0:
		return fmt.Errorf("no record ends in its first %d MiB", SampleBytes>>20)
	case !errors.Is(err, io.EOF) && !errors.Is(err, errCut):
		return err
	case bad > good:
		return fmt.Errorf("most of it is not a table in %s: line %s: %s", d.config.Name, format.Line(first.Line), first.Reason)
	case bad > 0:
		d.note("This gives %s in %d; SET on.error = 'skip' passes over them. Line %s: %s.", diag.Plural(bad, "bad row"), good+bad, format.Line(first.Line), first.Reason)
	}
	if lines, ok := r.(*format.Reader); ok {
		for _, doubt := range lines.Doubts() {
			d.note("In this file, %s.", doubt)
		}
	}
	return nil
}
