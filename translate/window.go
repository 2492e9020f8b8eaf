package translate

import (
	"cmp"
	"errors"
	"slices"

	"github.com/beamcql/beamcql/internal/operator/window"
	"github.com/beamcql/beamcql/internal/plan"
	"github.com/beamcql/beamcql/transforms"
)

var errLiveBatch = errors.New("RANGE UNBOUNDED BATCH waits for the end of its input, so on live input nothing can use its results' time")

// batchesInState reports whether a live job's batches wait in the stateful DoFn, and not in Beam's windows. They do if an
// input is a PCollection, whose watermark may be wrong: a GroupByKey would drop a late row without a word.
func (s step) batchesInState() bool {
	readsPCollection := slices.ContainsFunc(s.plan.Operators, func(op *plan.Operator) bool { return readsElements(s.config, op) })
	return s.config.Live && (readsPCollection || s.config.Tuning().BatchesInState)
}

func (s step) shards(d plan.Distribution) int {
	if d.Keyed && len(d.Fields) == 0 {
		return 1
	}
	return cmp.Or(d.Shards, s.config.Shards)
}

func (s step) ordered(op window.Operator, d plan.Distribution) transforms.Flow {
	op.OnArrival = s.circuits.onArrival[op.ID]
	if s.config.WritesAsItGoes() { // a replay must give the rows of the bounded job
		op.TTL = op.Settings.StateTTL
	}
	return transforms.Ordered(s.scope, s.config, op, s.shards(d), transforms.Input{Lanes: s.lanes(), ShardBy: d.Fields})
}

func (s step) previous(p *plan.Previous) transforms.Flow {
	return s.ordered(window.Operator{Context: s.context, Previous: p}, p.Distribution)
}

func (s step) userOperator(u *plan.UserOperator) transforms.Flow {
	if !u.Distribution.Keyed {
		return transforms.UserOperator(s.scope, s.config, s.context, u, s.lanes())
	}
	return s.ordered(window.Operator{Context: s.context, User: u}, u.Distribution)
}

func (s step) aggregate(a *plan.Aggregate) (transforms.Flow, error) {
	final := a.Window.Measure == plan.Unbounded
	switch {
	case a.Updates:
		return s.updatingAggregate(a), nil
	case a.Prompt:
		return transforms.AssignBatches(s.scope, s.config, s.context, a, s.lanes()), nil
	case !a.Window.Periodic() || len(s.lanes()) == 0 || s.batchesInState() && !final:
		return s.ordered(window.Operator{Context: s.context, Aggregate: a}, a.Distribution), nil
	case s.config.Live && final && !a.Undated:
		return transforms.Flow{}, errLiveBatch
	case a.Shape == plan.PerGroup && s.config.Live && !final:
		return transforms.MergeBatches(s.scope, s.config, s.context, a, s.shards(a.Distribution), s.lanes()), nil
	case a.Shape == plan.PerGroup:
		return transforms.CombineBatches(s.scope, s.config, s.context, a, s.shards(a.Distribution), s.lanes()), nil
	case len(a.Calls) == 0 && (a.Undated || !final && !s.config.Live):
		return transforms.AssignBatches(s.scope, s.config, s.context, a, s.lanes()), nil
	}
	return transforms.GroupBatches(s.scope, s.config, s.context, a, s.shards(a.Distribution), s.lanes()), nil
}

func (s step) number(n *plan.Number) transforms.Flow {
	// Outside windows, a live row that is late must not beat one that is not.
	if 0 < n.Limit && n.Limit <= window.MostLeaders && (n.PerWindow || !s.config.Live) {
		s.inputs[0].lanes = transforms.KeepLeaders(s.scope, s.config, s.context, n, s.lanes()).Lanes
	}
	return s.ordered(window.Operator{Context: s.context, Number: n}, n.Distribution)
}

func (s step) rank(r *plan.Rank) transforms.Flow {
	switch {
	case !r.Thins() || !r.Scattered || len(s.lanes()) == 0:
		return transforms.Rank(s.scope, s.config, s.context, r, s.lanes())
	case s.batchesInState() && !r.Final:
		return s.ordered(window.Operator{Context: s.context, Rank: r}, plan.Distribution{Keyed: true})
	}
	return transforms.GatherAndRank(s.scope, s.config, s.context, r, s.lanes())
}
