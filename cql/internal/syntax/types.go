package syntax

import "github.com/beamcql/beamcql/internal/diag"

// columns := ( column {, column} )
func (p *parser) columns() []ColumnDef {
	opened := p.open("(")
	form := p.bracketedList(opened)
	form.angles = true
	columns := recoveringList(p, form, p.column)
	p.close(opened)
	return columns
}

// column := name type [comment]
func (p *parser) column() ColumnDef {
	p.rejectFlinkColumn()
	c := ColumnDef{Name: p.name("a column name")}
	p.rejectPunctuatedName()
	c.Type = p.typeName()
	if p.at("NOT", "NULL") {
		p.lacks(p.tok.span.To(p.peek(1).span), "NOT NULL", "any column may be NULL; drop such rows with WHERE x IS NOT NULL")
	}
	c.Comment = p.comment()
	return c
}

// comment := COMMENT string
func (p *parser) comment() string {
	if !p.got("COMMENT") {
		return ""
	}
	return p.string("a comment").Text
}

// type := word [( count {, count} )] | word < type {, type} > | ROW < column {, column} > | DOUBLE PRECISION
func (p *parser) typeName() TypeName {
	first := p.tok
	if !first.isName() {
		p.expected("a type", "")
	}
	t := TypeName{Name: p.next().name()}
	switch {
	case first.key == "DOUBLE" && p.got("PRECISION"):
	case p.at("(") && (first.key == "ROW" || first.key == "ARRAY" || first.key == "MAP"):
		p.expected(`"<"`, "write ARRAY<INT>, MAP<STRING, INT> or ROW<name STRING, age INT>")
	case p.at("("):
		opened := p.open("(")
		t.Sizes = commaList(p, func() Count { return p.count("the size of a type", diag.BadLiteral) })
		p.close(opened, ",")
	case p.at("<"):
		param := func() ColumnDef { return ColumnDef{Type: p.typeName()} }
		if first.key == "ROW" {
			param = p.column
		}
		opened := p.open("<")
		t.Params = commaList(p, param)
		p.close(opened, ",")
	}
	t.Node = p.from(first)
	if p.at("[", "]") {
		p.lacks(p.tok.span.To(p.peek(1).span), "[] after a type", "write ARRAY<"+p.r.Text(t.At)+">")
	}
	return t
}
