package syntax

import "strings"

// This file recognises Flink SQL's forms, so that they are reported as not supported and not as mistakes.

const (
	tableHint  = "declare it with CREATE INPUT STREAM or CREATE OUTPUT STREAM"
	viewHint   = "INSERT INTO name SELECT ... gives a query a name that later statements can read"
	windowHint = "give the stream a window, as in FROM s[RANGE 1 HOUR BATCH]"
)

// flinkStatements has the first words of each statement, and what to write instead.
var flinkStatements = []struct{ form, hint string }{
	{"CREATE TABLE", tableHint},
	{"CREATE TEMPORARY TABLE", tableHint},
	{"CREATE VIEW", viewHint},
	{"CREATE TEMPORARY VIEW", viewHint},
	{"CREATE TEMPORARY FUNCTION", "write CREATE FUNCTION"},
	{"CREATE DATABASE", ""},
	{"CREATE CATALOG", ""},
	{"DROP TABLE", ""},
	{"DROP TEMPORARY TABLE", ""},
	{"DROP VIEW", ""},
	{"DROP TEMPORARY VIEW", ""},
	{"DROP DATABASE", ""},
	{"DROP CATALOG", ""},
	{"SHOW TABLES", "write SHOW STREAMS"},
	{"SHOW VIEWS", "write SHOW STREAMS"},
	{"SHOW DATABASES", ""},
	{"SHOW CATALOGS", ""},
	{"INSERT OVERWRITE", "write INSERT INTO"},
	{"USE", ""},
}

func (p *parser) rejectFlinkStatement() {
	for _, s := range flinkStatements {
		if !strings.HasPrefix(s.form, p.tok.key) {
			continue
		}
		if words := strings.Fields(s.form); p.at(words...) {
			p.notYet(p.tok.span.To(p.peek(len(words)-1).span), s.form, s.hint)
		}
	}
	switch next := p.peek(1); {
	case p.at("EXPLAIN") && explainable[next.key]:
		p.notYet(p.tok.span.To(next.span), "EXPLAIN of one statement", "end the script with EXPLAIN APPLICATION name")
	case p.atAny("BEGIN", "EXECUTE") && next.key == "STATEMENT":
		p.notYet(p.tok.span.To(next.span), "a statement set", "leave out BEGIN and END; a script's INSERTs already run together")
	}
	p.rejectFlinkQuery()
}

var explainable = setOf("SELECT INSERT WITH PLAN STATEMENT")

// rejectFlinkQuery looks at the start of a query.
func (p *parser) rejectFlinkQuery() {
	switch {
	case p.at("WITH"):
		p.notYet(p.tok.span, "WITH", viewHint)
	case p.at("VALUES"):
		p.notYet(p.tok.span, "VALUES", "read the rows from a file")
	}
}

// rejectFlinkClause looks at what follows a query.
func (p *parser) rejectFlinkClause() {
	switch {
	case p.at("UNION"):
		p.notYet(p.tok.span, "UNION", "several INSERTs into one stream make a union that keeps duplicates")
	case p.at("FOR", "SYSTEM_TIME"):
		p.notYet(p.tok.span.To(p.peek(1).span), "FOR SYSTEM_TIME AS OF", "look rows up with CREATE DATASOURCE and LEFT JOIN DATASOURCE")
	}
}

// rejectFlinkSource looks at the start of a source. A stream named table may still have a filter.
func (p *parser) rejectFlinkSource() {
	switch {
	case p.at("TABLE", "(") && p.peek(3).key == "(" && (p.peek(4).key == "TABLE" || p.peek(4).key == "DATA"):
		p.notYet(p.tok.span, "TABLE(...)", windowHint)
	case windowFunctions[p.tok.key] && p.peek(1).key == "(" && p.peek(2).key == "TABLE" && p.peek(3).isName():
		p.notYet(p.tok.span, p.tok.key+"(...)", windowHint)
	case p.at("LATERAL", "(", "SELECT"):
		p.notYet(p.tok.span, "LATERAL with a subquery", "")
	case p.atLateral():
		p.fail(p.tok.span, "write FROM s, LATERAL TABLE(f(x)) or FROM s, UNNEST(a)", "%s must follow the stream whose rows it expands", p.tok.key)
	}
}

var windowFunctions = setOf("TUMBLE HOP CUMULATE SESSION")

// rejectFlinkGroupKey looks at the start of an expression of GROUP BY.
func (p *parser) rejectFlinkGroupKey() {
	if windowFunctions[p.tok.key] && p.peek(1).key == "(" {
		p.notYet(p.tok.span, "GROUP BY "+p.tok.key+"(...)", windowHint)
	}
}

// rejectFlinkColumn looks at the start of a column's definition.
func (p *parser) rejectFlinkColumn() {
	switch both := p.tok.span.To(p.peek(1).span); {
	case p.at("WATERMARK", "FOR"):
		p.notYet(both, "WATERMARK", "set the source's properties event.time and event.delay")
	case p.at("PRIMARY", "KEY"):
		p.notYet(both, "PRIMARY KEY", "")
	case p.tok.isName() && p.peek(1).key == "AS":
		p.notYet(both, "a computed column", "compute it in a SELECT")
	}
}

// rejectOver looks at what follows a call, where over may also be an alias.
func (p *parser) rejectOver() {
	if next := p.peek(1); p.at("OVER") && (next.key == "(" || next.isName() && !clauseWords[next.key]) {
		p.notYet(p.tok.span, "OVER", "aggregate over a sliding window, as in FROM s[ROWS 10 SLIDE], or use previous(n, x)")
	}
}

// skipStatementSet moves to the end of the statement set that starts here, if one does: its END is no statement.
func (p *parser) skipStatementSet() bool {
	if !p.at("BEGIN", "STATEMENT") && !p.at("EXECUTE", "STATEMENT") {
		return false
	}
	for p.tok.kind != eofToken && !p.got(";", "END") {
		p.next()
	}
	return true
}
