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
	allowed := queryClauses
	if form == branchQuery {
		allowed = allowed[:len(allowed)-1] // its PARALLEL belongs to the multi-insert
	}
	p.clauses(s, allowed)
	s.Node = p.from(first)
	return s
}

// distinct := [DISTINCT | ALL]
//
// A column may be named all. Before a sign, only the analyzer can tell which it is: see Binary.AfterAll.
func (p *parser) distinct() bool {
	if !p.at("ALL") {
		return !p.reservedAsName() && p.got("DISTINCT")
	}
	switch next := p.peek(1); {
	case next.key == "+" || next.key == "-":
		p.quantifier = p.tok.span
	case next.key == "*" && (p.peek(2).key == "FROM" || p.peek(2).key == ","),
		next.key == "NOT" && precedences[p.peek(2).key] != predicatePrec,
		next.isName() && precedences[next.key] == noPrec,
		next.kind == numberToken, next.kind == stringToken, startsValue[next.key]:
		p.next()
	}
	return false
}

// startsValue has the reserved words and symbols that can start an expression, and cannot follow one.
var startsValue = setOf("( ~ : NULL TRUE FALSE CASE CAST")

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
		ends: func() bool {
			return p.at("FROM") || p.atEnd() || p.atAny(")", "UNION", "INTERSECT", "EXCEPT") || p.atClosingClause()
		},
		stray: func() { p.strayAfterItem(`"," or FROM`, "FROM") },
	}
}

// atClosingClause reports whether ORDER BY or LIMIT starts here.
func (p *parser) atClosingClause() bool { return p.atAny("ORDER", "LIMIT") && p.atClause() }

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

var (
	closingClauses = []clause{{"ORDER", "BY", 5}, {"LIMIT", "", 6}, {"OFFSET", "", 6}, {"FETCH", "", 6}}
	queryClauses   = slices.Concat(
		[]clause{{"WHERE", "", 1}, {"GROUP", "BY", 2}, {"HAVING", "", 2}, {"WINDOW", "", 3}, {"QUALIFY", "", 4}},
		closingClauses, []clause{{"PARALLEL", "", 7}})
)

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

// clauses := [WHERE expr] [GROUP BY groupKeys] [HAVING expr] [WINDOW namedWindows] [QUALIFY expr] [ORDER BY orderKeys]
//
//	[LIMIT count [BY exprs] | fetch] [OFFSET count [ROW | ROWS]] [parallel]
//
// HAVING may also stand before GROUP BY, and OFFSET before LIMIT or FETCH.
func (p *parser) clauses(s *Select, allowed []clause) {
	endsInList := false
	p.eachClause(allowed, func(keyword token) {
		endsInList = keyword.key == "GROUP" || keyword.key == "ORDER"
		switch keyword.key {
		case "WHERE":
			s.Where = p.expr()
		case "GROUP":
			s.GroupBy = commaList(p, p.groupKey)
		case "HAVING":
			s.Having = p.expr()
		case "WINDOW":
			s.Windows = commaList(p, p.namedWindow)
		case "QUALIFY":
			s.Qualify = p.expr()
		case "ORDER":
			s.OrderBy = p.orderKeys()
		case "LIMIT":
			p.rejectSecondLimit(s)
			s.Limit = new(p.count("the limit", diag.BadLiteral))
			if p.at(",") {
				p.lacks(p.tok.span, "offset in LIMIT", "write LIMIT n OFFSET m")
			}
			if p.got("BY") {
				s.LimitBy = commaList(p, p.expr)
			}
		case "OFFSET":
			s.Offset = new(p.count("the offset", diag.BadLiteral))
			if p.atAny("ROW", "ROWS") {
				p.next()
			}
		case "FETCH":
			p.rejectSecondLimit(s)
			s.Limit = p.fetch()
		case "PARALLEL":
			s.Parallel = new(p.count("the parallelism", diag.BadLiteral))
		}
	})
	p.rejectForeignClause()
	if endsInList && p.atOperand() && !p.atStatement() && !p.atAny("UNION", "INTERSECT", "EXCEPT") {
		p.tried = append(p.tried, "INSERT", "PARALLEL") // these may follow a branch
		p.expected(`"," or a clause`, p.missingComma(p.tok))
	}
}

func (p *parser) rejectSecondLimit(s *Select) {
	if s.Limit != nil {
		p.fail(p.prev.span, "", "a query has LIMIT or FETCH, and not both")
	}
}

// fetch := FETCH (FIRST | NEXT) [count] (ROW | ROWS) ONLY
func (p *parser) fetch() *Count {
	p.want("FIRST", "NEXT")
	limit := Count{Node{p.tok.span}, 1}
	if !p.atAny("ROW", "ROWS") {
		limit = p.count("the limit", diag.BadLiteral)
	}
	p.want("ROW", "ROWS")
	p.want("ONLY")
	return &limit
}

// groupKey := GROUPING SETS ( groupKey {, groupKey} ) | (ROLLUP | CUBE) ( keyList {, keyList} ) | keyList
func (p *parser) groupKey() Expr {
	first := p.tok
	switch {
	case p.got("GROUPING", "SETS"):
		return p.grouping(first, GroupingSets, p.groupKey)
	case p.at("ROLLUP", "("):
		return p.grouping(p.next(), Rollup, p.keyList)
	case p.at("CUBE", "("):
		return p.grouping(p.next(), Cube, p.keyList)
	}
	return p.keyList()
}

// keyList := ( ) | ( expr , exprs ) | expr
func (p *parser) keyList() Expr {
	first := p.tok
	switch {
	case p.at("(", ")"):
		p.seek(p.pos + 2)
		return &Grouping{Node: p.from(first), Kind: KeyList}
	case p.at("(") && !p.atSubquery(0):
		list := p.parenthesisAt(0)
		if list.hasComma && precedences[p.peek(list.end).key] == noPrec { // and not (a, b) = (c, d)
			return p.grouping(first, KeyList, p.expr)
		}
	}
	return p.expr()
}

func (p *parser) grouping(first token, kind GroupingKind, element func() Expr) *Grouping {
	opened := p.open("(")
	elements := commaList(p, element)
	p.close(opened, ",")
	return &Grouping{p.from(first), kind, elements}
}

// rejectForeignClause looks at what follows a query for clauses that are misplaced or that CQL lacks.
func (p *parser) rejectForeignClause() {
	switch at := p.tok.span; p.tok.key {
	case "ON":
		if p.at("ON", "CONFLICT") {
			p.notYet(at.To(p.peek(1).span), "ON CONFLICT", "a row replaces the one that has its PRIMARY KEY")
		}
	case "JOIN", "INNER", "LEFT", "RIGHT", "FULL", "CROSS", "NATURAL":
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
