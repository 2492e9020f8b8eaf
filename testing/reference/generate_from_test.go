package reference

import (
	"fmt"
	"slices"

	"github.com/beamcql/beamcql/testing/internal/random"
)

// mostPairs bounds a join, since the evaluator's cost grows with the square of its pairs.
const mostPairs = 200

// layout gathers the columns of the sources in FROM.
type layout struct {
	width   int
	columns []expr
}

// add appends a stream's columns. It returns what turns an expression over them into one over all of FROM.
func (l *layout) add(s *stream, alias string, nullable bool) func(expr) expr {
	offset := l.width
	qualify := func(e expr) expr {
		own := e.eval
		e.cql, e.clock = alias+"."+e.cql, e.clock && !nullable
		e.eval = func(s scope) value { return own(scope{row: row{values: s.values[offset:]}}) }
		return e
	}
	l.width, l.columns = l.width+len(s.columns), append(l.columns, each(s.usable(), qualify)...)
	return qualify
}

// operands returns expressions that are often equal to others.
func (g *generator) operands(columns []expr) []expr {
	few := keep(columns, func(e expr) bool { return e.few })
	whole := random.Pick(g, append(ofKind(few, integer), random.Pick(g, ofKind(columns, integer)...))...)
	return slices.Concat(few, few, some(g, columns, 3), []expr{whole,
		arithmetic(whole, " % 2", func(n int64) int64 { return n % 2 }),
		arithmetic(whole, " + 1", func(n int64) int64 { return n + 1 }),
	})
}

// counterpart returns a column to equate with an operand: one of the same name, or else any of the given kinds.
func (g *generator) counterpart(operand expr, columns []expr, kinds ...kind) (expr, bool) {
	candidates := ofKind(slices.Concat(g.operands(columns), columns), kinds...)
	if i := slices.IndexFunc(candidates, func(e expr) bool { return e.cql == operand.cql }); i >= 0 && !g.OneIn(3) {
		return candidates[i], true
	}
	if len(candidates) == 0 {
		return expr{}, false
	}
	return random.Pick(g, candidates...), true
}

// equality returns the operands of an equality between two sources. It may add to the first one's keys.
func (g *generator) equality(a, b *source) (expr, expr) {
	for {
		operand := random.Pick(g, g.operands(a.from.usable())...)
		if len(a.keys) > 0 && g.OneIn(2) {
			operand = random.Pick(g, a.keys...)
		}
		kinds := []kind{operand.kind}
		if operand.kind == integer && g.OneIn(6) {
			kinds = numbers
		}
		if other, ok := g.counterpart(operand, b.from.usable(), kinds...); ok {
			a.keys, b.keys = unique(append(a.keys, operand)), unique(append(b.keys, other))
			return operand, other
		}
	}
}

func (g *generator) equals(a, b expr) *expr {
	if g.OneIn(2) {
		a, b = b, a
	}
	return &expr{cql: a.cql + " = " + b.cql, eval: func(s scope) value { return equal(a.eval(s), b.eval(s)) }}
}

// relation returns a condition over two lists of columns that is no plain equality between them.
func (g *generator) relation(lefts, rights []expr) *expr {
	both := slices.Concat(lefts, rights)
	whole := func(columns []expr) expr { return random.Pick(g, ofKind(g.operands(columns), integer)...) }
	a, b := whole(lefts), whole(rights)
	switch g.IntN(6) {
	case 0:
		return g.condition(both)
	case 1:
		return g.equals(whole(both), whole(both))
	case 2:
		return &expr{cql: a.cql + " <=> " + b.cql, eval: func(s scope) value { return a.eval(s) == b.eval(s) }}
	case 3:
		one, other := g.equals(a, b), g.condition(both)
		return &expr{cql: "(" + one.cql + " OR " + other.cql + ")", eval: func(s scope) value { return one.holds(s) || other.holds(s) }}
	case 4:
		c := whole(both)
		return g.equals(b, expr{cql: a.cql + " + " + c.cql, eval: func(s scope) value {
			if a.eval(s) == nil || c.eval(s) == nil {
				return nil
			}
			return a.eval(s).(int64) + c.eval(s).(int64)
		}})
	}
	return &expr{cql: a.cql + " <= " + b.cql, eval: func(s scope) value {
		return a.eval(s) != nil && b.eval(s) != nil && compare(a.eval(s), b.eval(s)) <= 0
	}}
}

// join returns a join of some of the streams with a window of each kind. It seldom has no pairs.
func (g *generator) join(streams []*stream, kinds ...windowKind) *query {
	if g.live && kinds[0] == unboundedBatch && kinds[1] == unboundedBatch {
		kinds = kinds[:2] // their pairs have no time on live input, so the product refuses to join them further
	}
	for {
		q := g.anyJoin(streams, kinds)
		pairs := flatten(q.updates(g.settings), func(u update) []*scope { return u.enter })
		if len(pairs) <= mostPairs && (slices.ContainsFunc(pairs, matched) || g.OneIn(20)) {
			return q
		}
	}
}

func matched(pair *scope) bool { return !slices.Contains(pair.halves[:], nil) }

func (g *generator) anyJoin(streams []*stream, kinds []windowKind) *query {
	q := &query{prefix: "j", sources: g.sources(streams, kinds)}
	for _, s := range q.sources[1:] {
		s.join = random.Pick(g, innerJoin, innerJoin, leftJoin, rightJoin, fullJoin, random.Pick(g, crossJoin, commaJoin))
	}
	if g.OneIn(4) {
		random.Pick(g, q.sources...).unidirection = true
	}
	outer := slices.ContainsFunc(q.sources, func(s *source) bool { return s.join > innerJoin })
	var l layout
	var qualify []func(expr) expr
	for i, s := range q.sources {
		earlier := l.columns
		qualify = append(qualify, l.add(s.from, s.alias, outer))
		if i == 0 {
			continue
		}
		condition := &s.on
		if s.join < innerJoin {
			condition = &q.where
			if g.OneIn(2) {
				continue
			}
		}
		for range random.Pick(g, 0, 1, 1, 1, 1, 2) {
			other := g.IntN(i)
			a, b := g.equality(q.sources[other], s)
			*condition = and(*condition, g.equals(qualify[other](a), qualify[i](b)))
		}
		if *condition == nil || g.OneIn(4) {
			*condition = and(*condition, g.relation(earlier, l.columns[len(earlier):]))
		}
		if g.OneIn(8) {
			q.where = and(q.where, g.relation(earlier, l.columns[len(earlier):]))
		}
	}
	if g.OneIn(2) {
		for _, s := range keep(q.sources, func(s *source) bool { return s.kind != noWindow }) {
			s.partitionBy = s.keys
		}
	}
	keyed := g.IntN(len(q.sources))
	g.complete(q, l.columns, each(q.sources[keyed].keys, qualify[keyed]))
	return q
}

// sources returns a source for each kind of window. Their windows are often of one length.
func (g *generator) sources(streams []*stream, kinds []windowKind) []*source {
	var sources []*source
	for i, kind := range kinds {
		s := g.source(random.Pick(g, streams...), kind)
		s.alias = fmt.Sprint("s", i)
		if i > 0 && sources[i-1].kind == s.kind && !g.OneIn(4) {
			s.size, s.every = sources[i-1].size, sources[i-1].every
		}
		sources = append(sources, s)
	}
	return sources
}

// combine returns a COMBINE of two or three inputs.
func (g *generator) combine() *query {
	q := &query{prefix: "j", combine: true, sources: g.sources(g.inputs, make([]windowKind, random.Pick(g, 2, 2, 3)))}
	key := random.Pick(g, g.operands(inputSchema())...)
	var l layout
	var keys []expr
	for _, s := range q.sources {
		own, _ := g.counterpart(key, s.from.columns, key.kind) // an input has every kind
		s.join, s.keys = commaJoin, []expr{own}
		keys = append(keys, l.add(s.from, s.alias, false)(own))
	}
	g.complete(q, l.columns, some(g, keys, 1))
	return q
}

// lookUp returns a query over an input with one or two lookups.
func (g *generator) lookUp(kind windowKind) *query {
	q := &query{prefix: "j", sources: g.sources(g.inputs, []windowKind{kind})}
	var l layout
	keys := each(q.sources[0].partitionBy, l.add(q.sources[0].from, q.sources[0].alias, false))
	for i := range random.Pick(g, 1, 1, 2) {
		next := lookup{table: random.Pick(g, g.tables...), alias: fmt.Sprint("t", i), join: random.Pick(g, commaJoin, leftJoin)}
		columns := next.table.columns
		next.keys = some(g, append(keep(columns, func(e expr) bool { return e.few }), random.Pick(g, ofKind(columns, integer, text)...)), random.Pick(g, 1, 1, 2))
		next.keys = unique(next.keys)
		for _, key := range next.keys {
			key.cql = q.sources[0].alias + "." + key.cql
			argument, _ := g.counterpart(key, l.columns, key.kind) // an input has every kind
			next.arguments = append(next.arguments, argument)
		}
		q.lookups = append(q.lookups, next)
		l.add(next.table, next.alias, true)
	}
	g.complete(q, l.columns, keys)
	return q
}
