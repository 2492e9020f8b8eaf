package gotype

import (
	"database/sql/driver"
	"reflect"
	"slices"
	"strings"

	"github.com/beamcql/beamcql/internal/data/block"
	"github.com/beamcql/beamcql/internal/data/types"
)

// optionalType describes a struct that holds a value or NULL, as sql.Null[T] and sql.NullString do.
type optionalType struct {
	value reflect.StructField
	valid []int // the index of the field Valid
}

// optionalOf recognises a struct of two exported fields, one of them Valid bool, or a struct that only embeds such a one.
// Since a plain ROW can have that form too, the type must also be a driver.Valuer or have a name that starts with Null.
func optionalOf(t reflect.Type) (optionalType, bool) {
	if t.Kind() != reflect.Struct {
		return optionalType{}, false
	}
	if t.NumField() == 1 && t.Field(0).Anonymous {
		inner, ok := optionalOf(t.Field(0).Type)
		inner.value.Index = slices.Insert(inner.value.Index, 0, 0)
		inner.valid = slices.Insert(inner.valid, 0, 0)
		return inner, ok
	}
	valid, found := t.FieldByName("Valid")
	if !found || t.NumField() != 2 || len(valid.Index) != 1 || valid.Type.Kind() != reflect.Bool {
		return optionalType{}, false
	}
	value := t.Field(1 - valid.Index[0])
	declared := strings.HasPrefix(t.Name(), "Null") || reflect.PointerTo(t).Implements(reflect.TypeFor[driver.Valuer]())
	return optionalType{value: value, valid: valid.Index}, declared && value.IsExported()
}

// optionalValue returns the type of the value in a type whose shape is optional.
func optionalValue(t reflect.Type) reflect.Type {
	o, _ := optionalOf(t)
	return o.value.Type
}

func storeOptional(t reflect.Type, to types.Type) Store {
	o, _ := optionalOf(t)
	store := NewStore(o.value.Type, to)
	return func(v reflect.Value, to *block.Vector, row int) error {
		if !v.FieldByIndex(o.valid).Bool() {
			to.SetNull(row, true)
			return nil
		}
		return store(v.FieldByIndex(o.value.Index), to, row)
	}
}

// loadOptional is for values that are not NULL, which the type's zero value stands for.
func loadOptional(t reflect.Type, from types.Type) Load {
	o, _ := optionalOf(t)
	load := NewLoad(o.value.Type, from)
	return func(from *block.Vector, row int, to reflect.Value) error {
		to.FieldByIndex(o.valid).SetBool(true)
		return load(from, row, to.FieldByIndex(o.value.Index))
	}
}
