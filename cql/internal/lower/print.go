package lower

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/beamcql/beamcql/internal/data/block"
	"github.com/beamcql/beamcql/internal/data/types"
	"github.com/beamcql/beamcql/internal/expr/eval"
	"github.com/beamcql/beamcql/internal/expr/tree"
	"github.com/beamcql/beamcql/internal/plan"
)

// Finish replaces each tree in some plans with its CEL text, which is what workers and plan files get.
// It has cel-go check the text, and so returns an error only if the compiler has a bug.
func Finish(plans ...*plan.Plan) error {
	printed := map[*tree.Expr]string{} // the plans of one script share many trees
	for _, p := range plans {
		for _, op := range p.Operators {
			var unchecked []*tree.Expr
			op.MapExprs(func(e plan.Expr) plan.Expr {
				if printed[e.Tree()] == "" {
					printed[e.Tree()] = Print(e.Tree())
					unchecked = append(unchecked, e.Tree())
				}
				e.CEL = printed[e.Tree()]
				return e.WithTree(nil)
			})
			for _, e := range unchecked {
				err := check(e, printed[e], p)
				if err != nil {
					return fmt.Errorf("an expression at %s lowers to CEL that does not check: %w", op.Statement, err)
				}
			}
		}
	}
	return nil
}

func check(e *tree.Expr, cel string, p *plan.Plan) error {
	if len(e.Args) == 0 {
		return nil
	}
	extensions := eval.Extensions{Functions: p.Functions}
	if e.Contains(tree.Interpreted) {
		extensions.Libraries = p.Libraries
	}
	scope, err := eval.NewScope(e.Columns(), p.Settings.Zone, extensions)
	if err != nil {
		return err
	}
	_, err = scope.Check(cel)
	return err
}

// Print returns the CEL text of a tree.
func Print(e *tree.Expr) string {
	var p printer
	p.operand(e, orLevel)
	return p.String()
}

// precedence is how tightly an operator of CEL binds.
type precedence uint8

const (
	orLevel precedence = iota
	andLevel
	relationLevel
	sumLevel
	productLevel
	unaryLevel
	primaryLevel
)

// operatorLevels has CEL's names for its operators.
var operatorLevels = map[string]precedence{
	"_||_": orLevel, "_&&_": andLevel,
	"_==_": relationLevel, "_!=_": relationLevel,
	"_<_": relationLevel, "_<=_": relationLevel, "_>_": relationLevel, "_>=_": relationLevel,
	"_+_": sumLevel, "_-_": sumLevel, "_*_": productLevel,
	"-_": unaryLevel, "!_": unaryLevel,
}

func levelOf(e *tree.Expr) precedence {
	level, isOperator := operatorLevels[e.Name]
	switch {
	case e.Form == tree.Call && isOperator:
		return level
	case e.Form == tree.Membership:
		return relationLevel
	case e.Form == tree.Literal && e.Type.Kind.IsNumeric() && strings.HasPrefix(literalText(e), "-"):
		return unaryLevel
	}
	return primaryLevel
}

func literalText(e *tree.Expr) string {
	switch v := e.Value; {
	case v == nil:
		return "null"
	case e.Type.Kind == types.Boolean:
		return strconv.FormatBool(v.IsTrue(0))
	case v.Class == block.Strings:
		return strconv.Quote(v.Strings[0])
	case v.Class == block.Floats:
		text := strconv.FormatFloat(v.Floats[0], 'g', -1, 64)
		if !strings.ContainsAny(text, ".e") {
			text += ".0"
		}
		return text
	default:
		return strconv.FormatInt(v.Ints[0], 10)
	}
}

type printer struct{ strings.Builder }

// operand prints e, in parentheses unless it binds at least as tightly as least.
func (p *printer) operand(e *tree.Expr, least precedence) {
	level := levelOf(e)
	if level < least {
		p.WriteByte('(')
		defer p.WriteByte(')')
	}
	switch e.Form {
	case tree.Column:
		p.WriteString(e.Name)
	case tree.Literal:
		p.WriteString(literalText(e))
	case tree.Field:
		p.operand(e.Args[0], primaryLevel)
		p.WriteString("." + e.Name)
	case tree.Membership:
		p.operand(e.Args[0], sumLevel)
		p.list(" in [", e.List, "]")
	case tree.Interpreted:
		p.WriteString(eval.Interpreted + "(")
		for i, arg := range e.Args {
			p.WriteString(e.Source.Pieces[i])
			p.operand(arg, primaryLevel)
		}
		p.WriteString(e.Source.Pieces[len(e.Args)] + ")")
	case tree.Call, tree.UserCall:
		p.call(e, level)
	}
}

func (p *printer) call(e *tree.Expr, level precedence) {
	symbol := strings.Trim(e.Name, "_")
	if level == primaryLevel {
		p.list(e.Name+"(", e.Args, ")")
		return
	}
	if level == unaryLevel {
		p.WriteString(symbol)
		p.operand(e.Args[0], primaryLevel)
		return
	}
	x, y := e.Args[0], e.Args[1]
	leftLevel := level
	if level == relationLevel { // comparisons do not chain
		leftLevel++
	}
	p.operand(x, leftLevel)
	p.WriteString(" " + symbol + " ")
	p.operand(y, level+1)
}

func (p *printer) list(opening string, items []*tree.Expr, closing string) {
	p.WriteString(opening)
	for i, item := range items {
		if i > 0 {
			p.WriteString(", ")
		}
		p.operand(item, orLevel)
	}
	p.WriteString(closing)
}
