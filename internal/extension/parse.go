package extension

import (
	"encoding"
	"errors"
	"fmt"
	"math"
	"reflect"
	"strconv"
	"strings"
	"time"

	"github.com/beamcql/beamcql/internal/extension/property"
)

// parser sets a field from a property's text. Its error is worded to follow "property X".
type parser func(text string, to reflect.Value) error

// parserOf returns nil for a type that no property can have.
func parserOf(t reflect.Type) parser {
	switch kind := t.Kind(); {
	case reflect.PointerTo(t).Implements(reflect.TypeFor[encoding.TextUnmarshaler]()):
		return unmarshal
	case t == reflect.TypeFor[time.Duration]():
		return parseDuration
	case kind == reflect.String:
		return func(text string, to reflect.Value) error {
			to.SetString(text)
			return nil
		}
	case kind == reflect.Bool:
		return func(text string, to reflect.Value) error {
			var b bool
			err := property.SetBool(&b, text)
			to.SetBool(b)
			return err
		}
	case reflect.Int <= kind && kind <= reflect.Int64:
		return func(text string, to reflect.Value) error {
			var n int64
			most := int64(math.MaxInt64) >> (64 - t.Bits())
			err := property.SetInt(&n, text, -most-1, most)
			to.SetInt(n)
			return err
		}
	case reflect.Uint <= kind && kind <= reflect.Uint64:
		return parseUnsigned
	case kind == reflect.Float32 || kind == reflect.Float64:
		return parseFloat
	case kind == reflect.Pointer && t.Elem().Kind() != reflect.Pointer:
		return pointerParser(t.Elem())
	case kind == reflect.Slice && t.Elem().Kind() != reflect.Slice && t.Elem().Kind() != reflect.Uint8:
		return listParser(t)
	}
	return nil
}

func unmarshal(text string, to reflect.Value) error {
	unmarshaler, _ := reflect.TypeAssert[encoding.TextUnmarshaler](to.Addr())
	if err := Guard(func() error { return unmarshaler.UnmarshalText([]byte(text)) }); err != nil {
		return fmt.Errorf("is not valid: %w", err)
	}
	return nil
}

// Guard calls a user's code, and turns a panic into an error.
func Guard(code func() error) (err error) {
	defer func() {
		if fault := recover(); fault != nil {
			err = fmt.Errorf("panic: %v", fault)
		}
	}()
	return code()
}

func parseDuration(text string, to reflect.Value) error {
	d, ok := property.ParseDuration(text)
	if !ok {
		return errors.New("must be a duration, such as 500ms, 30s or 1h30m")
	}
	to.SetInt(int64(d))
	return nil
}

func parseUnsigned(text string, to reflect.Value) error {
	n, err := strconv.ParseUint(strings.TrimSpace(text), 10, to.Type().Bits())
	if err != nil {
		return fmt.Errorf("must be a whole number from 0 to %d", uint64(math.MaxUint64)>>(64-to.Type().Bits()))
	}
	to.SetUint(n)
	return nil
}

func parseFloat(text string, to reflect.Value) error {
	f, err := strconv.ParseFloat(strings.TrimSpace(text), to.Type().Bits())
	if err != nil || math.IsNaN(f) || math.IsInf(f, 0) {
		return errors.New("must be a number")
	}
	to.SetFloat(f)
	return nil
}

func pointerParser(elem reflect.Type) parser {
	parse := parserOf(elem)
	if parse == nil {
		return nil
	}
	return func(text string, to reflect.Value) error {
		to.Set(reflect.New(elem))
		return parse(text, to.Elem())
	}
}

func listParser(t reflect.Type) parser {
	parse := parserOf(t.Elem())
	if parse == nil {
		return nil
	}
	return func(text string, to reflect.Value) error {
		if strings.TrimSpace(text) == "" {
			return nil
		}
		items := strings.Split(text, ",")
		to.Set(reflect.MakeSlice(t, len(items), len(items)))
		for i, item := range items {
			if err := parse(strings.TrimSpace(item), to.Index(i)); err != nil {
				return fmt.Errorf("is a list whose item %d %w", i+1, err)
			}
		}
		return nil
	}
}
