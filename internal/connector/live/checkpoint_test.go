package live

import (
	"maps"
	"testing"
	"testing/synctest"
)

// A job that its runner rolls back must find neither its own committed watermark nor its own positions, and the next job must find both.
func TestAJobDoesNotResumeFromItsOwnCommits(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		x := &topic{times: [][]int64{{1000, 2000, 9000, 20_000}, {1000, 21_000}}}
		earlier := Checkpoint{0: {CommittedWatermark: 1500, Resume: 1, Newest: 1000, Seen: 2}}
		r, committed := x.open(t, Rules{Timed: true, Job: "first"}, earlier), Checkpoint{}
		for range 3 {
			round(t, r)
		}
		for id, position := range r.TakeCommit().Checkpoint {
			stored, _, err := ParsePosition(position.String())
			check(t, err)
			committed[id] = stored
		}
		began := Checkpoint{0: earlier[0], 1: {CommittedWatermark: 1500, Newest: At(0).Newest}}
		if got := committed.Before("first"); !maps.Equal(got, began) {
			t.Errorf("the job finds %v, want %v", got, began)
		}
		if next := committed.Before("second"); next.CommittedWatermark() <= 9000 || next[0].Seen != 4 || next[0].Began != nil {
			t.Errorf("the next job finds %v", next)
		}
	})
}
