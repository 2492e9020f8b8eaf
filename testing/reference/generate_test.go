package reference

import (
	"fmt"
	"math/big"
	"slices"

	"github.com/beamcql/beamcql/testing/internal/random"
)

var (
	rowTime     = expr{cql: "CAST(rowtime() AS LONG)", clock: true, eval: func(s scope) value { return s.time }}
	windowStart = expr{cql: "CAST(window_start() AS LONG)", clock: true, eval: func(s scope) value { return s.start }}
	windowEnd   = expr{cql: "CAST(window_end() AS LONG)", clock: true, eval: func(s scope) value { return s.end }}
	countAll    = expr{cql: "count(*)", few: true, eval: func(s scope) value { return int64(len(s.group)) }}
)

// slides are the windows that allow EXCLUDE NOW.
var slides = []windowKind{unboundedSlide, rowsSlide, timeSlide, triggerSlide, today}

func ofKind(list []expr, kinds ...kind) []expr {
	return keep(list, func(e expr) bool { return slices.Contains(kinds, e.kind) })
}

// some returns from one to most different elements, or none of an empty list.
func some[A any](g *generator, list []A, most int) []A {
	return each(g.Perm(len(list))[:min(len(list), 1+g.IntN(most))], func(i int) A { return list[i] })
}

// usable returns the columns of a stream that a query can use. One of them is an integer.
func (s *stream) usable() []expr { return ofKind(s.columns, scalars...) }

func (g *generator) windowKind() windowKind { return windowKind(g.IntN(int(windowKinds))) }

func (g *generator) source(from *stream, kind windowKind) *source {
	s := &source{from: from, window: g.window(kind, from.usable())}
	if g.OneIn(4) {
		s.filter = g.condition(from.usable())
	}
	return s
}

// plain returns a query over one stream.
func (g *generator) plain(from *stream, prefix string, kind windowKind) *query {
	q := &query{prefix: prefix, sources: []*source{g.source(from, kind)}}
	g.complete(q, from.usable(), q.sources[0].partitionBy)
	return q
}

// complete adds all but FROM to a query. It often groups by the keys, since the product then uses shards.
func (g *generator) complete(q *query, columns, keys []expr) {
	switch g.IntN(6) {
	case 0, 1:
		q.groupBy = keys
	case 2:
		q.groupBy = slices.Concat(g.keys(columns), keys)
	case 3:
		q.groupBy = some(g, keys, 1)
	case 4:
		q.groupBy = g.keys(columns)
	}
	q.groupBy = unique(q.groupBy)
	operands := slices.Clone(columns)
	if q.allowsPrevious() && g.OneIn(3) {
		for _, column := range some(g, columns, 2) {
			operands = append(operands, previous(g.IntN(4), column), previous(1, column))
		}
	}
	if g.OneIn(3) && (!q.joins() || q.batchSources() == 1 || g.timed(q)) {
		operands = append(operands, rowTime)
	}
	if g.OneIn(3) {
		q.where = and(q.where, g.condition(operands))
	}
	g.items(q, operands)
	g.trim(q, operands)
}

func unique(list []expr) []expr {
	return firsts(list, 1, func(e expr) []value { return []value{e.cql} })
}

// and joins two conditions, of which the first may be absent.
func and(a, b *expr) *expr {
	if a == nil {
		return b
	}
	return &expr{cql: a.cql + " AND " + b.cql, eval: func(s scope) value { return a.holds(s) && b.holds(s) }}
}

func (q *query) groupsBy(e expr) bool {
	return slices.ContainsFunc(q.groupBy, func(key expr) bool { return key.cql == e.cql })
}

func (q *query) allowsPrevious() bool {
	if !q.plain() {
		return false
	}
	switch w := q.sources[0].window; w.kind {
	case rowsSort, timeSort:
		return false
	case noWindow:
		return len(q.groupBy) == 0 // it is always NULL, and the language does not say whether that makes a result for each group or each row
	case session:
		return len(q.groupBy) == 0 || all(w.partitionBy, q.groupsBy)
	}
	return true
}

func (g *generator) window(kind windowKind, columns []expr) window {
	w := window{kind: kind, size: g.length(), by: rowTime}
	clocks := keep(columns, func(e expr) bool { return e.clock })
	if len(clocks) > 0 {
		w.by = random.Pick(g, clocks...)
	} else if kind == timeSort {
		w.kind = rowsSort
	}
	w.every = w.size
	switch w.kind {
	case rowsSlide, rowsBatch, rowsSort:
		w.size = random.Pick[int64](g, 1, 2, 2, 3, 4, 7, 20)
	case hop:
		w.every = g.length()
	}
	if w.kind == rowsSort {
		w.by = random.Pick(g, columns...)
	}
	if kind != noWindow && g.OneIn(2) {
		w.partitionBy = g.keys(columns)
	}
	return w
}

func (g *generator) length() int64 {
	if g.unit >= hour && g.OneIn(2) {
		return day * random.Pick[int64](g, 1, 1, 2, 3)
	}
	return g.unit * random.Pick[int64](g, 1, 2, 3, 4, 5, 8, 20)
}

func (g *generator) keys(columns []expr) []expr {
	remainder := arithmetic(random.Pick(g, ofKind(columns, integer)...), " % 3", func(n int64) int64 { return n % 3 })
	remainder.few = true
	other := random.Pick(g, columns...)
	return some(g, append(keep(columns, func(e expr) bool { return e.few || e.cql == other.cql }), remainder), 2)
}

func arithmetic(whole expr, suffix string, f func(int64) int64) expr {
	return expr{cql: whole.cql + suffix, eval: func(s scope) value {
		if n, ok := whole.eval(s).(int64); ok {
			return f(n)
		}
		return nil
	}}
}

func previous(n int, e expr) expr {
	return expr{cql: fmt.Sprintf("previous(%d, %s)", n, e.cql), kind: e.kind, eval: func(s scope) value {
		if n >= len(s.history) {
			return nil
		}
		return e.eval(scope{row: s.history[len(s.history)-1-n]})
	}}
}

func (g *generator) condition(operands []expr) *expr {
	e := random.Pick(g, ofKind(operands, scalars...)...)
	switch {
	case e.clock:
		return &expr{cql: e.cql + " % 7 <> 0", eval: func(s scope) value { return e.eval(s).(int64)%7 != 0 }}
	case g.OneIn(4):
		return &expr{cql: e.cql + " IS NOT NULL", eval: func(s scope) value { return e.eval(s) != nil }}
	}
	literal := [...]string{integer: "1", double: "0.25D", exact: "1.0BD", text: "'b'"}[e.kind]
	bound := [...]value{integer: int64(1), double: 0.25, exact: decimal{Rat: big.NewRat(1, 1)}, text: "b"}[e.kind]
	excluded := g.IntN(3)
	return &expr{cql: e.cql + [...]string{" >= ", " <> ", " <= "}[excluded] + literal, eval: func(s scope) value {
		v := e.eval(s)
		return v != nil && compare(v, bound) != excluded-1
	}}
}

func (g *generator) aggregate(operands []expr) expr {
	c := call{aggregate: random.Pick(g, aggregates...), order: random.Pick(g, operands...), distinct: g.OneIn(4)}
	candidates := ofKind(operands, c.operands...)
	if len(candidates) == 0 || g.OneIn(8) {
		return countAll
	}
	c.operand = random.Pick(g, candidates...)
	arguments, suffix := c.operand.cql, ""
	switch {
	case c.by != 0:
		arguments += ", " + c.order.cql
	case c.literal != "":
		arguments += ", " + c.literal
	case c.name == "count" && g.OneIn(3):
		arguments = "*"
		c.operand = rowTime
		c.distinct = false
	}
	if c.distinct {
		arguments = "DISTINCT " + arguments
	}
	if g.OneIn(4) {
		c.filter = g.condition(operands)
		if g.OneIn(2) {
			arguments += ", " + c.filter.cql
		} else {
			suffix = " FILTER (WHERE " + c.filter.cql + ")"
		}
	}
	cql := c.name + "(" + arguments + ")" + suffix
	if c.name == "array_agg" {
		cql = "tostring(" + cql + ")"
	}
	return expr{cql: cql, kind: c.result(c.operand.kind), eval: c.eval}
}

// items fills in the select list, which always has an integer.
func (g *generator) items(q *query, operands []expr) {
	bare := keep(operands, func(e expr) bool { return !q.groupsBy(e) })
	q.perRow = g.OneIn(2) && len(bare) > 0
	if q.perRow {
		q.items = some(g, bare, 3)
	}
	if !g.OneIn(4) {
		q.items = append(q.items, q.groupBy...)
	}
	if len(q.items) == 0 || !g.OneIn(4) {
		for range 1 + g.IntN(4) {
			q.items = append(q.items, g.aggregate(operands))
		}
	}
	bounded := slices.Contains([]windowKind{timeBatch, hop, session}, q.sources[0].kind)
	if bounded && q.batchSources() == len(q.sources) && g.OneIn(2) {
		q.items = append(q.items, some(g, []expr{windowStart, windowEnd}, 2)...)
	}
	if len(ofKind(q.items, integer)) == 0 {
		q.items = append(q.items, countAll)
	}
	if !q.perRow && all(q.sources, func(s *source) bool { return slices.Contains(slides, s.kind) }) && g.OneIn(3) {
		for _, s := range q.sources {
			s.excludeNow = true
		}
	}
}

// trim adds HAVING, DISTINCT, ORDER BY and LIMIT.
func (g *generator) trim(q *query, operands []expr) {
	var visible []expr
	for i, item := range q.items {
		item.cql = q.alias(i)
		visible = append(visible, item)
	}
	q.distinct = len(ofKind(visible, rounded)) == 0 && g.OneIn(5)
	if !q.distinct {
		visible = slices.Concat(visible, q.groupBy, []expr{g.aggregate(operands)})
	}
	visible = ofKind(visible, scalars...)
	if g.OneIn(4) {
		q.having = g.condition(visible)
	}
	if g.OneIn(3) {
		q.orderBy = each(some(g, visible, 2), func(e expr) sortKey { return sortKey{e, g.OneIn(2)} })
	}
	if g.OneIn(4) {
		q.limit = 1 + g.IntN(3)
		if g.OneIn(2) {
			q.limitBy = some(g, visible, 2)
		}
	}
}
