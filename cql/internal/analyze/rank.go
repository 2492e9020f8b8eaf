package analyze

import (
	"slices"

	"github.com/beamcql/beamcql/cql/internal/lower"
	"github.com/beamcql/beamcql/internal/data/types"
	"github.com/beamcql/beamcql/internal/diag"
	"github.com/beamcql/beamcql/internal/plan"
)

// emissions is what a plan.Rank must know of its input.
type emissions struct{ scattered, final bool }

func (q *query) ranks() bool { return q.syntax.Distinct || len(q.orderBy) > 0 || q.syntax.Limit != nil }

// emitsSeveral reports whether one emission can have more than one row.
func (c *chain) emitsSeveral(aggregate *plan.Aggregate) bool {
	w := aggregate.Window
	if aggregate.Shape == plan.PerRow {
		return w.Batch || w.Measure == plan.ByChanges
	}
	return len(aggregate.GroupBy) > 0 && w.Measure != plan.BySession && w.SortBy == "" &&
		(w.Batch || w.Measure == plan.ByChanges || c.settings.EmitUpdates && w.Measure != plan.Unbounded)
}

// rank applies DISTINCT, ORDER BY and LIMIT, and leaves the select items as plain columns.
func (c *chain) rank(q *query) {
	limit := q.syntax.Limit
	switch {
	case !q.ranks():
		return
	case limit != nil && limit.Value == 0:
		c.keep(term{lower.Bool(false), limit.At})
		return
	case q.emissions == nil:
		c.warnOfSingleRows(q)
		return
	}
	c.columns = map[string]string{} // the columns from before the window are gone
	rank := &plan.Rank{Limit: -1, Scattered: q.emissions.scattered, Final: q.emissions.final}
	var selected []string
	for i := range q.items {
		item := &q.items[i]
		if item.Type.Kind != types.Null {
			name := c.column(item.term)
			item.Expr = lower.Column(types.Column{Name: name, Type: item.Type})
			if !slices.Contains(selected, name) {
				selected = append(selected, name)
			}
		}
	}
	if q.syntax.Distinct {
		rank.Distinct = append(slices.Clone(selected), plan.Emission)
	}
	for i, key := range q.orderBy {
		rank.OrderBy = append(rank.OrderBy, plan.SortKey{Column: c.column(key), Descending: q.syntax.OrderBy[i].Descending})
	}
	if limit != nil {
		rank.Limit, rank.LimitBy = limit.Value, c.columnsOf(q.limitBy)
	}
	c.extend()
	c.last = c.add(rank, c.last.op.Schema.Pick(selected), c.last)
}

func (c *chain) warnOfSingleRows(q *query) {
	clause, at := "DISTINCT", q.items[0].at
	if limit := q.syntax.Limit; limit != nil {
		clause, at = "LIMIT", limit.At
	} else if len(q.orderBy) > 0 {
		clause, at = "ORDER BY", q.orderBy[0].at
	}
	hint := "it acts inside one emission, such as a batch; [RANGE UNBOUNDED BATCH] makes all of a file one batch"
	if q.window.Batch {
		hint = "it acts inside one emission; to compare emissions, select from a subquery with [RANGE UNBOUNDED BATCH]"
	}
	c.Report(diag.NoEffect, at, hint, "%s changes nothing, since this query emits one row at a time", clause)
}
