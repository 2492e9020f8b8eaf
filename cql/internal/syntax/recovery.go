package syntax

import "github.com/beamcql/beamcql/internal/diag"

// listForm describes a comma-separated list in which an error costs only the item that has it.
type listForm struct {
	ends   func() bool // reports whether the token after the list comes next
	stray  func()      // rejects a token that follows an item and is neither that nor a comma
	angles bool        // < and > are brackets
	end    int         // the position of the token after the list, once skipItem has found it
}

// bracketedList returns the form of a list that runs to the match of the parenthesis at opened.
func (p *parser) bracketedList(opened int) listForm {
	return listForm{
		ends:  func() bool { return p.at(")") },
		stray: func() { p.expectedCloser(opened, "", ",") },
	}
}

// recoveringList parses: item {, item}.
func recoveringList[T any](p *parser, form listForm, item func() T) []T {
	var items []T
	for more := true; more; more = p.got(",") {
		start := p.pos
		if !p.try(func() {
			items = append(items, item())
			if !p.at(",") && !form.ends() {
				form.stray()
			}
		}) {
			p.skipItem(start, &form)
		}
	}
	return items
}

// skipItem moves to the comma after the faulty item that began at start, or to the end of its list.
// If the list has no end, later commas may belong to something else, so it abandons the statement.
func (p *parser) skipItem(start int, form *listForm) {
	failed, resume, depth := p.pos, -1, 0
	for p.seek(start); depth >= 0 && !p.stopped; p.next() {
		if p.pos >= failed && depth == 0 {
			ends := form.ends() && !p.reservedAsName()
			if resume < 0 && (ends || p.at(",")) {
				resume = p.pos
			}
			if ends || resume >= 0 && p.pos < form.end {
				form.end = max(form.end, p.pos)
				p.seek(resume)
				return
			}
		}
		if subquery := p.prev.key == "(" && p.at("SELECT"); p.pos >= failed && p.atBoundary() && !subquery {
			break
		}
		switch {
		case p.atAny("(", "[") || form.angles && p.at("<"):
			depth++
		case p.atAny(")", "]") || form.angles && p.at(">"):
			depth--
		}
	}
	p.seek(failed)
	panic(bailout{})
}

// skipStatement moves past the faulty statement that began at start: to a semicolon, or to a line that starts
// a statement and cannot be a part of this one.
func (p *parser) skipStatement(start int) {
	p.seek(start)
	if p.skipStatementSet() {
		return
	}
	first, second := p.tok, p.peek(1)
	holdsInserts := diag.DidYouMean(first.text, []string{"FROM"}) != "" || first.key == "EXPLAIN"
	holdsSelect := holdsInserts || first.key == "INSERT" || first.key == "CREATE" && second.key == "OR" || !secondWords[first.key][second.key]
	for p.next(); !p.atEnd(); p.next() {
		holdsSelect = holdsSelect || p.prev.key == "AS" || p.prev.key == "UNION"
		if part := holdsInserts && p.at("INSERT") || holdsSelect && p.at("SELECT"); !part && p.atBoundary() {
			return
		}
	}
}

// skipStatementSet moves past the statement set that starts here, if one does, so that its END is not taken for a
// statement.
func (p *parser) skipStatementSet() bool {
	if !p.atAny("BEGIN", "EXECUTE", "EXPLAIN") || p.peek(1).key != "STATEMENT" {
		return false
	}
	for p.tok.kind != eofToken && !p.got(";", "END") {
		p.next()
	}
	return true
}
