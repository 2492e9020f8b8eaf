package block

import (
	"bufio"
	"encoding/binary"
	"io"

	"github.com/beamcql/beamcql/internal/data/types"
)

// AppendRow appends one row for ReadRow: its length, and then its values as the fields of a ROW.
// Both ends are in one process, so the form has no version.
func AppendRow(dst []byte, schema types.Schema, columns []*Vector, row int) []byte {
	const lengthBytes = 4
	b := Builder{buffer: append(dst, make([]byte, lengthBytes)...)}
	for i, c := range schema {
		b.Value(c.Type.Kind, columns[i], row)
	}
	binary.BigEndian.PutUint32(b.buffer[len(dst):], uint32(len(b.buffer)-len(dst)-lengthBytes))
	return b.buffer
}

// ReadRow returns the next row as vectors of one value.
func ReadRow(from *bufio.Reader, schema types.Schema) ([]*Vector, error) {
	var length uint32
	if err := binary.Read(from, binary.BigEndian, &length); err != nil {
		return nil, err
	}
	record := make([]byte, length)
	if _, err := io.ReadFull(from, record); err != nil {
		return nil, err
	}
	fields, row := Read(string(record)), make([]*Vector, len(schema))
	for i, c := range schema {
		row[i] = NewVector(ClassOf(c.Type.Kind), 1)
		fields.Value(c.Type.Kind, row[i], 0)
	}
	return row, nil
}
