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
	p.rejectTableElement()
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

// nullability := [[NOT] NULL]
func (p *parser) nullability() (notNull bool) { return !p.got("NULL") && p.got("NOT", "NULL") }

// field := name type [[NOT] NULL] [[COMMENT] string]
func (p *parser) field() ColumnDef {
	c := ColumnDef{Name: p.name("a column name")}
	p.rejectPunctuatedName()
	c.Type = p.typeName()
	p.nullability()
	c.Comment = p.comment()
	if p.tok.kind == stringToken {
		c.Comment = p.next().text
	}
	return c
}

// sizes := ( count {, count} )
func (p *parser) sizes() []Count {
	opened := p.open("(")
	sizes := commaList(p, func() Count { return p.count("the size of a type", diag.BadLiteral) })
	p.close(opened, ",")
	return sizes
}

// type := simpleType [ARRAY]
func (p *parser) typeName() TypeName {
	first := p.tok
	p.rejectAbsentType()
	t := p.simpleType()
	if p.at("MULTISET") {
		p.rejectAbsentType()
	}
	if p.at("[", "]") {
		p.lacks(p.tok.span.To(p.peek(1).span), "[] after a type", "write ARRAY<"+p.r.Text(t.At)+">")
	}
	if p.at("ARRAY") && p.peek(1).key != "<" {
		name := p.next().name()
		return TypeName{Node: p.from(first), Name: name, Params: []ColumnDef{{Type: t}}}
	}
	return t
}

// simpleType := word [sizes] [WITHOUT TIME ZONE | WITH LOCAL TIME ZONE] | word < type {, type} >
//
//	| ROW < field {, field} > | ROW ( field {, field} ) | DOUBLE PRECISION
func (p *parser) simpleType() TypeName {
	first := p.tok
	if !first.isName() {
		p.expected("a type", "")
	}
	t := TypeName{Name: p.next().name()}
	switch {
	case first.key == "DOUBLE" && p.got("PRECISION"):
	case first.key == "ROW" && p.atAny("(", "<"):
		opened := p.open(p.tok.key)
		t.Params = commaList(p, p.field)
		p.close(opened, ",")
	case p.at("(") && (first.key == "ARRAY" || first.key == "MAP"):
		p.expected(`"<"`, "write ARRAY<INT>, MAP<STRING, INT> or ROW<name STRING, age INT>")
	case p.at("("):
		t.Sizes = p.sizes()
	case p.at("<"):
		opened := p.open("<")
		t.Params = commaList(p, func() ColumnDef {
			param := ColumnDef{Type: p.typeName()}
			p.nullability()
			return param
		})
		p.close(opened, ",")
	}
	if first.key == "TIMESTAMP" || first.key == "TIME" {
		zoned := !p.got("WITHOUT", "TIME", "ZONE") && (p.got("WITH", "LOCAL", "TIME", "ZONE") || p.got("WITH", "TIME", "ZONE"))
		if zoned && first.key == "TIMESTAMP" {
			t.Name.Text = "TIMESTAMP_LTZ"
		}
	}
	t.Node = p.from(first)
	return t
}
