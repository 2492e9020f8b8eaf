package optimize

import (
	"slices"

	"github.com/beamcql/beamcql/internal/data/types"
	"github.com/beamcql/beamcql/internal/plan"
)

// graph is a plan in a form that is cheap to walk and to change.
//
// Operators put their IDs into the places of rows, so the order of nodes is part of the order of rows. Nodes come and go,
// but never pass each other. Their bodies and schemas may be shared with other plans: replace them, never change them.
type graph struct {
	*algebra
	plan  *plan.Plan
	nodes []*node
}

type node struct {
	*plan.Operator
	inputs  []edge
	readers []*node // one for each edge
}

type edge struct {
	from   *node
	stream string
}

func newGraph(p *plan.Plan, a *algebra) *graph {
	g := &graph{algebra: a, plan: p}
	for _, op := range p.Operators {
		g.nodes = append(g.nodes, &node{Operator: op})
	}
	for _, t := range p.Transitions {
		from, to := g.nodes[t.From], g.nodes[t.To]
		to.inputs, from.readers = append(to.inputs, edge{from, t.Stream}), append(from.readers, to)
	}
	return g
}

// store drops the nodes that nothing reads any more, numbers the others, and writes them to the plan.
func (g *graph) store() {
	for _, n := range slices.Backward(g.nodes) {
		if n.isDead() {
			n.read()
		}
	}
	g.nodes = slices.DeleteFunc(g.nodes, (*node).isDead)
	g.plan.Operators, g.plan.Transitions = nil, nil
	for i, n := range g.nodes {
		n.ID, g.plan.Operators = i, append(g.plan.Operators, n.Operator)
		for _, e := range n.inputs {
			g.plan.Transitions = append(g.plan.Transitions, plan.Transition{From: e.from.ID, To: i, Stream: e.stream})
		}
	}
}

func (n *node) isDead() bool { return len(n.readers) == 0 && !is[*plan.Output](n) }

func is[B plan.Body](n *node) bool {
	_, ok := n.Body.(B)
	return ok
}

// input returns the first of n's inputs.
func (n *node) input() *node { return n.inputs[0].from }

// private returns the body of n's input, if that is a B and nothing else reads it.
func private[B plan.Body](n *node) (B, bool) {
	body, ok := n.input().Body.(B)
	return body, ok && len(n.input().readers) == 1
}

// read replaces n's inputs.
func (n *node) read(inputs ...edge) {
	for _, e := range n.inputs {
		i := slices.Index(e.from.readers, n)
		e.from.readers = slices.Delete(e.from.readers, i, i+1)
	}
	n.inputs = inputs
	for _, e := range inputs {
		e.from.readers = append(e.from.readers, n)
	}
}

// redirect replaces one of n's inputs.
func (n *node) redirect(input int, e edge) {
	inputs := slices.Clone(n.inputs)
	inputs[input] = e
	n.read(inputs...)
}

// absorb makes n read what its input reads, once n does the work of both.
func (n *node) absorb() {
	inner := n.input()
	n.read(inner.inputs[0])
	inner.read()
}

// insert puts a new operator of n's statement between n and one of its inputs.
func (g *graph) insert(n *node, input int, body plan.Body, schema types.Schema) {
	added := &node{Operator: &plan.Operator{Label: n.Label, Schema: schema, Body: body}}
	added.read(n.inputs[input])
	n.redirect(input, edge{from: added})
	g.nodes = slices.Insert(g.nodes, slices.Index(g.nodes, n), added)
}

// insertFilter puts a filter before one of n's inputs, and after it a functor, which pruning narrows to what n reads.
func (g *graph) insertFilter(n *node, input int, condition plan.Expr) {
	schema := n.inputs[input].from.Schema
	g.insert(n, input, &plan.Filter{Condition: condition}, schema)
	g.insert(n, input, projection(schema), schema)
}

// projection returns the functor that hands on the columns of a schema.
func projection(schema types.Schema) *plan.Functor {
	exprs := make([]plan.Expr, len(schema))
	for i, c := range schema {
		exprs[i] = reference(c.Name)
	}
	return &plan.Functor{Exprs: exprs}
}

func reference(name string) plan.Expr { return plan.Expr{CEL: name, Columns: []string{name}} }

// isReference reports whether e is a plain column, and reads no other.
func isReference(e plan.Expr) bool { return len(e.Columns) == 1 && e.CEL == e.Columns[0] }

// feedsUnion reports whether a union reads n. It then orders n's rows by n's ID, and needs n to have exactly its columns.
func (n *node) feedsUnion() bool {
	return slices.ContainsFunc(n.readers, func(reader *node) bool { return is[*plan.Pipe](reader) && len(reader.inputs) > 1 })
}

// startsBranch reports whether n reads a Split, which tags rows for n.
func (n *node) startsBranch() bool { return len(n.inputs) > 0 && is[*plan.Split](n.input()) }

// bypass removes an operator that changes nothing, if it may go. Each transition from it merges with the one into it,
// and keeps the name of a stream that either carried.
func (n *node) bypass() bool {
	if n.feedsUnion() || n.startsBranch() {
		return false
	}
	into := n.inputs[0]
	for _, reader := range n.readers {
		i := slices.IndexFunc(reader.inputs, func(e edge) bool { return e.from == n })
		reader.inputs[i].from = into.from
		if reader.inputs[i].stream == "" {
			reader.inputs[i].stream = into.stream
		}
	}
	into.from.readers, n.readers = append(into.from.readers, n.readers...), nil
	n.read()
	return true
}
