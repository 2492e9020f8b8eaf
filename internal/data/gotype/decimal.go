package gotype

import (
	"encoding"
	"fmt"
	"math/big"
	"reflect"

	"github.com/beamcql/beamcql/internal/data/block"
	"github.com/beamcql/beamcql/internal/data/decimal"
	"github.com/beamcql/beamcql/internal/data/types"
)

var ratType = reflect.TypeFor[big.Rat]()

// isDecimal reports whether a type with MarshalText and UnmarshalText is a number. Go has no common interface for
// decimals, so the type is tried: it must give back a negative fraction as a number of the same value, and refuse a word.
func isDecimal(t reflect.Type) bool {
	if t == ratType || t == reflect.TypeFor[big.Int]() {
		return true
	}
	const sample = "-12.25"
	written, accepted := roundTrip(t, sample)
	got, isNumber := decimal.Parse(written)
	want, _ := decimal.Parse(sample)
	_, acceptsWords := roundTrip(t, "word")
	return accepted && isNumber && got.Cmp(want) == 0 && !acceptsWords
}

// DecimalsIn returns the decimal types that a Go type is or contains. The type must have a CQL type.
func DecimalsIn(t reflect.Type) (found []reflect.Type) {
	switch t = pointee(t); shapeOf(t) {
	case marshaled:
		if isDecimal(t) {
			found = append(found, t)
		}
	case optional:
		return DecimalsIn(optionalValue(t))
	case slice, mapping:
		return DecimalsIn(t.Elem())
	case structure:
		if r, err := structRecord(t, descent{}); err == nil {
			for _, f := range r.Fields {
				found = append(found, DecimalsIn(f.Go)...)
			}
		}
	default:
	}
	return found
}

// roundTrip reads text into a new value of a type, and returns the text that the value then writes.
func roundTrip(t reflect.Type, text string) (written string, accepted bool) {
	defer func() {
		if recover() != nil { // the methods may not work on a zero value
			accepted = false
		}
	}()
	value := reflect.New(t)
	unmarshaler, _ := reflect.TypeAssert[encoding.TextUnmarshaler](value)
	if unmarshaler.UnmarshalText([]byte(text)) != nil {
		return "", false
	}
	marshaler, _ := reflect.TypeAssert[encoding.TextMarshaler](value)
	result, err := marshaler.MarshalText()
	return string(result), err == nil
}

// storeRat stores a big.Rat as a DECIMAL. Its own text will not do, since that is a fraction such as 19/2.
func storeRat(to types.Type) Store {
	parse := parser(to)
	return func(v reflect.Value, vector *block.Vector, row int) error {
		rat, _ := reflect.TypeAssert[big.Rat](v)
		digits, exact := rat.FloatPrec()
		if !exact {
			return fmt.Errorf("%s has no exact decimal form; round it first", rat.RatString())
		}
		return parse(rat.FloatString(digits), vector, row)
	}
}
