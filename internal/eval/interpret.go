package eval

import (
	"fmt"
	"sync"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/interpreter"

	"github.com/beamcql/beamcql/internal/block"
	"github.com/beamcql/beamcql/internal/chrono"
	"github.com/beamcql/beamcql/internal/function"
	"github.com/beamcql/beamcql/internal/types"
)

func same(value ref.Val) ref.Val { return value }

// binding lets the interpreter call an overload, by running its kernel on one row.
func binding(o *function.Overload, zone *chrono.Zone) cel.OverloadOpt {
	kernels := &sync.Pool{New: func() any { return o.NewKernel(zone) }}
	return cel.FunctionBinding(func(values ...ref.Val) ref.Val {
		args := make([]function.Result, len(values))
		for i, value := range values {
			args[i].Vector = block.NewVector(block.ClassOf(o.Params[i].Kind), 1)
			fromCEL(o.Params[i], value, &args[i], 0)
		}
		kernel, _ := kernels.Get().(function.Kernel)
		defer kernels.Put(kernel)
		return toCEL(o.Result, kernel(1, args), 0)
	})
}

// interpret returns a program that runs cel-go's interpreter on part of a checked expression, row by row.
func (s *Scope) interpret(checked *ast.AST, e ast.Expr) (Program, error) {
	result, ok := cqlType(checked.GetType(e.ID()))
	if !ok {
		return nil, fmt.Errorf("no column can hold the CEL type %s", checked.GetType(e.ID()))
	}
	part := ast.NewCheckedAST(ast.NewAST(e, checked.SourceInfo()), checked.TypeMap(), checked.ReferenceMap())
	env, err := s.full()
	if err != nil {
		return nil, err
	}
	program, err := env.PlanProgram(part, cel.OptimizeRegex(interpreter.MatchesRegexOptimization))
	if err != nil {
		return nil, err
	}
	return func(b *block.Block) function.Result {
		out := function.Result{Vector: block.NewVector(block.ClassOf(result.Kind), b.Len())}
		at := &activation{schema: s.schema, block: b}
		for row := range b.Len() {
			at.row = row
			if value, _, err := program.Eval(at); err != nil {
				out.Fail(row, err)
			} else {
				fromCEL(result, value, &out, row)
			}
		}
		return out
	}, nil
}

// activation shows one row to the interpreter.
type activation struct {
	schema types.Schema
	block  *block.Block
	row    int
}

func (a *activation) Parent() interpreter.Activation { return nil }

func (a *activation) ResolveName(name string) (any, bool) {
	if name == RowTime {
		return toCEL(types.Timestamp.Type(), function.Result{Vector: block.Of(a.block.Time[a.row])}, 0), true
	}
	i := a.schema.Index(name)
	if i < 0 {
		return nil, false
	}
	return toCEL(a.schema[i].Type, function.Result{Vector: a.block.Columns[i]}, a.row), true
}
