package launch

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/beamcql/beamcql/internal/plan"
)

// recorder lists three jobs, and writes down what is done to them.
type recorder struct{ strings.Builder }

func (r *recorder) List(context.Context) ([]Application, error) {
	return []Application{
		{Name: "Orders", ID: "2", State: "running", Started: time.Unix(60, 0)},
		{Name: "orders", ID: "1", State: "failed", Started: time.Unix(0, 0), Ended: true},
		{Name: "clicks", State: "finished", Ended: true},
	}, nil
}

func (r *recorder) note(what string, app Application) error {
	_, err := fmt.Fprint(r, what, " ", app.ID)
	return err
}

func (r *recorder) Drop(_ context.Context, app Application) error   { return r.note("drop", app) }
func (r *recorder) Pause(_ context.Context, app Application) error  { return r.note("pause", app) }
func (r *recorder) Resume(_ context.Context, app Application) error { return r.note("resume", app) }

func (r *recorder) Rebalance(_ context.Context, app Application, workers int) error {
	return r.note(fmt.Sprint("rebalance to ", workers), app)
}

func (r *recorder) outcome(err error) string {
	if err != nil {
		return r.String() + err.Error()
	}
	return r.String()
}

func TestControl(t *testing.T) {
	for want, c := range map[string]plan.Control{
		"drop 2":           {Verb: plan.Drop, Name: "ORDERS"},
		"pause 2":          {Verb: plan.Pause, Name: "orders"},
		"resume 2":         {Verb: plan.Resume, Name: "orders"},
		"rebalance to 3 2": {Verb: plan.Rebalance, Name: "orders", Workers: 3},
		"":                 {Verb: plan.Drop, Name: "clicks", IfExists: true},
		"q:1: application clicks is not running: its state is finished": {Verb: plan.Drop, Name: "clicks"},
		`q:1: no application order is running; did you mean "Orders"?`:  {Verb: plan.Pause, Name: "order"},
		"name  state  started  id\n":                                    {Verb: plan.Show, Name: "o.d"},
		"name    state     started  id\nclicks  finished  -        -\n": {Verb: plan.Show, Name: "L*K%"},
		"name    state    started               id\norders  failed   1970-01-01 00:00:00Z  1\nOrders  running  1970-01-01 00:01:00Z  2\n": {
			Verb: plan.Show, Name: "rder",
		},
	} {
		c.Statement = "q:1"
		var r recorder
		if got := r.outcome(Control(t.Context(), &r, &c, &r)); got != want {
			t.Errorf("%+v gave %q, want %q", c, got, want)
		}
	}
}

func TestMakeRoom(t *testing.T) {
	for _, test := range []struct {
		name string
		by   *plan.Submission
		want string
	}{
		{"clicks", nil, ""},
		{"clicks", &plan.Submission{Force: true}, ""},
		{"orders", &plan.Submission{Force: true}, "drop 2"},
		{"orders", &plan.Submission{Statement: "q:1"}, "q:1: application orders is running already"},
		{"orders", nil, "application orders is running already"},
	} {
		var r recorder
		if got, _, _ := strings.Cut(r.outcome(MakeRoom(t.Context(), &r, test.name, test.by)), "\n"); got != test.want {
			t.Errorf("%s by %+v gave %q, want %q", test.name, test.by, got, test.want)
		}
	}
}
