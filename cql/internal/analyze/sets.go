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

// setOperation analyzes UNION, INTERSECT or EXCEPT. Its columns have the names of the first branch, and the types that
// suit all branches. It returns nil after an error.
func (a *analyzer) setOperation(s *syntax.SetOperation) *selection {
	var branches []*selection
	for _, branch := range s.Branches {
		branches = append(branches, a.query(branch))
	}
	if slices.Contains(branches, nil) || a.exhausted() {
		return nil
	}
	lists := make([][]item, len(branches))
	for i, branch := range branches {
		lists[i] = branch.items
	}
	columns := a.commonColumns(lists, "branch", string(s.Op))
	if columns == nil {
		return nil
	}
	var inputs []*node
	for _, branch := range branches {
		inputs = append(inputs, a.project(branch, columns, false))
	}
	if slices.Contains(inputs, nil) || !a.canCompareRows(s, columns, lists[0]) {
		return nil
	}
	if s.Op == syntax.Union {
		rows := a.add(&plan.Pipe{}, identified(columns), inputs...)
		if s.Distinct {
			rows = a.distinct(rows, rows.op.Schema.Names(), 0)
		}
		return selectionOf(rows, lists[0])
	}
	if a.refuseBeamWindows(s.At, string(s.Op), inputs...) {
		return nil
	}
	rows := inputs[0]
	if s.Distinct {
		rows = a.group(rows, rows.op.Schema.Names())
	}
	for _, other := range inputs[1:] {
		if a.exhausted() {
			return nil
		}
		rows = a.matchRows(s, rows, other)
	}
	return selectionOf(rows, lists[0])
}

// canCompareRows reports whether a set operation can tell its rows apart, if it needs to.
func (a *analyzer) canCompareRows(s *syntax.SetOperation, columns types.Schema, first []item) bool {
	name := string(s.Op)
	if s.Op == syntax.Union {
		if !s.Distinct {
			return true
		}
		name = "UNION without ALL"
	}
	for i, column := range columns {
		if !a.groupable(column.Type, first[i].at, name) {
			return false
		}
	}
	return true
}

// matchRows returns the rows of left that right has too, for INTERSECT, or that it lacks, for EXCEPT.
// Without ALL, the rows of left must be distinct. With ALL, the nth copy of a row is matched with its nth copy in right.
func (a *analyzer) matchRows(s *syntax.SetOperation, left, right *node) *node {
	columns := left.op.Schema
	if s.Distinct {
		right = a.group(right, columns.Names())
	} else {
		left, right = a.numberCopies(left), a.numberCopies(right)
	}
	right, others := a.withNewNames(right, right.op.Schema)
	p := pairing{same: sameColumns(left.op.Schema, others)}
	if s.Op == syntax.Intersect {
		return a.narrowed(a.pair(left, right, p), columns)
	}
	right, found := a.flagged(right)
	p.outer[0] = true
	pairs := a.pair(left, right, p)
	pairs.construct = string(s.Op)
	unmatched := a.filter(pairs, term{lower.Must("isNull", lower.Column(found)), s.At})
	return a.narrowed(unmatched, columns)
}

// numberCopies adds a column that counts the copies of each row: 1, 2, 3.
func (a *analyzer) numberCopies(n *node) *node {
	number := a.newColumn("copy", types.Long.Type())
	copies := &plan.Analytic{PartitionBy: n.op.Schema.Names(), Number: number.Name, Limit: -1, Distribution: singleShard(0)}
	return a.add(copies, slices.Concat(n.op.Schema, types.Schema{number}), n)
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
