package translate

import (
	"fmt"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"

	"github.com/beamcql/beamcql/internal/connector/live"
	"github.com/beamcql/beamcql/internal/operator/kernel"
	"github.com/beamcql/beamcql/internal/plan"
	"github.com/beamcql/beamcql/internal/run/job"
	"github.com/beamcql/beamcql/transforms"
	"github.com/beamcql/beamcql/transforms/io/liveio"
)

// circuits is what a plan's live feeds need of the rest of its pipeline. Its slices are by operator.
type circuits struct {
	of []*circuit
	// late operators hand on the late rows of a feed.
	late []bool
	// floored operators hand on results that a restarted job could repeat from part of their input.
	floored []bool
	timing
}

type circuit struct {
	live.Circuit
	notes []beam.PCollection // of its inputs and outputs
}

func liveFeed(config job.Config, op *plan.Operator) (*plan.Input, bool) {
	input, ok := op.Body.(*plan.Input)
	return input, ok && input.Source.Traits().Polled && input.Source.Live() && !runnerReads(config, op)
}

func planCircuits(p *plan.Plan, config job.Config) circuits {
	n := len(p.Operators)
	c := circuits{of: make([]*circuit, n), late: make([]bool, n), floored: make([]bool, n), timing: planTiming(p, config)}
	commits := func(op *plan.Operator) bool {
		input, ok := liveFeed(config, op)
		return ok && input.Source.Commits() && config.WritesAsItGoes()
	}
	resumed, afresh, forgetful := p.Downstream(commits), p.Downstream((*plan.Operator).TakesLateRows), map[string]bool{}
	for id, first := range p.Components() {
		if id == first {
			c.of[id] = &circuit{Circuit: live.Circuit{ID: id}}
		}
		op, own := p.Operators[id], c.of[first]
		c.of[id], own.Timed = own, own.Timed || c.eventTime[id]
		input, isFeed := liveFeed(config, op)
		if isFeed {
			own.Readers += input.Source.Readers()
		}
		own.Blind = own.Blind || input != nil && !isFeed && (input.Source.Live() || input.Source.Elements())
		if commits(op) {
			own.Committed = append(own.Committed, live.Committed{Label: op.Label, Source: input.Source})
		}
		if commits(op) && !input.Source.ReadOnly {
			_, operators := p.ReplayHorizon(id)
			for _, op := range operators {
				if name := fmt.Sprintf("%s: stream %s", op.Statement, op.Stream); !forgetful[name] {
					forgetful[name], own.Forgetful = true, append(own.Forgetful, name)
				}
			}
		}
		c.late[id] = isFeed || config.Live && readsElements(config, op) || (op.IgnoresTime() || op.KeepsFirstRows()) && anyInput(p, op, c.late)
		c.floored[id] = !afresh[id] && (anyInput(p, op, c.floored) || resumed[id] && !op.IgnoresTime())
	}
	return c
}

func (s step) readFeed(input *plan.Input) (transforms.Flow, error) {
	reach, _ := s.plan.ReplayHorizon(s.context.ID)
	if err := input.Source.CheckReplay(reach); err != nil {
		return transforms.Flow{}, err
	}
	return liveio.Read(s.scope, s.config, s.context, input, s.circuits.of[s.context.ID].Circuit, reach), nil
}

// gate keeps from a step's inputs the late rows that it cannot take, and the results of an earlier job where nothing needs them any more.
func (s step) gate(op *plan.Operator) (notes []beam.PCollection) {
	_, isOutput := op.Body.(*plan.Output)
	for i, in := range s.inputs {
		if s.circuits.floored[in.operator] && (isOutput || op.TakesLateRows()) {
			in.lanes = liveio.DropWritten(s.scope, s.config, s.context, s.circuits.of[op.ID].Circuit, in.lanes)
		}
		if rule, batches := op.LateRule(i); s.circuits.late[in.operator] && rule != plan.AllLateRows {
			flow := transforms.DropLate(s.scope, s.config, s.context, batches, in.lanes)
			in.lanes, notes = flow.Lanes, append(notes, flow.Notes...)
		}
		s.inputs[i] = in
	}
	return notes
}

// hear keeps the notes that a committer needs.
func (c circuits) hear(config job.Config, op *plan.Operator, notes []beam.PCollection) {
	_, isOutput := op.Body.(*plan.Output)
	if _, isFeed := liveFeed(config, op); isFeed || isOutput {
		c.of[op.ID].notes = append(c.of[op.ID].notes, notes...)
	}
}

// commit adds a committer for each circuit that has something to commit.
func (c circuits) commit(s beam.Scope, p *plan.Plan, config job.Config) {
	for id, own := range c.of {
		if own.ID == id && own.Committed != nil {
			label := own.Committed[0].Label
			liveio.Commit(s.Scope(fmt.Sprintf("commit %d", label.ID)), config, kernel.Context{Label: label, Settings: p.Settings}, own.Circuit, own.notes)
		} else if own.ID == id {
			liveio.Ignore(s.Scope(fmt.Sprintf("notes %d", id)), config, own.notes)
		}
	}
}
