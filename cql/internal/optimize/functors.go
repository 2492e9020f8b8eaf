package optimize

import (
	"slices"
	"strings"

	"github.com/beamcql/beamcql/internal/plan"
)

func pruneFunctors(_ *graph, n *node, f *plan.Functor) bool {
	for i, e := range f.Exprs {
		if !isReference(e) || e.CEL != n.Schema[i].Name {
			return false
		}
	}
	return slices.Equal(n.Schema, n.input().Schema) && n.bypass()
}

// definition is how a functor computes one of its columns.
type definition struct {
	*term
	expr plan.Expr
}

func (g *graph) definitions(n *node, f *plan.Functor) map[string]definition {
	byName := make(map[string]definition, len(f.Exprs))
	for i, t := range g.scope(n.input().Schema).readAll(f.Exprs) {
		byName[n.Schema[i].Name] = definition{t, f.Exprs[i]}
	}
	return byName
}

// inline restates e, whose tree is t, over the input of the functor that it reads. It refuses if e may fail and one of
// the script's columns would lose its name, since the message of a bad row shows their values beside e's CQL.
func (g *graph) inline(e plan.Expr, t *term, definitions map[string]definition) (inlined plan.Expr, tree *term, ok bool) {
	var columns []string
	for _, name := range e.Columns {
		d, defined := definitions[name]
		switch generated := strings.HasPrefix(name, "_"); {
		case !defined: // the row's time
			columns = append(columns, name)
		case (d.form != column || d.text != name) && (t.opaque || t.fails && !generated):
			return e, t, false
		default:
			columns = append(columns, d.expr.Columns...)
		}
	}
	columns = names{}.without(columns)
	if d, defined := definitions[t.text]; defined && t.form == column {
		return plan.Expr{CEL: d.expr.CEL, Columns: columns, CQL: d.expr.CQL}, d.term, true
	}
	tree = g.substitute(t, func(name string) *term { return definitions[name].term })
	if tree.size > max(t.size, maxRewritten) {
		return e, t, false
	}
	return plan.Expr{CEL: tree.String(), Columns: columns, CQL: e.CQL}, tree, true
}

// mergeFunctors computes two functors in one. An inner expression that may fail must stay a column of its own:
// inside if(ok, x, 0) it would no longer fail in every row.
func mergeFunctors(g *graph, n *node, outer *plan.Functor) bool {
	inner, ok := private[*plan.Functor](n)
	if !ok {
		return false
	}
	definitions, terms := g.definitions(n.input(), inner), g.scope(n.input().Schema).readAll(outer.Exprs)
	uses, whole := map[string]int{}, names{}
	var innerFails, outerFails bool
	for _, t := range terms {
		t.uses(uses)
		if t.form == column {
			whole[t.text] = true
		}
		outerFails = outerFails || t.fails
	}
	for name, d := range definitions {
		innerFails = innerFails || d.fails
		if !d.isLeaf() && uses[name] > 1 || d.fails && !whole[name] {
			return false
		}
	}
	if innerFails && outerFails && !sameStatement(n.Label, n.input().Label) {
		return false
	}
	exprs := make([]plan.Expr, len(terms))
	for i, t := range terms {
		if exprs[i], _, ok = g.inline(outer.Exprs[i], t, definitions); !ok {
			return false
		}
	}
	n.Body = (&plan.Functor{Exprs: exprs})
	if innerFails {
		n.Label = n.input().Label
	}
	n.absorb()
	return true
}

// sameStatement reports whether the bad rows of two operators are counted and worded alike.
func sameStatement(a, b plan.Label) bool { return a.Stream == b.Stream && a.Statement == b.Statement }
