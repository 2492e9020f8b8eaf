package sdk_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/beamcql/beamcql/cql"
	"github.com/beamcql/beamcql/sdk"
)

// testSession is a session in a folder of its own, whose in.csv is the stream i.
type testSession struct {
	*sdk.Session
	t   *testing.T
	dir string
}

func newSession(t *testing.T, rows string) testSession {
	s := testSession{t: t, dir: t.TempDir()}
	s.Session = sdk.NewSession(cql.Options{}, sdk.RunOptions{Dir: s.dir, Stdout: &strings.Builder{}})
	t.Cleanup(func() { _ = s.Close() })
	s.write("in.csv", rows)
	s.must("CREATE INPUT STREAM i (n INT, note STRING) SOURCE FileInput PROPERTIES (path = 'in.csv')")
	return s
}

func (s testSession) write(name, text string) {
	if err := os.WriteFile(filepath.Join(s.dir, name), []byte(text), 0o666); err != nil {
		s.t.Fatal(err)
	}
}

func (s testSession) must(statements ...string) (last sdk.Result) {
	s.t.Helper()
	for _, statement := range statements {
		var err error
		if last, err = s.Execute(s.t.Context(), statement); err != nil {
			s.t.Fatal(err)
		}
	}
	return last
}

func (s testSession) fails(statement, want string) {
	s.t.Helper()
	if _, err := s.Execute(s.t.Context(), statement); err == nil || !strings.Contains(err.Error(), want) {
		s.t.Fatalf("%s: got %v, want %s", statement, err, want)
	}
}

func (s testSession) query(ctx context.Context, text string) *sdk.Rows {
	s.t.Helper()
	rows, err := s.Query(ctx, text)
	if err != nil {
		s.t.Fatal(err)
	}
	s.t.Cleanup(func() { _ = rows.Close() })
	return rows
}

func (s testSession) wantFile(j *sdk.Job, name, want string) {
	s.t.Helper()
	_, err := j.Wait(s.t.Context())
	if got, _ := os.ReadFile(filepath.Join(s.dir, name)); err != nil || string(got) != want {
		s.t.Fatalf("%s has %q, want %q: %v", name, got, want, err)
	}
}

func TestSessionInserts(t *testing.T) {
	s := newSession(t, "1,a\n2,b\n")
	waiting := s.must("CREATE OUTPUT STREAM o (n INT) SINK FileOutput PROPERTIES (path = 'o.csv')",
		"INSERT INTO o SELECT n FROM i", "INSERT INTO o SELECT -n FROM i WHERE n = 2")
	if waiting.Job != nil {
		t.Fatal("an INSERT into a stream has started")
	}
	ctx, cancel := context.WithCancel(t.Context())
	s.must("CREATE TABLE t (note STRING) WITH ('connector' = 'filesystem', 'path' = 't.csv', 'format' = 'csv')")
	inserted, err := s.Execute(ctx, "INSERT INTO t SELECT note FROM i;")
	cancel()
	if err != nil {
		t.Fatal(err)
	}
	s.wantFile(inserted.Job, "t.csv", "a\nb\n")
	if _, err := os.Stat(filepath.Join(s.dir, "o.csv")); err == nil {
		t.Fatal("the INSERT into a table has run those into the stream")
	}
	s.wantFile(s.must("SUBMIT APPLICATION both").Job, "o.csv", "1\n2\n-2\n")
	if text := s.must("SHOW APPLICATIONS").Text; !strings.Contains(text, "insert_1  finished") || !strings.Contains(text, "both      finished") {
		t.Error(text)
	}
}

func TestAJobThatCannotStartLeavesTheCatalog(t *testing.T) {
	s := newSession(t, "1,a\n")
	s.must("CREATE OUTPUT STREAM o (n INT) SINK FileOutput PROPERTIES (path = 'later/o.csv')", "INSERT INTO o SELECT n FROM i")
	s.fails("SUBMIT APPLICATION a", "cannot write later/o.csv")
	s.fails("LOAD APPLICATION 'none.json'", "statement 5:1:")
	if err := os.Mkdir(filepath.Join(s.dir, "later"), 0o777); err != nil {
		t.Fatal(err)
	}
	s.must("EXPLAIN APPLICATION a 'a.json'")
	s.wantFile(s.must("SUBMIT APPLICATION a").Job, "later/o.csv", "1\n")
	s.fails("LOAD APPLICATION 'none.json'", "none.json")
	s.write("in.csv", "2,b\n")
	s.wantFile(s.must("LOAD APPLICATION 'a.json'", "SUBMIT APPLICATION again").Job, "later/o.csv", "2\n")
}

func TestScan(t *testing.T) {
	s := newSession(t, "1,\"a\nb\"\n,x\n")
	s.must("SET timezone = 'Asia/Tokyo'")
	const at = "TIMESTAMP '2025-03-01 09:00:00'"
	rows := s.query(t.Context(), "SELECT n, note, 1.50BD AS d, "+at+" AS t, "+at+" AS u, ARRAY[ROW(n AS id)] AS a, ARRAY[n] AS b, X'00ff' AS x FROM i")
	if got := fmt.Sprint(rows.Columns()[4:6]); got != "[{u TIMESTAMP} {a ARRAY<ROW<id INT>>}]" {
		t.Error(got)
	}
	var n *int
	var note, d, printed, list string
	var instant time.Time
	var nested []struct{ ID *int64 }
	var raw []byte
	scan := func(first any) error { return rows.Scan(first, &note, &d, &instant, &printed, &nested, &list, &raw) }
	if err := scan(&n); err == nil || !rows.Next() {
		t.Fatal(err, rows.Err())
	}
	if err := scan(&n); err != nil {
		t.Fatal(err)
	}
	got := []any{*n, note, d, instant, printed, *nested[0].ID, list, raw}
	want := []any{1, "a\nb", "1.50", time.Date(2025, 3, 1, 0, 0, 0, 0, time.UTC), "2025-03-01 09:00:00.000 +0900", int64(1), "[1]", []byte{0, 255}}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	if !rows.Next() || scan(&n) != nil || n != nil || nested[0].ID != nil {
		t.Error(n, nested, rows.Err())
	}
	for want, err := range map[string]error{
		"column n: the value is NULL": scan(new(int)), "INT cannot be stored in bool": scan(new(bool)), "needs a pointer": scan(nil), "has 8 columns": rows.Scan(&n),
	} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
	if rows.Next() || rows.Err() != nil || rows.Close() != nil || rows.Job.Summary().Streams[1].Out != 2 {
		t.Error(rows.Err(), rows.Job.Summary())
	}
}

func TestQueryFaults(t *testing.T) {
	s := newSession(t, "1,a\nx,b\n")
	if rows := s.query(t.Context(), "SELECT n FROM i"); rows.Next() || !strings.Contains(fmt.Sprint(rows.Err()), "in.csv:2") || rows.Close() == nil {
		t.Error(rows.Err())
	}
	if _, err := s.Query(t.Context(), "CREATE STREAM p (n INT)"); err == nil {
		t.Error("Query took a declaration")
	}
	s.fails("DESCRIBE p", "there is no stream")
	_, err := s.Query(t.Context(), "SELECT n,\n  nothing FROM i")
	if refusal, ok := errors.AsType[*cql.Error](err); !ok || refusal.Diagnostics[0].Line != 2 || refusal.Diagnostics[0].Column != 3 {
		t.Error(err)
	}
	if _, err := new(sdk.Session).Execute(t.Context(), "SHOW STREAMS"); err == nil || s.Close() != nil {
		t.Error(err)
	}
	s.fails("SHOW STREAMS", "closed")
}

func TestAQueryThatIsNotReadCanBeStopped(t *testing.T) {
	const count = 20_000
	s := newSession(t, strings.Repeat("1,a\n", count))
	for how, wantErr := range map[string]error{"rows": nil, "context": context.Canceled, "job": context.Canceled} {
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		rows := s.query(ctx, "SELECT * FROM i")
		if !rows.Next() {
			t.Fatal(rows.Err())
		}
		var err error
		switch how {
		case "rows":
			err = rows.Close()
		case "job":
			err = rows.Job.Stop(ctx)
		default:
			cancel()
		}
		_, _ = rows.Job.Wait(t.Context())
		read := 1
		for rows.Next() {
			read++
		}
		if err != nil || read == count || !errors.Is(rows.Err(), wantErr) {
			t.Errorf("by its %s: %v; then %d rows and %v", how, err, read, rows.Err())
		}
	}
}

func TestSessionIsConcurrent(t *testing.T) {
	s := newSession(t, "1,a\n")
	var all sync.WaitGroup
	for want := range 4 {
		all.Go(func() {
			_, err := s.Execute(t.Context(), fmt.Sprintf("CREATE VIEW v%d AS SELECT n * %[1]d AS n FROM i", want))
			rows, queryErr := s.Query(t.Context(), fmt.Sprint("SELECT n FROM v", want))
			if err != nil || queryErr != nil {
				t.Error(err, queryErr)
				return
			}
			defer rows.Close()
			if got := -1; !rows.Next() || rows.Scan(&got) != nil || got != want {
				t.Error(got, want, rows.Err())
			}
		})
	}
	all.Wait()
}

func TestLiveQueryIsPausedAndResumed(t *testing.T) {
	s := newSession(t, "")
	s.write("log.csv", "")
	s.must("CREATE INPUT STREAM log (n INT) SOURCE FileInput PROPERTIES (path = 'log.csv', follow = 'true')")
	rows := s.query(t.Context(), "SELECT n FROM log")
	s.must("DEACTIVE APPLICATION " + rows.Job.Name())
	s.write("log.csv", "7\n")
	next := make(chan bool)
	go func() { next <- rows.Next() }()
	select {
	case <-next:
		t.Fatal("a paused job has given a row, or ended: ", rows.Err())
	case <-time.After(time.Second):
	}
	s.must("ACTIVE APPLICATION " + rows.Job.Name())
	if n := 0; !<-next || rows.Scan(&n) != nil || n != 7 || !rows.Job.Live() {
		t.Fatal(n, rows.Err())
	}
	if err := rows.Close(); err != nil {
		t.Error(err)
	}
}

func TestALiveQueryEndsAtItsLimit(t *testing.T) {
	s := newSession(t, "")
	s.must("CREATE TABLE ticks (n BIGINT, ts AS PROCTIME()) WITH ('connector' = 'datagen', 'rows-per-second' = '100')")
	for query, want := range map[string]int{
		"SELECT n FROM ticks LIMIT 3":                                                    3,
		"SELECT n FROM (SELECT n FROM ticks LIMIT 2) WHERE n IS NULL":                    0,
		"SELECT n FROM ticks LIMIT 0":                                                    0,
		"SELECT DISTINCT n % 2 = 0 FROM ticks LIMIT 2":                                   2,
		"SELECT count(*) FROM ticks GROUP BY TUMBLE(ts, INTERVAL '0.1' SECOND) LIMIT 2":  2,
		"(SELECT n FROM ticks LIMIT 1) UNION ALL (SELECT n FROM ticks AS again LIMIT 2)": 3,
	} {
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		rows, got := s.query(ctx, query), 0
		for rows.Next() {
			got++
		}
		if got != want || rows.Err() != nil {
			t.Errorf("%s: got %d rows, %v; want %d and the end", query, got, rows.Err(), want)
		}
		cancel()
	}
}
