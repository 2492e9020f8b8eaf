package analyze

import (
	"errors"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/beamcql/beamcql/cql/internal/lower"
	"github.com/beamcql/beamcql/cql/internal/syntax"
	"github.com/beamcql/beamcql/internal/data/types"
	"github.com/beamcql/beamcql/internal/diag"
	"github.com/beamcql/beamcql/internal/expr/function"
	"github.com/beamcql/beamcql/internal/expr/tree"
)

func negateIf(not bool, e *tree.Expr) *tree.Expr {
	if not && e != nil {
		return lower.Must("not", e)
	}
	return e
}

func isUntypedNull(e *tree.Expr) bool { return e.Type.Kind == types.Null }

func isComparison(op string) bool {
	return slices.Contains([]string{"=", "<>", "<", "<=", ">", ">=", "<=>"}, op)
}

func (b *binder) unary(s *syntax.Unary) *tree.Expr {
	switch s.Op {
	case "-":
		return b.operator("negate", s.Op, s.At, s.X)
	case "+":
		e := b.bind(s.X)
		if e == nil || b.apply("negate", s.Op, s.At, []syntax.Expr{s.X}, e) == nil {
			return nil
		}
		return e
	}
	return b.operator(strings.ToLower(s.Op), s.Op, s.At, s.X)
}

func (b *binder) binary(s *syntax.Binary) *tree.Expr {
	if s.AfterAll && !b.knows("all") {
		return b.unary(&syntax.Unary{Node: s.Node, Op: s.Op, X: s.Y})
	}
	if interval, times := multipleOfInterval(s.Y); interval != nil && (s.Op == "+" || s.Op == "-") {
		return b.shift(s, s.X, interval, times)
	}
	if interval, times := multipleOfInterval(s.X); interval != nil && s.Op == "+" {
		return b.shift(s, s.Y, interval, times)
	}
	switch {
	case s.Op == "OVERLAPS":
		return b.overlaps(s)
	case isInterval(s.Y) && !isInterval(s.X) && (s.Op == "+" || s.Op == "-"):
		return b.shiftByInterval(s)
	case isInterval(s.X) && isInterval(s.Y) && isComparison(s.Op):
		return b.compareIntervals(s)
	}
	if byField := b.rowComparison(s); byField != nil {
		return b.bind(byField)
	}
	return b.operator(strings.ToLower(s.Op), s.Op, s.OpAt, s.X, s.Y)
}

// multipleOfInterval takes apart an INTERVAL, which leaves times nil, or its product with something.
func multipleOfInterval(s syntax.Expr) (interval *syntax.Interval, times syntax.Expr) {
	if product, ok := s.(*syntax.Binary); ok && product.Op == "*" {
		if interval, ok = product.X.(*syntax.Interval); ok {
			return interval, product.Y
		}
		s, times = product.Y, product.X
	}
	interval, _ = s.(*syntax.Interval)
	return interval, times
}

// operator binds operands and applies the registry's function of this name, which the script shows as symbol.
func (b *binder) operator(name, symbol string, at diag.Span, operands ...syntax.Expr) *tree.Expr {
	args := b.all(operands...)
	if args == nil {
		return nil
	}
	return b.apply(name, symbol, at, operands, args...)
}

func (b *binder) apply(name, symbol string, at diag.Span, operands []syntax.Expr, args ...*tree.Expr) *tree.Expr {
	b.warnOfControlEscapes(function.Get(name), operands)
	e, err := b.rules.Call(name, args...)
	if literal := (*lower.LiteralError)(nil); errors.As(err, &literal) {
		b.Report(diag.BadLiteral, operands[literal.Arg].Span(), "", "%v", err)
	} else if err != nil {
		b.reportOperands(name, symbol, at, operands, args)
	} else if isComparison(name) && name != "<=>" && slices.ContainsFunc(args, isUntypedNull) {
		b.Report(diag.NullComparison, at, "write IS NULL or IS NOT NULL", "a comparison with NULL is NULL, and so never true")
	}
	return e
}

func (b *binder) reportOperands(name, symbol string, at diag.Span, operands []syntax.Expr, args []*tree.Expr) {
	has := func(kinds ...types.Kind) bool {
		return slices.ContainsFunc(args, func(e *tree.Expr) bool { return slices.Contains(kinds, e.Type.Kind) })
	}
	if isComparison(name) {
		b.reportIncomparable(at, operands[0], args[0], operands[1], args[1])
		return
	}
	needs, hint := "numbers", ""
	switch name {
	case "and", "or", "not":
		needs, hint = "BOOLEAN operands", "compare the value with something"
	case "like", "like_escape", "similar", "similar_escape", "rlike", "||":
		needs, hint = "strings", "convert with tostring()"
	case "&", "|", "^", "~":
		needs = "integers"
	case "[]":
		needs = "an ARRAY and an integer, or a MAP and one of its keys"
		if has(types.Row) {
			hint = "write r.name for a field"
		}
	default:
		if has(types.Date, types.Time) || has(types.Timestamps...) {
			hint = "add an INTERVAL, as in x + INTERVAL '1' DAY, or use TIMESTAMPDIFF"
		} else if has(types.String) && name == "+" {
			hint = "join strings with || or concat(); convert text with CAST"
		} else if has(types.String) {
			hint = "convert text with CAST"
		}
	}
	b.Report(diag.TypeMismatch, at, hint, "%s needs %s, not %s", symbol, needs, typeList(args, " and "))
}

func (b *binder) reportIncomparable(at diag.Span, x syntax.Expr, boundX *tree.Expr, y syntax.Expr, boundY *tree.Expr) {
	for operand, other := range map[syntax.Expr]types.Kind{x: boundY.Type.Kind, y: boundX.Type.Kind} {
		if literal, ok := operand.(*syntax.Literal); ok && literal.Kind == syntax.StringLit && (timeForms[other] != "" || other.IsTimestamp()) {
			b.timeLiteral(literal, other)
			return
		}
	}
	hint := "convert one side with CAST"
	if chained, ok := x.(*syntax.Binary); ok && isComparison(chained.Op) {
		hint = "comparisons do not chain: join them with AND, or use BETWEEN"
	} else if boundX.Type.Kind.IsNested() || boundY.Type.Kind.IsNested() {
		hint = "compare one of its parts, as in a[1] or r.name; nested values of a common type take only =, <> and <=>"
	}
	b.Report(diag.TypeMismatch, at, hint, "cannot compare %s with %s", brief(boundX.Type), brief(boundY.Type))
}

func typeList(args []*tree.Expr, separator string) string {
	names := make([]string, len(args))
	for i, arg := range args {
		names[i] = arg.Type.String()
	}
	return diag.Shorten(strings.Join(names, separator), 200)
}

// intervalCount returns an interval in months, days or milliseconds, whichever its unit is made of.
func (a *analyzer) intervalCount(interval *syntax.Interval) (unit function.Unit, _ int64, ok bool) {
	unit, _ = function.UnitNamed(interval.Unit) // the parser knows the same units
	_, whole := unitShift(unit)
	size := float64(whole)
	amount, err := strconv.ParseFloat(strings.TrimSpace(interval.Amount.Text), 64)
	count := math.Round(amount * size)
	if math.Abs(count) >= 1e15 {
		a.Report(diag.BadLiteral, interval.Amount.At, "", "the interval is too long")
		return unit, 0, false
	}
	if err != nil || !(math.Abs(count-amount*size) < 1e-6) {
		a.Report(diag.BadLiteral, interval.Amount.At, "write it like INTERVAL '90' MINUTE", "%q is not a whole number of %ss",
			diag.Shorten(interval.Amount.Text, 40), unit.Name)
		return unit, 0, false
	}
	return unit, int64(count), true
}

// shift binds x ± interval, or x ± times * interval.
func (b *binder) shift(s *syntax.Binary, x syntax.Expr, interval *syntax.Interval, times syntax.Expr) *tree.Expr {
	unit, count, ok := b.intervalCount(interval)
	name, _ := unitShift(unit)
	if s.Op == "-" {
		count = -count
	}
	if ok && times != nil {
		return b.shiftTimes(s.At, name, count, times, x)
	}
	e := b.bind(x)
	if e == nil || !ok {
		return nil
	}
	shifted, err := b.rules.Call(name, e, lower.Integer(count, types.Long))
	if err != nil {
		b.Report(diag.TypeMismatch, s.OpAt, "it needs a TIMESTAMP or a DATE", "an INTERVAL of %ss cannot be added to or subtracted from %s", unit.Name, e.Type)
	}
	return shifted
}

func (b *binder) between(s *syntax.Between) *tree.Expr {
	args := b.all(s.X, s.Low, s.High)
	if args == nil {
		return nil
	}
	args[0] = lower.Reused(args[0])
	if !s.Symmetric {
		return b.inRange(s, args...)
	}
	low, high := lower.Reused(args[1]), lower.Reused(args[2])
	ascending := b.inRange(s, args[0], low, high)
	if ascending == nil {
		return nil
	}
	return lower.Must("or", ascending, b.inRange(s, args[0], high, low))
}

// inRange returns whether the first of three operands is from the second up to the third.
func (b *binder) inRange(s *syntax.Between, args ...*tree.Expr) *tree.Expr {
	above := b.apply(">=", "BETWEEN", s.Low.Span(), []syntax.Expr{s.X, s.Low}, args[0], args[1])
	if above == nil {
		return nil
	}
	below := b.apply("<=", "BETWEEN", s.High.Span(), []syntax.Expr{s.X, s.High}, args[0], args[2])
	if below == nil {
		return nil
	}
	return lower.Must("and", above, below)
}

func (b *binder) like(s *syntax.Like) *tree.Expr {
	name, symbol := "like", "LIKE"
	switch {
	case s.Regexp:
		name, symbol = "rlike", "RLIKE"
	case s.Similar:
		name, symbol = "similar", "SIMILAR TO"
	case s.Escape != nil:
		name = "like_escape"
	}
	pattern, patternIsLiteral := stringLiteral(s.Pattern)
	if s.Escape == nil {
		if set := likeRange.FindString(pattern); set != "" && name == "like" && b.rules.IsSQL() {
			b.Report(diag.OtherDialect, s.Pattern.Span(), "for a set, write SIMILAR TO", "in the sql dialect LIKE takes %s as plain text", set)
		}
		return b.operator(name, symbol, s.At, s.X, s.Pattern)
	}
	if escape, escapeIsLiteral := stringLiteral(s.Escape); patternIsLiteral && escapeIsLiteral {
		if err := function.CheckEscaped(s.Similar, pattern, escape); err != nil {
			b.Report(diag.BadLiteral, s.Pattern.Span().To(s.Escape.Span()), "", "%v", err)
			return nil
		}
	}
	if s.Similar {
		name = "similar_escape"
	}
	return b.operator(name, symbol, s.At, s.X, s.Pattern, s.Escape)
}

func (b *binder) in(s *syntax.In) *tree.Expr {
	if byRow := b.rowMembership(s); byRow != nil {
		return b.bind(byRow)
	}
	x := b.bind(s.X)
	items, written, ok := b.inList(s.List)
	if x == nil || !ok {
		return nil
	}
	if len(items) == 0 {
		return lower.Bool(false)
	}
	e, misfit := b.rules.In(x, items, MaxExpressionSize)
	switch null := slices.IndexFunc(items, isUntypedNull); {
	case misfit >= 0:
		b.reportIncomparable(written[misfit].Span(), s.X, x, written[misfit], items[misfit])
	case e == nil:
		return b.tooLarge(s.At)
	case s.Not && null >= 0:
		b.Report(diag.NullComparison, written[null].Span(), "remove the NULL; NOT IN already leaves out rows whose value is NULL",
			"NOT IN is never true if its list has a NULL")
	}
	return e
}

func (b *binder) caseOf(s *syntax.Case) *tree.Expr {
	var tests, results []syntax.Expr
	for _, when := range s.Whens {
		for _, value := range append([]syntax.Expr{when.If}, when.Also...) {
			tests, results = append(tests, value), append(results, when.Then)
		}
	}
	if s.Else != nil {
		results = append(results, s.Else)
	}
	var operand *tree.Expr
	if s.Operand != nil {
		operand = b.bind(s.Operand)
		if operand == nil {
			return nil
		}
		operand = lower.Reused(operand)
		if operand.Size*len(tests) > MaxExpressionSize {
			return b.tooLarge(s.At)
		}
	}
	conditions, values := b.all(tests...), b.all(results...)
	for i, test := range conditions {
		if operand != nil {
			conditions[i] = b.apply("=", "CASE", tests[i].Span(), []syntax.Expr{s.Operand, tests[i]}, operand, test)
		} else {
			conditions[i] = b.boolean(test, tests[i].Span(), "WHEN")
		}
	}
	if conditions == nil || values == nil || slices.Contains(conditions, nil) {
		return nil
	}
	unified, misfit := b.rules.Unify(append(values, lower.Null()))
	if misfit >= 0 {
		earlier, _ := b.rules.Unify(values[:misfit])
		b.Report(diag.TypeMismatch, results[misfit].Span(), "convert a branch with CAST",
			"this branch of CASE is %s, and those before it are %s", values[misfit].Type, earlier[0].Type)
		return nil
	}
	e := unified[len(conditions)]
	for i, condition := range slices.Backward(conditions) {
		e = lower.Must("if", condition, unified[i], e)
		if b.rules.IsSQL() && unified[i].Type.Kind != types.Null {
			e = e.As(unified[i].Type)
		}
		if e.Size > MaxExpressionSize {
			return b.tooLarge(s.At)
		}
	}
	return e
}
