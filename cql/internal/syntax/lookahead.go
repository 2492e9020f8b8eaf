package syntax

// This file tells apart the forms that start with a parenthesis, by looking at what it holds and at what follows it.

// parenthesis describes the tokens from an opening parenthesis to its match.
type parenthesis struct {
	end int // how many tokens ahead the one after the match is

	// Whether these occur directly inside it, and not in a further bracket.
	hasComma, hasFrom bool
	hasJoin           bool // at any depth
}

// parenthesisAt describes the parenthesis that opens n tokens ahead. If it is never closed, it ends with the statement.
func (p *parser) parenthesisAt(n int) (found parenthesis) {
	depth := 0
	for ; p.peek(n).kind != eofToken && p.peek(n).key != ";" && depth <= MaxNesting; n++ {
		switch p.peek(n).key {
		case "(", "[":
			depth++
		case ")", "]":
			depth--
		case ",":
			found.hasComma = found.hasComma || depth == 1
		case "FROM":
			found.hasFrom = found.hasFrom || depth == 1
		case "JOIN":
			found.hasJoin = true
		}
		if depth == 0 {
			n++
			break
		}
	}
	found.end = n
	return found
}

// afterQuery has the tokens that can follow a query in parentheses, inside a larger query.
var afterQuery = setOf(") UNION INTERSECT EXCEPT ORDER LIMIT OFFSET FETCH")

// atSubquery reports whether a query in parentheses starts n tokens ahead. ((SELECT 1) UNION (SELECT 2)) is one,
// and ((SELECT 1) + 2) is not.
func (p *parser) atSubquery(n int) bool {
	if p.peek(n).key != "(" || !p.atQueryAhead(n) {
		return false
	}
	for n++; p.peek(n).key == "("; n++ {
		if !afterQuery[p.peek(p.parenthesisAt(n).end).key] {
			return false
		}
	}
	return true
}

// atNestedJoins reports whether joins in parentheses start here.
func (p *parser) atNestedJoins() bool {
	if !p.at("(") || p.atSubquery(0) {
		return false
	}
	inside := p.parenthesisAt(0)
	return inside.hasJoin && !inside.hasFrom
}
