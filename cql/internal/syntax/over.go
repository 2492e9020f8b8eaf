package syntax

import (
	"slices"
	"strings"

	"github.com/beamcql/beamcql/internal/diag"
)

// windowParameters are the names of each window table function's arguments, in order. Only OFFSET may be left out.
var windowParameters = map[string][]string{
	"TUMBLE":   {"DATA", "TIMECOL", "SIZE", "OFFSET"},
	"HOP":      {"DATA", "TIMECOL", "SLIDE", "SIZE", "OFFSET"},
	"CUMULATE": {"DATA", "TIMECOL", "STEP", "SIZE", "OFFSET"},
	"SESSION":  {"DATA", "TIMECOL", "GAP"},
}

// atWindowTable reports whether a call of a window table function starts n tokens ahead, and not a stream of that name
// followed by a filter.
func (p *parser) atWindowTable(n int) bool {
	argument, next := p.peek(n+2), p.peek(n+3)
	return windowParameters[p.peek(n).key] != nil && p.peek(n+1).key == "(" &&
		(argument.key == "TABLE" && (next.isName() || next.key == "(") || next.key == "=>" || argument.key == "(" && next.key == "SELECT" ||
			argument.isName() && next.key == ",")
}

// windowTable := function ( [parameter =>] argument {, [parameter =>] argument} )
func (p *parser) windowTable() *WindowTable {
	first := p.next()
	w, parameters := &WindowTable{Function: first.key}, windowParameters[first.key]
	usage := "its arguments are " + strings.Join(parameters, ", ")
	opened := p.open("(")
	var given []string
	for more := true; more; more = p.got(",") {
		if len(given) == len(parameters) {
			p.fail(p.tok.span, usage, "%s takes at most %d arguments", w.Function, len(parameters))
		}
		parameter, at := parameters[len(given)], p.tok.span
		if p.tok.isWord() && p.peek(1).key == "=>" {
			parameter = upper(p.tok.text)
			if !slices.Contains(parameters, parameter) {
				p.fail(at, diag.Choices(parameter, "its arguments are", parameters), "%s has no argument %s", w.Function, p.describe(p.tok))
			}
			p.seek(p.pos + 2)
		}
		if slices.Contains(given, parameter) {
			p.fail(at, usage, "the argument %s is given twice", parameter)
		}
		given = append(given, parameter)
		p.windowArgument(w, parameter)
	}
	p.close(opened, ",")
	w.Node = p.from(first)
	for _, parameter := range parameters {
		if parameter != "OFFSET" && !slices.Contains(given, parameter) {
			p.fail(w.At, usage, "%s needs the argument %s", w.Function, parameter)
		}
	}
	return w
}

// argument := (TABLE path | [TABLE] ( query )) [PARTITION BY (expr | ( exprs ))] | DESCRIPTOR ( name ) | expr
func (p *parser) windowArgument(w *WindowTable, parameter string) {
	switch parameter {
	case "DATA":
		w.Input = p.tableArgument()
		if p.got("PARTITION", "BY") {
			if w.Function != "SESSION" {
				p.fail(p.prev.span, "put the keys in GROUP BY", "only SESSION takes PARTITION BY")
			}
			w.PartitionBy = p.partitionArgument()
		}
	case "TIMECOL":
		if !p.got("DESCRIPTOR") {
			p.expected("DESCRIPTOR", "name the time column as in DESCRIPTOR(ts)")
		}
		opened := p.open("(")
		w.Time = p.name("a column name")
		p.close(opened)
	case "SIZE", "GAP":
		w.Size = p.expr()
	case "SLIDE", "STEP":
		w.Slide = p.expr()
	default:
		w.Offset = p.expr()
	}
}

func (p *parser) tableArgument() *Source {
	if !p.got("TABLE") && !p.at("(") {
		p.expected("TABLE", "write TABLE before the table's name")
	}
	first, s := p.tok, &Source{}
	if p.at("(") {
		s.Subquery = p.queryInParens()
	} else {
		s.Stream = p.path("a table name")
		s.Options = p.hintedOptions()
	}
	s.Node = p.from(first)
	return s
}

// partitionArgument parses the PARTITION BY of a window table function. Several keys need no parentheses, since the
// DESCRIPTOR or parameter name after them shows where they end.
func (p *parser) partitionArgument() []Expr {
	if p.at("(") {
		return p.exprsInParens()
	}
	keys := []Expr{p.expr()}
	for p.at(",") && p.peek(1).key != "DESCRIPTOR" && p.peek(2).key != "=>" {
		p.next()
		keys = append(keys, p.expr())
	}
	return keys
}

// over := [OVER (name | overWindow)]
//
// After a call, over may also be an alias.
func (p *parser) over() *Over {
	if next := p.peek(1); !p.at("OVER") || next.key != "(" && (!next.isName() || clauseWords[next.key]) {
		return nil
	}
	p.next()
	if p.at("(") {
		return p.overWindow()
	}
	name := p.next().name()
	return &Over{Node: name.Node, Name: &name}
}

// overWindow := ( [name] [PARTITION BY exprs] [ORDER BY orderKeys] [frame] )
func (p *parser) overWindow() *Over {
	first, o := p.tok, &Over{}
	opened := p.open("(")
	if p.tok.isName() && !p.atAny("PARTITION", "ORDER", "ROWS", "RANGE") && p.peek(1).key != "BY" {
		o.Name = new(p.next().name())
	}
	if p.got("PARTITION") {
		p.want("BY")
		o.PartitionBy = commaList(p, p.expr)
	}
	if p.got("ORDER") {
		p.want("BY")
		o.OrderBy = p.orderKeys()
	}
	if p.got("ROWS") || p.got("RANGE") {
		o.Frame = p.frame()
	}
	p.close(opened, "PARTITION BY", "ORDER BY", "ROWS", "RANGE")
	o.Node = p.from(first)
	return o
}

// frame := (ROWS | RANGE) (start | BETWEEN start AND CURRENT ROW)
// start := (UNBOUNDED | expr) PRECEDING | CURRENT ROW
func (p *parser) frame() *Frame {
	first := p.prev
	f := &Frame{Rows: first.key == "ROWS"}
	between := p.got("BETWEEN")
	if !p.got("CURRENT", "ROW") {
		f.Unbounded, f.Preceding = p.frameBound()
		if p.prev.key == "FOLLOWING" {
			p.notYet(p.from(first).At, "a frame that starts after the current row", "")
		}
	}
	if between {
		p.want("AND")
		if end := p.tok; !p.got("CURRENT", "ROW") {
			p.frameBound()
			p.notYet(p.from(end).At, "a frame that does not end at CURRENT ROW", "for the rows before this one, use LAG")
		}
	}
	f.Node = p.from(first)
	return f
}

func (p *parser) frameBound() (unbounded bool, distance Expr) {
	unbounded = p.got("UNBOUNDED")
	if !unbounded {
		distance = p.exprAbove(predicatePrec)
	}
	p.want("PRECEDING", "FOLLOWING")
	return unbounded, distance
}

// atWindowClause reports whether WINDOW w AS (...) starts here, and not an alias named window.
func (p *parser) atWindowClause() bool {
	return p.at("WINDOW") && p.peek(1).isName() && p.peek(2).key == "AS"
}

// namedWindow := name AS overWindow
func (p *parser) namedWindow() NamedWindow {
	name := p.name("a window name")
	p.want("AS")
	return NamedWindow{name, p.overWindow()}
}
