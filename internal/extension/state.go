package extension

import (
	"cmp"
	"encoding"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"
)

// StateCodec saves the State of a user's aggregate or operator.
type StateCodec[State any] struct {
	Encode func(*State) ([]byte, error)
	Decode func([]byte, *State) error
}

type binaryState interface {
	encoding.BinaryMarshaler
	encoding.BinaryUnmarshaler
}

// StateCodecOf returns the codec for a State, or an error if saving it would lose a part.
func StateCodecOf[State any]() (codec StateCodec[State], err error) {
	t := reflect.TypeFor[State]()
	switch any(new(State)).(type) {
	case binaryState:
		codec.Encode = func(s *State) ([]byte, error) { return any(s).(binaryState).MarshalBinary() }
		codec.Decode = func(data []byte, s *State) error { return any(s).(binaryState).UnmarshalBinary(data) }
		err = checkPromotion(t, reflect.TypeFor[binaryState](), t.String())
	case encoding.BinaryMarshaler, encoding.BinaryUnmarshaler:
		err = fmt.Errorf("%s has only one of MarshalBinary and UnmarshalBinary", t)
	default:
		codec.Encode = func(s *State) ([]byte, error) { return json.Marshal(s) }
		codec.Decode = func(data []byte, s *State) error { return json.Unmarshal(data, s) }
		if err = (jsonChecker{}).value(t, t.String(), true); err != nil {
			err = fmt.Errorf("%w; change that, or give the state MarshalBinary and UnmarshalBinary", err)
		}
	}
	if err != nil {
		return codec, fmt.Errorf("its state cannot be saved: %w", err)
	}
	return codec, nil
}

// checkPromotion refuses a struct whose marshaling methods may be promoted from an embedded field, since those would
// not save the other fields.
func checkPromotion(t, methods reflect.Type, path string) error {
	if t.Kind() != reflect.Struct || t.NumField() < 2 {
		return nil
	}
	for field := range t.Fields() {
		if field.Anonymous && (field.Type.Implements(methods) || reflect.PointerTo(field.Type).Implements(methods)) {
			return fmt.Errorf("%s embeds %s, whose methods would save only that field", path, field.Type)
		}
	}
	return nil
}

// ownMethods are the pairs of interfaces with which a type encodes itself, in the order in which package json prefers
// them.
var ownMethods = [][2]reflect.Type{
	{reflect.TypeFor[json.Marshaler](), reflect.TypeFor[json.Unmarshaler]()},
	{reflect.TypeFor[encoding.TextMarshaler](), reflect.TypeFor[encoding.TextUnmarshaler]()},
}

// jsonChecker finds the parts of a type that JSON would lose. It holds the enclosing types, in order to stop at a
// recursive one.
type jsonChecker map[reflect.Type]bool

// value checks the type at a path. Package json calls a pointer's methods only for a value that has an address.
func (c jsonChecker) value(t reflect.Type, path string, addressable bool) error {
	if c[t] {
		return nil
	}
	c[t] = true
	defer delete(c, t)
	for _, pair := range ownMethods {
		writes := t.Implements(pair[0]) || addressable && reflect.PointerTo(t).Implements(pair[0])
		if reads := reflect.PointerTo(t).Implements(pair[1]); t.Kind() == reflect.Pointer || !writes && !reads {
			continue
		} else if writes != reads {
			return fmt.Errorf("JSON would call only one of %s and %s for %s", pair[0].Method(0).Name, pair[1].Method(0).Name, path)
		}
		return checkPromotion(t, pair[0], path)
	}
	switch t.Kind() {
	case reflect.Pointer, reflect.Slice:
		return c.value(t.Elem(), path, true)
	case reflect.Array:
		return c.value(t.Elem(), path, addressable)
	case reflect.Map:
		if !isJSONKey(t.Key()) {
			return fmt.Errorf("JSON cannot hold the %s keys of %s", t.Key(), path)
		}
		return c.value(t.Elem(), path, false)
	case reflect.Struct:
		return c.fields(t, path, addressable, map[string]bool{})
	case reflect.Interface, reflect.Func, reflect.Chan, reflect.Complex64, reflect.Complex128, reflect.UnsafePointer:
		return fmt.Errorf("JSON cannot restore %s, which has the type %s", path, t)
	}
	return nil
}

func isJSONKey(t reflect.Type) bool {
	text := ownMethods[1]
	return t.Kind() == reflect.String || reflect.Int <= t.Kind() && t.Kind() <= reflect.Uint64 || t.Implements(text[0]) && reflect.PointerTo(t).Implements(text[1])
}

// fields checks a struct's fields. Their keys must not be taken already by the struct that embeds it, or by others
// embedded there.
func (c jsonChecker) fields(t reflect.Type, path string, addressable bool, taken map[string]bool) error {
	for field := range t.Fields() {
		tag, at := strings.Split(field.Tag.Get("json"), ","), path+"."+field.Name
		key := cmp.Or(tag[0], field.Name)
		var err error
		switch {
		case field.Name == "_":
		case slices.Equal(tag, []string{"-"}):
			err = fmt.Errorf("the tag of %s keeps it out of JSON", at)
		case field.Anonymous && tag[0] == "" && field.Type.Kind() == reflect.Struct:
			err = c.fields(field.Type, at, addressable, taken)
		case field.Anonymous && tag[0] == "" && field.Type.Kind() == reflect.Pointer:
			err = fmt.Errorf("%s is an embedded pointer", at)
		case !field.IsExported():
			err = fmt.Errorf("%s is not exported, so JSON would lose it", at)
		case taken[key]:
			err = fmt.Errorf("%s has the same JSON key as another field", at)
		default:
			taken[key], err = true, c.value(field.Type, at, addressable)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
