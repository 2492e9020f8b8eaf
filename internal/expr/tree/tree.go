// Package tree is the typed form of a scalar expression, which the analyzer builds and the optimizer rewrites.
//
// In a tree, every call names the overload that it runs, and every conversion is a call of its own. Trees are immutable,
// so they may share their parts. They exist only while a script compiles: a finished plan holds CEL text in their place.
package tree

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"math"

	"github.com/beamcql/beamcql/internal/data/block"
	"github.com/beamcql/beamcql/internal/data/types"
	"github.com/beamcql/beamcql/internal/expr/function"
)

// Form is the kind of a node.
type Form uint8

// The forms.
const (
	Column      Form = iota // the column Name
	Literal                 // Value
	Call                    // Overload of the built-in Function, whose CEL name is Name, applied to Args
	UserCall                // the user's function whose CEL name is Name, applied to Args
	Field                   // the field of Args[0] whose CEL selector is Name; Overload reads it
	Membership              // whether Args[0] is one of the literals in List
	Interpreted             // a call of cel(), whose text is Source with Args in its gaps
)

// Expr is a node of a tree. Make one with a constructor of this package, and do not change its fields.
type Expr struct {
	Form Form
	Type types.Type
	Name string
	Args []*Expr

	Function *function.Function
	Overload *function.Overload
	Value    *block.Vector // one row; nil for a NULL that has no type yet
	List     []*Expr
	Source   *Source

	// Digits is the text of a literal such as 1.5, which is a DOUBLE but becomes an exact DECIMAL beside one.
	Digits string
	// CountsAsInt marks a LONG that is an INT in Flink, which would wrap around. It decides the precision of a DECIMAL
	// that is computed from it.
	CountsAsInt bool
	// Given holds the parts of an ARRAY, MAP or ROW constructor before they were converted, so that it can still take
	// the type that its context needs. It is nil for any other node, and not nil for a constructor without parts.
	Given []*Expr

	// Size counts the tree's nodes for the compiler's limits. A long literal or list counts as several.
	Size int
	// Length is roughly the length of the tree's CEL text.
	Length int
	// Impure reports whether computing the tree twice may give two values: it is Volatile, or may call users' code.
	Impure bool
	// Volatile reports whether it calls a built-in whose result differs from call to call, such as the clock.
	Volatile bool

	key          Key
	typedLiteral bool
}

// Source is the text of a cel() call, cut at each column that it reads.
type Source struct {
	Pieces []string // one more than the call has Args
	// Functions are the CEL names of the users' functions that the text calls.
	Functions []string
	// Libraries reports whether users' CEL libraries are in scope.
	Libraries bool
}

// Key identifies a tree by its structure. Trees over the same columns that have equal keys compute the same values.
// It ignores the difference between types that store their values alike, such as INT and LONG.
type Key [sha256.Size]byte

func (k Key) String() string { return hex.EncodeToString(k[:]) }

// Key returns the tree's identity, for use in maps.
func (e *Expr) Key() Key { return e.key }

// Equal reports whether two trees have the same Key.
func (e *Expr) Equal(other *Expr) bool { return e.key == other.key }

// NewColumn returns a reference to a column whose name is a CEL identifier.
func NewColumn(c types.Column) *Expr { return seal(Expr{Form: Column, Type: c.Type, Name: c.Name}) }

// NewLiteral returns a BOOLEAN, integer, floating-point or STRING literal. A nil value gives the NULL without a type.
func NewLiteral(kind types.Kind, value *block.Vector) *Expr {
	return seal(Expr{Form: Literal, Type: kind.Type(), Value: value})
}

// NewFraction returns a DOUBLE literal that remembers its Digits.
func NewFraction(value float64, digits string) *Expr {
	return seal(Expr{Form: Literal, Type: types.Double.Type(), Value: block.Of(value), Digits: digits})
}

// NewTypedLiteral marks a call such as todate("2024-12-31") as a literal of a type for which CEL has none.
func NewTypedLiteral(conversion *Expr) *Expr {
	e := *conversion
	e.typedLiteral = true
	return seal(e)
}

// NewCall returns the call of a built-in. The arguments must have the overload's types.
func NewCall(f *function.Function, o *function.Overload, args ...*Expr) *Expr {
	return seal(Expr{Form: Call, Type: o.Result, Name: f.CELName(o), Args: args, Function: f, Overload: o})
}

// NewUserCall returns the call of a user's function by its CEL name.
func NewUserCall(name string, result types.Type, args ...*Expr) *Expr {
	return seal(Expr{Form: UserCall, Type: result, Name: name, Args: args})
}

// NewField returns field i of a ROW, which CEL selects by the given name.
func NewField(row *Expr, i int, selector string) *Expr {
	read := function.Field(row.Type.Wide(), i)
	return seal(Expr{Form: Field, Type: row.Type.Part(i), Name: selector, Args: []*Expr{row}, Overload: read})
}

// NewMembership returns x IN (literals). The literals must have the type of x.
func NewMembership(x *Expr, literals []*Expr) *Expr {
	return seal(Expr{Form: Membership, Type: types.Boolean.Type(), Args: []*Expr{x}, List: literals})
}

// NewInterpreted returns a call of cel(). The caller gives it a type with As, once CEL has checked it.
func NewInterpreted(source *Source, args []*Expr) *Expr {
	return seal(Expr{Form: Interpreted, Args: args, Source: source})
}

// As returns e under another type that has the same values in CEL.
func (e *Expr) As(t types.Type) *Expr {
	if e.Type == t {
		return e
	}
	relabelled := *e
	relabelled.Type = t
	return &relabelled
}

// CountingAsInt returns a LONG with CountsAsInt set.
func (e *Expr) CountingAsInt() *Expr {
	marked := *e
	marked.CountsAsInt = true
	return &marked
}

// WithGiven returns a constructor that remembers its parts in Given.
func (e *Expr) WithGiven(parts []*Expr) *Expr {
	constructor := *e
	constructor.Given = append([]*Expr{}, parts...)
	return &constructor
}

// IsColumn reports whether e is a plain column.
func (e *Expr) IsColumn() bool { return e.Form == Column }

// IsLiteral reports whether e is a literal of any type, other than NULL.
func (e *Expr) IsLiteral() bool { return e.Value != nil || e.typedLiteral }

// Calls reports whether e is a call of the built-in with this name in the registry, such as "and" or "<=".
func (e *Expr) Calls(name string) bool { return e.Form == Call && e.Function.Name == name }

// Text returns the value of a STRING literal.
func (e *Expr) Text() (text string, ok bool) {
	if e.Value == nil || e.Value.Class != block.Strings {
		return "", false
	}
	return e.Value.Strings[0], true
}

// Integer returns the value of an INT or LONG literal.
func (e *Expr) Integer() (n int64, ok bool) {
	if e.Value == nil || !e.Type.Kind.IsInteger() {
		return 0, false
	}
	return e.Value.Ints[0], true
}

// How much of a literal, an IN list or the text of cel() counts as one node in Size.
const (
	bytesPerNode       = 128
	literalsPerNode    = 10
	sourceBytesPerNode = 4
)

// numberLength stands for the length of any literal that is not a string.
const numberLength = 4

// seal fills in the fields of a node that follow from the others.
func seal(e Expr) *Expr {
	e.Size, e.Length = 1, len(e.Name)
	e.Impure = e.Form == UserCall
	e.Volatile = e.Overload != nil && e.Overload.Volatile
	identity := appendText([]byte{byte(e.Form)}, e.Name)
	//exhaustive:enforce
	switch e.Form {
	case Literal:
		text, isText := e.Text()
		e.Length = numberLength
		if isText {
			e.Length = len(text) + len(`""`)
		}
		e.Size += e.Length / bytesPerNode
		identity = appendValue(append(identity, byte(e.Type.Kind.Wide())), e.Value)
	case Membership:
		for _, item := range e.List {
			e.Length += item.Length + len(", ")
			identity = append(identity, item.key[:]...)
		}
		e.Size += max(len(e.List)/literalsPerNode, e.Length/bytesPerNode)
	case Interpreted:
		for _, piece := range e.Source.Pieces {
			e.Length += len(piece)
			identity = appendText(identity, piece)
		}
		e.Size += e.Length / sourceBytesPerNode
		e.Impure = e.Source.Libraries || len(e.Source.Functions) > 0
	case Column:
		e.Size += e.Length / bytesPerNode
	case Call, UserCall, Field:
	}
	for _, arg := range e.Args {
		e.Size += arg.Size
		e.Length += arg.Length + len(", ")
		e.Impure = e.Impure || arg.Impure
		e.Volatile = e.Volatile || arg.Volatile
		identity = append(identity, arg.key[:]...)
	}
	if e.typedLiteral {
		e.Size = e.Args[0].Size
	}
	e.Impure = e.Impure || e.Volatile
	e.key = sha256.Sum256(identity)
	return &e
}

func appendText(to []byte, text string) []byte {
	return append(binary.AppendUvarint(to, uint64(len(text))), text...)
}

func appendValue(to []byte, v *block.Vector) []byte {
	switch {
	case v == nil:
		return to
	case v.Class == block.Strings:
		return appendText(to, v.Strings[0])
	case v.Class == block.Floats:
		return binary.AppendUvarint(to, math.Float64bits(v.Floats[0]))
	}
	return binary.AppendVarint(to, v.Ints[0])
}
