package analyze

import (
	"cmp"
	"slices"
	"strings"

	"github.com/beamcql/beamcql/cql/internal/syntax"
	"github.com/beamcql/beamcql/internal/data/types"
	"github.com/beamcql/beamcql/internal/diag"
)

// The verbs of LIKE.
const (
	including   = "INCLUDING"
	excluding   = "EXCLUDING"
	overwriting = "OVERWRITING"
)

// likeVerb returns what LIKE does with one part of the base table, such as its OPTIONS. A clause that names the part
// wins over one that says ALL.
func likeVerb(like *syntax.LikeTable, part string) string {
	verb := including
	if part == "OPTIONS" {
		verb = overwriting
	}
	for _, named := range []string{"ALL", part} {
		for _, m := range like.Merges {
			if m.Part == named {
				verb = m.Verb
			}
		}
	}
	return verb
}

// withLike returns a definition with what it takes from the table after LIKE, or nil after an error.
func (a *analyzer) withLike(s *syntax.CreateTable) *syntax.CreateTable {
	e := a.findEntry(s.Like.Table)
	if e != nil && e.view != nil {
		a.Report(diag.Misplaced, s.Like.Table.At, "CREATE TABLE ... AS SELECT takes the columns of a query", "LIKE needs a table, and %s is a view", e.name.Text)
	}
	if e == nil || e.view != nil || e.table.broken {
		return nil
	}
	base, merged := e.table.definition, *s
	// inherits reports whether the new table takes something from its base. hasOwn says whether it declares that
	// itself.
	inherits := func(part, what string, hasOwn bool) bool {
		verb := likeVerb(s.Like, part)
		if verb == including && hasOwn {
			a.Report(diag.Duplicate, s.Like.At, "add (OVERWRITING "+part+") or (EXCLUDING "+part+")", "table %s has %s already", e.name.Text, what)
		}
		return verb != excluding && !hasOwn
	}
	own := slices.Clone(s.Columns)
	merged.Columns = nil
	for _, c := range base.Columns {
		i := slices.IndexFunc(own, func(other syntax.TableColumn) bool { return strings.EqualFold(other.Name.Text, c.Name.Text) })
		switch part := map[bool]string{true: "GENERATED", false: "METADATA"}[c.Computed != nil]; {
		case isPhysical(c) || inherits(part, "a column "+c.Name.Text, i >= 0):
			merged.Columns = append(merged.Columns, c)
		case i >= 0 && likeVerb(s.Like, part) == overwriting:
			merged.Columns, own = append(merged.Columns, own[i]), slices.Delete(own, i, i+1)
		}
	}
	merged.Columns = append(merged.Columns, own...)
	if base.Watermark != nil && inherits("WATERMARKS", "a WATERMARK", s.Watermark != nil) {
		merged.Watermark = base.Watermark
	}
	if base.PrimaryKey != nil && inherits("CONSTRAINTS", "a PRIMARY KEY", s.PrimaryKey != nil) {
		merged.PrimaryKey = base.PrimaryKey
	}
	if base.PartitionedBy != nil && inherits("PARTITIONS", "partitions", s.PartitionedBy != nil) {
		merged.PartitionedBy = base.PartitionedBy
	}
	merged.Options = append(slices.DeleteFunc(slices.Clone(base.Options), func(o syntax.Property) bool {
		hasOwn := slices.ContainsFunc(s.Options, func(own syntax.Property) bool { return strings.EqualFold(own.Key.Text, o.Key.Text) })
		return !inherits("OPTIONS", "the option '"+o.Key.Text+"'", hasOwn)
	}), s.Options...)
	return &merged
}

// createTableAs gives a table the columns of a query, after those of its own that the query lacks, and fills it.
func (a *analyzer) createTableAs(t *table) {
	s, errorsBefore := t.definition, a.Errors()
	a.label.Stream = t.name.Text
	selected := a.query(s.As)
	if selected == nil {
		t.broken = true
		return
	}
	merged, insert := *s, &syntax.Insert{Node: s.Node, Target: s.Name, Overwrite: s.Replace}
	merged.Columns = slices.Clone(s.Columns)
	var fromQuery []syntax.TableColumn
	for i, c := range selected.columns() {
		name := syntax.Name{Node: syntax.Node{At: selected.items[i].at}, Text: c.Name}
		column := syntax.TableColumn{ColumnDef: syntax.ColumnDef{Name: name, Type: typeName(c.Type, name.Node)}}
		if own := slices.IndexFunc(merged.Columns, func(own syntax.TableColumn) bool { return strings.EqualFold(own.Name.Text, c.Name) }); own >= 0 {
			column = merged.Columns[own]
			merged.Columns = slices.Delete(merged.Columns, own, own+1)
		}
		fromQuery = append(fromQuery, column)
		insert.Columns = append(insert.Columns, name)
	}
	merged.Columns, t.definition = append(merged.Columns, fromQuery...), &merged
	a.defineTable(t)
	t.broken = a.Errors() > errorsBefore
	a.insertIntoTable(t, insert, selected)
}

// typeName returns the syntax of a type, at the given position.
func typeName(t types.Type, at syntax.Node) syntax.TypeName {
	t = cmp.Or(t, types.String.Type())
	return syntax.TypeName{Node: at, Name: syntax.Name{Node: at, Text: t.Kind.String()}, Resolved: &t}
}
