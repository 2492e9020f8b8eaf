package block

import (
	"encoding/hex"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/beamcql/beamcql/internal/data/decimal"
	"github.com/beamcql/beamcql/internal/data/types"
)

type generator struct{ *rand.Rand }

func (g generator) typ(depth int) types.Type {
	if depth == 0 || g.IntN(3) == 0 {
		return []types.Kind{types.Long, types.Double, types.Decimal, types.String, types.Bytes}[g.IntN(5)].Type()
	}
	return g.nested(depth)
}

func (g generator) nested(depth int) types.Type {
	switch g.IntN(3) {
	case 0:
		return types.ArrayOf(g.typ(depth - 1))
	case 1:
		return types.MapOf(types.Long.Type(), g.typ(depth-1))
	}
	fields := make(types.Schema, 1+g.IntN(4))
	for i := range fields {
		fields[i] = types.Column{Name: fmt.Sprint("f", i), Type: g.typ(depth - 1)}
	}
	return types.RowOf(fields)
}

// add adds a random part, with fields and keys out of order, absent and repeated, and returns what partsOf must give.
func (g generator) add(b *Builder, t types.Type, nullable bool) string {
	if nullable && g.IntN(6) == 0 {
		b.Null()
		return "NULL"
	}
	n, s := g.Int64()>>g.IntN(64)*int64(1-2*g.IntN(2)), strings.Repeat([]string{"\x00", "a", "é\x00"}[g.IntN(3)], g.IntN(9)*g.IntN(20))
	switch t.Kind {
	case types.Long:
		b.Int(n)
		return fmt.Sprint(n)
	case types.Double:
		b.Float(float64(n) / 3)
		return fmt.Sprint(float64(n) / 3)
	case types.Decimal:
		d := decimal.New(n, g.IntN(30))
		b.Decimal(d)
		return d.String()
	case types.String:
		b.Text(s)
		return s
	case types.Bytes:
		b.Blob(s + "\xff")
		return s + "\xff"
	}
	b.Begin()
	parts := g.addParts(b, t)
	if err := b.End(t); err != nil {
		return err.Error()
	}
	return fmt.Sprintf("(%s)", strings.Join(parts, "|"))
}

func (g generator) addParts(b *Builder, t types.Type) (parts []string) {
	given := map[int]string{}
	for range g.IntN(6) {
		switch t.Kind {
		case types.Array:
			parts = append(parts, g.add(b, t.Elem(), true))
		case types.Map:
			key := g.IntN(5) - 2
			b.Int(int64(key))
			given[key] = g.add(b, t.Elem(), true)
		default:
			field := g.IntN(t.Arity())
			b.Field(field)
			given[field] = g.add(b, t.Part(field), true)
		}
	}
	for i := -2; i < 4; i++ {
		switch value, ok := given[i]; {
		case ok && t.Kind == types.Map:
			parts = append(parts, fmt.Sprint(i), value)
		case ok:
			parts = append(parts, value)
		case t.Kind == types.Row && 0 <= i && i < t.Arity():
			parts = append(parts, "NULL")
		}
	}
	return parts
}

// partsOf decodes each part from just the bytes that Raw takes.
func partsOf(value string, t types.Type) string {
	var parts []string
	for all, i := Read(value), 0; all.More(); i++ {
		part, r := any("NULL"), Read(all.Raw(t.Part(i).Kind))
		switch kind := t.Part(i).Kind; {
		case r.Null():
		case kind == types.Long:
			part = r.Int()
		case kind == types.Double:
			part = r.Float()
		case kind == types.Decimal:
			part = r.Decimal()
		case kind == types.String:
			part = r.Text()
		case kind == types.Bytes:
			part = r.Blob()
		default:
			part = partsOf(r.Blob(), t.Part(i))
		}
		parts = append(parts, fmt.Sprint(part)+r.rest)
	}
	return fmt.Sprintf("(%s)", strings.Join(parts, "|"))
}

func TestNestedValuesReadBack(t *testing.T) {
	g, b := generator{rand.New(rand.NewPCG(7, 0))}, &Builder{}
	for range 3000 {
		typ := g.nested(4)
		want := g.add(b, typ, false)
		if got := partsOf(b.Take(), typ); got != want {
			t.Fatalf("a %s reads as\n%q, want\n%q", typ, got, want)
		}
	}
}

// Job state holds these bytes, so they must never change.
func TestNestedLayout(t *testing.T) {
	tags := types.MapOf(types.String.Type(), types.Decimal.Type())
	row := types.RowOf(types.Schema{{Name: "n", Type: types.Int.Type()}, {Name: "tags", Type: tags}, {Name: "raw", Type: types.Bytes.Type()}})
	var b Builder
	b.Begin()
	b.Int(300)
	b.Begin()
	b.Text("b")
	b.Null()
	b.Text("a")
	b.Decimal(decimal.New(150, 2))
	inner := b.End(tags)
	b.Blob("\x00\xff")
	err := errors.Join(inner, b.End(row))
	const want = "82012c" + "0211" + "02610000" + "038101313500" + "8102" + "02620000" + "00" + "020200ff"
	if got := hex.EncodeToString([]byte(b.Take())); got != want || err != nil {
		t.Errorf("got %s and %v, want %s", got, err, want)
	}
}

func TestMapRefusesNullKey(t *testing.T) {
	var b Builder
	b.Begin()
	b.Null()
	b.Int(1)
	if err := b.End(types.MapOf(types.Long.Type(), types.Long.Type())); !errors.Is(err, ErrNullKey) {
		t.Errorf("got %v", err)
	}
}
