package analyze

import (
	"maps"
	"slices"
	"strings"

	"github.com/beamcql/beamcql/cql/internal/lower"
	"github.com/beamcql/beamcql/cql/internal/syntax"
	"github.com/beamcql/beamcql/internal/data/types"
	"github.com/beamcql/beamcql/internal/diag"
	"github.com/beamcql/beamcql/internal/expr/function"
	"github.com/beamcql/beamcql/internal/expr/tree"
)

// jsonBuilders are the functions whose results are JSON already, and so go into other JSON as they are.
var jsonBuilders = []string{"json", "json_object", "json_array", "json_objectagg", "json_arrayagg"}

// jsonText returns a value as JSON, or NULL for NULL.
func (b *binder) jsonText(s syntax.Expr) *tree.Expr {
	e := b.bind(s)
	call, isCall := s.(*syntax.Call)
	if e == nil || isCall && slices.Contains(jsonBuilders, strings.ToLower(call.Name.Text)) && b.userFunction(call.Name) == nil {
		return e
	}
	return b.rules.JSON(e)
}

// keepsNulls reports whether a call keeps NULL values, given what it does without a clause.
func keepsNulls(s *syntax.Call, byDefault bool) bool {
	if s.Clauses == nil || s.Clauses.Nulls == "" {
		return byDefault
	}
	return s.Clauses.Nulls == "KEEP"
}

// jsonMember is jsonText for an element or a member's value. If it keeps NULL, that becomes null.
func (b *binder) jsonMember(s syntax.Expr, keepNull bool) *tree.Expr {
	e := b.jsonText(s)
	if e == nil || !keepNull {
		return e
	}
	return lower.Must("coalesce", e, lower.String("null"))
}

func enclosed(open string, members *tree.Expr, closer string) *tree.Expr {
	return lower.Must("concat", lower.Must("concat", lower.String(open), members), lower.String(closer))
}

func (b *binder) jsonArray(s *syntax.Call) *tree.Expr {
	var elements []*tree.Expr
	for _, arg := range s.Args {
		elements = append(elements, b.jsonMember(arg, keepsNulls(s, false)))
	}
	if slices.Contains(elements, nil) {
		return nil
	}
	return enclosed("[", joinedBy(lower.String(","), elements), "]")
}

func (b *binder) jsonObject(s *syntax.Call, f *function.Function) *tree.Expr {
	if len(s.Args)%2 != 0 {
		b.wrongArity(s, f.Usage)
		return nil
	}
	members := map[string]*tree.Expr{}
	for pair := range slices.Chunk(s.Args, 2) {
		key, isLiteral := stringLiteral(pair[0])
		if !isLiteral || members[key] != nil && !b.rules.IsSQL() {
			b.Report(diag.BadLiteral, pair[0].Span(), "", "the keys of JSON_OBJECT must be string literals that differ")
			return nil
		}
		value := b.jsonMember(pair[1], keepsNulls(s, true))
		if value == nil {
			return nil
		}
		members[key] = lower.Must("concat", lower.String(function.JSONString(key)+":"), value)
	}
	var sorted []*tree.Expr
	for _, key := range slices.Sorted(maps.Keys(members)) {
		sorted = append(sorted, members[key])
	}
	return enclosed("{", joinedBy(lower.String(","), sorted), "}")
}

func (b *binder) isJSON(s *syntax.IsJSON) *tree.Expr {
	e := b.bind(s.X)
	if e == nil {
		return nil
	}
	kind, err := b.rules.Call("json_kind", e)
	switch {
	case err != nil:
		b.Report(diag.TypeMismatch, s.At, "convert it with CAST", "IS JSON needs a STRING, not %s", brief(e.Type))
		return nil
	case s.Kind == "VALUE":
		return lower.Must("<>", kind, lower.String(""))
	}
	return lower.Must("=", kind, lower.String(s.Kind))
}

// jsonWithClauses binds JSON_VALUE, JSON_QUERY or JSON_EXISTS. Where a path finds nothing that suits, that is EMPTY if
// the path starts with lax, and else an ERROR.
func (b *binder) jsonWithClauses(s *syntax.Call, f *function.Function) *tree.Expr {
	args := b.all(s.Args...)
	for i, arg := range args {
		args[i] = lower.Reused(lower.Typed(arg, types.String))
	}
	found := b.plainCall(s, f, args)
	if found == nil {
		return nil
	}
	document, path, clauses := args[0], args[1], *s.Clauses
	if clauses.Wrapper != "" {
		found = lower.Must("json_wrapped", document, path, lower.Bool(clauses.Wrapper == "UNCONDITIONAL"))
	}
	otherwise := lower.Null()
	if f.Name == "json_exists" {
		found, otherwise = lower.Must("nullif", found, lower.Bool(false)), lower.Bool(false)
	}
	result, ok := found.Type, true
	if clauses.Returning != nil {
		result, ok = b.typeOf(*clauses.Returning)
	}
	if !ok {
		return nil
	}
	value := b.returning(s, found, result)
	if value == nil || clauses.OnEmpty == (syntax.Fallback{}) && clauses.OnError == (syntax.Fallback{}) && f.Name != "json_exists" {
		return value
	}
	onEmpty, onError := b.jsonFallback(s, clauses.OnEmpty, otherwise, result), b.jsonFallback(s, clauses.OnError, otherwise, result)
	if onEmpty == nil || onError == nil {
		return nil
	}
	isLax := lower.Must("rlike", path, lower.String(`^(?i)\s*lax\s`))
	value = lower.Must("coalesce", value, lower.Must("if", isLax, onEmpty, onError))
	return lower.Must("if", lower.Must("isNull", document), lower.Null(), value).As(result)
}

// returning converts the text that a JSON function has found to the type of its RETURNING. What does not suit is NULL.
func (b *binder) returning(s *syntax.Call, found *tree.Expr, to types.Type) *tree.Expr {
	if to.Kind == types.Array && found.Type.Kind == types.String {
		found = lower.Must("json_texts", found)
	}
	converted, err := b.rules.TryCast(found, to)
	if err != nil {
		b.Report(diag.TypeMismatch, s.At, "", "%s cannot return %s for %s", strings.ToLower(s.Name.Text), brief(to), brief(found.Type))
	}
	return converted
}

func (b *binder) jsonFallback(s *syntax.Call, fallback syntax.Fallback, otherwise *tree.Expr, to types.Type) *tree.Expr {
	value := otherwise
	switch {
	case fallback.Fails:
		value = lower.Must("required", lower.Typed(lower.Null(), types.String), lower.String("the value at the JSON path"))
	case fallback.Value != nil:
		value = b.bind(fallback.Value)
	}
	if value == nil {
		return nil
	}
	return b.returning(s, value, to)
}
