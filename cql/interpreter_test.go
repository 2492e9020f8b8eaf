package cql

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/beamcql/beamcql/internal/data/block"
	"github.com/beamcql/beamcql/internal/data/text"
	"github.com/beamcql/beamcql/internal/data/types"
	"github.com/beamcql/beamcql/internal/expr/eval"
	"github.com/beamcql/beamcql/internal/expr/function"
	"github.com/beamcql/beamcql/internal/plan"
)

var extremes = map[types.Kind][]string{
	types.Boolean: {"true", "false"},
	types.Int:     {"0", "1", "-1", "2", "7", "-400", "1001", "2147483647", "-2147483648"},
	types.Long:    {"0", "1", "-1", "3", "9", "-1000", "4294967296", "253402300799999", "9223372036854775807", "-9223372036854775808"},
	types.Float:   {"0", "-0.0", "0.1", "-2.5", "3.4028235e38", "1e-45"},
	types.Double:  {"0", "-0.0", "1", "0.1", "-2.5", "9223372036854775808", "1.7976931348623157e308", "-1e308", "5e-324"},
	types.Decimal: {"0", "0.00", "1", "1.0", "-2.50", "9223372036854775807", "-9223372036854775808", "9e999", "1e-1000"},
	types.String: {
		"", " ", "a", "é😀\x00", "a,b", "-12", "1.5", "true", "%a_", `[\`, "(a)|$1", "$.a[0]", `{"a": [1]}`, "yyyy-MM-dd", "day", "hour", "month",
		"epoch", "2024-03-10", "0001-01-01", "9999-12-31 23:59:59", "02:30:00",
	},
	types.Bytes:           {"", "AA==", "YQ==", "/wAA"},
	types.Date:            {"0001-01-01", "1969-12-31", "2024-02-29", "2024-03-10", "9999-12-31"},
	types.Time:            {"00:00:00", "02:30:00", "23:59:59"},
	types.TimestampMicros: {"0001-01-01T00:00:00Z", "1969-12-31T23:59:59.999999Z", "9999-12-31T23:59:59.999999Z"},
	types.TimestampNanos:  {"1678-01-01T00:00:00Z", "1969-12-31T23:59:59.999999999Z", "2262-01-01T00:00:00Z"},
	types.DateTime:        {"0001-01-01", "2024-03-10 02:30:00", "9999-12-31 23:59:59.999"},
	types.DateTimeMicros:  {"0001-01-01", "2024-03-10 02:30:00.000001", "9999-12-31 23:59:59.999999"},
	types.DateTimeNanos:   {"1678-01-01", "2024-03-10 02:30:00.000000001", "2262-01-01"},
	types.Timestamp:       {"0001-01-01T00:00:00Z", "1969-12-31T23:59:59.999Z", "2024-03-09T07:30:00Z", "2024-11-03T06:30:00Z", "9999-12-31T23:59:59.999Z"},
}

const zoneWithDST = "America/New_York"

// generator makes columns and expressions at random.
type generator struct {
	*rand.Rand
	forms map[types.Type][]form // by result
}

// form is a way to write an expression: a format with a verb for each operand.
type form struct {
	format   string
	operands []types.Type
}

func pick[T any](g generator, from []T) T { return from[g.IntN(len(from))] }

// vector returns extreme values and NULLs. A NULL row holds a value too, which a kernel must ignore.
func (g generator) vector(t types.Type, n int) *block.Vector {
	v := block.NewVector(block.ClassOf(t.Kind), n)
	for row := range n {
		if t.Kind.IsNested() {
			v.Strings[row] = g.nested(t)
		} else if s := pick(g, extremes[t.Kind]); !text.Parser(t, text.Style{})(s, v, row) {
			panic(s + " is no " + t.String())
		}
		v.SetNull(row, g.IntN(8) == 0)
	}
	return v
}

func (g generator) nested(t types.Type) string {
	parts := t.Arity()
	if t.Kind != types.Row {
		parts *= g.IntN(4)
	}
	var b block.Builder
	b.Begin()
	for i := range parts {
		part := g.vector(t.Part(i), 1)
		if t.Kind == types.Map && i%2 == 0 {
			part.Nulls = nil
		}
		b.Value(t.Part(i).Kind, part, 0)
	}
	if err := b.End(t); err != nil {
		panic(err)
	}
	return b.Take()
}

// nestedTypes are those for which generic functions are tested. Each has a column, named by nestedColumn.
var nestedTypes = func() []types.Type {
	words, amounts := types.ArrayOf(types.String.Type()), types.ArrayOf(types.Decimal.Type())
	row := types.RowOf(types.Schema{{Name: "amounts", Type: amounts}, {Name: "d", Type: types.Double.Type()}, {Name: "words", Type: words}})
	return []types.Type{
		words, amounts, types.ArrayOf(types.Long.Type()), row, types.ArrayOf(row),
		types.MapOf(types.String.Type(), row), types.MapOf(types.Long.Type(), types.String.Type()),
	}
}()

func nestedColumn(t types.Type) string { return fmt.Sprint("nested_", slices.Index(nestedTypes, t)) }

func (g generator) block(schema types.Schema, n int) *block.Block {
	b := &block.Block{Time: make([]int64, n)}
	for _, c := range schema {
		b.Columns = append(b.Columns, g.vector(c.Type, n))
	}
	return b
}

func eachOverload(visit func(f *function.Function, o *function.Overload)) {
	for _, section := range function.Sections {
		for _, f := range section.Functions {
			for i := range f.Overloads {
				if !f.Overloads[i].Volatile {
					visit(f, &f.Overloads[i])
				}
			}
			for _, t := range nestedTypes {
				if o := f.Instance(t); o != nil {
					visit(f, o)
				}
			}
		}
	}
}

// TestOverloadsMatchInterpreter calls every overload on columns, and then with each argument failing in some rows.
func TestOverloadsMatchInterpreter(t *testing.T) {
	g := generator{Rand: rand.New(rand.NewPCG(1, 1))}
	eachOverload(func(f *function.Function, o *function.Overload) {
		if o.Identity {
			return
		}
		var schema types.Schema
		var plain, failing []string
		for i, p := range o.Params {
			x, n := fmt.Sprint("x", i), fmt.Sprint("n", i)
			schema = append(schema, types.Column{Name: x, Type: p}, types.Column{Name: n, Type: types.Long.Type()})
			plain, failing = append(plain, x), append(failing, fmt.Sprintf("when(%s + 1 > 0, %s, %[2]s)", n, x))
		}
		for _, args := range [][]string{plain, failing} {
			name := f.CELName(o)
			call := name + "(" + strings.Join(args, ", ") + ")"
			if operator := strings.Trim(name, "_"); strings.HasPrefix(name, "_") {
				call = args[0] + operator + args[1]
			} else if strings.HasSuffix(name, "_") {
				call = operator + args[0]
			}
			if o.Result.Kind.Wide() == types.Double { // cel() refuses what is not finite
				call = "finite(" + call + ")"
			}
			compareValues(t, call, "cel("+call+")", o.Result, schema, g.block(schema, 1+100*len(args)))
		}
	})
}

var operatorForms = map[string]string{"negate": "-(%s)", "not": "NOT %s", "~": "~%s", "isNull": "%s IS NULL", "[]": "%s[%s]"}

func isSQLTimestamp(t types.Type) bool { return t.Kind.IsTimestamp() && t.Kind != types.Timestamp }

func newGenerator(seed uint64) generator {
	g := generator{rand.New(rand.NewPCG(seed, seed)), map[types.Type][]form{}}
	add := func(format string, result types.Type, operands ...types.Type) {
		g.forms[result] = append(g.forms[result], form{"(" + format + ")", operands})
	}
	eachOverload(func(f *function.Function, o *function.Overload) {
		switch {
		case f.Variant || slices.ContainsFunc(append([]types.Type{o.Result}, o.Params...), isSQLTimestamp):
		case o.Result.Kind.IsNested() && !slices.Contains(nestedTypes, o.Result):
		case operatorForms[f.Name] != "":
			add(operatorForms[f.Name], o.Result, o.Params...)
		case f.Usage != "":
			add(f.Name+"("+strings.TrimSuffix(strings.Repeat("%s, ", len(o.Params)), ", ")+")", o.Result, o.Params...)
		case len(o.Params) == 2 && (f.CEL != "" || strings.HasSuffix(f.Name, "like")):
			add("%s "+f.Name+" %s", o.Result, o.Params...)
		}
	})
	for _, t := range nestedTypes {
		switch t.Kind {
		case types.Array:
			add("CAST(ARRAY[%s, %s] AS "+t.String()+")", t, t.Elem(), t.Elem())
		case types.Map:
			add("MAP[%s, %s, %s, %s]", t, t.Key(), t.Elem(), t.Key(), t.Elem())
		default:
			add("ROW(%s AS amounts, %s AS d, %s AS words)", t, t.Part(0), t.Part(1), t.Part(2))
			for _, f := range t.Fields() {
				add("%s."+f.Name, f.Type, t)
			}
		}
	}
	add("CAST(%s AS ARRAY<LONG>)", nestedTypes[2], nestedTypes[1])
	boolean := types.Boolean.Type()
	for kind := types.Boolean; kind <= types.Bytes; kind++ {
		x := kind.Type()
		if isSQLTimestamp(x) {
			continue
		}
		add("CASE WHEN %s THEN %s WHEN %s THEN %s END", x, boolean, x, boolean, x)
		add("CASE %s WHEN %s THEN %s ELSE %s END", x, x, x, x, x)
		add("%s BETWEEN %s AND %s", boolean, x, x, x)
		add("%s NOT IN (%s, %s, %s)", boolean, x, x, x, x)
		add("%s AND %s OR %s", boolean, boolean, boolean, boolean)
		if kind.IsNumeric() {
			add("%s * %s - %s", x, x, x, x)
		} else if kind == types.Date || kind == types.Timestamp {
			add("%s - INTERVAL '1' MONTH + INTERVAL '1' DAY", x, x)
		}
	}
	return g
}

// expression returns CQL of a type, or of one that widens to it.
func (g generator) expression(t types.Type, depth int) string {
	if t.Kind.IsNumeric() && g.IntN(3) == 0 {
		t.Kind -= types.Kind(g.IntN(int(t.Kind-types.Int) + 1))
	}
	if depth > 0 && g.IntN(5) > 0 {
		f := pick(g, g.forms[t])
		var operands []any
		for _, operand := range f.operands {
			operands = append(operands, g.expression(operand, depth-1))
		}
		return fmt.Sprintf(f.format, operands...)
	}
	if t.Kind.IsNested() {
		return nestedColumn(t)
	}
	switch value := pick(g, extremes[t.Kind]); {
	case g.IntN(30) == 0:
		return "CAST(NULL AS " + t.String() + ")"
	case g.IntN(3) > 0:
		return fmt.Sprintf("%s_%d", t, g.IntN(2))
	case t.Kind == types.String:
		return "'" + strings.ReplaceAll(value, `\`, `\\`) + "'"
	case t.Kind == types.Bytes:
		return "from_base64('" + value + "')"
	case t.Kind > types.String:
		return t.String() + " '" + value + "'"
	default:
		return "(" + value + map[types.Kind]string{types.Long: "L", types.Float: "F", types.Double: "D", types.Decimal: "BD"}[t.Kind] + ")"
	}
}

func TestExpressionsMatchInterpreter(t *testing.T) {
	var columns []string
	var kinds []types.Kind
	for kind := types.Boolean; kind <= types.Bytes; kind++ {
		if isSQLTimestamp(kind.Type()) {
			continue
		}
		kinds = append(kinds, kind)
		columns = append(columns, fmt.Sprintf("%s_0 %[1]s, %[1]s_1 %[1]s", kind))
	}
	for _, t := range nestedTypes {
		columns = append(columns, nestedColumn(t)+" "+t.String())
	}
	start := fmt.Sprintf("SET timezone = '%s'; CREATE INPUT STREAM r (%s) SERDE JsonSerDe SOURCE FileInput PROPERTIES (path = '-');\n", zoneWithDST, strings.Join(columns, ", "))
	g := newGenerator(1)
	for range 1500 {
		source := g.expression(pick(g, kinds).Type(), 1+g.IntN(3))
		script := start + "SELECT " + source + " FROM r"
		steps, diagnostics := outcome(script, Options{NoOptimize: true})
		if steps == nil {
			if !slices.ContainsFunc(diagnostics, func(d Diagnostic) bool { return d.Code == "bad-literal" }) { // a random string need not be a pattern or a unit
				t.Errorf("%s\n%v", source, diagnostics)
			}
			continue
		}
		input, functor := steps[0].Plan.Operators[0], steps[0].Plan.Operators[1]
		lowered, b := functor.Body.(*plan.Functor).Exprs[0].CEL, g.block(input.Schema, 48)
		compareValues(t, lowered, "cel("+lowered+")", functor.Schema[0].Type, input.Schema, b)
		optimized, _ := outcome(script, Options{})
		if folded, ok := optimized[0].Plan.Operators[1].Body.(*plan.Functor); ok && folded.Exprs[0].CEL != lowered {
			compareValues(t, lowered, folded.Exprs[0].CEL, functor.Schema[0].Type, input.Schema, b)
		}
	}
}

// compareValues requires two expressions to have the same value in every row.
func compareValues(t *testing.T, lowered, other string, result types.Type, schema types.Schema, b *block.Block) {
	t.Helper()
	scope, err := eval.NewScope(schema, zoneWithDST, eval.Extensions{})
	if err != nil {
		t.Fatal(err)
	}
	var results [2]function.Result
	for i, source := range []string{lowered, other} {
		program, err := scope.Compile(source)
		if err != nil {
			t.Fatal(err)
		}
		results[i] = program(b)
	}
	for row := range b.Len() {
		got, want := show(result, results[0], row), show(result, results[1], row)
		if got != want || !holds(result, results[0], row) {
			var values []string
			for i, c := range schema {
				values = append(values, c.Name+" = "+show(c.Type, function.Result{Vector: b.Columns[i]}, row))
			}
			t.Errorf("%s as %s\nwith %.300s\nis %.80s\nbut %s\nis %.80s", lowered, result, plan.List(values), got, other, want)
			return
		}
	}
}

func show(t types.Type, r function.Result, row int) string {
	switch {
	case r.Err(row) != nil:
		return fmt.Sprint("a failure, NULL: ", r.IsNull(row))
	case r.IsNull(row):
		return "NULL"
	}
	return fmt.Sprintf("%q", text.Printer(t, text.Style{})(nil, r.Vector, row))
}

// holds reports whether a row is within its type's range.
func holds(t types.Type, r function.Result, row int) bool {
	switch {
	case r.IsNull(row):
		return true
	case t.Kind == types.Int:
		return r.Ints[row] == int64(int32(r.Ints[row]))
	case t.Kind == types.Float:
		return r.Floats[row] == float64(float32(r.Floats[row]))
	case t.Kind == types.Double:
		return math.Abs(r.Floats[row]) <= math.MaxFloat64
	case t.Kind == types.Decimal:
		return r.Decimals[row].Fits()
	}
	return true
}
