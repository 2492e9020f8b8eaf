package analyze

import (
	"regexp"
	"slices"
	"strings"

	"github.com/beamcql/beamcql/cql/internal/syntax"
	"github.com/beamcql/beamcql/internal/data/identifier"
	"github.com/beamcql/beamcql/internal/diag"
	"github.com/beamcql/beamcql/internal/diag/secret"
)

func (a *analyzer) showCatalog(s *syntax.ShowCatalog) {
	var within []syntax.Name
	if s.Name != nil {
		within = segments(*s.Name)
	}
	var lines []string
	switch s.What {
	case "CURRENT CATALOG":
		lines = []string{a.catalogs.current.catalog.name}
	case "CURRENT DATABASE":
		lines = []string{a.catalogs.current.name}
	case "CATALOGS":
		lines = slices.Sorted(slices.Values(a.catalogs.names()))
	case "DATABASES":
		if c := a.findCatalog(within...); c != nil {
			lines = slices.Sorted(slices.Values(c.names()))
		}
	case "TABLES", "VIEWS":
		if d := a.findDatabase(within...); d != nil {
			lines = slices.DeleteFunc(d.names(), func(name string) bool { return s.What == "VIEWS" && d.entries[strings.ToLower(name)].view == nil })
		}
	case "COLUMNS":
		lines = a.columnLines(*s.Name)
	default:
		lines = a.definitionLines(*s.Name, strings.TrimPrefix(s.What, "CREATE "))
	}
	if s.Pattern != nil {
		pattern := namePattern(s.Pattern.Text)
		lines = slices.DeleteFunc(lines, func(line string) bool {
			name, _, _ := strings.Cut(line, "\t")
			return pattern.MatchString(name) == s.Not
		})
	}
	a.answer(lines...)
}

// namePattern reads the pattern after SHOW ... LIKE. As names do, it ignores case.
func namePattern(like string) *regexp.Regexp {
	wildcards := strings.NewReplacer(`\\%`, "%", `\\_`, "_", "%", ".*", "_", ".")
	return regexp.MustCompile("(?is)^" + wildcards.Replace(regexp.QuoteMeta(strings.ToValidUTF8(diag.Shorten(like, 1000), "?"))) + "$")
}

// columnLines returns a line for each column of a stream, table or view, with tabs between its cells.
func (a *analyzer) columnLines(path syntax.Path) (lines []string) {
	switch e := a.entryNamed(path); {
	case e == nil && path.Qualifiers != nil:
		a.findEntry(path)
	case e == nil:
		if stream := a.find(path.Name); stream != nil {
			for _, c := range stream.columns {
				lines = append(lines, c.Name+"\t"+a.typeText(c.Type))
			}
		}
	case e.view != nil:
		if r := a.readView(e.view, path.Name); r != nil {
			for i, name := range r.names {
				lines = append(lines, name+"\t"+a.typeText(r.columns[i].Type))
			}
		}
	case !e.table.broken:
		for i, c := range e.table.columns {
			lines = append(lines, c.Name+"\t"+a.typeText(c.Type)+"\t"+strings.Join(a.columnNotes(e.table, i), ", "))
		}
	}
	return lines
}

func (a *analyzer) columnNotes(t *table, i int) []string {
	notes := a.columnClauses(t.definition.Columns[i])
	if slices.Contains(t.key, t.columns[i].Name) {
		notes = append(notes, "PRIMARY KEY")
	}
	if i == t.time {
		notes = append(notes, "WATERMARK AS "+a.Text(t.definition.Watermark.Expr.Span()))
	}
	return notes
}

// columnClauses returns what follows a column's name and type in CREATE TABLE.
func (a *analyzer) columnClauses(c syntax.TableColumn) (clauses []string) {
	if c.Computed != nil {
		clauses = append(clauses, "AS "+a.Source(c.Computed.Span()))
	}
	if c.NotNull {
		clauses = append(clauses, "NOT NULL")
	}
	if c.Metadata != nil {
		clauses = append(clauses, "METADATA FROM "+quoted(c.Metadata.Text))
	}
	if c.Virtual {
		clauses[len(clauses)-1] += " VIRTUAL"
	}
	if c.Comment != "" {
		clauses = append(clauses, "COMMENT "+quoted(c.Comment))
	}
	return clauses
}

var stringEscapes = strings.NewReplacer("'", "''", `\`, `\\`, "\n", `\n`, "\r", `\r`, "\t", `\t`)

func quoted(text string) string { return "'" + stringEscapes.Replace(text) + "'" }

// definitionLines returns the statement that would create a TABLE or VIEW as it now is.
func (a *analyzer) definitionLines(path syntax.Path, what string) []string {
	switch e := a.findEntry(path); {
	case e == nil:
	case !strings.EqualFold(e.noun(), what):
		a.Report(diag.Misplaced, path.At, "write SHOW CREATE "+strings.ToUpper(e.noun()), "%s is a %s", e.name.Text, e.noun())
	case e.view != nil:
		head := "CREATE VIEW " + identifier.Quote(e.name.Text)
		if e.view.columns != nil {
			head += " " + nameList(e.view.columns)
		}
		return []string{head + " AS", a.Source(e.view.query.Span()) + ";"}
	case !e.table.broken:
		return a.tableDefinition(e.table)
	}
	return nil
}

func nameList(names []syntax.Name) string {
	var written []string
	for _, name := range names {
		written = append(written, identifier.Quote(name.Text))
	}
	return "(" + strings.Join(written, ", ") + ")"
}

func (a *analyzer) tableDefinition(t *table) []string {
	var elements, options []string
	d := t.definition
	for i, c := range d.Columns {
		words := []string{identifier.Quote(c.Name.Text)}
		if c.Computed == nil {
			words = append(words, a.typeText(t.columns[i].Type))
		}
		elements = append(elements, strings.Join(append(words, a.columnClauses(c)...), " "))
	}
	if w := d.Watermark; w != nil {
		elements = append(elements, "WATERMARK FOR "+identifier.Quote(w.Column.Text)+" AS "+a.Source(w.Expr.Span()))
	}
	if d.PrimaryKey != nil {
		elements = append(elements, "PRIMARY KEY "+nameList(d.PrimaryKey)+" NOT ENFORCED")
	}
	for _, o := range d.Options {
		value := o.Value.Text
		if a.Conceals(o.Value.At) {
			value = secret.Mask
		}
		options = append(options, quoted(o.Key.Text)+" = "+quoted(value))
	}
	middle := ") WITH ("
	if d.PartitionedBy != nil {
		middle = ") PARTITIONED BY " + nameList(d.PartitionedBy) + " WITH ("
	}
	return []string{"CREATE TABLE " + identifier.Quote(t.name.Text) + " (", "  " + strings.Join(elements, ",\n  "), middle, "  " + strings.Join(options, ",\n  "), ");"}
}
