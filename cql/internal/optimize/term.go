package optimize

import (
	"slices"
	"strings"

	"github.com/beamcql/beamcql/internal/data/types"
	"github.com/beamcql/beamcql/internal/expr/function"
)

// term is an immutable tree of lowered CEL, with what the rules need to know of it.
type term struct {
	form  form
	text  string
	args  []*term
	typ   types.Type       // the zero Type if it is not known
	value *function.Result // one row, if the term is a constant
	size  int              // about the length of its CEL
	traits
}

type form uint8

const (
	column      form = iota // text is its name
	literal                 // text is its CEL
	call                    // text is the CEL name, such as upper or _+_; or .name for a field
	membership              // args[0] in a list, whose CEL is text
	interpreted             // a call of cel(): text is its CEL, and args the columns that it may name
	unread                  // the same for a whole expression that was not taken apart
)

// traits hold for a term if they hold for any part of it.
type traits struct {
	fails    bool // it may make a bad row
	volatile bool
	costly   bool // it matches a pattern, or is interpreted
	opaque   bool // it has a part that is only text, whose columns cannot be replaced
}

// unknown is what must be assumed of a term that is only text.
var unknown = traits{fails: true, volatile: true, costly: true, opaque: true}

func (t traits) or(u traits) traits {
	return traits{t.fails || u.fails, t.volatile || u.volatile, t.costly || u.costly, t.opaque || u.opaque}
}

func newTerm(f form, text string, typ types.Type, args ...*term) *term {
	t := &term{form: f, text: text, typ: typ, args: args, size: len(text)}
	for _, arg := range args {
		t.size, t.traits = t.size+arg.size+2, t.or(arg.traits)
	}
	if f == interpreted || f == unread {
		t.traits = unknown
	}
	return t
}

func (t *term) isLeaf() bool { return t.form == column || t.form == literal }

func (t *term) isField() bool { return t.form == call && strings.HasPrefix(t.text, ".") }

// is reports whether t is TRUE, or FALSE, in every row.
func (t *term) is(truth bool) bool {
	return t.value != nil && t.typ.Kind == types.Boolean && !t.value.IsNull(0) && t.value.IsTrue(0) == truth
}

// uses adds to counts how often t names each column.
func (t *term) uses(counts map[string]int) map[string]int {
	if t.form == column {
		counts[t.text]++
	}
	for _, arg := range t.args {
		arg.uses(counts)
	}
	return counts
}

// conjuncts returns the operands of t's outermost ANDs, or t alone.
func (t *term) conjuncts() []*term {
	var parts []*term
	for ; t.form == call && t.text == and; t = t.args[0] {
		right := t.args[1].conjuncts()
		slices.Reverse(right)
		parts = append(parts, right...)
	}
	parts = append(parts, t)
	slices.Reverse(parts)
	return parts
}

// The CEL names of the calls that decide which of their arguments count.
const (
	and  = "_&&_"
	or   = "_||_"
	when = "when"
)

// The levels of CEL's precedence.
const (
	orLevel = iota + 1
	andLevel
	relationLevel
	sumLevel
	productLevel
	unaryLevel
	primaryLevel
)

var binaryLevels = map[string]int{
	"||": orLevel, "&&": andLevel, "+": sumLevel, "-": sumLevel, "*": productLevel, "in": relationLevel,
	"==": relationLevel, "!=": relationLevel, "<": relationLevel, "<=": relationLevel, ">": relationLevel, ">=": relationLevel,
}

func (t *term) level() int {
	switch {
	case t.isField():
	case t.form == membership:
		return relationLevel
	case t.form == call && strings.HasPrefix(t.text, "_"):
		return binaryLevels[strings.Trim(t.text, "_")]
	case t.form == call && strings.HasSuffix(t.text, "_"), t.form == literal && strings.HasPrefix(t.text, "-"):
		return unaryLevel
	case t.form == unread:
		return orLevel - 1
	}
	return primaryLevel
}

// String returns t's CEL, laid out as package lower does it.
func (t *term) String() string {
	var text strings.Builder
	t.write(&text, orLevel-1)
	return text.String()
}

// write puts t in parentheses unless it binds at least as tightly as least.
func (t *term) write(text *strings.Builder, least int) {
	level := t.level()
	if level < least {
		text.WriteByte('(')
		defer text.WriteByte(')')
	}
	switch {
	case t.form == membership:
		t.args[0].write(text, sumLevel)
		text.WriteString(" in " + t.text)
	case t.isField():
		t.args[0].write(text, primaryLevel)
		text.WriteString(t.text)
	case t.form != call:
		text.WriteString(t.text)
	case level == primaryLevel:
		text.WriteString(t.text + "(")
		for i, arg := range t.args {
			if i > 0 {
				text.WriteString(", ")
			}
			arg.write(text, orLevel)
		}
		text.WriteByte(')')
	case level == unaryLevel:
		text.WriteString(t.text[:1])
		t.args[0].write(text, primaryLevel)
	default:
		if level == relationLevel {
			t.args[0].write(text, level+1)
		} else {
			t.args[0].write(text, level)
		}
		text.WriteString(" " + strings.Trim(t.text, "_") + " ")
		t.args[1].write(text, level+1)
	}
}
