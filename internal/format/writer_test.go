package format

import (
	"bytes"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/beamcql/beamcql/internal/data/block"
	"github.com/beamcql/beamcql/internal/data/chrono"
	"github.com/beamcql/beamcql/internal/data/decimal"
)

func TestWrite(t *testing.T) {
	const null = "<null>"
	for _, c := range []struct {
		config      Config
		value, want string
	}{
		{Config{Name: CSV}, " a ", "\" a \",1.5\n"},
		{Config{Name: CSV}, null, ",1.5\n"},
		{Config{Name: CSV}, "", "\"\",1.5\n"},
		{Config{Name: CSV}, "5\" a,b\r", "\"5\"\" a,b\r\",1.5\n"},
		{Config{Name: CSV, Nulls: []string{"NA", "-"}}, null, "NA,1.5\n"},
		{Config{Name: CSV, Nulls: []string{"NA", "-"}}, "-", "\"-\",1.5\n"},
		{Config{Name: CSV, DecimalComma: true, Header: HeaderPresent}, "a", "s,\"x,y\"\na,\"1,5\"\n"},
		{Config{Name: CSV, Encoding: "latin1"}, "é", "\xe9,1.5\n"},
		{Config{Name: CSV, Encoding: "UTF-16"}, "a", "\xfe\xff\x00a\x00,\x001\x00.\x005\x00\n"},
		{Config{Name: CSV, Encoding: "latin1"}, "中", `error: column s: "中" cannot be written in ISO-8859-1*`},
		{Config{Name: Simple}, `"a`, "\"a,1.5\n"},
		{Config{Name: Simple}, "", ",1.5\n"},
		{Config{Name: Simple}, "a,b", `error: column s: "a,b" holds the separator*use CsvSerDe`},
		{Config{Name: Simple}, "a\n", "error: *line break*"},
		{Config{Name: Simple, Separator: "||"}, "a|", "error: *runs into the separator*"},
		{Config{Name: Simple, Separator: "|;"}, "a|", "a||;1.5\n"},
		{Config{Name: Simple, Nulls: []string{"NA"}}, "NA", "error: *spelling of NULL*"},
	} {
		w, s := create(t, c.config, "s STRING, x,y DOUBLE"), block.Of(c.value)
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
	pieces := []string{"a", "NA", "中", ",", "|", "-", " ", `"`, "\n", "\r", "\uFEFF"}
	for _, c := range []Config{
		{Name: CSV},
		{Name: CSV, Header: HeaderPresent, Nulls: []string{"NA"}, DecimalComma: true, Zone: "Europe/Amsterdam"},
		{Name: CSV, Separator: "-", Encoding: "UTF-16", DateFormat: "d MMM yyyy", TimestampFormat: "yyyyMMddHHmmssSSSX"},
		{Name: CSV, Separator: " ", Encoding: "GB18030"},
		{Name: Simple, Separator: "|a|"},
		{Name: Simple, Separator: "||", Nulls: []string{"NA"}},
	} {
		w := create(t, c, columns)
		for range 500 {
			row := []*block.Vector{
				block.Of(anyText(random, pieces, 3)), block.Of(random.Int64N(2)), block.Of(int64(random.Uint64()) >> random.IntN(64)),
				block.Of(random.NormFloat64() * math.Pow10(random.IntN(60)-30)), block.Of(decimal.New(random.Int64(), random.IntN(25))),
				block.Of(chrono.MinDate + random.Int64N(chrono.MaxDate-chrono.MinDate)), block.Of(random.Int64N(chrono.MillisPerDay)),
				block.Of(chrono.MinInstant + random.Int64N(chrono.MaxInstant-chrono.MinInstant)), block.Of(anyText(random, pieces, 3)),
			}
			for _, v := range row {
				v.SetNull(0, random.IntN(8) == 0 || c.Name == Simple && v.Class == block.Strings && v.Strings[0] == "")
			}
			data, err := w.AppendRow(w.Header(), row, 0)
			if err != nil && c.Name == Simple {
				continue
			}
			if err != nil {
				t.Fatal(err)
			}
			back, err := open(t, c, columns, bytes.NewReader(data)).Read(2, math.MaxInt64)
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
