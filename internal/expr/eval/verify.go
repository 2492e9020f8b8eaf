package eval

import (
	"errors"
	"fmt"
	"strings"

	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/operators"

	"github.com/beamcql/beamcql/internal/data/types"
	"github.com/beamcql/beamcql/internal/expr/function"
)

// maxVerifiedDepth is deeper than any expression that the analyzer makes, and too shallow to overflow the stack.
const maxVerifiedDepth = 12_000

// Verify is Check for an expression from a plan file, which someone may have edited. If it succeeds, Compile can fail
// only in a user's factory. It charges the work of checking to a budget, and fails at once if that is too small.
func (s *Scope) Verify(text string, budget *int) (types.Type, error) {
	tooLarge := errors.New("the expressions are too large to check")
	*budget -= 1 + len(text)/8
	if *budget < 0 {
		return types.Type{}, tooLarge
	}
	env, err := s.boundedParser()
	if err != nil {
		return types.Type{}, err
	}
	parsed, issues := env.Parse(text)
	if issues.Err() != nil {
		return types.Type{}, firstIssue(issues)
	}
	calls := 0
	ast.PreOrderVisit(parsed.NativeRep().Expr(), ast.NewExprVisitor(func(e ast.Expr) {
		if e.Kind() == ast.CallKind {
			calls++
		}
	}))
	if Interprets(text) { // cel-go checks its own generic operators in quadratic time
		*budget -= calls * calls / 50
	}
	if *budget < 0 {
		return types.Type{}, tooLarge
	}
	if _, err := lowered(parsed.NativeRep().Expr()); err != nil {
		return types.Type{}, err
	}
	c, err := s.check(text)
	if err != nil {
		return types.Type{}, err
	}
	if _, err = c.compile(c.checked.Expr()); err != nil {
		return types.Type{}, err
	}
	return c.resultOf(c.checked.Expr())
}

// lowered reports whether an expression has, outside cel(), only the forms that the compiler writes, and whether it is
// a constant.
func lowered(e ast.Expr) (constant bool, err error) {
	if e.Kind() == ast.IdentKind || e.Kind() == ast.LiteralKind {
		return e.Kind() == ast.LiteralKind, nil
	}
	if e.Kind() == ast.SelectKind && !e.AsSelect().IsTestOnly() {
		return lowered(e.AsSelect().Operand())
	}
	if e.Kind() != ast.CallKind || e.AsCall().IsMemberFunction() {
		return false, fmt.Errorf("only names, fields, literals, operators and functions may stand outside %s()", Interpreted)
	}
	name, args := e.AsCall().FunctionName(), e.AsCall().Args()
	switch name {
	case Interpreted:
		return false, nil
	case operators.In:
		for _, element := range args[1].AsList().Elements() {
			constant, _ = lowered(element)
			if !constant {
				break
			}
		}
		if !constant {
			return false, errors.New(`"in" needs a list of constants`)
		}
		args = args[:1]
	}
	constant = !strings.HasPrefix(name, function.UserPrefix)
	for _, arg := range args {
		fixed, err := lowered(arg)
		constant = constant && fixed
		if err != nil {
			return false, err
		}
	}
	return constant, nil
}
