package catalog

import (
	"regexp"
	"slices"
	"strings"

	"github.com/beamcql/beamcql/cql/internal/syntax"
	"github.com/beamcql/beamcql/internal/data/identifier"
	"github.com/beamcql/beamcql/internal/diag"
	"github.com/beamcql/beamcql/internal/diag/secret"
)

// Show returns the lines that answer a SHOW statement. describe gives those of SHOW COLUMNS, since a view's columns are
// known only once its query is analyzed.
func (c *Catalogs) Show(s *syntax.ShowCatalog, describe func(syntax.Path) []string) []string {
	var within []syntax.Name
	if s.Name != nil {
		within = segments(*s.Name)
	}
	var lines []string
	switch s.What {
	case "CURRENT CATALOG":
		lines = []string{c.Current.catalog.name}
	case "CURRENT DATABASE":
		lines = []string{c.Current.name}
	case "CATALOGS":
		lines = slices.Sorted(slices.Values(c.names()))
	case "DATABASES":
		if found := c.findCatalog(within...); found != nil {
			lines = slices.Sorted(slices.Values(found.names()))
		}
	case "TABLES", "VIEWS":
		if d := c.FindDatabase(within...); d != nil {
			lines = slices.DeleteFunc(d.Names(), func(name string) bool { return s.What == "VIEWS" && d.entries[strings.ToLower(name)].View == nil })
		}
	case "COLUMNS":
		lines = describe(*s.Name)
	default:
		lines = c.definitionLines(*s.Name, strings.TrimPrefix(s.What, "CREATE "))
	}
	if s.Pattern != nil {
		pattern := namePattern(s.Pattern.Text)
		lines = slices.DeleteFunc(lines, func(line string) bool {
			name, _, _ := strings.Cut(line, "\t")
			return pattern.MatchString(name) == s.Not
		})
	}
	return lines
}

// namePattern reads the pattern after SHOW ... LIKE. As names do, it ignores case.
func namePattern(like string) *regexp.Regexp {
	wildcards := strings.NewReplacer(`\\%`, "%", `\\_`, "_", "%", ".*", "_", ".")
	return regexp.MustCompile("(?is)^" + wildcards.Replace(regexp.QuoteMeta(strings.ToValidUTF8(diag.Shorten(like, 1000), "?"))) + "$")
}

// ColumnLines returns a line for each column of a table, with tabs between its name, its type and its clauses.
func (c *Catalogs) ColumnLines(t *Table) (lines []string) {
	for i, column := range t.Columns {
		lines = append(lines, column.Name+"\t"+c.typeText(column.Type)+"\t"+strings.Join(c.columnNotes(t, i), ", "))
	}
	return lines
}

func (c *Catalogs) columnNotes(t *Table, i int) []string {
	notes := c.columnClauses(t.Definition.Columns[i])
	if slices.Contains(t.Key, t.Columns[i].Name) {
		notes = append(notes, "PRIMARY KEY")
	}
	if i == t.Time {
		notes = append(notes, "WATERMARK AS "+c.reporter.Text(t.Definition.Watermark.Expr.Span()))
	}
	return notes
}

// columnClauses returns what follows a column's name and type in CREATE TABLE.
func (c *Catalogs) columnClauses(column syntax.TableColumn) (clauses []string) {
	if column.Computed != nil {
		clauses = append(clauses, "AS "+c.reporter.Source(column.Computed.Span()))
	}
	if column.NotNull {
		clauses = append(clauses, "NOT NULL")
	}
	if column.Metadata != nil {
		clauses = append(clauses, "METADATA FROM "+quoted(column.Metadata.Text))
	}
	if column.Virtual {
		clauses[len(clauses)-1] += " VIRTUAL"
	}
	if column.Comment != "" {
		clauses = append(clauses, "COMMENT "+quoted(column.Comment))
	}
	return clauses
}

var stringEscapes = strings.NewReplacer("'", "''", `\`, `\\`, "\n", `\n`, "\r", `\r`, "\t", `\t`)

func quoted(text string) string { return "'" + stringEscapes.Replace(text) + "'" }

// definitionLines returns the statement that would create a TABLE or VIEW in its present form.
func (c *Catalogs) definitionLines(path syntax.Path, what string) []string {
	switch e := c.Find(path); {
	case e == nil:
	case !strings.EqualFold(e.Noun(), what):
		c.reporter.Report(diag.Misplaced, path.At, "write SHOW CREATE "+strings.ToUpper(e.Noun()), "%s is a %s", e.Name.Text, e.Noun())
	case e.View != nil:
		head := "CREATE VIEW " + identifier.Quote(e.Name.Text)
		if e.View.Columns != nil {
			head += " " + nameList(e.View.Columns)
		}
		return []string{head + " AS", c.reporter.Source(e.View.Query.Span()) + ";"}
	case !e.Table.Broken:
		return c.tableDefinition(e.Table)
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

func (c *Catalogs) tableDefinition(t *Table) []string {
	var elements, options []string
	d := t.Definition
	for i, column := range d.Columns {
		words := []string{identifier.Quote(column.Name.Text)}
		if column.Computed == nil {
			words = append(words, c.typeText(t.Columns[i].Type))
		}
		elements = append(elements, strings.Join(append(words, c.columnClauses(column)...), " "))
	}
	if w := d.Watermark; w != nil {
		elements = append(elements, "WATERMARK FOR "+identifier.Quote(w.Column.Text)+" AS "+c.reporter.Source(w.Expr.Span()))
	}
	if d.PrimaryKey != nil {
		elements = append(elements, "PRIMARY KEY "+nameList(d.PrimaryKey)+" NOT ENFORCED")
	}
	for _, o := range d.Options {
		value := o.Value.Text
		if c.reporter.Conceals(o.Value.At) {
			value = secret.Mask
		}
		options = append(options, quoted(o.Key.Text)+" = "+quoted(value))
	}
	middle := ") WITH ("
	if d.PartitionedBy != nil {
		middle = ") PARTITIONED BY " + nameList(d.PartitionedBy) + " WITH ("
	}
	return []string{"CREATE TABLE " + identifier.Quote(t.Name.Text) + " (", "  " + strings.Join(elements, ",\n  "), middle, "  " + strings.Join(options, ",\n  "), ");"}
}
