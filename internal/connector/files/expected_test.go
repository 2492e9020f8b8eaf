package files

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"

	"github.com/beamcql/beamcql/internal/connector"
	"github.com/beamcql/beamcql/internal/connector/live"
	"github.com/beamcql/beamcql/internal/connector/live/livetest"
	"github.com/beamcql/beamcql/internal/data/block"
	"github.com/beamcql/beamcql/internal/expr/eval"
	"github.com/beamcql/beamcql/internal/format/csv"
	"github.com/beamcql/beamcql/internal/operator/kernel"
	"github.com/beamcql/beamcql/internal/plan"
)

// timedFolder follows a folder, and gives each row the time in its column n.
type timedFolder struct{ Source }

func (*timedFolder) Open(ctx context.Context, s live.Spec) (live.Source, error) {
	source, err := openFollowed(ctx, s)
	return timedFollower{source.(*follower)}, err
}

type timedFollower struct{ *follower }

func (f timedFollower) Poll(ctx context.Context, wait time.Duration, paused map[int]bool) ([]live.Batch, error) {
	batches, err := f.follower.Poll(ctx, wait, paused)
	for _, batch := range batches {
		batch.Rows.Time = append([]int64(nil), batch.Rows.Columns[1].Ints...)
	}
	live.Sleep(ctx, time.Millisecond) // the fake clock moves only in a sleep
	return batches, err
}

// rowCounts is a kernel.Output.
type rowCounts struct{ all, late int }

func (*rowCounts) Err() error         { return nil }
func (*rowCounts) Fault(kernel.Fault) {}
func (c *rowCounts) Rows(b *block.Block) {
	for row := range b.Len() {
		c.all++
		if b.IsLate(row) {
			c.late++
		}
	}
}

// dateByFakeClock gives the files that have just been written the fake clock's time in place of the system's.
func dateByFakeClock(t *testing.T, folder string) {
	entries, err := os.ReadDir(folder)
	check(t, err)
	for _, entry := range entries {
		info, err := entry.Info()
		check(t, err)
		if info.ModTime().After(time.Now()) {
			check(t, os.Chtimes(filepath.Join(folder, entry.Name()), time.Now(), time.Now()))
		}
	}
}

// Each writer has a row every 5 s from its start, dated by the clock. Times are in seconds.
func TestAFollowerWaitsForTheFilesThatOtherJobsAreRolling(t *testing.T) {
	for name, c := range map[string]struct {
		starts    []int64
		roll      int64
		deadSpool bool
		// closes is when the watermark must first move, and reaches where it must be after two rolls and 40 s.
		closes, reaches int64
	}{
		"one writer":                {starts: []int64{0}, roll: 60, closes: 60, reaches: 50},
		"two writers":               {starts: []int64{0, 25}, roll: 60, closes: 85, reaches: 50},
		"two that roll seldom":      {starts: []int64{0, 25}, roll: 200, closes: 225, reaches: 390},
		"one, and one that is dead": {starts: []int64{0}, roll: 60, deadSpool: true, closes: 120, reaches: 50},
	} {
		synctest.Test(t, func(t *testing.T) {
			dir, began := t.TempDir(), time.Now()
			folder := filepath.Join(dir, "out")
			var rollers []*Roller
			for range c.starts {
				rollers = append(rollers, newRoller(t, dir, Settings{Path: "out", RollMillis: 1000*c.roll - 1}))
			}
			if c.deadSpool {
				check(t, os.WriteFile(filepath.Join(folder, "."+partName(began, "dead", "out", ".csv")+spoolSuffix), nil, 0o666))
			}
			s := livetest.TextSpec(csv.Name)
			s.Dir, s.Time, s.Found = dir, &plan.Expr{CEL: eval.RowTime}, func(string) {}
			s.Source = connector.Source{Config: &timedFolder{Source{Path: "out", Follow: true}}, EventDelay: 5000, EventIdle: 30_000}
			r, err := live.NewReader(t.Context(), s, live.Rules{Timed: true}, kernel.Context{Settings: plan.Settings{Zone: "UTC"}}, nil, block.NoTime)
			check(t, err)
			defer r.Close()

			var rows rowCounts
			closes := int64(-1)
			for second := int64(0); second <= 2*c.roll+40; second += 5 {
				time.Sleep(time.Until(began.Add(time.Duration(second) * time.Second)))
				synctest.Wait()
				for i, start := range c.starts {
					if second >= start {
						writeLines(t, rollers[i], fmt.Sprint(1000*second))
					}
				}
				dateByFakeClock(t, folder)
				for range 2 {
					_, err := r.Read(t.Context(), live.NoPeers, &rows)
					check(t, err)
				}
				if closes < 0 && r.Watermark() != block.NoTime {
					closes = second
				}
			}
			if rows.all != len(c.starts)*int(2*c.roll/5) || rows.late > 0 || closes != c.closes || r.Watermark() < 1000*c.reaches {
				t.Errorf("%s: %d of %d rows are late; the watermark moves after %d s, and reaches %d",
					name, rows.late, rows.all, closes, r.Watermark())
			}
		})
	}
}
