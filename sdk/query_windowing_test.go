package sdk_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/graph/window"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/graph/window/trigger"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/register"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/transforms/stats"

	"github.com/beamcql/beamcql/cql"
	"github.com/beamcql/beamcql/sdk"
)

func init() {
	register.Function1x2(stampSeconds)
	register.Function1x2(stampTwoSecondsLater)
	register.Function2x1(showWindow)
}

func stampSeconds(n int64) (beam.EventTime, int64) { return beam.EventTime(n * 1000), n }

func stampTwoSecondsLater(h hourly) (beam.EventTime, hourly) {
	return beam.EventTime(h.At.UnixMilli() + 2000), h
}

// showWindow prints a value after the second at which its window ends.
func showWindow(w beam.Window, value int64) string {
	if _, ok := w.(window.GlobalWindow); ok {
		return fmt.Sprint("global:", value)
	}
	return fmt.Sprint((w.MaxTimestamp().Milliseconds()+1)/1000, ":", value)
}

// windowedResults is results without the timestamps, for numbers that are shown with their windows.
func windowedResults(t *testing.T, build func(s beam.Scope) (beam.PCollection, error)) (string, sdk.Summary, error) {
	t.Helper()
	got, summary, err := results(t, "local", func(s beam.Scope) (beam.PCollection, error) {
		numbers, err := build(s)
		if err != nil {
			return numbers, err
		}
		shown := beam.ParDo(s, showWindow, numbers)
		return beam.ParDo(s, withoutTimestamp, shown), nil
	})
	return strings.ReplaceAll(strings.TrimPrefix(got, "0 "), "; 0 ", " "), summary, err
}

func init() { register.Function1x2(withoutTimestamp) }

func withoutTimestamp(text string) (beam.EventTime, string) { return 0, text }

func TestAQueryWithoutAWindowKeepsBeamsWindows(t *testing.T) {
	minutes := window.NewFixedWindows(time.Minute)
	hops := window.NewSlidingWindows(time.Minute, 2*time.Minute)
	const best = "SELECT value FROM (SELECT value, ROW_NUMBER() OVER (ORDER BY value DESC) AS place FROM n) WHERE place = 1"
	const table = "CREATE TABLE n (value BIGINT) WITH ('connector' = 'datagen');"
	for _, c := range []struct {
		windows     *window.Fn
		query, want string
	}{
		{minutes, "SELECT value FROM n WHERE value > 10", "120:63 60:20 60:20"},
		{minutes, "SELECT sum(value) FROM n", "120:63 60:50"},
		{minutes, "SELECT sum(value) FROM n WHERE value < 60", "60:50"},
		{minutes, "SELECT count(*) FROM n GROUP BY value", "120:1 60:1 60:2"},
		{minutes, "SELECT DISTINCT value FROM n", "120:63 60:10 60:20"},
		{minutes, "SELECT value FROM n ORDER BY value LIMIT 1", "120:63 60:10"},
		{minutes, "SELECT 1 FROM n UNION SELECT 1 FROM m", "120:1 60:1"},
		{minutes, "SELECT max(c) FROM (SELECT count(*) AS c FROM n GROUP BY value)", "120:1 60:2"},
		{minutes, "SELECT n.value + m.value FROM n, m", "120:133 60:11 60:21 60:21"},
		{minutes, "SELECT count(*) FROM n LEFT JOIN m ON n.value = m.value + 9", "120:1 60:3"},
		{minutes, "SELECT sum(value * f) FROM n JOIN (VALUES (20, 2), (63, 3)) AS v(k, f) ON value = k", "120:189 60:80"},
		{minutes, "SELECT sum(x) FROM n, UNNEST(ARRAY[value, 1]) AS u(x)", "120:64 60:53"},
		{minutes, "SELECT x FROM n(value > 20), UNNEST(ARRAY[value, 1]) AS u(x)", "120:1 120:63"},
		{minutes, "SELECT coalesce(previous(1, value), -1) FROM n", "120:-1 60:-1 60:10 60:20"},
		{minutes, "INSERT INTO big SELECT value FROM n WHERE value > 10; SELECT count(*) FROM big", "120:1 60:2"},
		{minutes, "SELECT sum(value) FROM (SELECT value FROM n UNION ALL SELECT value FROM m)", "120:133 60:51"},
		{minutes, "SELECT count(*) FROM n GROUP BY value HAVING count(*) > 1", "60:2"},
		{minutes, "SELECT count(*) FROM n, m, n AS again", "120:1 60:9"},
		{minutes, best, "120:63 60:20"},
		{minutes, table + best, "120:63 60:20"},
		{minutes, "SELECT RANK() OVER (ORDER BY value) FROM n", "120:1 60:1 60:2 60:2"},
		{minutes, "SELECT sum(value) OVER (PARTITION BY value % 2) FROM n", "120:63 60:50 60:50 60:50"},
		{minutes, "SELECT value + RANK() OVER (ORDER BY count(*) DESC) FROM n GROUP BY value", "120:64 60:12 60:21"},
		{minutes, "SELECT count(*) OVER () + ROW_NUMBER() OVER (ORDER BY value) FROM n", "120:2 60:4 60:5 60:6"},
		{hops, best, "120:63 180:63 60:20"},
		{window.NewSessions(15 * time.Second), best, "49:20 92:63"},
		{window.NewSessions(15 * time.Second), "SELECT count(*) OVER () FROM n", "49:3 49:3 49:3 92:1"},
		{minutes, "SELECT sum(value) FROM n[RANGE 1 HOUR BATCH]", "global:113"},
		{minutes, table + "SELECT sum(value) FROM n", "120:63 60:50"},
		{minutes, table + "SELECT value FROM n ORDER BY value LIMIT 1", "120:63 60:10"},
		{minutes, table + "SELECT max(n.value + m.value) FROM n JOIN m ON n.value <> m.value", "120:133 60:21"},
		{window.NewFixedWindows(24 * time.Hour), "SET timezone = 'Asia/Tokyo'; SELECT tolong(window_start()) FROM n GROUP BY 1", "86400:0"},
		{hops, "SELECT value FROM n WHERE value <> 20", "120:10 120:63 180:63 60:10"},
		{hops, "SELECT sum(value) FROM n", "120:113 180:63 60:50"},
		{hops, "SELECT max(c) FROM (SELECT count(*) AS c FROM n GROUP BY value)", "120:2 180:1 60:2"},
		{hops, "SELECT count(*) FROM n, m", "120:8 180:1 60:3"},
		{window.NewSessions(15 * time.Second), "SELECT sum(value) FROM n", "49:50 92:63"},
	} {
		got, _, err := windowedResults(t, func(s beam.Scope) (beam.PCollection, error) {
			bind := func(name string, numbers ...int64) sdk.Option {
				return sdk.Bounded(name, beam.WindowInto(s, c.windows, beam.ParDo(s, stampSeconds, beam.CreateList(s, numbers))))
			}
			return sdk.Query[int64](s, c.query, bind("n", 10, 20, 20, 63), bind("m", 1, 70), sdk.Warnings(new([]cql.Diagnostic)))
		})
		if err != nil || got != c.want {
			t.Errorf("%v, %s: got %s, %v; want %s", c.windows, c.query, got, err, c.want)
		}
	}
}

func TestAFilterBetweenBeamsWindowsAndItsSum(t *testing.T) {
	got, _, err := windowedResults(t, func(s beam.Scope) (beam.PCollection, error) {
		// The row of second 59 is stamped 61, so Beam has put it in the second minute.
		rows := beam.ParDo(s, stampTwoSecondsLater, beam.Create(s, hourly{at(1), 30}, hourly{at(59), 1}, hourly{at(70), 2}, hourly{at(2), -1}))
		rows = beam.WindowInto(s, window.NewFixedWindows(time.Minute), rows)
		kept, err := sdk.Query[int64](s, "SELECT n FROM s WHERE n > 0", sdk.Bounded("s", rows))
		if err != nil {
			return kept, err
		}
		return stats.Sum(s, kept), nil
	})
	if want := "120:3 60:30"; err != nil || got != want {
		t.Errorf("got %s, %v; want %s", got, err, want)
	}
}

func TestInputsInDifferentWindowsCannotMeet(t *testing.T) {
	_, s := beam.NewPipelineWithRoot()
	bind := func(name string, windows *window.Fn) sdk.Option {
		return sdk.Bounded(name, beam.WindowInto(s, windows, beam.Create(s, int64(1))))
	}
	inputs := []sdk.Option{
		bind("minutes", window.NewFixedWindows(time.Minute)), bind("hours", window.NewFixedWindows(time.Hour)),
		bind("visits", window.NewSessions(time.Minute)),
	}
	for query, want := range map[string]string{
		"SELECT count(*) FROM minutes, hours":                                          "different Beam windows",
		"SELECT count(*) FROM (SELECT * FROM minutes UNION ALL SELECT * FROM hours) u": "different Beam windows",
		"SELECT count(*) FROM visits a, visits b":                                      "rows cannot be joined",
	} {
		if _, err := sdk.Query[int64](s, query, inputs...); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s: got %v, want an error with %q", query, err, want)
		}
	}
}

func TestAFilterKeepsItsInputsTrigger(t *testing.T) {
	got, _, err := windowedResults(t, func(s beam.Scope) (beam.PCollection, error) {
		inPairs := beam.Trigger(trigger.Repeat(trigger.AfterCount(2)))
		numbers := beam.WindowInto(s, window.NewGlobalWindows(), liveNumbers(t, s, 1, 2, 3, -4, 5, 6), inPairs, beam.PanesDiscard())
		kept, err := sdk.Query[int64](s, "SELECT value FROM n WHERE value <> 3", sdk.Live("n", numbers))
		if err != nil {
			return kept, err
		}
		return stats.Sum(s, kept), nil
	})
	if want := "global:11 global:3"; err != nil || got != want {
		t.Errorf("got %s, %v; want %s", got, err, want)
	}
}

func TestLiveAggregatesInBeamsWindows(t *testing.T) {
	got, _, err := windowedResults(t, func(s beam.Scope) (beam.PCollection, error) {
		numbers := beam.WindowInto(s, window.NewFixedWindows(time.Minute), liveNumbers(t, s, 10, -15, 20, -62, 63, -200))
		sums, err := sdk.Query[int64](s, "SELECT sum(value) FROM n GROUP BY value", sdk.Live("n", numbers))
		if err != nil {
			return sums, err
		}
		return stats.Sum(s, sums), nil
	})
	if want := "120:63 60:30"; err != nil || got != want {
		t.Errorf("got %s, %v; want %s", got, err, want)
	}
}
