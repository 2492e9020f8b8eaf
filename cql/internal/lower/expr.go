// Package lower builds typed expressions and writes them as CEL. It picks overloads and makes every conversion explicit.
package lower

import (
	"encoding/hex"
	"slices"
	"strconv"
	"strings"

	"github.com/beamcql/beamcql/internal/data/types"
	"github.com/beamcql/beamcql/internal/expr/function"
)

// Expr is an immutable typed expression. Two with the same CEL have the same value.
type Expr struct {
	Type types.Type
	CEL  string
	// Size is the work of checking CEL: its nodes, where literals count by their length.
	Size int

	precedence precedence
	form       form
	impure     bool   // it may call users' code
	volatile   bool   // it may differ from call to call
	text       string // of a string or fraction literal
	args       []*Expr
	given      []*Expr // the parts of a constructor, before they were converted; not nil even if there are none
	render     func(args []*Expr) string
}

// form marks the nodes that some rule treats specially.
type form uint8

const (
	computed form = iota
	column
	literal
	integer  // a literal
	text     // a string literal, which may stand for a date or time
	fraction // a literal such as 1.5, which is a DECIMAL beside one
	finite   // a call of finite()
)

// precedence is CEL's.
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

// bytesPerNode is how much of a literal counts as a node.
const bytesPerNode = 128

func leaf(t types.Kind, f form, cel string) *Expr {
	e := &Expr{Type: t.Type(), CEL: cel, Size: 1 + len(cel)/bytesPerNode, form: f, precedence: primaryLevel}
	if strings.HasPrefix(cel, "-") {
		e.precedence = unaryLevel
	}
	return e
}

// Column returns a reference to a column whose name is a CEL identifier.
func Column(c types.Column) *Expr { return leaf(c.Type.Kind, column, c.Name).as(c.Type) }

// Null returns the NULL that has no type yet.
func Null() *Expr { return leaf(types.Null, computed, "null") }

// Bool returns TRUE or FALSE.
func Bool(b bool) *Expr { return leaf(types.Boolean, literal, strconv.FormatBool(b)) }

// Integer returns an INT or LONG literal.
func Integer(n int64, kind types.Kind) *Expr { return leaf(kind, integer, strconv.FormatInt(n, 10)) }

// Floating returns a FLOAT or DOUBLE literal.
func Floating(f float64, kind types.Kind) *Expr {
	cel := strconv.FormatFloat(f, 'g', -1, 64)
	if !strings.ContainsAny(cel, ".e") {
		cel += ".0"
	}
	return leaf(kind, literal, cel)
}

// Fraction returns a DOUBLE literal that becomes the DECIMAL with the given digits where one is needed.
func Fraction(f float64, digits string) *Expr {
	e := Floating(f, types.Double)
	e.form, e.text = fraction, digits
	return e
}

// String returns a STRING literal.
func String(s string) *Expr {
	e := leaf(types.String, text, strconv.Quote(s))
	e.text = s
	return e
}

// Bytes returns a BYTES literal.
func Bytes(b string) *Expr {
	return leaf(types.Bytes, literal, `unhex("`+hex.EncodeToString([]byte(b))+`")`)
}

// Parsed returns the DECIMAL, DATE, TIME or TIMESTAMP literal whose text is s, which must be valid.
func Parsed(s string, kind types.Kind) *Expr {
	return leaf(kind, literal, conversionTo(kind)+"("+strconv.Quote(s)+")")
}

func conversionTo(kind types.Kind) string { return "to" + function.TypeWord(kind.Type()) }

// as returns e under another type that has the same values in CEL.
func (e *Expr) as(t types.Type) *Expr {
	relabelled := *e
	relabelled.Type = t
	return &relabelled
}

// IsColumn reports whether e is a plain column, whose name is its CEL.
func (e *Expr) IsColumn() bool { return e.form == column }

// Operands returns the arguments of a call, converted as it needs them.
func (e *Expr) Operands() []*Expr { return e.args }

// Volatile reports whether e calls a function whose result differs from call to call, as the clock's does.
func (e *Expr) Volatile() bool { return e.volatile }

func (e *Expr) isLiteral() bool { return literal <= e.form && e.form <= fraction }

func compose(t types.Type, p precedence, args []*Expr, render func(args []*Expr) string) *Expr {
	e := &Expr{Type: t, CEL: render(args), Size: 1, precedence: p, args: args, render: render}
	for _, arg := range args {
		e.Size += arg.Size
		e.impure = e.impure || arg.impure
		e.volatile = e.volatile || arg.volatile
	}
	return e
}

// operand returns e's CEL, in parentheses unless it binds at least as tightly as least.
func (e *Expr) operand(least precedence) string {
	if e.precedence < least {
		return "(" + e.CEL + ")"
	}
	return e.CEL
}

// Replace returns e with each outermost part for which replacement gives a column's name changed to that column.
func (e *Expr) Replace(replacement func(part *Expr) (name string, ok bool)) *Expr {
	if e.isLiteral() {
		return e
	}
	if name, ok := replacement(e); ok {
		return Column(types.Column{Name: name, Type: e.Type})
	}
	args := make([]*Expr, len(e.args))
	for i, arg := range e.args {
		args[i] = arg.Replace(replacement)
	}
	if slices.Equal(args, e.args) {
		return e
	}
	replaced := compose(e.Type, e.precedence, args, e.render)
	replaced.form = e.form
	replaced.impure = e.impure
	replaced.volatile = e.volatile
	return replaced
}

// Columns returns the columns that e reads, each once.
func (e *Expr) Columns() types.Schema {
	var columns types.Schema
	seen := map[string]bool{}
	var visit func(e *Expr)
	visit = func(e *Expr) {
		if e.form == column && !seen[e.CEL] {
			seen[e.CEL] = true
			columns = append(columns, types.Column{Name: e.CEL, Type: e.Type})
		}
		for _, arg := range e.args {
			visit(arg)
		}
	}
	visit(e)
	return columns
}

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
