package lower

import (
	"strings"

	"github.com/beamcql/beamcql/internal/data/types"
	"github.com/beamcql/beamcql/internal/expr/tree"
)

// This file derives the precision and scale of a DECIMAL as Flink does. A result whose operand has none, or more
// digits than Flink allows, has none either.

const (
	// MaxSQLPrecision is the most digits of a DECIMAL that the sql dialect derives.
	MaxSQLPrecision = 38
	// leastScale is how many digits after the point a quotient has at least, and a result keeps that is cut to fit.
	leastScale = 6
)

// digits is the shape of an exact number: how many digits it has before the point and after it.
type digits struct{ whole, scale int }

func (d digits) precision() int { return d.whole + d.scale }

func (d digits) typ() types.Type {
	return types.Type{Kind: types.Decimal, Precision: max(d.precision(), 1), Scale: d.scale}
}

// digitsOf returns the shape of an integer or a DECIMAL(p,s).
func digitsOf(e *tree.Expr) (d digits, ok bool) {
	switch t := e.Type; {
	case t == types.TinyInt:
		return digits{whole: 3}, true
	case t == types.SmallInt:
		return digits{whole: 5}, true
	case t.Kind == types.Int, t.Kind == types.Long && e.CountsAsInt:
		return digits{whole: 10}, true
	case t.Kind == types.Long:
		return digits{whole: 19}, true
	default:
		return digits{t.Precision - t.Scale, t.Scale}, 0 < t.Precision && t.Precision <= MaxSQLPrecision
	}
}

// fitted cuts a shape to MaxSQLPrecision, first from its scale down to leastScale, and then from its whole part.
func (d digits) fitted() digits {
	if d.precision() <= MaxSQLPrecision {
		return d
	}
	scale := max(MaxSQLPrecision-d.whole, min(d.scale, leastScale))
	return digits{MaxSQLPrecision - scale, scale}
}

// DecimalLiteral returns a literal with the digits of a text that decimal.Parse reads, and that has no exponent.
func DecimalLiteral(text string) *tree.Expr {
	whole, fraction, _ := strings.Cut(strings.TrimPrefix(text, "-"), ".")
	d := digits{max(len(strings.TrimLeft(whole, "0")), 1), len(fraction)}
	if d.precision() > MaxSQLPrecision {
		return Parsed(text, types.Decimal)
	}
	return Parsed(text, types.Decimal).As(d.typ())
}

// commonDecimal returns the DECIMAL that holds all of some exact numbers.
func commonDecimal(exprs []*tree.Expr) types.Type {
	var common digits
	for _, e := range exprs {
		d, ok := digitsOf(e)
		if !ok {
			return types.Decimal.Type()
		}
		common = digits{max(common.whole, d.whole), max(common.scale, d.scale)}
	}
	common.scale = min(common.scale, MaxSQLPrecision-common.whole)
	return common.typ()
}

// withDerivedPrecision returns e, the call of a function that gives a DECIMAL, with its precision and scale.
// args are its arguments before they were converted. A result that does not fit is NULL.
func withDerivedPrecision(name string, e *tree.Expr, args []*tree.Expr) *tree.Expr {
	if len(args) == 0 {
		return e
	}
	a, ok := digitsOf(args[0])
	if !ok {
		return e
	}
	switch name {
	case "negate", "abs":
		return e.As(a.typ())
	case "sign":
		return rescaled("try_rescale", e, digits{max(a.whole, 1), a.scale}.fitted().typ())
	case "floor", "ceil":
		return e.As(digits{whole: a.precision()}.typ())
	case "round", "truncate":
		return withPlaces(e, a, args)
	case "+", "-", "*", "/", "mod":
		if b, ok := digitsOf(args[1]); ok {
			return withArithmeticPrecision(name, e, a, b)
		}
	}
	return e
}

func withArithmeticPrecision(operator string, e *tree.Expr, a, b digits) *tree.Expr {
	var exact digits
	switch operator {
	case "*":
		exact = digits{a.whole + b.whole + 1, a.scale + b.scale}
	case "mod":
		exact = digits{min(a.whole, b.whole), max(a.scale, b.scale)}
	case "/":
		exact = digits{a.whole + b.scale, max(leastScale, a.scale+b.precision()+1)}
		e = Must("quotient_at", e.Args[0], e.Args[1], Integer(int64(exact.fitted().scale), types.Int))
	default:
		exact = digits{max(a.whole, b.whole) + 1, max(a.scale, b.scale)}
	}
	if exact == exact.fitted() {
		return e.As(exact.typ())
	}
	return rescaled("try_rescale", e, exact.fitted().typ())
}

// withPlaces is withDerivedPrecision for ROUND and TRUNCATE, which never add digits after the point.
func withPlaces(e *tree.Expr, a digits, args []*tree.Expr) *tree.Expr {
	var places int64
	if len(args) == 2 {
		literal, isLiteral := args[1].Integer()
		if !isLiteral { // each row has its own scale
			return Must(e.Function.Name, args[0], Must("least", args[1], Integer(int64(a.scale), types.Int)))
		}
		places = literal
	}
	if places >= int64(a.scale) {
		return args[0]
	}
	return rescaled("try_rescale", e, digits{a.whole + 1, int(max(places, 0))}.fitted().typ())
}

// SumType returns the sql dialect's type of a SUM of DECIMALs, or with mean set, of their AVG. It is plain DECIMAL if
// the operand has no precision.
func SumType(operand *tree.Expr, mean bool) types.Type {
	d, ok := digitsOf(operand)
	if !ok {
		return types.Decimal.Type()
	}
	if mean {
		d.scale = max(d.scale, leastScale)
	}
	return digits{MaxSQLPrecision - d.scale, d.scale}.typ()
}
