package serde

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"github.com/beamcql/beamcql/internal/data/block"
	"github.com/beamcql/beamcql/internal/data/types"
	"github.com/beamcql/beamcql/internal/format"
	"github.com/beamcql/beamcql/internal/format/stored"
)

const (
	magic     = "Obj\x01"
	syncSize  = 16
	schemaKey = "avro.schema"
	codecKey  = "avro.codec"
	// batchValues is how many values, nested ones included, end a Read, however few rows it has.
	batchValues = 1 << 20
)

// input counts the bytes of a file. After its first fault it gives zeros.
type input struct {
	src    *bufio.Reader
	offset int64
	err    error
}

func (in *input) fail(err error) {
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		err = errors.New("the file ends too soon, so it is cut short or still being written")
	}
	in.err = cmp.Or(in.err, err)
}

func (in *input) ReadByte() (byte, error) {
	in.offset++
	return in.src.ReadByte()
}

func (in *input) varint() int64 {
	n, err := binary.ReadVarint(in)
	in.fail(err)
	if in.err != nil {
		return 0
	}
	return n
}

// copy copies size bytes to a writer, or fails. The size comes from the file, so nothing is allocated for it
// beforehand.
func (in *input) copy(to io.Writer, size int64) {
	if size < 0 || size > stored.MaxBytes {
		in.fail(fmt.Errorf("it claims a size of %d bytes, where the limit is %d MiB", size, stored.MaxBytes>>20))
	}
	if in.err == nil {
		_, err := io.CopyN(to, in.src, size)
		in.offset += size
		in.fail(err)
	}
}

func (in *input) take(size int64) []byte {
	var data bytes.Buffer
	in.copy(&data, size)
	return data.Bytes()
}

type header struct {
	root  *node
	codec codec
	sync  []byte
}

func (in *input) header() (h header, err error) {
	if start, err := in.src.Peek(len(magic)); err != nil && !errors.Is(err, io.EOF) {
		return h, err
	} else if string(start) != magic {
		return h, errors.New("it is not an Avro container file, which starts with Obj")
	}
	in.take(int64(len(magic)))
	schema, codecName := "", "null"
	for count := in.varint(); count != 0; count = in.varint() {
		if count < 0 {
			count = -count
			in.varint() // the bytes of these entries
		}
		for ; count > 0 && in.err == nil; count-- {
			switch key, value := string(in.take(in.varint())), in.take(in.varint()); key {
			case schemaKey:
				schema = string(value)
			case codecKey:
				codecName = string(value)
			}
		}
	}
	h.sync = in.take(syncSize)
	h.codec = codecs[codecName]
	if len(schema) > format.MaxRecordBytes {
		in.fail(fmt.Errorf("its schema is larger than %d MiB", format.MaxRecordBytes>>20))
	} else if h.codec.expand == nil {
		in.fail(fmt.Errorf("the compression %.60q is not supported", codecName))
	}
	if in.err == nil {
		h.root, in.err = parseSchema(schema)
	}
	if in.err != nil {
		return h, fmt.Errorf("the Avro file cannot be read at byte 0: its header: %w", in.err)
	}
	return h, nil
}

func (SerDe) FileSchema(r io.Reader) (columns types.Schema, leftOut []string, _ error) {
	h, err := (&input{src: bufio.NewReader(r)}).header()
	if err != nil {
		return nil, nil, err
	}
	return h.root.Schema()
}

type reader struct {
	header
	in      input
	decoder *decoder

	block format.Position // of the block that is being read, or else of the next
	count int64           // its records
	left  int64           // those that have not been read
}

func (SerDe) OpenFile(s *format.Settings, declared types.Schema, used []int, src io.Reader) (_ format.FileReader, err error) {
	r := &reader{in: input{src: bufio.NewReaderSize(src, 64<<10)}}
	if r.header, err = r.in.header(); err != nil {
		return nil, err
	}
	if r.decoder, err = newDecoder(r.root, declared, used, s.Style); err != nil {
		return nil, err
	}
	r.block = format.Position{Offset: r.in.offset, Line: 1}
	return r, nil
}

func (r *reader) Missing() []string { return r.decoder.missing }

func (r *reader) Splittable() bool { return true }

func (r *reader) Position() format.Position { return r.block }

func (r *reader) Resume(src io.Reader, at format.Position) {
	r.in.src.Reset(src)
	r.in.offset = at.Offset
	r.block = at
	r.left = 0
}

func (r *reader) damaged(cause error) error {
	return fmt.Errorf("the Avro file cannot be read at byte %d, in the block from row %d: %w", r.block.Offset,
		r.block.Line, cause)
}

// nextBlock copies a block's data and sets count, or returns io.EOF.
func (r *reader) nextBlock(to io.Writer) error {
	if _, err := r.in.src.Peek(1); errors.Is(err, io.EOF) && r.in.err == nil {
		return io.EOF
	}
	r.count = r.in.varint()
	r.in.copy(to, r.in.varint())
	if sync := r.in.take(syncSize); !bytes.Equal(sync, r.sync) {
		r.in.fail(errors.New("it does not end with the file's marker"))
	} else if r.count < 0 || r.count > stored.MaxBytes {
		r.in.fail(fmt.Errorf("it claims %d records", r.count))
	}
	if r.in.err != nil {
		return r.damaged(r.in.err)
	}
	return nil
}

func (r *reader) endBlock() {
	r.block = format.Position{Offset: r.in.offset, Line: r.block.Line + r.count}
	r.left = 0
}

func (r *reader) Skip(offset int64) error {
	for ; r.block.Offset < offset; r.endBlock() {
		if r.left > 0 {
			continue
		}
		if err := r.nextBlock(io.Discard); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return err
		}
	}
	return nil
}

// load makes sure that a block which starts before end has a record left, or returns io.EOF.
func (r *reader) load(end int64) error {
	for r.left == 0 {
		var packed bytes.Buffer
		if r.block.Offset >= end {
			return io.EOF
		}
		if err := r.nextBlock(&packed); err != nil {
			return err
		}
		data, err := r.codec.expand(packed.Bytes())
		if err == nil && r.count == 0 && len(data) > 0 {
			err = errors.New("it has data, and claims no records")
		}
		r.in.fail(err)
		if err != nil {
			return r.damaged(errors.New(err.Error())) // it may wrap io.EOF
		}
		r.decoder.Rest = data
		r.left = r.count
		if r.left == 0 {
			r.endBlock()
		}
	}
	return nil
}

func (r *reader) Read(maxRows int, end int64) (*format.Rows, error) {
	d, rows := r.decoder, &format.Rows{Columns: block.New(r.decoder.used).Columns}
	resize := func(n int) {
		for _, v := range rows.Columns {
			v.Resize(n)
		}
	}
	for room, values, start := 0, 0, r.in.offset; len(rows.Lines)+len(rows.Bad) < maxRows && values < batchValues; {
		if r.left == 0 && r.in.offset-start > blockBytes*4 { // end the batch, since its rows keep all their blocks in memory
			break
		}
		if err := r.load(end); errors.Is(err, io.EOF) && len(rows.Lines)+len(rows.Bad) > 0 {
			break
		} else if err != nil {
			return nil, err
		}
		if len(rows.Lines) == room {
			room = min(maxRows, max(2*room, room+int(min(r.left, block.Rows))))
			resize(room)
		}
		line := r.block.Line + r.count - r.left
		d.record(rows.Columns, len(rows.Lines))
		r.left--
		values += d.values
		if r.left == 0 && len(d.Rest) > 0 {
			d.Fail(fmt.Errorf("%d bytes are left over", len(d.Rest)))
		}
		switch {
		case d.Err != nil:
			return nil, r.damaged(fmt.Errorf("row %d: %w", line, d.Err))
		case d.bad != nil:
			rows.Bad = append(rows.Bad, format.BadRecord{Line: line, Reason: d.bad.Error()})
		default:
			rows.Lines = append(rows.Lines, line)
		}
		if r.left == 0 {
			r.endBlock()
		}
	}
	resize(len(rows.Lines))
	return rows, nil
}

func (*reader) Warnings() []string { return nil }
