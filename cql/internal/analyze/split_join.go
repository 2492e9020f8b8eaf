package analyze

import (
	"slices"

	"github.com/beamcql/beamcql/cql/internal/lower"
	"github.com/beamcql/beamcql/cql/internal/syntax"
	"github.com/beamcql/beamcql/internal/data/types"
	"github.com/beamcql/beamcql/internal/plan"
)

var (
	changeColumn   = types.Column{Name: plan.Change, Type: types.Long.Type()}
	pairColumn     = types.Column{Name: plan.Pair, Type: types.String.Type()}
	emissionColumn = types.Column{Name: plan.Emission, Type: types.Long.Type()}
	boundColumns   = types.Schema{{Name: plan.WindowStart, Type: types.Long.Type()}, {Name: plan.WindowEnd, Type: types.Long.Type()}}
)

// entering returns the condition that a row of a join is an entering pair. Expressions may be computed only in such
// rows, since a pair that is removed may never have passed ON or WHERE.
func entering() term {
	return term{Expr: lower.Must("<", lower.Column(changeColumn), lower.Integer(plan.Removes, types.Long))}
}

// onlyWhere returns t, computed only in the rows in which gate is true. If t is nil, it returns gate.
func onlyWhere(gate term, t *term) *term {
	if t == nil {
		return &gate
	}
	return &term{lower.Guard(gate.Expr, t.Expr), t.at}
}

// joins adds the query's joins from left to right, and sets q.window to the window that the rest of the query sees.
func (c *chain) joins(q *query, shape plan.Shape) {
	aggregates, batches := q.aggregates(shape), batchesJoined(q.joins)
	left := c.side(q, shape, 0)
	for i := 1; i < len(q.joins); i++ {
		source, right := q.joins[i], c.side(q, shape, i)
		join := &plan.Join{Stage: max(i-batches, 0), Ticks: c.settings.EmitUpdates && shape == plan.PerGroup && len(q.groupBy) == 0 && i >= batches}
		left.Outer = source.kind == syntax.LeftJoin || source.kind == syntax.FullJoin
		right.Outer = source.kind == syntax.RightJoin || source.kind == syntax.FullJoin
		left.addKeys(source.keys[0])
		right.addKeys(source.keys[1])
		join.Sides = []plan.Side{left.Side, right.Side}
		schema := together(q.source.parts[:i+1]).columns
		if source.rest != nil {
			join.On = new(c.planned(*source.rest))
		}
		followed := aggregates || i+1 < len(q.joins)
		c.last = c.add(join, slices.Concat(schema, joinColumns(join, followed)), left.last, right.last)
		for other, witness := range q.joins {
			if join.Flushes(c.settings) && other != i && (other > 0 || i > 1) {
				c.last.inputs = append(c.last.inputs, witness.node)
			}
		}
		left = c.pairsAsSide(join, q)
	}
	q.steady = q.source.columns
	switch {
	case !aggregates:
		simple := len(q.joins) == 2 && !slices.ContainsFunc(q.joins, func(j *joined) bool { return j.window.Periodic() })
		q.emissions = &emissions{scattered: !simple, final: q.window.Batch && q.window.Measure == plan.Unbounded}
		q.window = window{}
	case q.window.Batch:
		q.window.Window = left.Window
	default:
		q.where = onlyWhere(entering(), q.where)
	}
}

// joinColumns returns the columns that a join adds to its pairs. followed means that an aggregate or another join reads
// it, and so must learn of every pair that enters or leaves.
func joinColumns(join *plan.Join, followed bool) types.Schema {
	leaves := slices.ContainsFunc(join.Sides, func(s plan.Side) bool { return s.Window.Measure != plan.Unbounded })
	switch {
	case join.Batches() && followed:
		return nil
	case join.Batches():
		return append(slices.Clone(boundColumns), emissionColumn)
	case followed && leaves:
		return types.Schema{emissionColumn, changeColumn, pairColumn}
	case followed:
		return types.Schema{emissionColumn, changeColumn}
	}
	return types.Schema{emissionColumn}
}

// joinSide is a plan.Side, and the operators that prepare its rows.
type joinSide struct {
	*chain
	plan.Side
	needsClock *window
}

func (c *chain) side(q *query, shape plan.Shape, index int) *joinSide {
	source := q.joins[index]
	s := &joinSide{chain: c.chainFrom(source.node), Side: plan.Side{Turn: c.turn(q.joins, source), Distribution: q.singleShard()}}
	w := source.window.withoutIdlePartitions()
	s.Passive = !source.active && slices.ContainsFunc(q.joins, func(j *joined) bool { return j.active })
	switch {
	case source.fleeting(q, shape):
		s.Window = plan.Window{Text: "[ROWS 0]", Measure: plan.ByRows}
	case !w.written():
		s.Window = plan.Window{Text: "[ROWS 1 SLIDE]", Measure: plan.ByRows, Size: 1, Every: 1}
	default:
		s.Window = s.plannedWindow(w)
	}
	if w.onRowTime() {
		s.needsClock = &w
	}
	return s
}

// turn returns the Turn of a source, which decides the order when one input row reaches several sources, as in a self
// join. Sources with an earlier window come first, in the script's order. The others follow from left to right, and the
// one with UNIDIRECTION is last.
func (a *analyzer) turn(sources []*joined, source *joined) int {
	rank := func(j *joined) int {
		made := j.node
		for len(made.inputs) == 1 && keepsRows(made.op.Body) {
			made = made.inputs[0]
		}
		position := len(a.nodes)
		if len(made.inputs) > 0 {
			position = slices.Index(a.nodes, made)
		}
		if j.active {
			return 2*position + 1
		}
		return 2 * position
	}
	inOrder := slices.Clone(sources)
	slices.SortStableFunc(inOrder, func(x, y *joined) int { return rank(x) - rank(y) })
	return slices.Index(inOrder, source)
}

// keepsRows reports whether an operator emits its input's own rows, and not results made from several of them.
func keepsRows(body plan.Body) bool {
	switch body.(type) {
	case *plan.Pipe, *plan.Split, *plan.Filter, *plan.Functor:
		return true
	default:
		return false
	}
}

// pairsAsSide returns the pairs of the chain's last operator as the left side of another join.
func (c *chain) pairsAsSide(join *plan.Join, q *query) *joinSide {
	s := &joinSide{chain: c.chainFrom(c.last), Side: plan.Side{Distribution: q.singleShard()}}
	s.Window = plan.Window{Measure: plan.ByChanges}
	s.Passive = join.Sides[0].Passive && join.Sides[1].Passive
	if join.Batches() {
		s.Window = join.Sides[0].Window
		s.Window.Assigned = s.Window.Measure == plan.ByTime
	}
	return s
}

// addKeys computes the side's keys, and what its window needs.
func (s *joinSide) addKeys(keys []term) {
	changes, retracts := s.Window.Measure == plan.ByChanges, s.last.op.Schema.Index(plan.Pair) >= 0
	for _, key := range keys {
		if changes && !key.IsColumn() {
			key = *onlyWhere(entering(), &key)
		}
		name := s.column(key)
		s.Keys = append(s.Keys, name)
		if changes && (key.IsColumn() || !retracts) && !slices.Contains(s.Window.PartitionBy, name) {
			s.Window.PartitionBy = append(s.Window.PartitionBy, name)
		}
	}
	s.extend()
	if s.needsClock != nil {
		s.last.needsClock = &s.needsClock.at
	}
}
