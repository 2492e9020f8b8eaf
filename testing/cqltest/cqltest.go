// Package cqltest tests CQL from "go test": rows in, rows expected, and no broker.
//
//	func TestTotals(t *testing.T) {
//		cqltest.Check(t, script,
//			cqltest.Rows("bids", Bid{noon, "lamp", 30}, Bid{noon, "lamp", 45}),
//			cqltest.Want("totals", Total{"lamp", 75}))
//	}
//
// Rows are Go values, as in package sdk. They take the place of every input's connector, and nothing reaches an output's,
// so the script that runs in production runs here unchanged. Data sources and registered extensions are the real ones.
//
// # Live input
//
// A test with a [Watermark] or an [End] is live. Its steps happen in order, the job does all that it can after each,
// and a [Want] is all that its stream has emitted since the last Want of that stream:
//
//	cqltest.Check(t, script,
//		cqltest.Rows("bids", Bid{noon, "lamp", 30}),
//		cqltest.Watermark(noon.Add(59*time.Second)), cqltest.Want[Total]("totals"),
//		cqltest.Watermark(noon.Add(time.Minute)), cqltest.Want("totals", Total{"lamp", 30}))
//
// That is a real streaming job, with state and timers, on the local runner in this process. No verdict depends on a clock.
//
// # Cases in files
//
// [RunCase] runs a script together with its files, as "beamcql test" does. It compares rows and shows differences as Check does.
package cqltest

import (
	"context"
	"testing"
)

// Check runs a script, and fails the test if the outcome is not what the steps want. Tests may call it in parallel.
func Check(t testing.TB, script string, steps ...Step) {
	t.Helper()
	if err := Run(t.Context(), script, steps...); err != nil {
		t.Error(err)
	}
}

// Run is [Check] without a test. Its error says how the outcome differs from what the steps want.
func Run(ctx context.Context, script string, steps ...Step) error {
	t, err := newTest(steps)
	if err != nil {
		return err
	}
	p, err := t.compile(script)
	if err != nil {
		return t.judgeError(err)
	}
	if err := t.connect(p); err != nil {
		return err
	}
	result, err := t.play(ctx, p)
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case err != nil || t.wantedError != "":
		return t.judgeError(err)
	}
	return t.judge(p, result)
}
