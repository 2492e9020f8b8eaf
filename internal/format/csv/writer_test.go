package csv

import (
	"bytes"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/beamcql/beamcql/internal/data/block"
	"github.com/beamcql/beamcql/internal/data/chrono"
	"github.com/beamcql/beamcql/internal/data/decimal"
	"github.com/beamcql/beamcql/internal/format"
	"github.com/beamcql/beamcql/internal/format/formattest"
)

func TestWrite(t *testing.T) {
	const null = "<null>"
	for _, c := range []struct {
		config      format.Config
		value, want string
	}{
		{format.Config{Name: Name}, " a ", "\" a \",1.5\n"},
		{format.Config{Name: Name}, null, ",1.5\n"},
		{format.Config{Name: Name}, "", "\"\",1.5\n"},
		{format.Config{Name: Name}, "5\" a,b\r", "\"5\"\" a,b\r\",1.5\n"},
		{format.Config{Name: Name, Shared: format.Shared{Nulls: []string{"NA", "-"}}}, null, "NA,1.5\n"},
		{format.Config{Name: Name, Shared: format.Shared{Nulls: []string{"NA", "-"}}}, "-", "\"-\",1.5\n"},
		{format.Config{Shared: format.Shared{DecimalComma: true}}.With(&Options{Header: HeaderPresent}), "a", "s,\"x,y\"\na,\"1,5\"\n"},
		{format.Config{Name: Name, Shared: format.Shared{Encoding: "latin1"}}, "é", "\xe9,1.5\n"},
		{format.Config{Name: Name, Shared: format.Shared{Encoding: "UTF-16"}}, "a", "\xfe\xff\x00a\x00,\x001\x00.\x005\x00\n"},
		{format.Config{Name: Name, Shared: format.Shared{Encoding: "latin1"}}, "中", `error: column s: "中" cannot be written in ISO-8859-1*`},
		{format.Config{Name: SimpleName}, `"a`, "\"a,1.5\n"},
		{format.Config{Name: SimpleName}, "", ",1.5\n"},
		{format.Config{Name: SimpleName}, "a,b", `error: column s: "a,b" holds the separator*use CsvSerDe`},
		{format.Config{Name: SimpleName}, "a\n", "error: *line break*"},
		{format.Config{Name: SimpleName, Shared: format.Shared{Separator: "||"}}, "a|", "error: *runs into the separator*"},
		{format.Config{Name: SimpleName, Shared: format.Shared{Separator: "|;"}}, "a|", "a||;1.5\n"},
		{format.Config{Name: SimpleName, Shared: format.Shared{Nulls: []string{"NA"}}}, "NA", "error: *spelling of NULL*"},
	} {
		w, s := formattest.NewWriter(t, c.config, "s STRING, x,y DOUBLE"), block.Of(c.value)
		s.SetNull(0, c.value == null)
		data, err := w.AppendRow(w.Header(), []*block.Vector{s, block.Of(1.5)}, 0)
		if err != nil {
			data = append(data, "error: "+err.Error()...)
		}
		if !matches(string(data), c.want) {
			t.Errorf("%+v writes %q as %q, want %q", c.config, c.value, data, c.want)
		}
	}
}

func TestRoundTrip(t *testing.T) {
	const columns = "s STRING, b BOOLEAN, l LONG, x DOUBLE, n DECIMAL, d DATE, t TIME, at TIMESTAMP, z STRING"
	random := rand.New(rand.NewPCG(3, 3))
	parts := []string{"a", "NA", "中", ",", "|", "-", " ", `"`, "\n", "\r", "\uFEFF", "'", `\`, "#"}
	for _, c := range []format.Config{
		{Name: Name},
		format.Config{}.With(&Options{Quote: "'", Escape: `\`, CellOptions: CellOptions{Comments: true}}),
		format.Config{Shared: format.Shared{Nulls: []string{"NA"}, DecimalComma: true, Zone: "Europe/Amsterdam"}}.With(&Options{Header: HeaderPresent}),
		{Name: Name, Shared: format.Shared{Separator: "-", Encoding: "UTF-16", DateFormat: "d MMM yyyy", TimestampFormat: "yyyyMMddHHmmssSSSX"}},
		{Name: Name, Shared: format.Shared{Separator: " ", Encoding: "GB18030"}},
		{Name: SimpleName, Shared: format.Shared{Separator: "|a|"}},
		{Name: SimpleName, Shared: format.Shared{Separator: "||", Nulls: []string{"NA"}}},
	} {
		w := formattest.NewWriter(t, c, columns)
		for range 500 {
			row := []*block.Vector{
				block.Of(anyText(random, parts, 3)), block.Of(random.Int64N(2)), block.Of(int64(random.Uint64()) >> random.IntN(64)),
				block.Of(random.NormFloat64() * math.Pow10(random.IntN(60)-30)), block.Of(decimal.New(random.Int64(), random.IntN(25))),
				block.Of(chrono.MinDate + random.Int64N(chrono.MaxDate-chrono.MinDate)), block.Of(random.Int64N(chrono.MillisPerDay)),
				block.Of(chrono.MinInstant + random.Int64N(chrono.MaxInstant-chrono.MinInstant)), block.Of(anyText(random, parts, 3)),
			}
			for _, v := range row {
				v.SetNull(0, random.IntN(8) == 0 || c.Name == SimpleName && v.Class == block.Strings && v.Strings[0] == "")
			}
			data, err := w.AppendRow(w.Header(), row, 0)
			if err != nil && c.Name == SimpleName {
				continue
			}
			if err != nil {
				t.Fatal(err)
			}
			back, err := formattest.Open(t, c, columns, bytes.NewReader(data)).Read(2, math.MaxInt64)
			if err != nil || len(back.Lines) != 1 || len(back.Bad) > 0 {
				t.Fatalf("%+v: %q reads as %+v, %v", c, data, back, err)
			}
			for i, v := range row {
				if !bytes.Equal(v.AppendValue(nil, 0), back.Columns[i].AppendValue(nil, 0)) {
					t.Fatalf("%+v: column %d of %q reads as %+v, want %+v", c, i, data, back.Columns[i], v)
				}
			}
		}
	}
}
