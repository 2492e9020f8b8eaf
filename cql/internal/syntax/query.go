package syntax

import (
	"slices"

	"github.com/beamcql/beamcql/internal/diag"
)

// queryForm says whether a query has its own FROM, or is a branch of a multi-insert.
type queryForm uint8

const (
	wholeQuery queryForm = iota
	branchQuery
)

// select := SELECT distinct item {, item} [FROM from clauses]
// branch := SELECT distinct item {, item} clauses
func (p *parser) selectQuery(form queryForm) *Select {
	first := p.tok
	p.want("SELECT")
	if p.at("TOP") && p.peek(1).kind == numberToken {
		p.lacks(p.tok.span, "TOP", "end the query with LIMIT n")
	}
	s := &Select{Distinct: p.distinct()}
	s.Items = recoveringList(p, p.itemList(form), p.item)
	if form == wholeQuery && !p.got("FROM") {
		s.Node = p.from(first)
		return s
	}
	if form == wholeQuery {
		s.From = p.fromClause()
	} else if p.at("FROM") {
		p.fail(p.tok.span, "it reads the source that the statement starts with", "a branch of a multi-insert has no FROM")
	}
	p.clauses(s, form)
	s.Node = p.from(first)
	return s
}

// distinct := [DISTINCT | ALL]
//
// A column may be named all.
func (p *parser) distinct() bool {
	if next := p.peek(1); p.at("ALL") && (next.isName() && precedences[next.key] == noPrec || next.key == "*" && p.peek(2).key == "FROM") {
		p.next()
		return false
	}
	return !p.reservedAsName() && p.got("DISTINCT")
}

func (p *parser) itemList(form queryForm) listForm {
	if form == branchQuery {
		return listForm{
			ends: func() bool { return p.atEnd() || p.atStatement() || p.atClause() || clauseWords[p.tok.key] },
			stray: func() {
				p.strayAfterItem(`",", a clause or ";"`, "WHERE", "GROUP", "HAVING", "ORDER", "LIMIT", "INSERT", "PARALLEL")
			},
		}
	}
	return listForm{
		ends:  func() bool { return p.at("FROM") || p.atEnd() || p.atAny(")", "UNION") },
		stray: func() { p.strayAfterItem(`"," or FROM`, "FROM") },
	}
}

// strayAfterItem rejects what follows a select item, where one of the keywords could have ended the list.
func (p *parser) strayAfterItem(what string, keywords ...string) {
	p.tried = append(p.tried, keywords...)
	hint := ""
	switch {
	case p.atBoundary() || p.atClause():
		hint = "a query names its stream right after its items: SELECT ... FROM stream"
	case p.guessed && p.tok.kind == symbolToken && !p.atAny(")", "]"):
		hint = p.missingComma(p.prev)
	case p.atOperand():
		hint = p.missingComma(p.tok)
	}
	p.expected(what, hint)
}

// item := * | name . * | expr [alias]
func (p *parser) item() Item {
	first := p.tok
	switch {
	case p.got("*"):
		return Item{Expr: &Star{Node: p.from(first)}}
	case first.isName() && p.peek(1).key == "." && p.peek(2).key == "*":
		p.seek(p.pos + 3)
		return Item{Expr: &Star{p.from(first), new(first.name())}}
	}
	x := p.expr()
	if next := p.peek(1).key; p.tok.isName() && (next == "," || next == "FROM") {
		return Item{x, new(p.next().name())} // even a clause word, as no clause is that short
	}
	return Item{x, p.alias()}
}

// alias := [AS] name
func (p *parser) alias() *Name {
	switch {
	case p.got("AS"):
		return new(p.name("an alias"))
	case p.tok.isName() && !clauseWords[p.tok.key] && !p.atStatement() && !p.atForeignJoin() && !p.atWindowClause():
		return new(p.guessName("an alias"))
	}
	return nil
}

// clause is a clause of a query or a window. Those of a query must stand in order of rank.
type clause struct {
	keyword, second string // second is empty for a clause of one word
	rank            int
}

func (c clause) String() string {
	if c.second == "" {
		return c.keyword
	}
	return c.keyword + " " + c.second
}

var queryClauses = []clause{
	{"WHERE", "", 1}, {"GROUP", "BY", 2}, {"HAVING", "", 2}, {"WINDOW", "", 3}, {"ORDER", "BY", 4}, {"LIMIT", "", 5}, {"FETCH", "", 5}, {"PARALLEL", "", 6},
}

// eachClause consumes the keywords of each clause that comes next, and calls body to parse the rest of it.
func (p *parser) eachClause(allowed []clause, body func(keyword token)) {
	var seen []clause
	for {
		first := p.tok
		i := slices.IndexFunc(allowed, func(c clause) bool { return p.got(c.keyword) })
		if i < 0 {
			return
		}
		c := allowed[i]
		if c.second != "" {
			p.want(c.second)
		}
		if slices.Contains(seen, c) {
			p.fail(p.from(first).At, "merge the two, or remove one", "%s appears twice", c)
		}
		if later := slices.IndexFunc(seen, func(s clause) bool { return s.rank > c.rank }); later >= 0 {
			p.fail(p.from(first).At, clauseOrder, "%s must come before %s", c, seen[later])
		}
		seen = append(seen, c)
		body(first)
	}
}

const clauseOrder = "the order is SELECT, FROM, JOIN, WHERE, GROUP BY, HAVING, ORDER BY, LIMIT, PARALLEL"

// clauses := [WHERE expr] [GROUP BY exprs] [HAVING expr] [WINDOW namedWindows] [ORDER BY orderKeys] [LIMIT count [BY exprs] | fetch] [parallel]
//
// HAVING may also stand before GROUP BY. The PARALLEL after a branch belongs to its multi-insert.
func (p *parser) clauses(s *Select, form queryForm) {
	allowed := queryClauses
	if form == branchQuery {
		allowed = allowed[:len(allowed)-1]
	}
	endsInList := false
	p.eachClause(allowed, func(keyword token) {
		endsInList = keyword.key == "GROUP" || keyword.key == "ORDER"
		switch keyword.key {
		case "WHERE":
			s.Where = p.expr()
		case "GROUP":
			s.GroupBy = commaList(p, func() Expr { p.rejectAbsentGroupKey(); return p.expr() })
		case "HAVING":
			s.Having = p.expr()
		case "WINDOW":
			s.Windows = commaList(p, p.namedWindow)
		case "ORDER":
			s.OrderBy = p.orderKeys()
		case "LIMIT":
			s.Limit = new(p.count("the limit", diag.BadLiteral))
			if p.at(",") {
				p.lacks(p.tok.span, "offset in LIMIT", offsetHint)
			}
			if p.got("BY") {
				s.LimitBy = commaList(p, p.expr)
			}
		case "FETCH":
			s.Limit = p.fetch(s)
		case "PARALLEL":
			s.Parallel = new(p.count("the parallelism", diag.BadLiteral))
		}
	})
	p.rejectForeignClause()
	if endsInList && p.atOperand() && !p.atStatement() && !p.at("UNION") {
		p.tried = append(p.tried, "INSERT", "PARALLEL") // these may follow a branch
		p.expected(`"," or a clause`, p.missingComma(p.tok))
	}
}

// fetch := FETCH (FIRST | NEXT) count (ROW | ROWS) ONLY
func (p *parser) fetch(s *Select) *Count {
	if s.Limit != nil {
		p.fail(p.prev.span, "", "a query has LIMIT or FETCH, and not both")
	}
	p.want("FIRST", "NEXT")
	limit := p.count("the limit", diag.BadLiteral)
	p.want("ROW", "ROWS")
	p.want("ONLY")
	return &limit
}

const exceptHint = "write a LEFT JOIN, and keep the rows whose right side IS NULL"

const offsetHint = "over tables, number the rows with ROW_NUMBER() in a subquery, and keep a range of the numbers"

// rejectForeignClause looks at what follows a query for clauses that are misplaced or that CQL lacks.
func (p *parser) rejectForeignClause() {
	switch at := p.tok.span; p.tok.key {
	case "QUALIFY":
		p.notYet(at, "QUALIFY", "compute the number in a subquery, and filter it with WHERE")
	case "OFFSET":
		p.notYet(at, "OFFSET", offsetHint)
	case "INTERSECT":
		p.notYet(at, "INTERSECT", "join the two streams on all their columns")
	case "EXCEPT":
		p.notYet(at, "EXCEPT", exceptHint)
	case "ON":
		if p.at("ON", "CONFLICT") {
			p.notYet(at.To(p.peek(1).span), "ON CONFLICT", "a row replaces the one that has its PRIMARY KEY")
		}
	case "JOIN", "INNER", "LEFT", "RIGHT", "FULL", "CROSS":
		p.fail(at, clauseOrder, "a join must come right after the sources of FROM")
	case "[":
		p.fail(at, sourceOrder, "a window must come right after its stream")
	}
}

// orderKeys := expr [ASC | DESC] [NULLS (FIRST | LAST)] {, ...}
func (p *parser) orderKeys() (keys []OrderKey) {
	for more := true; more; more = p.got(",") {
		key := OrderKey{Expr: p.expr()}
		key.Descending = !p.got("ASC") && p.got("DESC")
		if nulls := p.tok; p.got("NULLS") && (p.want("FIRST", "LAST") == "FIRST") == key.Descending {
			if _, ordinal := key.Expr.(*Literal); ordinal {
				p.notYet(p.from(nulls).At, "NULLS "+p.prev.key+" after the number of a select item", "write the item's name")
			}
			keys = append(keys, OrderKey{&IsNull{Node{key.Expr.Span()}, key.Expr, false}, key.Descending})
		}
		keys = append(keys, key)
	}
	return keys
}
