package reference

import (
	"fmt"
	"strings"
	"time"
)

// expr is an expression as CQL and as the function that it means.
type expr struct {
	cql  string
	kind kind
	eval func(scope) value
	// clock marks a column that holds a time and is never NULL.
	clock bool
	// few marks an expression with few values, which makes a good key.
	few bool
}

// scope is what an expression can see.
type scope struct {
	row
	index      int     // of the row in its stream
	history    []row   // the row's partition of the window when it entered, ending with the row itself
	group      []scope // what the aggregates cover
	start, end int64
}

func evalAll(list []expr, s scope) []value {
	return each(list, func(e expr) value { return e.eval(s) })
}

// holds reports whether a condition is true or absent.
func (e *expr) holds(s scope) bool { return e == nil || e.eval(s) == true }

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

// query describes one SELECT. Its items are named c0, c1 and so on, after a prefix.
type query struct {
	from, prefix          string
	filter, where, having *expr
	window
	items, groupBy []expr
	perRow         bool // shape B or D
	distinct       bool
	orderBy        []sortKey
	limit          int
	limitBy        []expr
}

func (q *query) alias(item int) string { return fmt.Sprint(q.prefix, item) }

func (q *query) String() string {
	var b strings.Builder
	condition := func(format string, e *expr) {
		if e != nil {
			fmt.Fprintf(&b, format, e.cql)
		}
	}
	b.WriteString("SELECT ")
	if q.distinct {
		b.WriteString("DISTINCT ")
	}
	var items []string
	for i, item := range q.items {
		items = append(items, item.cql+" AS "+q.alias(i))
	}
	b.WriteString(strings.Join(items, ", ") + "\n  FROM " + q.from)
	condition("(%s)", q.filter)
	b.WriteString(q.window.String())
	condition(" WHERE %s", q.where)
	b.WriteString(clause(" GROUP BY ", q.groupBy))
	condition(" HAVING %s", q.having)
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
