package catalog

import (
	"slices"
	"strings"

	"github.com/beamcql/beamcql/cql/internal/syntax"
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

// WithLike returns a definition with what it takes from the table after LIKE, or nil after an error.
func (c *Catalogs) WithLike(s *syntax.CreateTable) *syntax.CreateTable {
	e := c.Find(s.Like.Table)
	if e != nil && e.View != nil {
		c.reporter.Report(diag.Misplaced, s.Like.Table.At, "CREATE TABLE ... AS SELECT takes the columns of a query", "LIKE needs a table, and %s is a view", e.Name.Text)
	}
	if e == nil || e.View != nil || e.Table.Broken {
		return nil
	}
	base, merged := e.Table.Definition, *s
	conflicts := false
	// inherits reports whether the new table takes something from its base. hasOwn says whether it declares that
	// itself.
	inherits := func(part, what string, hasOwn bool) bool {
		verb := likeVerb(s.Like, part)
		if verb == including && hasOwn {
			c.reporter.Report(diag.Duplicate, s.Like.At, "add (OVERWRITING "+part+") or (EXCLUDING "+part+")", "table %s has %s already", e.Name.Text, what)
			conflicts = true
		}
		return verb != excluding && !hasOwn
	}
	own := slices.Clone(s.Columns)
	merged.Columns = nil
	for _, column := range base.Columns {
		i := slices.IndexFunc(own, func(other syntax.TableColumn) bool { return strings.EqualFold(other.Name.Text, column.Name.Text) })
		switch part := map[bool]string{true: "GENERATED", false: "METADATA"}[column.Computed != nil]; {
		case IsPhysical(column) || inherits(part, "a column "+column.Name.Text, i >= 0):
			merged.Columns = append(merged.Columns, column)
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
	if conflicts {
		return nil
	}
	return &merged
}
