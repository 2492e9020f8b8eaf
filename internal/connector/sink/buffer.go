package sink

import (
	"cmp"
	"context"

	"github.com/beamcql/beamcql/internal/data/block"
)

// WriteBytes is about how much to give to one Write.
const WriteBytes = 1 << 20

// Buffer gathers records for a Writer. Its zero value is empty.
type Buffer struct {
	text    []byte
	Records [][]byte // they point into text
}

// Add copies a record.
func (b *Buffer) Add(record []byte) {
	b.text = append(b.text, record...) // if text moves, the records so far keep the old array
	b.Records = append(b.Records, b.text[len(b.text)-len(record):])
}

// AddRow encodes a row. After an error, which makes the row a bad one, the buffer is as it was.
func (b *Buffer) AddRow(e *Encoder, rows *block.Block, row int) (err error) {
	start := len(b.text)
	if b.text, err = e.AppendRow(b.text, rows, row); err == nil {
		b.Records = append(b.Records, b.text[start:])
	}
	return err
}

// Full reports whether there is enough for a Write.
func (b *Buffer) Full() bool { return len(b.text) >= WriteBytes }

// Flush writes the records and empties the buffer. It returns how many were written, also after an error.
func (b *Buffer) Flush(ctx context.Context, w Writer) (written int, err error) {
	defer b.Reset()
	for written < len(b.Records) {
		end := written
		for size := 0; end < len(b.Records) && size < 2*WriteBytes; end++ {
			size += len(b.Records[end])
		}
		if err := w.Write(ctx, b.Records[written:end]); err != nil {
			return written, err
		}
		written = end
	}
	return written, nil
}

// Reset empties the buffer, and keeps its memory unless that is unusually much.
func (b *Buffer) Reset() {
	if cap(b.text) > 4*WriteBytes {
		*b = Buffer{}
	}
	clear(b.Records)
	b.text, b.Records = b.text[:0], b.Records[:0]
}

// WriteAll writes the records of a load.
func WriteAll(ctx context.Context, w Writer, load Load) error {
	var buffer Buffer
	flush := func() error {
		_, err := buffer.Flush(ctx, w)
		return cmp.Or(err, ctx.Err())
	}
	err := load.Records(func(record []byte) error {
		buffer.Add(record)
		if !buffer.Full() {
			return nil
		}
		return flush()
	})
	if err != nil {
		return err
	}
	return flush()
}
