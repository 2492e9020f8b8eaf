package block

import (
	"bytes"
	"cmp"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/beamcql/beamcql/internal/data/types"
)

func withNullFirst(values *Vector) *Vector {
	v := NewVector(values.Class, values.Len()+1)
	v.SetNull(0, true)
	for row := range values.Len() {
		v.Set(row+1, values, row)
	}
	return v
}

func TestKeysOrderAsValuesDo(t *testing.T) {
	for _, values := range ascending {
		v := withNullFirst(values)
		for i := range v.Len() {
			for j := range v.Len() {
				// What follows a key must not affect its order, ascending or descending.
				for _, next := range [][2]byte{{0, 0xFF}, {0xFF, 0}} {
					a, b := append(v.AppendKey(nil, i), next[0]), append(v.AppendKey(nil, j), next[1])
					up := bytes.Compare(a, b)
					Invert(a)
					Invert(b)
					if down := bytes.Compare(b, a); i != j && (up != cmp.Compare(i, j) || down != up) {
						t.Errorf("the keys of %s and %s compare as %d, and inverted as %d", show(v, i), show(v, j), up, -down)
					}
				}
			}
		}
	}
}

func TestEqualValuesHaveEqualKeys(t *testing.T) {
	for _, v := range []*Vector{Of(0, math.Copysign(0, -1)), decimals("0", "-0.00"), decimals("-10", "-10.000000000000000000000")} {
		if a, b := v.AppendKey(nil, 0), v.AppendKey(nil, 1); !bytes.Equal(a, b) {
			t.Errorf("%s has the key %x, and %s has %x", show(v, 0), a, show(v, 1), b)
		}
	}
}

func TestValuesReadBack(t *testing.T) {
	for _, values := range ascending {
		want := withNullFirst(values)
		kind := [...]types.Kind{Ints: types.Long, Floats: types.Double, Strings: types.String, Decimals: types.Decimal}[want.Class]
		got := Elements(want.Array(kind), kind)
		for row := range want.Len() {
			if show(got, row) != show(want, row) {
				t.Errorf("got %s, want %s", show(got, row), show(want, row))
			}
		}
	}
}

func TestOrderFollowsPlacesAndTheirKeys(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 0))
	for range 300 {
		blocks := []*Block{randomBlock(random).With(nil), randomBlock(random).With(nil), randomBlock(random).With(nil)}
		blocks = slices.DeleteFunc(blocks[random.IntN(3):], func(b *Block) bool { return b.Len() == 0 })
		var got, want []Place
		for _, b := range blocks {
			for row := range b.Len() {
				want = append(want, b.Place(row))
			}
		}
		if len(want) == 0 {
			continue
		}
		slices.SortFunc(want, func(p, q Place) int { return bytes.Compare(p.AppendKey(nil), q.AppendKey(nil)) })
		all, order := Merge(blocks)
		for _, row := range order {
			got = append(got, all.Place(int(row)))
		}
		if !slices.Equal(got, want) {
			t.Fatalf("got\n%v\nwant\n%v", got, want)
		}
	}
}

func TestOrderOfManyRowsInOneMillisecond(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for range 300 {
		b, origins, positions := &Block{}, 1+random.Int64N(2), 1+random.Int64N(2)*40
		b.Resize(random.IntN(300))
		for row := range b.Len() {
			tail := []byte("prefix\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00"[:6+random.IntN(11)])
			tail[len(tail)-1-random.IntN(2)] = byte(random.IntN(3) * 127)
			b.SetPlace(row, Place{Time: random.Int64N(2), Origin: -random.Int64N(origins), Position: random.Int64N(positions) - 20, Tail: string(tail)})
		}
		order := b.Order()
		sorted := slices.IsSortedFunc(order, func(x, y int32) int { return b.Place(int(x)).Compare(b.Place(int(y))) })
		slices.Sort(order)
		if !sorted || len(slices.Compact(order)) != b.Len() {
			t.Fatalf("the order of %v is wrong", b)
		}
	}
}
