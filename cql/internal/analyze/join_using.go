package analyze

import (
	"slices"
	"strings"

	"github.com/beamcql/beamcql/cql/internal/lower"
	"github.com/beamcql/beamcql/cql/internal/syntax"
	"github.com/beamcql/beamcql/internal/diag"
	"github.com/beamcql/beamcql/internal/expr/tree"
)

// resolvedColumn is a column that the analyzer has put into a condition, as for USING. It needs no name to be found.
type resolvedColumn struct {
	*syntax.Ident
	value *tree.Expr
}

// resolveUsing turns the USING or NATURAL of a join into its ON. It also returns the relation of the join's rows, without
// a node. There, each pair of matched columns is one column, and those come first; a qualifier still reaches either of the two.
func (a *analyzer) resolveUsing(s syntax.Join, left, right *relation) (resolved syntax.Join, both *relation, ok bool) {
	both = together([]*relation{left, right})
	if s.Using == nil && !s.Natural {
		return s, both, true
	}
	names := s.Using
	if s.Natural {
		names = commonNames(s, left, right)
	}
	if !a.distinctColumns(names) {
		return s, both, false
	}
	s.On = &syntax.Literal{Node: s.Node, Kind: syntax.BoolLit, Text: "true"} // for NATURAL without common columns
	both.shown = nil
	for i, name := range names {
		x := (&binder{analyzer: a, source: left, clause: "USING"}).ownColumn(name)
		y := (&binder{analyzer: a, source: right, clause: "USING"}).ownColumn(name)
		if x == nil || y == nil {
			return s, both, false
		}
		merged := a.mergeColumns(s.Kind, x, y)
		if merged == nil {
			a.Report(diag.TypeMismatch, name.At, "write ON, and convert one side with CAST",
				"column %s is %s on the left, and %s on the right", name.Text, brief(x.Type), brief(y.Type))
			return s, both, false
		}
		both.shown = append(both.shown, field{left.field(left.matches(name.Text)[0]).name, merged})
		written := &syntax.Ident{Name: name}
		equal := &syntax.Binary{Node: name.Node, Op: "=", OpAt: name.At, X: &resolvedColumn{written, x}, Y: &resolvedColumn{written, y}}
		if i == 0 {
			s.On = equal
		} else {
			s.On = &syntax.Binary{Node: s.Node, Op: "AND", OpAt: name.At, X: s.On, Y: equal}
		}
	}
	for _, f := range slices.Concat(left.fields(), right.fields()) {
		if !slices.ContainsFunc(names, func(name syntax.Name) bool { return strings.EqualFold(name.Text, f.name) }) {
			both.shown = append(both.shown, f)
		}
	}
	return s, both, true
}

// commonNames returns the names of the columns that a NATURAL JOIN matches, in the order of the left side.
func commonNames(s syntax.Join, left, right *relation) (names []syntax.Name) {
	for i, f := range left.fields() {
		if len(right.matches(f.name)) > 0 && left.matches(f.name)[0] == i {
			names = append(names, syntax.Name{Node: s.Node, Text: f.name})
		}
	}
	return names
}

// mergeColumns returns the one column that stands for two matched ones: that of a side which is never padded, or else
// whichever is not NULL. It returns nil if the two have no common type.
func (a *analyzer) mergeColumns(kind syntax.JoinKind, left, right *tree.Expr) *tree.Expr {
	unified, misfit := a.rules.Unify([]*tree.Expr{left, right})
	switch {
	case misfit >= 0:
		return nil
	case kind == syntax.RightJoin:
		return unified[1]
	case kind == syntax.FullJoin:
		return lower.Must("coalesce", unified...).As(unified[0].Type)
	}
	return unified[0]
}
