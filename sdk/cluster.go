package sdk

import (
	"context"
	"os"
	"slices"

	"github.com/beamcql/beamcql/internal/connector/files"
	"github.com/beamcql/beamcql/internal/plan"
	"github.com/beamcql/beamcql/internal/run/job"
	"github.com/beamcql/beamcql/internal/run/launch"
	"github.com/beamcql/beamcql/runners"
)

// ServeWorker makes a program its own worker on a cluster. Call it at the start of main, after registering extensions and before
// reading flags. It returns at once, unless a runner has started the program as a worker: then it does that work, and exits.
func ServeWorker() { runners.ServeWorker(os.Args[1:]) }

// runner returns the options that are the same for every job.
func (o RunOptions) runner() launch.Options {
	return launch.Options{
		Runner: o.Runner, Endpoint: o.Endpoint, RunnerOptions: o.RunnerOptions, FlinkREST: o.FlinkREST, Workers: o.Workers, Detach: o.Detach,
	}
}

// cluster returns what the translation must know of the runner.
func (o RunOptions) cluster() job.Cluster {
	if !o.runner().OnCluster() {
		return job.Cluster{}
	}
	return job.Cluster{Runner: o.Runner, Parallelism: o.runner().Parallelism(), PubSubTime: o.RunnerOptions[launch.PubSubTimeOption]}
}

// endless reports whether a job is to run until it is stopped. An input that may end keeps a job from that only if its workers are here.
func endless(p *plan.Plan, o launch.Options) bool {
	return slices.ContainsFunc(p.Operators, func(op *plan.Operator) bool {
		input, ok := op.Body.(*plan.Input)
		if !ok || !input.Source.Live() || input.Source.Random.Total > 0 || input.Source.Path == files.Standard {
			return false
		}
		mayEnd := input.Source.Elements() || input.Source.TCP.Server != ""
		return !mayEnd || o.Remote()
	})
}

// makeRoom frees or refuses an application's name. Only a bounded script without SUBMIT, which is waited for,
// may share the name of its file with other jobs on a cluster. local may be nil.
func makeRoom(ctx context.Context, step plan.Step, o launch.Options, local *launch.Background) error {
	if local != nil && !o.OnCluster() {
		return launch.MakeRoom(ctx, local, o.Name(), step.Submission)
	}
	if !o.OnCluster() || step.Submission == nil && !o.Endless && !o.Detach {
		return nil
	}
	apps, err := runners.Applications(ctx, o)
	if err != nil {
		return err
	}
	return launch.MakeRoom(ctx, apps, runners.ListedName(o, o.Name()), step.Submission)
}
