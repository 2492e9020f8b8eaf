// Package remote gives tests a worker that is another process: the test binary, run again as Beam's external worker pool.
// It shares files with the test, but no memory. So a job's printed rows and its counts do not come back.
package remote

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"log"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/runners/universal/extworker"

	"github.com/beamcql/beamcql/internal/run/job"
)

const roleVariable = "BEAMCQL_TEST_WORKER"

// Role is what a worker knows.
type Role string

// The roles.
const (
	Equipped Role = "equipped" // it has registered what the test has
	Bare     Role = "bare"     // it has registered nothing
)

// Main is for TestMain, before m.Run. It calls register, except in a Bare worker. In a worker it does not return.
func Main(register func()) {
	role := Role(os.Getenv(roleVariable))
	if role != Bare {
		register()
	}
	if role == "" {
		return
	}
	beam.Init()
	pool, err := extworker.StartLoopback(context.Background(), 0)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(pool.EnvironmentConfig(context.Background()))
	_, _ = io.Copy(io.Discard, os.Stdin) // it ends when the test does, however that ends
	os.Exit(0)
}

// Start returns a tuning with which package sdk runs its jobs, on prism, in a new worker that lasts as long as the test.
// env is added to the worker's environment.
func Start(t *testing.T, role Role, env ...string) job.Tuning {
	t.Helper()
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatalf("starting a worker: %v", err)
		}
	}
	binary, err := os.Executable()
	must(err)
	worker := exec.Command(binary, "-test.run=^$")
	worker.Env, worker.Dir = append(append(os.Environ(), env...), roleVariable+"="+string(role)), t.TempDir()
	var messages strings.Builder
	worker.Stderr = &messages
	stdin, err := worker.StdinPipe()
	must(err)
	stdout, err := worker.StdoutPipe()
	must(err)
	must(worker.Start())
	t.Cleanup(func() {
		_ = stdin.Close() // Wait reports what matters
		if err := worker.Wait(); err != nil {
			t.Errorf("the worker ended with %v:\n%s", err, &messages)
		}
	})
	printed := bufio.NewReader(stdout)
	address, err := printed.ReadString('\n')
	must(err)
	go io.Copy(io.Discard, printed) //nolint:errcheck // it ends when Wait closes the pipe
	return job.Tuning{Pool: strings.TrimSpace(address)}
}
