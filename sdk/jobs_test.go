package sdk_test

import (
	"context"
	"errors"
	"io"
	"runtime"
	"testing"
	"time"

	"github.com/beamcql/beamcql/cql"
	"github.com/beamcql/beamcql/sdk"
)

const fiveRows = "SELECT k, sum(n) FROM (VALUES ('a', 1), ('b', 2), ('a', 3), ('c', 4), ('b', 5)) AS t (k, n) GROUP BY k"

// cancellingWriter cancels a job when it first prints.
type cancellingWriter struct{ cancel context.CancelFunc }

func (w cancellingWriter) Write(text []byte) (int, error) {
	w.cancel()
	return len(text), nil
}

func liveHeap() int64 {
	runtime.GC()
	runtime.GC() // empties the pools
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

func TestAThousandJobsLeaveNothingBehind(t *testing.T) {
	good := compile(t, fiveRows)
	bad := compile(t, "CREATE TABLE t (n INT) WITH ('connector' = 'filesystem', 'path' = 'in.csv', 'format' = 'csv'); SELECT n FROM t")
	dir := folderWith(t, "1\ntwo\n")
	endless := compile(t, "CREATE TABLE g (n INT) WITH ('connector' = 'datagen', 'rows-per-second' = '100000'); SELECT n FROM g")
	runJobs := func(n int) {
		for i := range n {
			ctx, cancel := context.WithCancel(t.Context())
			script, options := good, sdk.RunOptions{Stdout: io.Discard, Dir: dir}
			switch {
			case i%20 == 0: // it takes a round of reading, so there are fewer of these
				script, options.Stdout = endless, cancellingWriter{cancel}
			case i%4 == 1:
				script = bad
			case i%4 == 2:
				time.AfterFunc(time.Duration(i%40)*50*time.Microsecond, cancel)
			}
			_, err := script.Run(ctx, options)
			cancel()
			if (err != nil) != (script == bad) && !errors.Is(err, context.Canceled) {
				t.Fatalf("job %d has ended with %v", i, err)
			}
		}
	}
	runJobs(40) // fills the caches that all jobs share
	goroutines, heap := runtime.NumGoroutine(), liveHeap()
	const jobs, mostPerJob = 1000, 200
	runJobs(jobs)

	left := func() (int, int64) { return runtime.NumGoroutine() - goroutines, liveHeap() - heap }
	for deadline := time.Now().Add(10 * time.Second); ; time.Sleep(50 * time.Millisecond) {
		moreGoroutines, moreHeap := left()
		if moreGoroutines <= 0 && moreHeap <= jobs*mostPerJob {
			t.Logf("the heap has grown by %d bytes", moreHeap)
			return
		}
		if time.Now().After(deadline) {
			t.Fatalf("%d jobs have left %d goroutines and %d bytes", jobs, moreGoroutines, moreHeap)
		}
	}
}

// BenchmarkFiveRows measures all that a tiny query costs in a session: compiling, building the pipeline and running it.
func BenchmarkFiveRows(b *testing.B) {
	session := sdk.NewSession(cql.Options{}, sdk.RunOptions{})
	defer session.Close()
	for b.Loop() {
		rows, err := session.Query(b.Context(), fiveRows)
		if err != nil {
			b.Fatal(err)
		}
		n := 0
		for rows.Next() {
			n++
		}
		err = errors.Join(rows.Err(), rows.Close())
		if err != nil || n != 3 {
			b.Fatalf("there are %d rows, and the error %v", n, err)
		}
	}
}
