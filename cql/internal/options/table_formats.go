package options

import (
	"slices"
	"strconv"
	"strings"

	"github.com/beamcql/beamcql/internal/connector"
	"github.com/beamcql/beamcql/internal/data/types"
	"github.com/beamcql/beamcql/internal/diag"
	"github.com/beamcql/beamcql/internal/extension/property"
	"github.com/beamcql/beamcql/internal/format"
)

// TableFormat is a value of a table's option format.
type TableFormat struct {
	property.Flink
	Format string // that does its work
}

const (
	rawFormat         = "raw"
	ignoreParseErrors = "ignore-parse-errors"
	noQuotes          = "disable-quote-character"
)

var ignoreErrors = property.Option{Key: ignoreParseErrors, Property: "ignore.errors", Only: property.Scanning}

// TableFormats are the formats under Flink's names.
var TableFormats = []*TableFormat{
	{Format: format.CSV, Flink: property.Flink{Name: "csv", Finish: finishCSV, Options: slices.Concat(
		[]property.Option{{Key: "field-delimiter", Property: "separator", Convert: unescaped}, {Key: "null-literal", Property: "null"}, ignoreErrors},
		property.Own(noQuotes),
		property.Absent(0, "quote-character", "", `"`),
		property.Absent(property.Scanning, "allow-comments", "", "false"),
		property.Absent(0, "escape-character", "a quote inside a field is doubled"),
		property.Absent(0, "array-element-delimiter", "declare the column STRING, and use split()"),
		property.Tuning("write-bigdecimal-in-scientific-notation"),
	)}},
	{Format: format.JSON, Flink: property.Flink{Name: "json", Finish: finishJSON, Options: slices.Concat(
		property.Own("timestamp-format.standard"), []property.Option{ignoreErrors},
		property.Absent(property.Scanning, "fail-on-missing-field", "a missing field is NULL", "false"),
		property.Absent(property.Writing, "encode.ignore-null-fields", "", "false"),
		property.Tuning("map-null-key.# encode.decimal-as-plain-number decode.json-parser.enabled"),
	)}},
	{Format: format.Avro, Flink: property.Flink{Name: "avro", Options: slices.Concat(
		[]property.Option{{Key: "codec", Property: "compression", Convert: property.Choices(
			"null", "none", "snappy", "snappy", "deflate", "deflate", "zstandard", "zstd")}},
		property.Absent(0, "encoding", "", "binary"),
		property.Tuning("timestamp_mapping.legacy"),
	)}},
	{Format: format.Parquet, Flink: property.Flink{Name: "parquet", Options: slices.Concat(
		[]property.Option{{Key: "compression", Property: "compression", Convert: property.Choices(
			"UNCOMPRESSED", "none", "SNAPPY", "snappy", "GZIP", "gzip", "ZSTD", "zstd", "LZ4", "lz4", "BROTLI", "brotli")}},
		property.Tuning("utc-timezone batch-size block.size page.size timestamp.time.unit write.int64.timestamp"),
	)}},
	{Format: format.Simple, Flink: property.Flink{Name: rawFormat, Options: property.Absent(0, "charset", "", "UTF-8")}},
}

// AbsentFormats are those that Flink or its makers have, and CQL has not.
var AbsentFormats = strings.Fields("avro-confluent canal-json debezium-avro-confluent debezium-json maxwell-json ogg-json orc protobuf")

// unescaped reads a character that is written as \u0001.
func unescaped(value string) (string, error) {
	if c, _, rest, err := strconv.UnquoteChar(value, 0); err == nil && rest == "" {
		return string(c), nil
	}
	return value, nil
}

func finishCSV(o *property.Options) {
	if literal, given := o.Option(o.Prefix + "null-literal"); given && literal.Value != "" {
		o.Imply("empty.strings", "null-literal", "keep")
	}
	if o.Use == property.Writing || o.IsTrue(noQuotes) {
		return
	}
	// Flink knows neither headers nor empty rows, so skip no line that is a row there.
	o.Imply("empty.rows", "empty.rows", "by-header")
	isTyped := func(c types.Column) bool { return c.Type.Kind != types.String }
	if !slices.ContainsFunc(o.Columns, isTyped) { // any line would be a valid row
		o.Imply("header", "header", "complete")
	}
}

func finishJSON(o *property.Options) {
	const key = "timestamp-format.standard"
	if o.OneOf(key, "ISO-8601", "SQL") == "SQL" && o.Use == property.Writing {
		o.Imply("timestamp.format", key, "yyyy-MM-dd HH:mm:ss.SSS")
	}
}

// formatNamed returns one of Flink's formats, or any format under its own name, or nil after an error.
func (r Resolver) formatNamed(written property.Pair) *TableFormat {
	name, ok := r.expand(written.Value, written.ValueAt, false)
	if !ok {
		return nil
	}
	var names []string
	for _, f := range TableFormats {
		if strings.EqualFold(f.Name, name) {
			return f
		}
		names = append(names, f.Name)
	}
	switch spec, at := formats.Lookup(name), written.ValueAt; {
	case spec != nil:
		return &TableFormat{Flink: property.Flink{Name: name}, Format: spec.Name}
	case formats.Fault(name) != nil:
		r.Report(diag.UnknownConnector, at, "", "%v", formats.Fault(name))
	case slices.Contains(AbsentFormats, strings.ToLower(name)):
		r.Report(diag.NotYet, at, "the formats are "+strings.Join(names, ", ")+"; a Go program can register others",
			"the format '%s' is not supported yet", name)
	default:
		r.Report(diag.UnknownConnector, at, diag.Choices(name, "the formats are", append(names, formats.Users.Names()...)),
			"there is no format '%s'", name)
	}
	return nil
}

// tableFormat returns the format of one use of a table, or nil if it has none. It may add to the connector's assignments.
func (r Resolver) tableFormat(t *Table, use *connector.TableOptions) *Class {
	if t.format == nil {
		return nil
	}
	o := r.optionsOf(t, use.Use)
	o.Prefix = t.formatPrefix
	class := &Class{Name: nameAt(t.format.Format, t.formatAt), title: "format '" + t.format.Name + "'", options: t.format.Options}
	if t.format.Format == format.CSV && o.IsTrue(noQuotes) {
		class.Name.Text = format.Simple
	}
	o.Apply(t.format.Options, formats.Lookup(t.format.Format).PropertyNames())
	if t.format.Finish != nil {
		t.format.Finish(o)
	}
	if t.format.Name == rawFormat { // a whole line or message is the value of one column
		columns, readsMessages := use.ValueColumns, use.Use == property.Reading && t.Connector.Metadata != nil
		switch {
		case len(columns) != 1 || columns[0].Type.Kind != types.String && (columns[0].Type.Kind != types.Bytes || !readsMessages):
			r.Report(diag.TypeMismatch, t.formatAt, "", "format 'raw' needs one column, which is a STRING")
		case readsMessages:
			use.Imply("value.column", "format", columns[0].Name)
			return nil
		default:
			o.Imply("separator", "separator", "\x00")
		}
	}
	class.assignments = o.Assignments
	return class
}
