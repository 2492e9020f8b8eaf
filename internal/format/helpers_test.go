package format

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/beamcql/beamcql/internal/data/text"
	"github.com/beamcql/beamcql/internal/data/types"
)

// schemaOf reads "a INT, b STRING". MONEY stands for DECIMAL(4,2).
func schemaOf(columns string) types.Schema {
	named := map[string]types.Type{"MONEY": {Kind: types.Decimal, Precision: 4, Scale: 2}, "ARRAY": types.ArrayOf(types.Long.Type())}
	for k := types.Boolean; k < types.Array; k++ {
		named[k.String()] = k.Type()
	}
	var schema types.Schema
	for column := range strings.SplitSeq(columns, ", ") {
		name, kind, _ := strings.Cut(column, " ")
		schema = append(schema, types.Column{Name: name, Type: named[kind]})
	}
	return schema
}

func every(schema types.Schema) []int {
	used := make([]int, len(schema))
	for i := range used {
		used[i] = i
	}
	return used
}

func open(t testing.TB, c Config, columns string, src io.Reader) *Reader {
	t.Helper()
	schema := schemaOf(columns)
	r, err := NewReader(c, schema, every(schema), src)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func create(t testing.TB, c Config, columns string) *Writer {
	t.Helper()
	w, err := NewWriter(c, schemaOf(columns))
	if err != nil {
		t.Fatal(err)
	}
	return w
}

// transcript reads to end, and describes each record in a line, and then any error.
func transcript(r *Reader, maxRows int, end int64) []string {
	var out []string
	for {
		rows, err := r.Read(maxRows, end)
		if errors.Is(err, io.EOF) {
			return out
		}
		if err != nil {
			return append(out, "error: "+err.Error())
		}
		byLine := map[int64]string{}
		for row, line := range rows.Lines {
			byLine[line] = ""
			for i, v := range rows.Columns {
				value := "NULL"
				if t := r.records.(*delimited).decoder.columns[i].Type; !v.IsNull(row) {
					value = string(text.Printer(t, text.Style{})(nil, v, row))
					if t.Kind == types.String {
						value = strconv.Quote(value)
					}
				}
				byLine[line] += " " + value
			}
		}
		for _, bad := range rows.Bad {
			byLine[bad.Line] += " bad: " + bad.Reason
		}
		for _, line := range slices.Sorted(maps.Keys(byLine)) {
			out = append(out, fmt.Sprintf("%d:%s", line, byLine[line]))
		}
	}
}
