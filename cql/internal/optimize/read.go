package optimize

import (
	"strconv"
	"strings"

	"github.com/beamcql/beamcql/internal/data/block"
	"github.com/beamcql/beamcql/internal/data/types"
	"github.com/beamcql/beamcql/internal/expr/eval"
	"github.com/beamcql/beamcql/internal/plan"
)

// scope reads the expressions over one schema.
type scope struct {
	*algebra
	types map[string]types.Type
}

func (a *algebra) scope(schema types.Schema) scope {
	s := scope{a, make(map[string]types.Type, len(schema)+1)}
	s.types[eval.RowTime] = types.Timestamp.Type()
	for _, c := range schema {
		s.types[c.Name] = c.Type
	}
	return s
}

// spelling identifies an expression by its text and its columns.
type spelling struct{ cel, types string }

// read returns the tree of an expression. It knows the CEL that package lower writes, which it reads
// far faster than cel-go's parser would. Any other CEL gives a term of which the worst is assumed.
func (s scope) read(e plan.Expr) *term {
	if s.spend(len(e.CEL)) {
		if t := s.column(e.CEL); t != nil {
			return t
		}
		var kinds []byte
		for _, name := range e.Columns {
			kinds = append(append(append(append(kinds, name...), 0), s.types[name].String()...), 0)
		}
		key := spelling{e.CEL, string(kinds)}
		if s.known[key] == nil {
			r := reader{scope: s, rest: e.CEL}
			if t := r.binary(orLevel); r.rest == "" && !r.lost {
				s.known[key] = t
			}
		}
		if t := s.known[key]; t != nil {
			return t
		}
	}
	columns := make([]*term, len(e.Columns))
	for i, name := range e.Columns {
		columns[i] = newTerm(column, name, s.types[name])
	}
	return newTerm(unread, e.CEL, types.Type{}, columns...)
}

func (s scope) readAll(exprs []plan.Expr) []*term {
	terms := make([]*term, len(exprs))
	for i, e := range exprs {
		terms[i] = s.read(e)
	}
	return terms
}

// column returns nil for a name that is not in the scope.
func (s scope) column(name string) *term {
	if typ, ok := s.types[name]; ok {
		return newTerm(column, name, typ)
	}
	return nil
}

type reader struct {
	scope
	rest string
	lost bool
}

// giveUp ends the reading. Its result only stands in until then.
func (r *reader) giveUp() *term {
	r.rest, r.lost = "", true
	return newTerm(unread, "", types.Type{})
}

func (r *reader) accept(prefix string) (ok bool) {
	r.rest, ok = strings.CutPrefix(r.rest, prefix)
	return ok
}

func (r *reader) take(n int) (taken string) {
	taken, r.rest = r.rest[:n], r.rest[n:]
	return taken
}

// binary reads operands and the operators between them, which have a space on each side, down to a level.
func (r *reader) binary(least int) *term {
	t := r.operand()
	for strings.HasPrefix(r.rest, " ") {
		operator, after, _ := strings.Cut(r.rest[1:], " ")
		level := binaryLevels[operator]
		if level < least {
			break
		}
		r.rest = after
		if operator == "in" {
			t = newTerm(membership, r.bracketed(func(string) {}), types.Boolean.Type(), t)
		} else {
			t = r.call("_"+operator+"_", t, r.binary(level+1))
		}
	}
	return t
}

func (r *reader) operand() *term {
	switch digits := strings.TrimPrefix(r.rest, "-"); {
	case digits != "" && isDigit(digits[0]):
		return r.number()
	case r.accept("-"):
		return r.call("-_", r.operand())
	case r.accept("!"):
		return r.call("!_", r.operand())
	case r.accept("("):
		if t := r.binary(orLevel); r.accept(")") {
			return r.fields(t)
		}
	case strings.HasPrefix(r.rest, `"`):
		quoted, _ := strconv.QuotedPrefix(r.rest)
		if s, err := strconv.Unquote(quoted); err == nil {
			return constant(r.take(len(quoted)), types.String, block.Of(s))
		}
	default:
		return r.fields(r.named(r.word()))
	}
	return r.giveUp()
}

// fields reads the selections that follow t.
func (r *reader) fields(t *term) *term {
	for r.accept(".") {
		t = r.call("."+r.word(), t)
	}
	return t
}

func (r *reader) number() *term {
	text := r.take(len(r.rest) - len(strings.TrimLeft(r.rest, "0123456789.e+-")))
	if n, err := strconv.ParseInt(text, 10, 64); err == nil {
		return constant(text, types.Long, block.Of(n))
	}
	if f, err := strconv.ParseFloat(text, 64); err == nil && strings.ContainsAny(text, ".e") {
		return constant(text, types.Double, block.Of(f))
	}
	return r.giveUp()
}

func (r *reader) named(name string) *term {
	switch {
	case name == "true" || name == "false":
		return boolean(name == "true")
	case name == eval.Interpreted && strings.HasPrefix(r.rest, "("):
		var columns []*term
		text := r.bracketed(func(word string) {
			if c := r.column(word); c != nil {
				columns = append(columns, c)
			}
		})
		return newTerm(interpreted, name+text, types.Type{}, columns...)
	case name != "" && name[0] != '_' && name[len(name)-1] != '_' && r.accept("("):
		var args []*term
		for !r.accept(")") {
			if len(args) > 0 && !r.accept(", ") {
				return r.giveUp()
			}
			args = append(args, r.binary(orLevel))
		}
		return r.call(name, args...)
	}
	if c := r.column(name); c != nil {
		return c
	}
	return r.giveUp()
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

func isWordPart(c byte) bool {
	return isDigit(c) || c == '_' || 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z'
}

func (r *reader) word() string {
	n := 0
	for n < len(r.rest) && isWordPart(r.rest[n]) {
		n++
	}
	return r.take(n)
}

// bracketed reads from an opening bracket to its match, and visits the words outside strings.
func (r *reader) bracketed(visit func(word string)) string {
	start := r.rest
	for depth := 0; r.rest != ""; {
		switch c := r.rest[0]; {
		case isWordPart(c):
			visit(r.word())
		case c == '"':
			quoted, err := strconv.QuotedPrefix(r.rest)
			r.take(len(quoted))
			if err != nil {
				r.giveUp()
			}
		case c == '(' || c == '[':
			depth++
			r.take(1)
		case c == ')' || c == ']':
			r.take(1)
			if depth == 1 {
				return start[:len(start)-len(r.rest)]
			}
			depth--
		default:
			r.take(1)
		}
	}
	return r.giveUp().text
}
