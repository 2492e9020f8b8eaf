// Package lower builds the typed trees of package tree, and prints them as CEL when a plan is finished.
// It picks the overload of each call, and makes every conversion explicit.
package lower

import (
	"encoding/hex"
	"slices"
	"strconv"
	"strings"

	"github.com/beamcql/beamcql/internal/data/block"
	"github.com/beamcql/beamcql/internal/data/types"
	"github.com/beamcql/beamcql/internal/expr/function"
	"github.com/beamcql/beamcql/internal/expr/tree"
)

// Column returns a reference to a column whose name is a CEL identifier.
func Column(c types.Column) *tree.Expr { return tree.NewColumn(c) }

// Null returns the NULL that has no type yet.
func Null() *tree.Expr { return tree.NewLiteral(types.Null, nil) }

// Bool returns TRUE or FALSE.
func Bool(b bool) *tree.Expr {
	if b {
		return tree.NewLiteral(types.Boolean, block.Of[int64](1))
	}
	return tree.NewLiteral(types.Boolean, block.Of[int64](0))
}

// Integer returns an INT or LONG literal.
func Integer(n int64, kind types.Kind) *tree.Expr { return tree.NewLiteral(kind, block.Of(n)) }

// Floating returns a FLOAT or DOUBLE literal.
func Floating(f float64, kind types.Kind) *tree.Expr { return tree.NewLiteral(kind, block.Of(f)) }

// String returns a STRING literal.
func String(s string) *tree.Expr { return tree.NewLiteral(types.String, block.Of(s)) }

// Bytes returns a BYTES literal.
func Bytes(b string) *tree.Expr {
	return tree.NewTypedLiteral(Must("unhex", String(hex.EncodeToString([]byte(b)))))
}

// Parsed returns the DECIMAL, DATE, TIME or TIMESTAMP literal whose text is s, which must be valid.
func Parsed(s string, kind types.Kind) *tree.Expr {
	return tree.NewTypedLiteral(Must(conversionTo(kind), String(s)))
}

// conversionTo returns the name of the function that converts to a kind, such as todate.
func conversionTo(kind types.Kind) string { return "to" + function.TypeWord(kind.Type()) }

// celWords cannot name a variable in CEL.
var celWords = strings.Fields(`as bool break bytes const continue double dyn else false for function if import in int let
	list loop map namespace null null_type package return string strings true type uint var void while`)

// Identifiers returns a distinct CEL identifier for each column name: the name itself wherever it can be.
// None starts with an underscore, which leaves those to the compiler's own columns.
func Identifiers(names []string) []string {
	identifiers, taken := make([]string, len(names)), map[string]bool{}
	for i, name := range names {
		identifier := strings.Map(func(c rune) rune {
			if 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || '0' <= c && c <= '9' {
				return c
			}
			return '_'
		}, name)
		if identifier == "" || identifier[0] == '_' || identifier[0] <= '9' {
			identifier = "c" + identifier
		}
		if slices.Contains(celWords, identifier) {
			identifier += "_"
		}
		for taken[identifier] {
			identifier += "_" + strconv.Itoa(i)
		}
		identifiers[i], taken[identifier] = identifier, true
	}
	return identifiers
}
