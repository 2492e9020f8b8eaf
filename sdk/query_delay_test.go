package sdk_test

import (
	"fmt"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/graph/window"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/register"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/testing/teststream"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/transforms/stats"

	"github.com/beamcql/beamcql/sdk"
)

func init() {
	beam.RegisterType(reflect.TypeFor[hourly]())
	register.Function1x1(rowOfSecond)
	err := sdk.RegisterLiveSource[hourly]("Published", func(s beam.Scope, _ struct{}) (beam.PCollection, error) {
		return published(s, 20, straggler), nil
	})
	if err != nil {
		panic(err)
	}
}

func rowOfSecond(second int64) hourly { return hourly{At: at(second), N: 1} }

// published returns a row for each of so many seconds. Its timestamp, which the watermark follows, is lag seconds later.
func published(s beam.Scope, seconds int64, lag func(second int64) int64) beam.PCollection {
	stream := teststream.NewConfig()
	for now := range 2 * seconds {
		_ = stream.AdvanceWatermark(now * 1000) // it only rises
		for second := range seconds {
			if second+lag(second) == now {
				_ = stream.AddElements(now*1000, second) // they all have one type
			}
		}
	}
	return beam.ParDo(s, rowOfSecond, teststream.Create(s, stream))
}

func steady(int64) int64 { return 2 }

// straggler delays the last row of the first ten seconds by more than the default delay.
func straggler(second int64) int64 {
	if second == 9 {
		return 9
	}
	return 0
}

func lateRows(summary sdk.Summary) (late int64) {
	for _, stream := range summary.Streams {
		late += stream.Late
	}
	return late
}

func TestALiveInputHasADelay(t *testing.T) {
	const sums = "SELECT sum(n) FROM s[RANGE 10s BATCH]"
	const stream = "CREATE INPUT STREAM s (at TIMESTAMP, n LONG) SOURCE "
	const table = "CREATE TABLE s (at TIMESTAMP(3), n BIGINT, WATERMARK FOR at AS at - INTERVAL '10' SECOND) WITH ('connector' = 'datagen');"
	for _, c := range []struct {
		name, query string
		lag         func(int64) int64
		option      sdk.Option
		want        string
		late        int64
	}{
		{name: "within the default", query: sums, lag: steady, want: "19999 10; 9999 10"},
		{name: "all far behind", query: sums, lag: func(int64) int64 { return 15 }, want: "19999 10; 9999 10"},
		{name: "past the default", query: sums, lag: straggler, want: "19999 10; 9999 9", late: 1},
		{name: "option", query: sums, lag: straggler, option: sdk.Delay("S", 10*time.Second), want: "19999 10; 9999 10"},
		{name: "declared", query: stream + "RandomGen PROPERTIES (event.delay = '10s');" + sums, lag: straggler, want: "19999 10; 9999 10"},
		{name: "WATERMARK", query: table + sums, lag: straggler, want: "19999 10; 9999 10"},
		{name: "window still open", query: "SELECT sum(n) FROM s[RANGE 1m BATCH]", lag: straggler, want: "59999 20"},
		{name: "Go source", query: stream + "Published PROPERTIES (event.delay = '10s');" + sums, want: "19999 10; 9999 10"},
	} {
		t.Run(c.name, func(t *testing.T) {
			got, summary, err := results(t, "local", func(s beam.Scope) (beam.PCollection, error) {
				if c.lag == nil {
					return sdk.Query[int64](s, c.query)
				}
				return sdk.Query[int64](s, c.query, sdk.Live("s", published(s, 20, c.lag)), c.option)
			})
			if err != nil || got != c.want || lateRows(summary) != c.late {
				t.Errorf("got %s, %+v, %v; want %s and %d late", got, summary, err, c.want, c.late)
			}
		})
	}
}

func TestTheDelayHoldsTheResultsWatermark(t *testing.T) {
	for _, c := range []struct {
		lag  func(int64) int64
		want string
		late int64
	}{{steady, "10:10 20:10", 0}, {straggler, "10:9 20:10", 1}} {
		got, summary, err := windowedResults(t, func(s beam.Scope) (beam.PCollection, error) {
			kept, err := sdk.Query[int64](s, "SELECT n FROM s WHERE n > 0", sdk.Live("s", published(s, 20, c.lag)))
			if err != nil {
				return kept, err
			}
			return stats.Sum(s, beam.WindowInto(s, window.NewFixedWindows(10*time.Second), kept)), nil
		})
		if err != nil || got != c.want || lateRows(summary) != c.late {
			t.Errorf("got %s, %+v, %v; want %s and %d late", got, summary, err, c.want, c.late)
		}
	}
}

func init() { register.Function1x1(twoSecondsEarlier) }

func twoSecondsEarlier(h hourly) hourly { return hourly{At: h.At.Add(-2 * time.Second), N: h.N} }

// Beam's TestStream does not work on Flink, so the elements come from another query, which stamps them with the clock's time.
func TestTheDelayOnFlink(t *testing.T) {
	const ticks = `CREATE INPUT STREAM r (n INT) SOURCE RandomGen PROPERTIES (eventNumPerPeriod = 10, isSchedule = true, totalNumber = 50);
		SELECT rowtime() AS at, 1 AS n FROM r`
	got, summary, err := results(t, "flink", func(s beam.Scope) (beam.PCollection, error) {
		rows, err := sdk.Query[hourly](s, ticks)
		if err != nil {
			return rows, err
		}
		kept, err := sdk.Query[int64](s, "SELECT n FROM s WHERE n > 0", sdk.Live("s", beam.ParDo(s, twoSecondsEarlier, rows)))
		if err != nil {
			return kept, err
		}
		return stats.Sum(s, beam.WindowInto(s, window.NewFixedWindows(time.Second), kept)), nil
	})
	var total int64
	for line := range strings.SplitSeq(got, "; ") {
		var stamp, sum int64
		_, _ = fmt.Sscan(line, &stamp, &sum) // the total shows a line that is missing
		total += sum
	}
	if err != nil || total != 50 || lateRows(summary) != 0 {
		t.Errorf("got %s, %+v, %v; want sums that add up to 50", got, summary, err)
	}
}
