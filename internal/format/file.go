package format

import (
	"io"

	"github.com/beamcql/beamcql/internal/data/types"
)

// FileReader decodes one file, in any format. Its methods are as those of a Reader, which is the one for lines.
// Where records have no lines, their numbers from 1 stand in. Where they are stored in groups, all those of a group start at its offset.
type FileReader interface {
	Missing() []string
	Splittable() bool
	Position() Position
	Resume(src io.Reader, at Position)
	Skip(offset int64) error
	Read(maxRows int, end int64) (*Rows, error)
}

// Open reads the start of a file, which r yields from its first byte. Parquet copies it to a temporary file unless it can seek.
// Of the declared columns, only those whose indexes are in used are decoded.
func Open(c Config, declared types.Schema, used []int, r io.Reader) (FileReader, error) {
	b, d, err := c.compile()
	if err != nil {
		return nil, err
	}
	if whole, ok := b.(fileBuilder); ok {
		return whole.openFile(c, d, declared, used, r)
	}
	return NewReader(c, declared, used, r)
}

// Packer starts a file on to. Each Write takes one record from Writer.AppendRow and keeps no reference to it.
// Close completes the file, and leaves to open.
type Packer func(to io.Writer) (io.WriteCloser, error)

// Packer returns nil if a file is the Header and then the records as they are.
func (w *Writer) Packer() Packer {
	if whole, ok := w.records.(fileEncoder); ok {
		return whole.newFile
	}
	return nil
}
