package sdk_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/beamcql/beamcql/sdk"
)

// journal is a log in memory that commits. Each record is a time in seconds, which is also its value.
type journal struct {
	mutex      sync.Mutex
	seconds    [2][]int64
	positions  map[int]sdk.Position
	leastAsked [2]int64
	fault      func() []sdk.Record
}

var journals sync.Map // by the name of a test

func init() {
	type config struct {
		Name string `cql:"name,required"`
	}
	err := sdk.RegisterPartitionedSource("Journal", func(_ context.Context, c config) (*journal, error) {
		found, _ := journals.Load(c.Name)
		return found.(*journal), nil
	})
	if err != nil {
		panic(err)
	}
}

func (j *journal) locked(code func()) {
	j.mutex.Lock()
	defer j.mutex.Unlock()
	code()
}

func (j *journal) Partitions(context.Context) (int, error) { return len(j.seconds), nil }
func (j *journal) Close() error                            { return nil }

func (j *journal) Read(_ context.Context, partition int, from int64) (records []sdk.Record, _ error) {
	if j.fault != nil {
		return j.fault(), nil
	}
	j.locked(func() {
		j.leastAsked[partition] = min(j.leastAsked[partition], from)
		if seconds := j.seconds[partition]; from < int64(len(seconds)) {
			records = []sdk.Record{{Offset: from, Time: time.Unix(seconds[from], 0), Value: fmt.Append(nil, seconds[from])}}
		}
	})
	return records, nil
}

func (j *journal) Commit(_ context.Context, positions map[int]sdk.Position) error {
	j.locked(func() { maps.Copy(j.positions, positions) })
	return nil
}

func (j *journal) Committed(context.Context) (positions map[int]sdk.Position, _ error) {
	j.locked(func() { positions = maps.Clone(j.positions) })
	return positions, nil
}

func newJournal(t *testing.T) (*journal, *sdk.Script) {
	j := &journal{positions: map[int]sdk.Position{}}
	journals.Store(t.Name(), j)
	return j, compile(t, `CREATE INPUT STREAM s (second LONG) SERDE CsvSerDe
		SOURCE Journal PROPERTIES (name = '`+t.Name()+`', event.delay = '0s', event.idle = 'never');
		CREATE OUTPUT STREAM o (total LONG) SINK ConsoleOutput;
		INSERT INTO o SELECT sum(second) FROM s[RANGE 10 SECONDS BATCH];`)
}

// printed collects what a job prints, under the journal's lock.
type printed struct {
	*journal
	text string
}

func (p *printed) Write(text []byte) (int, error) {
	p.locked(func() { p.text += string(text) })
	return len(text), nil
}

// runUntil stops a job when it has committed these offsets, and returns what it has printed.
func (j *journal) runUntil(t *testing.T, script *sdk.Script, offsets [2]int64) string {
	t.Helper()
	ctx, stop := context.WithTimeout(t.Context(), 30*time.Second)
	defer stop()
	out := &printed{journal: j}
	j.leastAsked = [2]int64{math.MaxInt64, math.MaxInt64}
	_, err := script.Run(ctx, sdk.RunOptions{Dir: t.TempDir(), Stdout: out, Progress: func(sdk.Summary) {
		j.locked(func() {
			if j.positions[0].Offset >= offsets[0] && j.positions[1].Offset >= offsets[1] {
				stop()
			}
		})
	}})
	if err != nil || errors.Is(ctx.Err(), context.DeadlineExceeded) {
		t.Fatalf("got %v, with the positions %v and the rows %q", err, j.positions, out.text)
	}
	return out.text
}

func TestUsersSourceResumesFromItsCommittedPosition(t *testing.T) {
	j, script := newJournal(t)
	// Partition 1 holds the second window open, though partition 0 is past it.
	j.seconds = [2][]int64{{1, 2, 15, 21}, {3, 14}}
	if got := j.runUntil(t, script, [2]int64{2, 1}); got != "6\n" {
		t.Errorf("the first job printed %q, want the first window's sum, 6", got)
	}
	j.seconds = [2][]int64{{1, 2, 15, 21, 31}, {3, 14, 16, 32}}
	if got := j.runUntil(t, script, [2]int64{3, 3}); got != "45\n21\n" {
		t.Errorf("the second job printed %q, want only the later windows' whole sums, 45 and 21", got)
	}
	if j.leastAsked != [2]int64{2, 1} {
		t.Errorf("the second job read from the offsets %v, want 2 and 1", j.leastAsked)
	}
}

func TestFaultsOfUsersSourceFailTheJob(t *testing.T) {
	for want, fault := range map[string]func() []sdk.Record{
		"the source Journal panicked: broken": func() []sdk.Record { panic("broken") },
		"the source Journal: it gave offset 4 of partition 0 where at least 5 was due": func() []sdk.Record {
			return []sdk.Record{{Offset: 4, Value: []byte("1")}, {Offset: 4, Value: []byte("1")}}
		},
		"Journal, partition 0, offset 7: bad row": func() []sdk.Record { return []sdk.Record{{Offset: 7, Value: []byte("x")}} },
	} {
		j, script := newJournal(t)
		j.fault = fault
		_, err := script.Run(t.Context(), sdk.RunOptions{Dir: t.TempDir(), Stdout: io.Discard})
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
