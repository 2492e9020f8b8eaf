package sdk

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"strings"

	"github.com/beamcql/beamcql/internal/connector"
	"github.com/beamcql/beamcql/internal/connector/files"
	"github.com/beamcql/beamcql/internal/connector/rdb"
	"github.com/beamcql/beamcql/internal/plan"
	"github.com/beamcql/beamcql/internal/run/launch"
)

// checkRunner returns an error if the runner cannot run one of a script's applications. It is called before any of them
// starts.
func checkRunner(ctx context.Context, steps []plan.Step, options RunOptions) (faults error) {
	for _, step := range steps {
		if step.Plan == nil || step.Explain {
			continue
		}
		launching := options.launching(ctx, step.Plan)
		if err := launching.Check(); err != nil {
			return err
		}
		if !launching.Remote() {
			continue
		}
		for _, op := range step.Plan.Operators {
			faults = errors.Join(faults, at(op, checkElsewhere(op, options)))
		}
		if owner, found := step.Plan.PlainSecret(); found {
			faults = errors.Join(faults, fmt.Errorf("the password of %s is written in the script, and does not leave this process\n"+
				"  hint: give it as ${env:NAME}, and set that variable here and for the workers", owner))
		}
	}
	return faults
}

// checkInputsElsewhere says which inputs of a plan no cluster's workers can read, unless it is translated for that cluster.
func checkInputsElsewhere(p *plan.Plan) (faults error) {
	for _, op := range p.Operators {
		if _, isInput := op.Body.(*plan.Input); isInput {
			faults = errors.Join(faults, at(op, checkElsewhere(op, RunOptions{SharedFiles: true})))
		}
	}
	if faults != nil {
		return fmt.Errorf("%w\n  hint: to translate a query for a runner such as Dataflow, give it sdk.RunsOn", faults)
	}
	return nil
}

// checkElsewhere returns an error if an operator needs this process or this machine, which remote workers lack.
func checkElsewhere(op *plan.Operator, options RunOptions) error {
	orLoopback := "; or run with --workers loopback"
	if options.Runner == launch.Dataflow {
		orLoopback = ""
	}
	switch body := op.Body.(type) {
	case *plan.Input:
		switch source := body.Source; {
		case source.Path == files.Standard:
			return errors.New("workers on a cluster cannot read standard input\n  hint: put the rows in a gs:// or s3:// file, or a topic" + orLoopback)
		case source.Follow:
			return errors.New("workers on a cluster cannot follow files, since a restarted one would read them all again\n  hint: put the rows in a topic" + orLoopback)
		case source.Name == connector.PubSubInput && options.Runner != launch.Dataflow:
			return errors.New("workers on this cluster cannot read Pub/Sub, whose acknowledgements its checkpoints would not cover\n  hint: use --runner dataflow" + orLoopback)
		default:
			return cmp.Or(options.checkPath(source.Path), options.checkServers(source.Kafka, source.TCP))
		}
	case *plan.Lookup:
		return cmp.Or(options.checkPath(body.Source.Path), options.checkDatabase(body.Source.Database))
	case *plan.Output:
		if body.Sink.Path == files.Standard {
			return errors.New("workers on a cluster cannot print here\n  hint: insert into an output stream with a gs:// or s3:// path, a topic or a table" + orLoopback)
		}
		return cmp.Or(options.checkPath(body.Sink.Path), options.checkDatabase(body.Sink.Database), options.checkServers(body.Sink.Kafka, body.Sink.TCP))
	}
	return nil
}

const sharedHint = "if the workers have it at the same path, add --shared-files"

func (o RunOptions) checkPath(path string) error {
	if path == "" || files.IsRemote(path) || o.SharedFiles {
		return nil
	}
	return fmt.Errorf("%s is a path of this machine, and the workers are on a cluster\n  hint: use a gs:// or s3:// URL; or, %s", path, sharedHint)
}

func (o RunOptions) checkDatabase(database connector.Database) error {
	if rdb.File(database, o.Dir) == "" || o.SharedFiles {
		return nil
	}
	return errors.New("a SQLite database is a file of this machine, and the workers are on a cluster\n  hint: use a database server; or, " + sharedHint)
}

// checkServers returns an error if remote workers could not connect to a server. A loopback address is refused only on
// Dataflow, since any other cluster may run on this machine.
func (o RunOptions) checkServers(kafka connector.Kafka, tcp connector.TCP) error {
	if file := cmp.Or(kafka.CA, kafka.Certificate); file != "" && !o.SharedFiles {
		return fmt.Errorf("%s is a file of this machine, and the workers are on a cluster\n  hint: put it on their machines or in their image; %s", file, sharedHint)
	}
	for address := range strings.SplitSeq(cmp.Or(kafka.Brokers, tcp.Address()), ",") {
		host, _, _ := net.SplitHostPort(strings.TrimSpace(address)) // the analyzer has checked it
		if o.Runner == launch.Dataflow && (strings.EqualFold(host, "localhost") || net.ParseIP(host).IsLoopback()) {
			return fmt.Errorf("%s would be each worker's own machine\n  hint: give an address that Dataflow's network can reach", strings.TrimSpace(address))
		}
	}
	return nil
}
