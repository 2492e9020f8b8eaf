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
	"github.com/beamcql/beamcql/internal/plan"
)

// query is a select with its clauses bound, before it is split into operators.
// Aggregates, previous(), rowtime() and the window's bounds stand in its terms as columns that operators will add.
type query struct {
	syntax *syntax.Select
	source *relation
	shards int
	table  bool // it has SQL's meaning

	joins   []*joined
	lookups []*lookup
	// steady are the columns that a pair still has when a join removes it.
	steady types.Schema
	// emissions is set once some operator marks emissions that can have several rows.
	emissions *emissions

	groupWindow *groupWindow
	overs       []*over

	window  window
	where   *term
	items   []item
	groupBy []term
	having  *term
	orderBy []term
	limitBy []term

	aliases map[string][]item // by lower-case name
	grouped map[string]bool   // the CEL of the group keys

	calls    []aggregateCall
	lags     []lag
	made     map[string]types.Column // of calls and lags, by what they compute
	origins  map[string]ability      // of those columns, by name
	rowTime  string                  // the column of rowtime(), if that is used
	averages map[string]diag.Span
}

func newQuery(s *syntax.Select, source *relation, shards int) *query {
	return &query{
		syntax: s, source: source, shards: shards, aliases: map[string][]item{}, grouped: map[string]bool{},
		made: map[string]types.Column{}, origins: map[string]ability{}, averages: map[string]diag.Span{},
	}
}

func (q *query) binder(a *analyzer, source *relation, clause string, allowed ability) *binder {
	return &binder{analyzer: a, source: source, query: q, clause: clause, allowed: allowed, rowTime: capturedRowTime}
}

// aggregates reports whether the query's results depend on more rows than those that enter.
func (q *query) aggregates(shape plan.Shape) bool { return len(q.calls) > 0 || shape == plan.PerGroup }

// selectFrom analyzes a select over a source, which is nil after an error. So is the result.
func (a *analyzer) selectFrom(s *syntax.Select, source *relation, w *syntax.Window, shards int) *selection {
	if source == nil || a.exhausted() {
		return nil
	}
	errorsBefore := a.Errors()
	q := newQuery(s, source, shards)
	q.window = q.binder(a, source, "a window", 0).window(w)
	shape, ok := a.bindClauses(q, errorsBefore)
	if !ok {
		return nil
	}
	return a.split(q, shape)
}

// bindClauses binds all but FROM, and reports whether the script has no more errors than before.
func (a *analyzer) bindClauses(q *query, errorsBefore int) (shape plan.Shape, ok bool) {
	s := q.syntax
	in := func(clause string, allowed ability) *binder { return q.binder(a, q.source, clause, allowed) }
	q.table = s.From != nil && a.givesTable(s, a.scope)
	groupsTable, where := s.GroupBy != nil && q.table, s.Where
	if where != nil && q.source.node != nil {
		q.source, where = a.limitNumbers(q.source, where)
	}
	a.offerBeamWindow(q)
	if groupsTable {
		a.bindGroupWindow(q)
	}
	q.items = in("the select list", useAggregates|usePrevious|useBounds|useOver).items(s.Items)
	q.where = in("WHERE", usePrevious).optionalCondition(where)
	if len(q.items) == 0 || slices.ContainsFunc(q.items, func(i item) bool { return i.Expr == nil && i.at == diag.Span{} }) {
		return 0, false // an ordinal would count the wrong items
	}
	q.groupBy = in("GROUP BY", usePrevious|useBounds|useAliases).keys(s.GroupBy, true)
	const afterSelect = useAggregates | usePrevious | useBounds | useAliases | preferAliases
	q.having = in("HAVING", afterSelect).optionalCondition(s.Having)
	var orderBy []syntax.Expr
	for _, key := range s.OrderBy {
		orderBy = append(orderBy, key.Expr)
	}
	sorting := in("ORDER BY", afterSelect|useOver)
	q.orderBy = sorting.scalars(sorting.keys(orderBy, true), "sort")
	q.limitBy = in("LIMIT BY", afterSelect).keys(s.LimitBy, true)
	if a.Errors() > errorsBefore || slices.ContainsFunc(q.items, func(i item) bool { return i.Expr == nil }) {
		return 0, false
	}
	if s.Distinct && slices.ContainsFunc(q.items, func(i item) bool { return !a.groupable(i.Type, i.at, "DISTINCT") }) {
		return 0, false
	}
	// Each emission has one window, so grouping by its bounds changes nothing.
	q.groupBy = slices.DeleteFunc(q.groupBy, func(key term) bool {
		return len(key.Columns()) > 0 && !slices.ContainsFunc(key.Columns(), q.isRowColumn)
	})
	for _, key := range q.groupBy {
		q.grouped[key.CEL] = true
		a.checkGroupKey(q, key)
	}
	if groupsTable {
		a.groupByWindows(q)
	}
	shape = a.shape(q)
	a.settleBeamWindow(q, shape)
	return shape, a.Errors() == errorsBefore
}

// checkGroupKey refuses a key that cannot be computed before its row enters the window.
func (a *analyzer) checkGroupKey(q *query, key term) {
	switch columns := key.Columns(); {
	case slices.ContainsFunc(columns, isBound):
		a.Report(diag.Misplaced, key.at, "the bounds are known once the window closes; group by them and by the columns separately",
			"a key of GROUP BY cannot mix a window's bounds with columns")
	case q.window.Measure == plan.BySession && slices.ContainsFunc(columns, q.isLag):
		a.Report(diag.Misplaced, key.at, "compute it in a subquery", "a session cannot be grouped by previous(), which itself depends on the session")
	}
}

func (b *binder) items(list []syntax.Item) []item {
	var items []item
	unnamed := 0
	for _, listed := range list {
		if len(items) > MaxColumns {
			break
		}
		if star, ok := listed.Expr.(*syntax.Star); ok {
			items = append(items, b.star(star)...)
			continue
		}
		it := item{term: term{b.bind(listed.Expr), listed.Expr.Span()}, named: true}
		switch e := listed.Expr.(type) {
		case *syntax.Ident:
			it.name = b.declaredName(e.Text)
		case *syntax.Field:
			it.name = b.declaredName(e.Name.Text)
		}
		if listed.Alias != nil {
			it.name, it.aliased = listed.Alias.Text, true
		} else if it.name == "" {
			it.name, it.named = "x_col_"+strconv.Itoa(unnamed), false
			unnamed++
		}
		if it.Expr != nil {
			it.average = it.CEL
		}
		items = append(items, it)
		if it.aliased {
			b.query.aliases[strings.ToLower(it.name)] = append(b.aliased(it.name), it)
		}
	}
	if len(items) > MaxColumns {
		b.Report(diag.TooLarge, items[MaxColumns].at, "", "a select list has at most %d columns", MaxColumns)
		return nil
	}
	return items
}

func (b *binder) declaredName(name string) string {
	if found := b.source.matches(name); len(found) > 0 {
		return b.source.names[found[0]]
	}
	return name
}

func (b *binder) star(star *syntax.Star) []item {
	source := b.source
	if star.Stream != nil && !b.isSource(star.Stream.Text) {
		return b.fieldItems(star)
	}
	if star.Stream != nil {
		source = b.qualified(*star.Stream)
		if source == nil {
			return []item{{}}
		}
	}
	var items []item
	for i, column := range source.columns {
		items = append(items, item{term: term{lower.Column(column), star.At}, name: source.names[i], named: true})
	}
	return items
}

// keys binds the expressions by which a clause groups or sorts. With ordinals, 2 is the second select item.
func (b *binder) keys(list []syntax.Expr, ordinals bool) []term {
	if len(list) > MaxColumns {
		b.Report(diag.TooLarge, list[MaxColumns].Span(), "", "%s has at most %d keys", b.clause, MaxColumns)
		return nil
	}
	var keys []term
	for _, key := range list {
		var e *lower.Expr
		if literal, ok := key.(*syntax.Literal); ok && ordinals && literal.Kind == syntax.IntLit {
			e = b.charge(b.ordinal(literal), literal.At, b.size)
		} else {
			e = b.bind(key)
		}
		if e != nil && b.groupable(e.Type, key.Span(), b.clause) {
			keys = append(keys, term{lower.Typed(e, types.String), key.Span()})
		}
	}
	return keys
}

func (b *binder) ordinal(literal *syntax.Literal) *lower.Expr {
	n, err := strconv.Atoi(literal.Text)
	if err != nil || n < 1 || n > len(b.query.items) {
		b.Report(diag.UnknownColumn, literal.At, "a number here counts select items from 1",
			"%s %s is outside the select list, which has %s", b.clause, literal.Text, diag.Plural(len(b.query.items), "item"))
		return nil
	}
	return b.selected(b.query.items[n-1], literal.At)
}

func isBound(c types.Column) bool { return c.Name == plan.WindowStart || c.Name == plan.WindowEnd }

func (q *query) isAggregate(c types.Column) bool { return q.origins[c.Name] == useAggregates }
func (q *query) isLag(c types.Column) bool       { return q.origins[c.Name] == usePrevious }
func (q *query) isOver(c types.Column) bool      { return q.origins[c.Name] == useOver }

// compute returns the column of an aggregate or of previous(), given text that is equal for equal calls.
// If the column is new, add gets it first.
func (b *binder) compute(s *syntax.Call, origin ability, text string, column types.Column, add func(types.Column)) *lower.Expr {
	q := b.query
	if _, ok := q.made[text]; !ok {
		if len(q.made) == MaxColumns {
			b.size = MaxScriptSize + 1 // each further call would repeat the error
			b.Report(diag.TooLarge, s.At, "", "a query has at most %d different aggregates and uses of previous()", MaxColumns)
			return nil
		}
		column.Name = b.generate(column.Name)
		q.made[text], q.origins[column.Name] = column, origin
		add(column)
	}
	return lower.Column(q.made[text])
}

// isRowColumn reports whether a column varies among the rows of a window.
func (q *query) isRowColumn(c types.Column) bool {
	return !isBound(c) && !q.isAggregate(c) && !q.isOver(c)
}

// ungrouped returns a column that e reads outside its aggregates and group keys, if there is one.
func (q *query) ungrouped(e *lower.Expr) (column string, ok bool) {
	const key = "_key"
	for _, c := range e.Replace(func(part *lower.Expr) (string, bool) { return key, q.grouped[part.CEL] }).Columns() {
		if c.Name != key && q.isRowColumn(c) {
			return q.describe(c.Name), true
		}
	}
	return "", false
}

func hasTerm(terms []term, e *lower.Expr) bool {
	return slices.ContainsFunc(terms, func(t term) bool { return t.CEL == e.CEL })
}

// describe names a row's column as the script would.
func (q *query) describe(column string) string {
	if i := q.source.columns.Index(column); i >= 0 {
		return q.source.names[i]
	}
	if column == q.rowTime {
		return "rowtime()"
	}
	return "previous()"
}

// shape decides from the select list what the query emits, and checks that the other clauses agree.
func (a *analyzer) shape(q *query) plan.Shape {
	if q.table && (q.syntax.GroupBy != nil || q.calls != nil) {
		for _, t := range q.results() {
			a.requireGrouped(q, *t)
		}
		return plan.PerGroup
	}
	selectsAggregate := false
	for _, item := range q.items {
		if column, ok := q.ungrouped(item.Expr); ok {
			a.checkPerRow(q, item.at, column)
			return plan.PerRow
		}
		selectsAggregate = selectsAggregate || slices.ContainsFunc(item.Columns(), q.isAggregate)
	}
	if len(q.syntax.GroupBy) == 0 && !selectsAggregate && (q.overs == nil || q.calls == nil) {
		a.checkPerRow(q, q.items[0].at, "this")
		return plan.PerRow
	}
	for _, t := range q.afterSelect() {
		if column, ok := q.ungrouped(t.Expr); ok {
			a.Report(diag.Misplaced, t.at, fmt.Sprintf("aggregate it, as in max(%s); to filter rows, use WHERE", column),
				"%s is neither in GROUP BY nor inside an aggregate, so it has no one value for a group", column)
		}
	}
	return plan.PerGroup
}

func (a *analyzer) checkPerRow(q *query, at diag.Span, column string) {
	switch {
	case q.window.ExcludeNow:
		a.Report(diag.Misplaced, at, "the arriving row is not part of the result",
			"with EXCLUDE NOW only aggregates and group keys can be selected, and %s is neither", column)
	case len(q.groupBy) > 0 && q.window.Batch:
		a.Report(diag.RowPerArrival, at, fmt.Sprintf("for a row for each group, add %s to GROUP BY or aggregate it", column),
			"%s is not in GROUP BY, so every row of the batch is emitted, with its group's aggregates", column)
	case q.window.Batch && slices.ContainsFunc(q.items, func(it item) bool { return slices.ContainsFunc(it.Columns(), q.isAggregate) }):
		a.Report(diag.RowPerArrival, at, "for a row for each value, add GROUP BY "+column,
			"%s is outside any aggregate, so every row of the batch is emitted, with the aggregates of the whole batch", column)
	}
}

// afterSelect returns the terms of HAVING, ORDER BY, LIMIT BY and OVER.
func (q *query) afterSelect() []*term {
	var terms []*term
	if q.having != nil {
		terms = append(terms, q.having)
	}
	for i := range q.orderBy {
		terms = append(terms, &q.orderBy[i])
	}
	for i := range q.limitBy {
		terms = append(terms, &q.limitBy[i])
	}
	for _, o := range q.overs {
		terms = append(terms, o.terms()...)
	}
	return terms
}

// results returns every term that is computed after the window.
func (q *query) results() []*term {
	var terms []*term
	for i := range q.items {
		terms = append(terms, &q.items[i].term)
	}
	return append(terms, q.afterSelect()...)
}
