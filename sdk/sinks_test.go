package sdk_test

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	_ "github.com/apache/beam/sdks/v2/go/pkg/beam/io/filesystem/local"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/io/textio"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/register"

	"github.com/beamcql/beamcql/sdk"
)

var groupedSum atomic.Int64

func addGroup(_ int, next func(*int64) bool) {
	for n := int64(0); next(&n); {
		groupedSum.Add(n)
	}
}

func init() {
	register.Function2x0(addGroup)
	register.Iter1[int64]()
	// Beam's bigqueryio.Write has this shape.
	groupingErr := sdk.RegisterSink[int64]("Grouping", func(s beam.Scope, _ struct{}, rows beam.PCollection) error {
		beam.ParDo0(s, addGroup, beam.GroupByKey(s, beam.AddFixedKey(s, rows)))
		return nil
	})
	fileErr := sdk.RegisterSink[string]("WholeFile", func(s beam.Scope, c struct{ Path string }, lines beam.PCollection) error {
		textio.Write(s, c.Path, lines)
		return nil
	})
	if err := errors.Join(groupingErr, fileErr); err != nil {
		panic(err)
	}
}

// await returns once a condition holds. Its deadline measures nothing.
func await(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("waited in vain for %s", what)
		}
	}
}

func TestSinksThatGroupGetRowsWhileALiveJobRuns(t *testing.T) {
	s := newSession(t, "")
	out := filepath.Join(s.dir, "out.txt")
	followed, err := os.Create(filepath.Join(s.dir, "live.csv"))
	if err != nil {
		t.Fatal(err)
	}
	defer followed.Close()
	groupedSum.Store(0)
	s.must("CREATE INPUT STREAM l (n LONG) SOURCE FileInput PROPERTIES (path = 'live.csv', follow = true)",
		"CREATE OUTPUT STREAM g (n LONG) SINK Grouping", "INSERT INTO g SELECT n FROM l",
		fmt.Sprintf("CREATE OUTPUT STREAM w (n LONG) SINK WholeFile PROPERTIES (path = '%s')", out), "INSERT INTO w SELECT n FROM l",
		"SUBMIT APPLICATION grouping")
	const rowsEachTime = 100
	for rows := rowsEachTime; rows <= 2*rowsEachTime; rows += rowsEachTime {
		if _, err := io.WriteString(followed, strings.Repeat("1\n", rowsEachTime)); err != nil {
			t.Fatal(err)
		}
		await(t, "the grouped rows", func() bool { return groupedSum.Load() == int64(rows) })
	}
	s.must("DROP APPLICATION grouping")
	if text, err := os.ReadFile(out); err != nil || strings.Count(string(text), "\n") != 2*rowsEachTime {
		t.Errorf("the file that is written whole has %d rows, %v; want all", strings.Count(string(text), "\n"), err)
	}
}
