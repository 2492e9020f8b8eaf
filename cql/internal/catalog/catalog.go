// Package catalog holds a script's tables and views, in Flink's catalogs and databases. It looks names up, and runs the
// statements that create, drop, select and show them.
//
// It keeps only what was declared. Binding a table's expressions and a view's query, and making operators of them,
// is the work of package analyze.
package catalog

import (
	"cmp"
	"iter"
	"maps"
	"slices"
	"strings"

	"github.com/beamcql/beamcql/cql/internal/syntax"
	"github.com/beamcql/beamcql/internal/data/types"
	"github.com/beamcql/beamcql/internal/diag"
)

// The names that Flink gives the catalog and the database that always exist.
const (
	defaultCatalog  = "default_catalog"
	defaultDatabase = "default_database"
)

// Catalogs is everything that a script has declared and that outlives SUBMIT: catalogs, which hold databases, which hold
// tables and views.
type Catalogs struct {
	// Current is the database in which a name without qualifiers is looked up.
	Current *Database

	all      []*catalog
	reporter *diag.Reporter
	typeText func(types.Type) string
}

// New returns the default catalog, with its empty default database. Errors are reported to r,
// and typeText spells a type for SHOW.
func New(r *diag.Reporter, typeText func(types.Type) string) *Catalogs {
	c := &Catalogs{reporter: r, typeText: typeText}
	c.addCatalog(defaultCatalog, defaultDatabase)
	return c
}

type catalog struct {
	name      string
	databases []*Database // the first is the one that USE CATALOG selects
}

// Database holds tables and views.
type Database struct {
	name    string
	catalog *catalog
	entries map[string]*Entry // by lower-case name
}

// Name returns the database's name, without that of its catalog.
func (d *Database) Name() string { return d.name }

func (d *Database) String() string { return d.catalog.name + "." + d.name }

func (c *Catalogs) addCatalog(name, firstDatabase string) {
	added := &catalog{name: name}
	added.addDatabase(firstDatabase)
	c.all, c.Current = append(c.all, added), cmp.Or(c.Current, added.databases[0])
}

func (c *catalog) addDatabase(name string) {
	c.databases = append(c.databases, &Database{name: name, catalog: c, entries: map[string]*Entry{}})
}

func (c *Catalogs) named(name string) *catalog {
	return first(c.all, func(c *catalog) bool { return strings.EqualFold(c.name, name) })
}

func (c *catalog) named(name string) *Database {
	return first(c.databases, func(d *Database) bool { return strings.EqualFold(d.name, name) })
}

func first[T any](list []*T, match func(*T) bool) *T {
	if i := slices.IndexFunc(list, match); i >= 0 {
		return list[i]
	}
	return nil
}

func (c *Catalogs) names() (names []string) {
	for _, c := range c.all {
		names = append(names, c.name)
	}
	return names
}

func (c *catalog) names() (names []string) {
	for _, d := range c.databases {
		names = append(names, d.name)
	}
	return names
}

// Names returns the names of the tables and views, sorted.
func (d *Database) Names() (names []string) {
	for _, e := range d.entries {
		names = append(names, e.Name.Text)
	}
	slices.Sort(names)
	return names
}

// Entries returns the tables and views, in no order.
func (d *Database) Entries() iter.Seq[*Entry] { return maps.Values(d.entries) }

// Lookup returns the table or view with a name, in any case, or nil.
func (d *Database) Lookup(name string) *Entry { return d.entries[strings.ToLower(name)] }

// Put adds a table or view, in place of any that has its name.
func (d *Database) Put(e *Entry) { d.entries[strings.ToLower(e.Name.Text)] = e }

// Peek returns the table or view that a path names, or nil, and reports nothing.
func (c *Catalogs) Peek(path syntax.Path) *Entry {
	d := c.Current
	if q := path.Qualifiers; len(q) > 0 {
		in := d.catalog
		if len(q) == 2 {
			in = c.named(q[0].Text)
		}
		if in == nil {
			return nil
		}
		d = in.named(q[len(q)-1].Text)
		if d == nil {
			return nil
		}
	}
	return d.entries[strings.ToLower(path.Text)]
}

// findCatalog returns the catalog that at most one name means, or nil after an error.
func (c *Catalogs) findCatalog(names ...syntax.Name) *catalog {
	if len(names) == 0 {
		return c.Current.catalog
	}
	if len(names) > 1 {
		c.reporter.Report(diag.UnknownStream, names[0].At.To(names[len(names)-1].At), "a full name is catalog.database.table", "this name has too many parts")
		return nil
	}
	found := c.named(names[0].Text)
	if found == nil {
		c.reporter.Report(diag.UnknownStream, names[0].At, diag.Choices(names[0].Text, "the catalogs are", c.names()), "there is no catalog %q", names[0].Text)
	}
	return found
}

// FindDatabase returns the database that [[catalog] database] means, or nil after an error.
func (c *Catalogs) FindDatabase(names ...syntax.Name) *Database {
	if len(names) == 0 {
		return c.Current
	}
	found, name := c.findCatalog(names[:len(names)-1]...), names[len(names)-1]
	if found == nil {
		return nil
	}
	d := found.named(name.Text)
	if d == nil {
		c.reporter.Report(diag.UnknownStream, name.At, diag.Choices(name.Text, "its databases are", found.names()), "catalog %s has no database %q", found.name, name.Text)
	}
	return d
}

// Find returns the table or view that a path names, or nil after an error.
func (c *Catalogs) Find(path syntax.Path) *Entry {
	d := c.FindDatabase(path.Qualifiers...)
	if d == nil {
		return nil
	}
	e := d.entries[strings.ToLower(path.Text)]
	if e == nil {
		c.reporter.Report(diag.UnknownStream, path.At, cmp.Or(c.Elsewhere(path.Text), diag.Choices(path.Text, "it has", d.Names())),
			"database %s has no table or view %q", d, path.Text)
	}
	return e
}

// Elsewhere returns the hint for a name that exists in some other database, or "".
func (c *Catalogs) Elsewhere(name string) string {
	for _, found := range c.all {
		for _, d := range found.databases {
			if e := d.entries[strings.ToLower(name)]; e != nil {
				return "there is a " + e.Noun() + " " + d.String() + "." + e.Name.Text
			}
		}
	}
	return ""
}

func segments(path syntax.Path) []syntax.Name {
	return append(slices.Clone(path.Qualifiers), path.Name)
}

// ReportTaken reports that a table or view already has a name.
func (c *Catalogs) ReportTaken(name syntax.Name, earlier *Entry) {
	c.reporter.Report(diag.Duplicate, name.At, "it comes from "+c.reporter.Position(earlier.Name.At)+"; DROP "+strings.ToUpper(earlier.Noun())+" removes it",
		"%s %s already exists", earlier.Noun(), name.Text)
}

// maxNamespaces bounds the catalogs, and the databases of each.
const maxNamespaces = 1000

// Create runs CREATE CATALOG or CREATE DATABASE.
func (c *Catalogs) Create(s *syntax.CreateNamespace) {
	noun, taken, count := "catalog", c.named(s.Name.Text) != nil, len(c.all)
	var in *catalog
	if !s.Catalog {
		in = c.findCatalog(s.Name.Qualifiers...)
		if in == nil {
			return
		}
		noun, taken, count = "database", in.named(s.Name.Text) != nil, len(in.databases)
	} else if s.Name.Qualifiers != nil {
		c.findCatalog(segments(s.Name)...)
		return
	}
	switch {
	case taken && s.IfNotExists:
	case taken:
		c.reporter.Report(diag.Duplicate, s.Name.At, "", "%s %s already exists", noun, s.Name.Text)
	case count == maxNamespaces:
		c.reporter.Report(diag.TooLarge, s.Name.At, "", "there can be at most %s", diag.Plural(maxNamespaces, noun))
	case s.Catalog:
		c.addCatalog(s.Name.Text, c.firstDatabase(s.Options))
	default:
		in.addDatabase(s.Name.Text)
	}
}

// firstDatabase checks the options of CREATE CATALOG, and returns the name of the database that it starts with.
func (c *Catalogs) firstDatabase(options []syntax.Property) string {
	name := "default"
	for _, o := range options {
		switch key := strings.ToLower(o.Key.Text); {
		case key == "default-database":
			name = o.Value.Text
		case key == "type" && !strings.EqualFold(o.Value.Text, "generic_in_memory"):
			c.reporter.Report(diag.NotYet, o.Value.At, "a catalog is kept in memory, as 'generic_in_memory'; declare its tables with CREATE TABLE",
				"a catalog of type %q is not supported yet", o.Value.Text)
			return name
		case key != "type":
			c.reporter.Report(diag.UnknownProperty, o.Key.At, "its options are type and default-database", "a catalog has no option %q", o.Key.Text)
		}
	}
	return name
}

// Use runs USE or USE CATALOG.
func (c *Catalogs) Use(s *syntax.Use) {
	if !s.Catalog {
		c.Current = cmp.Or(c.FindDatabase(segments(s.Name)...), c.Current)
	} else if found := c.findCatalog(segments(s.Name)...); found != nil {
		c.Current = found.databases[0]
	}
}

// Drop runs DROP CATALOG, DATABASE, TABLE or VIEW.
func (c *Catalogs) Drop(s *syntax.Drop) {
	switch s.What {
	case "CATALOG":
		c.dropCatalog(s)
	case "DATABASE":
		c.dropDatabase(s)
	default:
		c.dropEntry(s)
	}
}

func (c *Catalogs) dropCatalog(s *syntax.Drop) {
	if s.IfExists && c.named(s.Name.Text) == nil {
		return
	}
	if found := c.findCatalog(segments(s.Name)...); found == c.Current.catalog {
		c.reporter.Report(diag.Misplaced, s.Name.At, "USE CATALOG selects another", "catalog %s is in use", found.name)
	} else {
		c.all = slices.DeleteFunc(c.all, func(other *catalog) bool { return other == found })
	}
}

func (c *Catalogs) dropDatabase(s *syntax.Drop) {
	found := c.findCatalog(s.Name.Qualifiers...)
	if found == nil || s.IfExists && found.named(s.Name.Text) == nil {
		return
	}
	switch d := c.FindDatabase(segments(s.Name)...); {
	case d == nil:
	case d == c.Current:
		c.reporter.Report(diag.Misplaced, s.Name.At, "USE selects another", "database %s is in use", d.name)
	case d == found.databases[0]:
		c.reporter.Report(diag.Misplaced, s.Name.At, "", "the default database of catalog %s cannot be dropped", found.name)
	case len(d.entries) > 0 && !s.Cascade:
		c.reporter.Report(diag.Misplaced, s.Name.At, "add CASCADE to drop them too", "database %s still has tables or views", d.name)
	default:
		clear(d.entries)
		found.databases = slices.DeleteFunc(found.databases, func(other *Database) bool { return other == d })
	}
}

func (c *Catalogs) dropEntry(s *syntax.Drop) {
	if s.IfExists && c.Peek(s.Name) == nil {
		return
	}
	switch e := c.Find(s.Name); {
	case e == nil:
	case !strings.EqualFold(e.Noun(), s.What):
		c.reporter.Report(diag.Misplaced, s.Name.At, "write DROP "+strings.ToUpper(e.Noun()), "%s is a %s", e.Name.Text, e.Noun())
	default:
		delete(c.FindDatabase(s.Name.Qualifiers...).entries, strings.ToLower(s.Name.Text))
	}
}
