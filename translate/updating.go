package translate

import (
	"errors"
	"slices"
	"strings"

	"github.com/beamcql/beamcql/internal/expr/agg"
	"github.com/beamcql/beamcql/internal/operator/window"
	"github.com/beamcql/beamcql/internal/plan"
	"github.com/beamcql/beamcql/internal/run/job"
	"github.com/beamcql/beamcql/transforms"
)

// changelogs is what a job does with those of its plan. Its slices are by operator.
type changelogs struct {
	updating []bool // the plan says that it hands on a changelog
	final    []bool // all its readers want only the rows that stand at the end
	retracts []bool // it does hand on retractions
}

func planChangelogs(p *plan.Plan, config job.Config) changelogs {
	c := changelogs{updating: p.Updating(), retracts: make([]bool, len(p.Operators))}
	c.final = slices.Clone(c.updating)
	for _, op := range slices.Backward(p.Operators) {
		for _, input := range p.Inputs(op) {
			c.final[input.ID] = c.final[input.ID] && wantsFinalRows(op, input, c.final[op.ID], config)
		}
	}
	for _, op := range p.Operators {
		inherited := slices.ContainsFunc(p.Inputs(op), func(input *plan.Operator) bool { return c.retracts[input.ID] })
		switch body := op.Body.(type) {
		case *plan.Input:
			c.retracts[op.ID] = body.Source.Upserts
		case *plan.Pipe, *plan.Split, *plan.Filter, *plan.Functor, *plan.Lookup:
			c.retracts[op.ID] = inherited
		case *plan.Join: // it finds its final rows alone only if it has both inputs whole
			c.retracts[op.ID] = c.updating[op.ID] && (inherited || config.Live || !c.final[op.ID])
		default:
			c.retracts[op.ID] = c.updating[op.ID] && !c.final[op.ID]
		}
	}
	return c
}

// wantsFinalRows reports whether the changes that lead to an input's final rows are nothing to an operator.
// final says that the operator's own are nothing to its readers.
func wantsFinalRows(op, input *plan.Operator, final bool, config job.Config) bool {
	switch body := op.Body.(type) {
	case *plan.Settle:
		return true
	case *plan.Output:
		traits := body.Sink.Traits()
		return traits.FinalRows || traits.Transactional && !config.Live
	case *plan.Aggregate:
		return final && !slices.ContainsFunc(body.Calls, agg.Call.FollowsOrder)
	case *plan.Over:
		return final && (len(body.OrderBy) > 0 || !slices.ContainsFunc(body.Calls, agg.Call.FollowsOrder))
	case *plan.TopN:
		return final && len(body.OrderBy) > 0
	case *plan.Deduplicate:
		return final && (body.ToUpserts || len(body.Key) >= len(input.Schema))
	}
	return final
}

// updating returns how the step's operator is to run.
func (s step) updating() *window.Updating {
	id, settings := s.context.ID, s.context.Settings
	u := &window.Updating{Final: s.changelogs.final[id], Bounded: !s.config.Live}
	for i, in := range s.inputs {
		u.Changelog = u.Changelog || s.changelogs.updating[in.operator]
		u.Retracts[i] = s.changelogs.retracts[in.operator]
	}
	if s.changelogs.updating[id] {
		u.Period = settings.MiniBatch
	}
	if s.circuits.onArrival[id] { // the rows that arrive together are moved to one millisecond
		u.Period = min(u.Period, 1)
	}
	if s.config.WritesAsItGoes() && !u.Final { // a replay must give the rows of the bounded job
		u.TTL = settings.StateTTL
	}
	if op := s.plan.Operators[id]; u.TTL > 0 {
		u.ExpiresRows = u.Retracts[0] && !keepsOneRowForEver(s.plan, s.plan.Inputs(op)[0])
		u.Renews = s.changelogs.updating[id] && s.isHeldLater(op)
	}
	return u
}

// keepsOneRowForEver reports whether an operator's rows may come from an aggregate without GROUP BY, which has no TTL
// and so may retract its row at any age.
func keepsOneRowForEver(p *plan.Plan, op *plan.Operator) bool {
	if a, isAggregate := op.Body.(*plan.Aggregate); isAggregate {
		return a.Updates && len(a.GroupBy) == 0
	}
	return op.IgnoresTime() && slices.ContainsFunc(p.Inputs(op), func(from *plan.Operator) bool { return keepsOneRowForEver(p, from) })
}

// isHeldLater reports whether a later operator holds the rows that op gives until they are retracted or too old.
// A join does not count: it forgets each row after one TTL, whatever becomes of it.
func (s step) isHeldLater(op *plan.Operator) bool {
	after := s.plan.Downstream(func(other *plan.Operator) bool { return other == op })
	return slices.ContainsFunc(s.plan.Operators, func(later *plan.Operator) bool {
		_, isJoin := later.Body.(*plan.Join)
		return later != op && after[later.ID] && plan.HoldsTable(later.Body) && !isJoin
	})
}

func (s step) update(op window.Operator, d plan.Distribution) transforms.Flow {
	op.OnArrival = s.circuits.onArrival[op.ID]
	return transforms.Update(s.scope, s.config, op, s.shards(d), transforms.Input{Lanes: s.lanes(), ShardBy: d.Fields})
}

func (s step) updatingAggregate(a *plan.Aggregate) transforms.Flow {
	u := s.updating()
	u.Partial = !u.Retracts[0] && (u.Final || u.Period > 0 && !s.context.Settings.OnePhase && !s.circuits.onArrival[s.context.ID])
	return s.update(window.Operator{Context: s.context, Aggregate: a, Updating: u}, a.Distribution)
}

func (s step) topN(t *plan.TopN) transforms.Flow {
	u := s.updating()
	u.TopN = t
	return s.update(window.Operator{Context: s.context, Updating: u}, t.Distribution)
}

func (s step) over(o *plan.Over) transforms.Flow {
	u := s.updating()
	u.Over = o
	return s.update(window.Operator{Context: s.context, Updating: u}, o.Distribution)
}

func (s step) deduplicate(d *plan.Deduplicate) transforms.Flow {
	u := s.updating()
	u.Deduplicate = d
	return s.update(window.Operator{Context: s.context, Updating: u}, d.Distribution)
}

func (s step) regularJoin(j *plan.Join) transforms.Flow {
	op, inputs, shards := s.shuffled(2)
	op.Join, op.Updating, op.OnArrival = j, s.updating(), s.circuits.onArrival[op.ID]
	return transforms.Ordered(s.scope, s.config, op, shards, inputs...)
}

// settle first cancels retractions against their rows, if another reader of its input has made them necessary.
func (s step) settle(settle *plan.Settle) (transforms.Flow, error) {
	if s.plan.Downstream(s.readsLiveElements)[s.context.ID] {
		return transforms.Flow{}, errors.New("the final rows of this result never come, since it reads a live PCollection; " +
			"for each change, give the result's type a string field Op, and leave out ORDER BY")
	}
	var cancelled transforms.Flow
	if u := s.updating(); u.Retracts[0] {
		c, all := s.context, s.context.Input.Names()
		c.Output = c.Input
		u.TopN = &plan.TopN{PartitionBy: all, Limit: -1}
		u.Final = true
		u.TTL, u.ExpiresRows, u.Renews = 0, false, false
		cancelled = s.update(window.Operator{Context: c, Updating: u}, plan.Distribution{Keyed: true, Fields: all})
		s.inputs[0].lanes = cancelled.Lanes
	}
	flow := transforms.Settle(s.scope, s.config, s.context, settle, s.lanes())
	flow.Notes = append(flow.Notes, cancelled.Notes...)
	return flow, nil
}

// readsLiveElements reports whether an operator reads a PCollection that may never end, which the compiler cannot know.
func (s step) readsLiveElements(op *plan.Operator) bool {
	return readsElements(s.config, op) && !s.events.IsValid() && slices.ContainsFunc(s.ends, func(e *End) bool {
		return e.Live && !e.Output && strings.EqualFold(e.Stream, op.Stream)
	})
}
