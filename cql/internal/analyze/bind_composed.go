package analyze

import (
	"slices"
	"strings"

	"github.com/beamcql/beamcql/cql/internal/lower"
	"github.com/beamcql/beamcql/cql/internal/syntax"
	"github.com/beamcql/beamcql/internal/data/types"
	"github.com/beamcql/beamcql/internal/diag"
	"github.com/beamcql/beamcql/internal/expr/function"
	"github.com/beamcql/beamcql/internal/expr/tree"
)

// composed binds the functions that are made of others, and reports whether f is one.
func (b *binder) composed(s *syntax.Call, f *function.Function) (_ *tree.Expr, is bool) {
	switch f.Name {
	case "concat_ws":
		return b.concatWS(s, f), true
	case "timestampadd":
		return b.timestampAdd(s, f), true
	case "array_append", "array_prepend", "array_union":
		return b.extendedArray(s, f), true
	case "json_object":
		return b.jsonObject(s, f), true
	case "json_array":
		return b.jsonArray(s), true
	}
	return nil, false
}

func (b *binder) concatWS(s *syntax.Call, f *function.Function) *tree.Expr {
	if len(s.Args) < 2 {
		b.wrongArity(s, f.Usage)
		return nil
	}
	args := b.all(s.Args...)
	for i, arg := range args {
		args[i] = lower.Typed(arg, types.String)
		if args[i].Type.Kind != types.String {
			b.Report(diag.TypeMismatch, s.Args[i].Span(), "convert it with CAST", "concat_ws needs a STRING, and this is %s", brief(arg.Type))
			return nil
		}
	}
	if args == nil {
		return nil
	}
	return joinedBy(args[0], args[1:])
}

func (b *binder) extendedArray(s *syntax.Call, f *function.Function) *tree.Expr {
	if len(s.Args) != 2 {
		b.wrongArity(s, f.Usage)
		return nil
	}
	arrays := []syntax.Expr{s.Args[0], &syntax.Constructor{Node: s.Node, Word: "ARRAY", Parts: []syntax.Item{{Expr: s.Args[1]}}}}
	switch f.Name {
	case "array_union":
		arrays = s.Args
	case "array_prepend":
		slices.Reverse(arrays)
	}
	args := b.all(arrays...)
	if args == nil {
		return nil
	}
	joined, err := lower.Call("array_concat", args...)
	if err == nil && f.Name == "array_union" {
		joined, err = lower.Call("array_distinct", joined)
	}
	if err != nil {
		b.Report(diag.TypeMismatch, s.At, "write "+f.Usage, "%s cannot join %s", f.Name, typeList(args, " and "))
	}
	return joined
}

// joinedBy leaves out the strings that are NULL.
func joinedBy(separator *tree.Expr, texts []*tree.Expr) *tree.Expr {
	array, _ := lower.Construct(types.Array, nil, texts)
	return lower.Must("array_join", array, separator)
}

func (b *binder) timestampAdd(s *syntax.Call, f *function.Function) *tree.Expr {
	if len(s.Args) != 3 {
		b.wrongArity(s, f.Usage)
		return nil
	}
	name, _ := stringLiteral(s.Args[0])
	unit, err := function.UnitNamed(name)
	if err != nil {
		b.Report(diag.BadLiteral, s.Args[0].Span(), "", "%v", err)
		return nil
	}
	shift, size := unitShift(unit)
	return b.shiftTimes(s.At, shift, size, s.Args[1], s.Args[2])
}

// shiftTimes applies a function such as add_days to x, with a size that it multiplies by n.
func (b *binder) shiftTimes(at diag.Span, shift string, size int64, n, x syntax.Expr) *tree.Expr {
	args := b.all(n, x)
	if args == nil {
		return nil
	}
	count, err := lower.Call("*", args[0], lower.Integer(size, types.Long))
	var shifted *tree.Expr
	if err == nil {
		shifted, err = lower.Call(shift, args[1], count)
	}
	if err != nil {
		b.Report(diag.TypeMismatch, at, "it takes a whole number of units, and a TIMESTAMP or a DATE", "cannot move %s by %s units of time", brief(args[1].Type), brief(args[0].Type))
	}
	return shifted
}

// unitShift returns the function that adds a unit of time, and how many of what that counts make one.
func unitShift(unit function.Unit) (name string, size int64) {
	switch {
	case unit.Months > 0:
		return "add_months", unit.Months
	case unit.Days > 0:
		return "add_days", unit.Days
	}
	return "add_millis", unit.Millis
}

// jsonText returns a value as JSON, or NULL. What the JSON functions have built is JSON already.
func (b *binder) jsonText(s syntax.Expr) *tree.Expr {
	e := b.bind(s)
	if call, ok := s.(*syntax.Call); e == nil || ok && slices.Contains([]string{"json_object", "json_array"}, strings.ToLower(call.Name.Text)) {
		return e
	}
	text, err := lower.Call("json_string", lower.Typed(e, types.String))
	if err != nil {
		b.Report(diag.NotYet, s.Span(), "build it with JSON_OBJECT and JSON_ARRAY", "a value of type %s in JSON text is not supported yet", brief(e.Type))
	}
	return text
}

func enclosed(open string, members []*tree.Expr, closer string) *tree.Expr {
	return lower.Must("concat", lower.Must("concat", lower.String(open), joinedBy(lower.String(","), members)), lower.String(closer))
}

func (b *binder) jsonArray(s *syntax.Call) *tree.Expr {
	var elements []*tree.Expr
	for _, arg := range s.Args {
		elements = append(elements, b.jsonText(arg))
	}
	if slices.Contains(elements, nil) {
		return nil
	}
	return enclosed("[", elements, "]")
}

func (b *binder) jsonObject(s *syntax.Call, f *function.Function) *tree.Expr {
	if len(s.Args)%2 != 0 {
		b.wrongArity(s, f.Usage)
		return nil
	}
	values := map[string]*tree.Expr{}
	var keys []string
	for pair := range slices.Chunk(s.Args, 2) {
		key, ok := stringLiteral(pair[0])
		if !ok || values[key] != nil {
			b.Report(diag.BadLiteral, pair[0].Span(), "", "the keys of JSON_OBJECT must be string literals that differ")
			return nil
		}
		keys, values[key] = append(keys, key), b.jsonText(pair[1])
		if values[key] == nil {
			return nil
		}
	}
	slices.Sort(keys)
	var members []*tree.Expr
	for _, key := range keys {
		members = append(members, lower.Must("concat", lower.String(function.JSONString(key)+":"), lower.Must("coalesce", values[key], lower.String("null"))))
	}
	return enclosed("{", members, "}")
}

// AbsentFunctions are Flink's that CQL lacks.
var AbsentFunctions = strings.Fields(`array_except array_intersect array_remove collect cume_dist current_database current_watermark decode
	element elt encode grouping grouping_id json json_arrayagg json_objectagg json_quote json_unquote map_entries map_from_arrays map_union ntile
	parse_json percent_rank printf sha2 source_watermark try_parse_json typeof`)
