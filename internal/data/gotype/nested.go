package gotype

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"

	"github.com/beamcql/beamcql/internal/data/block"
	"github.com/beamcql/beamcql/internal/data/types"
)

// nestedType is typeWithin for a type that contains others.
func nestedType(t reflect.Type, d descent) (nested types.Type, err error) {
	if slices.Contains(d.outer, t) {
		return nested, fmt.Errorf("CQL has no type for %s, which contains itself", t)
	}
	within := d.into(t)
	switch shapeOf(t) {
	case optional:
		return typeWithin(optionalValue(t), within)
	case slice:
		nested, err = typeWithin(t.Elem(), within)
		nested = types.ArrayOf(nested)
	case mapping:
		key, keyErr := typeWithin(t.Key(), within)
		value, valueErr := typeWithin(t.Elem(), within)
		nested, err = types.MapOf(key, value), cmp.Or(keyErr, valueErr)
	default:
		nested, err = rowType(t, d)
	}
	if err != nil {
		return types.Type{}, err
	}
	if err := nested.Check(); err != nil {
		return types.Type{}, fmt.Errorf("CQL has no type for %s: %w", t, err)
	}
	return nested, nil
}

func rowType(t reflect.Type, d descent) (types.Type, error) {
	r, err := structRecord(t, d)
	if err != nil {
		return types.Type{}, err
	}
	for _, f := range r.Fields {
		if f.Err != nil {
			return types.Type{}, fmt.Errorf("%s: %w", f.Label, f.Err)
		}
	}
	if d.keepsSkipped {
		r.Fields = r.withSkipped()
	}
	return types.RowOf(r.Schema()), nil
}

// innerMismatch explains why a nested Go type does not suit a CQL type, if the cause is a field of a struct inside it.
// Otherwise it returns "".
func innerMismatch(t reflect.Type, to types.Type, intoGo bool) string {
	t = pointee(t)
	switch {
	case shapeOf(t) == slice && to.Kind == types.Array, shapeOf(t) == mapping && to.Kind == types.Map:
		return innerMismatch(t.Elem(), to.Elem(), intoGo)
	case shapeOf(t) == structure && to.Kind == types.Row:
		if r, err := structRecord(t, descent{}); err == nil {
			if mismatch := r.Check(to.Fields(), intoGo); mismatch != nil {
				return mismatch.Error()
			}
		}
	}
	return ""
}

// partsOf returns the Go counterpart of each part of a nested type: the element, the key and value, or the fields. The
// types must suit each other. Only a struct's fields have an index.
func partsOf(t reflect.Type, nested types.Type) (parts []*Field) {
	switch nested.Kind {
	case types.Array:
		return []*Field{{Go: t.Elem()}}
	case types.Map:
		return []*Field{{Go: t.Key()}, {Go: t.Elem()}}
	}
	r, _ := structRecord(t, descent{})
	for _, f := range nested.Fields() {
		parts = append(parts, r.Field(f.Name))
	}
	return parts
}

func (f *Field) blame(err error) error {
	if err == nil || f.index == nil {
		return err
	}
	return fmt.Errorf("%s: %w", f.Label, err)
}

func storeNested(t reflect.Type, to types.Type) Store {
	parts := partsOf(t, to)
	stores := make([]Store, len(parts))
	for i, part := range parts {
		stores[i] = NewStore(part.Go, to.Part(i))
	}
	return func(v reflect.Value, vector *block.Vector, row int) (err error) {
		var b block.Builder
		var cell block.Cell
		add := func(i int, value reflect.Value) {
			part := cell.For(to.Part(i).Kind)
			err = cmp.Or(err, parts[i].blame(stores[i](value, part, 0)))
			b.Value(to.Part(i).Kind, part, 0)
		}
		b.Begin()
		switch to.Kind {
		case types.Array:
			for i := range v.Len() {
				add(0, v.Index(i))
			}
		case types.Map:
			for key, value := range v.Seq2() {
				add(0, key)
				add(1, value)
			}
		default:
			for i, part := range parts {
				add(i, part.in(v))
			}
		}
		err = cmp.Or(err, b.End(to))
		vector.Strings[row] = b.Take()
		return err
	}
}

func loadNested(t reflect.Type, from types.Type) Load {
	parts := partsOf(t, from)
	loads := make([]Load, len(parts))
	for i, part := range parts {
		loads[i] = NewLoad(part.Go, from.Part(i))
	}
	return func(v *block.Vector, row int, to reflect.Value) (err error) {
		var cell block.Cell
		r := block.Read(v.Strings[row])
		take := func(i int, value reflect.Value) reflect.Value {
			err = cmp.Or(err, parts[i].blame(loads[i](cell.Read(&r, from.Part(i).Kind), 0, value)))
			return value
		}
		switch from.Kind {
		case types.Array:
			n := block.Count(v.Strings[row], from)
			to.Set(reflect.MakeSlice(t, n, n))
			for i := range n {
				take(0, to.Index(i))
			}
		case types.Map:
			for to.Set(reflect.MakeMap(t)); r.More(); {
				to.SetMapIndex(take(0, reflect.New(t.Key()).Elem()), take(1, reflect.New(t.Elem()).Elem()))
			}
		default:
			to.SetZero()
			for i, part := range parts {
				take(i, part.in(to))
			}
		}
		return err
	}
}
