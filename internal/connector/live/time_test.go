package live

import (
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/beamcql/beamcql/internal/connector"
	"github.com/beamcql/beamcql/internal/data/block"
	"github.com/beamcql/beamcql/internal/expr/eval"
	"github.com/beamcql/beamcql/internal/operator/kernel"
	"github.com/beamcql/beamcql/internal/plan"
)

const day = 24 * 3_600_000

// openTimed returns a reader whose rows have an event.time, with a delay of one second, and the warnings that it gives.
func (x *topic) openTimed(t *testing.T, idleMillis int64, committed Checkpoint) (r *Reader, warnings *[]string) {
	t.Helper()
	spec, warnings := x.spec(), new([]string)
	spec.Time, spec.Source.EventIdle = &plan.Expr{CEL: eval.RowTime}, idleMillis
	spec.Notice = func(string) {}
	spec.Warn = func(text string) { *warnings = append(*warnings, text) }
	r, err := NewReader(t.Context(), spec, Rules{Timed: true}, kernel.Context{Settings: plan.Settings{Zone: "UTC"}}, committed, committed.Floor())
	check(t, err)
	return r, warnings
}

func TestSilence(t *testing.T) {
	for name, c := range map[string]struct {
		idle, least, most int64 // event.idle, and bounds on the watermark
		heldBy            string
		late              int
	}{
		"by default time stops at the newest row": {30_000, 10_000, 10_000, "a later row", 0},
		"with event.idle it follows the clock":    {20_000, 54_000, 55_000, "", 2},
		"no partition is ever idle":               {connector.NeverIdle, 9000, 9000, "partition 0", 0},
	} {
		synctest.Test(t, func(t *testing.T) {
			x := &topic{times: [][]int64{{9000, 10_000}}}
			r, _ := x.openTimed(t, c.idle, nil)
			round(t, r)
			time.Sleep(45 * time.Second)
			round(t, r)
			if got := r.Watermark(); got < c.least || got > c.most || r.Reading().HeldBy != c.heldBy {
				t.Errorf("%s: the watermark is %d, held by %q", name, got, r.Reading().HeldBy)
			}
			x.times[0] = append(x.times[0], 10_000, 11_000) // what the producer had buffered
			if _, late := round(t, r); len(late) != c.late {
				t.Errorf("%s: %v are late", name, late)
			}
		})
	}
}

func TestAPausedProducerLosesNothingInAnyPartition(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		x := &topic{times: [][]int64{{10_000}, {10_000}, nil}}
		r, _ := x.openTimed(t, 30_000, nil)
		round(t, r)
		time.Sleep(45 * time.Second)
		round(t, r)
		for id := range 2 {
			x.times[id] = append(x.times[id], 11_000, 55_000)
			if _, late := round(t, r); late != nil {
				t.Errorf("in partition %d, %v are late", id, late)
			}
			time.Sleep(time.Second)
		}
		time.Sleep(grace)
		round(t, r)
		if r.Watermark() != 54_000 {
			t.Errorf("the empty partition holds the watermark at %d", r.Watermark())
		}
	})
}

func TestOutliers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		now := time.Now().UnixMilli()
		far := now + 3650*day
		for name, c := range map[string]struct {
			times     []int64
			watermark int64
			warnings  int
		}{
			"one among others":        {[]int64{5000, far, 6000}, 5000, 1},
			"the first":               {[]int64{far, 6000}, 5000, 1},
			"the last":                {[]int64{5000, far}, 4000, 1},
			"a burst":                 {slices.Concat([]int64{5000}, slices.Repeat([]int64{far}, 50), []int64{6000}), 5000, 1},
			"a wrong time zone":       {[]int64{now - 1000, now + 3_600_000, now}, now - 1000, 1},
			"a jump within the past":  {[]int64{5000, now}, now - 1000, 0},
			"a feed in the future":    {[]int64{far, far + 3_600_000, far + 7_200_000}, far + 7_199_000, 0},
			"one in such a feed":      {[]int64{far, far + 1000, far + 365*day, far + 2000}, far + 1000, 1},
			"a feed that moves there": {slices.Concat([]int64{5000}, slices.Repeat([]int64{far}, longRun)), far - 1000, 1},
		} {
			r, warnings := (&topic{times: [][]int64{c.times}}).openTimed(t, 30_000, nil)
			onTime, _ := round(t, r)
			if !slices.Equal(onTime, c.times) || r.Watermark() != c.watermark || len(*warnings) != c.warnings {
				t.Errorf("%s: %d rows are on time, the watermark is %d, and the warnings are %q", name, len(onTime), r.Watermark(), *warnings)
			}
		}
	})
}

func TestOnlyAWholeFeedInTheFutureKeepsSuchAPosition(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		far := time.Now().UnixMilli()/1000*1000 + 3650*day
		x := &topic{times: [][]int64{{far, far + 1000, far + 5000}}, batch: func() int { return 1 }}
		r, _ := x.openTimed(t, 30_000, nil)
		for r.Reading().Lag > 0 {
			round(t, r)
		}
		committed := r.TakeMark().Checkpoint
		if kept, changed := committed.Believable(time.Now()); changed || kept.Floor() != far+4000 {
			t.Errorf("the feed's own position has become %v", kept)
		}
		poisoned := Checkpoint{0: {Floor: far, Resume: 7, Newest: far, Seen: 9}}
		want := Position{Floor: block.NoTime, Resume: 7, Newest: block.NoTime, Seen: 9}
		if mended, changed := poisoned.Believable(time.Now()); !changed || mended[0] != want {
			t.Errorf("a position that a wrong row has set has become %v", mended)
		}
	})
}
