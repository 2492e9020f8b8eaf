package json

import (
	"encoding/json"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/beamcql/beamcql/internal/data/block"
	"github.com/beamcql/beamcql/internal/data/jsonscan"
	"github.com/beamcql/beamcql/internal/data/types"
	"github.com/beamcql/beamcql/internal/format"
	"github.com/beamcql/beamcql/internal/format/formattest"
)

func init() { format.Add(&Options{}) }

func TestMissingFieldsOfRows(t *testing.T) {
	row := types.RowOf(formattest.SchemaOf("id INT, nmae STRING"))
	schema := types.Schema{{Name: "r", Type: row}, {Name: "list", Type: types.ArrayOf(row)}, {Name: "absent", Type: row}}
	r, err := formattest.NewReader(format.Config{Name: Name}, schema, formattest.AllColumns(schema), strings.NewReader(`{"r":{"name":"a"},"list":[{"id":1}]}`+"\n"+`{"r":{"id":null}}`))
	if err != nil {
		t.Fatal(err)
	}
	if _, err := r.Read(10, 1000); err != nil {
		t.Fatal(err)
	}
	if got := strings.Join(r.Missing(), " "); got != "absent r.nmae list.nmae" {
		t.Errorf("got %s", got)
	}
}

func TestJSONFiles(t *testing.T) {
	const a, b = `{"id":1,"name":"a"}`, `{"id":2,"name":"b"}`
	items := format.Config{}.With(&Options{Root: "data.items"})
	formattest.RunFileCases(t, Name, []formattest.FileCase{
		{Name: "lines", Input: "\uFEFF" + a + "\r\n \r" + b, Want: "1: 1|a\n3: 2|b"},
		{Name: "UTF-16", Input: "\xff\xfe" + strings.Join(strings.Split("["+a+"]", ""), "\x00") + "\x00", Want: "1: 1|a"},
		{Name: "array on a line", Input: "[" + a + "," + b + "]", Want: "1: 1|a\n1 (record 2 of the line): 2|b"},
		{Name: "pretty array", Input: "\n[\r\n {\r\n \"id\": 1\r\n },\r\n " + b + "\r\n]\r\n", Want: "3: 1|NULL\n6: 2|b"},
		{Name: "pretty objects", Input: "{\n\"id\": 1\n}\n{\n\"name\": \"]}\\\"\"\n}", Want: "1: 1|NULL\n4: NULL|]}\""},
		{Name: "objects on a line", Input: a + b, Want: "1: 1|a\n1 (record 2 of the line): 2|b"},
		{Name: "arrays among lines", Input: a + "\n[]\n[" + b + ",7," + a + "]\n" + b, Want: "1: 1|a\n3: 2|b\n3: bad: *not a JSON object\n3: 1|a\n4: 2|b"},
		{Name: "arrays", Input: "[]\n[" + a + "]\n[" + b + "]", Want: "2: 1|a\n3: 2|b"},
		{Name: "root", Config: items, Input: `{"items":[1,{"x":[]}],"data":{"n":-1,"items":[` + a + "],\n" + `"z":{}},"y":"}"}` + "\n" + `{"data":{"items":[` + b + `]}}`, Want: "1: 1|a\n3: 2|b"},
		{Name: "root lacking", Config: items, Input: `{"data":{"Items":[],"n":1}}`, Want: `error: line 1: root names the field "items"*{"Items", "n"}` + "\nmissing id\nmissing name"},
		{Name: "root no array", Config: items, Input: `{"data":{"items":1}}`, Want: "error: *needs the array that root names\nmissing id\nmissing name"},
		{Name: "cut after root", Config: items, Input: `{"data":{"items":[` + a + "]}\n", Want: "1: 1|a\nerror: line 2: the file is cut short*"},
		{Name: "fault after root", Config: items, Input: `{"data":{"items":[` + a + `]},"x":[tru]}`, Want: "1: 1|a\nerror: line 1: *not valid JSON*"},
		{Name: "wrapper", Input: `{"name":"all","data":{"items":[` + a + `]}}`, Want: "error: *set root = 'data.items'"},
		{Name: "wrappers", Input: `{"rows":[` + a + "]}\n" + b, Want: "1: bad: *root = 'rows'*\n2: 2|b"},
		{Name: "no declared field", Input: "{\"x\":1}\n" + a, Want: "1: NULL|NULL\n2: 1|a\n*none of the declared columns*root*"},
		{Name: "cut after an element", Input: "[" + a + "\n", Want: "1: 1|a\nerror: line 2: the file is cut short*"},
		{Name: "cut after a comma", Input: "[" + a + ",", Want: "1: 1|a\nerror: line 1: the file is cut short*"},
		{Name: "cut in an element", Input: "[" + a + ",\n{\"id\":", Want: "1: 1|a\nerror: line 2: *never closed*"},
		{Name: "no comma", Input: "[" + a + "\n" + b + "]", Want: "1: 1|a\nerror: line 2: *needs a comma or ]"},
		{Name: "open string", Input: "[" + a + ",{\n\"id:1\n}]", Want: "1: 1|a\nerror: line 2: a JSON string is not closed*"},
		{Name: "bad elements", Input: "[{\"id\":01},\n7,\n" + a + "]", Want: "1: bad: *unexpected \"1}\" at its byte 8\n2: bad: \"7\" is not a JSON object\n3: 1|a"},
		{Name: "first line cut", Input: "{\"id\":1\n" + b, Want: "1: bad: *ends too soon\n2: 2|b"},
		{Name: "first line cut at a colon", Input: "{\"id\":\n" + a + "\n" + b, Want: "1: bad: *ends too soon\n2: 1|a\n3: 2|b"},
		{Name: "fault in an unused field", Input: a + "\n" + `{"id":1,"x":[1,]}` + "\n" + a + "x", Want: "1: 1|a\n2: bad: *not valid JSON*\n3: bad: *not valid JSON*"},
		{Name: "deep", Input: a + "\n{\"x\":" + strings.Repeat("[", 300), Want: "1: 1|a\n2: bad: *nests more than 256 deep, at its byte 261"},
	})
}

func TestJSONValues(t *testing.T) {
	formattest.RunFileCases(t, Name, []formattest.FileCase{
		{Name: "names", Columns: "user_id INT", Input: `{"user_id":1,"USER_ID":2}` + "\n" + `{"User Id":3,"User_id":4,"userId":5}` + "\n" + `{"user\u0049d":6}`, Want: "1: 1\n2: 4\n3: 6"},
		{Name: "underscores at the ends", Input: `{"_id":1,"id_":2,"na_me":"a"}`, Want: "1: NULL|a\nmissing id"},
		{
			Name: "ignored errors", Config: format.Config{Shared: format.Shared{IgnoreErrors: true}}, Columns: "i INT, a ARRAY<INT>", Input: `{"i":"x","a":[1,"y"]}` + "\n{",
			Want: "1: NULL|[1, NULL]\n2: bad: *\ncolumn i has values that do not parse*\ncolumn a has*",
		},
		{Name: "never seen", Input: "{\"id\":1}\n{\"id\":null}", Want: "1: 1|NULL\n2: NULL|NULL\nmissing name"},
		{Name: "digits", Columns: "l LONG, d DECIMAL", Input: `{"l":9223372036854775807,"d":0.12345678901234567890123450}`, Want: "1: 9223372036854775807|0.12345678901234567890123450"},
		{Name: "integers", Columns: "i INT", Input: "{\"i\":2.0}\n{\"i\":\"3\"}\n{\"i\":\"\"}\n{\"i\":2.5}\n{\"i\":3e9}\n{\"i\":[]}", Want: "1: 2\n2: 3\n3: NULL\n4: bad: column i: *\n5: bad: column i: *\n6: bad: *is an array*"},
		{Name: "text", Columns: "a STRING, b STRING, c BOOLEAN", Input: `{"a":1.50,"b":{ "x" : [true, " "] },"c":"true"}`, Want: `1: 1.50|{"x":[true," "]}|true`},
		{Name: "spellings of NULL", Config: format.Config{Shared: format.Shared{Nulls: []string{"N/A"}}}, Input: `{"id":"N\/A","name":"N/A"}` + "\n" + `{"id":"-","name":"-"}`, Want: "1: NULL|NULL\n2: NULL|-"},
		{Name: "other dialects", Input: "{\"id\":NaN}\n{\"id\":1, }\n// x\n{'id':1}\n{\"id\":1,\"name\":\"\"}", Want: "1: bad: *no NaN*\n2: bad: *no comma*\n3: bad: *no comments\n4: bad: *double quotes\n5: 1|"},
		{Name: "a raw tab", Input: "{\"id\":\t1,\"name\":\"a\tb\\\"\tc\"}", Want: "1: 1|a\tb\"\tc"},
		{
			Name: "required fields", Config: format.Config{}.With(&Options{RequireFields: true}), Columns: "i INT, r ROW<a INT>",
			Input: `{"i":null,"r":{"a":1}}` + "\n" + `{"r":null}` + "\n" + `{"i":1,"r":{}}`,
			Want:  "1: NULL|{a: 1}\n2: bad: column i: *lacks the field\n3: bad: column r.a: *lacks the field",
		},
		{Name: "damaged key", Input: "{\"n\xe4me\":1}\n{\"id\":1,\"name\":\"\"}", Want: "1: bad: a key of *not valid UTF-8; set encoding*\n2: 1|"},
		{Name: "damaged text", Config: format.Config{Shared: format.Shared{Encoding: "UTF-8"}}, Input: "{\"id\":1,\"name\":\"\xe9\"}", Want: "1: bad: column name: *not valid UTF-8*"},
		{
			Name: "times", Config: format.Config{Shared: format.Shared{TimestampFormat: "yyyyMMdd"}}, Columns: "t TIMESTAMP",
			Input: "{\"t\":20240301}\n{\"t\":\"2024-03-01T01:00:00+01:00\"}\n{\"t\":1709251200000}\n{\"t\":1709251200}\n{\"t\":1709251200000000000}",
			Want:  "1: 2024-03-01 00:00:00.000*\n2: 2024-03-01 00:00:00.000*\n3: 2024-03-01 00:00:00.000*\n4: 1970-01-20*\n5: bad: *\ncolumn t has times in early 1970*",
		},
		{
			Name: "nested", Columns: "r ROW<a ARRAY<INT>, m MAP<INT, BYTES>, x DATE>",
			Input: `{"r":{"M":{"2":"AA==","1":null},"y":0,"a":[1,null]}}` + "\n" + `{"r":{"a":[1,"x"]}}` + "\n" + `{"r":{"m":{"k":""}}}`,
			Want:  "1: {a: [1, NULL], m: {1: NULL, 2: AA==}, x: NULL}\n2: bad: column r.a[2]: \"x\" is not a valid INT\n3: bad: column r.m, in a key: *\nmissing r.x",
		},
	})
}

func TestOmittedNulls(t *testing.T) {
	const records = `{"r":{"b":[null]}}` + "\n{}\n" + `{"i":1,"r":{}}` + "\n"
	c := format.Config{}.With(&Options{OmitNulls: true})
	schema := formattest.Declare(t, "i INT, r ROW<a INT, b ARRAY<INT>>")
	r, readErr := format.NewReader(c, schema, formattest.AllColumns(schema), strings.NewReader(records))
	w, writeErr := format.NewWriter(c, schema)
	if readErr != nil || writeErr != nil {
		t.Fatal(readErr, writeErr)
	}
	rows, err := r.Read(10, math.MaxInt64)
	var got []byte
	for row := 0; err == nil && row < len(rows.Lines); row++ {
		got, err = w.AppendRow(got, rows.Columns, row)
	}
	if string(got) != records {
		t.Errorf("got %s, %v", got, err)
	}
}

// repeating is a text without an end.
type repeating struct {
	text string
	at   int
}

func (r *repeating) Read(p []byte) (int, error) {
	n := copy(p, r.text[r.at:])
	r.at = (r.at + n) % len(r.text)
	return n, nil
}

func TestJSONWithoutEndIsRefused(t *testing.T) {
	for _, c := range []struct{ root, start, rest, want string }{
		{"", `{"rows":[`, `{"id":1},`, "line 1: the JSON value is longer than 16 MiB; if it wraps the records, set root"},
		{"", "[\n", "[", "line 2: the JSON value is longer than 16 MiB"},
		{"rows", `{"x":`, "[", "line 1: the JSON nests more than 256 deep"},
	} {
		src := io.MultiReader(strings.NewReader(c.start), &repeating{text: strings.Repeat(c.rest, 1000)})
		r, err := formattest.NewReader(format.Config{}.With(&Options{Root: c.root}), formattest.Declare(t, "id INT"), []int{0}, src)
		if err == nil {
			_, err = r.Read(1, math.MaxInt64)
		}
		if err == nil || !strings.HasPrefix(err.Error(), c.want) {
			t.Errorf("got %v, want %s", err, c.want)
		}
	}
}

func standardValue(s string) (value any) {
	d := json.NewDecoder(strings.NewReader(s))
	d.UseNumber()
	if d.Decode(&value) != nil {
		return nil
	}
	return value
}

func addJSONSeeds(f *testing.F) {
	for _, seed := range []string{
		`{"v":"a\u00e9\ud83d\ude00\ud83d\u0041\n\/"}`, `{"v":-1.5e+3}`, `{ "v" : [ {"a" : null}, true ], "x":false}`, `{"v":1,"v":null}`,
		`{"v":01}`, `{"v":"\x"}`, "{\"v\":\"tab\there, late\"}", `{"v":1,}`, "[{\"v\":1},\r\n{\"v\":[2]}]", `{"r":[{"v":{"a":[1]}}],"x":1}`,
	} {
		f.Add(seed)
	}
}

func FuzzJSONFile(f *testing.F) {
	addJSONSeeds(f)
	f.Fuzz(func(t *testing.T, input string) {
		formattest.ShowFile(t, format.Config{Name: Name}, formattest.Declare(t, "v ROW<a ARRAY<INT>, m MAP<LONG, TIMESTAMP>>"), input, 16)
		formattest.ShowFile(t, format.Config{}.With(&Options{Root: "r"}), formattest.Declare(t, "v STRING"), input, 16)
	})
}

// FuzzJSONRecord compares validity and values with encoding/json.
func FuzzJSONRecord(f *testing.F) {
	addJSONSeeds(f)
	f.Fuzz(func(t *testing.T, input string) {
		if !utf8.ValidString(input) || strings.HasPrefix(input, format.ByteOrderMark) || strings.Count(input, "[")+strings.Count(input, "{") >= jsonscan.MaxDepth {
			return
		}
		if escapeControls(input) != input { // which encoding/json refuses
			return
		}
		m, _ := format.NewMessageReader(format.Config{Name: Name}, formattest.Declare(t, "v STRING"), []int{0})
		err := m.Add(input)
		object, isObject := standardValue(input).(map[string]any)
		want, has := object["v"]
		if valid := isObject && json.Valid([]byte(input)); err == nil && !valid || err != nil && valid && !strings.Contains(err.Error(), "root =") {
			t.Fatalf("got %v, but encoding/json finds it valid: %t", err, valid)
		}
		if err == nil && has {
			checkJSONText(t, m.Finish()[0], want)
		}
	})
}

func checkJSONText(t *testing.T, v *block.Vector, want any) {
	var got any
	if _, isText := want.(string); isText && !v.IsNull(0) {
		got = v.Strings[0]
	} else if !v.IsNull(0) {
		got = standardValue(v.Strings[0])
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %#v, want %#v", got, want)
	}
}

func BenchmarkJSON(b *testing.B) {
	const columns = "auction LONG, bidder LONG, price DOUBLE, channel STRING, url STRING, at TIMESTAMP, won BOOLEAN, note STRING"
	line := func(random *rand.Rand) string {
		return fmt.Sprintf(`{"auction":%d,"bidder":%d,"price":%.2f,"channel":%q,"url":"https://example.com/%s","at":"2024-03-%02dT12:%02d:07.250Z","won":%t,"note":%s}`,
			random.IntN(2_000_000), random.IntN(200_000), 1000*random.ExpFloat64(), []string{"web", "mobile", "partner"}[random.IntN(3)],
			strings.Repeat("x", 8+random.IntN(14)), 1+random.IntN(28), random.IntN(60), random.IntN(2) == 0,
			[]string{"null", `"second try"`, `"says \"déjà vu\""`}[random.IntN(3)])
	}
	b.Run("all", func(b *testing.B) {
		formattest.BenchmarkFile(b, format.Config{Name: Name}, columns, []int{0, 1, 2, 3, 4, 5, 6, 7}, line)
	})
	b.Run("few", func(b *testing.B) { formattest.BenchmarkFile(b, format.Config{Name: Name}, columns, []int{0, 2}, line) })
}
