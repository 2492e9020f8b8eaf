package block

import (
	"encoding/binary"
	"slices"
)

// lateBit marks the Origin of a row that travels at its input's watermark and not at its own time. Being part of the place,
// it passes through every operator that does not depend on time.
const lateBit = 1 << 60

// MarkLate marks the rows of an input's block that is still being built. raws, unless nil, are their records.
func (b *Block) MarkLate(raws []string) {
	for row := range b.Origin {
		b.Origin[row] |= lateBit
	}
	if raws != nil {
		b.Tail = make([]string, len(raws))
		for row, raw := range raws {
			b.Tail[row] = string(binary.BigEndian.AppendUint32(nil, uint32(len(raw)))) + raw
		}
	}
}

// IsLate reports whether a row has been marked.
func (b *Block) IsLate(row int) bool { return b.Origin[row]&lateBit != 0 }

// HasLate reports whether any row has been marked.
func (b *Block) HasLate() bool {
	return slices.ContainsFunc(b.Origin, func(origin int64) bool { return origin&lateBit != 0 })
}

// LateRecord returns the record of a row that was marked with one.
func (b *Block) LateRecord(row int) string {
	tail := b.Tail[row]
	return tail[4:][:binary.BigEndian.Uint32([]byte(tail[:4]))]
}

// Readmit returns b with its late rows unmarked, and given a time unless they have a later one.
func (b *Block) Readmit(time int64) *Block {
	readmitted := *b
	readmitted.Time, readmitted.Origin = slices.Clone(b.Time), slices.Clone(b.Origin)
	for row := range b.Len() {
		if b.IsLate(row) {
			readmitted.Time[row], readmitted.Origin[row] = max(time, b.Time[row]), b.Origin[row]&^lateBit
		}
	}
	return &readmitted
}
