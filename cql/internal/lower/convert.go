package lower

import (
	"slices"
	"strconv"
	"strings"

	"github.com/beamcql/beamcql/internal/data/block"
	"github.com/beamcql/beamcql/internal/data/chrono"
	"github.com/beamcql/beamcql/internal/data/text"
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
func (r Rules) cost(e *tree.Expr, to types.Type) int {
	written, isText := e.Text()
	switch from := e.Type.Kind; {
	case from.IsNested():
		return r.nestedCost(e, to)
	case from == to.Kind:
		return 0
	case from == types.Null, from.Wide() == to.Kind:
		return 1
	case r.IsSQL() && from.Wide() == types.Double && to.Kind == types.Decimal:
		return impossible
	case from.IsNumeric() && to.Kind.IsNumeric() && from < to.Kind:
		return 2 * int(to.Kind-from)
	case from == types.Decimal && to.Kind == types.Double:
		return lossy
	case from.IsTimestamp() && to.Kind.IsTimestamp():
		return timestampCost(from, to.Kind)
	case from == types.Date && to.Kind.IsTimestamp():
		return 3 + timestampCost(r.Timestamp(3).Kind, to.Kind)
	case isText && to.Kind.IsTimestamp() && Spells(written, to.Kind):
		return 5 + timestampCost(r.timestampOfText(written).Kind, to.Kind)
	case isText && Spells(written, to.Kind):
		return 5
	}
	return impossible
}

// timestampCost prefers a kind that keeps all the digits, and then one that keeps the meaning. If an instant meets a
// wall-clock time, the latter becomes an instant, which tells apart the two hours when clocks go back.
func timestampCost(from, to types.Kind) int {
	cost := (to.Digits() - from.Digits()) / 3
	if cost < 0 {
		cost = lossy - cost
	}
	switch {
	case from.IsZoneless() == to.IsZoneless():
		return cost
	case from.IsZoneless():
		return cost + 8
	}
	return cost + 1<<16
}

// Timestamp returns the dialect's TIMESTAMP(digits). That of cql is an instant, with milliseconds at least.
func (r Rules) Timestamp(digits int) types.Type {
	if r.IsSQL() {
		return types.TimestampOf(digits, true)
	}
	return types.TimestampOf(max(digits, 3), false)
}

// timestampOfText returns the type of the literal TIMESTAMP 'text'. In sql it has the digits that are written, and is
// an instant if it has an offset.
func (r Rules) timestampOfText(written string) types.Type {
	_, fraction, _ := strings.Cut(written, ".")
	digits := len(fraction) - len(strings.TrimLeft(fraction, "0123456789"))
	if !r.IsSQL() {
		digits = len(strings.TrimRight(fraction[:digits], "0"))
	}
	t := r.Timestamp(min(digits, types.MaxFractionDigits))
	if spelling, _ := chrono.ReadTimestamp(written); spelling.HasOffset() {
		return types.TimestampOf(t.Digits(), false)
	}
	return t
}

// TimestampLiteral returns TIMESTAMP 'text', whose text must be valid.
func (r Rules) TimestampLiteral(written string) *tree.Expr {
	t := r.timestampOfText(written)
	if !Spells(written, t.Kind) { // its year is too far off for nanoseconds
		t = types.TimestampOf(6, t.Kind.IsZoneless())
	}
	return Parsed(written, t.Kind).As(t)
}

// Spells reports whether s is the text of a value of a DATE, TIME or TIMESTAMP kind.
func Spells(s string, kind types.Kind) (ok bool) {
	switch {
	case kind == types.Date:
		_, ok = chrono.ParseDate(s)
	case kind == types.Time:
		_, ok = chrono.ParseTime(s)
	case kind.IsTimestamp():
		ok = text.Parser(kind.Type(), text.Style{})(s, block.NewVector(block.Ints, 1), 0) && s == strings.TrimSpace(s)
	}
	return ok
}

// implicit makes a conversion that cost allows.
func (r Rules) implicit(e *tree.Expr, to types.Type) *tree.Expr {
	written, isText := e.Text()
	n, isInteger := e.Integer()
	switch from := e.Type.Kind; {
	case from.IsNested():
		return r.implicitNested(e, to)
	case from == types.Null:
		return NullOf(to)
	case to.Precision > 0 && e.Type != to:
		return rescaled("rescale", r.implicit(e, types.Decimal.Type()), to)
	case from == to.Kind && !e.Type.IsRestricted():
		return e
	case from == to.Kind, from.Wide() == to.Kind:
		return e.As(to)
	case isText:
		return Parsed(written, to.Kind).As(to)
	case isInteger && to.Kind == types.Double:
		return Floating(float64(n), types.Double)
	case isInteger && to.Kind == types.Decimal:
		return Parsed(strconv.FormatInt(n, 10), to.Kind)
	case to.Kind == types.Decimal && unrounded(e) != nil:
		return unrounded(e)
	}
	return Must(conversionTo(to.Kind), e).As(to)
}

// rescaled returns a DECIMAL as one with a precision, by the function rescale or try_rescale.
func rescaled(name string, e *tree.Expr, to types.Type) *tree.Expr {
	if e.Type.Precision > 0 && e.Type.Scale == to.Scale && e.Type.Precision <= to.Precision {
		return e.As(to)
	}
	return Must(name, e, Integer(int64(to.Precision), types.Int), Integer(int64(to.Scale), types.Int)).As(to)
}

// Argument converts e for a parameter, as a call does. It returns nil if e does not suit.
func (r Rules) Argument(e *tree.Expr, param types.Type) *tree.Expr {
	if r.cost(e, param) == impossible {
		return nil
	}
	return r.implicit(e, param)
}

// NullOf returns the NULL of a type.
func NullOf(t types.Type) *tree.Expr {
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
func (r Rules) Unify(exprs []*tree.Expr) (unified []*tree.Expr, misfit int) {
	common, misfit := r.commonType(exprs)
	if misfit >= 0 {
		return nil, misfit
	}
	if common.Kind == types.Null {
		return exprs, -1
	}
	for _, e := range exprs {
		unified = append(unified, r.implicit(e, common))
	}
	return unified, -1
}

// commonType is the type that Unify converts to, which is Null if all the expressions are.
func (r Rules) commonType(exprs []*tree.Expr) (common types.Type, misfit int) {
	first := slices.IndexFunc(exprs, func(e *tree.Expr) bool { return e.Type.Kind != types.Null })
	if first < 0 {
		return common, -1
	}
	common = exprs[first].Type
	if common.Kind.IsNested() {
		return r.commonNested(exprs, common)
	}
	costs, best, alike := make([]int, len(function.Scalars)), 0, true
	for i, e := range exprs {
		for t := range costs {
			costs[t] = min(costs[t]+r.cost(e, function.Scalars[t]), impossible)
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
	common = narrowest(function.Scalars[best], exprs)
	if r.IsSQL() {
		common = r.withCommonPrecision(common, exprs)
	}
	return common, -1
}

// Typed returns e, or for a NULL that nothing has given a type, the NULL of a kind.
func Typed(e *tree.Expr, kind types.Kind) *tree.Expr {
	if e.Type.Kind == types.Null {
		return NullOf(kind.Type())
	}
	return e
}

// Cast returns CAST(e AS to), or ErrTypes.
func (r Rules) Cast(e *tree.Expr, to types.Type) (*tree.Expr, error) {
	switch {
	case e.Type == to:
		return e, nil
	case e.Type.Kind == types.Null:
		return NullOf(to), nil
	case r.IsSQL():
		return r.sqlConvert(e, to, "sql_cast", r.Cast)
	case to.Kind.IsNested():
		return convertNested(e, to, "cast", r.Cast)
	case to.IsRestricted():
		return convertScalar(e, to, "cast")
	}
	fromText := e.Type.Kind == types.String
	if to.Kind == types.Decimal && unrounded(e) != nil {
		e = unrounded(e)
	}
	name := conversionTo(to.Kind)
	if fromText && to.Kind.Wide() == types.Double {
		name = "parse_" + function.TypeWord(to)
	}
	e, err := r.Call(name, e)
	switch {
	case err != nil || to.Precision == 0:
		return e, err
	case fromText:
		return rescaled("try_rescale", e, to), nil
	}
	return rescaled("rescale", e, to), nil
}

// TryCast returns TRY_CAST(e AS to), or ErrTypes.
func (r Rules) TryCast(e *tree.Expr, to types.Type) (*tree.Expr, error) {
	e = Reused(e)
	cast, err := r.Cast(e, to)
	switch {
	case err != nil || cast == e || e.Type.Kind == types.Null:
		return cast, err
	case to.Kind.IsNested(), cast.Calls("sql_cast") && cast.Args[2] == e:
		return spelled("sql_try_cast", to, []types.Type{e.Type, to}, e), nil
	}
	return Attempt(cast, e), nil
}

// convertScalar returns the call of a function such as cast(from, to, x), or ErrTypes.
func convertScalar(e *tree.Expr, to types.Type, name string) (*tree.Expr, error) {
	call := spelled(name, to, []types.Type{e.Type, to}, e)
	if call.Overload.NewKernel == nil {
		return nil, ErrTypes
	}
	return call, nil
}

// Assign converts e as INSERT does: like Cast, but between fewer types, and text that does not parse fails.
func (r Rules) Assign(e *tree.Expr, to types.Type) (*tree.Expr, error) {
	from := e.Type.Kind
	switch {
	case from.IsNested() && to.Kind.IsNested() && moved(e.Type, to) != "":
		return nil, &PartError{Reason: "has the field " + moved(e.Type, to) + " at another position"}
	case !r.assignable(from, to.Kind):
		return nil, ErrTypes
	case from == types.Null:
		return NullOf(to), nil
	case r.IsSQL():
		return r.sqlConvert(e, to, "sql_assign", r.Assign)
	case from.IsNested() && to.Kind.IsNested():
		return convertNested(e, to, "assign", r.Assign)
	case from != types.String || to.Kind == types.String:
		return r.Cast(e, to)
	}
	e = Reused(e)
	converted, err := r.Cast(e, to)
	if err != nil {
		return nil, err
	}
	return Must("parsed", converted, e, String(to.String())).As(to), nil
}

func (r Rules) assignable(from, to types.Kind) bool {
	switch {
	case from == types.Bytes && to == types.String: // it may be meant as UTF-8, hexadecimal or base64
		return false
	case to == types.Long && (from == types.Date || from == types.Time || from.IsTimestamp()): // as its milliseconds
		return !r.IsSQL()
	}
	return from == to || from == types.Null || from == types.String || to == types.String ||
		from.IsNumeric() && to.IsNumeric() || from.IsTimestamp() && to.IsTimestamp()
}
