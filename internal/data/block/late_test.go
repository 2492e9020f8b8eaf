package block

import (
	"encoding/hex"
	"slices"
	"testing"
)

// Job state holds blocks with late rows, so these bytes must decode in every later release.
func TestLatenessFollowsItsRowsAndIsStored(t *testing.T) {
	const stored = "03020004011200000000000000000105000101000001010078"
	rows := func(times ...int64) *Block {
		b := &Block{Time: times}
		b.Resize(len(times))
		return b
	}
	late := rows(10, 20)
	late.MarkLate(1, 25)
	late.SetLateRecord(1, LateRecord{Record: "x", Reported: true})
	all := Concat([]*Block{rows(1, 2), late}).Slice(1, 4).Take([]int32{2, 0})
	if got := hex.EncodeToString(all.Append(nil)); got != stored {
		t.Errorf("the bytes are %s, want %s", got, stored)
	}
	encoded, _ := hex.DecodeString(stored)
	b, err := Decode(encoded)
	if err != nil {
		t.Fatal(err)
	}
	moved := b.AtWatermark()
	if !slices.Equal(moved.Time, []int64{25, 2}) || !slices.Equal(moved.AtOwnTime().Time, []int64{20, 2}) {
		t.Errorf("the times are %v, and at the watermark %v", b.Time, moved.Time)
	}
	if !slices.Equal(b.LateRecords, []LateRecord{{"x", true}, {}}) || b.Unmarked().HasLate() {
		t.Errorf("the notes are %v", b.LateRecords)
	}
}
