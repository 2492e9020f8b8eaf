package window

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"

	"github.com/beamcql/beamcql/internal/block"
	"github.com/beamcql/beamcql/internal/kernel"
)

// Buffer puts an Ordered kernel behind live input: it holds rows until their time is complete. A Journal drives it.
type Buffer struct {
	kernel  Ordered        // nil once the input has ended
	pending []*block.Block // each sorted, and none empty
}

// Due returns the earliest time through which advancing would do something, or EndOfTime.
func (b *Buffer) Due() int64 {
	if b.kernel == nil {
		return EndOfTime
	}
	due := b.kernel.Due()
	for _, rows := range b.pending {
		due = min(due, rows.Time[0])
	}
	return due
}

// advance processes everything up to and including a time. It does not touch the rows that stay.
func (b *Buffer) advance(through int64, out kernel.Output) {
	var ready []*block.Block
	for i, rows := range b.pending {
		if n, _ := slices.BinarySearch(rows.Time, through+1); n > 0 {
			ready, b.pending[i] = append(ready, rows.Slice(0, n)), rows.Slice(n, rows.Len())
		}
	}
	b.pending = slices.DeleteFunc(b.pending, func(rows *block.Block) bool { return rows.Len() == 0 })
	if len(ready) > 0 {
		Feed(b.kernel, ready, out)
	}
	b.kernel.Advance(through, out)
}

// The first byte of a journal's entry says what follows, and in which version.
// A snapshot's version covers each kernel's Save, the keys and the aggregates' states.
const (
	rowsEntryV1     = 1 // a sorted block
	snapshotEntryV1 = 2 // the kernel's state and then the pending blocks, each after its length
)

// Journal makes a Buffer durable at a cost in proportion to what changes. Its owner keeps the Journal itself
// and a bag of entries: every block as it came, and, each time that those outweigh the last one, a snapshot in their place.
type Journal struct {
	Through                  int64 // the time up to which rows have been processed
	SnapshotBytes, RowsBytes int
}

// NewJournal returns the journal of a shard that has seen nothing.
func NewJournal() Journal { return Journal{Through: block.NoTime} }

// Add holds rows, and returns the entry to add to the bag, or nil. Rows whose time is already complete are bad rows.
func (j *Journal) Add(b *Buffer, rows *block.Block, out kernel.Output) (entry []byte) {
	order := slices.DeleteFunc(rows.Order(), func(row int32) bool {
		late := rows.Time[row] <= j.Through
		if late {
			out.Fault(kernel.Fault{Place: rows.Place(int(row)), Reason: func() string { return "it came after the watermark had passed its time" }})
		}
		return late
	})
	if len(order) == 0 {
		return nil
	}
	rows = rows.Take(order)
	b.pending, entry = append(b.pending, rows), rows.Append([]byte{rowsEntryV1})
	j.RowsBytes += len(entry)
	return entry
}

// Advance processes everything up to and including a time.
func (j *Journal) Advance(b *Buffer, through int64, out kernel.Output) {
	if through > j.Through {
		j.Through = through
		b.advance(through, out)
	}
}

// Finish processes all that is left when the input ends. latest is the time of the last row of any shard.
func (j *Journal) Finish(b *Buffer, latest int64, out kernel.Output) {
	if j.Advance(b, EndOfTime, out); b.kernel != nil {
		b.kernel.Flush(latest, out)
		b.kernel = nil
	}
}

// Compact reports whether to empty the bag, and then the entry, if any, to put in it.
func (j *Journal) Compact(b *Buffer) (snapshot []byte, replace bool) {
	if b.kernel == nil || j.RowsBytes <= j.SnapshotBytes {
		return nil, b.kernel == nil
	}
	snapshot = []byte{snapshotEntryV1}
	for _, part := range append([]*block.Block{b.kernel.Save()}, b.pending...) {
		encoded := part.Append(nil)
		snapshot = append(binary.AppendUvarint(snapshot, uint64(len(encoded))), encoded...)
	}
	j.SnapshotBytes, j.RowsBytes = len(snapshot), 0
	return snapshot, true
}

// Replay rebuilds the buffer from the bag's entries, in any order.
func (j *Journal) Replay(o Operator, entries [][]byte) (*Buffer, error) {
	if j.Through == EndOfTime {
		return &Buffer{}, nil
	}
	k, err := o.NewKernel()
	if err != nil {
		return nil, err
	}
	b := &Buffer{kernel: k}
	for _, entry := range entries {
		if err := b.restore(entry); err != nil {
			return nil, fmt.Errorf("reading the saved state: %w", err)
		}
	}
	b.advance(j.Through, discard{})
	return b, nil
}

func (b *Buffer) restore(entry []byte) error {
	if len(entry) < 2 || entry[0] != rowsEntryV1 && entry[0] != snapshotEntryV1 {
		return errors.New("it is damaged, or was written by a newer release")
	}
	if entry[0] == rowsEntryV1 {
		rows, err := block.Decode(entry[1:])
		b.pending = append(b.pending, rows)
		return err
	}
	for i, rest := 0, entry[1:]; len(rest) > 0; i++ {
		length, size := binary.Uvarint(rest)
		if size <= 0 || length > uint64(len(rest)-size) {
			return errors.New("it is cut short")
		}
		part, err := block.Decode(rest[size : size+int(length)])
		if err != nil {
			return err
		}
		if rest = rest[size+int(length):]; i == 0 {
			b.kernel.Restore(part)
		} else {
			b.pending = append(b.pending, part)
		}
	}
	return nil
}

// discard takes the results of a replay, which were handed on the first time.
type discard struct{}

func (discard) Rows(*block.Block)  {}
func (discard) Fault(kernel.Fault) {}
func (discard) Err() error         { return nil }
