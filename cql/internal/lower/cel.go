package lower

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/parser"

	"github.com/beamcql/beamcql/internal/eval"
	"github.com/beamcql/beamcql/internal/types"
)

// CEL returns cel('source'). column gives the expression that a free name stands for, or nil.
// unknown is the first free name that it did not know, which may explain an error.
func CEL(source, zone string, column func(name string) *Expr) (e *Expr, unknown string, err error) {
	source, names, err := freeNames(source)
	if err != nil {
		return nil, "", err
	}
	// The source is cut at each column, so that the columns can be renamed and replaced like any other argument.
	var pieces []string
	var args []*Expr
	characters, cut := []rune(source), 0
	for _, name := range names {
		if arg := column(name.text); arg != nil {
			pieces, args = append(pieces, string(characters[cut:name.offset])), append(args, Typed(arg, types.String))
			cut = name.offset + len(name.text)
		} else if !slices.Contains(celWords, name.text) {
			unknown = cmp.Or(unknown, name.text)
		}
	}
	e = compose(types.Type{}, primaryLevel, args, func(args []*Expr) string {
		var cel strings.Builder
		for i, arg := range args {
			cel.WriteString(pieces[i] + arg.operand(primaryLevel))
		}
		return eval.Interpreted + "(" + cel.String() + string(characters[cut:]) + ")"
	})
	e.Size += len(source) / 4
	scope, err := eval.NewScope(e.Columns(), zone)
	if err == nil {
		e.Type, err = scope.Check(e.CEL)
	}
	switch {
	case err != nil:
		return nil, unknown, err
	case e.Type.Kind == types.Double:
		e = Must("finite", e)
	}
	return e, "", nil
}

type freeName struct {
	text   string
	offset int // in characters
}

// freeNames returns source on one line and without comments, and the names in it that no macro binds, in order.
func freeNames(source string) (string, []freeName, error) {
	parsed, err := eval.ParseUser(source)
	if err == nil {
		source, err = parser.Unparse(parsed.Expr(), parsed.SourceInfo(), parser.WrapOnColumn(math.MaxInt))
	}
	if err == nil {
		parsed, err = eval.ParseUser(source)
	}
	if err != nil {
		return "", nil, err
	}
	var names []freeName
	for _, e := range ast.MatchDescendants(ast.NavigateAST(parsed), ast.KindMatcher(ast.IdentKind)) {
		if at, ok := parsed.SourceInfo().GetOffsetRange(e.ID()); ok && !isBound(e) {
			names = append(names, freeName{e.AsIdent(), int(at.Start)})
		}
	}
	slices.SortFunc(names, func(a, b freeName) int { return a.offset - b.offset })
	return source, slices.Compact(names), nil
}

func isBound(ident ast.NavigableExpr) bool {
	for child := ident; ; {
		parent, ok := child.Parent()
		if !ok {
			return false
		}
		if parent.Kind() == ast.ComprehensionKind {
			loop := parent.AsComprehension()
			if child.ID() != loop.IterRange().ID() && (ident.AsIdent() == loop.IterVar() || ident.AsIdent() == loop.AccuVar()) {
				return true
			}
		}
		child = parent
	}
}
