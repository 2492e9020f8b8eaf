package analyze

import (
	"slices"

	"github.com/beamcql/beamcql/cql/internal/lower"
	"github.com/beamcql/beamcql/cql/internal/syntax"
	"github.com/beamcql/beamcql/internal/data/types"
	"github.com/beamcql/beamcql/internal/diag"
	"github.com/beamcql/beamcql/internal/plan"
)

// tableQuery analyzes a select that has SQL's meaning. It returns nil after an error.
func (a *analyzer) tableQuery(s *syntax.Select, shards int) *selection {
	if len(s.From.Joins) == 0 {
		return a.streamQuery(s, shards)
	}
	parts := a.sources(writtenSources(s.From), func(source *syntax.Source) *relation {
		if source.AsOf != nil && source != s.From.Source {
			return a.asOfSource(source)
		}
		return a.source(source)
	})
	if parts == nil {
		return nil
	}
	if a.meetInBeamWindows(s.From, parts) {
		return a.selectFromJoin(s, parts, shards)
	}
	all := together(parts)
	all.node = parts[0].node
	for i, join := range s.From.Joins {
		rows, taken := a.timeJoin(all.node, parts[:i+2], join, s.Where, shards)
		if !taken {
			rows = a.regularJoin(all.node, parts[:i+2], join, s.Where, shards)
		}
		all.node = rows
		if rows == nil {
			return nil
		}
	}
	return a.selectFrom(s, all, nil, shards)
}

// regularJoin is timeJoin for a join that keeps all its rows.
func (a *analyzer) regularJoin(left *node, parts []*relation, s syntax.Join, where syntax.Expr, shards int) *node {
	if s.On == nil && s.Kind != syntax.CrossJoin {
		a.Report(diag.BadJoin, s.At, "add ON a.key = b.key; to pair every row with every other, write CROSS JOIN", "the join has no ON")
		return nil
	}
	return a.newTimedJoin(left, parts, s, where).build(&plan.Join{Regular: true, Sides: make([]plan.Side, 2)}, s, shards)
}

// requireGrouped refuses a column that has no one value for a group, as SQL does.
func (a *analyzer) requireGrouped(q *query, t term) {
	if column, ok := q.ungrouped(t.Expr); ok {
		a.Report(diag.Misplaced, t.at, "add it to GROUP BY, or aggregate it, as in max("+column+")",
			"%s is neither in GROUP BY nor inside an aggregate, so it has no one value for a group", column)
	}
}

// sorting is an ORDER BY. As in SQL, it orders only the rows of the outermost query.
type sorting struct {
	keys    []plan.SortKey
	at      diag.Span
	limited bool
}

// rankTable applies SQL's DISTINCT and LIMIT, which span all rows, and returns what is left to do for ORDER BY.
func (c *chain) rankTable(q *query) *sorting {
	limit := q.syntax.Limit
	if !q.ranks() {
		return nil
	}
	if limit != nil && limit.Value == 0 {
		c.keep(term{lower.Bool(false), limit.At})
		return nil
	}
	c.columns = map[string]string{}
	if q.syntax.Distinct && !c.distinctItems(q) {
		return nil
	}
	var keys []plan.SortKey
	for i, key := range q.orderBy {
		keys = append(keys, plan.SortKey{Column: c.column(key), Descending: q.syntax.OrderBy[i].Descending})
	}
	partitionBy := c.columnsOf(q.limitBy)
	c.extend()
	if limit != nil {
		top := &plan.TopN{PartitionBy: partitionBy, OrderBy: keys, Limit: limit.Value, Number: c.generate("number"), Distribution: q.unsharded()}
		c.last = c.add(top, c.handedOn(), c.last)
	}
	if keys == nil {
		return nil
	}
	return &sorting{keys, q.orderBy[0].at, limit != nil}
}

// distinctItems keeps one of each set of equal rows, and leaves the select items as plain columns. It reports whether the keys
// of ORDER BY and LIMIT BY follow from those.
func (c *chain) distinctItems(q *query) bool {
	var selected []string
	names := map[string]string{}
	for i := range q.items {
		if item := &q.items[i]; item.Type.Kind != types.Null {
			name := c.column(item.term)
			names[item.CEL], item.Expr = name, lower.Column(types.Column{Name: name, Type: item.Type})
			if !slices.Contains(selected, name) {
				selected = append(selected, name)
			}
		}
	}
	c.extend()
	c.last, c.columns = c.distinct(c.last, selected, q.shards), map[string]string{}
	for _, keys := range [][]term{q.orderBy, q.limitBy} {
		for i := range keys {
			key := &keys[i]
			key.Expr = key.Replace(func(part *lower.Expr) (string, bool) { return names[part.CEL], names[part.CEL] != "" })
			if slices.ContainsFunc(key.Columns(), func(column types.Column) bool { return !slices.Contains(selected, column.Name) }) {
				c.Report(diag.Misplaced, key.at, "add it to the select list", "%s is not selected, so it has no one value for a row of SELECT DISTINCT", c.Text(key.at))
				return false
			}
		}
	}
	return true
}

// distinct returns each different value of some of n's columns once.
func (a *analyzer) distinct(n *node, columns []string, shards int) *node {
	if w := a.windowingOf(n); w.Kept() {
		groups := &plan.Aggregate{Window: w.Window, GroupBy: columns, Carry: columns, Distribution: unsharded(shards)}
		if w.Window.Measure == plan.BySession {
			groups.Window.PartitionBy = columns
		}
		n = a.add(groups, groups.Output(n.op.Schema), n)
		n.needsClock = &n.at
		return n
	}
	return a.add(&plan.Deduplicate{Key: columns, KeepFirst: true, Distribution: unsharded(shards)}, n.op.Schema.Pick(columns), n)
}

// topN applies an OVER that numbers rows, and whose numbers later rows can change.
func (c *chain) topN(o overColumns) {
	top := plan.TopN{PartitionBy: o.partitionBy, OrderBy: o.orderBy, Numbering: o.number.numbering, Number: o.number.output.Name, Distribution: o.spread}
	last := o.orderBy[len(o.orderBy)-1]
	switch t := c.timingOfCEL(c.last, last.Column); {
	case t.kind == atClock: // no two rows arrive together
		top.Numbering = plan.ByRowNumber
		top.OrderBy = o.orderBy[:len(o.orderBy)-1]
		top.Newest = last.Descending
	case t.isAttribute():
		top.Newest = last.Descending
	}
	input, kept := c.last, c.handedOn()
	c.numberUpTo(o.number.output, func(limit int64) *node {
		if limit == 1 && len(top.OrderBy) == 0 {
			rows := c.add(&plan.Deduplicate{Key: top.PartitionBy, KeepFirst: !top.Newest, Distribution: o.spread}, kept, input)
			return c.functor(rows, append(kept.Names(), top.Number), append(columnTerms(kept), term{lower.Integer(1, types.Long), o.at}))
		}
		limited := top
		limited.Limit = limit
		return c.add(&limited, slices.Concat(kept, o.added), input)
	})
}
