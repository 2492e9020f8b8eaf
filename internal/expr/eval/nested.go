package eval

import (
	"cmp"
	"fmt"
	"reflect"

	celtypes "github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/common/types/traits"

	"github.com/beamcql/beamcql/internal/data/block"
	"github.com/beamcql/beamcql/internal/data/types"
	"github.com/beamcql/beamcql/internal/expr/function"
)

// encoded is a nested value in the encoding of a vector. Its type is always the Wide one.
type encoded struct {
	typ   types.Type
	value string
}

func (e encoded) stored() encoded { return e }

// equal is SQL's equality, under which a NULL part equals only another NULL part. CEL's own would let it match any
// value.
func (e encoded) equal(other ref.Val) ref.Val {
	args := oneRowOf([]types.Type{e.typ}, []ref.Val{other})
	args = append(args, function.Result{Vector: block.Of(e.value)})
	return celtypes.Bool(function.Get("=").Instance(e.typ).NewKernel(nil)(1, args).IsTrue(0))
}

func (e encoded) parts() (parts []ref.Val) {
	var cell block.Cell
	for r := block.Read(e.value); r.More(); {
		t := e.typ.Part(len(parts))
		parts = append(parts, toCEL(t, function.Result{Vector: cell.Read(&r, t.Kind)}, 0))
	}
	return parts
}

func nestedToCEL(e encoded) ref.Val {
	switch e.typ.Kind {
	case types.Array:
		return listValue{celtypes.NewRefValList(celtypes.DefaultTypeAdapter, e.parts()), e}
	case types.Row:
		return rowValue{e}
	}
	parts, entries := e.parts(), map[ref.Val]ref.Val{}
	var keys []ref.Val
	for i := 0; i < len(parts); i += 2 {
		keys, entries[parts[i]] = append(keys, parts[i]), parts[i+1]
	}
	return mapValue{celtypes.NewRefValMap(celtypes.DefaultTypeAdapter, entries), e, keys}
}

// nestedFromCEL encodes a list, map or row.
func nestedFromCEL(t types.Type, value ref.Val) (string, error) {
	if own, ok := value.(interface{ stored() encoded }); ok && own.stored().typ == t.Wide() {
		return own.stored().value, nil
	}
	iterable, ok := value.(traits.Iterable)
	if !ok {
		return "", fmt.Errorf("a CEL %s is not a %s", value.Type().TypeName(), t)
	}
	var b block.Builder
	var cell block.Cell
	add := func(t types.Type, value ref.Val) error {
		part := function.Result{Vector: cell.For(t.Kind)}
		fromCEL(t, value, &part, 0)
		b.Value(t.Kind, part.Vector, 0)
		return part.Err(0)
	}
	b.Begin()
	for items := iterable.Iterator(); items.HasNext() == celtypes.True; {
		item := items.Next()
		err := add(t.Part(0), item)
		if entries, ok := value.(traits.Mapper); ok {
			err = cmp.Or(err, add(t.Elem(), entries.Get(item)))
		}
		if err != nil {
			return "", err
		}
	}
	err := b.End(t)
	return b.Take(), err
}

type listValue struct {
	traits.Lister
	encoded
}

func (l listValue) Equal(other ref.Val) ref.Val { return l.equal(other) }

type mapValue struct {
	traits.Mapper
	encoded
	keys []ref.Val
}

func (m mapValue) Equal(other ref.Val) ref.Val { return m.equal(other) }

// Iterator gives the keys in order, where CEL's own map would give them at random.
func (m mapValue) Iterator() traits.Iterator {
	return celtypes.NewRefValList(celtypes.DefaultTypeAdapter, m.keys).Iterator()
}

// rowValue decodes only the fields that are asked for.
type rowValue struct{ encoded }

func (r rowValue) Type() ref.Type              { return celType(r.typ) }
func (r rowValue) Value() any                  { return r }
func (r rowValue) Equal(other ref.Val) ref.Val { return r.equal(other) }

func (r rowValue) ConvertToNative(to reflect.Type) (any, error) {
	return nil, fmt.Errorf("a ROW is not a %v", to)
}

func (r rowValue) ConvertToType(to ref.Type) ref.Val {
	if to == celtypes.TypeType {
		return celType(r.typ)
	}
	return celtypes.NewErr("a ROW is not a %s", to.TypeName())
}

func (r rowValue) Get(selector ref.Val) ref.Val {
	name, _ := selector.(celtypes.String)
	i := selected(r.typ, string(name))
	if i < 0 {
		return celtypes.NewErr("the ROW has no field %v", selector)
	}
	fields := block.Read(r.value)
	for j := range i {
		fields.Raw(r.typ.Part(j).Kind)
	}
	var cell block.Cell
	return toCEL(r.typ.Part(i), function.Result{Vector: cell.Read(&fields, r.typ.Part(i).Kind)}, 0)
}

// IsSet makes has(r.f) mean that the field is not NULL.
func (r rowValue) IsSet(selector ref.Val) ref.Val {
	field := r.Get(selector)
	if celtypes.IsError(field) {
		return field
	}
	return celtypes.Bool(!celtypes.IsUnknown(field))
}
