package syntax

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// precedence orders operators from the loosest to the tightest.
type precedence uint8

const (
	noPrec precedence = iota
	orPrec
	andPrec
	notPrec
	predicatePrec
	comparePrec
	bitPrec
	addPrec
	multiplyPrec
	unaryPrec
	postfixPrec
)

// precedences has every token that can follow an operand and extend it. NOT does so only before a predicate.
var precedences = map[string]precedence{
	"OR":  orPrec,
	"AND": andPrec,
	"NOT": predicatePrec, "IS": predicatePrec, "IN": predicatePrec, "BETWEEN": predicatePrec,
	"LIKE": predicatePrec, "RLIKE": predicatePrec, "REGEXP": predicatePrec,
	"=": comparePrec, "==": comparePrec, "<>": comparePrec, "!=": comparePrec, "<=>": comparePrec,
	"<": comparePrec, "<=": comparePrec, ">": comparePrec, ">=": comparePrec,
	"&": bitPrec, "|": bitPrec, "^": bitPrec,
	"+": addPrec, "-": addPrec, "||": addPrec,
	"*": multiplyPrec, "/": multiplyPrec, "%": multiplyPrec, "DIV": multiplyPrec,
	".": postfixPrec, "[": postfixPrec,
}

var (
	synonyms      = map[string]string{"==": "=", "!=": "<>", "!": "NOT"}
	operatorWords = []string{"AND", "OR", "NOT", "BETWEEN", "LIKE", "RLIKE", "REGEXP"}
)

func (p *parser) expr() Expr { return p.exprAbove(noPrec) }

// exprsInParens := ( expr {, expr} )
func (p *parser) exprsInParens() []Expr {
	opened := p.open("(")
	list := commaList(p, p.expr)
	p.close(opened, ",")
	return list
}

// exprAbove parses an expression whose operators bind tighter than floor. All associate to the left.
//
//	expr := operand {operator expr | predicate | selector}
func (p *parser) exprAbove(floor precedence) Expr {
	first, siblings := p.tok, p.height
	p.height = 0
	x := p.operand()
	for prec := precedences[p.tok.key]; prec > floor; prec = precedences[p.tok.key] {
		switch prec {
		case postfixPrec:
			x = p.selector(first, x)
		case predicatePrec:
			x = p.predicate(first, x)
		default:
			op := p.next()
			y := p.exprAbove(prec)
			x = &Binary{p.from(first), cmp.Or(synonyms[op.key], op.key), op.span, x, y}
		}
		p.grow()
	}
	if p.at("ILIKE") && p.peek(1).kind == stringToken {
		p.lacks(p.tok.span, "ILIKE", "write lower(x) LIKE 'pattern in lower case'")
	}
	if floor == noPrec {
		p.tried = append(p.tried, operatorWords...)
	}
	p.height = max(p.height, siblings)
	return x
}

// grow counts a node built on top of the parts parsed so far.
func (p *parser) grow() {
	if p.height++; p.height > MaxDepth {
		p.tooLarge(p.prev.span, "group its terms in parentheses, or write a chain of ORs as IN (...)", "the expression is more than %d operators deep", MaxDepth)
	}
}

// selector := . word | '[' expr ']'
func (p *parser) selector(first token, of Expr) Expr {
	if p.got(".") {
		if p.at("*") {
			p.expected("a column or field name", "stream.* can only be a whole select item")
		}
		if !p.tok.isWord() || p.atClause() && p.tok.span.Start > p.prev.span.End {
			p.expected("a column or field name", "")
		}
		name := p.next().name()
		return &Field{p.from(first), of, name}
	}
	opened := p.open("[")
	if next := p.peek(1); p.atAny("ROWS", "RANGE", "SESSION") && (next.kind == numberToken || next.isName() && precedences[next.key] == noPrec) {
		p.fail(p.tokens[opened].span, sourceOrder, "a window must come right after its stream")
	}
	key := p.expr()
	p.close(opened)
	return &Index{p.from(first), of, key}
}

// predicate := IS [NOT] NULL | [NOT] ((LIKE | RLIKE | REGEXP) expr | BETWEEN expr AND expr | IN ( exprs ))
func (p *parser) predicate(first token, x Expr) Expr {
	if p.got("IS") {
		return p.isNull(first, x)
	}
	if p.at("NOT", "NULL") {
		p.expected("IS", "write IS NOT NULL")
	}
	not := p.got("NOT")
	switch op := p.want("LIKE", "RLIKE", "REGEXP", "BETWEEN", "IN"); op {
	case "IN":
		list := p.exprsInParens()
		return &In{p.from(first), x, list, not}
	case "BETWEEN":
		low := p.exprAbove(predicatePrec)
		p.want("AND")
		high := p.exprAbove(predicatePrec)
		return &Between{p.from(first), x, low, high, not}
	default:
		pattern := p.exprAbove(predicatePrec)
		if p.at("ESCAPE") && p.peek(1).kind == stringToken {
			p.lacks(p.tok.span, "LIKE ... ESCAPE", `the escape character is always a backslash, as in '100\%'`)
		}
		return &Like{p.from(first), x, pattern, not, op != "LIKE"}
	}
}

// isNull parses what follows IS.
func (p *parser) isNull(first token, x Expr) Expr {
	is := p.prev
	not := p.got("NOT")
	form, same, opposite := "IS ", "write x <=> %s", "write NOT (x <=> %s)"
	if not {
		form, same, opposite = "IS NOT ", opposite, same
	}
	switch word := p.tok.key; {
	case p.got("DISTINCT", "FROM"):
		p.lacks(p.from(is).At, form+"DISTINCT FROM", fmt.Sprintf(opposite, "y"))
	case p.atAny("TRUE", "FALSE"):
		p.lacks(is.span.To(p.tok.span), form+word, fmt.Sprintf(same, word))
	case p.at("UNKNOWN"):
		p.lacks(is.span.To(p.tok.span), form+word, "write "+form+"NULL")
	case !p.got("NULL"):
		p.expected("NULL", "IS only tests for NULL; compare with = or <>")
	}
	return &IsNull{p.from(first), x, not}
}

// operand := ( expr ) | unary | primary
func (p *parser) operand() Expr {
	var x Expr
	switch {
	case p.at("("):
		opened := p.open("(")
		x = p.expr()
		p.close(opened)
		return x
	case p.atAny("+", "-", "~", "!", "NOT") && !p.reservedAsName():
		x = p.unary()
	default:
		x = p.primary()
	}
	p.grow()
	return x
}

// unary := (+ | - | ~ | ! | NOT) expr
//
// A minus sign joins its number, or the least LONG could not be written.
func (p *parser) unary() Expr {
	first := p.next()
	if first.key == "-" && p.atNumber() {
		number := p.number()
		number.Node, number.Text = p.from(first), "-"+number.Text
		return number
	}
	op, prec := cmp.Or(synonyms[first.key], first.key), unaryPrec
	if op == "NOT" {
		prec = notPrec
	}
	p.enter()
	x := p.exprAbove(prec)
	p.leave()
	return &Unary{p.from(first), op, x}
}

var typedLiterals = map[string]LiteralKind{"DATE": DateLit, "TIME": TimeLit, "TIMESTAMP": TimestampLit}

// primary := number | string | NULL | TRUE | FALSE | (DATE | TIME | TIMESTAMP | X) string | interval | :name
//
//	| constructor | case | cast | call | name
func (p *parser) primary() Expr {
	first, next := p.tok, p.peek(1)
	kind, typed := typedLiterals[first.key]
	switch {
	case p.atNumber():
		return p.number()
	case first.kind == stringToken:
		return &Literal{Node{first.span}, StringLit, first.text, p.lexer.src[p.next().span.Start] == '"'}
	case p.at("NULL"):
		return &Literal{Node: Node{p.next().span}, Kind: NullLit}
	case p.atAny("TRUE", "FALSE"):
		return &Literal{Node: Node{p.next().span}, Kind: BoolLit, Text: strings.ToLower(first.key)}
	case typed && next.kind == stringToken:
		p.seek(p.pos + 2)
		return &Literal{Node: p.from(first), Kind: kind, Text: next.text}
	case first.key == "X" && next.kind == stringToken && next.span.Start == first.span.End:
		p.seek(p.pos + 2)
		return &Literal{Node: p.from(first), Kind: BytesLit, Text: next.text}
	case p.at("ARRAY", "[") || p.at("MAP", "[") || p.at("ROW", "("):
		return p.constructor()
	case first.key == ":" && next.isName() && next.span.Start == first.span.End:
		p.seek(p.pos + 2)
		return &Parameter{p.from(first), next.name().Text}
	case p.atInterval():
		return p.interval()
	case p.at("CASE") && !p.reservedAsName():
		return p.caseExpr()
	case p.at("CAST", "("):
		return p.cast()
	case p.at("SELECT") && p.prev.key == "(" && !p.reservedAsName():
		p.lacks(first.span, "subquery in an expression",
			"a subquery can only stand in FROM: join it for IN or EXISTS, or compare a row with an aggregate as in HAVING x > avg(x)")
	case !first.isName() || p.atClause() || p.atBoundary():
		p.expected("an expression", "")
	case next.key == "(":
		return p.call()
	}
	return &Ident{p.next().name()}
}

// atNumber reports whether a number stands here. In 1d.x it is a name.
func (p *parser) atNumber() bool {
	return p.tok.kind == numberToken && (!p.tok.isName() || p.peek(1).key != ".")
}

func (p *parser) number() *Literal {
	t := p.next()
	return &Literal{Node: Node{t.span}, Kind: t.literal, Text: strings.TrimRight(t.text, "LFDBlfdb")}
}

var intervalUnits = []string{"YEAR", "QUARTER", "MONTH", "WEEK", "DAY", "HOUR", "MINUTE", "SECOND", "MILLISECOND"}

func isIntervalUnit(t token) bool {
	return slices.Contains(intervalUnits, strings.TrimSuffix(t.key, "S"))
}

// atInterval tells an interval from a column named interval, as in interval - 1.
func (p *parser) atInterval() bool {
	if p.at("INTERVAL", "-") {
		return p.peek(2).kind == numberToken && isIntervalUnit(p.peek(3))
	}
	return p.at("INTERVAL") && (p.peek(1).kind == stringToken || p.peek(1).kind == numberToken)
}

// interval := INTERVAL (string | [-] number) unit
func (p *parser) interval() *Interval {
	first := p.next()
	start, sign := p.tok, ""
	if p.got("-") {
		sign = "-"
	}
	text := sign + p.next().text
	amount := Name{p.from(start), text}
	if !isIntervalUnit(p.tok) {
		for _, unit := range intervalUnits {
			p.tried = append(p.tried, unit, unit+"S")
		}
		p.expected("a unit of time", "the unit follows the amount, as in INTERVAL '5' SECOND")
	}
	unit := strings.TrimSuffix(p.next().key, "S")
	if p.at("TO") && isIntervalUnit(p.peek(1)) {
		p.lacks(p.prev.span.To(p.peek(1).span), "interval of several units", "add one interval for each, as in t + INTERVAL '1' DAY + INTERVAL '2' HOUR")
	}
	return &Interval{p.from(first), amount, unit}
}

// case := CASE [expr] WHEN expr THEN expr {WHEN expr THEN expr} [ELSE expr] END
func (p *parser) caseExpr() *Case {
	first, c := p.next(), &Case{}
	p.enter()
	if !p.got("WHEN") {
		if hint := p.misspelling(p.tok); hint != "" && p.peek(1).isName() && precedences[p.peek(1).key] == noPrec {
			p.expected("WHEN", hint)
		}
		c.Operand = p.expr()
		p.want("WHEN")
	}
	for more := true; more; more = p.got("WHEN") {
		condition := p.expr()
		p.want("THEN")
		c.Whens = append(c.Whens, When{condition, p.expr()})
	}
	what := "WHEN, ELSE or END"
	if p.got("ELSE") {
		c.Else, what = p.expr(), "END"
	}
	if !p.got("END") {
		p.expected(what, "the CASE at "+p.r.Position(first.span)+" needs an END")
	}
	p.leave()
	c.Node = p.from(first)
	return c
}
