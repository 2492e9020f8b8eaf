package lower

import (
	"errors"
	"math"
	"slices"
	"strings"

	"github.com/beamcql/beamcql/internal/data/types"
	"github.com/beamcql/beamcql/internal/expr/function"
)

// Why a call or conversion cannot be lowered.
var (
	ErrArity = errors.New("no overload has this many arguments")
	ErrTypes = errors.New("no overload takes these types")
)

// LiteralError is a literal argument that its function refuses.
type LiteralError struct {
	Arg int
	Err error
}

func (e *LiteralError) Error() string { return e.Err.Error() }

// Call returns the call of the registry's function or operator with this name.
func Call(name string, args ...*Expr) (*Expr, error) {
	f := function.Get(name)
	if !f.Variadic {
		return call(f, args)
	}
	if len(args) == 0 {
		return nil, ErrArity
	}
	args, misfit := Unify(args)
	if misfit >= 0 {
		return nil, ErrTypes
	}
	if _, err := call(f, []*Expr{args[0], args[0]}); err != nil {
		return nil, err
	}
	return fold(f.Name, args), nil
}

// CallUser returns the call of a user's function by its CEL name.
func CallUser(name string, user *function.User, args []*Expr) (*Expr, error) {
	params, ok := user.Params(len(args))
	if !ok {
		return nil, ErrArity
	}
	e, err := call(&function.Function{Name: name, Overloads: []function.Overload{{Params: params, Result: user.Result}}}, args)
	if err == nil {
		e.impure = true
	}
	return e, err
}

// Reused returns e for an expression that names it several times, and needs the same value each time.
func Reused(e *Expr) *Expr {
	if !e.impure {
		return e
	}
	return Must(function.Once, e).as(e.Type)
}

// Must is Call for arguments that are known to suit.
func Must(name string, args ...*Expr) *Expr {
	e, err := call(function.Get(name), args)
	if err != nil {
		panic("lowering " + name + ": " + err.Error())
	}
	return e
}

// fold joins operands with an associative function, as a balanced tree so that thousands of them stay shallow.
func fold(name string, operands []*Expr) *Expr {
	if len(operands) == 1 {
		return operands[0]
	}
	middle := (len(operands) + 1) / 2
	return Must(name, fold(name, operands[:middle]), fold(name, operands[middle:]))
}

func call(f *function.Function, args []*Expr) (*Expr, error) {
	o, err := resolve(f, args)
	if err != nil {
		return nil, err
	}
	for i, arg := range args {
		if check := f.Literals[i]; check != nil && arg.form == text {
			if err := check(arg.text); err != nil {
				return nil, &LiteralError{Arg: i, Err: err}
			}
		}
	}
	result := o.Result
	if f.Narrowing != function.Never {
		var operands []*Expr
		for i, arg := range args {
			if o.Params[i] == o.Result {
				operands = append(operands, arg)
			}
		}
		result = narrowest(o.Result, operands)
	}
	converted := make([]*Expr, len(args))
	for i, arg := range args {
		if o.Params[i] == o.Result {
			converted[i] = implicit(arg, result)
		} else {
			converted[i] = implicit(arg, o.Params[i])
		}
	}
	if f.Name == "tostring" && o.Params[0].Kind.IsNested() && o.Params[0].Contains(func(t types.Type) bool { return t.Kind == types.Float }) {
		return spelled("text_of", result, o.Params, converted...), nil
	}
	if o.Identity {
		return converted[0].as(result), nil
	}
	e := apply(f.CELName(o), o, converted)
	e.impure, e.volatile = e.impure || o.Volatile, e.volatile || o.Volatile
	switch {
	case result != o.Result && f.Narrowing == function.Checked:
		return Must(conversionTo(result.Kind), e), nil
	case o.Unbounded:
		return checkFinite(e), nil
	}
	return e.as(result), nil
}

func checkFinite(e *Expr) *Expr {
	e = Must("finite", e)
	e.form = finite
	return e
}

// resolve returns the overload that needs the least conversion; the first, if several tie.
func resolve(f *function.Function, args []*Expr) (*function.Overload, error) {
	var best *function.Overload
	bestCost, err := math.MaxInt, ErrArity
	overloads := overloadsFor(f, args)
	for i := range overloads {
		o := &overloads[i]
		if len(o.Params) != len(args) {
			continue
		}
		err = ErrTypes
		total := 0
		for i, arg := range args {
			total += cost(arg, o.Params[i])
		}
		if total < min(bestCost, impossible) {
			best, bestCost = o, total
		}
	}
	if best == nil && len(overloads) == 0 {
		return nil, ErrTypes
	}
	if best == nil {
		return nil, err
	}
	return best, nil
}

var binaryLevels = map[string]precedence{
	"||": orLevel, "&&": andLevel, "+": sumLevel, "-": sumLevel, "*": productLevel,
	"==": relationLevel, "!=": relationLevel, "<": relationLevel, "<=": relationLevel, ">": relationLevel, ">=": relationLevel,
}

// apply writes a call. CEL names its operators _+_, -_ and so on.
func apply(name string, o *function.Overload, args []*Expr) *Expr {
	operator := strings.Trim(name, "_")
	switch {
	case strings.HasPrefix(name, "_"):
		level := binaryLevels[operator]
		return compose(o.Result, level, args, func(args []*Expr) string {
			x, y := args[0], args[1]
			if o.Unbounded { // an infinity survives + - and *, so the outermost check is enough
				x, y = x.unchecked(), y.unchecked()
			}
			if level == relationLevel {
				return x.operand(level+1) + " " + operator + " " + y.operand(level+1)
			}
			return x.operand(level) + " " + operator + " " + y.operand(level+1)
		})
	case strings.HasSuffix(name, "_"):
		return compose(o.Result, unaryLevel, args, func(args []*Expr) string { return operator + args[0].operand(primaryLevel) })
	}
	return compose(o.Result, primaryLevel, args, func(args []*Expr) string { return name + "(" + joinCEL(args) + ")" })
}

func (e *Expr) unchecked() *Expr {
	if e.form == finite {
		return e.args[0]
	}
	return e
}

func joinCEL(exprs []*Expr) string {
	texts := make([]string, len(exprs))
	for i, e := range exprs {
		texts[i] = e.CEL
	}
	return strings.Join(texts, ", ")
}

// literalsPerNode is how many literals of an IN list count as one node.
const literalsPerNode = 10

// In returns x IN (list), or else the index in list of an item that cannot be compared with x.
// It gives up, with neither, once the result is larger than maxSize.
func In(x *Expr, list []*Expr, maxSize int) (e *Expr, misfit int) {
	var tests, literals []*Expr
	common := x.Type.Wide()
	if slices.ContainsFunc(list, func(item *Expr) bool { return !joinsSet(x, item) }) {
		x = Reused(x)
	}
	for i, item := range list {
		if _, err := resolve(function.Get("="), []*Expr{x, item}); err != nil {
			return nil, i
		}
		if joinsSet(x, item) {
			literals = append(literals, implicit(item, common))
			continue
		}
		maxSize -= x.Size + item.Size
		if maxSize < 0 {
			return nil, -1
		}
		tests = append(tests, Must("=", x, item))
	}
	if len(literals) > 0 {
		set := " in [" + joinCEL(literals) + "]"
		member := compose(types.Boolean.Type(), relationLevel, []*Expr{x}, func(args []*Expr) string { return args[0].operand(sumLevel) + set })
		member.Size += max(len(literals)/literalsPerNode, len(set)/bytesPerNode)
		tests = slices.Insert(tests, 0, member)
	}
	return fold("or", tests), -1
}

// joinsSet reports whether an item of x's IN list is a literal, even in x's type.
func joinsSet(x, item *Expr) bool {
	common := x.Type.Wide()
	return item.isLiteral() && cost(item, common) < lossy && (x.Type.Kind != types.Float || item.form != integer) && implicit(item, common).isLiteral()
}

// Guard returns e where condition is true and NULL elsewhere, so that e cannot fail there.
func Guard(condition, e *Expr) *Expr { return Must("if", condition, e, Null()).as(e.Type) }

// All returns the AND of one or more conditions.
func All(conditions []*Expr) *Expr { return fold("and", conditions) }

// Attempt returns a scalar that is computed from x, but NULL where that fails though x does not.
func Attempt(e, x *Expr) *Expr { return Must("attempt", e, Must("isNull", x)).as(e.Type) }
