package format

import (
	"errors"
	"io"

	"github.com/beamcql/beamcql/internal/data/types"
)

// FileReader decodes one file, in any format. [Reader] is the one for lines, and describes the methods.
// Where records have no lines, their numbers from 1 stand in. Where they are stored in groups, each has its group's offset.
type FileReader interface {
	Missing() []string
	Warnings() []string
	Splittable() bool
	Position() Position
	Resume(src io.Reader, at Position)
	Skip(offset int64) error
	Read(maxRows int, end int64) (*Rows, error)
}

// Open reads the start of a file, which r yields from its first byte. Of the declared columns, only those whose indexes
// are in used are decoded. Parquet copies r to a temporary file unless it can seek.
func Open(c Config, declared types.Schema, used []int, r io.Reader) (FileReader, error) {
	serDe, settings, err := c.open()
	if err != nil {
		return nil, err
	}
	if container, ok := serDe.(FileSerDe); ok {
		return container.OpenFile(settings, declared, used, r)
	}
	return newReader(serDe, settings, declared, used, r)
}

// FileSchema returns columns that read a container's file without loss of range, and the names of those that no type suits.
func FileSchema(name string, r io.Reader) (columns types.Schema, leftOut []string, _ error) {
	serDe, _, err := Config{Name: name}.open()
	if err != nil {
		return nil, nil, err
	}
	container, ok := serDe.(FileSerDe)
	if !ok {
		return nil, nil, errors.New("files of this format do not state their types")
	}
	return container.FileSchema(r)
}

// Packer starts a file on to. Each Write takes one record from Writer.AppendRow, and keeps no reference to it.
// Close completes the file, and leaves to open.
type Packer func(to io.Writer) (io.WriteCloser, error)
