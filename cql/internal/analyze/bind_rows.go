package analyze

import (
	"github.com/beamcql/beamcql/cql/internal/syntax"
	"github.com/beamcql/beamcql/internal/diag"
	"github.com/beamcql/beamcql/internal/expr/tree"
)

// Rows that are written out are compared field by field, so that a NULL field makes the result unknown, as SQL has it.
// In the cql dialect, ROW(a, b) is one value in which NULL equals NULL, and only (a, b) is compared so.

// writtenFields returns the fields of an expression that is such a row, or nil.
func (b *binder) writtenFields(s syntax.Expr) (fields []syntax.Expr) {
	row, ok := s.(*syntax.Constructor)
	if !ok || row.Word != "ROW" || !row.Bare && !b.rules.IsSQL() {
		return nil
	}
	for _, part := range row.Parts {
		fields = append(fields, part.Expr)
	}
	return fields
}

// rowComparison returns the comparison of two rows as one of their fields, or nil if s is something else.
func (b *binder) rowComparison(s *syntax.Binary) syntax.Expr {
	x, y := b.writtenFields(s.X), b.writtenFields(s.Y)
	if !isComparison(s.Op) || x == nil || len(x) != len(y) {
		return nil
	}
	join := func(op string, x, y syntax.Expr) syntax.Expr {
		return &syntax.Binary{Node: s.Node, Op: op, OpAt: s.OpAt, X: x, Y: y}
	}
	last := len(x) - 1
	all := join(s.Op, x[last], y[last])
	for i := last - 1; i >= 0; i-- {
		switch s.Op {
		case "=", "<=>":
			all = join("AND", join(s.Op, x[i], y[i]), all)
		case "<>":
			all = join("OR", join(s.Op, x[i], y[i]), all)
		default: // the first fields that differ decide
			all = join("OR", join(s.Op[:1], x[i], y[i]), join("AND", join("=", x[i], y[i]), all))
		}
	}
	return all
}

// rowMembership returns (a, b) IN (rows) as comparisons, or nil if s is something else. It leaves out any NOT.
func (b *binder) rowMembership(s *syntax.In) syntax.Expr {
	if b.writtenFields(s.X) == nil || len(s.List) == 0 {
		return nil
	}
	var anyOf func(rows []syntax.Expr) syntax.Expr
	anyOf = func(rows []syntax.Expr) syntax.Expr { // as a balanced tree, so that a long list stays shallow
		if len(rows) == 1 {
			return &syntax.Binary{Node: s.Node, Op: "=", OpAt: rows[0].Span(), X: s.X, Y: rows[0]}
		}
		return &syntax.Binary{Node: s.Node, Op: "OR", OpAt: s.At, X: anyOf(rows[:len(rows)/2]), Y: anyOf(rows[len(rows)/2:])}
	}
	return anyOf(s.List)
}

// overlaps binds (start, end) OVERLAPS (start, end). An end may be an INTERVAL, and may come before its start.
func (b *binder) overlaps(s *syntax.Binary) *tree.Expr {
	var first, last [2]syntax.Expr
	for i, period := range []syntax.Expr{s.X, s.Y} {
		ends := b.writtenFields(period)
		if len(ends) != 2 {
			b.Report(diag.TypeMismatch, period.Span(), "write (start, end) or (start, INTERVAL '1' DAY)", "OVERLAPS needs two periods")
			return nil
		}
		if isInterval(ends[1]) {
			ends[1] = &syntax.Binary{Node: s.Node, Op: "+", OpAt: s.OpAt, X: ends[0], Y: ends[1]}
		}
		first[i], last[i] = callOf(s.Node, "least", ends...), callOf(s.Node, "greatest", ends...)
	}
	reaches := func(i int) syntax.Expr {
		return &syntax.Binary{Node: s.Node, Op: ">=", OpAt: s.OpAt, X: last[i], Y: first[1-i]}
	}
	return b.bind(&syntax.Binary{Node: s.Node, Op: "AND", OpAt: s.OpAt, X: reaches(0), Y: reaches(1)})
}

// callOf returns a call as if it had been written at a place.
func callOf(at syntax.Node, name string, args ...syntax.Expr) *syntax.Call {
	return &syntax.Call{Node: at, Name: syntax.Name{Node: at, Text: name}, Args: args}
}
