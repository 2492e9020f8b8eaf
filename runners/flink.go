package runners

import (
	"context"
	"fmt"
	"strconv"

	jobpb "github.com/apache/beam/sdks/v2/go/pkg/beam/model/jobmanagement_v1"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/beamcql/beamcql/internal/launch"
	"github.com/beamcql/beamcql/runners/internal/worker"
)

// flinkService is Beam's Flink job server.
type flinkService struct {
	endpoint string
}

func (flinkService) defaults(o launch.Options) map[string]string {
	options := map[string]string{"number_of_execution_retries": "0"}
	if o.Parallelism > 0 {
		options["parallelism"] = strconv.Itoa(o.Parallelism)
	}
	if o.Live {
		options["streaming"] = "true"
		options["max_bundle_time_mills"] = "50"
		options["checkpointing_interval"] = "10000"
		options["shutdown_sources_after_idle_ms"] = "1000"
	}
	return options
}

func (f flinkService) execute(ctx context.Context, job *jobpb.PrepareJobRequest, workers *worker.Pool) error {
	conn, err := dial(f.endpoint)
	if err != nil {
		return f.unreachable(err)
	}
	defer conn.Close()
	client := jobpb.NewJobServiceClient(conn)

	id, err := submit(ctx, client, job)
	if status.Code(err) == codes.Unavailable {
		return f.unreachable(err)
	}
	if err != nil {
		return fmt.Errorf("the Flink job server at %s refused the job: %w", f.endpoint, rootCause(status.Convert(err).Message()))
	}
	report, err := await(ctx, client, id)
	if err != nil {
		return fmt.Errorf("lost the Flink job server at %s: %s", f.endpoint, status.Convert(err).Message())
	}
	if report == "" {
		return nil
	}
	// Flink may name a consequence of the failure, such as a closed channel, in place of the failure.
	if failure := context.Cause(workers.Failed()); failure != nil {
		if _, ok := launch.Marked(failure.Error()); ok {
			report = failure.Error()
		}
	}
	return rootCause(report)
}

func (f flinkService) unreachable(err error) error {
	return fmt.Errorf("no Flink job server answers at %s: %s", f.endpoint, status.Convert(err).Message())
}
