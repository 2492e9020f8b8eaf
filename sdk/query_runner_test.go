package sdk_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/runners/direct" //nolint:staticcheck // Beam's own prism would listen on every interface

	"github.com/beamcql/beamcql/internal/run/job"
	"github.com/beamcql/beamcql/sdk"
)

// configOf returns the configuration of a pipeline's only script.
func configOf(t *testing.T, p *beam.Pipeline) job.Config {
	t.Helper()
	edges, _, err := p.Build()
	for _, edge := range edges {
		if edge.DoFn == nil {
			continue
		}
		if member, ok := edge.DoFn.Recv.(job.Member); ok {
			return member.Config()
		}
	}
	t.Fatalf("the pipeline has no script: %v", err)
	return job.Config{}
}

func TestAnAppliedScriptDoesNotAssumeOneProcess(t *testing.T) {
	input := quotedLines(20)
	dir := folderWith(t, input)
	t.Chdir(dir)
	p, s := beam.NewPipelineWithRoot()
	if err := sdk.Apply(s, "copy.cql", copyScript); err != nil {
		t.Fatal(err)
	}
	if config := configOf(t, p); !config.Remote() {
		t.Error("its workers are taken to be in this process")
	}
	if _, err := direct.Execute(t.Context(), p); err != nil {
		t.Fatal(err)
	}
	wantOutput(t, dir, input)
}

func TestAnAppliedScriptIsCheckedForItsRunner(t *testing.T) {
	t.Chdir(t.TempDir())
	const follows = "CREATE INPUT STREAM i (n LONG) SOURCE FileInput PROPERTIES (path = '.', follow = true); SELECT n FROM i"
	const want = "workers on a cluster cannot follow files"
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("the job was submitted") }))
	defer server.Close()
	address := server.Listener.Addr().String()
	cluster := sdk.RunOptions{Runner: "flink", Endpoint: address, FlinkREST: address, Workers: "process"}
	p, s := beam.NewPipelineWithRoot()
	if _, err := sdk.Query[int64](s, follows, sdk.RunsOn(cluster)); !strings.Contains(fmt.Sprint(err), want) {
		t.Errorf("with RunsOn: got %v", err)
	}
	if _, err := sdk.Query[int64](s, follows); err != nil {
		t.Fatal(err)
	}
	if _, err := sdk.Run(t.Context(), p, cluster); !strings.Contains(fmt.Sprint(err), want) {
		t.Errorf("without: got %v", err)
	}
}

func TestRunsOnSetsTheShards(t *testing.T) {
	p, s := beam.NewPipelineWithRoot()
	cluster := sdk.RunOptions{Runner: "flink", Endpoint: "flink:8099", Workers: "process", RunnerOptions: map[string]string{"parallelism": "8"}}
	_, err := sdk.Query[int64](s, "SELECT count(*) FROM sales GROUP BY shop", sdk.Bounded("sales", stampedSales(s)), sdk.RunsOn(cluster))
	if err != nil {
		t.Fatal(err)
	}
	if config := configOf(t, p); config.Shards != 32 || !config.Remote() {
		t.Errorf("got %d shards, remote %v; want four for each task", config.Shards, config.Remote())
	}
}
