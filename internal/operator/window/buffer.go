package window

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"sort"

	"github.com/beamcql/beamcql/internal/data/block"
	"github.com/beamcql/beamcql/internal/operator/kernel"
)

// Buffer puts an Ordered kernel behind live input: it holds rows until their time is complete. A Journal drives it.
type Buffer struct {
	kernel  Ordered          // nil once the input has ended
	pending [][]*block.Block // by input; each sorted, and none empty
	// swept means that the kernel has let go of rows that a replay of the entries would bring back, so a snapshot is due.
	swept bool
}

// Due returns the earliest time through which advancing would do something, or EndOfTime.
func (b *Buffer) Due() int64 {
	if b.kernel == nil {
		return EndOfTime
	}
	due := b.kernel.Due()
	for _, blocks := range b.pending {
		for _, rows := range blocks {
			due = min(due, b.dueAt(rows.Time[0]))
		}
	}
	return due
}

// Earliest returns the least time of a result that is still to come from the rows so far, or EndOfTime.
func (b *Buffer) Earliest() int64 {
	if t, ok := b.kernel.(trailing); ok {
		return min(b.Due(), t.earliest())
	}
	return b.Due()
}

// dueAt returns when to process a row of some time: then, unless it waits for the rest of a mini-batch.
func (b *Buffer) dueAt(time int64) int64 {
	if f, ok := b.kernel.(*folding); ok {
		return f.batchEnd(time)
	}
	return time
}

// advance processes everything up to and including a time. It does not touch the rows that stay.
func (b *Buffer) advance(through int64, out kernel.Output) {
	ready := make([][]*block.Block, len(b.pending))
	for input, blocks := range b.pending {
		for i, rows := range blocks {
			if n := sort.Search(rows.Len(), func(row int) bool { return b.dueAt(rows.Time[row]) > through }); n > 0 {
				ready[input], blocks[i] = append(ready[input], rows.Slice(0, n)), rows.Slice(n, rows.Len())
			}
		}
		b.pending[input] = slices.DeleteFunc(blocks, func(rows *block.Block) bool { return rows.Len() == 0 })
	}
	feed(b.kernel, sortInputs(ready), out)
	b.kernel.Advance(through, out)
}

// The first byte of a journal's entry says what follows, and in which version.
// A snapshot's version covers each kernel's Save, the keys and the aggregates' states.
const (
	rowsEntryV1     = 1 // a part that holds a sorted block
	snapshotEntryV1 = 2 // the parts of the kernel's state, and those of the pending blocks
)

// statePart stands in a part in place of the number of an input.
const statePart = -1

// appendPart appends a block after its input and its length.
func appendPart(entry []byte, input int, rows *block.Block) []byte {
	entry = binary.AppendVarint(entry, int64(input))
	start := len(entry) + 4
	entry = rows.Append(append(entry, 0, 0, 0, 0))
	binary.LittleEndian.PutUint32(entry[start-4:], uint32(len(entry)-start))
	return entry
}

// Journal makes a Buffer durable at a cost in proportion to what changes. Its owner keeps the Journal itself
// and a bag of entries: every block as it came, and, each time that those outweigh the last one, a snapshot in their place.
type Journal struct {
	Through                  int64 // the time up to which rows have been processed
	SnapshotBytes, RowsBytes int
}

// Bytes returns the size of all the entries.
func (j *Journal) Bytes() int { return j.SnapshotBytes + j.RowsBytes }

// NewJournal returns the journal of a shard that has seen nothing.
func NewJournal() Journal { return Journal{Through: block.NoTime} }

// Add holds rows of an input, and returns the entry to add to the bag, or nil. Rows whose time is already complete are late.
func (j *Journal) Add(b *Buffer, input int, rows *block.Block, out kernel.Output) (entry []byte) {
	_, passes := b.kernel.(relaying)
	order := slices.DeleteFunc(rows.Order(), func(row int32) bool {
		late := rows.Time[row] <= j.Through
		if late && passes {
			out.Rows(rows.Slice(int(row), int(row)+1))
		} else if late {
			out.Fault(kernel.Fault{Late: true, Place: rows.Place(int(row)), Reason: func() string { return "it came after the watermark had passed its time" }})
		}
		return late
	})
	if len(order) == 0 {
		return nil
	}
	rows = rows.Take(order)
	b.pending[input], entry = append(b.pending[input], rows), appendPart([]byte{rowsEntryV1}, input, rows)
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
	if b.kernel != nil {
		j.Advance(b, latest, out)
		b.kernel.Flush(latest, out)
		j.Advance(b, EndOfTime, out)
		b.kernel = nil
	}
}

// Compact reports whether to empty the bag, and then the entry, if any, to put in it.
func (j *Journal) Compact(b *Buffer) (snapshot []byte, replace bool) {
	if b.kernel == nil || j.RowsBytes <= j.SnapshotBytes && !b.swept {
		return nil, b.kernel == nil
	}
	snapshot = []byte{snapshotEntryV1}
	for _, rows := range b.kernel.Save() {
		snapshot = appendPart(snapshot, statePart, rows)
	}
	for input, blocks := range b.pending {
		for _, rows := range blocks {
			snapshot = appendPart(snapshot, input, rows)
		}
	}
	j.SnapshotBytes, j.RowsBytes, b.swept = len(snapshot), 0, false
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
	b := &Buffer{kernel: k, pending: make([][]*block.Block, o.Inputs())}
	for _, entry := range entries {
		if err := b.restore(entry); err != nil {
			return nil, fmt.Errorf("reading the saved state: %w", err)
		}
	}
	b.advance(j.Through, discard{})
	return b, nil
}

func (b *Buffer) restore(entry []byte) error {
	if len(entry) == 0 || entry[0] != rowsEntryV1 && entry[0] != snapshotEntryV1 {
		return errors.New("it is damaged, or was written by a newer release")
	}
	var state []*block.Block
	for rest := entry[1:]; len(rest) > 0; {
		input, size := binary.Varint(rest)
		if size <= 0 || len(rest) < size+4 || len(rest)-size-4 < int(binary.LittleEndian.Uint32(rest[size:])) {
			return errors.New("it is cut short")
		}
		end := size + 4 + int(binary.LittleEndian.Uint32(rest[size:]))
		rows, err := block.Decode(rest[size+4 : end])
		rest = rest[end:]
		switch {
		case err != nil:
			return err
		case input == statePart:
			state = append(state, rows)
		case input < 0 || input >= int64(len(b.pending)):
			return errors.New("it belongs to another operator")
		default:
			b.pending[input] = append(b.pending[input], rows)
		}
	}
	if state != nil {
		b.kernel.Restore(state)
	}
	return nil
}

// discard takes the results of a replay, which were handed on the first time.
type discard struct{}

func (discard) Rows(*block.Block)  {}
func (discard) Fault(kernel.Fault) {}
func (discard) Err() error         { return nil }
