// Package launch describes how to run a job and what a run reports. It does not import Beam.
package launch

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"slices"
	"strconv"

	"github.com/beamcql/beamcql/internal/diag"
)

// The names of the runners.
const (
	Prism  = "prism"
	Direct = "direct"
	Flink  = "flink"
)

// Options says where and how a pipeline runs. The zero value runs a bounded job on prism.
type Options struct {
	Runner   string // "" is Prism
	Endpoint string // HOST:PORT of Flink's job server
	JobName  string // what the runner lists the job as
	Live     bool   // the pipeline has unbounded input
	Pool     string // HOST:PORT of a worker pool in another process, whose counters are not reported; "" for workers in this one

	// RunnerOptions sets beam:option:NAME:v1 for each NAME, over the defaults.
	// The exception is "experiments", a comma-separated list that adds to them.
	RunnerOptions map[string]string

	// Progress, if set, is called about four times a second while the job runs, on the goroutine that runs it.
	Progress func([]Counter)
}

// Check reports the first reason why no job can run with these options.
func (o Options) Check() error {
	runner := cmp.Or(o.Runner, Prism)
	runners := []string{Prism, Direct, Flink}
	switch {
	case !slices.Contains(runners, runner):
		return fmt.Errorf("unknown runner %q; %s", runner, diag.Choices(runner, "the runners are", runners))
	case runner == Direct && o.Live:
		return errors.New("the direct runner cannot run a live job; use --runner prism")
	case runner == Flink:
		return checkEndpoint(o.Endpoint)
	case o.Endpoint != "":
		return fmt.Errorf("the %s runner runs in this process and takes no endpoint; add --runner flink or drop --endpoint", runner)
	}
	return nil
}

func checkEndpoint(endpoint string) error {
	if endpoint == "" {
		return errors.New("the flink runner needs --endpoint HOST:PORT, the address of Beam's Flink job server")
	}
	host, port, splitErr := net.SplitHostPort(endpoint)
	number, portErr := strconv.ParseUint(port, 10, 16)
	if splitErr != nil || portErr != nil || host == "" || number == 0 {
		return fmt.Errorf("endpoint %q is not of the form HOST:PORT, such as localhost:8099", endpoint)
	}
	return nil
}
