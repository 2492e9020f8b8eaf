package csv

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/beamcql/beamcql/internal/format"
	"github.com/beamcql/beamcql/internal/format/formattest"
)

func init() { format.Add(&Options{}, &SimpleOptions{}) }

// readCase declares "id INT, name STRING" and reads CSV unless it says otherwise. A * in want stands for any text.
type readCase struct {
	name    string
	config  format.Config
	columns string
	used    []int
	input   string
	want    []string
}

var readCases = []readCase{
	{name: "empty file"},
	{name: "line ends", input: "1,a\n2,b\r\n3,c\r4,d", want: []string{`1: 1 "a"`, `2: 2 "b"`, `3: 3 "c"`, `4: 4 "d"`}},
	{name: "empty lines", input: "\n1,a\r\n\r\n\n2,b\n\n", want: []string{`2: 1 "a"`, `5: 2 "b"`}},
	{name: "one column", columns: "id INT", input: "\n1\n\n", want: []string{"1: NULL", "2: 1", "3: NULL"}},
	{name: "one column of a wider file", columns: "id INT", input: "\nx,id\n\n,1\n", want: []string{"4: 1"}},
	{
		name: "quotes", config: format.Config{}.With(&Options{KeepEmptyRows: true}), input: "\"1\",\"a,\"\"b\"\"\r\nc\"\n2,5\" disk\n\"\",\"\"\n ,\n",
		want: []string{`1: 1 "a,\"b\"\r\nc"`, `3: 2 "5\" disk"`, `4: NULL ""`, "5: NULL NULL"},
	},
	{name: "text after a quote", input: "1,\"a\"b\"\n2,c", want: []string{`1: bad: column name: *after its closing quote*doubled`, `2: 2 "c"`}},
	{name: "unclosed quote", input: "1,a\n2,\"b\n3,c\n", want: []string{`1: 1 "a"`, "error: line 2: a quoted field is never closed*"}},
	{
		name: "unclosed quote before another", input: "1,\"a\n2,b\n3,\"c\"\n",
		want: []string{"1: bad: *has no closing quote", `2: 2 "b"`, `3: 3 "c"`},
	},
	{name: "unclosed first quote", input: "\"1,a\n", want: []string{"error: line 1: a quoted field is never closed*"}},
	{
		name: "null spellings", config: format.Config{Shared: format.Shared{Nulls: []string{"NA", "-999"}}}, input: "NA,NA\n\"NA\",\"NA\"\n-999, NA\n NA ,x",
		want: []string{"1: NULL NULL", `2: NULL "NA"`, `3: NULL " NA"`, `4: NULL "x"`},
	},
	{name: "a bad record leaves no NULL", columns: "a INT, b INT", input: ",x\n1,2", want: []string{"1: bad: column b*", "2: 1 2"}},
	{name: "unused columns are not parsed", columns: "a INT, b ARRAY, c STRING", used: []int{2}, input: "1,,a\nx,y,b", want: []string{`1: "a"`, `2: "b"`}},
	{name: "no used column", used: []int{}, input: "1,a\n2\n", want: []string{"1:", `2: bad: "2" has 1 field, but the stream declares 2`}},
	{name: "used array", columns: "a ARRAY", want: []string{"error: column a: *declare it STRING*"}},
	{
		name: "style", columns: "x DOUBLE, d DATE, t TIMESTAMP", input: "1,5;3.1.2021;08h",
		config: format.Config{Shared: format.Shared{Separator: ";", DecimalComma: true, Zone: "GMT+8", DateFormat: "d.M.yyyy", TimestampFormat: "HH'h'"}},
		want:   []string{"1: 1.5 2021-01-03 1970-01-01 00:00:00.000 +0000"},
	},
	{
		name: "another quote", config: format.Config{}.With(&Options{Quote: "'"}),
		input: "'id','name'\n1,'it''s, \"a\"\nb'\n2,\"c\n3,'d'e\n",
		want:  []string{`2: 1 "it's, \"a\"\nb"`, `4: 2 "\"c"`, "5: bad: *after its closing quote*"},
	},
	{
		name: "escapes", config: format.Config{Shared: format.Shared{Nulls: []string{`\N`}}}.With(&Options{Escape: `\`}),
		input: `1,"a \"b\" \\"` + "\n" + `2,c\,d\te` + "\n" + `\N,\N` + "\n" + `4,"f""g"`,
		want:  []string{`1: 1 "a \"b\" \\"`, `2: 2 "c,d\te"`, "3: NULL NULL", `4: 4 "f\"g"`},
	},
	{
		name: "comments", config: format.Config{}.With(&Options{CellOptions: CellOptions{Comments: true}}),
		input: "# by,\"me\nname,id\na,1\nb,2\n#c,3\n\"#d\",4\n", want: []string{`3: 1 "a"`, `4: 2 "b"`, `6: 4 "#d"`},
	},
	{name: "wide separator", config: format.Config{Shared: format.Shared{Separator: "¦"}}, input: "1¦\"a¦\nb\"\n2¦§", want: []string{`1: 1 "a¦\nb"`, `3: 2 "§"`}},
	{name: "simple", config: format.Config{Name: SimpleName, Shared: format.Shared{Separator: "||"}}, input: "1||\"a\n2|||\n||", want: []string{`1: 1 "\"a"`, `2: 2 "|"`, "3: NULL NULL"}},

	{name: "header", input: "Name, extra , ID \na,x,1\nb,2", want: []string{`2: 1 "a"`, `3: bad: "b,2" has 2 fields, but the header has 3`}},
	{name: "loose names", columns: "a_b INT, c_d INT", input: "C-D,\"A B\"\n1,2", want: []string{"2: 2 1"}},
	{name: "exact name wins", input: "ID,id,name\n1,2,a", want: []string{`2: 2 "a"`}},
	{name: "half a header", input: "id,other\n1,a", want: []string{"missing name", "2: 1 NULL"}},
	{name: "a name as data", input: "1,name\n", want: []string{`1: 1 "name"`}},
	{name: "used name twice", input: "id,name,name\n", want: []string{"error: column name is in the header twice*"}},
	{name: "unused name twice", used: []int{0}, input: "id,name,name\n1,a,b", want: []string{"2: 1"}},
	{name: "header by position", config: format.Config{}.With(&Options{Header: HeaderPresent}), input: "\nx,y\n1,a", want: []string{`3: 1 "a"`, "doubt: line 2 was skipped*none of the declared names"}},
	{name: "header of no use", config: format.Config{Shared: format.Shared{Separator: ","}}.With(&Options{Header: HeaderPresent}), input: "id;name\n", want: []string{`error: *"id;name"; try separator = ';'`}},
	{name: "broken header", config: format.Config{}.With(&Options{Header: HeaderPresent}), input: "\"id\"x,name\n", want: []string{"error: line 1: in the header*"}},
	{name: "header of an empty file", config: format.Config{}.With(&Options{Header: HeaderPresent})},
	{name: "no header", config: format.Config{}.With(&Options{Header: HeaderAbsent}), columns: "a STRING", input: "a", want: []string{`1: "a"`}},
	{name: "unknown header", used: []int{1}, input: "key,label\n1,a", want: []string{"1: bad: *set header = 'true'", `2: "a"`}},
	{name: "unknown wider header", input: "x,y,z\n", want: []string{"1: bad: *set header = 'true'"}},
	{name: "simple header", config: format.Config{Name: SimpleName}, input: "id,name\n", want: []string{"1: bad: *use CsvSerDe*"}},
	{name: "title", input: "Report for May\n", want: []string{"1: bad: *title*"}},

	{name: "other separators", config: format.Config{Shared: format.Shared{Separator: ","}}, input: "1\ta\n\"1\";\"a\"\n1|a", want: []string{`1: bad: *separator = '\t'`, "2: bad: *separator = ';'", "3: bad: *separator = '|'"}},
	{name: "quotes in simple", config: format.Config{Name: SimpleName}, input: "1,\"a,b\"\n\"1\",a", want: []string{"1: bad: *use CsvSerDe", "2: bad: *use CsvSerDe"}},
	{
		name: "integer hints", columns: "n INT", input: "3000000000\n99999999999999999999\n1.5\n?\n" + strings.Repeat("x", 99),
		want: []string{`1: bad: column n: "3000000000" does not fit INT; *LONG`, "2: bad: *DECIMAL", "3: bad: *DOUBLE*", "4: bad: *null = '?'", `5: bad: *x"... is not a valid INT`},
	},
	{name: "decimal hints", config: format.Config{Shared: format.Shared{DecimalPoint: true}}, columns: "n MONEY", input: "100\n\"1,5\"", want: []string{"1: bad: *DECIMAL(4,2); *precision", "2: bad: *decimal = ','"}},
	{name: "time hints", columns: "d DATE, t TIMESTAMP", input: "1/2/2024,\n,1/2/2024\n,17000", want: []string{"1: bad: *date.format", "2: bad: *timestamp.format", "3: bad: *LONG*"}},

	{name: "UTF-8 mark", config: format.Config{Shared: format.Shared{Encoding: "GBK"}}, input: "\uFEFF\"id\",name\n1,é", want: []string{`2: 1 "é"`}},
	{name: "UTF-16LE mark", input: "\xff\xfe1\x00,\x00\x3d\xd8\x00\xde", want: []string{`1: 1 "😀"`}},
	{name: "broken UTF-16", input: "\xfe\xff\x001\x00,\xd8\x3d\x00\n\x002\x00,\x00", want: []string{"1: bad: *not valid UTF-16;*", "2: bad: *"}},
	{name: "unmarked UTF-16", config: format.Config{Shared: format.Shared{Encoding: "UTF-8"}}, input: "1\x00,\x00", want: []string{"error: *encoding = 'UTF-16LE'*"}},
	{name: "UTF-32", input: "\xff\xfe\x00\x001\x00\x00\x00", want: []string{"error: *UTF-32*"}},
	{name: "not UTF-8", config: format.Config{Shared: format.Shared{Encoding: "UTF-8"}}, input: "1,caf\xe9", want: []string{`1: bad: column name: "caf\xe9" is not valid UTF-8; set encoding*`}},
	{name: "declared encoding", config: format.Config{Shared: format.Shared{Encoding: "cp1252"}}, input: "1,\x80\xe9", want: []string{`1: 1 "€é"`}},
	{name: "wrong encoding", config: format.Config{Shared: format.Shared{Encoding: "Shift_JIS"}}, input: "1,\xff", want: []string{"1: bad: *not valid Shift_JIS*"}},
}

func matches(got, pattern string) bool {
	prefix, rest, wild := strings.Cut(pattern, "*")
	if !wild || !strings.HasPrefix(got, prefix) {
		return got == pattern
	}
	for i := len(prefix); i <= len(got); i++ {
		if matches(got[i:], rest) {
			return true
		}
	}
	return false
}

func TestRead(t *testing.T) {
	for _, c := range slices.Concat(readCases, recognitionCases) {
		t.Run(c.name, func(t *testing.T) {
			c.config.Name = cmp.Or(c.config.Name, Name)
			schema := formattest.SchemaOf(cmp.Or(c.columns, "id INT, name STRING"))
			if c.used == nil {
				c.used = formattest.AllColumns(schema)
			}
			for _, wrap := range []func(io.Reader) io.Reader{iotest.DataErrReader, iotest.OneByteReader} {
				var got []string
				if r, err := formattest.NewReader(c.config, schema, c.used, wrap(strings.NewReader(c.input))); err != nil {
					got = []string{"error: " + err.Error()}
				} else {
					for _, name := range r.Missing() {
						got = append(got, "missing "+name)
					}
					got = append(got, formattest.Transcript(r, 100, math.MaxInt64)...)
					for _, doubt := range r.Warnings() {
						got = append(got, "doubt: "+doubt)
					}
				}
				if !slices.EqualFunc(got, c.want, matches) {
					t.Fatalf("got\n%s\nwant\n%s", strings.Join(got, "\n"), strings.Join(c.want, "\n"))
				}
			}
		})
	}
}

func TestConfigErrors(t *testing.T) {
	for want, c := range map[string]format.Config{
		"not on this worker": {Name: "Other"},
		"the one character":  {Name: Name, Shared: format.Shared{Separator: "||"}},
		"quotes fields":      {Name: Name, Shared: format.Shared{Separator: `"`}},
		"line break":         {Name: SimpleName, Shared: format.Shared{Separator: "\r"}},
		"unknown encoding":   {Name: Name, Shared: format.Shared{Encoding: "klingon"}},
		"unknown time zone":  {Name: Name, Shared: format.Shared{Zone: "Local"}},
		"week-based":         {Name: Name, Shared: format.Shared{DateFormat: "YYYY"}},
		"cannot be written":  {Name: Name, Shared: format.Shared{Nulls: []string{"a,b"}}},
	} {
		if _, err := format.NewWriter(c, nil); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%+v: %v, want %q", c, err, want)
		}
	}
	for _, name := range []string{"", "utf8", "csUTF8", "UTF-16", "ucs-2", "latin1", "ISO-8859-15", "US-ASCII", "gb2312", "GB18030", "sjis"} {
		if err := format.EncodingProperty.Set(&format.Config{}, name); err != nil {
			t.Error(err)
		}
	}
}

func TestFailingSourceGivesNoPartialRecord(t *testing.T) {
	for _, encoding := range []string{"", "latin1"} {
		c, lost := format.Config{Name: Name, Shared: format.Shared{Encoding: encoding}}, iotest.ErrReader(fmt.Errorf("connection lost: %w", io.EOF))
		head := strings.Repeat("0", headBytes) + "1\n"
		got := formattest.Transcript(formattest.Open(t, c, "n INT", io.MultiReader(strings.NewReader(head+"22\n33"), lost)), 10, math.MaxInt64)
		if want := []string{"1: 1", "2: 22", "error: unexpected EOF: connection lost: EOF"}; !slices.Equal(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
		// A part of the head could settle things otherwise than the whole.
		if _, err := formattest.NewReader(c, formattest.SchemaOf("n INT"), nil, io.MultiReader(strings.NewReader("1\n22\n33"), lost)); err == nil {
			t.Error("a failure within the head is passed over")
		}
	}
}

func TestTranscodedFileCannotBeResumed(t *testing.T) {
	r := formattest.Open(t, format.Config{Name: Name, Shared: format.Shared{Encoding: "latin1"}}, "n INT", strings.NewReader("1\n2\n"))
	r.Resume(strings.NewReader("2\n"), format.Position{Offset: 2, Line: 2})
	if _, err := r.Read(1, math.MaxInt64); r.Splittable() || err == nil || errors.Is(err, io.EOF) {
		t.Errorf("splittable %v, error %v", r.Splittable(), err)
	}
}

type endless struct{}

func (endless) Read(p []byte) (int, error) { return copy(p, bytes.Repeat([]byte("a\n"), 4096)), nil }

func TestLongRecords(t *testing.T) {
	for _, start := range []string{"\n\n\"", "a\nb\n\""} {
		src := &io.LimitedReader{R: io.MultiReader(strings.NewReader(start), endless{}), N: 2 * format.MaxRecordBytes}
		r := formattest.Open(t, format.Config{Name: Name}, "s STRING", src)
		err := r.Skip(math.MaxInt64)
		if err == nil || !matches(err.Error(), "line 3: *16 MiB*not to be closed*") || src.N < format.MaxRecordBytes-1<<20 {
			t.Errorf("%v, with %d bytes unread", err, src.N)
		}
		if _, again := r.Read(1, math.MaxInt64); again == nil || again.Error() != err.Error() {
			t.Errorf("Read: %v", again)
		}
	}
	longest := strings.Repeat("x", format.MaxRecordBytes)
	r := formattest.Open(t, format.Config{Name: SimpleName}, "a STRING", strings.NewReader("b\n"+longest+"\r\nc\n"+longest+"x\n"))
	for _, want := range [][]string{{"b", longest}, {"c"}} {
		if rows, err := r.Read(math.MaxInt, math.MaxInt64); err != nil || !slices.Equal(rows.Columns[0].Strings, want) {
			t.Fatalf("a batch is not the %d rows wanted: %v", len(want), err)
		}
	}
	if _, err := r.Read(1, math.MaxInt64); err == nil || !strings.HasPrefix(err.Error(), "line 4: the record is longer") {
		t.Error(err)
	}
}

func TestBatchesAreIndependent(t *testing.T) {
	data := bids(bidForm, 10_000)
	r := formattest.Open(t, format.Config{Name: Name}, bidColumns, bytes.NewReader(data))
	first, err := r.Read(3000, math.MaxInt64)
	if err != nil {
		t.Fatal(err)
	}
	formattest.Transcript(r, 3000, math.MaxInt64)
	for row, line := range strings.Split(string(data), "\n")[:3000] {
		if got := first.Columns[4].Strings[row]; got != strings.Split(line, ",")[4] {
			t.Fatalf("row %d has become %q", row, got)
		}
	}
}

func TestNoAllocationsPerRow(t *testing.T) {
	for _, form := range []string{bidForm, quotedBidForm} {
		r := formattest.Open(t, format.Config{Name: Name}, strings.Replace(bidColumns, "INT", "DECIMAL", 1), bytes.NewReader(bids(form, 30_000)))
		var rows *format.Rows
		if n := testing.AllocsPerRun(5, func() { rows, _ = r.Read(4000, math.MaxInt64) }); n > 30 || len(rows.Lines) != 4000 {
			t.Errorf("%v allocations to read %d rows", n, len(rows.Lines))
		}
		w, buffer := formattest.NewWriter(t, format.Config{Name: Name, Shared: format.Shared{Separator: ":"}}, strings.Replace(bidColumns, "INT", "DECIMAL", 1)), make([]byte, 0, 200)
		if n := testing.AllocsPerRun(5, func() { _, _ = w.AppendRow(buffer, rows.Columns, 0) }); n != 0 {
			t.Errorf("%v allocations to write a row", n)
		}
	}
}
