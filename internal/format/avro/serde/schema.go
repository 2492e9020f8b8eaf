// Package serde reads and writes Apache Avro: object container files, and records that stand alone.
//
// The library checks schemas. Records are decoded here, straight into vectors and trusting no size.
package serde

import (
	"encoding/json"
	"fmt"
	"strings"

	library "github.com/twmb/avro"

	"github.com/beamcql/beamcql/internal/data/types"
	"github.com/beamcql/beamcql/internal/format/avro"
	"github.com/beamcql/beamcql/internal/format/stored"
)

// SerDe is the code of the format, for format.Link.
type SerDe struct{}

// wire is how a value is encoded.
type wire uint8

const (
	wireNull wire = iota
	wireBoolean
	wireVarint
	wireFloat
	wireDouble
	wireBytes
	wireFixed
	wireEnum
	wireArray
	wireMap
	wireRecord
	wireUnion
)

// node is a part of a schema, which may contain itself. Its parts pair with Type.Parts.
type node struct {
	*stored.Type
	wire    wire
	parts   []*node
	size    int // of a fixed
	symbols []string
}

// parseSchema returns a schema that is a record.
func parseSchema(text string) (root *node, err error) {
	err = stored.Guard(func() error {
		schema, err := library.Parse(text, library.WithLaxNames(nil)) // some writers take any name
		if err == nil {
			root, err = named{}.node(schema.Root(), "")
		}
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("the Avro schema is not valid: %.300v", err.Error())
	}
	if root.wire != wireRecord {
		return nil, fmt.Errorf("the Avro schema is %s, and must be a record, whose fields are the columns", root.Name)
	}
	return root, nil
}

var basics = map[string]struct {
	wire wire
	kind stored.Kind
}{
	"null": {wireNull, stored.Null}, "boolean": {wireBoolean, stored.Boolean}, "int": {wireVarint, stored.Int},
	"long":  {wireVarint, stored.Long},
	"float": {wireFloat, stored.Float}, "double": {wireDouble, stored.Double}, "bytes": {wireBytes, stored.Bytes},
	"string": {wireBytes, stored.Text},
	"fixed":  {wireFixed, stored.Bytes}, "enum": {wireEnum, stored.Text}, "array": {wireArray, stored.List},
	"map":    {wireMap, stored.Map},
	"record": {wireRecord, stored.Struct}, "error": {wireRecord, stored.Struct}, "union": {wireUnion, stored.Union},
}

// named has the types that a schema has defined so far, by their full names.
type named map[string]*node

func (defined named) node(s *library.SchemaNode, namespace string) (*node, error) {
	basic, ok := basics[s.Type]
	if !ok {
		for _, name := range []string{namespace + "." + s.Type, s.Type, "." + s.Type} {
			if n := defined[name]; n != nil {
				return n, nil
			}
		}
		return nil, fmt.Errorf("there is no type %q", s.Type)
	}
	n := &node{Type: &stored.Type{Kind: basic.kind, Name: s.Type}, wire: basic.wire, size: s.Size, symbols: s.Symbols}
	if n.wire == wireRecord || n.wire == wireEnum || n.wire == wireFixed {
		name := s.Name
		if !strings.Contains(name, ".") {
			name = s.Namespace + "." + name
		}
		defined[name], namespace = n, name[:strings.LastIndex(name, ".")]
	}
	var parts []*library.SchemaNode
	switch n.wire {
	case wireArray:
		parts = append(parts, s.Items)
	case wireMap:
		parts = append(parts, &library.SchemaNode{Type: "string"}, s.Values)
	case wireUnion:
		for i := range s.Branches {
			parts = append(parts, &s.Branches[i])
		}
	case wireRecord:
		for i := range s.Fields {
			parts = append(parts, &s.Fields[i].Type)
			n.Fields = append(n.Fields, s.Fields[i].Name)
		}
	default:
		n.annotate(s)
	}
	for _, part := range parts {
		inner, err := defined.node(part, namespace)
		if err != nil {
			return nil, err
		}
		n.parts, n.Parts = append(n.parts, inner), append(n.Parts, inner.Type)
	}
	return n, nil
}

// logicalTypes are by the name of the type and of its logical type. Avro says to ignore any other.
var logicalTypes = map[string]stored.Type{
	"int date":                    {Kind: stored.Date},
	"int time-millis":             {Kind: stored.Time, PerMilli: 1},
	"long time-micros":            {Kind: stored.Time, PerMilli: 1e3},
	"long timestamp-millis":       {Kind: stored.Timestamp, PerMilli: 1},
	"long timestamp-micros":       {Kind: stored.Timestamp, PerMilli: 1e3},
	"long timestamp-nanos":        {Kind: stored.Timestamp, PerMilli: 1e6},
	"long local-timestamp-millis": {Kind: stored.Timestamp, PerMilli: 1, Local: true},
	"long local-timestamp-micros": {Kind: stored.Timestamp, PerMilli: 1e3, Local: true},
	"long local-timestamp-nanos":  {Kind: stored.Timestamp, PerMilli: 1e6, Local: true},
}

func (n *node) annotate(s *library.SchemaNode) {
	name := s.Type + " " + s.LogicalType
	switch t, known := logicalTypes[name]; {
	case known:
		t.Name, n.Type = name, &t
	case n.Kind == stored.Bytes && s.LogicalType == "decimal":
		n.Type = stored.Decimal(stored.ByteDecimal, fmt.Sprintf("%s(%d,%d)", name, s.Precision, s.Scale), s.Precision,
			s.Scale)
	case name == "fixed uuid" && n.size == 16:
		n.Kind, n.Name = stored.UUID, name
	}
}

// schemaOf returns the schema property, or else the schema that the columns give, in which every value may be null.
func schemaOf(options avro.Options, columns types.Schema) (string, error) {
	if options.Schema != "" {
		return options.Schema, nil
	}
	d := deriver{plainTimestamps: options.PlainTimestamps}
	text, err := json.Marshal(d.derive(types.RowOf(columns)))
	return string(text), err
}

type object = map[string]any

var derived = map[types.Kind]any{
	types.Boolean: "boolean", types.Int: "int", types.Long: "long", types.Float: "float", types.Double: "double",
	types.String: "string", types.Bytes: "bytes", types.Date: object{"type": "int", "logicalType": "date"},
	types.Time:            object{"type": "int", "logicalType": "time-millis"},
	types.Timestamp:       object{"type": "long", "logicalType": "timestamp-millis"},
	types.TimestampMicros: object{"type": "long", "logicalType": "timestamp-micros"},
	types.TimestampNanos:  object{"type": "long", "logicalType": "timestamp-nanos"},
	types.DateTime:        object{"type": "long", "logicalType": "local-timestamp-millis"},
	types.DateTimeMicros:  object{"type": "long", "logicalType": "local-timestamp-micros"},
	types.DateTimeNanos:   object{"type": "long", "logicalType": "local-timestamp-nanos"},
}

// deriver makes the schema of some columns.
type deriver struct {
	plainTimestamps bool
	records         int // counted so that each gets a name of its own
}

func (d *deriver) derive(t types.Type) any {
	if d.plainTimestamps && t.Kind.IsZoneless() {
		t = types.TimestampOf(t.Digits(), false)
	}
	switch t.Kind {
	case types.Decimal:
		return object{"type": "bytes", "logicalType": "decimal", "precision": t.Precision, "scale": t.Scale}
	case types.Array:
		return object{"type": "array", "items": []any{"null", d.derive(t.Elem())}}
	case types.Map:
		return object{"type": "map", "values": []any{"null", d.derive(t.Elem())}}
	case types.Row:
		name := "Row"
		d.records++
		if d.records > 1 {
			name = fmt.Sprint(name, d.records)
		}
		var fields []object
		for _, f := range t.Fields() {
			fields = append(fields, object{"name": f.Name, "type": []any{"null", d.derive(f.Type)}, "default": nil})
		}
		return object{"type": "record", "name": name, "fields": fields}
	}
	return derived[t.Kind]
}
