package format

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
	"github.com/beamcql/beamcql/internal/data/types"
)

func TestMissingFieldsOfRows(t *testing.T) {
	row := types.RowOf(schemaOf("id INT, nmae STRING"))
	schema := types.Schema{{Name: "r", Type: row}, {Name: "list", Type: types.ArrayOf(row)}, {Name: "absent", Type: row}}
	r, err := NewReader(Config{Name: JSON}, schema, every(schema), strings.NewReader(`{"r":{"name":"a"},"list":[{"id":1}]}`+"\n"+`{"r":{"id":null}}`))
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
	items := Config{Root: "data.items"}
	runFileCases(t, JSON, []fileCase{
		{name: "lines", input: "\uFEFF" + a + "\r\n \r" + b, want: "1: 1|a\n3: 2|b"},
		{name: "UTF-16", input: "\xff\xfe" + strings.Join(strings.Split("["+a+"]", ""), "\x00") + "\x00", want: "1: 1|a"},
		{name: "array on a line", input: "[" + a + "," + b + "]", want: "1: 1|a\n1 (record 2 of the line): 2|b"},
		{name: "pretty array", input: "\n[\r\n {\r\n \"id\": 1\r\n },\r\n " + b + "\r\n]\r\n", want: "3: 1|NULL\n6: 2|b"},
		{name: "pretty objects", input: "{\n\"id\": 1\n}\n{\n\"name\": \"]}\\\"\"\n}", want: "1: 1|NULL\n4: NULL|]}\""},
		{name: "objects on a line", input: a + b, want: "1: 1|a\n1 (record 2 of the line): 2|b"},
		{name: "arrays", input: "[]\n[" + a + "]\n[" + b + "]", want: "2: 1|a\n3: 2|b"},
		{name: "root", config: items, input: `{"items":[1,{"x":[]}],"data":{"n":-1,"items":[` + a + "],\n" + `"z":{}},"y":"}"}` + "\n" + `{"data":{"items":[` + b + `]}}`, want: "1: 1|a\n3: 2|b"},
		{name: "root lacking", config: items, input: `{"data":{"Items":[],"n":1}}`, want: `error: line 1: root names the field "items"*{"Items", "n"}` + "\nmissing id\nmissing name"},
		{name: "root no array", config: items, input: `{"data":{"items":1}}`, want: "error: *needs the array that root names\nmissing id\nmissing name"},
		{name: "cut after root", config: items, input: `{"data":{"items":[` + a + "]}\n", want: "1: 1|a\nerror: line 2: the file is cut short*"},
		{name: "fault after root", config: items, input: `{"data":{"items":[` + a + `]},"x":[tru]}`, want: "1: 1|a\nerror: line 1: *not valid JSON*"},
		{name: "wrapper", input: `{"name":"all","data":{"items":[` + a + `]}}`, want: "error: *set root = 'data.items'"},
		{name: "wrappers", input: `{"rows":[` + a + "]}\n" + b, want: "1: bad: *root = 'rows'*\n2: 2|b"},
		{name: "no declared field", input: "{\"x\":1}\n" + a, want: "1: NULL|NULL\n2: 1|a\n*none of the declared columns*root*"},
		{name: "cut after an element", input: "[" + a + "\n", want: "1: 1|a\nerror: line 2: the file is cut short*"},
		{name: "cut after a comma", input: "[" + a + ",", want: "1: 1|a\nerror: line 1: the file is cut short*"},
		{name: "cut in an element", input: "[" + a + ",\n{\"id\":", want: "1: 1|a\nerror: line 2: *never closed*"},
		{name: "no comma", input: "[" + a + "\n" + b + "]", want: "1: 1|a\nerror: line 2: *needs a comma or ]"},
		{name: "open string", input: "[" + a + ",{\n\"id:1\n}]", want: "1: 1|a\nerror: line 2: a JSON string is not closed*"},
		{name: "bad elements", input: "[{\"id\":01},\n7,\n" + a + "]", want: "1: bad: *unexpected \"1}\" at its byte 8\n2: bad: \"7\" is not a JSON object\n3: 1|a"},
		{name: "first line cut", input: "{\"id\":1\n" + b, want: "1: bad: *ends too soon\n2: 2|b"},
		{name: "first line cut at a colon", input: "{\"id\":\n" + a + "\n" + b, want: "1: bad: *ends too soon\n2: 1|a\n3: 2|b"},
		{name: "fault in an unused field", input: a + "\n" + `{"id":1,"x":[1,]}` + "\n" + a + "x", want: "1: 1|a\n2: bad: *not valid JSON*\n3: bad: *not valid JSON*"},
		{name: "deep", input: a + "\n{\"x\":" + strings.Repeat("[", 300), want: "1: 1|a\n2: bad: *nests more than 256 deep, at its byte 261"},
	})
}

func TestJSONValues(t *testing.T) {
	runFileCases(t, JSON, []fileCase{
		{name: "names", columns: "user_id INT", input: `{"user_id":1,"USER_ID":2}` + "\n" + `{"User Id":3,"User_id":4,"userId":5}` + "\n" + `{"user\u0049d":6}`, want: "1: 1\n2: 4\n3: 6"},
		{name: "underscores at the ends", input: `{"_id":1,"id_":2,"na_me":"a"}`, want: "1: NULL|a\nmissing id"},
		{
			name: "ignored errors", config: Config{IgnoreErrors: true}, columns: "i INT, a ARRAY<INT>", input: `{"i":"x","a":[1,"y"]}` + "\n{",
			want: "1: NULL|[1, NULL]\n2: bad: *\ncolumn i has values that do not parse*\ncolumn a has*",
		},
		{name: "never seen", input: "{\"id\":1}\n{\"id\":null}", want: "1: 1|NULL\n2: NULL|NULL\nmissing name"},
		{name: "digits", columns: "l LONG, d DECIMAL", input: `{"l":9223372036854775807,"d":0.12345678901234567890123450}`, want: "1: 9223372036854775807|0.12345678901234567890123450"},
		{name: "integers", columns: "i INT", input: "{\"i\":2.0}\n{\"i\":\"3\"}\n{\"i\":\"\"}\n{\"i\":2.5}\n{\"i\":3e9}\n{\"i\":[]}", want: "1: 2\n2: 3\n3: NULL\n4: bad: column i: *\n5: bad: column i: *\n6: bad: *is an array*"},
		{name: "text", columns: "a STRING, b STRING, c BOOLEAN", input: `{"a":1.50,"b":{ "x" : [true, " "] },"c":"true"}`, want: `1: 1.50|{"x":[true," "]}|true`},
		{name: "spellings of NULL", config: Config{Nulls: []string{"N/A"}}, input: `{"id":"N\/A","name":"N/A"}` + "\n" + `{"id":"-","name":"-"}`, want: "1: NULL|NULL\n2: NULL|-"},
		{name: "other dialects", input: "{\"id\":NaN}\n{\"id\":1, }\n// x\n{'id':1}\n{\"id\":1,\"name\":\"\"}", want: "1: bad: *no NaN*\n2: bad: *no comma*\n3: bad: *no comments\n4: bad: *double quotes\n5: 1|"},
		{name: "damaged text", config: Config{Encoding: "UTF-8"}, input: "{\"id\":1,\"name\":\"\xe9\"}", want: "1: bad: column name: *not valid UTF-8*"},
		{
			name: "times", config: Config{TimestampFormat: "yyyyMMdd"}, columns: "t TIMESTAMP",
			input: "{\"t\":20240301}\n{\"t\":\"2024-03-01T01:00:00+01:00\"}\n{\"t\":1709251200000}\n{\"t\":1709251200}\n{\"t\":1709251200000000000}",
			want:  "1: 2024-03-01 00:00:00.000*\n2: 2024-03-01 00:00:00.000*\n3: 2024-03-01 00:00:00.000*\n4: 1970-01-20*\n5: bad: *\ncolumn t has times in early 1970*",
		},
		{
			name: "nested", columns: "r ROW<a ARRAY<INT>, m MAP<INT, BYTES>, x DATE>",
			input: `{"r":{"M":{"2":"AA==","1":null},"y":0,"a":[1,null]}}` + "\n" + `{"r":{"a":[1,"x"]}}` + "\n" + `{"r":{"m":{"k":""}}}`,
			want:  "1: {a: [1, NULL], m: {1: NULL, 2: AA==}, x: NULL}\n2: bad: column r.a[2]: \"x\" is not a valid INT\n3: bad: column r.m, in a key: *\nmissing r.x",
		},
	})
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
		r, err := NewReader(Config{Name: JSON, Root: c.root}, declare(t, "id INT"), []int{0}, src)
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
		showFile(t, Config{Name: JSON}, declare(t, "v ROW<a ARRAY<INT>, m MAP<LONG, TIMESTAMP>>"), input, 16)
		showFile(t, Config{Name: JSON, Root: "r"}, declare(t, "v STRING"), input, 16)
	})
}

// FuzzJSONRecord compares validity and values with encoding/json.
func FuzzJSONRecord(f *testing.F) {
	addJSONSeeds(f)
	f.Fuzz(func(t *testing.T, input string) {
		if !utf8.ValidString(input) || strings.HasPrefix(input, byteOrderMark) || strings.Count(input, "[")+strings.Count(input, "{") >= MaxJSONDepth {
			return
		}
		m, _ := NewMessageReader(Config{Name: JSON}, declare(t, "v STRING"), []int{0})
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
	b.Run("all", func(b *testing.B) { benchmarkFile(b, Config{Name: JSON}, columns, []int{0, 1, 2, 3, 4, 5, 6, 7}, line) })
	b.Run("few", func(b *testing.B) { benchmarkFile(b, Config{Name: JSON}, columns, []int{0, 2}, line) })
}
