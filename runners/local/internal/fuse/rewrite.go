package fuse

import (
	"fmt"
	"slices"

	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/runtime/graphx"
	pipepb "github.com/apache/beam/sdks/v2/go/pkg/beam/model/pipeline_v1"
	"google.golang.org/protobuf/proto"
)

// withURN returns a step's specification under another URN.
func (s *step) withURN(urn string) *pipepb.FunctionSpec {
	return &pipepb.FunctionSpec{Urn: urn, Payload: s.Spec.GetPayload()}
}

// liftCombine adds the steps of a CombinePerKey such that each bundle combines its own values, and only accumulators
// are grouped. It adds nothing if there is a trigger, which may have to count the elements.
func (g *graph) liftCombine(s *step) (lifted bool, err error) {
	group, combine := g.Transforms[s.Subtransforms[0]], g.Transforms[s.Subtransforms[1]]
	input, output := group.Inputs[firstPort], combine.Outputs[firstPort]
	if !g.windowing(input).Trigger.IsDefault() {
		return false, nil
	}
	var payload pipepb.CombinePayload
	err = proto.Unmarshal(s.Spec.GetPayload(), &payload)
	if err != nil {
		return false, fmt.Errorf("%s: %w", s.UniqueName, err)
	}
	key, _ := g.keyAndValue(input)
	accumulators := g.addCoder(coderKV, key, payload.AccumulatorCoderId)
	groups := g.addCoder(coderKV, key, g.addCoder(coderIterable, payload.AccumulatorCoderId))

	partial := g.addCollection(s.id+"/partial", input, accumulators)
	grouped := g.addCollection(s.id+"/grouped", input, groups)
	merged := g.addCollection(s.id+"/merged", input, accumulators)
	g.addStep(s.id+"/precombine", combine.UniqueName, s.withURN(urnPrecombine), input, partial)
	g.addStep(s.id+"/group", group.UniqueName, group.Spec, partial, grouped)
	g.addStep(s.id+"/merge", combine.UniqueName, s.withURN(urnMergeAccumulators), grouped, merged)
	g.addStep(s.id+"/extract", combine.UniqueName, s.withURN(urnExtractOutputs), merged, output)
	return true, nil
}

// expandSplittable adds the steps that make a splittable DoFn's restrictions, and turns s into the step that
// processes them.
func (g *graph) expandSplittable(s *step) {
	input := s.input()
	pairs := g.addCoder(coderKV, g.coder(input), s.parDo.RestrictionCoderId)
	paired := g.addCollection(s.id+"/paired", input, pairs)
	sized := g.addCollection(s.id+"/sized", input, g.addCoder(coderKV, pairs, g.addCoder(coderDouble)))
	g.addStep(s.id+"/pair", s.UniqueName, s.withURN(urnPairWithRestriction), input, paired)
	g.addStep(s.id+"/split", s.UniqueName, s.withURN(urnSplitAndSize), paired, sized)
	s.Spec = s.withURN(urnProcessRestrictions)
	s.Inputs[firstPort] = sized
}

// groupingOf returns the steps that make a PCollection of groups: a GroupByKey and, for a CoGroupByKey, the step
// after it. It returns nil for any other PCollection.
func groupingOf(collection string, producers map[string]*step) []*step {
	switch s := producers[collection]; {
	case s.urn() == graphx.URNGBK:
		return []*step{s}
	case s.isExpand():
		return []*step{producers[s.input()], s}
	}
	return nil
}

// copyGroupings gives its own GroupByKey to each reader of groups that has side inputs. Groups cannot be queued, so
// the whole GroupByKey must wait for those side inputs, and they may well be computed from the same groups.
func (g *graph) copyGroupings() {
	producers := g.producers()
	for _, reader := range g.steps {
		if len(reader.parDo.GetSideInputs()) == 0 {
			continue
		}
		grouping := groupingOf(reader.input(), producers)
		if grouping == nil {
			continue
		}
		input := grouping[0].input()
		for _, s := range grouping {
			id := s.id + "/for/" + reader.id
			output := g.addCollection(id, s.output(), g.coder(s.output()))
			name := s.UniqueName + " for " + reader.UniqueName
			g.steps = append(g.steps, &step{id: id, PTransform: newTransform(name, s.Spec, input, output), parDo: s.parDo})
			input = output
		}
		reader.Inputs[firstPort] = input
	}
}

// dropUnreadGroupings removes each GroupByKey whose groups nothing reads. The steps must be sorted.
func (g *graph) dropUnreadGroupings() {
	read, unread := map[string]bool{}, map[*step]bool{}
	for _, s := range slices.Backward(g.steps) {
		if (s.urn() == graphx.URNGBK || s.isExpand()) && !read[s.output()] {
			unread[s] = true
			continue
		}
		for _, input := range s.Inputs {
			read[input] = true
		}
	}
	g.steps = slices.DeleteFunc(g.steps, func(s *step) bool { return unread[s] })
}
