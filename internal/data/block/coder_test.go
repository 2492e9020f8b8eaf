package block

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/beamcql/beamcql/internal/data/decimal"
)

func decimals(texts ...string) *Vector {
	v := NewVector(Decimals, len(texts))
	for i, text := range texts {
		v.Decimals[i], _ = decimal.Parse(text)
	}
	return v
}

// ascending has the edge values of each class, in order and all different.
var ascending = []*Vector{
	Of[int64](math.MinInt64, -1<<56-1, -1<<56, -65537, -257, -256, -255, -2, -1, 0, 1, 255, 256, 65536, 1<<56-1, 1<<56, math.MaxInt64),
	Of(-math.MaxFloat64, -1.5, -1, -math.SmallestNonzeroFloat64, 0, math.SmallestNonzeroFloat64, 0.1, 1, math.MaxFloat64),
	Of("", "\x00", "\x00\x00", "\x00\x01", "\x00a", "a", "a\x00", "a\x00b", "a\x01", "ab", "é", "\U0010FFFF"),
	decimals("-92233720368547758080.5", "-100", "-10.50", "-10", "-1.01", "-1", "-0.1", "-0.0010", "0.00",
		"0.000000000000000000000001", "0.09", "0.1", "1.000", "1.01", "9", "10", "100.0", "9223372036854775807", "9223372036854775808"),
}

func randomBlock(random *rand.Rand) *Block {
	n, b := random.IntN(40), &Block{}
	b.Resize(n)
	spread, tails := random.IntN(64), random.IntN(2)
	for row := range n {
		b.SetPlace(row, Place{
			Time: int64(random.Uint64()) >> spread, Origin: random.Int64N(2) << 56, Position: random.Int64N(3),
			Tail: strings.Repeat("\x00", tails*random.IntN(3)),
		})
	}
	for range random.IntN(6) {
		values := ascending[random.IntN(len(ascending))]
		v, from, nulls := NewVector(values.Class, n), random.IntN(values.Len()), random.IntN(3)
		for row := range n {
			v.Set(row, values, min(from+random.IntN(4), values.Len()-1))
			v.SetNull(row, random.IntN(4) < nulls)
		}
		b.Columns = append(b.Columns, v)
	}
	return b
}

func show(v *Vector, row int) string {
	if v.IsNull(row) {
		return "NULL"
	}
	one := v.Slice(row, row+1)
	return fmt.Sprintf("%v%v%q%v", one.Ints, one.Floats, one.Strings, one.Decimals)
}

func describe(b *Block) string {
	text := fmt.Sprintln(len(b.Columns), "columns")
	for row := range b.Len() {
		text += fmt.Sprintf("%#v", b.Place(row))
		for _, v := range b.Columns {
			text += " " + show(v, row)
		}
		text += "\n"
	}
	return text
}

func checkRoundTrip(t *testing.T, b *Block) {
	t.Helper()
	// The spare capacity is dirty, as that of a reused buffer is.
	encoded := b.Append(bytes.Repeat([]byte{0xFF}, 4096)[:1])[1:]
	decoded, err := Decode(encoded)
	if err != nil {
		t.Fatalf("%v, for\n%s", err, describe(b))
	}
	clear(encoded)
	if describe(decoded) != describe(b) {
		t.Fatalf("got\n%swant\n%s", describe(decoded), describe(b))
	}
}

func TestCoderRoundTrip(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	for range 300 {
		b := randomBlock(random)
		checkRoundTrip(t, b)
		encoded := b.Append(nil)
		for _, damaged := range [][]byte{encoded[:random.IntN(len(encoded))], append(encoded, 0)} {
			if _, err := Decode(damaged); err == nil {
				t.Fatalf("%d bytes decode, and the block has %d", len(damaged), len(encoded))
			}
		}
	}
}

// Running jobs hold these bytes, so they never change.
func TestVersion1StillDecodes(t *testing.T) {
	const stored = "0103040903000000ed03007511018080808080808080020002010001020100010001010074000102ffffffffffffffffff010800000000" +
		"000000000000000000000080070000000000008001009a9999999999b93f00000000000004c09c7500883ce4377e02000001000203c3a9" +
		"6162630300000196000001010300012e002d39323233333732303336383534373735383038302e35"
	want := &Block{
		Time: []int64{-5, 1000, 70000}, Origin: []int64{1 << 56, 1 << 56, 1 << 56}, Position: []int64{1, 2, 3}, Tail: []string{"", "\x00", "t"},
		Columns: []*Vector{
			Of[int64](math.MinInt64, 0, 7), Of(0.1, -2.5, 1e300), Of("", "é", "abc"), decimals("1.50", "-92233720368547758080.5", "0"),
		},
	}
	want.Columns[0].SetNull(1, true)
	encoded, _ := hex.DecodeString(stored)
	got, err := Decode(encoded)
	if err != nil {
		t.Fatal(err)
	}
	if describe(got) != describe(want) {
		t.Errorf("got\n%swant\n%s", describe(got), describe(want))
	}
	if _, err := Decode(slices.Concat([]byte{lateVersion + 1}, encoded[1:])); err == nil || !strings.Contains(err.Error(), "format version") {
		t.Errorf("a newer version gives %v", err)
	}
}

func FuzzDecode(f *testing.F) {
	random := rand.New(rand.NewPCG(2, 0))
	for range 10 {
		f.Add(randomBlock(random).Append(nil))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		if rows, _ := binary.Uvarint(data[min(1, len(data)):]); rows > 200 && rows <= mostRows {
			t.Skip("constant columns take no room, so a few bytes can be a valid and huge block")
		}
		if b, err := Decode(data); err == nil {
			checkRoundTrip(t, b)
		}
	})
}
