package analyze

import (
	"github.com/beamcql/beamcql/cql/internal/lower"
	"github.com/beamcql/beamcql/cql/internal/syntax"
	"github.com/beamcql/beamcql/internal/data/types"
	"github.com/beamcql/beamcql/internal/diag"
	"github.com/beamcql/beamcql/internal/expr/tree"
)

// conjuncts returns the conditions that AND joins in e, which may be nil.
func conjuncts(e syntax.Expr) []syntax.Expr {
	if e == nil {
		return nil
	}
	and, ok := e.(*syntax.Binary)
	if ok && and.Op == "AND" {
		return append(conjuncts(and.X), conjuncts(and.Y)...)
	}
	return []syntax.Expr{e}
}

// equality is a condition x = y, with both operands converted to the type in which they are compared.
type equality struct{ x, y term }

// requireOn reports whether a join has the ON that its kind needs.
func (a *analyzer) requireOn(s syntax.Join) bool {
	if s.On == nil && s.Kind != syntax.CrossJoin && a.rules.IsSQL() { // in cql every pair matches, as in StreamCQL
		a.Report(diag.BadJoin, s.At, "add ON a.key = b.key; to pair every row with every other, write CROSS JOIN", "the join has no ON")
		return false
	}
	return true
}

// bindOn binds some conditions of a join's ON over the join's sources. It offers each equality to addKey, and returns
// the AND of the conditions that do not become keys, or nil if there are none.
func (a *analyzer) bindOn(s syntax.Join, conditions []syntax.Expr, parts []*relation, addKey func(equality) bool) (rest *term, ok bool) {
	b := &binder{analyzer: a, source: together(parts), clause: "ON"}
	ok = true
	var others []*tree.Expr
	for _, written := range conditions {
		condition, bound := b.condition(written)
		if !bound {
			ok = false
			continue
		}
		binary, isBinary := written.(*syntax.Binary)
		if isBinary && binary.Op == "=" && addKey(equalityOf(binary, condition.Expr)) {
			continue
		}
		others = append(others, condition.Expr)
	}
	if others != nil {
		rest = &term{lower.All(others), s.On.Span()}
	}
	return rest, ok
}

func equalityOf(written *syntax.Binary, bound *tree.Expr) equality {
	return equality{term{bound.Args[0], written.X.Span()}, term{bound.Args[1], written.Y.Span()}}
}

// joinKeys are the values that must be equal in a pair: those of the left side, and those of the right.
type joinKeys [2][]term

// add makes a key of an equality between the last of some sources and those before it, and reports whether it is one.
func (k *joinKeys) add(e equality, parts []*relation) bool {
	left, right := together(parts[:len(parts)-1]), parts[len(parts)-1]
	x, y := e.x, e.y
	if right.owns(x.Expr) {
		x, y = y, x
	}
	if !x.Type.Groupable() || !right.owns(y.Expr) || !left.owns(x.Expr) {
		return false
	}
	k[0] = append(k[0], x)
	k[1] = append(k[1], y)
	return true
}

// plainEqualities returns the conditions of a WHERE that equate two columns or fields.
// Those cannot fail, so a join may use them as keys. It reports no errors.
func (r *relation) plainEqualities(rules lower.Rules, conditions []syntax.Expr) (found []equality) {
	for _, condition := range conditions {
		binary, ok := condition.(*syntax.Binary)
		if !ok || binary.Op != "=" {
			continue
		}
		x, y := r.plainValue(binary.X), r.plainValue(binary.Y)
		if x == nil || y == nil {
			continue
		}
		bound, err := rules.Call("=", x, y)
		if err == nil && (x.Type.Kind == types.String) == (y.Type.Kind == types.String) { // a cast of text can fail
			found = append(found, equalityOf(binary, bound))
		}
	}
	return found
}

// plainValue returns the column, or the field of one, that an expression names; or nil. It reports no errors.
func (r *relation) plainValue(e syntax.Expr) *tree.Expr {
	switch e := e.(type) {
	case *resolvedColumn:
		return e.value
	case *syntax.Ident:
		return r.lookup(e.Text)
	case *syntax.Field:
		of, ok := e.Of.(*syntax.Ident)
		if ok && len(r.named(of.Text)) == 1 {
			return r.named(of.Text)[0].lookup(e.Name.Text)
		}
		row := r.plainValue(e.Of)
		if row != nil && row.Type.Kind == types.Row && fieldIndex(row.Type, e.Name.Text) >= 0 {
			return lower.Field(row, fieldIndex(row.Type, e.Name.Text))
		}
	}
	return nil
}
