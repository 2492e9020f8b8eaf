// Package formats tests Avro and Parquet, and exchanges files with other implementations.
package formats

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/beamcql/beamcql/internal/data/block"
	"github.com/beamcql/beamcql/internal/data/chrono"
	"github.com/beamcql/beamcql/internal/data/decimal"
	"github.com/beamcql/beamcql/internal/data/text"
	"github.com/beamcql/beamcql/internal/data/types"
	"github.com/beamcql/beamcql/internal/format"
	"github.com/beamcql/beamcql/internal/format/avro"
	"github.com/beamcql/beamcql/internal/format/parquet"
	_ "github.com/beamcql/beamcql/sdk/formats/avro"
	_ "github.com/beamcql/beamcql/sdk/formats/parquet"
)

var (
	avroConfig    = format.Config{Name: avro.Name}
	parquetConfig = format.Config{Name: parquet.Name}
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// columns reads a list such as "a INT, b ARRAY<DECIMAL(9,2)>".
func columns(list string) types.Schema {
	var row types.Type
	return must(&row, row.UnmarshalText([]byte("ROW<"+list+">"))).Fields()
}

func all(schema types.Schema) []int { return schema.Indexes(schema.Names()) }

func write(c format.Config, schema types.Schema, vectors []*block.Vector) []byte {
	w := must(format.NewWriter(c, schema))
	file := bytes.NewBuffer(w.Header())
	var records io.Writer = file
	finish := func() error { return nil }
	if pack := w.Packer(); pack != nil {
		packed := must(pack(file))
		records, finish = packed, packed.Close
	}
	for row := range vectors[0].Len() {
		must(records.Write(must(w.AppendRow(nil, vectors, row))))
	}
	return must(file, finish()).Bytes()
}

// show prints rows, one for each line from 1 on.
func show(schema types.Schema, vectors []*block.Vector) []string {
	rows := make([]string, vectors[0].Len())
	for i, v := range vectors {
		printer := text.Printer(schema[i].Type, text.Style{})
		for row := range rows {
			if v.IsNull(row) {
				rows[row] += "|NULL"
			} else {
				rows[row] += "|" + string(printer(nil, v, row))
			}
		}
	}
	return rows
}

// drain returns the records before end by their lines, good or bad.
func drain(r format.FileReader, schema types.Schema, end int64, into map[int64]string) error {
	for {
		rows, err := r.Read(700, end)
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		for i, row := range show(schema, rows.Columns) {
			into[rows.Lines[i]] += row
		}
		for _, bad := range rows.Bad {
			into[bad.Line] += "bad: " + bad.Reason
		}
	}
}

func inOrder(byLine map[int64]string) (rows []string) {
	for line := int64(1); len(byLine) > len(rows); line++ {
		if row, ok := byLine[line]; ok {
			rows = append(rows, row)
		}
	}
	return rows
}

func read(c format.Config, schema types.Schema, file []byte) ([]string, error) {
	r, err := format.Open(c, schema, all(schema), bytes.NewReader(file))
	if err != nil {
		return nil, err
	}
	byLine := map[int64]string{}
	if err := drain(r, schema, math.MaxInt64, byLine); err != nil {
		return nil, err
	}
	return inOrder(byLine), nil
}

func sameRows(t *testing.T, got, want []string) {
	t.Helper()
	for i := range min(len(got), len(want)) {
		if got[i] != want[i] {
			t.Fatalf("row %d:\n got %s\nwant %s", i+1, got[i], want[i])
		}
	}
	if len(got) != len(want) {
		t.Fatalf("got %d rows, want %d", len(got), len(want))
	}
}

func wantError(t *testing.T, err error, part string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), part) {
		t.Errorf("got the error %v, want %q", err, part)
	}
}

const (
	flatColumns = "z BOOLEAN, i INT, l LONG, f FLOAT, d DOUBLE, d9 DECIMAL(9,2), d18 DECIMAL(18,0), d38 DECIMAL(38,10), " +
		"s STRING, dt DATE, tm TIME, ts TIMESTAMP"
	nestedColumns = "a ARRAY<ARRAY<INT>>, m MAP<STRING, ARRAY<STRING>>, k MAP<LONG, DECIMAL(20,3)>, " +
		"r ROW<y ARRAY<ROW<q DATE, p DOUBLE>>, x ROW<w TIMESTAMP>>"
	everyColumn = flatColumns + ", b BYTES, " + nestedColumns
)

type generator struct{ *rand.Rand }

func seeded(seed int) generator { return generator{rand.New(rand.NewPCG(uint64(seed), 0))} }

func (g generator) typ(depth int) types.Type {
	scalars := columns(flatColumns + ", b BYTES, wide DECIMAL(70,5)")
	switch pick := g.IntN(6); {
	case depth == 0 || pick > 2:
		return scalars[g.IntN(len(scalars))].Type
	case pick == 0:
		return types.ArrayOf(g.typ(depth - 1))
	case pick == 1:
		return types.MapOf([]types.Kind{types.String, types.Int, types.Long}[g.IntN(3)].Type(), g.typ(depth-1))
	}
	return types.RowOf(g.schema(depth - 1))
}

func (g generator) schema(depth int) (schema types.Schema) {
	for _, n := range g.Perm(1 + g.IntN(4)) {
		schema = append(schema, types.Column{Name: fmt.Sprint("c", n), Type: g.typ(depth)})
	}
	return schema
}

func (g generator) rows(schema types.Schema, n int) []*block.Vector {
	vectors := block.New(schema).Columns
	for i, v := range vectors {
		v.Resize(n)
		for row := range n {
			v.Set(row, g.value(schema[i].Type, true), 0)
		}
	}
	return vectors
}

// between returns a random value in a range, and often one of its ends.
func (g generator) between(least, most int64) *block.Vector {
	return block.Of([]int64{least, most, least + int64(g.Uint64N(uint64(most-least)))}[min(g.IntN(10), 2)])
}

func (g generator) value(t types.Type, nullable bool) *block.Vector {
	if nullable && g.IntN(6) == 0 {
		v := block.NewVector(block.ClassOf(t.Kind), 1)
		v.SetNull(0, true)
		return v
	}
	switch t.Kind {
	case types.Boolean:
		return block.Of(g.Int64N(2))
	case types.Int:
		return g.between(math.MinInt32, math.MaxInt32)
	case types.Long:
		return g.between(math.MinInt64, math.MaxInt64)
	case types.Date:
		return g.between(chrono.MinDate, chrono.MaxDate)
	case types.Time:
		return g.between(0, chrono.MillisPerDay-1)
	case types.Timestamp:
		return g.between(chrono.MinInstant, chrono.MaxInstant)
	case types.Float:
		return block.Of(float64(float32(math.Ldexp(g.NormFloat64(), g.IntN(200)-100))))
	case types.Double:
		return block.Of(math.Ldexp(g.NormFloat64(), g.IntN(200)-100))
	case types.Decimal:
		digits := make([]byte, 1+g.IntN(t.Precision))
		for i := range digits {
			digits[i] = '0' + byte(min(g.IntN(12), 9))
		}
		d := decimal.FromDigits(string(digits), t.Scale)
		return block.Of([]decimal.Decimal{d, d.Neg()}[g.IntN(2)])
	case types.String:
		return block.Of(strings.Repeat([]string{"a", "é,", `"q"`, "日本\n", `\x`, fmt.Sprint("n", g.Int())}[g.IntN(6)], g.IntN(4)))
	case types.Bytes:
		return block.Of(strings.Repeat(string([]byte{0, byte(g.Int()), 0xFF}), g.IntN(3)))
	}
	var b block.Builder
	parts := t.Arity()
	if t.Kind != types.Row {
		parts *= g.IntN(4)
	}
	b.Begin()
	for i := range parts {
		b.Value(t.Part(i).Kind, g.value(t.Part(i), t.Kind != types.Map || i%2 == 1), 0)
	}
	return block.Of(must(&b, b.End(t)).Take())
}

// schemaOf takes the results of format.FileSchema.
func schemaOf(columns types.Schema, _ []string, err error) types.Schema { return must(columns, err) }

func compressed(name, codec string) format.Config {
	if name == avro.Name {
		return avroConfig.With(&avro.Options{Compression: codec})
	}
	return parquetConfig.With(&parquet.Options{Compression: codec})
}
