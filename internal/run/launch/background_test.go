package launch

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/beamcql/beamcql/internal/plan"
)

type switchedInputs struct{ paused bool }

func (s *switchedInputs) Pause()       { s.paused = true }
func (s *switchedInputs) Resume()      { s.paused = false }
func (s *switchedInputs) Paused() bool { return s.paused }

func untilStopped(ctx context.Context) error {
	<-ctx.Done()
	return fmt.Errorf("the job was stopped: %w", ctx.Err())
}

func states(t *testing.T, b *Background) string {
	apps, _ := b.List(t.Context())
	var all []string
	for _, app := range apps {
		all = append(all, strings.TrimSpace(app.Name+" "+app.State+" "+app.Failure))
	}
	return strings.Join(all, ", ")
}

func TestBackground(t *testing.T) {
	ctx, b := t.Context(), &Background{}
	b.Start(ctx, "live", &switchedInputs{}, untilStopped)
	b.Start(ctx, "bounded", nil, untilStopped)
	for _, step := range []struct {
		verb              plan.Verb
		name, fault, want string
	}{
		{plan.Pause, "LIVE", "", "live paused, bounded running"},
		{plan.Pause, "bounded", "no live input", "live paused, bounded running"},
		{plan.Resume, "live", "", "live running, bounded running"},
		{plan.Rebalance, "live", "SUBMIT APPLICATION FORCE", "live running, bounded running"},
		{plan.Drop, "bounded", "", "live running, bounded stopped"},
		{plan.Drop, "bounded", "its state is stopped", "live running, bounded stopped"},
		{plan.Pause, "live", "", "live paused, bounded stopped"},
	} {
		err := Control(ctx, b, &plan.Control{Verb: step.verb, Name: step.name}, nil)
		if got := states(t, b); got != step.want || (err == nil) != (step.fault == "") || err != nil && !strings.Contains(err.Error(), step.fault) {
			t.Fatalf("%s %s: %v, and then %s", step.verb, step.name, err, got)
		}
	}
	var notice string
	b.StopPaused(func(text string) { notice = text })
	if err := b.StopAll(); err != nil || !strings.HasPrefix(notice, "application live is stopped") || len(b.Running()) > 0 {
		t.Error(err, notice, states(t, b))
	}
}

func TestAFailureWhileStoppingIsReported(t *testing.T) {
	b := &Background{}
	for name, err := range map[string]error{"a": errors.New("the disk is full"), "b": errors.Join(ErrNotStopped, context.Canceled)} {
		task := b.Start(t.Context(), name, nil, func(ctx context.Context) error { <-ctx.Done(); return err })
		if got := task.Stop(t.Context()); !errors.Is(got, err) || !strings.Contains(states(t, b), name+" failed "+err.Error()) {
			t.Error(got, states(t, b))
		}
	}
}

func TestOldApplicationsAreForgotten(t *testing.T) {
	b := &Background{}
	b.Start(t.Context(), "first", nil, untilStopped)
	for range 2 * endedListed {
		<-b.Start(t.Context(), "brief", nil, func(context.Context) error { return nil }).Done()
	}
	if apps, _ := b.List(t.Context()); len(apps) != endedListed+2 || apps[0].Name != "first" || apps[1].State != "finished" {
		t.Error(len(apps), apps[:2])
	}
}
