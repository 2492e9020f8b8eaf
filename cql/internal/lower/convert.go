package lower

import (
	"slices"
	"strconv"

	"github.com/beamcql/beamcql/internal/data/chrono"
	"github.com/beamcql/beamcql/internal/data/decimal"
	"github.com/beamcql/beamcql/internal/data/types"
	"github.com/beamcql/beamcql/internal/expr/function"
	"github.com/beamcql/beamcql/internal/expr/tree"
)

// Two costs of implicit conversions, each far above any sum of ordinary costs.
const (
	lossy      = 1 << 24
	impossible = 1 << 44
)

// cost ranks the implicit conversion of e to a type. A call takes the overload with the lowest total.
func cost(e *tree.Expr, to types.Type) int {
	text, isText := e.Text()
	switch from := e.Type.Kind; {
	case from.IsNested():
		return nestedCost(e, to)
	case from == to.Kind:
		return 0
	case from == types.Null, from.Wide() == to.Kind:
		return 1
	case from.IsNumeric() && to.Kind.IsNumeric() && from < to.Kind:
		return 2 * int(to.Kind-from)
	case from == types.Decimal && to.Kind == types.Double:
		return lossy
	case from == types.Date && to.Kind == types.Timestamp:
		return 3
	case isText && Spells(text, to.Kind):
		return 5
	}
	return impossible
}

// Spells reports whether s is the text of a value of a DATE, TIME or TIMESTAMP kind.
func Spells(s string, kind types.Kind) (ok bool) {
	switch kind {
	case types.Date:
		_, ok = chrono.ParseDate(s)
	case types.Time:
		_, ok = chrono.ParseTime(s)
	case types.Timestamp:
		utc, _ := chrono.LoadZone("UTC")
		_, ok = chrono.ParseTimestamp(s, utc)
	}
	return ok
}

// implicit makes a conversion that cost allows.
func implicit(e *tree.Expr, to types.Type) *tree.Expr {
	text, isText := e.Text()
	n, isInteger := e.Integer()
	switch from := e.Type.Kind; {
	case from.IsNested():
		return implicitNested(e, to)
	case from == to.Kind:
		return e
	case from == types.Null:
		return nullOf(to)
	case from.Wide() == to.Kind:
		return e.As(to)
	case isText:
		return Parsed(text, to.Kind)
	case isInteger && to.Kind == types.Double:
		return Floating(float64(n), types.Double)
	case isInteger && to.Kind == types.Decimal:
		return Parsed(strconv.FormatInt(n, 10), to.Kind)
	case e.Digits != "" && to.Kind == types.Decimal:
		if _, ok := decimal.Parse(e.Digits); ok {
			return Parsed(e.Digits, to.Kind)
		}
	}
	return Must(conversionTo(to.Kind), e)
}

// Argument converts e for a parameter, as a call does. It returns nil if e does not suit.
func Argument(e *tree.Expr, param types.Type) *tree.Expr {
	if cost(e, param) == impossible {
		return nil
	}
	return implicit(e, param)
}

// nullOf returns the NULL of a type.
func nullOf(t types.Type) *tree.Expr {
	if t.Kind.IsNested() && !slices.Contains(function.ScalarArrays, t.Wide()) {
		return spelled("null_of", t, []types.Type{t.Wide()})
	}
	null := function.Get("null")
	i := slices.IndexFunc(null.Overloads, func(o function.Overload) bool { return o.Result == t.Wide() })
	return tree.NewCall(null, &null.Overloads[i]).As(t)
}

// narrowest returns INT for LONG, or FLOAT for DOUBLE, if that is the widest type of the operands.
func narrowest(t types.Type, operands []*tree.Expr) types.Type {
	widest := types.Null
	for _, e := range operands {
		widest = max(widest, e.Type.Kind)
	}
	if widest != t.Kind && widest.Wide() == t.Kind {
		return widest.Type()
	}
	return t
}

// Unify converts expressions to the one type that suits them all. If there is none,
// misfit is the index of the first that does not suit those before it; otherwise it is -1.
func Unify(exprs []*tree.Expr) (unified []*tree.Expr, misfit int) {
	common, misfit := commonType(exprs)
	if misfit >= 0 {
		return nil, misfit
	}
	if common.Kind == types.Null {
		return exprs, -1
	}
	for _, e := range exprs {
		unified = append(unified, implicit(e, common))
	}
	return unified, -1
}

// commonType is the type that Unify converts to, which is Null if all the expressions are.
func commonType(exprs []*tree.Expr) (common types.Type, misfit int) {
	first := slices.IndexFunc(exprs, func(e *tree.Expr) bool { return e.Type.Kind != types.Null })
	if first < 0 {
		return common, -1
	}
	common = exprs[first].Type
	if common.Kind.IsNested() {
		return commonNested(exprs, common)
	}
	costs, best, alike := make([]int, len(function.Scalars)), 0, true
	for i, e := range exprs {
		for t := range costs {
			costs[t] = min(costs[t]+cost(e, function.Scalars[t]), impossible)
		}
		for t := range costs {
			if costs[t] < costs[best] {
				best = t
			}
		}
		alike = alike && (e.Type == common || e.Type.Kind == types.Null)
		if costs[best] == impossible {
			return common, i
		}
	}
	if alike {
		return common, -1
	}
	return narrowest(function.Scalars[best], exprs), -1
}

// Typed returns e, or for a NULL that nothing has given a type, the NULL of a kind.
func Typed(e *tree.Expr, kind types.Kind) *tree.Expr {
	if e.Type.Kind == types.Null {
		return implicit(e, kind.Type())
	}
	return e
}

// Cast returns CAST(e AS to), or ErrTypes.
func Cast(e *tree.Expr, to types.Type) (*tree.Expr, error) {
	switch {
	case e.Type == to:
		return e, nil
	case e.Type.Kind == types.Null:
		return implicit(e, to), nil
	case to.Kind.IsNested():
		return convertNested(e, to, "cast", Cast)
	}
	fromText := e.Type.Kind == types.String
	if e.Digits != "" && to.Kind == types.Decimal {
		e = implicit(e, to)
	}
	e, err := Call(conversionTo(to.Kind), e)
	if err != nil || to.Precision == 0 {
		return e, err
	}
	rescale := "rescale"
	if fromText {
		rescale = "try_rescale"
	}
	return Must(rescale, e, Integer(int64(to.Precision), types.Int), Integer(int64(to.Scale), types.Int)).As(to), nil
}

// Assign converts e as INSERT does: like Cast, but between fewer types, and text that does not parse fails.
func Assign(e *tree.Expr, to types.Type) (*tree.Expr, error) {
	from := e.Type.Kind
	switch {
	case from.IsNested() && to.Kind.IsNested():
		if name := moved(e.Type, to); name != "" {
			return nil, &PartError{Reason: "has the field " + name + " at another position"}
		}
		return convertNested(e, to, "assign", Assign)
	case from == types.Bytes && to.Kind == types.String: // it may be meant as UTF-8, hexadecimal or base64
		return nil, ErrTypes
	}
	if from != to.Kind && from != types.Null && from != types.String && to.Kind != types.String && (!from.IsNumeric() || !to.Kind.IsNumeric()) {
		return nil, ErrTypes
	}
	if from != types.String || to.Kind == types.String {
		return Cast(e, to)
	}
	e = Reused(e)
	converted, err := Cast(e, to)
	if err != nil {
		return nil, err
	}
	return Must("parsed", converted, e, String(to.String())).As(to), nil
}
