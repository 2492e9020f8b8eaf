package window

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"

	"github.com/beamcql/beamcql/internal/block"
	"github.com/beamcql/beamcql/internal/kernel"
)

// Buffer puts an Ordered kernel behind live input: it holds rows until it is told that their time is complete.
type Buffer struct {
	kernel  Ordered
	pending []*block.Block // each sorted, and none empty
}

// NewBuffer returns an empty buffer in front of a new kernel.
func NewBuffer(o Operator) (*Buffer, error) {
	k, err := o.NewKernel()
	return &Buffer{kernel: k}, err
}

// Add holds rows that are later than any time given to Advance.
func (b *Buffer) Add(rows *block.Block) { b.pending = append(b.pending, rows.Take(rows.Order())) }

// Due returns the earliest time through which Advance would do something, or EndOfTime.
func (b *Buffer) Due() int64 {
	due := b.kernel.Due()
	for _, rows := range b.pending {
		due = min(due, rows.Time[0])
	}
	return due
}

// Advance processes everything up to and including a time. Its cost does not depend on how many rows stay.
func (b *Buffer) Advance(through int64, out kernel.Output) {
	var ready []*block.Block
	for i, rows := range b.pending {
		if n, _ := slices.BinarySearch(rows.Time, through+1); n > 0 {
			ready, b.pending[i] = append(ready, rows.Slice(0, n)), rows.Slice(n, rows.Len())
		}
	}
	b.pending = slices.DeleteFunc(b.pending, func(rows *block.Block) bool { return rows.Len() == 0 })
	if len(ready) > 0 {
		all, order := block.Merge(ready)
		Feed(b.kernel, all, order, out)
	}
	b.kernel.Advance(through, out)
}

// Finish processes all that is left, at the end of the input. latest is the time of the last row of any shard.
func (b *Buffer) Finish(latest int64, out kernel.Output) {
	b.Advance(EndOfTime, out)
	b.kernel.Flush(latest, out)
}

// snapshotVersion starts every snapshot. It covers the layout of each kernel's state, of keys and of aggregates' states.
const snapshotVersion = 1

// Snapshot returns the kernel's state and the held rows, as blocks that each follow their length.
func (b *Buffer) Snapshot() []byte {
	snapshot := []byte{snapshotVersion}
	for _, part := range append([]*block.Block{b.kernel.Save()}, b.pending...) {
		encoded := part.Append(nil)
		snapshot = append(binary.AppendUvarint(snapshot, uint64(len(encoded))), encoded...)
	}
	return snapshot
}

// Restore gives a new buffer what Snapshot returned.
func (b *Buffer) Restore(snapshot []byte) error {
	if len(snapshot) == 0 || snapshot[0] != snapshotVersion {
		return fmt.Errorf("the saved state does not have format version %d, which this release reads", snapshotVersion)
	}
	for i, rest := 0, snapshot[1:]; i == 0 || len(rest) > 0; i++ {
		length, size := binary.Uvarint(rest)
		if size <= 0 || length > uint64(len(rest)-size) {
			return errors.New("the saved state is cut short")
		}
		part, err := block.Decode(rest[size : size+int(length)])
		if err != nil {
			return fmt.Errorf("reading the saved state: %w", err)
		}
		if rest = rest[size+int(length):]; i == 0 {
			b.kernel.Restore(part)
		} else {
			b.pending = append(b.pending, part)
		}
	}
	return nil
}
