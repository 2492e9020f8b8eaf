package elementio

import (
	"fmt"
	"reflect"

	"github.com/beamcql/beamcql/internal/data/block"
	"github.com/beamcql/beamcql/internal/data/gotype"
	"github.com/beamcql/beamcql/internal/data/types"
	"github.com/beamcql/beamcql/internal/format"
	"github.com/beamcql/beamcql/internal/plan"
	"github.com/beamcql/beamcql/transforms/internal/host"
)

// batch gathers elements into columns.
type batch interface {
	// add adds a row, or returns why the element is a bad one.
	add(element any) error
	// Full reports whether the batch must end, however few rows it has.
	Full() bool
	// Finish returns the columns of the batch, which must not be empty, and starts the next batch.
	Finish() []*block.Vector
}

// decoded returns the columns in use, under their declared names.
func decoded(input *plan.Input) (columns types.Schema) {
	for _, i := range input.Decoded {
		columns = append(columns, input.Declared[i])
	}
	return columns
}

// newBatch returns the batch for an input. elementType is called only if the elements have columns of their own.
func newBatch(site *host.Site, input *plan.Input, elementType func() (*gotype.Record, error)) (batch, error) {
	if input.Format.Name != "" {
		reader, err := format.NewMessageReader(site.WithFiles(input.Format), input.Declared, input.Decoded)
		return recordBatch{reader}, err
	}
	record, err := elementType()
	if err != nil {
		return nil, err
	}
	schema := decoded(input)
	return &valueBatch{
		element: record.Go, encode: record.NewEncoder(schema), schema: schema, most: site.Job.BlockRows, columns: block.New(schema).Columns,
	}, nil
}

// recordBatch takes the records of a format.
type recordBatch struct{ *format.MessageReader }

// elements returns the records of an element that is a list of them.
func (b recordBatch) elements(element any) (records []string, isList bool) {
	if text, ok := element.(string); ok {
		return b.Elements(text)
	}
	bytes, _ := element.([]byte)
	return b.Elements(format.View(bytes))
}

func (b recordBatch) add(element any) error {
	if text, ok := element.(string); ok {
		return b.Add(text)
	}
	bytes, _ := element.([]byte)
	return b.Add(string(bytes))
}

// valueBatch takes Go values that have columns of their own.
type valueBatch struct {
	element reflect.Type
	encode  gotype.Encoder
	schema  types.Schema
	most    int // rows

	columns    []*block.Vector // of length room
	rows, room int
	last       int // the rows of the batch before
}

func (b *valueBatch) add(element any) error {
	v := reflect.ValueOf(element)
	if !v.IsValid() {
		v = reflect.Zero(b.element)
	}
	if v.Type() != b.element { // Beam decodes an unregistered type as an unnamed struct of the same fields
		if !v.CanConvert(b.element) {
			return fmt.Errorf("it is a %s; call beam.RegisterType(reflect.TypeFor[%s]()) in an init function", v.Type(), b.element)
		}
		v = v.Convert(b.element)
	}
	if b.rows == b.room {
		b.resize(min(max(8*b.rows, 64, b.last), b.most))
	}
	err := b.encode(v, b.columns, b.rows)
	if err == nil {
		b.rows++
	}
	return err
}

func (b *valueBatch) resize(rows int) {
	b.room = rows
	for _, v := range b.columns {
		v.Resize(rows)
	}
}

func (b *valueBatch) Full() bool { return false }

func (b *valueBatch) Finish() []*block.Vector {
	b.resize(b.rows)
	columns := b.columns
	b.columns = block.New(b.schema).Columns
	b.last = b.rows
	b.rows = 0
	b.room = 0
	return columns
}
