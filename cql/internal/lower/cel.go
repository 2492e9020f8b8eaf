package lower

import (
	"cmp"
	"errors"
	"fmt"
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
	source, names, variables, err := freeNames(source)
	if err != nil {
		return nil, "", err
	}
	// The source is cut at each column, so that the columns can be renamed and replaced like any other argument.
	var pieces []string
	var args []*Expr
	characters, cut := []rune(source), 0
	for _, name := range names {
		if arg := column(name.text); arg != nil {
			for _, c := range arg.Columns() {
				if c.Name != name.text && slices.Contains(variables, c.Name) {
					return nil, "", fmt.Errorf("%s reads the column %s, which a macro's variable hides; rename the variable", name.text, c.Name)
				}
			}
			pieces, args = append(pieces, string(characters[cut:name.offset])), append(args, Typed(arg, types.String))
			cut = name.offset + len(name.text)
		} else if name.text == eval.RowTime {
			return nil, name.text, errors.New("the name is the compiler's own")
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
	if err != nil {
		return nil, unknown, err
	}
	return e, "", nil
}

type freeName struct {
	text   string
	offset int // in characters
}

// freeNames returns source on one line and without comments, the names in it that no macro binds, in order,
// and the variables of its macros.
func freeNames(source string) (normal string, names []freeName, variables []string, err error) {
	parsed, err := eval.ParseUser(source)
	if err == nil {
		source, err = parser.Unparse(parsed.Expr(), parsed.SourceInfo(), parser.WrapOnColumn(math.MaxInt))
	}
	if err == nil {
		parsed, err = eval.ParseUser(source)
	}
	if err != nil {
		return "", nil, nil, err
	}
	for _, e := range ast.MatchDescendants(ast.NavigateAST(parsed), ast.KindMatcher(ast.ComprehensionKind)) {
		variables = append(variables, e.AsComprehension().IterVar())
	}
	for _, e := range ast.MatchDescendants(ast.NavigateAST(parsed), ast.KindMatcher(ast.IdentKind)) {
		if at, ok := parsed.SourceInfo().GetOffsetRange(e.ID()); ok && !isBound(e) {
			names = append(names, freeName{e.AsIdent(), int(at.Start)})
		}
	}
	slices.SortFunc(names, func(a, b freeName) int { return a.offset - b.offset })
	return source, slices.Compact(names), variables, nil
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
