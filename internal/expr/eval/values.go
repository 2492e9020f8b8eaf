package eval

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"time"
	"unicode/utf8"

	"github.com/google/cel-go/cel"
	celtypes "github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/common/types/traits"

	"github.com/beamcql/beamcql/internal/data/decimal"
	"github.com/beamcql/beamcql/internal/data/types"
	"github.com/beamcql/beamcql/internal/expr/function"
)

var scalarTypes = map[types.Kind]*cel.Type{
	types.Boolean: cel.BoolType, types.Long: cel.IntType, types.Double: cel.DoubleType, types.String: cel.StringType,
	types.Timestamp: cel.TimestampType, types.Bytes: cel.BytesType,
	types.Date:            cel.OpaqueType("date").WithTraits(traits.ComparerType),
	types.Time:            cel.OpaqueType("time").WithTraits(traits.ComparerType),
	types.TimestampMicros: cel.OpaqueType("timestamp_micros").WithTraits(traits.ComparerType),
	types.TimestampNanos:  cel.OpaqueType("timestamp_nanos").WithTraits(traits.ComparerType),
	types.DateTime:        cel.OpaqueType("datetime").WithTraits(traits.ComparerType),
	types.DateTimeMicros:  cel.OpaqueType("datetime_micros").WithTraits(traits.ComparerType),
	types.DateTimeNanos:   cel.OpaqueType("datetime_nanos").WithTraits(traits.ComparerType),
	types.Decimal: cel.OpaqueType("decimal").WithTraits(
		traits.ComparerType | traits.AdderType | traits.SubtractorType | traits.MultiplierType | traits.NegatorType),
}

func celType(t types.Type) *cel.Type {
	switch t.Kind {
	case types.Array:
		return cel.ListType(celType(t.Elem()))
	case types.Map:
		return cel.MapType(celType(t.Key()), celType(t.Elem()))
	case types.Row:
		return cel.ObjectType(t.Wide().String())
	}
	return scalarTypes[t.Kind.Wide()]
}

func cqlType(t *cel.Type) (found types.Type, ok bool) {
	switch t.Kind() {
	case cel.ListKind:
		elem, _ := cqlType(t.Parameters()[0])
		found = types.ArrayOf(elem)
	case cel.MapKind:
		key, _ := cqlType(t.Parameters()[0])
		value, _ := cqlType(t.Parameters()[1])
		found = types.MapOf(key, value)
	case cel.StructKind:
		return rowType(t.TypeName())
	default:
		for kind, scalar := range scalarTypes {
			if scalar.IsExactType(t) {
				return kind.Type(), true
			}
		}
	}
	return found, found.Check() == nil
}

var null = celtypes.NewUnknown(0, nil)

// toCEL returns a row of a result as the interpreter's value.
func toCEL(t types.Type, r function.Result, row int) ref.Val {
	switch {
	case r.Err(row) != nil:
		return celtypes.WrapErr(r.Err(row))
	case r.IsNull(row):
		return null
	}
	switch t.Kind.Wide() {
	case types.Boolean:
		return celtypes.Bool(r.Ints[row] != 0)
	case types.Long:
		return celtypes.Int(r.Ints[row])
	case types.Double:
		return celtypes.Double(r.Floats[row])
	case types.String:
		return celtypes.String(r.Strings[row])
	case types.Timestamp:
		return celtypes.Timestamp{Time: time.UnixMilli(r.Ints[row]).UTC()}
	case types.Decimal:
		return opaque{kind: t.Kind, number: r.Decimals[row]}
	case types.Bytes:
		return celtypes.Bytes(r.Strings[row])
	case types.Array, types.Map, types.Row:
		return nestedToCEL(encoded{t.Wide(), r.Strings[row]})
	}
	return opaque{kind: t.Kind, count: r.Ints[row]}
}

// fromCEL sets a row of a result from the interpreter's value.
func fromCEL(t types.Type, value ref.Val, r *function.Result, row int) {
	switch value := value.(type) {
	case *celtypes.Err:
		r.Fail(row, value)
		return
	case *celtypes.Unknown, celtypes.Null:
		r.SetNull(row, true)
		return
	}
	if value.Type().TypeName() != celType(t).TypeName() { // dyn() gets past the checker
		r.Fail(row, fmt.Errorf("a CEL %s is not a %s", value.Type().TypeName(), t))
		return
	}
	switch value := value.(type) {
	case celtypes.Bool:
		if value {
			r.Ints[row] = 1
		}
	case celtypes.Int:
		r.Ints[row] = int64(value)
	case celtypes.Double:
		if _, err := function.Finite(float64(value)); err != nil {
			r.Fail(row, err)
		} else {
			r.Floats[row] = float64(value)
		}
	case celtypes.String:
		r.Strings[row] = string(value)
		if !utf8.ValidString(string(value)) {
			r.Fail(row, errors.New("the result is not valid UTF-8"))
		}
	case celtypes.Timestamp:
		r.Ints[row] = value.UnixMilli()
	case opaque:
		if value.kind == types.Decimal {
			r.Decimals[row] = value.number
		} else {
			r.Ints[row] = value.count
		}
	case celtypes.Bytes:
		r.Strings[row] = string(value)
	default:
		var err error
		if r.Strings[row], err = nestedFromCEL(t, value); err != nil {
			r.Fail(row, err)
		}
	}
}

// opaque is how the interpreter holds a DECIMAL, DATE or TIME, for which CEL has no type.
type opaque struct {
	kind   types.Kind
	count  int64
	number decimal.Decimal
}

func (o opaque) Type() ref.Type { return scalarTypes[o.kind] }
func (o opaque) Value() any     { return o }

func (o opaque) ConvertToNative(to reflect.Type) (any, error) {
	return nil, fmt.Errorf("a %s is not a %v", o.kind, to)
}

func (o opaque) ConvertToType(to ref.Type) ref.Val {
	if to == celtypes.TypeType {
		return scalarTypes[o.kind]
	}
	return celtypes.NewErr("a %s is not a %s", o.kind, to.TypeName())
}

func (o opaque) Equal(other ref.Val) ref.Val {
	return celtypes.Bool(o.Compare(other) == celtypes.IntZero)
}

func (o opaque) Compare(other ref.Val) ref.Val {
	switch other := other.(type) {
	case opaque:
		if o.kind == other.kind {
			return celtypes.Int(cmp.Or(cmp.Compare(o.count, other.count), o.number.Cmp(other.number)))
		}
	case celtypes.Int:
		if o.kind == types.Decimal {
			return celtypes.Int(o.number.Cmp(decimal.New(int64(other), 0)))
		}
	case celtypes.Double:
		if o.kind == types.Decimal {
			return celtypes.Double(o.number.Float64()).Compare(other)
		}
	}
	return celtypes.MaybeNoSuchOverloadErr(other)
}

func (o opaque) Add(other ref.Val) ref.Val      { return o.combine(other, decimal.Decimal.Add) }
func (o opaque) Subtract(other ref.Val) ref.Val { return o.combine(other, decimal.Decimal.Sub) }
func (o opaque) Multiply(other ref.Val) ref.Val { return o.combine(other, decimal.Decimal.Mul) }
func (o opaque) Negate() ref.Val                { return opaque{kind: o.kind, number: o.number.Neg()} }

func (o opaque) combine(other ref.Val, op func(a, b decimal.Decimal) decimal.Decimal) ref.Val {
	operand, ok := other.(opaque)
	if !ok || operand.kind != o.kind {
		return celtypes.MaybeNoSuchOverloadErr(other)
	}
	result, err := function.FitDecimal(op(o.number, operand.number))
	if err != nil {
		return celtypes.WrapErr(err)
	}
	return opaque{kind: o.kind, number: result}
}
