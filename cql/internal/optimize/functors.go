package optimize

import (
	"slices"
	"strings"

	"github.com/beamcql/beamcql/internal/data/types"
	"github.com/beamcql/beamcql/internal/expr/tree"
	"github.com/beamcql/beamcql/internal/plan"
)

func pruneFunctors(_ *graph, n *node, f *plan.Functor) bool {
	for i, e := range f.Exprs {
		if !isReference(e) || e.Tree().Name != n.Schema[i].Name {
			return false
		}
	}
	return slices.Equal(n.Schema, n.input().Schema) && n.bypass()
}

// definitions maps each column of a functor to the expression that computes it.
type definitions map[string]plan.Expr

func definitionsOf(schema types.Schema, f *plan.Functor) definitions {
	defined := make(definitions, len(f.Exprs))
	for i, e := range f.Exprs {
		defined[schema[i].Name] = e
	}
	return defined
}

// inline restates e over the input of the functor that it reads. It refuses if e may fail and one of the script's
// columns would lose its name, since the message of a bad row shows those columns' values beside e's CQL.
func (g *graph) inline(e plan.Expr, defined definitions) (inlined plan.Expr, ok bool) {
	facts := g.about(e.Tree())
	var columns []string
	for _, name := range e.Columns {
		d, isDefined := defined[name]
		if !isDefined { // the row's time
			columns = append(columns, name)
			continue
		}
		keepsName := d.Tree().IsColumn() && d.Tree().Name == name
		generated := strings.HasPrefix(name, "_")
		if !keepsName && (facts.opaque || facts.fails && !generated) {
			return e, false
		}
		columns = append(columns, d.Columns...)
	}
	d, isDefined := defined[e.Tree().Name]
	if isDefined && e.Tree().IsColumn() {
		d.Columns = unique(columns)
		return d, true
	}
	restated := substitute(e.Tree(), func(name string) *tree.Expr { return defined[name].Tree() })
	if restated.Length > max(e.Tree().Length, maxRewritten) {
		return e, false
	}
	e.Columns = unique(columns)
	return e.WithTree(restated), true
}

// mergeFunctors computes two functors in one. An inner expression that may fail must stay a column of its own:
// inside if(ok, x, 0) it would fail in fewer rows.
func mergeFunctors(g *graph, n *node, outer *plan.Functor) bool {
	inner, ok := private[*plan.Functor](n)
	if !ok {
		return false
	}
	uses := map[string]int{}
	copied := names{}
	outerFails := false
	for _, e := range outer.Exprs {
		countUses(e.Tree(), uses)
		if e.Tree().IsColumn() {
			copied[e.Tree().Name] = true
		}
		outerFails = outerFails || g.fails(e.Tree())
	}
	defined := definitionsOf(n.input().Schema, inner)
	innerFails := false
	for name, d := range defined {
		if !isLeaf(d.Tree()) && uses[name] > 1 || g.fails(d.Tree()) && !copied[name] {
			return false
		}
		innerFails = innerFails || g.fails(d.Tree())
	}
	if innerFails && outerFails && !sameStatement(n.Label, n.input().Label) {
		return false
	}
	exprs := make([]plan.Expr, len(outer.Exprs))
	for i, e := range outer.Exprs {
		exprs[i], ok = g.inline(e, defined)
		if !ok {
			return false
		}
	}
	n.Body = &plan.Functor{Exprs: exprs}
	if innerFails {
		n.Label = n.input().Label
	}
	n.absorb()
	return true
}

// sameStatement reports whether the bad rows of two operators are counted and worded alike.
func sameStatement(a, b plan.Label) bool { return a.Stream == b.Stream && a.Statement == b.Statement }
