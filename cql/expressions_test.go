package cql

import (
	"fmt"
	"strings"
	"testing"

	"github.com/beamcql/beamcql/internal/data/block"
	"github.com/beamcql/beamcql/internal/data/chrono"
	"github.com/beamcql/beamcql/internal/data/text"
	"github.com/beamcql/beamcql/internal/data/types"
	"github.com/beamcql/beamcql/internal/expr/function"
	"github.com/beamcql/beamcql/internal/operator/kernel"
	"github.com/beamcql/beamcql/internal/operator/stateless"
	"github.com/beamcql/beamcql/internal/plan"
)

// row is the one row over which expressions run: each column's declaration and text. No text is NULL.
var row = [][2]string{
	{"i INT", "7"}, {"l LONG", "5000000000"}, {"f FLOAT", "0.1"}, {"d DOUBLE", "2.5"}, {"m DECIMAL", "12.50"},
	{"s STRING", "héllo"}, {"b BOOLEAN", "true"}, {"dt DATE", "2024-02-29"}, {"tm TIME", "23:59:58"}, {"ts TIMESTAMP", "2024-02-29T23:59:58.5Z"},
	{"zero INT", "0"}, {"ni INT"}, {"ns STRING"}, {"nb BOOLEAN"},
	{"type STRING", "sale"}, {"`Unit Price` INT", "3"}, {"`名前` STRING", "花"}, {"package INT", "4"}, {"_time INT", "5"},
}

func rowStream() string {
	var columns []string
	for _, column := range row {
		columns = append(columns, column[0])
	}
	return "CREATE INPUT STREAM r (" + strings.Join(columns, ", ") + ") SOURCE FileInput PROPERTIES (path = 'r.csv');\n"
}

type expressionCase struct{ text, script, want string }

// expressionCases reads testdata/expressions. A file's name may be followed by "in" and a zone. Its lines are:
//
//	expression => value TYPE       a STRING is in single quotes
//	expression => NULL
//	expression => fails: text      a bad row, whose reason holds the text
//	expression => error: text      a compile error, likewise
//
// Statements, if they end in a semicolon, may stand for the expression.
func expressionCases(t testing.TB) []expressionCase {
	var cases []expressionCase
	for _, archive := range archives(t, "testdata/expressions/*.txtar") {
		for _, file := range archive.Files {
			start := rowStream()
			if _, zone, ok := strings.Cut(file.Name, " in "); ok {
				start += "SET timezone = '" + zone + "';\n"
			}
			for line := range strings.Lines(string(file.Data)) {
				source, want, ok := strings.Cut(strings.TrimSpace(line), " => ")
				if !ok {
					t.Fatalf("%s: no => in %q", file.Name, line)
				}
				query := source
				if !strings.HasSuffix(source, ";") {
					query = "SELECT " + source + " FROM r"
				}
				cases = append(cases, expressionCase{file.Name + ": " + source, start + query, want})
			}
		}
	}
	return cases
}

func TestExpressions(t *testing.T) {
	for _, c := range expressionCases(t) {
		got, typ := evaluate(t, c.script)
		if typ.Kind == types.String {
			got = "'" + got + "'"
		}
		if typ.Kind != types.Null {
			got += " " + typ.String()
		}
		kind, reason, _ := strings.Cut(c.want, ": ")
		if failed := (kind == "fails" || kind == "error") && strings.HasPrefix(got, kind) && strings.Contains(got, reason); !failed && got != c.want {
			t.Errorf("%s\n got %s\nwant %s", c.text, got, c.want)
		}
	}
}

func TestFunctionExamples(t *testing.T) {
	for _, section := range function.Sections {
		for _, f := range section.Functions {
			if f.Usage != "" && (f.Doc == "" || !f.IsSpecial() && len(f.Examples) == 0) {
				t.Errorf("%s needs a description and an example", f.Name)
			}
			for _, example := range f.Examples {
				if got, _ := evaluate(t, "SET dialect = '"+f.Dialect.String()+"';"+rowStream()+"SELECT "+example.CQL+" FROM r"); got != example.Want {
					t.Errorf("%s = %s, want %s", example.CQL, got, example.Want)
				}
			}
		}
	}
}

// lastRow is a kernel.Output for a single row.
type lastRow struct {
	block *block.Block
	fault string
}

func (o *lastRow) Rows(b *block.Block)  { o.block = b }
func (o *lastRow) Fault(f kernel.Fault) { o.fault = "fails: " + f.Reason() }
func (o *lastRow) Err() error           { return nil }

// evaluate passes row through a script's filters and functors, and returns the text of the first column that it prints.
// The type is zero unless that is a value.
func evaluate(t *testing.T, script string) (string, types.Type) {
	steps, diagnostics := outcome(script, Options{})
	if steps == nil {
		return fmt.Sprint("error: ", diagnostics[0].Message, "; ", diagnostics[0].Hint), types.Type{}
	}
	p := steps[0].Plan
	zone, _ := chrono.LoadZone(p.Settings.Zone)
	style := text.Style{Zone: zone}
	b := &block.Block{Time: []int64{0}, Origin: []int64{0}, Position: []int64{0}}
	var schema types.Schema
	for _, op := range p.Operators {
		c := kernel.Context{Settings: p.Settings, Input: schema, Output: op.Schema}
		var step kernel.Map
		var err error
		switch body := op.Body.(type) {
		case *plan.Input:
			for i, column := range body.Decoded {
				v := block.NewVector(block.ClassOf(op.Schema[i].Type.Kind), 1)
				v.SetNull(0, row[column][1] == "" || !text.Parser(op.Schema[i].Type, style)(row[column][1], v, 0))
				b.Columns = append(b.Columns, v)
			}
		case *plan.Filter:
			step, err = stateless.NewFilter(c, body.Condition)
		case *plan.Functor:
			step, err = stateless.NewFunctor(c, body.Exprs)
		case *plan.Output:
			continue
		default:
		}
		if err != nil {
			t.Fatalf("%s: %v", script, err)
		}
		schema = op.Schema
		if step != nil {
			var out lastRow
			step(b, &out)
			if out.fault != "" {
				return out.fault, types.Type{}
			}
			b = out.block
			if b == nil {
				return "no row", types.Type{}
			}
		}
	}
	if b.Columns[0].IsNull(0) {
		return "NULL", types.Type{}
	}
	return string(text.Printer(schema[0].Type, style)(nil, b.Columns[0], 0)), schema[0].Type
}
