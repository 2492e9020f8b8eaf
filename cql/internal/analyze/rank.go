package analyze

import (
	"math"
	"slices"

	"github.com/beamcql/beamcql/cql/internal/lower"
	"github.com/beamcql/beamcql/internal/data/types"
	"github.com/beamcql/beamcql/internal/diag"
	"github.com/beamcql/beamcql/internal/expr/tree"
	"github.com/beamcql/beamcql/internal/plan"
)

// This file applies DISTINCT, ORDER BY and LIMIT. In CQL they act inside each emission, and in SQL on all rows.

// emissions is what a plan.Rank must know of its input. See the fields Scattered and Final there.
type emissions struct{ scattered, final bool }

// sorting is an ORDER BY over tables. As in SQL, it orders only the rows of the outermost query.
type sorting struct {
	keys    []plan.SortKey
	at      diag.Span
	limited bool
}

func (q *query) ranks() bool {
	return q.syntax.Distinct || len(q.orderBy) > 0 || q.syntax.Limit != nil || q.syntax.Offset != nil
}

// emitsSeveral reports whether one emission can have more than one row.
func (c *chain) emitsSeveral(aggregate *plan.Aggregate) bool {
	w := aggregate.Window
	if aggregate.Shape == plan.PerRow {
		return w.Batch || w.Measure == plan.ByChanges
	}
	return len(aggregate.GroupBy) > 0 && w.Measure != plan.BySession && w.SortBy == "" &&
		(w.Batch || w.Measure == plan.ByChanges || c.settings.EmitUpdates && w.Measure != plan.Unbounded)
}

// rank applies DISTINCT, ORDER BY and LIMIT. It returns the ORDER BY that is left to the outermost query, or nil.
func (c *chain) rank(q *query) *sorting {
	c.forgetColumns() // those from before the window are gone
	switch limit := q.syntax.Limit; {
	case !q.ranks():
	case limit != nil && limit.Value == 0:
		c.keep(term{lower.Bool(false), limit.At})
	case q.table:
		return c.rankTable(q)
	case q.emissions == nil:
		c.warnOfSingleRows(q)
	default:
		c.rankEmissions(q)
	}
	return nil
}

// totalLimit returns the query's LIMIT, or nil if it has none or has it for each window or key.
func (q *query) totalLimit() *int64 {
	limit := q.syntax.Limit
	if limit == nil || limit.Value > 0 && (len(q.limitBy) > 0 || !q.table && q.emissions != nil) {
		return nil
	}
	return &limit.Value
}

// selectColumns makes a plain column of each select item that has a type, and returns those columns, each once.
func (c *chain) selectColumns(q *query) (selected []string) {
	for i := range q.items {
		item := &q.items[i]
		if item.Type.Kind == types.Null {
			continue
		}
		name := c.column(item.term)
		item.Expr = lower.Column(types.Column{Name: name, Type: item.Type})
		if !slices.Contains(selected, name) {
			selected = append(selected, name)
		}
	}
	return selected
}

// rankKeys computes the keys of ORDER BY and of LIMIT BY as columns.
func (c *chain) rankKeys(q *query) (orderBy []plan.SortKey, limitBy []string) {
	for i, key := range q.orderBy {
		orderBy = append(orderBy, plan.SortKey{Column: c.column(key), Descending: q.syntax.OrderBy[i].Descending})
	}
	limitBy = c.columnsOf(q.limitBy)
	c.extend()
	return orderBy, limitBy
}

func (c *chain) rankEmissions(q *query) {
	rank := &plan.Rank{Limit: -1, Scattered: q.emissions.scattered, Final: q.emissions.final}
	selected := c.selectColumns(q)
	if q.syntax.Distinct {
		rank.Distinct = append(slices.Clone(selected), plan.Emission)
	}
	if q.syntax.Limit != nil {
		rank.Limit = q.syntax.Limit.Value
	}
	rank.OrderBy, rank.LimitBy = c.rankKeys(q)
	c.last = c.add(rank, c.last.op.Schema.Pick(selected), c.last)
}

func (c *chain) rankTable(q *query) *sorting {
	if q.syntax.Distinct && !c.distinctItems(q) {
		return nil
	}
	orderBy, limitBy := c.rankKeys(q)
	limited := q.syntax.Limit != nil || q.syntax.Offset != nil
	if limited {
		c.limit(q, orderBy, limitBy)
	}
	if orderBy == nil {
		return nil
	}
	return &sorting{orderBy, q.orderBy[0].at, limited}
}

// limit applies the LIMIT and OFFSET of a query over tables, as a Top-N whose first rows are then dropped.
func (c *chain) limit(q *query, orderBy []plan.SortKey, limitBy []string) {
	var skipped int64
	if q.syntax.Offset != nil {
		skipped = q.syntax.Offset.Value
	}
	number := c.newColumn("number", types.Long.Type())
	top := &plan.TopN{PartitionBy: limitBy, OrderBy: orderBy, Limit: -1, Number: number.Name, Distribution: q.singleShard()}
	if limit := q.syntax.Limit; limit != nil && limit.Value <= math.MaxInt64-skipped {
		top.Limit = skipped + limit.Value
	}
	if skipped == 0 {
		c.last = c.add(top, c.withoutEmission(), c.last)
		return
	}
	c.last = c.add(top, append(c.withoutEmission(), number), c.last)
	c.keep(term{lower.Must(">", lower.Column(number), lower.Integer(skipped, types.Long)), q.syntax.Offset.At})
}

// distinctItems keeps one of each set of equal rows. It reports whether the keys of ORDER BY and LIMIT BY can still be
// computed from the select items, which is all that is left of a row.
func (c *chain) distinctItems(q *query) bool {
	var items []*tree.Expr
	for _, it := range q.items {
		items = append(items, it.Expr)
	}
	selected := c.selectColumns(q)
	c.extend()
	c.last = c.distinct(c.last, selected, q.shards)
	isDropped := func(column types.Column) bool { return !slices.Contains(selected, column.Name) }
	for _, keys := range [][]term{q.orderBy, q.limitBy} {
		for i := range keys {
			key := &keys[i]
			if slices.ContainsFunc(key.ReadFrom(c.columns).Columns(), isDropped) {
				key.Expr = lower.ThroughRounded(key.Expr, items)
			}
			key.Expr = key.ReadFrom(c.columns)
			if slices.ContainsFunc(key.Columns(), isDropped) {
				c.Report(diag.Misplaced, key.at, "add it to the select list",
					"%s is not selected, so it has no one value for a row of SELECT DISTINCT", c.Text(key.at))
				return false
			}
		}
	}
	return true
}

// distinct returns each different value of some of n's columns once.
func (a *analyzer) distinct(n *node, columns []string, shards int) *node {
	if w := a.windowingOf(n); w.Kept() {
		groups := &plan.Aggregate{Window: w.Window, GroupBy: columns, Carry: columns, Distribution: singleShard(shards)}
		if w.Window.Measure == plan.BySession {
			groups.Window.PartitionBy = columns
		}
		n = a.add(groups, groups.Output(n.op.Schema), n)
		n.needsClock = &n.at
		return n
	}
	return a.add(&plan.Deduplicate{Key: columns, KeepFirst: true, Distribution: singleShard(shards)}, n.op.Schema.Pick(columns), n)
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
