package cluster

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	pipepb "github.com/apache/beam/sdks/v2/go/pkg/beam/model/pipeline_v1"
	df "google.golang.org/api/dataflow/v1b3"
	"google.golang.org/protobuf/proto"
)

// faults collects what is wrong with a job.
type faults struct{ error }

func (f *faults) unless(holds bool, format string, args ...any) {
	if !holds {
		f.error = errors.Join(f.error, fmt.Errorf(format, args...))
	}
}

func hash(content []byte) string { return fmt.Sprintf("%x", sha256.Sum256(content)) }

var jobName = regexp.MustCompile(`^[a-z]([-a-z0-9]*[a-z0-9])?$`)

// judge checks a job against what Dataflow's API reference and Beam's own runner for it require, and returns its
// pipeline. It shares no code with the product's check.
func judge(job *df.Job, read func(url string) ([]byte, error)) (*pipepb.Pipeline, error) {
	var sdkOptions struct {
		Options struct{ PipelineURL, PipelineProtoHash, Region string }
	}
	if err := json.Unmarshal(job.Environment.SdkPipelineOptions, &sdkOptions); err != nil {
		return nil, err
	}
	pool := job.Environment.WorkerPools[0]
	model, modelErr := read(sdkOptions.Options.PipelineURL)
	program, programErr := read(pool.Packages[0].Location)
	pipeline := &pipepb.Pipeline{}
	if err := errors.Join(modelErr, programErr, proto.Unmarshal(model, pipeline)); err != nil {
		return nil, err
	}
	var f faults
	f.unless(jobName.MatchString(job.Name), "%q is no job name", job.Name)
	f.unless(hash(model) == sdkOptions.Options.PipelineProtoHash, "the pipeline has another hash")
	f.unless(hash(program) == pool.Packages[0].Sha256, "the worker has another hash")
	f.unless(strings.HasPrefix(job.Environment.TempStoragePrefix, "gs://"), "there is no temp location")
	f.unless(slices.Contains(job.Environment.Experiments, "use_runner_v2"), "Go needs the portable runner")

	for id, env := range pipeline.GetComponents().GetEnvironments() {
		var staged pipepb.ArtifactUrlPayload
		f.unless(env.GetUrn() == "beam:env:docker:v1" && pool.SdkHarnessContainerImages[0].EnvironmentId == id, "environment %s is no container", id)
		f.unless(len(env.GetDependencies()) == 1 && proto.Unmarshal(env.GetDependencies()[0].GetTypePayload(), &staged) == nil &&
			staged.GetUrl() == pool.Packages[0].Location && staged.GetSha256() == hash(program), "environment %s does not name the staged worker", id)
	}
	unbounded := false
	for _, collection := range pipeline.GetComponents().GetPcollections() {
		unbounded = unbounded || collection.GetIsBounded() == pipepb.IsBounded_UNBOUNDED
	}
	streaming := job.Type == "JOB_TYPE_STREAMING"
	f.unless(streaming == unbounded, "the job's type is %s, and unbounded input: %v", job.Type, unbounded)
	f.unless(streaming == slices.Contains(job.Environment.Experiments, "enable_streaming_engine"), "Streaming Engine goes with streaming")
	judgeTransforms(&f, pipeline.GetComponents(), streaming)
	return pipeline, f.error
}

func judgeTransforms(f *faults, c *pipepb.Components, streaming bool) {
	names := map[string]bool{}
	for _, t := range c.GetTransforms() {
		name := t.GetUniqueName()
		f.unless(!names[name], "two transforms are named %s", name)
		names[name] = true
		if len(t.GetSubtransforms()) > 0 {
			continue
		}
		main := c.GetPcollections()[t.GetInputs()["i0"]]
		windows := c.GetWindowingStrategies()[main.GetWindowingStrategyId()]
		keyed := c.GetCoders()[main.GetCoderId()].GetSpec().GetUrn() == "beam:coder:kv:v1"
		switch strings.TrimPrefix(t.GetSpec().GetUrn(), "beam:transform:") {
		case "impulse:v1", "window_into:v1", "flatten:v1":
		case "pubsub_read:v1", "pubsub_write:v1":
			f.unless(streaming, "%s needs a streaming job", name)
		case "group_by_key:v1":
			global := windows.GetWindowFn().GetUrn() == "beam:window_fn:global_windows:v1" && windows.GetTrigger().GetDefault() != nil
			f.unless(keyed, "%s has no keys", name)
			f.unless(!global || main.GetIsBounded() == pipepb.IsBounded_BOUNDED, "%s groups unbounded input in the global window without a trigger", name)
		case "pardo:v1":
			var parDo pipepb.ParDoPayload
			f.unless(proto.Unmarshal(t.GetSpec().GetPayload(), &parDo) == nil, "%s has no payload", name)
			stateful := len(parDo.GetStateSpecs())+len(parDo.GetTimerFamilySpecs()) > 0
			f.unless(!stateful || keyed && windows.GetMergeStatus() != pipepb.MergeStatus_NEEDS_MERGE, "%s has state without keys, or in merging windows", name)
			for id, state := range parDo.GetStateSpecs() {
				f.unless(state.GetBagSpec() != nil || state.GetReadModifyWriteSpec() != nil, "state %s of %s is neither a value nor a bag", id, name)
			}
		default:
			f.unless(false, "%s is a %q", name, t.GetSpec().GetUrn())
		}
	}
}
