package format

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/beamcql/beamcql/internal/data/block"
	"github.com/beamcql/beamcql/internal/data/decimal"
	"github.com/beamcql/beamcql/internal/data/text"
	"github.com/beamcql/beamcql/internal/data/types"
)

// declare reads columns of any type, as they stand in ROW<...>.
func declare(t testing.TB, columns string) types.Schema {
	t.Helper()
	var row types.Type
	if err := row.UnmarshalText([]byte("ROW<" + columns + ">")); err != nil {
		t.Fatal(err)
	}
	return row.Fields()
}

func showRow(schema types.Schema, columns []*block.Vector, row int) string {
	values := slices.Repeat([]string{"NULL"}, len(columns))
	for i, v := range columns {
		if !v.IsNull(row) {
			values[i] = string(text.Printer(schema[i].Type, text.Style{})(nil, v, row))
		}
	}
	return strings.Join(values, "|")
}

// showRecords describes each record that starts before end, and then any error.
func showRecords(r *Reader, end int64) (shown []string) {
	for {
		rows, err := r.Read(1, end)
		switch {
		case errors.Is(err, io.EOF):
			return shown
		case err != nil:
			return append(shown, "error: "+err.Error())
		case len(rows.Bad) > 0:
			shown = append(shown, Line(rows.Bad[0].Line)+": bad: "+rows.Bad[0].Reason)
		default:
			shown = append(shown, Line(rows.Lines[0])+": "+showRow(r.declared, rows.Columns, 0))
		}
	}
}

// showFile is showRecords for a whole file. It checks that the file reads the same in pieces of about this size.
func showFile(t testing.TB, c Config, schema types.Schema, input string, piece int64) (shown, remarks []string) {
	t.Helper()
	start := func(src io.Reader) (*Reader, error) { return NewReader(c, schema, every(schema), src) }
	r, err := start(iotest.OneByteReader(strings.NewReader(input)))
	if err != nil {
		return []string{"error: " + err.Error()}, nil
	}
	shown = showRecords(r, math.MaxInt64)
	var pieces []string
	cutter, _ := start(strings.NewReader(input))
	for last := !r.Splittable(); !last; {
		from, end := cutter.Position(), int64(math.MaxInt64)
		last = cutter.Skip(from.Offset+piece) != nil || cutter.Position().Offset < from.Offset+piece
		if !last {
			end = cutter.Position().Offset
		}
		part, _ := start(strings.NewReader(input))
		part.Resume(strings.NewReader(input[from.Offset:]), from)
		pieces = append(pieces, showRecords(part, end)...)
	}
	if r.Splittable() && !slices.Equal(pieces, shown) {
		t.Fatalf("%q in pieces gives\n%q\nand whole\n%q", input, pieces, shown)
	}
	for _, name := range r.Missing() {
		remarks = append(remarks, "missing "+name)
	}
	return shown, append(remarks, r.Doubts()...)
}

// fileCase has a line of want for each record, error and remark. A * there stands for any text.
type fileCase struct {
	name           string
	config         Config
	columns, input string
	want           string
}

func fitsWanted(got, want string) bool {
	parts := strings.Split(want, "*")
	got, ok := strings.CutPrefix(got, parts[0])
	for _, part := range parts[1:] {
		if ok && part == "" {
			return true
		}
		if ok {
			_, got, ok = strings.Cut(got, part)
		}
	}
	return ok && got == ""
}

func runFileCases(t *testing.T, format string, cases []fileCase) {
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			c.config.Name = format
			shown, remarks := showFile(t, c.config, declare(t, cmp.Or(c.columns, "id INT, name STRING")), c.input, 3)
			if got := append(shown, remarks...); !slices.EqualFunc(got, strings.Split(c.want, "\n"), fitsWanted) {
				t.Errorf("got\n%s\nwant\n%s", strings.Join(got, "\n"), c.want)
			}
		})
	}
}

func TestKeyValue(t *testing.T) {
	runFileCases(t, KeyValue, []fileCase{
		{name: "any order", input: "id=1,name=a=b\r\n\nx=, NAME =c,id= 2 ,\nname=", want: "1: 1|a=b\n3: 2|c\n4: NULL|NULL"},
		{name: "separator", config: Config{Separator: "||"}, input: "id=1||name=a,b", want: "1: 1|a,b"},
		{name: "faults", input: "id=1,oops\nid=x\n,\nid=3", want: "1: bad: \"oops\" is not a k=v pair*\n2: bad: column id: \"x\" is not a valid INT\n3: bad: *no k=v pair\n4: 3|NULL\nmissing name"},
		{name: "western", input: "id=1,name=Zo\xeb", want: "1: 1|Zoë\n*windows-1252*"},
	})
}

func TestRegex(t *testing.T) {
	runFileCases(t, Regex, []fileCase{
		{name: "by position", config: Config{Pattern: `^(\S+)(?: (\w+))?$`, Nulls: []string{"-"}}, input: "1 a\n- b\n3\n4 d e\nx y", want: "1: 1|a\n2: NULL|b\n3: 3|NULL\n4: bad: *does not match the pattern\n5: bad: column id: *"},
		{name: "by name", config: Config{Pattern: `(?P<NAME>\pL+)(=|:)(?P<id>\d+)`}, input: "... é=1 ...", want: "1: 1|é"},
		{name: "a dash", config: Config{Pattern: `(\S+) (.*)`}, input: "- -", want: "1: NULL|-"},
		{name: "too few groups", config: Config{Pattern: `(.*)`}, want: "error: the pattern has 1 group for 2 columns*"},
		{name: "column without a group", config: Config{Pattern: `(?P<id>.)(.)`}, want: "error: *none for column name"},
		{name: "group without a column", config: Config{Pattern: `(?P<di>.)(?P<name>.)`}, want: "error: *group di is no column*"},
	})
}

func TestBinary(t *testing.T) {
	two := Config{Widths: []int64{2, 3}}
	runFileCases(t, Binary, []fileCase{
		{name: "no mark or line ends", config: two, input: "\xff\xfeab\x00\r\n\x00\x00\x00\x00\x00   ", want: "1: -2|ab\n2: 3338|NULL\n3: 0|   "},
		{name: "cut short", config: two, input: "\x00\x01abc\x00\x02a", want: "1: 1|abc\nerror: record 2, at byte 5, has only 3 of its 5 bytes*"},
		{name: "not text", config: two, input: "\x00\x01a\xffc", want: "1: bad: column name: *not valid UTF-8*"},
		{
			name: "forms", config: Config{Widths: []int64{1, 4, 6, 8}}, columns: "b BOOLEAN, f FLOAT, d DECIMAL, t TIMESTAMP",
			input: "\xff\x3f\xc0\x00\x00\x00\x00\x00\x02\xfb\x2e\x00\x00\x00\x00\x00\x00\x03\xe8" + "\x00\x7f\xc0\x00\x00" + strings.Repeat("\x00", 14),
			want:  "1: true|1.5|-12.34|1970-01-01 00:00:01.000 +0000\n2: bad: column f: the bytes 7fc00000 are not a valid FLOAT",
		},
		{name: "width", config: Config{Widths: []int64{4}}, columns: "d DOUBLE", want: "error: *column d 4 bytes, but DOUBLE takes 8 bytes"},
	})
}

func TestValuesThatCannotBeWritten(t *testing.T) {
	huge, _ := decimal.Parse("604462909807314587353088") // 2 to the 79
	for _, c := range []struct {
		config  Config
		columns string
		value   *block.Vector
		want    string
	}{
		{Config{Name: Binary, Widths: []int64{1}}, "a INT", block.Of[int64](128), "does not fit in 1 byte"},
		{Config{Name: Binary, Widths: []int64{3}}, "a STRING", block.Of("éé"), "does not fit in 3 bytes"},
		{Config{Name: Binary, Widths: []int64{3}}, "a STRING", block.Of("a\x00"), "zero byte"},
		{Config{Name: Binary, Widths: []int64{14}}, "a DECIMAL", block.Of(huge), "does not fit in 14 bytes"},
		{Config{Name: KeyValue}, "a STRING", block.Of("x,b=1"), "cannot quote it"},
		{Config{Name: KeyValue}, "a STRING", block.Of("x\ny"), "cannot quote it"},
	} {
		w, err := NewWriter(c.config, declare(t, c.columns))
		if err != nil {
			t.Fatal(err)
		}
		if got, err := w.AppendRow(nil, []*block.Vector{c.value}, 0); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s gives %q, %v; want %s", c.columns, got, err, c.want)
		}
	}
}

func FuzzKeyValue(f *testing.F) {
	f.Add("i=1,s=a\nat=2024-01-01, raw=AA==,x\r\nn=1e3", uint8(4))
	f.Fuzz(func(t *testing.T, input string, piece uint8) {
		showFile(t, Config{Name: KeyValue}, declare(t, scalarColumns), input, int64(piece)+1)
	})
}

func FuzzBinary(f *testing.F) {
	f.Add(strings.Repeat("\x00", 123)+strings.Repeat("\xff", 130), uint8(4))
	f.Fuzz(func(t *testing.T, input string, piece uint8) {
		shown, _ := showFile(t, Config{Name: Binary, Widths: scalarWidths}, declare(t, scalarColumns), input, int64(piece)+1)
		if want := (len(input) + 122) / 123; len(shown) != want {
			t.Errorf("got %d records and errors, want %d", len(shown), want)
		}
	})
}

func benchmarkFile(b *testing.B, c Config, columns string, used []int, line func(random *rand.Rand) string) {
	random, schema := rand.New(rand.NewPCG(1, 2)), declare(b, columns)
	var data []byte
	for range benchRows {
		data = fmt.Appendln(data, line(random))
	}
	for b.Loop() {
		r, err := NewReader(c, schema, used, bytes.NewReader(data))
		for rows := new(Rows); err == nil; rows, err = r.Read(4096, math.MaxInt64) {
			if len(rows.Bad) > 0 {
				b.Fatal(rows.Bad[0])
			}
		}
		if !errors.Is(err, io.EOF) {
			b.Fatal(err)
		}
	}
	perRow(b, len(data))
}
