package elementio

import (
	"encoding"
	"io"
	"math/big"
	"reflect"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/graph/coder"
)

// Beam encodes only a struct's exported fields, so between two stages it would turn these numbers into zero.
func init() {
	beam.RegisterSchemaProviderWithURN(reflect.TypeFor[big.Rat](), textSchema{}, "beamcql:big.Rat:v1")
	beam.RegisterSchemaProviderWithURN(reflect.TypeFor[big.Int](), textSchema{}, "beamcql:big.Int:v1")
}

// textSchema is a beam.SchemaProvider that encodes a value with its MarshalText.
type textSchema struct{}

func (textSchema) FromLogicalType(reflect.Type) (reflect.Type, error) {
	return reflect.TypeFor[struct{ Text []byte }](), nil
}

func (textSchema) BuildEncoder(t reflect.Type) (func(any, io.Writer) error, error) {
	return func(value any, w io.Writer) error {
		pointer := reflect.New(t)
		pointer.Elem().Set(reflect.Indirect(reflect.ValueOf(value)))
		marshaler, _ := reflect.TypeAssert[encoding.TextMarshaler](pointer)
		text, err := marshaler.MarshalText()
		if err != nil {
			return err
		}
		if err := coder.WriteSimpleRowHeader(1, w); err != nil {
			return err
		}
		return coder.EncodeBytes(text, w)
	}, nil
}

func (textSchema) BuildDecoder(t reflect.Type) (func(io.Reader) (any, error), error) {
	return func(r io.Reader) (any, error) {
		if err := coder.ReadSimpleRowHeader(1, r); err != nil {
			return nil, err
		}
		text, err := coder.DecodeBytes(r)
		if err != nil {
			return nil, err
		}
		pointer := reflect.New(t)
		unmarshaler, _ := reflect.TypeAssert[encoding.TextUnmarshaler](pointer)
		err = unmarshaler.UnmarshalText(text)
		return pointer.Elem().Interface(), err
	}, nil
}
