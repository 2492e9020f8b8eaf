package reference

import (
	"fmt"
	"slices"
	"strings"

	"github.com/beamcql/beamcql/testing/internal/random"
)

// plainScript returns chains of queries over one input.
func (g *generator) plainScript() script {
	g.usePrism(6)
	g.inputs = append(g.inputs, g.stream("input", random.Pick(g, g.IntN(4), 15, 30, 30, 45, 70)))
	s := g.script()
	for range 5 {
		g.finish(s.newPart(), g.plain(g.inputs[0], "a", g.windowKind()))
	}
	return s
}

// pairsPerScript is how many pairs of windows a script takes in turn, so that a few scripts in a row have them all.
const pairsPerScript = 4

// joinScript returns joins, lookups and COMBINEs over three inputs.
func (g *generator) joinScript() script {
	g.usePrism(24) // seldom, since these scripts have many stages
	for i := range 3 {
		g.inputs = append(g.inputs, g.stream(fmt.Sprint("in", i), random.Pick(g, g.IntN(4), 8, 12, 12, 18, 25)))
	}
	for i := range 2 {
		g.tables = append(g.tables, g.stream(fmt.Sprint("table", i), random.Pick(g, g.IntN(3), 4, 6)))
	}
	s := g.script()
	const n = uint64(windowKinds)
	for i := g.seed * pairsPerScript; i < (g.seed+1)*pairsPerScript; i++ {
		kinds := []windowKind{windowKind(i % n), windowKind(i / n % n)}
		if g.OneIn(4) {
			kinds = append(kinds, g.windowKind())
		}
		g.finish(s.newPart(), g.join(g.inputs, kinds...))
	}
	g.finish(s.newPart(), g.join(g.inputs, g.likelyWindows()...))
	g.finish(s.newPart(), g.lookUp(windowKind(g.seed%n)))
	random.Pick(g, g.union, g.multiInsert, g.joinOfResults, func(p *part) { g.finish(p, g.combine()) })(s.newPart())
	return s
}

// likelyWindows returns two or three windows that are more often used together than chance would have it.
func (g *generator) likelyWindows() []windowKind {
	family := random.Pick(g, slides, []windowKind{timeSlide}, []windowKind{timeBatch}, []windowKind{random.Pick(g, hop, unboundedBatch)})
	kinds := []windowKind{random.Pick(g, family...), random.Pick(g, family...)}
	if g.OneIn(2) {
		kinds = append(kinds, random.Pick(g, random.Pick(g, family...), g.windowKind()))
	}
	return kinds
}

// timed reports whether the time of a query's rows is known. That of an unbounded batch is not, on live input.
func (g *generator) timed(q *query) bool {
	return !g.live || all(q.sources, func(s *source) bool { return s.kind != unboundedBatch })
}

// timedQuery returns a timed query of any form over the inputs.
func (g *generator) timedQuery() *query {
	for {
		var q *query
		switch g.IntN(6) {
		case 0:
			q = g.plain(random.Pick(g, g.inputs...), "j", g.windowKind())
		case 1:
			q = g.lookUp(g.windowKind())
		case 2:
			q = g.combine()
		case 3:
			q = g.join(g.inputs, g.likelyWindows()...)
		default:
			q = g.join(g.inputs, g.windowKind(), g.windowKind())
		}
		if g.timed(q) {
			return q
		}
	}
}

// fill adds a stream to a part, with the rows of one query or the union of several.
func (g *generator) fill(p *part, queries ...*query) *stream {
	s := &stream{name: fmt.Sprint(p.name, "_", len(p.streams)), queries: queries}
	for _, q := range queries {
		g.inserts++
		q.insert, q.before = g.inserts, each(s.columns, null)
		for _, item := range q.items {
			item.cql, item.clock = q.alias(len(s.columns)), item.clock && len(queries) == 1
			s.columns = append(s.columns, item)
		}
	}
	for _, q := range queries {
		q.after = each(s.columns[len(q.before)+len(q.items):], null)
	}
	s.columns = numbered(s.columns)
	s.evaluate(g.settings)
	p.streams = append(p.streams, s)
	return s
}

func null(like expr) expr {
	return expr{cql: fmt.Sprintf("CAST(NULL AS %s)", like.kind), eval: func(scope) value { return nil }}
}

// inserts returns the statements that fill a stream.
func (s *stream) inserts() string {
	return strings.Join(each(s.queries, func(q *query) string { return fmt.Sprintf("INSERT INTO %s %s;\n", s.name, q) }), "")
}

// finish ends a part with some queries, sometimes followed by another one, and by one that shows the rows' times.
func (g *generator) finish(p *part, queries ...*query) {
	s := g.fill(p, queries...)
	then := func(q *query) {
		if len(s.queries) > 1 {
			p.text += fmt.Sprintf("CREATE STREAM %s (%s);\n", s.name, s.declaration())
		}
		p.text += s.inserts()
		s = g.fill(p, q)
	}
	if g.timed(s.queries[0]) && len(s.rows) < 150 && g.OneIn(3) {
		then(g.plain(s, "b", g.windowKind()))
	}
	if g.timed(s.queries[0]) && g.OneIn(3) {
		then(&query{prefix: "c", sources: []*source{{from: s}}, perRow: true, items: append(s.usable(), rowTime)})
	}
	p.text, p.outputs = p.text+s.inserts(), append(p.outputs, s)
}

func (g *generator) union(p *part) {
	queries := []*query{g.timedQuery(), g.timedQuery(), g.timedQuery()}
	g.finish(p, queries[:random.Pick(g, 2, 2, 3)]...)
}

// joinOfResults joins the results of two queries with each other or with an input.
func (g *generator) joinOfResults(p *part) {
	// The product lets the result of a plain sliding window enter after other results of the same row,
	// whatever the order of their INSERTs. So only the second query may be plain.
	first, second := g.timedQuery(), g.timedQuery()
	for first.plain() {
		first = g.timedQuery()
	}
	input := random.Pick(g, g.inputs...)
	if second.plain() && second.sources[0].kind == noWindow || g.OneIn(6) {
		second = &query{prefix: "j", sources: []*source{g.source(input, noWindow)}, passes: true, perRow: true, items: input.columns}
	}
	streams := []*stream{input}
	for _, q := range []*query{first, second} {
		s := g.fill(p, q)
		p.text += s.inserts()
		if len(s.rows) < 40 {
			streams = append(streams, s, s)
		}
	}
	g.finish(p, g.join(streams, g.windowKind(), g.windowKind()))
}

// multiInsert feeds two branches, with an output each or with one for both, from a subquery or a stream.
func (g *generator) multiInsert(p *part) {
	from := g.source(g.fill(p, g.timedQuery()), noWindow)
	if g.OneIn(2) {
		p.text += from.from.inserts()
	} else {
		from.from.name = fmt.Sprintf("(%s)", from.from.queries[0])
	}
	branches := make([]*query, 2)
	for i := range branches {
		q := &query{prefix: "b", sources: []*source{from}}
		g.complete(q, from.from.usable(), nil)
		q.distinct, q.orderBy, q.limit, branches[i] = false, nil, 0, q
	}
	p.text += "FROM " + from.String()
	for queries := range slices.Chunk(branches, random.Pick(g, 1, 2)) {
		s := g.fill(p, queries...)
		for _, q := range queries {
			p.text += fmt.Sprintf("\n  INSERT INTO %s %s", s.name, q.around(""))
		}
		p.outputs = append(p.outputs, s)
	}
	p.text += ";\n"
}

func (g *generator) script() script {
	return script{settings: g.settings, delay: g.unit * random.Pick[int64](g, 1, 4, 30), inputs: g.inputs, tables: g.tables}
}
