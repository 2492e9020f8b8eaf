package pretty

import (
	"flag"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"golang.org/x/tools/txtar"

	"github.com/beamcql/beamcql/cql/internal/syntax"
	"github.com/beamcql/beamcql/internal/diag"
)

var update = flag.Bool("update", false, "rewrite the expected output in testdata")

// TestLayout runs testdata/layout.txtar, where each script is followed by its layout.
func TestLayout(t *testing.T) {
	const path = "testdata/layout.txtar"
	archive, err := txtar.ParseFile(path)
	if err != nil {
		t.Fatal(err)
	}
	for pair := range slices.Chunk(archive.Files, 2) {
		got, parses := formatChecked(t, string(pair[0].Data))
		if !parses || !*update && got != string(pair[1].Data) {
			t.Errorf("%s differs; run with -update and read the diff. Got:\n%s", pair[1].Name, got)
		}
		pair[1].Data = []byte(got)
	}
	if *update {
		if err := os.WriteFile(path, txtar.Format(archive), 0o644); err != nil {
			t.Fatal(err)
		}
	}
}

// TestBytes has what an editor would not keep in testdata.
func TestBytes(t *testing.T) {
	for src, want := range map[string]string{
		"":                                    "",
		" \n\n":                               "",
		"-- only":                             "-- only\n",
		"\uFEFFget a;\r\n-- b \t\r\nget\tb;":  "GET a;\r\n-- b\r\nGET b;\r\n",
		"get a; -- b\rget\u00a0b":             "GET a; -- b\nGET b\n",
		"set a='x \r\n y'; /* c \r\n d */ \n": "SET a = 'x \r\n y'; /* c \r\n d */\n",
	} {
		if got, _ := formatChecked(t, src); got != want {
			t.Errorf("%q gives %q, want %q", src, got, want)
		}
	}
}

func TestRefusesToOutgrowTheLimit(t *testing.T) {
	src := "SELECT " + strings.Repeat("a,", syntax.MaxScriptBytes/4) + "a FROM s"
	r := diag.NewReporter("q.cql", src)
	Format(src, r)
	if r.Errors() != 1 || r.Diagnostics()[0].Code != diag.TooLarge.Name {
		t.Error(r.Diagnostics())
	}
}

func TestSameTree(t *testing.T) {
	parse := func(src string) []syntax.Statement { return syntax.Parse(src, diag.NewReporter("", src)) }
	const src = "SELECT CAST(a AS int) - 1 FROM s"
	for other, want := range map[string]bool{
		"select cast( a as INT )-1\nfrom s":     true,
		"SELECT CAST(A AS int) - 1 FROM s":      false,
		"SELECT CAST(a AS long) - 1 FROM s":     false,
		"SELECT CAST(a AS int) + 1 FROM s":      false,
		"SELECT CAST(a AS int) - 1 AS b FROM s": false,
		"SELECT CAST(a AS int) --1\n FROM s":    false,
		src + "; GET a":                         false,
	} {
		if sameTree(parse(src), parse(other)) != want {
			t.Errorf("%s: want %v", other, want)
		}
	}
}

// TestEveryScript lays out each script of the repository as it is, and with other blanks and comments between its tokens.
func TestEveryScript(t *testing.T) {
	all, random := scripts(t), rand.New(rand.NewPCG(1, 2))
	if len(all) < 1000 {
		t.Errorf("found only %d scripts", len(all))
	}
	for _, src := range all {
		formatChecked(t, src)
		formatChecked(t, shuffled(src, random, 4))
		formatChecked(t, shuffled(src, random, 40))
	}
}

func FuzzFormat(f *testing.F) {
	for _, src := range scripts(f) {
		f.Add(src)
	}
	f.Fuzz(func(t *testing.T, src string) { formatChecked(t, src) })
}

// shuffled replaces one gap in every few.
func shuffled(src string, random *rand.Rand, every int) string {
	gaps := []string{
		" ", "\n", "\n\n\n", " -- a\n", "\n-- b\n\n-- c\n", "/* d */", " /* e */\n", "\n/* f\n g */ ", " /* " + strings.Repeat("long ", 15) + "*/ ",
	}
	var b strings.Builder
	end := 0
	for _, token := range syntax.Scan(src) {
		gap := src[end:token.At.Start]
		if random.IntN(every) == 0 {
			gap = gaps[random.IntN(len(gaps))]
		}
		b.WriteString(gap + src[token.At.Start:token.At.End])
		end = token.At.End
	}
	return b.String()
}

// formatChecked lays out a script, or returns its diagnostics. It checks what must hold for any text.
func formatChecked(t *testing.T, src string) (text string, parses bool) {
	t.Helper()
	r := diag.NewReporter("q.cql", src)
	syntax.Parse(src, r)
	if r.Errors() > 0 {
		return r.Diagnostics()[0].String(), false
	}
	text = Format(src, r)
	if r.Errors() > 0 {
		t.Fatalf("%v\n%s\nbecame\n%s", r.Diagnostics(), src, text)
	}
	tokens, comments := contents(src)
	if newTokens, newComments := contents(text); !slices.Equal(tokens, newTokens) || !slices.Equal(comments, newComments) {
		t.Fatalf("the tokens or comments of\n%s\ndiffer from those of\n%s", src, text)
	}
	if again := Format(text, diag.NewReporter("q.cql", text)); again != text {
		t.Fatalf("%s\nbecame\n%s\nand then\n%s", src, text, again)
	}
	return text, true
}

var comment = regexp.MustCompile(`--[^\r\n]*|(?s)/\*.*?\*/`)

// contents returns a script's tokens, with bare words in upper case, and its comments.
func contents(src string) (tokens, comments []string) {
	end := 0
	for _, token := range append(syntax.Scan(src), syntax.Token{At: diag.Span{Start: len(src), End: len(src)}}) {
		for _, c := range comment.FindAllString(src[end:token.At.Start], -1) {
			comments = append(comments, strings.TrimSpace(c))
		}
		end = token.At.End
		if token.Word {
			tokens = append(tokens, token.Key)
		} else {
			tokens = append(tokens, src[token.At.Start:end])
		}
	}
	return tokens, comments
}

var fenced = regexp.MustCompile("(?s)```(?:sql|cql)\n(.*?)```")

// scripts returns all that parses in the repository's scripts, test archives and pages.
func scripts(t testing.TB) (all []string) {
	add := func(name, text string) {
		texts := []string{text}
		if strings.Contains(name, ".lines") || strings.Contains(name, ".exprs") {
			texts = strings.Split(text, "\n")
		}
		for _, src := range texts {
			if strings.Contains(name, ".exprs") {
				src = "SELECT " + src + " FROM s"
			}
			if r := diag.NewReporter(name, src); len(syntax.Parse(src, r)) > 0 && r.Errors() == 0 {
				all = append(all, src)
			}
		}
	}
	root := os.DirFS("../../..")
	err := fs.WalkDir(root, ".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Name() == ".git" && entry.IsDir() {
			return fs.SkipDir
		}
		kind := filepath.Ext(path)
		if err != nil || kind != ".cql" && kind != ".sql" && kind != ".txtar" && kind != ".md" {
			return err
		}
		data, err := fs.ReadFile(root, path)
		switch kind {
		case ".txtar":
			for _, file := range txtar.Parse(data).Files {
				add(file.Name, string(file.Data))
			}
		case ".md":
			for _, block := range fenced.FindAllSubmatch(data, -1) {
				add(path, string(block[1]))
			}
		default:
			add(path, string(data))
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return all
}
