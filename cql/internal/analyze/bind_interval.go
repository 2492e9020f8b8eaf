package analyze

import (
	"strings"

	"github.com/beamcql/beamcql/cql/internal/lower"
	"github.com/beamcql/beamcql/cql/internal/syntax"
	"github.com/beamcql/beamcql/internal/data/chrono"
	"github.com/beamcql/beamcql/internal/data/types"
	"github.com/beamcql/beamcql/internal/diag"
	"github.com/beamcql/beamcql/internal/expr/function"
	"github.com/beamcql/beamcql/internal/expr/tree"
)

// No column holds an INTERVAL. Within an expression, one is a count of months or of milliseconds.

// intervalValue is a bound INTERVAL.
type intervalValue struct {
	count    *tree.Expr // a LONG; nil after an error
	inMonths bool
}

// isInterval reports whether an expression is an INTERVAL, which its form shows.
func isInterval(s syntax.Expr) bool {
	switch s := s.(type) {
	case *syntax.Interval, *syntax.Difference:
		return true
	case *syntax.Unary:
		return s.Op == "-" && isInterval(s.X)
	case *syntax.Binary:
		switch s.Op {
		case "+", "-":
			return isInterval(s.Y) && isInterval(s.X)
		case "*":
			return isInterval(s.Y) || isInterval(s.X)
		case "/":
			return isInterval(s.X)
		}
	}
	return false
}

// interval binds an expression for which isInterval holds.
func (b *binder) interval(s syntax.Expr) intervalValue {
	switch s := s.(type) {
	case *syntax.Interval:
		unit, count, ok := b.intervalCount(s)
		if !ok {
			return intervalValue{}
		}
		if unit.Days > 0 {
			count = min(max(count, -1<<32), 1<<32) * chrono.MillisPerDay // beyond any date
		}
		return intervalValue{lower.Integer(count, types.Long), unit.Months > 0}
	case *syntax.Difference:
		unit, _ := function.UnitNamed(s.Unit) // the parser knows the same units
		counted := &syntax.Literal{Node: s.Node, Kind: syntax.StringLit, Text: "millisecond"}
		if unit.Months > 0 {
			counted.Text = "month"
		}
		return intervalValue{b.bind(callOf(s.Node, "timestampdiff", counted, s.Y, s.X)), unit.Months > 0}
	case *syntax.Unary:
		negated := b.interval(s.X)
		if negated.count != nil {
			negated.count = lower.Must("negate", negated.count)
		}
		return negated
	case *syntax.Binary:
		return b.intervalArithmetic(s)
	}
	return intervalValue{}
}

func (b *binder) intervalArithmetic(s *syntax.Binary) intervalValue {
	x, y := s.X, s.Y
	if !isInterval(x) {
		x, y = y, x
	}
	left := b.interval(x)
	var right *tree.Expr
	if s.Op == "+" || s.Op == "-" {
		right = b.alike(s, left, b.interval(y))
	} else {
		right = b.bind(y)
	}
	if left.count == nil || right == nil {
		return intervalValue{}
	}
	count := b.apply(s.Op, s.Op, s.OpAt, []syntax.Expr{x, y}, left.count, right)
	if count == nil {
		return intervalValue{}
	}
	return intervalValue{lower.Must("tolong", count), left.inMonths}
}

// alike returns the count of the second of two intervals, or nil if they cannot be combined.
func (b *binder) alike(s *syntax.Binary, x, y intervalValue) *tree.Expr {
	if x.count == nil || y.count == nil {
		return nil
	}
	if x.inMonths != y.inMonths {
		b.Report(diag.TypeMismatch, s.OpAt, "months vary in length", "%s cannot take an INTERVAL of months with one of days or less", s.Op)
		return nil
	}
	return y.count
}

func (b *binder) compareIntervals(s *syntax.Binary) *tree.Expr {
	x := b.interval(s.X)
	y := b.alike(s, x, b.interval(s.Y))
	if y == nil {
		return nil
	}
	return lower.Must(s.Op, x.count, y)
}

// shiftByInterval binds x ± an interval that is computed.
func (b *binder) shiftByInterval(s *syntax.Binary) *tree.Expr {
	x, by := b.bind(s.X), b.interval(s.Y)
	if x == nil || by.count == nil {
		return nil
	}
	name := "add_millis"
	if by.inMonths {
		name = "add_months"
	}
	if s.Op == "-" {
		by.count = lower.Must("negate", by.count)
	}
	shifted, err := b.rules.Call(name, x, by.count)
	if err != nil {
		b.Report(diag.TypeMismatch, s.OpAt, "it needs a TIMESTAMP or a DATE", "an INTERVAL cannot be added to or subtracted from %s", brief(x.Type))
	}
	return shifted
}

func (b *binder) intervalText(s syntax.Expr) *tree.Expr {
	switch value := b.interval(s); {
	case value.count == nil:
		return nil
	case value.inMonths:
		return lower.Must("months_text", value.count)
	default:
		return lower.Must("millis_text", value.count)
	}
}

// intervalField is a part of an interval: its size, and how many of it make the next larger part, or 0.
type intervalField struct {
	inMonths  bool
	size, per int64
}

var intervalFields = map[string]intervalField{
	"year": {true, 12, 0}, "month": {true, 1, 12}, "day": {false, chrono.MillisPerDay, 0}, "hour": {false, 3_600_000, 24},
	"minute": {false, 60_000, 60}, "second": {false, 1000, 60}, "millisecond": {false, 1, 1000},
}

// intervalPart binds EXTRACT(unit FROM interval).
func (b *binder) intervalPart(s *syntax.Call) *tree.Expr {
	unit, _ := stringLiteral(s.Args[0])
	value := b.interval(s.Args[1])
	if value.count == nil {
		return nil
	}
	field, known := intervalFields[strings.ToLower(unit)]
	if !known || field.inMonths != value.inMonths {
		b.Report(diag.BadLiteral, s.Args[0].Span(), "", "this INTERVAL has no part %.40q", unit)
		return nil
	}
	whole := lower.Must("/", value.count, lower.Integer(field.size, types.Long))
	if field.per == 0 {
		return whole
	}
	return lower.Must("mod", whole, lower.Integer(field.per, types.Long))
}
