package planfile_test

import (
	"bytes"
	"encoding/json"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/tools/txtar"

	"github.com/beamcql/beamcql/internal/plan/planfile"
	"github.com/beamcql/beamcql/testing/cqltest"
)

func TestMain(m *testing.M) {
	slog.SetDefault(slog.New(slog.DiscardHandler))
	os.Exit(m.Run())
}

// The files of version 1 stand for those that users have saved. They must never be written again.
const (
	operatorsCase  = "testdata/v1_operators.txtar"
	connectorsFile = "testdata/v1_connectors.json"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func operatorsFile() []byte {
	files := must(txtar.ParseFile(operatorsCase)).Files
	return files[slices.IndexFunc(files, func(f txtar.File) bool { return f.Name == "plan.json" })].Data
}

func TestVersion1Runs(t *testing.T) {
	for _, runner := range []string{"direct", "prism"} {
		for _, path := range []string{operatorsCase, "testdata/v1_rejects.txtar", "testdata/v1_updating.txtar", "testdata/v1_time.txtar", "testdata/v1_values.txtar"} {
			if err := cqltest.RunCase(t.Context(), path, cqltest.Options{Runner: runner}); err != nil {
				t.Errorf("%s on %s: %v", path, runner, err)
			}
		}
	}
}

func TestFixturesHaveEveryKind(t *testing.T) {
	for line := range strings.Lines(string(must(os.ReadFile("testdata/keys.txt")))) {
		if rest, ok := strings.CutPrefix(line, "the body of "); ok {
			kind, _, _ := strings.Cut(rest, ":")
			if !slices.ContainsFunc(must(filepath.Glob("testdata/v*.txtar")), func(path string) bool {
				return bytes.Contains(must(os.ReadFile(path)), []byte(`"kind": "`+kind+`"`))
			}) {
				t.Errorf("no case runs a saved %s", kind)
			}
		}
	}
}

func TestOtherSpellingsLoadTheSame(t *testing.T) {
	for _, file := range [][]byte{operatorsFile(), must(os.ReadFile(connectorsFile))} {
		var values any
		if err := json.Unmarshal(file, &values); err != nil {
			t.Fatal(err)
		}
		for name, text := range map[string][]byte{
			"as it is":                    file,
			"with a byte-order mark":      append([]byte("\ufeff"), file...),
			"with CRLF":                   bytes.ReplaceAll(file, []byte("\n"), []byte("\r\n")),
			"in UTF-16LE":                 must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().Bytes(file)),
			"in UTF-16BE":                 must(unicode.UTF16(unicode.BigEndian, unicode.UseBOM).NewEncoder().Bytes(file)),
			"sorted, escaped and compact": must(json.Marshal(values)),
		} {
			p, err := planfile.Decode(bytes.NewReader(text))
			if err != nil {
				t.Errorf("%s: %v", name, err)
			} else if again, err := planfile.Encode(p); err != nil || !bytes.Equal(again, file) {
				t.Errorf("%s: saved again, it differs (%v):\n%s", name, err, again)
			}
		}
	}
}

func TestDamagedTextIsRefused(t *testing.T) {
	file := string(operatorsFile())
	replaced := func(old, text string) string { return strings.Replace(file, old, text, 1) }
	for _, test := range []struct{ text, want string }{
		{" \n", "it is empty"},
		{"SELECT 1;", "it is not a plan file"},
		{`{"name": "x"}`, "it is not a plan file"},
		{`<?xml version="1.0"?><Application/>`, "it is XML"},
		{file[:len(file)/2], "it is cut short"},
		{file + file, "it holds several applications"},
		{file + "x", "text follows the end of the plan"},
		{file + strings.Repeat(" ", planfile.MaxBytes), "limit of 64 MiB"},
		{`{"beamcql_plan": 2, "Operators": 7}`, "it has version 2 of the format, and this beamcql reads up to version 1"},
		{`{"beamcql_plan": "1"}`, "the value of beamcql_plan must be a whole number, and is a JSON string"},
		{`{"x": {"beamcql_plan": 1}}`, "must be a version from 1"},
		{`{"beamcql_plan": 1, "x": 1e999}`, "the number 1e999 is out of range"},
		{`{"beamcql_plan": 1, "x": ` + strings.Repeat("[", 1<<20), "exceeded max depth"},
		{replaced(`"application"`, `application`), "line 4: it is not valid JSON"},
		{replaced(`"application"`, `"Application"`), `line 4: there is no key "Application"`},
		{replaced(`"application"`, `"settings"`), `line 5: the key "settings" is given twice`},
		{replaced(`"orders.csv"`, `"orders.csw"`), "its checksum does not match"},
		{replaced(`"orders.csv"`, "\"orders\xff\""), "its checksum does not match"},
	} {
		if _, err := planfile.Decode(strings.NewReader(test.text)); err == nil || !strings.Contains(err.Error(), test.want) {
			t.Errorf("%.60q: got %v, want %s", test.text, err, test.want)
		}
	}
}

func FuzzDecode(f *testing.F) {
	for _, file := range [][]byte{operatorsFile(), must(os.ReadFile(connectorsFile))} {
		f.Add(file)
		f.Add(must(json.Marshal(editable(file))))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		p, err := planfile.Decode(bytes.NewReader(text))
		if err != nil {
			return
		}
		saved, err := planfile.Encode(p)
		if err != nil {
			t.Fatal(err)
		}
		if again, err := planfile.Decode(bytes.NewReader(saved)); err != nil || again.String() != p.String() {
			t.Fatalf("saved again, it differs: %v", err)
		}
	})
}
