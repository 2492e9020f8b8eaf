package build

import (
	"encoding/base64"
	"flag"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"golang.org/x/tools/txtar"

	"github.com/beamcql/beamcql/internal/operator/kernel"
)

var update = flag.Bool("update", false, "add the states that the golden file lacks")

// goldenPath holds journals as version 1 wrote them. Running jobs hold such bytes, so they are never rewritten.
const goldenPath = "testdata/state_v1.txtar"

// The stored journals have a snapshot with processed and pending rows, and one entry of rows after it.
const processedRows, snapshotRows, storedRows, allRows = 45, 50, 53, 100

func halfway(t *testing.T, o kernel.Spec, rows streams) *shard {
	s := newShard(t, o)
	s.step(rows.Slice(0, snapshotRows), rows.time(processedRows)-1)
	s.bag = append(s.bag, s.add(rows.Slice(snapshotRows, storedRows))...)
	return s
}

func TestVersion1StillRestores(t *testing.T) {
	archive, err := txtar.ParseFile(goldenPath)
	if err != nil {
		t.Fatal(err)
	}
	for _, name := range slices.Sorted(maps.Keys(queries)) {
		t.Run(name, func(t *testing.T) {
			o := operator(t, queries[name], "update")
			rows := stream(o, 1, allRows, 30)
			s := halfway(t, o, rows)
			i := slices.IndexFunc(archive.Files, func(f txtar.File) bool { return f.Name == name })
			if i < 0 {
				addGolden(t, archive, name, s.bag)
				return
			}
			s.bag = nil
			for line := range strings.FieldsSeq(string(archive.Files[i].Data)) {
				entry, err := base64.StdEncoding.DecodeString(line)
				if err != nil {
					t.Fatal(err)
				}
				s.bag = append(s.bag, entry)
			}
			s.replay(t, o)
			s.add(rows.Slice(storedRows, allRows))
			s.Finish(s.buffer, rows.latest(), &s.out)
			checkUninterrupted(t, o, rows, &s.out)
		})
	}
}

func addGolden(t *testing.T, archive *txtar.Archive, name string, bag [][]byte) {
	if !*update {
		t.Fatal("the golden file has no such state; -update adds it")
	}
	file := txtar.File{Name: name}
	for _, entry := range bag {
		file.Data = append(base64.StdEncoding.AppendEncode(file.Data, entry), '\n')
	}
	archive.Files = append(archive.Files, file)
	if err := os.WriteFile(goldenPath, txtar.Format(archive), 0o666); err != nil {
		t.Fatal(err)
	}
}

func TestUnreadableStateIsRefused(t *testing.T) {
	o := operator(t, queries["rows"], "arrival")
	s := halfway(t, o, stream(o, 1, allRows, 30))
	snapshot, rows := s.bag[0], s.bag[1]
	for name, c := range map[string]struct {
		entry []byte
		want  string
	}{
		"newer entry":    {slices.Concat([]byte{3}, snapshot[1:]), "newer release"},
		"newer block":    {slices.Concat(rows[:6], []byte{99}, rows[7:]), "format version 99"},
		"short snapshot": {snapshot[:len(snapshot)-1], "cut short"},
		"short rows":     {rows[:len(rows)-1], "cut short"},
		"other input":    {slices.Concat(rows[:1], []byte{2}, rows[2:]), "another operator"},
	} {
		if _, err := s.Replay(newKernel(t, o), o.Inputs(), [][]byte{c.entry}); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want an error with %q", name, err, c.want)
		}
	}
}
