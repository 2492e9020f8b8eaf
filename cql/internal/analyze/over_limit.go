package analyze

import (
	"cmp"
	"strconv"

	"github.com/beamcql/beamcql/cql/internal/syntax"
	"github.com/beamcql/beamcql/internal/data/types"
	"github.com/beamcql/beamcql/internal/plan"
)

// numbered is set on an operator that numbers rows, so that a later WHERE can make a Top-N of it.
type numbered struct {
	column string
	upTo   func(limit int64) *node // adds one that drops the rows past a limit, or none if that is negative
}

func (c *chain) numberUpTo(column types.Column, upTo func(limit int64) *node) {
	c.last = upTo(-1)
	c.last.numbered = &numbered{column.Name, upTo}
}

// limitNumbers has the rows that WHERE drops for their number dropped where they are numbered. It also returns what is
// left of WHERE, so that a number which nothing else reads need not be kept up to date.
func (a *analyzer) limitNumbers(source *relation, where syntax.Expr) (_ *relation, rest syntax.Expr) {
	if and, ok := where.(*syntax.Binary); ok && and.Op == "AND" {
		left := *and
		source, left.X = a.limitNumbers(source, and.X)
		source, left.Y = a.limitNumbers(source, and.Y)
		if left.X == nil || left.Y == nil {
			return source, cmp.Or(left.X, left.Y)
		}
		return source, &left
	}
	written, limit := upperBound(where)
	column := source.plainColumn(written)
	if column == nil {
		return source, where
	}
	limited := *source
	limited.node = a.withinLimit(source.node, column.CEL, max(limit, 1))
	if limited.node == nil {
		return source, where
	}
	if s, ok := where.(*syntax.Binary); ok && (limit == 1 || limit > 1 && s.Op != "=") {
		return &limited, nil
	}
	return &limited, where
}

// upperBound returns what a condition holds to a literal limit, or nil.
func upperBound(condition syntax.Expr) (e syntax.Expr, limit int64) {
	var bound syntax.Expr
	switch s := condition.(type) {
	case *syntax.Between:
		if !s.Not {
			e, bound = s.X, s.High
		}
	case *syntax.Binary:
		if _, reversed := s.X.(*syntax.Literal); reversed && (s.Op == ">=" || s.Op == ">" || s.Op == "=") {
			e, bound = s.Y, s.X
		} else if s.Op == "<=" || s.Op == "<" || s.Op == "=" {
			e, bound = s.X, s.Y
		}
		if s.Op == "<" || s.Op == ">" {
			limit = -1
		}
	}
	literal, ok := bound.(*syntax.Literal)
	if !ok || literal.Kind != syntax.IntLit && literal.Kind != syntax.LongLit {
		return nil, 0
	}
	n, err := strconv.ParseInt(literal.Text, 10, 32)
	if err != nil {
		return nil, 0
	}
	return e, limit + n
}

// withinLimit returns n's rows less some whose column is past a limit, or nil if the column is no number that OVER has given.
func (a *analyzer) withinLimit(n *node, column string, limit int64) *node {
	index := n.op.Schema.Index(column)
	if index < 0 {
		return nil
	}
	if n.numbered != nil && n.numbered.column == column {
		rows := n.numbered.upTo(limit)
		rows.op.Label, rows.at = n.op.Label, n.at
		return rows
	}
	switch body := n.op.Body.(type) {
	case *plan.Functor:
		column = body.Exprs[index].CEL
	case *plan.Filter, *plan.Lookup:
	default:
		return nil
	}
	input := a.withinLimit(n.inputs[0], column, limit)
	if input == nil {
		return nil
	}
	changed := a.copyNode(n)
	changed.inputs[0], changed.updater = input, input.updater
	return changed
}
