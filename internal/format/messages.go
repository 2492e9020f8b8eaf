package format

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/text/transform"

	"github.com/beamcql/beamcql/internal/data/block"
	"github.com/beamcql/beamcql/internal/data/types"
)

// MessageReader decodes records that stand alone, such as a broker's, into batches. It is not safe for concurrent use.
type MessageReader struct {
	charset *charset
	records recordDecoder
	isText  bool // a line end after the record is no part of it

	rows, room, bytes int
}

// NewMessageReader decodes the declared columns whose indexes are in used.
func NewMessageReader(c Config, declared types.Schema, used []int) (*MessageReader, error) {
	d, records, err := c.newDecoder(declared, used)
	if err != nil {
		return nil, err
	}
	isText := slices.Contains([]string{CSV, Simple, JSON, KeyValue, Regex}, c.Name)
	return &MessageReader{charset: &d.charset, records: records, isText: isText}, nil
}

// Add adds a row to the batch, or returns why the record gives none. That quotes the record.
func (m *MessageReader) Add(message string) error {
	const noLine = -1
	if len(message) > MaxRecordBytes {
		return fmt.Errorf("the record %s is longer than %d MiB", excerpt(message), MaxRecordBytes>>20)
	}
	if m.charset.encoding != nil {
		decoded, _, err := transform.String(m.charset.decoder(), message)
		if err != nil || !m.charset.intact(decoded) {
			return fmt.Errorf("the record %s is not valid %s", excerpt(message), m.charset.name)
		}
		message = decoded
	}
	if m.isText {
		message = strings.TrimPrefix(strings.TrimSuffix(strings.TrimSuffix(message, "\n"), "\r"), byteOrderMark)
	}
	if m.rows == m.room {
		m.room = max(2*m.room, 64)
		m.records.reserve(m.room)
	}
	switch reason := m.records.decode(record{text: message, quoted: true}, noLine, m.rows); {
	case reason == "":
		m.rows, m.bytes = m.rows+1, m.bytes+len(message)
		return nil
	case strings.HasPrefix(reason, excerpt(message)):
		return errors.New("the record " + reason)
	default:
		return fmt.Errorf("the record %s: %s", excerpt(message), reason)
	}
}

// Missing returns the used columns that no record so far has named, in a format whose records name their fields.
func (m *MessageReader) Missing() []string {
	if keyed, ok := m.records.(keyedDecoder); ok {
		return keyed.missing()
	}
	return nil
}

// Doubts returns warnings about the records so far.
func (m *MessageReader) Doubts() []string {
	if records, ok := m.records.(doubter); ok {
		return records.doubts()
	}
	return nil
}

// Full reports whether the batch has so much text that it must end.
func (m *MessageReader) Full() bool { return m.bytes >= batchBytes }

// Finish ends a batch of at least one row, and returns a vector for each used column.
func (m *MessageReader) Finish() []*block.Vector {
	columns := m.records.finish(m.rows)
	m.rows = 0
	m.room = 0
	m.bytes = 0
	return columns
}
