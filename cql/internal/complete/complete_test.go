package complete

import (
	"strings"
	"testing"

	"github.com/beamcql/beamcql/cql/internal/analyze"
)

var names = analyze.Names{
	Relations: map[string][]string{"orders": {"id", "Order Date", "price"}, "payments": {"ref", "paid"}},
	Functions: []string{"position", "power", "sum"},
	Types:     []string{"DATE", "DECIMAL", "INT"},
	Settings:  []string{"on.error", "on.error.max", "timezone"},
}

// TestWord has the cursor at |, and wants the word before it and then the candidates.
func TestWord(t *testing.T) {
	for text, want := range map[string]string{
		"sel|":                               "sel: SELECT",
		"GET a; -- b;\n su|":                 "su: SUBMIT",
		"create in|":                         "in: INPUT",
		"CREATE INPUT |":                     ": STREAM",
		"create t|":                          "t: TABLE TEMPORARY",
		"drop s|":                            "s: STREAM",
		"CREATE STREAM s (a d|":              "d: DATE DECIMAL",
		"CREATE STREAM |":                    ":",
		"CREATE TABLE |":                     ": IF",
		"select * from |":                    ": orders payments",
		"select * from orders join P|":       "P: payments",
		"insert into o|":                     "o: orders",
		"describe p|":                        "p: payments",
		"select | from payments; GET orders": ": paid ref",
		"select p|":                          "p: paid position power price",
		"select p| from orders":              "p: position power price",
		"select id, sum(or| from orders":     "or: `Order Date`",
		"select id f|":                       "f: FETCH FROM",
		"select id from orders wh|":          "wh: WHERE",
		"select id from orders[r|":           "r: RANGE ROWS",
		"select 1 from orders where id i|":   "i: IN INTERSECT IS",
		"select 1 from orders where nu|":     "nu: NULL",
		"select 1 from orders group |":       ": BY",

		"insert into payments select | from orders":                       ": `Order Date` id price",
		"select p.| from orders(id > 1) o join payments[ROWS 1] as p":     ": paid ref",
		"select 1 from orders o join payments p on o.id = 1 and o.p|":     "p: price",
		"select orders.i| from orders, payments":                          "i: id",
		"create input stream s (a int) source filei|":                     "filei: FileInput",
		"create output stream s (a int) serde js|":                        "js: JsonSerDe",
		"create input stream s (a int) source FileInput properties (tim|": "tim:",

		"set on.e|":      "on.e: on.error on.error.max",
		"get t|":         "t: timezone",
		"select 'sel|":   "sel:",
		"-- sel|":        "sel:",
		"/* sel|":        "sel:",
		"nonsense at a|": "a:",
	} {
		before, after, _ := strings.Cut(text, "|")
		word, candidates := Word(before, after, names)
		if got := strings.Join(append([]string{word + ":"}, candidates...), " "); got != want {
			t.Errorf("%s\n got %s\nwant %s", text, got, want)
		}
	}
}

func FuzzWord(f *testing.F) {
	f.Add("select o.| from orders o join payments p on f(a) = 1; set on.error = 'x")
	f.Add("create datasource d source |")
	f.Fuzz(func(t *testing.T, text string) {
		before, after, _ := strings.Cut(text, "|")
		if word, _ := Word(before, after, names); !strings.HasSuffix(before, word) {
			t.Errorf("%q does not end in %q", before, word)
		}
	})
}
