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
	keys   joinKeys
	rest   *term // of ON
}

// selectFromJoin analyzes a select over a join of some sources, which are nil after an error. So is the result.
func (a *analyzer) selectFromJoin(s *syntax.Select, parts []*relation, shards int) *selection {
	written := writtenSources(s.From)
	if parts == nil || a.exhausted() {
		return nil
	}
	q := newQuery(s, together(parts), shards)
	left := parts[0]
	for i, part := range parts {
		b := &binder{analyzer: a, source: part, clause: "a window", rowTime: directRowTime}
		w, ok := b.window(written[i].Window)
		source := &joined{relation: part, window: w, active: written[i].Unidirection}
		q.joins = append(q.joins, source)
		if i > 0 {
			var joinOK bool
			left, joinOK = a.bindJoin(left, source, s.From.Joins[i-1])
			ok = ok && joinOK
		}
		q.broken = q.broken || !ok
	}
	q.source = left
	a.joinInBeamWindows(q)
	q.broken = !a.checkSources(q.joins) || q.broken
	first := q.joins[0].window
	q.window = (window{Window: plan.Window{Measure: plan.ByChanges, ExcludeNow: first.ExcludeNow}})
	if batchesJoined(q.joins) == len(q.joins) {
		q.window = window{Window: first.Window, at: first.at}
	}
	shape, ok := a.bindClauses(q)
	if !ok {
		return nil
	}
	q.keysFromWhere(a.rules)
	a.warnOfSources(q, shape, written)
	return a.split(q, shape)
}

// batchesJoined returns the number of leading sources that have the same periodic batches.
func batchesJoined(sources []*joined) int {
	n := 1
	for n < len(sources) && (&plan.Join{Sides: []plan.Side{{Window: sources[0].window.Window}, {Window: sources[n].window.Window}}}).Batches() {
		n++
	}
	return n
}

// bindJoin binds how a source joins those before it, and returns the relation of them all.
func (a *analyzer) bindJoin(left *relation, source *joined, s syntax.Join) (both *relation, ok bool) {
	source.kind = s.Kind
	s, both, ok = a.resolveUsing(s, left, source.relation)
	if !ok {
		return together([]*relation{left, source.relation}), false
	}
	parts := []*relation{left, source.relation}
	source.rest, ok = a.bindOn(s, conjuncts(s.On), parts, func(e equality) bool { return source.keys.add(e, parts) })
	return both, a.requireOn(s) && ok
}

// keysFromWhere gives FROM a, b WHERE a.k = b.k the keys of a JOIN, but only in joins after which nothing is padded.
func (q *query) keysFromWhere(rules lower.Rules) {
	for _, e := range q.source.plainEqualities(rules, conjuncts(q.syntax.Where)) {
		for i := len(q.joins) - 1; i > 0 && q.joins[i].kind <= syntax.InnerJoin; i-- {
			if q.joins[i].keys.add(e, q.source.parts[:i+1]) {
				break
			}
		}
	}
}

func (a *analyzer) checkSources(sources []*joined) (ok bool) {
	ok = true
	for i, source := range sources {
		if source.active && slices.ContainsFunc(sources[:i], func(other *joined) bool { return other.active }) {
			a.Report(diag.BadJoin, source.at, "without UNIDIRECTION, every source emits", "only one source of a join can have UNIDIRECTION")
			ok = false
		}
		if source.window.ExcludeNow != sources[0].window.ExcludeNow {
			a.Report(diag.BadJoin, source.at, "", "EXCLUDE NOW must be on every window of a join, or on none")
			ok = false
		}
	}
	return ok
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

// warnOfKeywordAlias warns of an unused alias that looks like a misspelt keyword.
func (a *analyzer) warnOfKeywordAlias(alias syntax.Name, beforeJoin bool) {
	if hint := diag.DidYouMean(alias.Text, []string{"UNIDIRECTION"}); hint != "" {
		a.Report(diag.NoEffect, alias.At, hint, "%s is taken as an alias, so every source emits", alias.Text)
	} else if hint := diag.DidYouMean(alias.Text, []string{"LEFT", "RIGHT", "FULL"}); hint != "" && beforeJoin && len(alias.Text) > 3 {
		a.Report(diag.NoEffect, alias.At, hint, "%s is taken as an alias, so this is an inner join", alias.Text)
	}
}

// fleeting reports whether the source's rows need not be kept: it has UNIDIRECTION, so a row is matched only as it
// arrives, and no aggregate needs to hear when it leaves.
func (j *joined) fleeting(q *query, shape plan.Shape) bool {
	w := j.window
	return j.active && !q.aggregates(shape) && !w.Batch && w.sortBy == nil && w.clock == nil
}
