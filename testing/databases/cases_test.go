package databases

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"golang.org/x/tools/txtar"
)

// suite is an archive in testdata, as one kind of database sees it: a file's name may be followed by the kinds that it is for.
//
// Each NAME.cql is a case, which starts with a new database that setup.sql has filled and with the archive's .csv files.
// It runs after prelude.txt. NAME.want has what it prints, its error, and the rows of NAME.sql afterwards; … stands for any text.
type suite map[string]string

func readSuite(t *testing.T, path, kind string) suite {
	archive, err := txtar.ParseFile(path)
	if err != nil {
		t.Fatal(err)
	}
	s := suite{}
	for _, f := range archive.Files {
		if words := strings.Fields(f.Name); len(words) == 1 || slices.Contains(words[1:], kind) {
			s[words[0]] += string(f.Data)
		}
	}
	return s
}

func (s suite) check(t *testing.T, kind, name string, m mode) {
	d := newDatabase(t, kind)
	d.exec(s["setup.sql"])
	for file, text := range s {
		if filepath.Ext(file) == ".csv" {
			d.write(file, text)
		}
	}
	got := d.run(s["prelude.txt"]+s[name+".cql"], m)
	if query, ok := s[name+".sql"]; ok {
		got += d.dump(query)
	}
	expect(t, got, s[name+".want"])
}

func expect(t testing.TB, got, want string) {
	t.Helper()
	if !regexp.MustCompile("^" + strings.ReplaceAll(regexp.QuoteMeta(want), "…", ".*") + "$").MatchString(got) {
		t.Errorf("got:\n%s\nwant:\n%s", got, want)
	}
}

func TestCases(t *testing.T) {
	paths, _ := filepath.Glob("testdata/*.txtar")
	if len(paths) == 0 {
		t.Fatal("there are no cases")
	}
	for _, path := range paths {
		for _, kind := range kinds {
			s := readSuite(t, path, kind)
			for file := range s {
				name, isCase := strings.CutSuffix(file, ".cql")
				for modeName, m := range modes {
					if isCase && (modeName == "prism" || !strings.HasPrefix(s[name+".want"], "error:")) {
						t.Run(kind+"/"+name+"/"+modeName, func(t *testing.T) {
							t.Parallel()
							s.check(t, kind, name, m)
						})
					}
				}
			}
		}
	}
}

func TestOnFlink(t *testing.T) {
	readSuite(t, "testdata/lookups.txtar", postgres).check(t, postgres, "window", mode{runner: "flink"})
	live := modes["live"]
	live.runner = "flink"
	readSuite(t, "testdata/tables.txtar", postgres).check(t, postgres, "last-wins", live)
}
