package eval

import (
	"slices"

	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/debug"
	"github.com/google/cel-go/common/operators"

	"github.com/beamcql/beamcql/internal/data/block"
	"github.com/beamcql/beamcql/internal/expr/function"
)

// needs has the functions that may skip an argument, such as AND. For each, it says in which rows a later argument is
// needed, given the first.
var needs = map[string]func(first function.Result, row, arg int) bool{
	operators.LogicalAnd: func(first function.Result, row, _ int) bool { return first.IsNull(row) || first.IsTrue(row) },
	operators.LogicalOr:  func(first function.Result, row, _ int) bool { return !first.IsTrue(row) },
	"coalesce":           func(first function.Result, row, _ int) bool { return first.IsNull(row) && first.Err(row) == nil },
	"when": func(first function.Result, row, arg int) bool {
		return first.Err(row) == nil && first.IsTrue(row) == (arg == 1)
	},
}

// operandsOf returns a function that evaluates a call's arguments. Those that call no user's code are computed for
// every row, which is faster than selecting the rows that need them.
func operandsOf(name string, args []node) func(b *block.Block, wanted []bool) []function.Result {
	needed := needs[name]
	return func(b *block.Block, wanted []bool) []function.Result {
		values := make([]function.Result, len(args))
		for i, arg := range args {
			rows := wanted
			if arg.impure && i > 0 && needed != nil {
				rows = narrowed(b, wanted, func(row int) bool { return needed(values[0], row, i) })
			}
			values[i] = arg.run(b, rows)
		}
		return values
	}
}

func narrowed(b *block.Block, wanted []bool, keep func(row int) bool) []bool {
	rows := make([]bool, b.Len())
	for row := range rows {
		rows[row] = (wanted == nil || wanted[row]) && keep(row)
	}
	return rows
}

// memo holds the result that all calls of function.Once with the same argument share, for the current block.
type memo struct {
	arg    node
	values function.Result
	known  []bool // nil before the first call
}

func (c *compiler) once(arg ast.Expr) (n node, err error) {
	key := siteName.ReplaceAllString(debug.ToDebugString(arg), "#$1")
	m := c.memos[key]
	if m == nil {
		m = &memo{}
		m.arg, err = c.compile(arg)
		c.memos[key] = m
	}
	return node{run: m.run, impure: true}, err
}

func (m *memo) run(b *block.Block, wanted []bool) function.Result {
	missing := narrowed(b, wanted, func(row int) bool { return m.known == nil || !m.known[row] })
	if m.known == nil {
		m.values, m.known = m.arg.run(b, missing), missing
	} else if slices.Contains(missing, true) {
		more := m.arg.run(b, missing)
		m.values = function.Choose(b.Len(), []function.Result{m.values, more}, func(row int) int {
			if m.known[row] {
				return 0
			}
			return 1
		})
		m.known = narrowed(b, nil, func(row int) bool { return m.known[row] || missing[row] })
	}
	return m.values
}

func (c *compiler) forget() {
	for _, m := range c.memos {
		m.values, m.known = function.Result{}, nil
	}
}
