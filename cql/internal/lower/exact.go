package lower

import (
	"slices"
	"strings"

	"github.com/beamcql/beamcql/internal/data/decimal"
	"github.com/beamcql/beamcql/internal/data/types"
	"github.com/beamcql/beamcql/internal/expr/function"
	"github.com/beamcql/beamcql/internal/expr/tree"
)

// In the cql dialect a literal such as 0.29 is a DOUBLE. Arithmetic on such literals and integers is done in DECIMALs,
// and only its result is rounded to a DOUBLE. So 100 * 0.29 is 29.0, and beside a DECIMAL nothing is rounded at all.

// unrounded returns the DECIMAL of which a DOUBLE is the rounding, or nil if it is not known to be one.
func unrounded(e *tree.Expr) *tree.Expr {
	switch {
	case e.Calls(function.Rounded):
		return e.Args[0]
	case e.Calls(function.RoundedProduct):
		return Must("*", e.Args...)
	case e.Digits != "":
		if _, ok := decimal.Parse(e.Digits); ok {
			return Parsed(e.Digits, types.Decimal)
		}
	}
	return nil
}

// ThroughRounded rewrites e to compute from some given expressions wherever it would bypass their rounding.
// n * 0.1 + 1 adds to the exact product, so it does not contain the DOUBLE n * 0.1. After GROUP BY n * 0.1 only that
// DOUBLE is left, and the sum has to start from it.
func ThroughRounded(e *tree.Expr, given []*tree.Expr) *tree.Expr {
	replacements := map[tree.Key]*tree.Expr{}
	for _, rounded := range given {
		exact := unrounded(rounded)
		if exact != nil && len(exact.Columns()) > 0 {
			replacements[exact.Key()] = Must("todecimal", rounded)
		}
	}
	if len(replacements) == 0 {
		return e
	}
	for _, kept := range given {
		replacements[kept.Key()] = nil
	}
	return e.Replace(func(part *tree.Expr) *tree.Expr {
		replacement, found := replacements[part.Key()]
		if found && replacement == nil { // it is one of the given expressions itself
			return part
		}
		return replacement
	})
}

// exactCall returns arithmetic whose operands are integers and exact DOUBLEs, with at least one of the latter.
// For any other call it returns nil.
func exactCall(name string, args []*tree.Expr) *tree.Expr {
	if !slices.Contains([]string{"+", "-", "*", "/", "mod", "negate"}, name) || len(args) != 2 && name != "negate" {
		return nil
	}
	exact, integers := make([]*tree.Expr, len(args)), 0
	for i, arg := range args {
		switch {
		case arg.Type.Kind.IsInteger():
			exact[i] = arg
			integers++
		case strings.ContainsAny(arg.Digits, "eE"), unrounded(arg) == nil:
			return nil
		default:
			exact[i] = unrounded(arg)
		}
	}
	switch {
	case integers == len(args):
		return nil
	case name == "/":
		return Must(function.RoundedQuotient, exact...)
	case name == "*" && integers == 1:
		if exact[1].Type.Kind.IsInteger() {
			slices.Reverse(exact)
		}
		return Must(function.RoundedProduct, exact...)
	}
	return Must(function.Rounded, Must(name, exact...))
}
