package syntax

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"golang.org/x/tools/txtar"

	"github.com/beamcql/beamcql/internal/diag"
)

var update = flag.Bool("update", false, "rewrite the expected output in testdata")

// TestScripts runs testdata/*.txtar, where each input file is followed by a file with its expected output:
// diagnostics, then trees. An input's extension says how it is read.
//
//	.cql    a script
//	.lines  a script on each line
//	.exprs  an expression on each line
//	.spans  a script, of which the text of each node is printed
func TestScripts(t *testing.T) {
	for path, archive := range archives(t) {
		t.Run(filepath.Base(path), func(t *testing.T) {
			var files []txtar.File
			for _, input := range inputs(archive) {
				got := txtar.File{Name: input.Name + ".want", Data: []byte(render(t, input))}
				files = append(files, input, got)
				i := slices.IndexFunc(archive.Files, func(f txtar.File) bool { return f.Name == got.Name })
				if !*update && (i < 0 || string(archive.Files[i].Data) != string(got.Data)) {
					t.Errorf("%s differs; run with -update and read the diff. Got:\n%s", got.Name, got.Data)
				}
			}
			if *update {
				archive.Files = files
				if err := os.WriteFile(path, txtar.Format(archive), 0o644); err != nil {
					t.Fatal(err)
				}
			}
		})
	}
}

func archives(t testing.TB) map[string]*txtar.Archive {
	paths, err := filepath.Glob("testdata/*.txtar")
	if err != nil || len(paths) == 0 {
		t.Fatalf("no archives in testdata: %v", err)
	}
	all := map[string]*txtar.Archive{}
	for _, path := range paths {
		if all[path], err = txtar.ParseFile(path); err != nil {
			t.Fatal(err)
		}
	}
	return all
}

func inputs(archive *txtar.Archive) []txtar.File {
	return slices.DeleteFunc(slices.Clone(archive.Files), func(f txtar.File) bool { return filepath.Ext(f.Name) == ".want" })
}

// cases splits an input file into the texts to parse.
func cases(input txtar.File) []string {
	text := strings.TrimSuffix(string(input.Data), "\n")
	if ext := filepath.Ext(input.Name); ext == ".lines" || ext == ".exprs" {
		return strings.Split(text, "\n")
	}
	return []string{text}
}

func render(t *testing.T, input txtar.File) string {
	var lines []string
	for _, src := range cases(input) {
		r := diag.NewReporter("q.cql", src)
		trees := parseChecked(t, src, r, filepath.Ext(input.Name) == ".exprs")
		for _, d := range r.Diagnostics() {
			lines = append(lines, d.String())
		}
		for _, tree := range trees {
			if filepath.Ext(input.Name) != ".spans" {
				lines = append(lines, dump(tree))
				continue
			}
			walkSpans(reflect.ValueOf(tree), diag.Span{}, func(kind string, at, _ diag.Span) {
				if kind != "Name" {
					lines = append(lines, kind+": "+src[at.Start:at.End])
				}
			})
		}
	}
	return strings.Join(lines, "\n") + "\n"
}

// parseChecked parses a script or an expression and checks what must hold for any text.
func parseChecked(t *testing.T, src string, r *diag.Reporter, isExpr bool) []any {
	t.Helper()
	var trees []any
	if !isExpr {
		for _, s := range Parse(src, r) {
			trees = append(trees, s)
		}
	} else if x := ParseExpr(src, r); (x == nil) != (r.Errors() > 0) {
		t.Errorf("ParseExpr returned %v with %d errors", x, r.Errors())
	} else if x != nil {
		trees = append(trees, x)
	}
	walkSpans(reflect.ValueOf(trees), diag.Span{End: len(src)}, func(kind string, at, outer diag.Span) {
		if at.Start < outer.Start || at.Start >= at.End || at.End > outer.End {
			t.Errorf("%s has the span %v, which is empty or outside %v", kind, at, outer)
		}
	})
	for _, d := range r.Diagnostics() {
		if strings.HasPrefix(d.Message, "internal error") {
			t.Error(d)
		}
	}
	return trees
}

// summary parses a script and returns the number of statements, then each diagnostic without its excerpt.
func summary(t *testing.T, src string) string {
	t.Helper()
	r := diag.NewReporter("q.cql", src)
	text := fmt.Sprint(len(parseChecked(t, src, r, false)))
	for _, d := range r.Diagnostics() {
		text += fmt.Sprintf(" | %d: %s [%s] %s", d.Line, d.Message, d.Code, d.Hint)
	}
	return text
}

// TestEncodings has the bytes that an editor would not keep in testdata.
func TestEncodings(t *testing.T) {
	const utf16 = "0 | 1: the script is not valid UTF-8 [syntax] it looks like UTF-16; save it as UTF-8"
	for src, want := range map[string]string{
		"":                                  "0",
		"\uFEFFGET a;\r\nGET\u00a0b;":       "2",
		"-- note\rGET a;\r-- note\r\nGET b": "2",
		"GET 1\rGET\tb;":                    `1 | 1: expected the name of a setting, found "1" [syntax] `,
		"GET '\uFFFD'":                      "1",
		"GET a;\nGET 'caf\xe9'":             "0 | 2: byte 0xE9 is not valid UTF-8 [syntax] save the script as UTF-8",
		"GET a\u200b":                       "0 | 1: unexpected character U+200B [syntax] it may be invisible in an editor; delete it",
		"\xff\xfeG\x00":                     utf16,
		"\xfe\xff\x00G":                     utf16,
		"G\x00E\x00T\x00":                   utf16,
	} {
		if got := summary(t, src); got != want {
			t.Errorf("%q:\n got %s\nwant %s", src, got, want)
		}
	}
}

func TestLimits(t *testing.T) {
	// Each script is before + n×open + core + n×close + after.
	for _, test := range []struct {
		name                             string
		most                             int
		before, open, core, close, after string
	}{
		{"parentheses", MaxNesting, "SELECT ", "(", "a", ")", " FROM s"},
		{"calls", MaxNesting, "SELECT ", "f(", "a", ")", " FROM s"},
		{"casts", MaxNesting, "SELECT ", "CAST(", "a", " AS INT)", " FROM s"},
		{"indexes", MaxNesting, "SELECT ", "a[", "1", "]", " FROM s"},
		{"lists", MaxNesting, "SELECT ", "a IN (", "1", ")", " FROM s"},
		{"CASE", MaxNesting, "SELECT ", "CASE WHEN a THEN ", "1", " END", " FROM s"},
		{"NOT", MaxNesting, "SELECT ", "NOT ", "a", "", " FROM s"},
		{"signs", MaxNesting, "SELECT ", "- ", "a", "", " FROM s"},
		{"subqueries", MaxNesting, "SELECT a FROM ", "(SELECT a FROM ", "s", ")", ""},
		{"types", MaxNesting - 1, "CREATE STREAM s (a ", "ARRAY<", "INT", ">", ")"},
		{"operators", MaxDepth - 1, "SELECT ", "", "a", "+a", " FROM s"},
		{"fields", MaxDepth - 1, "SELECT ", "", "a", ".a", " FROM s"},
		{"predicates", MaxDepth - 1, "SELECT ", "", "a", " IS NULL", " FROM s"},
		{"chain in a call", MaxDepth - 3, "SELECT f(", "", "a", "+a", ", b) + c FROM s"},
		{"chain on the right", MaxDepth - 3, "SELECT a + (", "", "a", "+a", ") + c FROM s"},
		{"bytes", MaxScriptBytes - len("GET a"), "GET a", " ", "", "", ""},
	} {
		t.Run(test.name, func(t *testing.T) {
			script := func(n int) string {
				return test.before + strings.Repeat(test.open, n) + test.core + strings.Repeat(test.close, n) + test.after
			}
			if got := summary(t, script(test.most)); got != "1" {
				t.Errorf("at the limit: %s", got)
			}
			got := summary(t, script(test.most+1)+"; never read")
			if !strings.Contains(got, "[too-large]") || strings.Count(got, "|") != 1 {
				t.Errorf("past the limit: %s", got)
			}
		})
	}
}

func TestWidthIsNotDepth(t *testing.T) {
	list := strings.Repeat("-(a + 1), ", 2*MaxDepth) + "a"
	if got := summary(t, "SELECT "+list+" FROM s WHERE a IN ("+list+")"); got != "1" {
		t.Error(got)
	}
}

func TestStopsAtMaxReported(t *testing.T) {
	for _, src := range []string{strings.Repeat("x;", 1000), "SELECT " + strings.Repeat("?, ", 1000) + "a FROM s"} {
		r := diag.NewReporter("q.cql", src)
		Parse(src, r)
		if r.Errors() != diag.MaxReported {
			t.Errorf("%.20s...: %d errors, want %d", src, r.Errors(), diag.MaxReported)
		}
	}
}

// TestNames tries the grammar's words in each place where a name can stand.
func TestNames(t *testing.T) {
	const script = `CREATE STREAM @ (
		@ INT, r ROW<@ INT>);
		INSERT INTO @ SELECT
		@, @ + 1, @.@, trim(@), count(@) @, 1 AS @ FROM @(@ > 1)[ROWS 1 PARTITION BY @] AS @, @
		WHERE @ GROUP BY @ ORDER BY @ DESC LIMIT 1 BY @;
		SUBMIT APPLICATION @`
	words := strings.Fields(`day time date timestamp type count offset session every table end stream interval filter rows
		range left group order limit properties comment input output year cast on over using values with set get load active
		add describe create insert drop show force datasource parallel partition sort trigger exclude now today both top
		union lateral watermark primary desc by 1st 1d é 名前`)
	for _, name := range words {
		if got := summary(t, strings.ReplaceAll(script, "@", name)); got != "3" {
			t.Errorf("%s: %s", name, got)
		}
	}
	for _, name := range Reserved() {
		if got := summary(t, strings.ReplaceAll(script, "@", "`"+name+"`")); got != "3" {
			t.Errorf("`%s`: %s", name, got)
		}
		if got := summary(t, "CREATE STREAM s ("+name+" INT)"); !strings.Contains(got, "back quotes") {
			t.Errorf("%s: %s", name, got)
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, archive := range archives(f) {
		for _, input := range inputs(archive) {
			for _, src := range cases(input) {
				f.Add(src)
			}
		}
	}
	f.Fuzz(func(t *testing.T, src string) {
		parseChecked(t, src, diag.NewReporter("q.cql", src), false)
		parseChecked(t, src, diag.NewReporter("q.cql", src), true)
	})
}
