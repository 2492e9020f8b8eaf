package analyze

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/beamcql/beamcql/cql/internal/lower"
	"github.com/beamcql/beamcql/cql/internal/syntax"
	"github.com/beamcql/beamcql/internal/agg"
	"github.com/beamcql/beamcql/internal/diag"
	"github.com/beamcql/beamcql/internal/eval"
	"github.com/beamcql/beamcql/internal/function"
	"github.com/beamcql/beamcql/internal/plan"
	"github.com/beamcql/beamcql/internal/types"
)

func (b *binder) call(s *syntax.Call) *lower.Expr {
	if aggregate := agg.Lookup(s.Name.Text); aggregate != nil {
		return b.aggregate(s, aggregate)
	}
	f := function.Lookup(s.Name.Text)
	switch {
	case f == nil:
		b.unknownFunction(s.Name)
		return nil
	case s.Distinct || s.Filter != nil:
		b.Report(diag.BadCall, s.At, "", "%s is not an aggregate, so it takes neither DISTINCT nor FILTER", f.Name)
		return nil
	case len(f.Overloads) == 0:
		return b.special(s, f)
	}
	args := b.all(s.Args...)
	if args == nil {
		return nil
	}
	e, err := lower.Call(f.Name, args...)
	var literal *lower.LiteralError
	switch {
	case errors.As(err, &literal):
		b.Report(diag.BadLiteral, s.Args[literal.Arg].Span(), "", "%v", err)
	case errors.Is(err, lower.ErrArity):
		b.wrongArity(s, f.Usage)
	case err != nil:
		b.Report(diag.TypeMismatch, s.At, signatures(f, len(args)), "%s does not take (%s)", f.Name, typeList(args, ", "))
	}
	return e
}

func (a *analyzer) unknownFunction(name syntax.Name) {
	hint := diag.DidYouMean(name.Text, slices.Concat(agg.Names(), function.Names()))
	if hint == "" {
		hint = "SHOW FUNCTIONS lists them"
	}
	a.Report(diag.UnknownFunction, name.At, hint, "there is no function %q", name.Text)
}

func (b *binder) wrongArity(s *syntax.Call, usage string) {
	b.Report(diag.BadCall, s.At, "write "+usage, "%s does not take %s", strings.ToLower(s.Name.Text), plural(len(s.Args), "argument"))
}

// signatures lists the types that f takes with so many arguments.
func signatures(f *function.Function, arity int) string {
	const mostListed = 5
	var lists []string
	for _, o := range f.Overloads {
		if len(o.Params) == arity || f.Variadic {
			names := make([]string, len(o.Params))
			for i, p := range o.Params {
				names[i] = p.String()
			}
			lists = append(lists, "("+strings.Join(names, ", ")+")")
		}
	}
	if len(lists) > mostListed {
		return "write " + f.Usage + "; CAST converts between types"
	}
	return "it takes " + strings.Join(lists, " or ") + "; CAST converts between types"
}

// special binds the functions that read the query.
func (b *binder) special(s *syntax.Call, f *function.Function) *lower.Expr {
	if arity := map[string]int{"cel": 1, "previous": 2}[f.Name]; len(s.Args) != arity {
		b.wrongArity(s, f.Usage)
		return nil
	}
	switch f.Name {
	case "cel":
		return b.cel(s.Args[0])
	case "previous":
		return b.previous(s)
	case "window_start":
		return b.bound(s, plan.WindowStart)
	case "window_end":
		return b.bound(s, plan.WindowEnd)
	}
	switch b.rowTime {
	case directRowTime:
		return rowTimeColumn(eval.RowTime)
	case capturedRowTime:
		if b.query.rowTime == "" {
			b.query.rowTime = b.generate("time")
		}
		return rowTimeColumn(b.query.rowTime)
	}
	return b.misplaced(s, "")
}

func rowTimeColumn(name string) *lower.Expr {
	return lower.Column(types.Column{Name: name, Type: types.Timestamp.Type()})
}

func (b *binder) misplaced(s *syntax.Call, hint string) *lower.Expr {
	b.Report(diag.Misplaced, s.At, hint, "%s() cannot be used in %s", strings.ToLower(s.Name.Text), b.clause)
	return nil
}

func (b *binder) bound(s *syntax.Call, column string) *lower.Expr {
	if !b.may(useBounds) {
		return b.misplaced(s, "it is known once the window closes: use it in the select list, HAVING or ORDER BY")
	}
	if w := b.query.window; !w.Batch || !w.onRowTime() {
		b.Report(diag.Misplaced, s.At, "use a window such as [RANGE 1 MINUTE BATCH] or [SESSION 1 MINUTE]",
			"%s() needs a BATCH window on row time, or a SESSION", strings.ToLower(s.Name.Text))
		return nil
	}
	return lower.Must("totimestamp", lower.Column(types.Column{Name: column, Type: types.Long.Type()}))
}

// lag is one use of previous().
type lag struct {
	output types.Column
	value  term
	back   int64
}

func (q *query) isLag(c types.Column) bool {
	return slices.ContainsFunc(q.lags, func(l lag) bool { return l.output.Name == c.Name })
}

func (b *binder) previous(s *syntax.Call) *lower.Expr {
	if !b.may(usePrevious) {
		return b.misplaced(s, "")
	}
	q := b.query
	if q.window.sortBy != nil {
		b.Report(diag.BadWindow, s.At, "sort in a subquery, and use previous() outside it", "previous() cannot be used with SORT BY")
		return nil
	}
	back := int64(-1)
	if literal, ok := s.Args[0].(*syntax.Literal); ok && (literal.Kind == syntax.IntLit || literal.Kind == syntax.LongLit) {
		back, _ = strconv.ParseInt(literal.Text, 10, 64)
	}
	if back < 0 || back > MaxWindowRows {
		b.Report(diag.BadLiteral, s.Args[0].Span(), "write it like previous(1, x)", "previous() needs a literal number of rows, from 0 to %d", MaxWindowRows)
		return nil
	}
	value := b.within("the argument of previous()", useAliases).bind(s.Args[1])
	switch {
	case value == nil:
		return nil
	case !q.window.written():
		b.Report(diag.NoEffect, s.At, fmt.Sprintf("add a window, such as [ROWS %d]", back+1), "previous() is always NULL in a query without a window")
		null, _ := lower.Cast(lower.Null(), value.Type)
		return null
	case value.Type.Kind == types.Null:
		return value
	}
	i := slices.IndexFunc(q.lags, func(l lag) bool { return l.back == back && l.value.CEL == value.CEL })
	if i < 0 {
		i = len(q.lags)
		q.lags = append(q.lags, lag{types.Column{Name: b.generate("previous"), Type: value.Type}, term{value, s.Args[1].Span()}, back})
	}
	return lower.Column(types.Column{Name: q.lags[i].output.Name, Type: value.Type})
}

func (b *binder) cel(arg syntax.Expr) *lower.Expr {
	literal, ok := arg.(*syntax.Literal)
	if !ok || literal.Kind != syntax.StringLit {
		b.Report(diag.BadCEL, arg.Span(), "write it like cel('price > 100')", "cel() needs a string literal")
		return nil
	}
	errorsBefore := b.Errors()
	e, unknown, err := lower.CEL(literal.Text, b.settings.Zone, func(name string) *lower.Expr {
		if !b.knows(name) {
			return nil
		}
		return b.name(syntax.Name{Node: literal.Node, Text: name})
	})
	switch {
	case b.Errors() > errorsBefore:
		return nil
	case err != nil && unknown != "":
		b.Report(diag.BadCEL, literal.At, b.columnHint(unknown), "cel(): %s has no column %q", b.source, unknown)
	case err != nil:
		hint := ""
		if strings.Contains(err.Error(), "overload") {
			hint = "CEL does not mix types: write 2.0 beside a double, or convert with double(), int() or todouble()"
		}
		b.Report(diag.BadCEL, literal.At, hint, "cel(): %s", diag.Shorten(err.Error(), 300))
	}
	return e
}
