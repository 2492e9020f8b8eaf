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
	spec.Warn = func(text string) { *warnings = append(*warnings, text) }
	r, err := NewReader(t.Context(), spec, Rules{Timed: true}, kernel.Context{Settings: plan.Settings{Zone: "UTC"}}, committed, committed.CommittedWatermark())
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

// Partition 1 pauses, alone or with partition 0, and then sends what it has buffered. Partition 2 is empty.
func TestAPausedProducerLosesNothingInAnyPartition(t *testing.T) {
	for name, c := range map[string]struct {
		bothPause     bool
		pause, longer time.Duration // longer is how much later the buffer of partition 1 comes
	}{
		"one of two":                {false, 45 * time.Second, 0},
		"both, and one for longer":  {true, 45 * time.Second, 15 * time.Second},
		"both, for most of an hour": {true, 50 * time.Minute, 15 * time.Second},
	} {
		synctest.Test(t, func(t *testing.T) {
			x := &topic{times: [][]int64{{10_000}, {10_000}, nil}}
			r, _ := x.openTimed(t, 30_000, nil)
			wait := func(d time.Duration, id int) { // while a partition, unless it is -1, has a row each second
				for range d / time.Second {
					if id >= 0 {
						x.times[id] = append(x.times[id], x.times[id][len(x.times[id])-1]+1000)
					}
					round(t, r)
					time.Sleep(time.Second)
				}
			}
			if c.bothPause {
				wait(c.pause, -1)
			} else {
				wait(c.pause, 0)
			}
			wait(c.longer, 0)
			x.times[1] = append(x.times[1], 11_000)
			if _, late := round(t, r); late != nil {
				t.Errorf("%s: %v are late", name, late)
			}
			wait(producerPatience+time.Second, 0)
			if r.Watermark() < 100_000 {
				t.Errorf("%s: a partition that stays silent holds the watermark at %d", name, r.Watermark())
			}
		})
	}
}

// Each file is a partition. Two writers roll one every minute, 25 s apart.
func TestFilesThatTwoJobsRollLoseNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		x := &topic{}
		r, _ := x.openTimed(t, 30_000, nil)
		for second := int64(60); second < 600; second++ {
			if second%60 == 0 || second%60 == 25 {
				x.times = append(x.times, []int64{1000 * (second - 60), 1000 * (second - 30), 1000*second - 1})
			}
			began := time.Now()
			_, late := round(t, r)
			if late != nil && second > 85 { // nothing can know of the second writer before its first file
				t.Fatalf("after %d s, %v are late", second, late)
			}
			time.Sleep(time.Second - time.Since(began))
		}
		if r.Watermark() < 360_000 {
			t.Errorf("the watermark is still at %d", r.Watermark())
		}
	})
}

func TestAPausedInputHoldsTheOthersBack(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		x := &topic{times: [][]int64{{10_000}}}
		r, _ := x.openTimed(t, 30_000, nil)
		round(t, r)
		time.Sleep(45 * time.Second)
		_, err := r.Read(t.Context(), NoPeers.With(Reading{Watermark: 55_000, Lead: 55_000}), &collected{})
		check(t, err)
		if peers := NoPeers.With(r.Reading()); r.Watermark() != 10_000 || peers.slowest != 10_000 {
			t.Errorf("its watermark is %d, and its peers see %d", r.Watermark(), peers.slowest)
		}
	})
}

// steps returns n times, a second apart.
func steps(from int64, n int) (times []int64) {
	for i := range int64(n) {
		times = append(times, from+1000*i)
	}
	return times
}

func TestWrongDates(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		now := time.Now().UnixMilli()
		far, old := now+3650*day, now-3_600_000
		for name, c := range map[string]struct {
			times     [][]int64
			watermark int64
			warnings  int
		}{
			"one among others":           {[][]int64{{5000, far, 6000}}, 5000, 1},
			"the first":                  {[][]int64{{far, 6000}}, 5000, 1},
			"the last":                   {[][]int64{{5000, far}}, 4000, 1},
			"two alone":                  {[][]int64{steps(far, 2)}, block.NoTime, 1},
			"many before good ones":      {[][]int64{append(steps(far, 5000), 6000)}, 5000, 1},
			"many after good ones":       {[][]int64{append([]int64{5000}, steps(far, 5000)...)}, 4000, 1},
			"a partition of their own":   {[][]int64{{5000}, steps(far, 100)}, block.NoTime, 1},
			"ten minutes ahead":          {[][]int64{{now + 600_000, now}}, now - 1000, 1},
			"the present, in a backlog":  {[][]int64{slices.Concat(steps(old, 100), []int64{now}, steps(old+100_000, 200))}, old + 298_000, 1},
			"a sparse feed":              {[][]int64{{5000, 7_200_000, old}}, old - 1000, 0},
			"a jump that ends a backlog": {[][]int64{append(steps(5000, 300), old)}, old - 1000, 0},
			"a feed in the future":       {[][]int64{{far, far + 3_600_000, far + 7_200_000}}, far + 7_199_000, 0},
		} {
			r, warnings := (&topic{times: c.times}).openTimed(t, 30_000, nil)
			onTime, _ := round(t, r)
			time.Sleep(3 * time.Second)
			round(t, r)
			if len(onTime) != len(slices.Concat(c.times...)) || r.Watermark() != c.watermark || len(*warnings) != c.warnings {
				t.Errorf("%s: %d rows are on time, the watermark is %d, and the warnings are %q", name, len(onTime), r.Watermark(), *warnings)
			}
		}
	})
}

func TestALocalTimeEastOfUTCIsNotInTheFuture(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		local := time.Now().Add(8 * time.Hour).UnixMilli()
		r, warnings := (&topic{times: [][]int64{{local}}}).openTimed(t, 30_000, nil)
		r.spec.WallTime, r.spec.Zone = true, "+08:00"
		round(t, r)
		if r.Watermark() != local-1000 || len(*warnings) > 0 {
			t.Errorf("the watermark is %d, and the warnings are %q", r.Watermark(), *warnings)
		}
	})
}

func TestFutureRowsInOnePartitionSurviveSilence(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		x := &topic{times: [][]int64{{5000}, steps(time.Now().UnixMilli()+3650*day, 100)}}
		r, _ := x.openTimed(t, 30_000, nil)
		round(t, r)
		time.Sleep(time.Hour)
		round(t, r)
		x.times[0] = append(x.times[0], 6000)
		if _, late := round(t, r); late != nil || r.Watermark() != 5000 {
			t.Errorf("%v are late, and the watermark is %d", late, r.Watermark())
		}
	})
}

func TestAProducerWhoseClockRunsAheadStillMovesTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		x := &topic{times: [][]int64{{time.Now().UnixMilli()}}}
		r, _ := x.openTimed(t, 30_000, nil)
		for range 400 {
			x.times[0] = append(x.times[0], time.Now().Add(5*time.Minute).UnixMilli())
			round(t, r)
			time.Sleep(time.Second)
		}
		if behind := time.Now().UnixMilli() - r.Watermark(); behind < 0 || behind > 5000 {
			t.Errorf("the watermark is %d ms behind the clock", behind)
		}
	})
}

// The rows were all that the topic had, so the reader has believed them.
func TestAFutureThatGoodRowsRefuteIsNeverCommitted(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		x := &topic{times: [][]int64{steps(time.Now().UnixMilli()+3650*day, 50)}}
		r, warnings := x.openTimed(t, 30_000, nil)
		round(t, r)
		x.times[0] = append(x.times[0], 5000, 6000)
		round(t, r)
		if r.TakeCommit() != nil || r.FinalCommit() != nil || len(*warnings) == 0 {
			t.Errorf("it has a position to commit, or no warning: %q", *warnings)
		}
		restarted, _ := x.openTimed(t, 30_000, nil)
		if _, late := round(t, restarted); late != nil || restarted.Watermark() != 5000 {
			t.Errorf("after a restart %v are late, and the watermark is %d", late, restarted.Watermark())
		}
	})
}

func TestOnlyAWholeFeedInTheFutureKeepsSuchAPosition(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		far := time.Now().UnixMilli()/1000*1000 + 3650*day
		x := &topic{times: [][]int64{steps(far, provenRun+6)}}
		r, _ := x.openTimed(t, 30_000, nil)
		round(t, r)
		committed := r.TakeCommit().Checkpoint
		if kept, changed := committed.Believable(time.Now()); changed || kept.CommittedWatermark() != far+1000*(provenRun+4) {
			t.Errorf("the feed's own position has become %v", kept)
		}
		poisoned := Checkpoint{0: {CommittedWatermark: far, Resume: 7, Newest: far, Seen: 9}}
		want := Position{CommittedWatermark: block.NoTime, Resume: 7, Newest: block.NoTime, Seen: 9}
		if mended, changed := poisoned.Believable(time.Now()); !changed || mended[0] != want {
			t.Errorf("a position that a wrong row has set has become %v", mended)
		}
	})
}
