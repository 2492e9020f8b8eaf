package eval

import (
	"fmt"
	"slices"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/operators"

	"github.com/beamcql/beamcql/internal/block"
	"github.com/beamcql/beamcql/internal/function"
)

// Program evaluates an expression for every row of a block. It is for one goroutine.
type Program func(b *block.Block) function.Result

// Compile checks a lowered expression and turns it into vector kernels.
func (s *Scope) Compile(text string) (Program, error) {
	if s.schema.Index(text) >= 0 {
		return s.column(text), nil
	}
	checked, err := s.check(text)
	if err != nil {
		return nil, fmt.Errorf("compiling %s: %w", text, err)
	}
	program, _, err := s.compile(checked.NativeRep(), checked.NativeRep().Expr())
	return program, err
}

func (s *Scope) column(name string) Program {
	if name == RowTime {
		return func(b *block.Block) function.Result { return function.Result{Vector: block.Of(b.Time...)} }
	}
	i := s.schema.Index(name)
	return func(b *block.Block) function.Result { return function.Result{Vector: b.Columns[i]} }
}

// compile also reports whether e has the same value in every row.
func (s *Scope) compile(checked *ast.AST, e ast.Expr) (program Program, constant bool, err error) {
	switch e.Kind() {
	case ast.IdentKind:
		return s.column(e.AsIdent()), false, nil
	case ast.LiteralKind:
		if t, ok := cqlType(checked.GetType(e.ID())); ok {
			value := function.Result{Vector: block.NewVector(block.ClassOf(t.Kind), 1)}
			fromCEL(t, e.AsLiteral(), &value, 0)
			return repeated(value), true, nil
		}
	case ast.CallKind:
		switch call := e.AsCall(); call.FunctionName() {
		case operators.In:
			program, err = s.membership(checked, call.Args()[0], call.Args()[1].AsList().Elements())
			return program, false, err
		case Interpreted:
		default:
			return s.call(checked, call)
		}
	}
	program, err = s.interpret(checked, e)
	return program, false, err
}

func (s *Scope) call(checked *ast.AST, call ast.CallExpr) (program Program, constant bool, err error) {
	params, args := make([]*cel.Type, len(call.Args())), make([]Program, len(call.Args()))
	constant = true
	for i, arg := range call.Args() {
		var fixed bool
		if args[i], fixed, err = s.compile(checked, arg); err != nil {
			return nil, false, err
		}
		params[i], constant = checked.GetType(arg.ID()), constant && fixed
	}
	overload := overloads()[signature(call.FunctionName(), params)]
	if overload == nil {
		return nil, false, fmt.Errorf("no kernel for %s", signature(call.FunctionName(), params))
	}
	kernel := overload.NewKernel(s.zone)
	program = func(b *block.Block) function.Result {
		values := make([]function.Result, len(args))
		for i, arg := range args {
			values[i] = arg(b)
		}
		return kernel(b.Len(), values)
	}
	if constant && !overload.Volatile {
		return repeated(program(oneRow)), true, nil
	}
	return program, false, nil
}

// oneRow is what constants are evaluated over.
var oneRow = &block.Block{Time: []int64{0}}

// repeated returns a program that gives the one row of value for every row.
func repeated(value function.Result) Program {
	longest := value.Vector
	return func(b *block.Block) function.Result {
		if b.Len() > longest.Len() {
			longest = value.Take(make([]int32, b.Len()))
		}
		out := function.Result{Vector: longest.Slice(0, b.Len())}
		if value.Err(0) != nil {
			out.Errs = slices.Repeat(value.Errs, b.Len())
		}
		return out
	}
}

// membership compiles x in [...], whose elements the analyzer has made sure are literals and not NULL.
func (s *Scope) membership(checked *ast.AST, x ast.Expr, elements []ast.Expr) (Program, error) {
	keys := make(map[string]int64, len(elements))
	for _, e := range elements {
		element, _, err := s.compile(checked, e)
		if err != nil {
			return nil, err
		}
		keys[string(element(oneRow).AppendKey(nil, 0))] = 1
	}
	operand, _, err := s.compile(checked, x)
	var key []byte
	return func(b *block.Block) function.Result {
		values, found := operand(b), make([]int64, b.Len())
		for row := range found {
			key = values.AppendKey(key[:0], row)
			found[row] = keys[string(key)]
		}
		return function.Strict(found, []function.Result{values})
	}, err
}
