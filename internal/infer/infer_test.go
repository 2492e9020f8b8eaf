package infer

import (
	"os"
	"strings"
	"testing"
)

// flat joins the lines of a statement, so that a case can state it briefly.
func flat(statement string) string {
	return strings.NewReplacer("( ", "(", " )", ")", "< ", "<", " >", ">").Replace(strings.Join(strings.Fields(statement), " "))
}

func statementOf(t *testing.T, name, content string) string {
	t.Helper()
	t.Chdir(t.TempDir())
	if err := os.WriteFile(name, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	statement, err := Statement(name)
	if err != nil {
		return "error: " + err.Error()
	}
	return flat(statement)
}

// Each case wants these parts in its statement, and none that starts with !.
var cases = []struct {
	name, content string
	want          []string
}{
	{"kinds.csv", "n,x,b,d,t,at,none\n1,5.0,yes,1 Mar 2025,2:30 PM,2025-03-01 10:00,\nNA,6,no,,,2025-03-02,-\n", []string{
		"STREAM kinds (n LONG, x DOUBLE, b BOOLEAN, d DATE, t TIME, at TIMESTAMP, none STRING)", "header = 'true'", "event.time = 'at')", "!decimal",
	}},
	{"codes.csv", "zip,phone,id,sex,day,exact\n02134,+4930123456,12345678901234567890,F,20250301,0.1234567890123456789\n10001,+4930123457,2,F,20250302,1\n", []string{
		"(zip STRING, phone STRING, id DECIMAL, sex STRING, day LONG, exact DECIMAL)", "!event.time",
	}},
	{"from.csv", ",Order Date,from,a`b,x,x,y,Y\n0,2025-03-01,a,b,1,2,3,4\n", []string{
		"STREAM `from` (`Order Date` DATE, `from` STRING, `a``b` STRING, y LONG)", "Field 1 is left out", "Field 6 is left out", `"Y" is left out`, "!bad row",
	}},
	{"german.txt", "Umsatz;;\nStand;1.4.2025;\nTag;Betrag;Stück\n1.3.2025;1.234,5;1.200\n2.3.2025;7;3\n", []string{
		"(Tag DATE, Betrag DOUBLE, `Stück` LONG)", "separator = ';'", "decimal = ','", "!ambiguous", "!bad row",
	}},
	{"bare.tsv", "a,b\t1740830700\nc\t1740830800\n", []string{"No header", "(c1 STRING, c2 LONG)", `separator = '\t', header = 'false'`}},
	{"words.csv", "name,city\nAna,Lima\n", []string{`"name" was taken as a header`, "(name STRING, city STRING)"}},
	{"unsure.csv", "d,n\n03/04/2025,\"1,234\"\n", []string{`"03/04/2025" are ambiguous`, `"1,234" are ambiguous`, "(d DATE, n LONG)", "decimal = '.', date.order = 'dmy'"}},
	{"american.csv", "d,n\n03/04/2025,1\n03/14/2025,2\n", []string{"date.order = 'mdy'", "!ambiguous"}},
	{"epochs.csv", "id,at,ts\n1740830700,2025-03-01 10:00,1740830700\n1740830701,,1740830800\n", []string{"event.time = 'ts', event.unit = 's'"}},
	{"ragged.csv", "a,b\n1,2\n3\n4,5\n", []string{"1 bad row in 3", "Line 3:"}},
	{"long.csv", "a,bc\n" + strings.Repeat("1,true\n", SampleBytes/7+1) + "x,y\n", []string{"Only the first 4 MiB", "(a LONG, bc BOOLEAN)", "!bad row"}},
	{"empty.csv", "", []string{"error: empty.csv: it starts with no complete record"}},
	{"packed.csv", "\x1f\x8b\x08", []string{"error: packed.csv: it is compressed"}},

	{"lines", `{"a":1,"b":"2025/03/01 10:00","c":[1.5],"m":1,"z":"007"}` + "\n" + `{"b":"2025/03/02 10:00","c":[],"m":"x","o":{},"n":null}`, []string{
		"(a LONG, b TIMESTAMP, c ARRAY<DOUBLE>, m STRING, z STRING, o MAP<STRING, STRING>, n STRING) SERDE JsonSerDe SOURCE", `"m" are of several types`, "event.time = 'b'",
	}},
	{"array.json", "\uFEFF" + `[{"items":[{"not":true}]}]`, []string{"(items ARRAY<ROW<`not` BOOLEAN>>)", "!root"}},
	{"root.json", `{"links":[{"to":1}],"data":{"rows":[{"p":{"time":1740830700000}},{"p":{"time":1740830700001}}]}}`, []string{
		"(p ROW<time LONG>)", "root = 'data.rows'", "event.time = 'p.time', event.unit = 'ms'",
	}},
	{"long.json", `{"rows":[` + strings.Repeat(`{"a":true,"ts":1740830700},`, SampleBytes/27+1) + `{}]}`, []string{"Only the first", "root = 'rows'", "event.time = 'ts'"}},
	{"numbers.json", "[1,2]", []string{"error: numbers.json: it has no JSON objects"}},
	{"cut.json", `[{"a":1},`, []string{"error: cut.json: the JSON ends within a value"}},
	{"deep.json", strings.Repeat("[", 5000), []string{"error: ", "nested more than"}},
}

func TestStatement(t *testing.T) {
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			got := statementOf(t, c.name, c.content)
			for _, part := range c.want {
				if part, unwanted := strings.CutPrefix(part, "!"); strings.Contains(got, part) == unwanted {
					t.Errorf("%q is present: %t, in %s", part, unwanted, got)
				}
			}
		})
	}
}

func FuzzDescribe(f *testing.F) {
	for _, c := range cases {
		if len(c.content) < 1000 {
			f.Add(c.content)
		}
	}
	f.Fuzz(func(t *testing.T, content string) {
		var d declaration
		if d.describe("sample", strings.NewReader(content)) != nil {
			return
		}
		for _, c := range d.columns {
			if err := c.Type.Check(); err != nil {
				t.Error(err)
			}
		}
		if notes := strings.Join(d.notes, " "); len(d.columns) == 0 || strings.ContainsAny(notes, "\r\n") {
			t.Errorf("%q gives\n%s", content, &d)
		}
	})
}
