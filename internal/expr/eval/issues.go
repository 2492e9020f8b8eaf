package eval

import (
	"fmt"
	"slices"
	"strings"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/types"
)

// Issue is cel-go's refusal of an expression.
type Issue struct {
	Kind    IssueKind
	Field   string // of an UnknownField
	Message string
}

func (i *Issue) Error() string { return i.Message }

// IssueKind is what is wrong with an expression. cel-go gives only a message and a place, so it follows from what stands there.
type IssueKind int

// The kinds of Issue.
const (
	OtherIssue     IssueKind = iota
	SyntaxError              // the text is not CEL
	UnknownField             // a ROW has no such field
	WrongArguments           // no overload of a function takes these types
	NullArgument             // the same, where one of them is CEL's null
)

// firstIssue returns the first issue of a parse as an *Issue, or nil.
func firstIssue(issues *cel.Issues) error {
	if issues.Err() == nil {
		return nil
	}
	issue := newIssue(issues)
	if issues.Errors()[0].ExprID == 0 { // a macro's refusal has an expression
		issue.Kind = SyntaxError
	}
	return issue
}

// checkIssue returns the first issue of a parsed expression's type check as an *Issue, or nil.
func (c *compiler) checkIssue(parsed *ast.AST, issues *cel.Issues) error {
	if issues.Err() == nil {
		return nil
	}
	issue, id := newIssue(issues), issues.Errors()[0].ExprID
	for _, e := range ast.MatchDescendants(ast.NavigateAST(parsed), func(e ast.NavigableExpr) bool { return e.ID() == id }) {
		switch {
		case e.Kind() == ast.SelectKind:
			issue.Kind, issue.Field = UnknownField, e.AsSelect().FieldName()
		case e.Kind() != ast.CallKind || !c.env.HasFunction(e.AsCall().FunctionName()):
		case slices.ContainsFunc(e.AsCall().Args(), isNullLiteral):
			issue.Kind = NullArgument
		default:
			issue.Kind = WrongArguments
		}
	}
	return issue
}

func isNullLiteral(e ast.Expr) bool {
	return e.Kind() == ast.LiteralKind && e.AsLiteral().Type() == types.NullType
}

func newIssue(issues *cel.Issues) *Issue {
	message, _, _ := strings.Cut(issues.Errors()[0].Message, " expecting ")
	return &Issue{Message: plainWords.Replace(siteName.ReplaceAllString(message, "$1"))}
}

// plainWords rewrites the messages of cel-go that mention its internals.
var plainWords = strings.NewReplacer(
	" (in container '')", "", "Syntax error: ", "", "mismatched input '<EOF>'", "the expression ends too soon",
	"mismatched input", "unexpected", "extraneous input", "unexpected", "token recognition error at:", "unexpected",
	"no viable alternative at input", "unexpected", "undeclared reference to", "there is no function or variable",
	"invalid matches argument", "the pattern of matches() is not a valid regular expression",
	"comprehension exceeds nesting limit", fmt.Sprintf("macros nest more than %d deep", MaxComprehensionNesting),
)
