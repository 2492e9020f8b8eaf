package launch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/beamcql/beamcql/internal/diag"
	"github.com/beamcql/beamcql/internal/plan"
)

// An Application is a job as its runner lists it.
type Application struct {
	Name    string
	ID      string    // the runner's; "" if the name is all that there is
	State   string    // the runner's word, in lower case
	Started time.Time // zero if the runner does not say
	Ended   bool      // it has finished, failed or been stopped
	Failure string    // the latest, after which it may have been restarted; "" if the runner tells of none
	Failed  time.Time // when that was
}

// Applications are the jobs of one runner. The methods that take an Application get one from List that has not ended.
// Where a runner cannot do something, the error says what to do in its place.
type Applications interface {
	List(ctx context.Context) ([]Application, error)
	// Drop returns nil only once the runner itself says that the job has stopped.
	Drop(ctx context.Context, app Application) error
	Pause(ctx context.Context, app Application) error
	Resume(ctx context.Context, app Application) error
	Rebalance(ctx context.Context, app Application, workers int) error
}

// Control carries out a statement, and writes the answer to SHOW to out. Names ignore case.
func Control(ctx context.Context, apps Applications, c *plan.Control, out io.Writer) error {
	if err := control(ctx, apps, c, out); err != nil {
		return fmt.Errorf("%s: %w", c.Statement, err)
	}
	return nil
}

func control(ctx context.Context, apps Applications, c *plan.Control, out io.Writer) error {
	all, err := apps.List(ctx)
	if err != nil {
		return err
	}
	if c.Verb == plan.Show {
		return show(out, all, c.Name)
	}
	found := running(all, c.Name)
	if len(found) == 0 && !c.IfExists {
		return notRunning(all, c.Name)
	}
	for _, app := range found {
		switch c.Verb {
		case plan.Pause:
			err = apps.Pause(ctx, app)
		case plan.Resume:
			err = apps.Resume(ctx, app)
		case plan.Rebalance:
			err = apps.Rebalance(ctx, app, c.Workers)
		default:
			err = apps.Drop(ctx, app)
		}
		if err != nil {
			return fmt.Errorf("application %s: %w", app.Name, err)
		}
	}
	return nil
}

// MakeRoom refuses the name of a running application, or drops that application if the submission, which may be nil, has FORCE.
func MakeRoom(ctx context.Context, apps Applications, name string, s *plan.Submission) (err error) {
	if s != nil {
		defer func() {
			if err != nil {
				err = fmt.Errorf("%s: %w", s.Statement, err)
			}
		}()
	}
	if s != nil && s.Force {
		return control(ctx, apps, &plan.Control{Verb: plan.Drop, Name: name, IfExists: true}, nil)
	}
	all, err := apps.List(ctx)
	return cmp.Or(CheckFree(all, name), err)
}

// CheckFree refuses the name of a running application.
func CheckFree(all []Application, name string) error {
	if len(running(all, name)) > 0 {
		return fmt.Errorf("application %s is running already\n  hint: replace it with SUBMIT APPLICATION FORCE, or choose another name", name)
	}
	return nil
}

func running(all []Application, name string) []Application {
	return slices.DeleteFunc(slices.Clone(all), func(app Application) bool { return app.Ended || !strings.EqualFold(app.Name, name) })
}

func notRunning(all []Application, name string) error {
	var names []string
	for _, app := range slices.Backward(byStart(all)) {
		if strings.EqualFold(app.Name, name) {
			return fmt.Errorf("application %s is not running: its state is %s", app.Name, app.State)
		}
		if !app.Ended {
			names = append(names, app.Name)
		}
	}
	text := "no application " + name + " is running"
	slices.Sort(names)
	if len(names) > 0 {
		text += "; " + diag.Choices(name, "those that run are", slices.Compact(names))
	}
	return errors.New(text)
}

func byStart(all []Application) []Application {
	return slices.SortedStableFunc(slices.Values(all), func(a, b Application) int {
		return cmp.Or(a.Started.Compare(b.Started), cmp.Compare(a.Name, b.Name))
	})
}

const shownTime = "2006-01-02 15:04:05Z"

// show lists the applications in whose names the pattern occurs. In a pattern, * and % stand for any text.
func show(out io.Writer, all []Application, pattern string) error {
	quoted := strings.NewReplacer(`\*`, ".*", "%", ".*").Replace(regexp.QuoteMeta(strings.ToValidUTF8(pattern, "\uFFFD")))
	matcher, err := regexp.Compile("(?is)" + quoted)
	if err != nil {
		return errors.New("the pattern is too long")
	}
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	_, _ = fmt.Fprintln(table, "name\tstate\tstarted\tid") // Flush reports a failure
	var failures strings.Builder
	for _, app := range byStart(all) {
		if !matcher.MatchString(app.Name) {
			continue
		}
		started := "-"
		if !app.Started.IsZero() {
			started = app.Started.UTC().Format(shownTime)
		}
		_, _ = fmt.Fprintf(table, "%s\t%s\t%s\t%s\n", app.Name, app.State, started, cmp.Or(app.ID, "-"))
		if app.Failure != "" {
			fmt.Fprintf(&failures, "%s last failed at %s: %s\n", app.Name, app.Failed.UTC().Format(shownTime), app.Failure)
		}
	}
	if err := table.Flush(); err != nil || failures.Len() == 0 {
		return err
	}
	_, err = io.WriteString(out, "\n"+failures.String())
	return err
}
