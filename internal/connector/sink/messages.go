package sink

import (
	"context"
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/beamcql/beamcql/internal/connector"
	"github.com/beamcql/beamcql/internal/connector/message"
	"github.com/beamcql/beamcql/internal/data/block"
	"github.com/beamcql/beamcql/internal/data/chrono"
	"github.com/beamcql/beamcql/internal/data/text"
	"github.com/beamcql/beamcql/internal/data/types"
	"github.com/beamcql/beamcql/internal/format"
)

// The record of a message is its time in eight bytes, the lengths of its key and its value in four each, and then the two.
// Such records do not outlive their job.
const (
	messageHead = 16
	absent      = 1<<32 - 1 // as a length
)

// DecodeMessage returns the message that is a record of an Encoder for a topic. It points into the record.
func DecodeMessage(record []byte) message.Message {
	rest := record[messageHead:]
	cut := func(length uint32) (part []byte) {
		if length != absent {
			part, rest = rest[:length], rest[length:]
		}
		return part
	}
	m := message.Message{Time: int64(binary.LittleEndian.Uint64(record))}
	m.Key = cut(binary.LittleEndian.Uint32(record[8:]))
	m.Value = cut(binary.LittleEndian.Uint32(record[12:]))
	return m
}

// part is a message's key or value.
type part struct {
	columns []int
	encode  func(dst []byte, columns []*block.Vector, row int) ([]byte, error)
	picked  []*block.Vector
}

// append adds the part unless it is left out, and puts its length at dst[at:].
func (p *part) append(dst []byte, at int, b *block.Block, row int, leftOut bool) (_ []byte, err error) {
	start, length := len(dst), uint32(absent)
	if !leftOut {
		p.picked = p.picked[:0]
		for _, c := range p.columns {
			p.picked = append(p.picked, b.Columns[c])
		}
		dst, err = p.encode(dst, p.picked, row)
		length = uint32(len(dst) - start)
	}
	binary.LittleEndian.PutUint32(dst[at:], length)
	return dst, err
}

func formatted(serde format.Config, declared, columns types.Schema) (*part, error) {
	w, err := format.NewWriter(serde, columns)
	if err != nil {
		return nil, err
	}
	return &part{columns: declared.Indexes(columns.Names()), encode: w.AppendMessage}, nil
}

// bare returns a key that is one column's text, or its bytes.
func bare(serde format.Config, declared types.Schema, column types.Column) (*part, error) {
	if column.Type.Kind == types.Bytes {
		column.Type = types.String.Type()
	}
	zone, err := chrono.LoadZone(serde.Zone)
	printer := text.Printer(column.Type, text.Style{Zone: zone})
	return &part{columns: []int{declared.Index(column.Name)}, encode: func(dst []byte, columns []*block.Vector, row int) ([]byte, error) {
		return printer(dst, columns[0], row), nil
	}}, err
}

func allNull(b *block.Block, columns []int, row int) bool {
	return !slices.ContainsFunc(columns, func(c int) bool { return !b.Columns[c].IsNull(row) })
}

func newMessageEncoder(sink connector.Sink, serde format.Config, declared types.Schema) (rowEncoder, error) {
	keyColumns, valueColumns := sink.MessageColumns(declared)
	value, err := formatted(serde, declared, valueColumns)
	key, keySerde := &part{}, sink.KeyFormat(serde)
	switch {
	case err != nil:
	case keySerde != nil:
		key, err = formatted(*keySerde, declared, keyColumns)
	case len(keyColumns) > 0:
		key, err = bare(serde, declared, keyColumns[0])
	}
	if err != nil {
		return nil, err
	}
	others := slices.DeleteFunc(declared.Indexes(declared.Names()), func(c int) bool { return slices.Contains(key.columns, c) })
	return func(dst []byte, b *block.Block, row int) ([]byte, error) {
		start := len(dst)
		dst = binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(dst, uint64(b.Time[row])), 0)
		dst, err := key.append(dst, start+8, b, row, keySerde == nil && allNull(b, key.columns, row))
		if err == nil {
			dst, err = value.append(dst, start+12, b, row, b.Kind(row).Retracts() || sink.Kafka.Tombstones && allNull(b, others, row))
		}
		if err == nil {
			err = checkMessage(&sink, DecodeMessage(dst[start:]))
		}
		if err != nil {
			return dst[:start], err
		}
		return dst, nil
	}, nil
}

func checkMessage(sink *connector.Sink, m message.Message) error {
	if sink.Name == connector.PubSubOutput {
		return m.CheckForPubSub()
	}
	if int64(m.Size()) > sink.Kafka.MaxRecordBytes {
		return fmt.Errorf("the record has %d bytes, and maxRecordBytes is %d", m.Size(), sink.Kafka.MaxRecordBytes)
	}
	return nil
}

// ofLength returns the encoder of records that have no ends, and so must all be of one length.
func ofLength(w *format.Writer, length int) rowEncoder {
	return func(dst []byte, b *block.Block, row int) ([]byte, error) {
		longer, err := w.AppendMessage(dst, b.Columns, row)
		if size := len(longer) - len(dst); err == nil && size != length {
			return dst, fmt.Errorf("the record has %d bytes, and packageLength is %d", size, length)
		}
		return longer, err
	}
}

// topic is the Writer of Kafka and Pub/Sub.
type topic struct{ message.Producer }

func (t topic) Write(ctx context.Context, records [][]byte) error {
	messages := make([]message.Message, len(records))
	for i, record := range records {
		messages[i] = DecodeMessage(record)
	}
	return t.Send(ctx, messages)
}
