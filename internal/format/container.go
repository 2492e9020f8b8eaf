package format

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"

	"github.com/beamcql/beamcql/internal/data/block"
	"github.com/beamcql/beamcql/internal/data/text"
	"github.com/beamcql/beamcql/internal/data/types"
)

// The formats whose files carry their own schema.
const (
	Avro    = "AvroSerDe"
	Parquet = "ParquetSerDe"
)

// Container is the code of Avro or Parquet. Each needs a heavy library, so a program links it by a blank import.
type Container struct {
	Open       func(style text.Style, declared types.Schema, used []int, r io.Reader) (FileReader, error)
	Schema     func(r io.Reader) (types.Schema, error)
	NewEncoder func(c Config, style text.Style, schema types.Schema) (Encoder, error)
	// NewDecoder is nil if a record cannot stand alone.
	NewDecoder func(c Config, style text.Style, declared types.Schema, used []int) (Decoder, error)
}

// Encoder writes a Container's records, and files of them.
type Encoder interface {
	// AppendRecord appends a row. After an error, what it has appended is of no use.
	AppendRecord(dst []byte, columns []*block.Vector, row int) ([]byte, error)
	// NewFile is a Packer.
	NewFile(to io.Writer) (io.WriteCloser, error)
}

// Decoder fills a row of the used columns from a record that stands alone. It keeps no reference to the record.
type Decoder func(record string, columns []*block.Vector, row int) error

var containers = map[string]Container{}

// Link adds the code of Avro or Parquet. It is for init functions.
func Link(name string, c Container) { containers[name] = c }

// IsContainer reports whether a format is Avro or Parquet.
func IsContainer(name string) bool { return name == Avro || name == Parquet }

// CheckLinked says which import a format needs and the program lacks.
func CheckLinked(name string) error {
	if _, linked := containers[name]; linked || !IsContainer(name) {
		return nil
	}
	folder := strings.ToLower(strings.TrimSuffix(name, "SerDe"))
	return fmt.Errorf(`this program lacks the format %s; add: import _ "github.com/beamcql/beamcql/sdk/formats/%s"`, name, folder)
}

// ErrNoSchema is FileSchema's answer for a format whose files do not state their types.
var ErrNoSchema = errors.New("files of this format do not state their types")

// FileSchema returns columns that read a file without loss of range. r is as for Open. It leaves out those that no CQL type suits.
func FileSchema(name string, r io.Reader) (types.Schema, error) {
	if !IsContainer(name) {
		return nil, ErrNoSchema
	}
	if err := CheckLinked(name); err != nil {
		return nil, err
	}
	return containers[name].Schema(r)
}

var (
	errOnlyFiles = errors.New(Parquet + " is a format of whole files, and has no form for a single record; " + Avro + " has one")
	avroName     = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)
)

// CheckAlone says why Avro or Parquet cannot have these columns in records that stand alone. It adds to CheckColumns.
func (c Config) CheckAlone(columns types.Schema, writing bool) error {
	switch {
	case c.Name == Parquet:
		return errOnlyFiles
	case c.Name != Avro || writing:
		return nil
	case c.Schema == "" || CheckLinked(c.Name) != nil:
		return c.checkDerivable(columns)
	}
	_, err := NewMessageReader(c, columns, columns.Indexes(columns.Names()))
	return err
}

// checkDerivable says why no schema can be derived from the columns, if one is needed.
func (c Config) checkDerivable(columns types.Schema) (err error) {
	for i := 0; i < len(columns) && c.Schema == "" && err == nil; i++ {
		err = c.checkStorable(columns[i])
	}
	return err
}

// checkStorable says why a column has no counterpart in the schema that the format derives.
func (c Config) checkStorable(column types.Column) error {
	names := []string{column.Name}
	if column.Type.Contains(func(t types.Type) bool {
		if t.Kind == types.Row {
			names = append(names, t.Fields().Names()...)
		}
		return t == types.Decimal.Type()
	}) {
		return fmt.Errorf("column %s: %s needs the precision and scale of a DECIMAL; declare them, as in DECIMAL(38,9)", column.Name, c.Name)
	}
	for _, name := range names {
		if c.Name == Avro && !avroName.MatchString(name) {
			return fmt.Errorf("column %s: %q is no name in Avro, which takes ASCII letters, digits and _, and no digit first; rename it", column.Name, name)
		}
	}
	return nil
}

// containerFormat is the builder of every Container.
type containerFormat struct{}

func (containerFormat) check(Config) error { return nil }

// checkColumns can only check the schema property in a program that links Avro.
func (containerFormat) checkColumns(c Config, columns types.Schema, writing bool) (err error) {
	if !writing {
		return nil
	}
	err = c.checkDerivable(columns)
	if err == nil && CheckLinked(c.Name) == nil {
		_, err = NewWriter(c, columns)
	}
	return err
}

func (containerFormat) openFile(c Config, d *dialect, declared types.Schema, used []int, r io.Reader) (FileReader, error) {
	if err := CheckLinked(c.Name); err != nil {
		return nil, err
	}
	return containers[c.Name].Open(d.style, declared, used, r)
}

func (containerFormat) newDecoder(c Config, d *dialect, declared types.Schema, used []int) (recordDecoder, error) {
	if err := CheckLinked(c.Name); err != nil {
		return nil, err
	} else if containers[c.Name].NewDecoder == nil {
		return nil, errOnlyFiles
	}
	decode, err := containers[c.Name].NewDecoder(c, d.style, declared, used)
	if err != nil {
		return nil, err
	}
	decoder := &containerDecoder{decoder: decode}
	for _, index := range used {
		decoder.columns = append(decoder.columns, declared[index])
	}
	return decoder, nil
}

func (containerFormat) newEncoder(c Config, d *dialect, schema types.Schema) (recordEncoder, error) {
	if err := cmp.Or(CheckLinked(c.Name), c.checkDerivable(schema)); err != nil {
		return nil, err
	}
	encoder, err := containers[c.Name].NewEncoder(c, d.style, schema)
	return containerEncoder{encoder}, err
}

type containerDecoder struct {
	decoder Decoder
	columns types.Schema
	vectors []*block.Vector
}

func (d *containerDecoder) begin(*scanner) (layout, error) {
	return layout{}, errors.New("files of this format have no lines")
}

func (d *containerDecoder) reserve(rows int) {
	if d.vectors == nil {
		d.vectors = block.New(d.columns).Columns
	}
	for _, v := range d.vectors {
		v.Resize(rows)
	}
}

func (d *containerDecoder) decode(rec record, _ int64, row int) (reason string) {
	if err := d.decoder(rec.text, d.vectors, row); err != nil {
		return err.Error()
	}
	return ""
}

func (d *containerDecoder) finish(rows int) []*block.Vector {
	d.reserve(rows)
	vectors := d.vectors
	d.vectors = nil
	return vectors
}

type containerEncoder struct{ Encoder }

func (containerEncoder) appendHeader(dst []byte) []byte { return dst }

func (e containerEncoder) appendRecord(dst []byte, columns []*block.Vector, row int) ([]byte, error) {
	return e.AppendRecord(dst, columns, row)
}

func (e containerEncoder) newFile(to io.Writer) (io.WriteCloser, error) { return e.NewFile(to) }
