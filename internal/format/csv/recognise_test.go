package csv

import (
	"bytes"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/beamcql/beamcql/internal/data/block"
	"github.com/beamcql/beamcql/internal/data/chrono"
	"github.com/beamcql/beamcql/internal/format"
	"github.com/beamcql/beamcql/internal/format/formattest"
)

const (
	orderColumns = "id INT, full_name STRING, total DOUBLE, day DATE, paid BOOLEAN"
	orderHeader  = "id,full_name,total,day,paid\n"
	orderRows    = "1200,\"Núñez, Ana\",1234.5,2025-03-01,true\n2,Bo,-0.25,2025-04-13,false\n3,Cy,,,\n"
	orders       = orderHeader + orderRows
)

func TestVariantsGiveTheSameRows(t *testing.T) {
	replace := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(orders) }
	separated := func(by string) string { return replace(", ", ", ", ",", by) }
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM).NewEncoder().String(separated("\t"))
	want := []string{`1200 "Núñez, Ana" 1234.5 2025-03-01 true`, `2 "Bo" -0.25 2025-04-13 false`, `3 "Cy" NULL NULL NULL`}
	for name, input := range map[string]string{
		"semicolons":             separated(";"),
		"pipes":                  separated("|"),
		"tabs without a header":  strings.SplitN(separated("\t"), "\n", 2)[1],
		"sep line":               "\uFEFFsep=^\r\n" + separated("^"),
		"UTF-16":                 "\xff\xfe" + utf16,
		"no-break spaces":        replace("1234.5", "1\u00a0234.5"),
		"German":                 "1.200;Núñez, Ana;1.234,5;1.3.2025;1\n2;Bo;-0,25;13.04.2025;0\n3;Cy;-;-;-",
		"American":               replace("1200", `"1,200"`, "1234.5", `"1,234.5"`, "2025-03-01", "3/1/2025", "2025-04-13", "4/13/2025"),
		"British":                replace("2025-03-01", "01/03/2025", "2025-04-13", "13/04/2025", "true", "Yes", "false", "N"),
		"named months":           replace("2025-03-01", `"Mar 1, 2025"`, "2025-04-13", "13 April 2025"),
		"quoted decimal commas":  replace("1234.5", `"1234,5"`, "-0.25", `"−0,25"`),
		"floats for integers":    replace("1200", "1200.0", "\n2,", "\n+2,"),
		"missing values":         replace(",,,", `,NaN,\N,#N/A`),
		"title":                  "Orders\nExported,2025-05-01\n\n" + orders,
		"title from a sheet":     "Orders;;;;\n;;;;\n" + separated(";"),
		"empty rows":             ",,,,\n" + replace("true\n", "true\n,,,,\n \n,,\n") + ",,,,",
		"other names":            replace(orderHeader, "ID,FullName, Total ,DAY,Paid\n"),
		"spaces after commas":    separated(", "),
		"aligned":                "id   |full_name    |total |day       |paid\n1200 |\"Núñez, Ana\" |1234.5|2025-03-01|true\n2    |Bo           |-0.25 |2025-04-13|false\n3    |Cy           |      |          |\n",
		"trailing separators":    replace("\n", ",\n"),
		"trailing on rows":       orderHeader + strings.ReplaceAll(orderRows, "\n", ",\n"),
		"trailing on the header": replace("paid\n", "paid,\n"),
		"trailing and no header": strings.ReplaceAll(orderRows, "\n", ",\n"),
	} {
		got := formattest.Transcript(formattest.Open(t, format.Config{Name: Name}, orderColumns, strings.NewReader(input)), 10, math.MaxInt64)
		for i := range got {
			_, got[i], _ = strings.Cut(got[i], ": ")
		}
		if !slices.Equal(got, want) {
			t.Errorf("%s: got\n%s", name, strings.Join(got, "\n"))
		}
		random := rand.New(rand.NewPCG(3, 3))
		for cut := range len(input) {
			checkSplit(t, format.Config{Name: Name}, orderColumns, input, int64(cut), random)
		}
	}
}

// beyondHead is a row that ends the head.
var beyondHead = "," + strings.Repeat("x", headBytes) + "\n"

var recognitionCases = []readCase{
	{name: "ambiguous date", columns: "d DATE", input: "03/04/2025\n04/04/2025", want: []string{"1: bad: *ambiguous*date.order*", "2: 2025-04-04"}},
	{name: "date order is set", config: format.Config{Shared: format.Shared{DateOrder: chrono.MonthFirst}}, columns: "d DATE", input: "03/04/2025\n13/04/2025", want: []string{"1: 2025-03-04", "2: bad: *other order*"}},
	{name: "both orders", columns: "d DATE", input: "13/04/2025\n04/13/2025\n03/04/2025", want: []string{"1: 2025-04-13", "2: 2025-04-13", "3: bad: *ambiguous*"}},
	{name: "order from an unused column", columns: "a DATE, b DATE", used: []int{0}, input: "03/04/2025,13/04/2025", want: []string{"1: 2025-04-03"}},
	{
		name: "order contradicted later", columns: "d DATE, s STRING", used: []int{0}, input: "13/04/2025,\n" + beyondHead + "03/04/2025,\n04/13/2025,",
		want: []string{"1: 2025-04-13", "2: NULL", "3: 2025-04-03", "4: bad: *other order*"},
	},
	{name: "a pattern wins", config: format.Config{Shared: format.Shared{DateFormat: "d.M.yy"}}, columns: "d DATE", input: "1.3.25\n1 Mar 2025", want: []string{"1: 2025-03-01", "2: bad: *date.format"}},
	{name: "short years", columns: "d DATE", input: "13/04/25\n1-Mar-25", want: []string{"1: bad: *two digits*", "2: bad: *two digits*"}},
	{name: "a time in a date", columns: "d DATE", input: "2025-03-01 00:00\n2025-03-01 10:00", want: []string{"1: 2025-03-01", "2: bad: *TIMESTAMP*"}},

	{name: "ambiguous number", columns: "x DOUBLE", input: `"1,234"`, want: []string{"1: bad: *ambiguous*decimal = '.' or decimal = ','"}},
	{name: "decimal is set", config: format.Config{Shared: format.Shared{DecimalPoint: true}}, columns: "x DOUBLE", input: "\"1,234\"\n\"1,5\"", want: []string{"1: 1234.0", "2: bad: *decimal = ','"}},
	{name: "thousands of an integer", input: `"1,234",a`, want: []string{`1: 1234 "a"`}},
	{name: "ambiguous integer", input: "5.000;a", want: []string{"1: bad: *ambiguous*"}},
	{name: "a mark for each column", columns: "a DOUBLE, b DOUBLE", input: "1,5;1.5\n1,234;1,234", want: []string{"1: 1.5 1.5", "2: 1.234 1234.0"}},
	{name: "doubtful point", columns: "a DOUBLE, b INT", input: "1.234;1", want: []string{"1: 1.234 1", `doubt: in column a, the point of "1.234"*`}},
	{
		name: "comma contradicted later", columns: "x DOUBLE, s STRING", used: []int{0}, input: "\"1,5\",\n" + beyondHead + "2.5,",
		want: []string{"1: 1.5", "2: NULL", "3: bad: *set decimal = '.'"},
	},
	{
		name: "point contradicted later", columns: "x DOUBLE, s STRING", used: []int{0}, input: "1.234,\n" + beyondHead + `"2,5",`,
		want: []string{"1: 1.234", "2: NULL", "3: bad: *set decimal = ','"},
	},
	{name: "digits lost in a spreadsheet", columns: "n LONG", input: "1.23457E+12\n1e+05", want: []string{"1: bad: *dropped its last digits*", "2: 100000"}},
	{name: "NA is a string", input: "NA,NA", want: []string{`1: NULL "NA"`}},
	{name: "simple is strict", config: format.Config{Name: SimpleName}, input: "NA,a\n5.0,a\n1;a\n,", want: []string{"1: bad: *", "2: bad: *", "3: bad: *", "4: NULL NULL"}},

	{name: "one column with commas", columns: "x DOUBLE", input: "x\n1,5\n2", want: []string{"2: 1.5", "3: 2.0"}},
	{name: "two columns for one", columns: "x DOUBLE", input: "1,5", want: []string{"1: bad: *2 fields*"}},
	{name: "two separators fit", columns: "a STRING, b DOUBLE", input: "a;1,5", want: []string{`1: "a;1" 5.0`, "doubt: *',' or by ';'*"}},
	{name: "the property beats a sep line", config: format.Config{Shared: format.Shared{Separator: "|"}}, input: "sep=;\n1|a;b", want: []string{`2: 1 "a;b"`}},
	{name: "one trailing separator", input: "1,a\n2,b,\n3,c", want: []string{`1: 1 "a"`, "2: bad: *3 fields*", `3: 3 "c"`}},
	{name: "a value after the last column", input: "1,a,\n2,b,\n" + beyondHead + "3,c,d", used: []int{0}, want: []string{"1: 1", "2: 2", "3: NULL", "4: bad: *3 fields*"}},
	{name: "some spaces are data", input: "1, a\n2,b ", want: []string{`1: 1 " a"`, `2: 2 "b "`}},
	{name: "spaces kept", config: format.Config{}.With(&Options{Padding: PaddingKept}), input: "1, a", want: []string{`1: 1 " a"`}},
	{name: "spaces dropped", config: format.Config{}.With(&Options{Padding: PaddingDropped}), input: "1,a \n2, \" b\n\" ", want: []string{`1: 1 "a"`, `2: 2 " b\n"`}},

	{name: "doubtful point between tabs", columns: "a DOUBLE, b INT", input: "1.234\t1\n980\t2", want: []string{"1: 1.234 1", "2: 980.0 2", "doubt: in column a, the point*"}},
	{name: "three decimals throughout", columns: "a DOUBLE, b INT", input: "1.234|1\n9.800|2", want: []string{"1: 1.234 1", "2: 9.8 2"}},
	{name: "a row for a required header", config: format.Config{}.With(&Options{Header: HeaderPresent}), input: "1,a\n2,b", want: []string{`2: 2 "b"`, "doubt: line 1 was skipped*reads as a row*"}},
	{name: "a short row above a header", columns: "id INT, n STRING, v INT", input: "1,a\nid,n,v\n2,b,3", want: []string{`3: 2 "b" 3`, "doubt: line 1 was skipped as a title*"}},
	{name: "no such day", columns: "d DATE", input: "2025-02-31\n29 Feb 2025", want: []string{"1: bad: *day does not exist", "2: bad: *day does not exist"}},
	{name: "compressed", input: "\x1f\x8b\x08\x00", want: []string{"error: it is compressed*"}},

	{name: "a row of sums", columns: "s STRING, n INT", input: "a,1\nTOTAL,1", want: []string{`1: "a" 1`, `2: "TOTAL" 1`, "doubt: *sums the others*"}},
	{name: "no row of sums", columns: "s STRING, n INT", input: "Total Oil,1", want: []string{`1: "Total Oil" 1`}},
	{name: "a row above a header", input: "1,\nid,name\n2,b", want: []string{"1: 1 NULL", "2: bad: *", `3: 2 "b"`, "doubt: line 2 looks like a header*"}},
	{name: "a bad row above a header", input: "?,a\nid,name", want: []string{"1: bad: *", "2: bad: *", "doubt: line 2*"}},
	{name: "a title above no header", input: "Report\n1,a", want: []string{"1: bad: *title*", `2: 1 "a"`}},
	{name: "a title above a required header", config: format.Config{}.With(&Options{Header: HeaderPresent}), input: "Report\nname,id\na,1", want: []string{`3: 1 "a"`}},
	{name: "a required header far down", config: format.Config{}.With(&Options{Header: HeaderPresent}), input: strings.Repeat("\n", headBytes) + "x,y", want: []string{"error: *no header*"}},

	{name: "Windows-1252 far down", used: []int{1}, input: "1" + beyondHead + "2,caf\xe9", want: []string{"1: *", "2: bad: column name: *set encoding*"}},
	{name: "Windows-1252 in a name", input: "id,n\xe4me\n1,a", want: []string{"error: line 1: the header *not valid UTF-8; set encoding*"}},
	{name: "Windows-1252 in an undeclared name", input: "id,name,gr\xf6\xdfe\n1,a,\xe9", want: []string{`2: 1 "a"`}},
	{name: "UTF-16 without a mark", input: "1\x00,\x00a\x00", want: []string{"error: line 1: *set encoding = 'UTF-16LE'*"}},
	{name: "damaged UTF-8", input: "1,é\n2,caf\xe9", want: []string{`1: 1 "é"`, "2: bad: *not valid UTF-8*"}},
	{name: "another script", input: "1,\xb1\xb1\xbe\xa9\n2,a\xe9", want: []string{"1: bad: *set encoding*", "2: bad: *set encoding*"}},
}

func TestSignGuard(t *testing.T) {
	const columns = "=n INT, x DOUBLE, s STRING"
	input := "-1,-1.5,=1+1\n,,\"@a\"\"b\"\n,,+1\n,,-\n,,\"\tx\"\n,,\"\rx\"\n,,a=b\n"
	rows, err := formattest.Open(t, format.Config{Name: Name}, columns, strings.NewReader(input)).Read(10, math.MaxInt64)
	if err != nil {
		t.Fatal(err)
	}
	for guard, want := range map[bool]string{
		false: "=n,x,s\n" + input,
		true:  "\"'=n\",x,s\n-1,-1.5,\"'=1+1\"\n,,\"'@a\"\"b\"\n,,\"'+1\"\n,,\"'-\"\n,,\"'\tx\"\n,,\"'\rx\"\n,,a=b\n",
	} {
		w := formattest.NewWriter(t, format.Config{}.With(&Options{Header: HeaderPresent, CellOptions: CellOptions{GuardSigns: guard}}), columns)
		got := w.Header()
		for row := range rows.Lines {
			if got, err = w.AppendRow(got, rows.Columns, row); err != nil {
				t.Fatal(err)
			}
		}
		if string(got) != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestFormulaGuard(t *testing.T) {
	w := formattest.NewWriter(t, format.Config{}.With(&Options{CellOptions: CellOptions{GuardFormulas: true}}), "s STRING")
	for value, guarded := range map[string]bool{
		"=1+1": true, " =A1": true, "\t=A1": true, "@SUM(1)": true, "-2+3+cmd|' /C calc'!A0": true, "+LOG10 (A1)": true,
		"-СУММ(1)": true, "'=1": true, "''@f(x)": true,
		"-5": false, "+31 (20) 123": false, "@ann": false, "-": false, "a=b": false, "'tis": false, "f(x)": false, "'": false,
	} {
		cell, err := w.AppendRow(nil, []*block.Vector{block.Of(value)}, 0)
		if err != nil || strings.Contains(string(cell), "'"+value) != guarded || (w.Guarded() == 1) != guarded {
			t.Errorf("%q is written as %q, %v", value, cell, err)
		}
	}
}

func TestGuardedValuesRoundTrip(t *testing.T) {
	const columns, rows = "=a STRING, '=b STRING", 2000
	random := rand.New(rand.NewPCG(5, 5))
	parts := []string{"'", "'", "=", "+", "@", "f(", "|", " ", "\t", "x"}
	for _, c := range []format.Config{
		format.Config{}.With(&Options{Header: HeaderPresent, CellOptions: CellOptions{GuardFormulas: true}}), format.Config{}.With(&Options{Header: HeaderPresent, CellOptions: CellOptions{GuardSigns: true}}),
		format.Config{}.With(&SimpleOptions{CellOptions: CellOptions{GuardFormulas: true}}),
	} {
		values := block.NewVector(block.Strings, rows)
		w := formattest.NewWriter(t, c, columns)
		file := w.Header()
		for row := range rows {
			values.Strings[row] = anyText(random, parts, 4) + "x"
			file, _ = w.AppendRow(file, []*block.Vector{values, values}, row)
		}
		r := formattest.Open(t, c, columns, bytes.NewReader(file))
		back, err := r.Read(rows, math.MaxInt64)
		if err != nil || len(r.Missing()) > 0 || !slices.Equal(back.Columns[1].Strings, values.Strings) {
			t.Errorf("%+v: the values differ, or %v, or %q is missing", c, err, r.Missing())
		}
	}
}
