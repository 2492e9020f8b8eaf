package block

import (
	"slices"
	"testing"
)

func TestKindsFollowTheirRows(t *testing.T) {
	rows := func(kinds ...Kind) *Block {
		b := &Block{Columns: []*Vector{Of[int64]()}}
		b.Resize(len(kinds))
		for row, k := range kinds {
			b.SetKind(row, k)
		}
		return b
	}
	all := Concat([]*Block{rows(Insert, Insert), rows(UpdateBefore, UpdateAfter, Delete)})
	encoded := all.Slice(1, 5).Take([]int32{3, 0, 1, 2}).Select(nil).Append(nil)
	decoded, err := Decode(encoded)
	if want := []Kind{Delete, Insert, UpdateBefore, UpdateAfter}; err != nil || !slices.Equal(decoded.Kinds, want) {
		t.Fatalf("got %v, %v; want the kinds %v", decoded, err, want)
	}
	encoded[len(encoded)-1] = byte(Delete) + 1
	if _, err := Decode(encoded); err == nil {
		t.Error("an unknown kind was decoded")
	}
}
