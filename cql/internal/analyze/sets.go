package analyze

import (
	"slices"

	"github.com/beamcql/beamcql/cql/internal/lower"
	"github.com/beamcql/beamcql/cql/internal/syntax"
	"github.com/beamcql/beamcql/internal/data/types"
	"github.com/beamcql/beamcql/internal/diag"
	"github.com/beamcql/beamcql/internal/expr/tree"
	"github.com/beamcql/beamcql/internal/plan"
)

// union analyzes UNION. Its columns have the names of the first branch, and the types that suit all. It returns nil after an error.
func (a *analyzer) union(u *syntax.Union) *selection {
	var branches []*selection
	for _, branch := range u.Branches {
		branches = append(branches, a.query(branch))
	}
	if slices.Contains(branches, nil) || a.exhausted() {
		return nil
	}
	rows := make([][]item, len(branches))
	for i, branch := range branches {
		rows[i] = branch.items
	}
	columns := a.commonColumns(rows, "branch", "UNION")
	if columns == nil {
		return nil
	}
	var inputs []*node
	for _, branch := range branches {
		inputs = append(inputs, a.project(branch, columns, false))
	}
	if slices.Contains(inputs, nil) {
		return nil
	}
	all := a.add(&plan.Pipe{}, identified(columns), inputs...)
	if u.Distinct {
		for i, column := range columns {
			if !a.groupable(column.Type, rows[0][i].at, "UNION without ALL") {
				return nil
			}
		}
		all = a.distinct(all, all.op.Schema.Names(), 0)
	}
	return selectionOf(all, rows[0])
}

// selectionOf returns the selection of a node's columns, with the names and positions of some items.
func selectionOf(n *node, like []item) *selection {
	s := &selection{input: n}
	for i, it := range like {
		s.items = append(s.items, item{term: term{lower.Column(n.op.Schema[i]), it.at}, name: it.name, aliased: it.aliased, named: it.named})
	}
	return s
}

// commonColumns returns the columns whose types suit every one of several lists of items, or nil after an error. part
// and whole name a list and the construct in messages, as in "branch" and "UNION".
func (a *analyzer) commonColumns(lists [][]item, part, whole string) types.Schema {
	for _, items := range lists[1:] {
		if len(items) != len(lists[0]) {
			a.Report(diag.ColumnCount, items[0].at.To(items[len(items)-1].at), "", "the first %s of %s has %s, and this has %d",
				part, whole, diag.Plural(len(lists[0]), "column"), len(items))
			return nil
		}
	}
	columns := make(types.Schema, len(lists[0]))
	for i := range columns {
		exprs := make([]*tree.Expr, len(lists))
		for j, items := range lists {
			exprs[j] = items[i].Expr
		}
		unified, misfit := a.rules.Unify(exprs)
		if misfit >= 0 {
			other := exprs[slices.IndexFunc(exprs, func(e *tree.Expr) bool { return e != exprs[misfit] && e.Type.Kind != types.Null })]
			a.Report(diag.TypeMismatch, lists[misfit][i].at, whole+" matches columns by position; convert one with CAST",
				"column %d of %s is %s in another %s, and this is %s", i+1, whole, brief(other.Type), part, brief(exprs[misfit].Type))
			return nil
		}
		columns[i] = types.Column{Name: lists[0][i].name, Type: lower.Typed(unified[0], types.String).Type}
		for j, items := range lists {
			items[i].Expr = unified[j]
			if unified[j].Type != unified[0].Type && unified[j].Type.Kind == types.Decimal {
				columns[i].Type = types.Decimal.Type()
			}
		}
	}
	return columns
}
