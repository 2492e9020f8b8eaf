package planfile_test

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/tools/txtar"

	"github.com/beamcql/beamcql/internal/plan"
	"github.com/beamcql/beamcql/internal/plan/planfile"
	"github.com/beamcql/beamcql/sdk"
)

var mutants = flag.Int("mutants", 200, "how many edited plans TestMutants tries; 0 is all")

// editable returns the values of a file, without its checksum.
func editable(file []byte) map[string]any {
	var values map[string]any
	if err := json.Unmarshal(file, &values); err != nil {
		panic(err)
	}
	delete(values, "checksum")
	return values
}

// edit sets the value at a path of keys and indexes, or removes it if the value is empty.
type edit struct {
	path  []string
	value json.RawMessage
}

func (e edit) String() string { return strings.Join(e.path, ".") + " = " + string(e.value) }

func (e edit) apply(to any) any {
	if len(e.path) == 0 {
		return e.value
	}
	rest := edit{e.path[1:], e.value}
	removes := len(rest.path) == 0 && len(e.value) == 0
	if list, ok := to.([]any); ok {
		i := must(strconv.Atoi(e.path[0]))
		list = slices.Clone(list)
		if removes {
			return slices.Delete(list, i, i+1)
		}
		list[i] = rest.apply(list[i])
		return list
	}
	object := maps.Clone(to.(map[string]any))
	object[e.path[0]] = rest.apply(object[e.path[0]])
	if removes {
		delete(object, e.path[0])
	}
	return object
}

func (e edit) load(values any) (*plan.Plan, error) {
	return planfile.Decode(bytes.NewReader(must(json.Marshal(e.apply(values)))))
}

// TestRefusals makes the edits in testdata/refusals.txt, where each is followed by the reason that it must be refused with.
func TestRefusals(t *testing.T) {
	files := map[string]any{"operators": editable(operatorsFile()), "connectors": editable(must(os.ReadFile(connectorsFile)))}
	var got strings.Builder
	for line := range strings.Lines(string(must(os.ReadFile("testdata/refusals.txt")))) {
		if strings.HasPrefix(line, "\t") {
			continue
		}
		file, rest, _ := strings.Cut(line, ": ")
		path, value, _ := strings.Cut(rest, " =")
		_, err := edit{strings.Split(path, "."), []byte(strings.TrimSpace(value))}.load(files[file])
		if err == nil {
			t.Errorf("it loads after %s", line)
		}
		fmt.Fprintf(&got, "%s\t%v\n", line, err)
	}
	planfile.Golden(t, "refusals.txt", got.String(), "Run with -update and read the diff.")
}

func TestOutsizedExpressionsAreRefused(t *testing.T) {
	values := editable(operatorsFile())
	for text, want := range map[string]string{
		strings.Repeat("(", 1<<20):                          "recursion limit",
		strings.Repeat("1+", 20_000) + "1":                  "recursion",
		`"` + strings.Repeat("x", 9<<20) + `"`:              "too large to check",
		"cel([" + strings.Repeat("1==1,", 10_000) + "][0])": "too large to check",
	} {
		e := edit{strings.Split("operators.0.body.time.cel", "."), must(json.Marshal(text))}
		if _, err := e.load(values); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.20s: got %v, want %s", text, err, want)
		}
	}
}

// walk visits each value with its path, and its role: the last two keys of that.
func walk(value any, path []string, visit func(path []string, role string, value any)) {
	named := slices.DeleteFunc(slices.Clone(path), func(step string) bool { return step[0] <= '9' })
	if len(path) > 0 {
		visit(path, fmt.Sprintf("%T %v", value, named[max(len(named)-2, 0):]), value)
	}
	switch value := value.(type) {
	case []any:
		for i, element := range value {
			walk(element, append(slices.Clone(path), strconv.Itoa(i)), visit)
		}
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(value)) {
			walk(value[key], append(slices.Clone(path), key), visit)
		}
	}
}

var celNumber = regexp.MustCompile(`\b\d+\b`)

// mutations removes each value, nudges it, and swaps in what other values of its role have.
func mutations(values map[string]any, random *rand.Rand) (edits []edit) {
	peers := map[string][]any{ // and the keys that the file lacks
		"map[string]interface {} [body window]":    {map[string]any{"assigned": true}},
		"map[string]interface {} [operators body]": {map[string]any{"ticks": true, "final": true, "distinct": []any{"item"}, "limit_by": []any{"item"}}},
	}
	walk(values, nil, func(_ []string, role string, value any) { peers[role] = append(peers[role], value) })
	seen := map[string]bool{}
	add := func(path []string, values ...any) {
		for _, value := range values {
			if e := (edit{path, must(json.Marshal(value))}); !seen[e.String()] {
				edits, seen[e.String()] = append(edits, e), true
			}
		}
	}
	walk(values, nil, func(path []string, role string, value any) {
		if key := path[len(path)-1]; slices.Contains([]string{"statement", "stream", "cql", "text", "reason"}, key) {
			return // only messages have them
		}
		edits = append(edits, edit{path: path})
		switch value := value.(type) {
		case bool:
			add(path, !value)
		case float64:
			add(path, -1, 0, value-1, value+1, 1<<40)
		case string:
			others := peers[role]
			add(path, others[random.IntN(len(others))], others[random.IntN(len(others))], others[random.IntN(len(others))])
			if strings.HasSuffix(role, "cel]") {
				add(path, celNumber.ReplaceAllString(value, "-1"), celNumber.ReplaceAllString(value, "99999999999"))
			}
		case map[string]any:
			for _, peer := range peers[role] {
				members := peer.(map[string]any)
				for _, key := range slices.Sorted(maps.Keys(members)) {
					if _, has := value[key]; !has && (path[len(path)-1] != "body" || takes(values, path, key)) {
						add(append(slices.Clone(path), key), members[key])
					}
				}
			}
		}
	})
	return edits
}

var keys = string(must(os.ReadFile("testdata/keys.txt")))

// takes reports whether the body at a path may have a key.
func takes(values map[string]any, path []string, key string) bool {
	op := values["operators"].([]any)[must(strconv.Atoi(path[1]))].(map[string]any)
	return strings.Contains(keys, fmt.Sprintf("\n%s.%s:", op["kind"], key))
}

// panicked matches the ways in which the translator and the runners report a panic.
var panicked = regexp.MustCompile(`panic|runtime error|building the pipeline|\.go:\d+\)`)

// TestMutants runs each edited plan that loads. It may fail, as on a missing file, but not by a panic.
func TestMutants(t *testing.T) {
	values := editable(operatorsFile())
	random := rand.New(rand.NewPCG(1, 1))
	edits := mutations(values, random)
	random.Shuffle(len(edits), func(i, j int) { edits[i], edits[j] = edits[j], edits[i] })
	if *mutants > 0 {
		edits = edits[:min(*mutants, len(edits))]
	}
	inputs, ran := must(txtar.ParseFile(operatorsCase)).Files, 0
	for _, e := range edits {
		p, err := e.load(values)
		if err != nil {
			continue
		}
		dir := t.TempDir()
		for _, file := range inputs {
			if filepath.Dir(file.Name) == "." {
				if err := os.WriteFile(filepath.Join(dir, file.Name), file.Data, 0o666); err != nil {
					t.Fatal(err)
				}
			}
		}
		plan.Mermaid([]*plan.Plan{p})
		_, err = (*sdk.Script)(plan.NewScript([]plan.Step{{Plan: p}})).Run(t.Context(), sdk.RunOptions{Runner: "direct", Dir: dir, Stdout: io.Discard})
		if err == nil {
			ran++
		} else if panicked.MatchString(err.Error()) {
			t.Errorf("%s: %.600v", e, err)
		}
	}
	t.Logf("%d of %d edited plans ran", ran, len(edits))
	if ran == 0 {
		t.Error("none ran")
	}
}
