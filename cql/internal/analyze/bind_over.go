package analyze

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/beamcql/beamcql/cql/internal/lower"
	"github.com/beamcql/beamcql/cql/internal/syntax"
	"github.com/beamcql/beamcql/internal/data/types"
	"github.com/beamcql/beamcql/internal/diag"
	"github.com/beamcql/beamcql/internal/expr/tree"
	"github.com/beamcql/beamcql/internal/plan"
)

// over is a window of OVER, with the calls that share it. They are all aggregates, all lags, or one numbering.
type over struct {
	at          diag.Span
	partitionBy []term
	orderBy     []term
	descending  []bool
	frame       plan.Frame

	// One of these is set.
	calls  []aggregateCall
	lags   []lag
	number *numberCall
}

type numberCall struct {
	numbering plan.Numbering
	output    types.Column
}

// key is equal for equal windows.
func (o *over) key() string {
	key := fmt.Sprint(o.frame.Rows, o.frame.Preceding, o.descending, len(o.partitionBy))
	for _, t := range slices.Concat(o.partitionBy, o.orderBy) {
		key += "\n" + t.Key().String()
	}
	return key
}

// terms returns all that the window and its calls compute from a row.
func (o *over) terms() (terms []*term) {
	lists := [][]term{o.partitionBy, o.orderBy}
	for _, call := range o.calls {
		lists = append(lists, call.args)
	}
	for _, list := range lists {
		for i := range list {
			terms = append(terms, &list[i])
		}
	}
	for i := range o.lags {
		terms = append(terms, &o.lags[i].value)
	}
	return terms
}

// insideOver is what the arguments and keys of OVER may use. It comes after GROUP BY.
const insideOver = useAggregates | useBounds

// overWindow binds the OVER of a call, or returns nil after an error.
func (b *binder) overWindow(s *syntax.Call) *over {
	switch q := b.query; {
	case !b.may(useOver):
		b.Report(diag.Misplaced, s.At, "select it in a subquery, and use its alias outside", "OVER cannot be used in %s", b.clause)
		return nil
	case q.joins != nil || slices.ContainsFunc(writtenWindows(q.syntax), func(w *syntax.Window) bool { return w != nil }):
		b.Report(diag.Misplaced, s.At, "select from a subquery that has the window or the join", "OVER cannot be used with a [window] or a join of streams")
		return nil
	}
	written := b.namedOver(s.Over, len(b.query.syntax.Windows))
	if written == nil {
		return nil
	}
	o := &over{at: s.Over.At}
	var partitionOK, frameOK, orderOK bool
	o.partitionBy, partitionOK = b.within("PARTITION BY", insideOver).keys(written.PartitionBy, false)
	o.frame, frameOK = b.frame(written)
	var orderBy []syntax.Expr
	for _, key := range written.OrderBy {
		orderBy = append(orderBy, key.Expr)
		o.descending = append(o.descending, key.Descending)
	}
	o.orderBy, orderOK = b.within("the ORDER BY of OVER", insideOver).scalarKeys(orderBy, false, "sort")
	if !partitionOK || !frameOK || !orderOK {
		return nil
	}
	return o
}

func writtenWindows(s *syntax.Select) (windows []*syntax.Window) {
	if s.From != nil {
		for _, source := range writtenSources(s.From) {
			windows = append(windows, source.Window)
		}
	}
	return windows
}

// namedOver completes a window with what it inherits from the WINDOW clause, of which the first visible entries may be
// named. It returns nil after an error.
func (b *binder) namedOver(s *syntax.Over, visible int) *syntax.Over {
	if s.Name == nil {
		return s
	}
	var names []string
	for i, named := range b.query.syntax.Windows[:visible] {
		names = append(names, named.Name.Text)
		if !strings.EqualFold(named.Name.Text, s.Name.Text) {
			continue
		}
		base := b.namedOver(named.Over, i)
		if base == nil {
			return nil
		}
		if s.PartitionBy != nil || s.OrderBy != nil && base.OrderBy != nil || s.Frame != nil && base.Frame != nil {
			b.Report(diag.BadWindow, s.At, "", "this can only add the ORDER BY or the frame that window %s lacks", s.Name.Text)
			return nil
		}
		merged := *base
		if s.OrderBy != nil {
			merged.OrderBy = s.OrderBy
		}
		if s.Frame != nil {
			merged.Frame = s.Frame
		}
		return &merged
	}
	hint := diag.Choices(s.Name.Text, "the windows here are", names)
	if hint == "" {
		hint = "define it after FROM, WHERE and GROUP BY, as in WINDOW " + s.Name.Text + " AS (PARTITION BY k ORDER BY ts)"
	}
	b.Report(diag.BadWindow, s.Name.At, hint, "there is no window %q", s.Name.Text)
	return nil
}

func (b *binder) frame(over *syntax.Over) (f plan.Frame, ok bool) {
	s := over.Frame
	if s == nil {
		return plan.Frame{Text: "RANGE UNBOUNDED PRECEDING", Preceding: -1}, true
	}
	f = plan.Frame{Text: b.Text(s.At), Rows: s.Rows}
	switch {
	case over.OrderBy == nil && (s.Rows || !s.Unbounded):
		b.Report(diag.BadWindow, s.At, "order it by the rows' time, as in ORDER BY ts", "a frame needs ORDER BY")
		return f, false
	case s.Unbounded:
		f.Preceding = -1
		return f, true
	case s.Preceding == nil:
		return f, true
	case s.Rows:
		f.Preceding, ok = b.rowCount(s.Preceding, "ROWS")
		return f, ok
	}
	f.Preceding, ok = b.milliseconds(s.Preceding, "a RANGE frame")
	if f.Preceding < 0 {
		b.Report(diag.BadWindow, s.Preceding.Span(), "", "a frame cannot start after its row")
		return f, false
	}
	return f, ok
}

// rowCount returns how many rows a frame or LAG looks back.
func (b *binder) rowCount(s syntax.Expr, what string) (rows int64, ok bool) {
	if literal, ok := s.(*syntax.Literal); ok && (literal.Kind == syntax.IntLit || literal.Kind == syntax.LongLit) {
		if n, err := strconv.ParseInt(literal.Text, 10, 64); err == nil && 0 <= n && n < MaxWindowRows {
			return n, true
		}
	}
	b.Report(diag.BadLiteral, s.Span(), "", "%s needs a literal number of rows, from 0 to %d", what, MaxWindowRows-1)
	return 0, false
}

// sharedOver returns an earlier window of the query that equals o and that suits accepts. If there is none, it adds o
// and returns it.
func (q *query) sharedOver(o *over, suits func(*over) bool) *over {
	for _, other := range q.overs {
		if suits(other) && other.key() == o.key() {
			return other
		}
	}
	q.overs = append(q.overs, o)
	return o
}

var numberings = map[string]plan.Numbering{"row_number": plan.ByRowNumber, "rank": plan.ByRank, "dense_rank": plan.ByDenseRank}

// isOverFunction reports whether a function, which is no aggregate, needs OVER.
func isOverFunction(name string) bool {
	_, numbers := numberings[strings.ToLower(name)]
	return numbers || slices.Contains([]string{"lag", "lead", "ntile", "percent_rank", "cume_dist", "nth_value"}, strings.ToLower(name))
}

// overFunction binds a call that is no aggregate, and that has OVER or needs it.
func (b *binder) overFunction(s *syntax.Call) *tree.Expr {
	name := strings.ToLower(s.Name.Text)
	numbering, numbers := numberings[name]
	switch {
	case !isOverFunction(name):
		b.Report(diag.BadCall, s.Name.At, "OVER follows an aggregate, LAG, ROW_NUMBER, RANK or DENSE_RANK", "%s cannot be used with OVER", s.Name.Text)
	case !numbers && name != "lag":
		b.Report(diag.NotYet, s.Name.At, "OVER sees no later row; it has aggregates, LAG, ROW_NUMBER, RANK and DENSE_RANK", "%s is not supported yet", strings.ToUpper(name))
	case s.Over == nil:
		b.Report(diag.BadCall, s.At, "add OVER (PARTITION BY k ORDER BY ts)", "%s needs OVER", strings.ToUpper(name))
	case b.refuseModifiers(s, name):
	case numbers && len(s.Args) > 0:
		b.wrongArity(s, strings.ToUpper(name)+"()")
	case !numbers && (len(s.Args) == 0 || len(s.Args) > 3):
		b.wrongArity(s, "LAG(x[, rows[, default]])")
	default:
		o := b.overWindow(s)
		if o == nil {
			return nil
		}
		o.frame = plan.Frame{}
		if o.orderBy == nil {
			b.Report(diag.BadWindow, s.Over.At, "for the order of arrival, write ORDER BY PROCTIME()", "%s needs ORDER BY in its OVER", strings.ToUpper(name))
			return nil
		}
		if !numbers {
			return b.overLag(s, o)
		}
		return b.compute(s, useOver, name+" "+o.key(), types.Column{Name: name, Type: types.Long.Type()}, func(output types.Column) {
			o.number, b.query.overs = &numberCall{numbering, output}, append(b.query.overs, o)
		})
	}
	return nil
}

func (b *binder) overLag(s *syntax.Call, o *over) *tree.Expr {
	back, backOK := int64(1), true
	if len(s.Args) > 1 {
		back, backOK = b.rowCount(s.Args[1], "LAG")
	}
	args := b.within("the argument of LAG()", insideOver).all(slices.Delete(slices.Clone(s.Args), 1, min(2, len(s.Args)))...)
	if args == nil || !backOK {
		return nil
	}
	earlier := func(value *tree.Expr) *tree.Expr {
		key := fmt.Sprintf("lag %d %s %s\nOVER %s", back, value.Type, value.Key(), o.key())
		return b.compute(s, useOver, key, types.Column{Name: "lag", Type: value.Type}, func(output types.Column) {
			shared := b.query.sharedOver(o, func(other *over) bool { return other.lags != nil })
			shared.lags = append(shared.lags, lag{output, term{value, s.Args[0].Span()}, back})
		})
	}
	value := earlier(lower.Typed(args[0], types.String))
	if len(args) == 1 || value == nil {
		return value
	}
	exists := earlier(lower.Bool(true))
	if exists == nil {
		return nil
	}
	e, err := b.rules.Call("if", exists, value, args[1])
	if err != nil {
		b.Report(diag.TypeMismatch, s.Args[2].Span(), "convert it with CAST", "the default of LAG must suit its value, which is %s, and this is %s", brief(value.Type), brief(args[1].Type))
	}
	return e
}
