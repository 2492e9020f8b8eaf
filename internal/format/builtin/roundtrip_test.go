package builtin

import (
	"bytes"
	"cmp"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/beamcql/beamcql/internal/data/block"
	"github.com/beamcql/beamcql/internal/data/chrono"
	"github.com/beamcql/beamcql/internal/data/decimal"
	"github.com/beamcql/beamcql/internal/data/types"
	"github.com/beamcql/beamcql/internal/format"
	"github.com/beamcql/beamcql/internal/format/binary"
	"github.com/beamcql/beamcql/internal/format/formattest"
	"github.com/beamcql/beamcql/internal/format/json"
	"github.com/beamcql/beamcql/internal/format/keyvalue"
)

// randomCell sets a row to a value that is neither NULL nor the empty string. Its parts may be.
func randomCell(random *rand.Rand, t types.Type, letters []rune, v *block.Vector, row int) {
	between := func(least, most int64) int64 { return least + random.Int64N(most-least) }
	switch t.Kind {
	case types.Boolean:
		v.Ints[row] = between(0, 2)
	case types.Int:
		v.Ints[row] = int64(int32(random.Uint32()))
	case types.Long:
		v.Ints[row] = int64(random.Uint64()) >> random.IntN(64)
	case types.Date:
		v.Ints[row] = between(-100_000, 100_000)
	case types.Time:
		v.Ints[row] = between(0, chrono.MillisPerDay)
	case types.Timestamp:
		v.Ints[row] = between(-1e13, 1e13)
	case types.Float:
		v.Floats[row] = float64(float32(random.NormFloat64() * math.Pow10(random.IntN(60)-30)))
	case types.Double:
		v.Floats[row] = random.NormFloat64() * math.Pow10(random.IntN(600)-300)
	case types.Decimal:
		v.Decimals[row] = decimal.New(int64(random.Uint64()), random.IntN(9)).Mul(decimal.New(random.Int64()>>random.IntN(64), 1))
	case types.Bytes:
		v.Strings[row] = string([]byte{byte(random.Uint32()), byte(random.Uint32())})
	case types.String:
		v.Strings[row] = ""
		for range 1 + random.IntN(12) {
			v.Strings[row] += string(letters[random.IntN(len(letters))])
		}
	default:
		var b block.Builder
		b.Begin()
		parts := t.Arity()
		if t.Kind != types.Row {
			parts *= random.IntN(4)
		}
		for i := range parts {
			part := block.NewVector(block.ClassOf(t.Part(i).Kind), 1)
			randomCell(random, t.Part(i), letters, part, 0)
			part.SetNull(0, random.IntN(5) == 0 && (t.Kind != types.Map || i%2 == 1))
			b.Value(t.Part(i).Kind, part, 0)
		}
		_ = b.End(t) // no key is NULL
		v.Strings[row] = b.Take()
	}
}

var textWidths = []int64{1, 4, 8, 4, 8, 48, 48, 10, 12, 32, 2}

func TestRecordsRoundTrip(t *testing.T) {
	const rows, nested = 300, ", a ARRAY<ARRAY<STRING>>, m MAP<INT, ROW<x DECIMAL, y BYTES>>, r ROW<at TIMESTAMP, m MAP<STRING, DOUBLE>>"
	for _, c := range []struct {
		config           format.Config
		columns, letters string
	}{
		{format.Config{Name: json.Name, Shared: format.Shared{Zone: "Europe/Amsterdam"}}, formattest.ScalarColumns + nested, "a \"\\/\n\r\t\x00\x1f\x7f{}[],:é😀\u2028"},
		{format.Config{Name: json.Name, Shared: format.Shared{Encoding: "UTF-16", DateFormat: `dd"MM"yyyy`}}, formattest.ScalarColumns, "aé😀\n"},
		{format.Config{Name: keyvalue.Name, Shared: format.Shared{Separator: ";;"}}, formattest.ScalarColumns, "a =,\"é😀"},
		{format.Config{Shared: format.Shared{Zone: "America/New_York"}}.With(&binary.Options{Widths: formattest.ScalarWidths}), formattest.ScalarColumns, "a \n\r,é😀"},
		{format.Config{}.With(&binary.Options{Widths: textWidths, TimeType: "STRING", DecimalType: "STRING"}), formattest.ScalarColumns, "aé"},
	} {
		random, schema := rand.New(rand.NewPCG(1, 2)), formattest.Declare(t, c.columns)
		var columns []*block.Vector
		for _, column := range schema {
			v := block.NewVector(block.ClassOf(column.Type.Kind), rows)
			for row := range rows {
				randomCell(random, column.Type, []rune(c.letters), v, row)
				v.SetNull(row, random.IntN(6) == 0 && (c.config.Name != binary.Name || column.Type.Kind == types.String))
			}
			columns = append(columns, v)
		}
		w, err := format.NewWriter(c.config, schema)
		messages, failure := format.NewMessageReader(c.config, schema, formattest.AllColumns(schema))
		if err = cmp.Or(err, failure); err != nil {
			t.Fatal(err)
		}
		file := w.Header()
		for row := range rows {
			file, err = w.AppendRow(file, columns, row)
			message, failure := w.Message(columns, row)
			if err = cmp.Or(err, failure, messages.Add(string(message))); err != nil {
				t.Fatal(err)
			}
		}
		r, err := formattest.NewReader(c.config, schema, formattest.AllColumns(schema), bytes.NewReader(file))
		if err != nil {
			t.Fatal(err)
		}
		read, err := r.Read(rows+1, math.MaxInt64)
		if err != nil || len(read.Lines) != rows {
			t.Fatalf("%s: %v, %v", c.config.Name, read, err)
		}
		for _, got := range [][]*block.Vector{read.Columns, messages.Finish()} {
			for row := range rows {
				if got, want := formattest.ShowRow(schema, got, row), formattest.ShowRow(schema, columns, row); got != want {
					t.Fatalf("%s: got\n%q\nwant\n%q", c.config.Name, got, want)
				}
			}
		}
	}
}
