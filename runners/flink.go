package runners

import (
	"cmp"
	"context"
	"fmt"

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

// defaults leaves checkpoints off. Flink can take them only while a job's impulses stay open, and
// such a job never ends. With the impulses closed, Flink resumes a source at once whatever delay
// it asks for, so a source must do its waiting inside ProcessElement.
func (flinkService) defaults(o launch.Options) map[string]string {
	// Retries would hide a failure, and keep a stopped job calling for workers that are gone.
	options := map[string]string{"number_of_execution_retries": "0"}
	if o.Live {
		options["streaming"] = "true"
		options["max_bundle_time_mills"] = "50" // sic; watermarks move only between bundles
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
		reason := cmp.Or(status.Convert(err).Message(), "the reason is in its log; check the runner options")
		return fmt.Errorf("the Flink job server at %s refused the job: %w", f.endpoint, rootCause(reason))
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
