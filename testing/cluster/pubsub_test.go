package cluster

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"testing"

	"cloud.google.com/go/pubsub/v2/apiv1/pubsubpb"
	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/runtime/graphx"
	pipepb "github.com/apache/beam/sdks/v2/go/pkg/beam/model/pipeline_v1"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/runners/universal/extworker"
	"google.golang.org/protobuf/proto"

	"github.com/beamcql/beamcql/cql"
	"github.com/beamcql/beamcql/sdk"
)

const (
	pubSubRead  = "beam:transform:pubsub_read:v1"
	pubSubWrite = "beam:transform:pubsub_write:v1"
)

const clicksScript = `
	SET on.error = 'skip';
	CREATE INPUT STREAM s (page STRING, id STRING, tags MAP<STRING, STRING>) SERDE JsonSerDe SOURCE PubSubInput
	  PROPERTIES (project = 'shop', subscription = 'clicks', id.column = 'id', attributes.column = 'tags');
	CREATE OUTPUT STREAM o (page STRING, n LONG, id STRING, shop STRING) SERDE CsvSerDe SINK PubSubOutput PROPERTIES (project = 'ads', topic = 'counts');
	INSERT INTO o SELECT page, count(*), max(id), max(tags['shop']) FROM s[RANGE 1 MINUTE BATCH] GROUP BY page;`

// stageClicks returns the pipeline that Dataflow gets for clicksScript, and its transforms for Pub/Sub.
func stageClicks(t *testing.T) (pipeline *pipepb.Pipeline, read, write *pipepb.PTransform) {
	fake, options := useFake(t)
	must(must(sdk.Compile("q.cql", clicksScript, cql.Options{}))(t).Run(t.Context(), options))(t)
	pipeline = fake.take().pipeline
	return pipeline, only(t, pipeline, pubSubRead), only(t, pipeline, pubSubWrite)
}

func only(t *testing.T, p *pipepb.Pipeline, urn string) (found *pipepb.PTransform) {
	for _, transform := range p.GetComponents().GetTransforms() {
		if transform.GetSpec().GetUrn() == urn && found != nil {
			t.Fatal("the pipeline has two of " + urn)
		} else if transform.GetSpec().GetUrn() == urn {
			found = transform
		}
	}
	if found == nil {
		t.Fatal("the pipeline has no " + urn)
	}
	return found
}

func TestPubSubIsLeftToDataflow(t *testing.T) {
	_, read, write := stageClicks(t)
	from, to := &pipepb.PubSubReadPayload{}, &pipepb.PubSubWritePayload{}
	if proto.Unmarshal(read.GetSpec().GetPayload(), from) != nil || from.GetSubscription() != "projects/shop/subscriptions/clicks" || !from.GetWithAttributes() {
		t.Errorf("it reads %v", from)
	}
	if proto.Unmarshal(write.GetSpec().GetPayload(), to) != nil || to.GetTopic() != "projects/ads/topics/counts" {
		t.Errorf("it writes %v", to)
	}
}

func init() {
	beam.RegisterFunction(deliver)
	beam.RegisterFunction(publish)
}

// deliver and publish stand in for Dataflow's side of Pub/Sub.
func deliver(_ []byte, emit func(beam.EventTime, []byte)) error {
	for i, data := range []string{`{"page": "a"}`, `{"page": "b"}`, `{"page": "a"}`, `not JSON`, `{"page": "a"}`} {
		encoded, err := proto.Marshal(&pubsubpb.PubsubMessage{Data: []byte(data), MessageId: fmt.Sprint("m", i), Attributes: map[string]string{"shop": "oslo"}})
		if err != nil {
			return err
		}
		emit(beam.EventTime(1_800_000_000_000+20_000*i), encoded)
	}
	return nil
}

var published struct {
	sync.Mutex
	data []string
}

func publish(encoded []byte) error {
	var m pubsubpb.PubsubMessage
	err := proto.Unmarshal(encoded, &m)
	published.Lock()
	defer published.Unlock()
	published.data = append(published.data, string(m.GetData()))
	return err
}

func parDoOf(t *testing.T, fn any) *pipepb.FunctionSpec {
	p, s := beam.NewPipelineWithRoot()
	beam.ParDoN(s, fn, beam.Impulse(s))
	edges, _, err := p.Build()
	if err != nil {
		t.Fatal(err)
	}
	return only(t, must(graphx.Marshal(edges, &graphx.Options{Environment: &pipepb.Environment{}}))(t), graphx.URNParDo).GetSpec()
}

// The staged pipeline runs on Flink, with DoFns in place of the two transforms that only Dataflow has.
func TestStagedPubSubJobRuns(t *testing.T) {
	endpoint := server(t, "BEAMCQL_FLINK_ENDPOINT", "testing/flink.sh")
	pipeline, read, write := stageClicks(t)
	components := pipeline.GetComponents()
	pool := must(extworker.StartLoopback(context.WithoutCancel(t.Context()), 0))(t)
	defer pool.Stop(t.Context()) //nolint:errcheck // the job has ended
	for id, env := range components.GetEnvironments() {
		useWorkerPool(t, env, pool.EnvironmentConfig(t.Context()))
		read.EnvironmentId, write.EnvironmentId = id, id
	}
	start := proto.CloneOf(components.GetPcollections()[read.GetOutputs()["i0"]])
	start.UniqueName, components.Pcollections["start"] = "start", start
	components.Transforms["impulse"] = &pipepb.PTransform{UniqueName: "impulse", Spec: &pipepb.FunctionSpec{Urn: graphx.URNImpulse}, Outputs: map[string]string{"i0": "start"}}
	pipeline.RootTransformIds = slices.Insert(pipeline.RootTransformIds, 0, "impulse")
	read.Inputs = map[string]string{"i0": "start"}
	read.Spec, write.Spec, published.data = parDoOf(t, deliver), parDoOf(t, publish), nil

	runOnFlink(t, endpoint, pipeline, map[string]any{"beam:option:streaming:v1": true, "beam:option:max_bundle_time_mills:v1": "50"})
	slices.Sort(published.data)
	if !slices.Equal(published.data, []string{"a,1,m4,oslo", "a,2,m2,oslo", "b,1,m1,oslo"}) {
		t.Errorf("it has published %q", published.data)
	}
}
