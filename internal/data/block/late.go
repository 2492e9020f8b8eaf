package block

import "slices"

// A row of live input is late if its time was behind the watermark when it was read. It keeps its own time, and
// Block.Lateness says where the watermark stood. So each operator can decide for itself whether the row can still
// count, and the answer does not depend on how fast the row travelled.

// LateRecord is what is needed to report a late row that an operator drops.
type LateRecord struct {
	// Record is the row's raw record, for the stream rejects.
	Record string
	// Reported means that an earlier job read the row too, so it must not be reported again.
	Reported bool
}

// MarkLate records the watermark at which a row was read, in a block that is still being built. Where the watermark
// is the clock and not the rows' time, every row is marked, and the watermark may be before the row's time.
func (b *Block) MarkLate(row int, watermark int64) {
	if b.Lateness == nil {
		b.Lateness = make([]int64, b.Len())
	}
	b.Lateness[row] = watermark - b.Time[row]
}

// SetLateRecord sets the LateRecord of a row, in a block that is still being built.
func (b *Block) SetLateRecord(row int, note LateRecord) {
	if b.LateRecords == nil {
		b.LateRecords = make([]LateRecord, b.Len())
	}
	b.LateRecords[row] = note
}

// LateRecord returns what SetLateRecord was given for a row, or the zero value.
func (b *Block) LateRecord(row int) LateRecord {
	if b.LateRecords == nil {
		return LateRecord{}
	}
	return b.LateRecords[row]
}

// LatenessOf returns by how many milliseconds a row was behind the watermark, or 0 if it was on time.
func (b *Block) LatenessOf(row int) int64 {
	if b.Lateness == nil {
		return 0
	}
	return b.Lateness[row]
}

// IsLate reports whether a row has been marked.
func (b *Block) IsLate(row int) bool { return b.LatenessOf(row) != 0 }

// HasLate reports whether any row has been marked.
func (b *Block) HasLate() bool {
	return slices.ContainsFunc(b.Lateness, func(lateness int64) bool { return lateness != 0 })
}

// AtWatermark returns b with each late row moved to the watermark at which it was read. An operator that takes rows
// in the order of time takes a late row there. The rows keep their Lateness, so AtOwnTime can move them back.
func (b *Block) AtWatermark() *Block { return b.shifted(1) }

// AtOwnTime undoes AtWatermark.
func (b *Block) AtOwnTime() *Block { return b.shifted(-1) }

func (b *Block) shifted(sign int64) *Block {
	if b.Lateness == nil {
		return b
	}
	moved := *b
	moved.Time = make([]int64, b.Len())
	for row, time := range b.Time {
		moved.Time[row] = time + sign*b.Lateness[row]
	}
	return &moved
}

// Unmarked returns b with no row marked as late.
func (b *Block) Unmarked() *Block {
	if b.Lateness == nil && b.LateRecords == nil {
		return b
	}
	unmarked := *b
	unmarked.Lateness, unmarked.LateRecords = nil, nil
	return &unmarked
}
