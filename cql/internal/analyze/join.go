package analyze

import (
	"slices"

	"github.com/beamcql/beamcql/cql/internal/lower"
	"github.com/beamcql/beamcql/cql/internal/syntax"
	"github.com/beamcql/beamcql/internal/diag"
	"github.com/beamcql/beamcql/internal/plan"
)

// joined is one source of a join, and how it is matched with the sources before it.
type joined struct {
	*relation
	window window
	active bool // it has UNIDIRECTION
	kind   syntax.JoinKind
	keys   [2][]term // of the sources before it, and its own
	rest   *term     // of ON
}

// selectFromJoin analyzes a select over a join of some sources, which are nil after an error. So is the result.
func (a *analyzer) selectFromJoin(s *syntax.Select, parts []*relation, shards int) *selection {
	errorsBefore := a.Errors()
	written := writtenSources(s.From)
	if parts == nil || a.exhausted() {
		return nil
	}
	q := newQuery(s, together(parts), shards)
	for i, part := range parts {
		b := &binder{analyzer: a, source: part, clause: "a window", rowTime: directRowTime}
		source := &joined{relation: part, window: b.window(written[i].Window), active: written[i].Unidirection}
		q.joins = append(q.joins, source)
		if i > 0 {
			a.bindOn(source, s.From.Joins[i-1], parts[:i+1])
		}
	}
	a.joinInBeamWindows(q)
	a.checkSources(q.joins)
	first := q.joins[0].window
	q.window = (window{Window: plan.Window{Measure: plan.ByChanges, ExcludeNow: first.ExcludeNow}})
	if batchesJoined(q.joins) == len(q.joins) {
		q.window = window{Window: first.Window, at: first.at}
	}
	shape, ok := a.bindClauses(q, errorsBefore)
	if !ok {
		return nil
	}
	a.keysFromWhere(q)
	a.warnOfSources(q, shape, written)
	return a.split(q, shape)
}

// batchesJoined returns how many of the first sources have equal periodic windows.
func batchesJoined(sources []*joined) int {
	n := 1
	for n < len(sources) && (&plan.Join{Sides: []plan.Side{{Window: sources[0].window.Window}, {Window: sources[n].window.Window}}}).Batches() {
		n++
	}
	return n
}

// conjuncts returns the conditions that AND joins.
func conjuncts(e syntax.Expr) []syntax.Expr {
	if and, ok := e.(*syntax.Binary); ok && and.Op == "AND" {
		return append(conjuncts(and.X), conjuncts(and.Y)...)
	}
	return []syntax.Expr{e}
}

// bindOn binds how the last of some sources joins the others.
func (a *analyzer) bindOn(source *joined, s syntax.Join, parts []*relation) {
	source.kind = s.Kind
	if s.On == nil {
		if s.Kind != syntax.CrossJoin {
			a.Report(diag.BadJoin, s.At, "add ON a.key = b.key; to pair every row with every other, write CROSS JOIN", "the join has no ON")
		}
		return
	}
	b := &binder{analyzer: a, source: together(parts), clause: "ON"}
	var rest []*lower.Expr
	for _, written := range conjuncts(s.On) {
		if condition, ok := b.condition(written); ok && !source.addKey(written, condition, parts) {
			rest = append(rest, condition.Expr)
		}
	}
	if rest != nil {
		source.rest = &term{lower.All(rest), s.On.Span()}
	}
}

// addKey makes a key of a condition that equates the source, the last of parts, with those before it.
func (j *joined) addKey(written syntax.Expr, condition term, parts []*relation) bool {
	equality, ok := written.(*syntax.Binary)
	if !ok || equality.Op != "=" {
		return false
	}
	operands := condition.Operands()
	x, y := term{operands[0], equality.X.Span()}, term{operands[1], equality.Y.Span()}
	if j.owns(x.Expr) {
		x, y = y, x
	}
	if !x.Type.Groupable() || !j.owns(y.Expr) || !together(parts[:len(parts)-1]).owns(x.Expr) {
		return false
	}
	j.keys[0], j.keys[1] = append(j.keys[0], x), append(j.keys[1], y)
	return true
}

// keysFromWhere gives FROM a, b WHERE a.k = b.k the keys of a JOIN. It takes only plain columns, which cannot fail,
// and only for joins after which nothing is padded.
func (a *analyzer) keysFromWhere(q *query) {
	isColumn := func(e syntax.Expr) bool {
		_, bare := e.(*syntax.Ident)
		_, qualified := e.(*syntax.Field)
		return bare || qualified
	}
	if q.syntax.Where == nil {
		return
	}
	b := &binder{analyzer: a, source: q.source, clause: "WHERE"}
	for _, written := range conjuncts(q.syntax.Where) {
		if equality, ok := written.(*syntax.Binary); !ok || !isColumn(equality.X) || !isColumn(equality.Y) {
			continue
		}
		condition, ok := b.condition(written)
		for i := len(q.joins) - 1; ok && i > 0 && q.joins[i].kind <= syntax.InnerJoin; i-- {
			ok = !q.joins[i].addKey(written, condition, q.source.parts[:i+1])
		}
	}
}

func (a *analyzer) checkSources(sources []*joined) {
	for i, source := range sources {
		if source.active && slices.ContainsFunc(sources[:i], func(other *joined) bool { return other.active }) {
			a.Report(diag.BadJoin, source.at, "without UNIDIRECTION, every source emits", "only one source of a join can have UNIDIRECTION")
		}
		if source.window.ExcludeNow != sources[0].window.ExcludeNow {
			a.Report(diag.BadJoin, source.at, "", "EXCLUDE NOW must be on every window of a join, or on none")
		}
	}
}

func (a *analyzer) warnOfSources(q *query, shape plan.Shape, written []*syntax.Source) {
	for i, source := range q.joins {
		if !source.window.written() && !source.fleeting(q, shape) {
			a.Report(diag.JoinWithoutWindow, source.at,
				"for SQL's join of whole files, write [RANGE UNBOUNDED BATCH] on every source; [RANGE UNBOUNDED] keeps every row so far, and [ROWS 1] the latest",
				"%s has no window, so the join keeps only its latest row", source.relation)
		}
		if source.active && q.window.Batch {
			a.Report(diag.NoEffect, source.at, "", "UNIDIRECTION does nothing here: equal batches are joined together, once")
		}
		if w := source.window; w.Batch && w.Measure == plan.Unbounded && i >= batchesJoined(q.joins)-1 && !q.window.Batch {
			a.Report(diag.JoinTiming, w.at, "for a table that every row can match, write [RANGE UNBOUNDED]; for SQL's join, put this window on every source",
				"these rows enter only when the input ends, and meet only what the other windows hold then")
		}
		if alias := written[i].Alias; alias != nil && !source.qualifies {
			a.warnOfKeywordAlias(*alias, i+1 < len(q.joins) && q.joins[i+1].kind == syntax.InnerJoin)
		}
	}
}

// warnOfKeywordAlias spots a misspelt keyword in an alias that nothing uses.
func (a *analyzer) warnOfKeywordAlias(alias syntax.Name, beforeJoin bool) {
	if hint := diag.DidYouMean(alias.Text, []string{"UNIDIRECTION"}); hint != "" {
		a.Report(diag.NoEffect, alias.At, hint, "%s is taken as an alias, so every source emits", alias.Text)
	} else if hint := diag.DidYouMean(alias.Text, []string{"LEFT", "RIGHT", "FULL"}); hint != "" && beforeJoin && len(alias.Text) > 3 {
		a.Report(diag.NoEffect, alias.At, hint, "%s is taken as an alias, so this is an inner join", alias.Text)
	}
}

// fleeting reports whether the source's rows need not be kept: only their own arrival emits, and nothing counts their pairs.
func (j *joined) fleeting(q *query, shape plan.Shape) bool {
	w := j.window
	return j.active && !q.aggregates(shape) && !w.Batch && w.sortBy == nil && w.clock == nil
}
