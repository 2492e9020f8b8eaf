package reference

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

// expr is an expression as CQL and as the function that it means.
type expr struct {
	cql  string
	kind kind
	eval func(scope) value
	// clock is set for a column that holds a time and is never NULL.
	clock bool
	// few is set for an expression with few values, which makes a good key.
	few bool
}

// scope is what an expression can see.
type scope struct {
	row
	index      int     // of the row in its stream
	history    []row   // the row's partition of the window when it entered, ending with the row itself
	group      []scope // what the aggregates cover
	start, end int64
	halves     [2]*scope // of a pair; a padded row lacks one
	unmatched  bool      // by a lookup that does not pad
}

func evalAll(list []expr, s scope) []value {
	return each(list, func(e expr) value { return e.eval(s) })
}

// holds reports whether a condition is true or absent.
func (e *expr) holds(s scope) bool { return e == nil || e.eval(s) == true }

// in formats a condition, unless it is absent.
func (e *expr) in(format string) string {
	if e == nil {
		return ""
	}
	return fmt.Sprintf(format, e.cql)
}

type windowKind int

const (
	noWindow windowKind = iota
	unboundedSlide
	unboundedBatch
	rowsSlide
	rowsBatch
	timeSlide
	timeBatch
	hop
	session
	triggerSlide
	triggerBatch
	today
	rowsSort
	timeSort
	windowKinds
)

type window struct {
	kind        windowKind
	size, every int64
	by          expr // of TRIGGER BY, TODAY or SORT BY
	partitionBy []expr
	excludeNow  bool
}

func (w window) String() string {
	if w.kind == noWindow {
		return ""
	}
	head, tail, _ := strings.Cut(strings.NewReplacer(
		"$n", fmt.Sprint(w.size), "$t", duration(w.size), "$p", duration(w.every), "$e", w.by.cql,
	).Replace([...]string{
		unboundedSlide: "RANGE UNBOUNDED", unboundedBatch: "RANGE UNBOUNDED BATCH",
		rowsSlide: "ROWS $n SLIDE", rowsBatch: "ROWS $n BATCH",
		timeSlide: "RANGE $t SLIDE", timeBatch: "RANGE $t BATCH", hop: "RANGE $t BATCH EVERY $p", session: "SESSION $t",
		triggerSlide: "RANGE $t SLIDE| TRIGGER BY $e", triggerBatch: "RANGE $t BATCH| TRIGGER BY $e", today: "RANGE TODAY $e",
		rowsSort: "ROWS $n SLIDE| SORT BY $e", timeSort: "RANGE $t SLIDE| SORT BY $e",
	}[w.kind]), "|")
	if w.excludeNow {
		tail += " EXCLUDE NOW"
	}
	return "[" + head + clause(" PARTITION BY ", w.partitionBy) + tail + "]"
}

func duration(ms int64) string {
	if ms%hour == 0 {
		return fmt.Sprint(ms/hour, " HOURS")
	}
	return fmt.Sprint(ms, " MILLISECONDS")
}

type sortKey struct {
	expr
	descending bool
}

// stream is an input, a lookup table or what some queries fill.
type stream struct {
	name    string
	columns []expr
	queries []*query
	rows    []row
}

type joinKind int

const (
	crossJoin joinKind = iota
	commaJoin
	innerJoin
	leftJoin
	rightJoin
	fullJoin
)

func (k joinKind) String() string {
	return [...]string{" CROSS JOIN ", ", ", " JOIN ", " LEFT JOIN ", " RIGHT JOIN ", " FULL JOIN "}[k]
}

// source is a stream in FROM. Its filter, window and keys are written over the stream's own columns.
type source struct {
	from   *stream
	alias  string
	filter *expr
	window
	unidirection bool
	join         joinKind // with the sources before it
	on           *expr
	keys         []expr // its operands of the equalities in ON, or its key in COMBINE
}

func (s *source) String() string {
	cql := s.from.name + s.filter.in("(%s)") + s.window.String() + " " + s.alias
	if s.unidirection {
		cql += " UNIDIRECTION"
	}
	return cql + s.on.in(" ON %s")
}

// lookup is a DATASOURCE in FROM. It returns the rows of the table whose keys equal the arguments.
type lookup struct {
	table           *stream
	alias           string
	join            joinKind // a comma or LEFT JOIN
	keys, arguments []expr
}

func (l lookup) String() string {
	var query []string
	for i, key := range l.keys {
		query = append(query, fmt.Sprintf("%q, %s", key.cql, l.arguments[i].cql))
	}
	return fmt.Sprintf("%sDATASOURCE %s[SCHEMA (%s), QUERY (%s)] %s", l.join, l.table.name, inputColumns, strings.Join(query, ", "), l.alias)
}

// query describes one SELECT. Its items are named c0, c1 and so on, after a prefix.
type query struct {
	insert         int // its position in the script
	prefix         string
	sources        []*source
	lookups        []lookup
	combine        bool
	passes         bool // it has no window or aggregate, so for a join its rows are those of its source
	where, having  *expr
	items, groupBy []expr
	// A query of a union has NULLs for the other queries' items, before and after its own.
	before, after []expr
	perRow        bool // it emits a row for each input row, and not for each group
	distinct      bool
	orderBy       []sortKey
	limit         int
	limitBy       []expr
}

func (q *query) alias(item int) string { return fmt.Sprint(q.prefix, item) }

func (q *query) plain() bool { return len(q.sources)+len(q.lookups) == 1 }

func (q *query) joins() bool { return len(q.sources) > 1 && !q.combine }

func (q *query) from() string {
	cql := q.sources[0].String()
	for _, s := range q.sources[1:] {
		cql += s.join.String() + s.String()
	}
	for _, l := range q.lookups {
		cql += l.String()
	}
	if q.combine {
		cql += clause(" COMBINE (", each(q.sources, func(s *source) expr { return expr{cql: s.alias + "." + s.keys[0].cql} })) + ")"
	}
	return cql
}

func (q *query) String() string { return q.around("\n  FROM " + q.from()) }

// around returns the query with some text in the place of FROM.
func (q *query) around(from string) string {
	var b strings.Builder
	b.WriteString("SELECT ")
	if q.distinct {
		b.WriteString("DISTINCT ")
	}
	items := slices.Clone(q.items)
	for i := range items {
		items[i].cql += " AS " + q.alias(i)
	}
	b.WriteString(clause("", slices.Concat(q.before, items, q.after)) + from + q.where.in(" WHERE %s"))
	b.WriteString(clause(" GROUP BY ", q.groupBy))
	b.WriteString(q.having.in(" HAVING %s"))
	b.WriteString(clause(" ORDER BY ", each(q.orderBy, func(k sortKey) expr {
		if k.descending {
			k.cql += " DESC"
		}
		return k.expr
	})))
	if q.limit > 0 {
		fmt.Fprint(&b, " LIMIT ", q.limit, clause(" BY ", q.limitBy))
	}
	return b.String()
}

func clause(keyword string, list []expr) string {
	if len(list) == 0 {
		return ""
	}
	return keyword + strings.Join(each(list, func(e expr) string { return e.cql }), ", ")
}

type settings struct {
	zone            *time.Location
	onUpdate, flush bool
}

func (s settings) statements() string {
	emit := "arrival"
	if s.onUpdate {
		emit = "update"
	}
	return fmt.Sprintf("SET 'timezone' = '%s'; SET 'emit.on' = '%s'; SET 'end.flush' = '%t';\n", s.zone, emit, s.flush)
}
