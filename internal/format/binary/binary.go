// Package binary is the format BinarySerDe, whose records are big-endian fields of fixed widths.
package binary

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/beamcql/beamcql/internal/data/types"
	"github.com/beamcql/beamcql/internal/diag"
	"github.com/beamcql/beamcql/internal/extension"
	"github.com/beamcql/beamcql/internal/extension/property"
	"github.com/beamcql/beamcql/internal/format"
)

// Name is the format's name in scripts.
const Name = "BinarySerDe"

// Options is the format, with its own properties.
type Options struct {
	Widths      []int64 `json:"widths,omitempty"` // the bytes of each column
	TimeType    string  `json:"time_type,omitzero"`
	DecimalType string  `json:"decimal_type,omitzero"`
}

var spec = &format.Spec{Spec: extension.Spec[format.Config]{
	Name: Name, Class: "serde." + Name,
	Doc: "Fields of fixed widths. See [binary records](#binary-records).",
	Properties: slices.Concat([]format.Property{
		{
			Name: "attributesLength", Long: "serde.binaryserde.attributesLength", Required: true,
			Doc: "The bytes of each column, separated by commas.", Set: setWidths,
		},
		format.Property{
			Name: "timeType", Long: "serde.binaryserde.timeType", Default: "LONG",
			Doc: "Whether a time is a `LONG` of milliseconds or a `STRING`.",
		}.Choice(func(c *format.Config) *string { return &format.Edit[Options](c).TimeType }, "LONG", "STRING"),
		format.Property{
			Name: "decimalType", Long: "serde.binaryserde.decimalType", Default: "DECIMAL",
			Doc: "Whether a decimal is a binary `DECIMAL` or a `STRING`.",
		}.Choice(func(c *format.Config) *string { return &format.Edit[Options](c).DecimalType }, "DECIMAL", "STRING"),
		format.NullProperty(),
	}, format.TimeProperties),
}}

func setWidths(c *format.Config, value string) error {
	texts := strings.Split(value, ",")
	widths := make([]int64, len(texts))
	for i, text := range texts {
		if property.SetInt(&widths[i], text, 1, format.MaxRecordBytes) != nil {
			return errors.New("must be the bytes of each column, such as 4,8,20")
		}
	}
	format.Edit[Options](c).Widths = widths
	return nil
}

func (*Options) Spec() *format.Spec { return spec }

func (o *Options) Traits() format.Traits {
	traits := format.Traits{Binary: true, Extension: ".bin"}
	for _, width := range o.Widths {
		traits.RecordBytes += width
	}
	return traits
}

// fieldForm is how a field holds its value.
type fieldForm uint8

const (
	asText fieldForm = iota // UTF-8, then zeros
	asBytes
	asBoolean
	asInteger
	asFloat
	asDecimal // scaleBytes of scale, then the unscaled value
	asMillis
)

const scaleBytes = 4

type fieldLayout struct {
	form       fieldForm
	start, end int
}

func (o *Options) Check(format.Config) error {
	size := int64(0)
	for _, width := range o.Widths {
		size += width
		if width < 1 || width > format.MaxRecordBytes || size > format.MaxRecordBytes {
			return fmt.Errorf("attributesLength must be positive widths, of at most %d MiB together",
				format.MaxRecordBytes>>20)
		}
	}
	return nil
}

func (o *Options) CheckColumns(_ format.Config, columns types.Schema, _ bool) error {
	_, err := o.layOut(columns)
	return err
}

func (o *Options) layOut(columns types.Schema) ([]fieldLayout, error) {
	if len(o.Widths) != len(columns) {
		return nil, fmt.Errorf("attributesLength has %s for %s", diag.Plural(len(o.Widths), "width"),
			diag.Plural(len(columns), "column"))
	}
	fields, start := make([]fieldLayout, len(columns)), 0
	for i, column := range columns {
		form, least, most := o.formOf(column.Type.Kind)
		width := int(o.Widths[i])
		if width < least || width > most {
			takes := fmt.Sprintf("from %d to %d bytes", least, most)
			if least == most {
				takes = diag.Plural(least, "byte")
			}
			return nil, fmt.Errorf("attributesLength gives column %s %s, but %s takes %s", column.Name,
				diag.Plural(width, "byte"), column.Type, takes)
		}
		fields[i], start = fieldLayout{form, start, start + width}, start+width
	}
	return fields, nil
}

// formOf returns the form of a kind, and the widths that it may have.
func (o *Options) formOf(k types.Kind) (form fieldForm, least, most int) {
	const widestDecimal = 512 // holds decimal.MaxDigits
	switch {
	case k == types.Bytes:
		return asBytes, 1, format.MaxRecordBytes
	case k == types.Boolean:
		return asBoolean, 1, 8
	case k.IsInteger():
		return asInteger, 1, 8
	case k == types.Float:
		return asFloat, 4, 4
	case k == types.Double:
		return asFloat, 8, 8
	case k == types.Decimal && o.DecimalType != "STRING":
		return asDecimal, scaleBytes + 1, widestDecimal
	case (k == types.Date || k == types.Time || k.IsTimestamp()) && o.TimeType != "STRING":
		return asMillis, 8, 8
	}
	return asText, 1, format.MaxRecordBytes
}
