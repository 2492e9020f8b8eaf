package analyze

import (
	"slices"
	"strings"

	"github.com/beamcql/beamcql/cql/internal/lower"
	"github.com/beamcql/beamcql/cql/internal/syntax"
	"github.com/beamcql/beamcql/internal/data/types"
	"github.com/beamcql/beamcql/internal/diag"
	"github.com/beamcql/beamcql/internal/expr/agg"
	"github.com/beamcql/beamcql/internal/expr/eval"
	"github.com/beamcql/beamcql/internal/plan"
)

// groupWindow is TUMBLE, HOP or SESSION as a key of GROUP BY.
type groupWindow struct {
	call     *syntax.Call
	function string
	time     string // the CEL of its first argument
	broken   bool
}

var groupWindowUsages = map[string]string{
	"TUMBLE": "(ts, INTERVAL '1' HOUR)", "HOP": "(ts, INTERVAL '5' MINUTE, INTERVAL '1' HOUR)", "SESSION": "(ts, INTERVAL '30' MINUTE)",
}

var groupWindowBounds = map[string]*lower.Expr{"": windowEnd, "_START": windowStart, "_END": windowEnd, "_ROWTIME": windowTime, "_PROCTIME": windowTime}

// groupWindowNamed takes a name such as HOP_START apart.
func groupWindowNamed(name string) (function, suffix string, ok bool) {
	name = strings.ToUpper(name)
	function, _, _ = strings.Cut(name, "_")
	suffix = name[len(function):]
	return function, suffix, groupWindowUsages[function] != "" && groupWindowBounds[suffix] != nil
}

// groupWindowArguments binds those of TUMBLE, TUMBLE_START and their kin.
func (b *binder) groupWindowArguments(s *syntax.Call, function string) (time term, w plan.Window, ok bool) {
	usage, errorsBefore := groupWindowUsages[function], b.Errors()
	if len(s.Args) != strings.Count(usage, ",")+1 {
		b.wrongArity(s, strings.ToUpper(s.Name.Text)+usage)
		return time, w, false
	}
	var slide syntax.Expr
	if function == "HOP" {
		slide = s.Args[1]
	}
	inner := &binder{analyzer: b.analyzer, source: b.source, clause: function + "()"}
	time, w = term{inner.bind(s.Args[0]), s.Args[0].Span()}, b.sqlWindow(function, s.Args[len(s.Args)-1], slide, nil)
	return time, w, !b.refuseModifiers(s, function) && time.Expr != nil && b.Errors() == errorsBefore
}

// bindGroupWindow gives a query over tables the window that its GROUP BY calls for, if there is one.
func (a *analyzer) bindGroupWindow(q *query) {
	for _, key := range q.syntax.GroupBy {
		call, ok := key.(*syntax.Call)
		if !ok || a.userFunction(call.Name) != nil {
			continue
		}
		function, suffix, ok := groupWindowNamed(call.Name.Text)
		if !ok || suffix != "" {
			continue
		}
		if q.groupWindow != nil {
			a.Report(diag.BadWindow, call.At, "", "GROUP BY can have only one window")
			q.groupWindow.broken = true
			return
		}
		q.groupWindow = &groupWindow{call: call, function: function, broken: true}
		if time, w, ok := q.binder(a, q.source, "GROUP BY", 0).groupWindowArguments(call, function); ok {
			if rows := a.onTime(q.source.node, time, function); rows != nil {
				q.readFrom(rows)
				q.window = window{Window: w, at: call.At}
				q.groupWindow.time = time.CEL
				q.groupWindow.broken = false
			}
		}
	}
}

// readFrom replaces the node of the query's source, which others may share.
func (q *query) readFrom(rows *node) {
	source := *q.source
	q.source, source.node = &source, rows
}

// groupWindowCall binds the window of GROUP BY, or one of its bounds.
func (b *binder) groupWindowCall(s *syntax.Call, function, suffix string) *lower.Expr {
	var grouped *groupWindow
	if b.query != nil {
		grouped = b.query.groupWindow
	}
	switch name := strings.ToUpper(s.Name.Text); {
	case grouped != nil && grouped.broken:
	case grouped != nil && grouped.call == s:
		return groupWindowBounds[suffix]
	case suffix == "":
		b.Report(diag.Misplaced, s.At, "select its bounds with "+name+"_START and "+name+"_END; a stream takes a window such as s[RANGE 1 HOUR BATCH]",
			"%s() can only be a key of GROUP BY over tables", name)
	case grouped == nil:
		b.Report(diag.Misplaced, s.At, "after a window table function, select window_start and window_end", "%s() needs GROUP BY %s%s", name, function, groupWindowUsages[function])
	case !b.may(useBounds):
		b.misplaced(s, "it is known once the window closes: use it in the select list or HAVING")
	default:
		time, w, ok := b.groupWindowArguments(s, function)
		if own := b.query.window; ok && (function != grouped.function || time.CEL != grouped.time || w.Size != own.Size || w.Every != own.Every) {
			b.Report(diag.BadWindow, s.At, "GROUP BY has "+b.Text(grouped.call.At), "%s() must name the same window as GROUP BY", name)
		} else if ok {
			return groupWindowBounds[suffix]
		}
	}
	return nil
}

// groupByWindows gives a query over tables the window of its rows, if a bound key of GROUP BY names that.
func (a *analyzer) groupByWindows(q *query) {
	if q.window.written() {
		return
	}
	if key, t, found := a.windowAmong(q.source.node, q.groupBy); found {
		q.readFrom(a.dated(q.source.node, key.CEL))
		q.window = window{Window: t.batches(), at: key.at}
	}
}

// unwindowed is rows as they would be without the window table function that they have passed.
type unwindowed struct {
	rows     *node
	assign   *plan.Aggregate
	sources  map[string]string // for each column that is one of the function's input, its name there
	filtered bool
}

// lacks reports whether some columns depend on the window.
func (u *unwindowed) lacks(columns ...string) bool {
	return slices.ContainsFunc(columns, func(name string) bool { return name == eval.RowTime || name != "" && u.rows.op.Schema.Index(name) < 0 })
}

// unwind returns nil unless only functors, and filters that ignore the window, lie between n and a window table function.
func (a *analyzer) unwind(n *node) (u *unwindowed) {
	switch body := n.op.Body.(type) {
	case *plan.Aggregate:
		if body.Shape == plan.PerRow && len(body.Calls) == 0 && body.Where == "" && (body.Prompt || body.Window.Touching) {
			u = &unwindowed{rows: n.inputs[0], assign: body, sources: map[string]string{}}
			for _, name := range body.Carry {
				u.sources[name] = name
			}
		}
	case *plan.Filter:
		u = a.unwind(n.inputs[0])
		if u == nil || u.lacks(body.Condition.Columns...) {
			return nil
		}
		filter := a.copyNode(n)
		filter.op.Schema, filter.inputs[0], u.rows, u.filtered = u.rows.op.Schema, u.rows, filter, true
	case *plan.Functor:
		u = a.unwind(n.inputs[0])
		if u == nil {
			return nil
		}
		kept, sources := &plan.Functor{}, map[string]string{}
		var schema types.Schema
		for i, e := range body.Exprs {
			if !u.lacks(e.Columns...) {
				kept.Exprs = append(kept.Exprs, e)
				schema = append(schema, n.op.Schema[i])
				sources[n.op.Schema[i].Name] = u.sources[e.CEL]
			}
		}
		functor := a.copyNode(n)
		functor.op.Body, functor.op.Schema, functor.inputs[0], u.rows, u.sources = kept, schema, u.rows, functor, sources
	}
	return u
}

// fuseWindows returns the results of n, an aggregate over the copies that a window table function makes, from an aggregate
// that applies the window itself. It returns n if more than its keys depend on the window.
func (a *analyzer) fuseWindows(n *node, aggregate *plan.Aggregate) *node {
	u := a.unwind(n.inputs[0])
	if u == nil || aggregate.Bounds || u.lacks(aggregate.Where) || slices.ContainsFunc(aggregate.Calls, func(c agg.Call) bool { return u.lacks(c.Args...) }) {
		return n
	}
	bounds := map[string]*lower.Expr{}
	for _, key := range aggregate.GroupBy {
		switch t := a.timingOfCEL(n.inputs[0], key); {
		case !u.lacks(key):
		case t.window == nil:
			return n
		case t.kind == atStart:
			bounds[key] = windowStart
		case t.shift == 0:
			bounds[key] = windowTime
		default:
			bounds[key] = windowEnd
		}
	}
	isBound := func(name string) bool { return bounds[name] != nil }
	fused := *aggregate
	fused.GroupBy, fused.Carry = slices.DeleteFunc(slices.Clone(fused.GroupBy), isBound), slices.DeleteFunc(slices.Clone(fused.Carry), isBound)
	fused.Window = u.assign.Window
	fused.Bounds = true
	if fused.Window.Measure == plan.BySession {
		fused.Window.PartitionBy = fused.GroupBy
		if u.filtered || !u.partitionedBy(fused.GroupBy) {
			return n
		}
	}
	terms := columnTerms(n.op.Schema)
	for i, column := range n.op.Schema {
		if isBound(column.Name) {
			terms[i] = term{bounds[column.Name], *n.needsClock}
		}
	}
	return a.functor(a.add(&fused, fused.Output(u.rows.op.Schema), u.rows), n.op.Schema.Names(), terms)
}

// partitionedBy reports whether some columns are exactly the keys of the function's sessions.
func (u *unwindowed) partitionedBy(columns []string) bool {
	var keys []string
	for _, name := range columns {
		keys = append(keys, u.sources[name])
	}
	slices.Sort(keys)
	return slices.Equal(slices.Compact(keys), slices.Sorted(slices.Values(u.assign.Window.PartitionBy)))
}
