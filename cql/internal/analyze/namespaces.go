package analyze

import (
	"cmp"
	"slices"
	"strings"

	"github.com/beamcql/beamcql/cql/internal/syntax"
	"github.com/beamcql/beamcql/internal/diag"
)

// The names that Flink gives the catalog and the database that always exist.
const (
	defaultCatalog  = "default_catalog"
	defaultDatabase = "default_database"
)

// catalogs is what outlives SUBMIT: catalogs, which hold databases, which hold tables and views.
type catalogs struct {
	all     []*catalog
	current *database
}

type catalog struct {
	name      string
	databases []*database // the first is the one that USE CATALOG selects
}

type database struct {
	name    string
	catalog *catalog
	entries map[string]*entry // by lower-case name
}

// entry is a table or a view.
type entry struct {
	name  syntax.Name
	table *table
	view  *view
}

func (e *entry) noun() string {
	if e.view != nil {
		return "view"
	}
	return "table"
}

func (d *database) String() string { return d.catalog.name + "." + d.name }

func (c *catalogs) addCatalog(name, firstDatabase string) {
	added := &catalog{name: name}
	added.addDatabase(firstDatabase)
	c.all, c.current = append(c.all, added), cmp.Or(c.current, added.databases[0])
}

func (c *catalog) addDatabase(name string) {
	c.databases = append(c.databases, &database{name: name, catalog: c, entries: map[string]*entry{}})
}

func (c *catalogs) named(name string) *catalog {
	return first(c.all, func(c *catalog) bool { return strings.EqualFold(c.name, name) })
}

func (c *catalog) named(name string) *database {
	return first(c.databases, func(d *database) bool { return strings.EqualFold(d.name, name) })
}

func first[T any](list []*T, match func(*T) bool) *T {
	if i := slices.IndexFunc(list, match); i >= 0 {
		return list[i]
	}
	return nil
}

func (c *catalogs) names() (names []string) {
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

func (d *database) names() (names []string) {
	for _, e := range d.entries {
		names = append(names, e.name.Text)
	}
	slices.Sort(names)
	return names
}

// peek returns the table or view that a path names, or nil, and reports nothing.
func (c *catalogs) peek(path syntax.Path) *entry {
	d := c.current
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
func (a *analyzer) findCatalog(names ...syntax.Name) *catalog {
	if len(names) == 0 {
		return a.catalogs.current.catalog
	}
	if len(names) > 1 {
		a.Report(diag.UnknownStream, names[0].At.To(names[len(names)-1].At), "a full name is catalog.database.table", "this name has too many parts")
		return nil
	}
	c := a.catalogs.named(names[0].Text)
	if c == nil {
		a.Report(diag.UnknownStream, names[0].At, diag.Choices(names[0].Text, "the catalogs are", a.catalogs.names()), "there is no catalog %q", names[0].Text)
	}
	return c
}

// findDatabase returns the database that [[catalog] database] means, or nil after an error.
func (a *analyzer) findDatabase(names ...syntax.Name) *database {
	if len(names) == 0 {
		return a.catalogs.current
	}
	c, name := a.findCatalog(names[:len(names)-1]...), names[len(names)-1]
	if c == nil {
		return nil
	}
	d := c.named(name.Text)
	if d == nil {
		a.Report(diag.UnknownStream, name.At, diag.Choices(name.Text, "its databases are", c.names()), "catalog %s has no database %q", c.name, name.Text)
	}
	return d
}

// findEntry returns the table or view that a path names, or nil after an error.
func (a *analyzer) findEntry(path syntax.Path) *entry {
	d := a.findDatabase(path.Qualifiers...)
	if d == nil {
		return nil
	}
	e := d.entries[strings.ToLower(path.Text)]
	if e == nil {
		a.Report(diag.UnknownStream, path.At, cmp.Or(a.elsewhere(path.Text), diag.Choices(path.Text, "it has", d.names())),
			"database %s has no table or view %q", d, path.Text)
	}
	return e
}

// elsewhere is the hint for a name that is in another database than the one asked.
func (a *analyzer) elsewhere(name string) string {
	for _, c := range a.catalogs.all {
		for _, d := range c.databases {
			if e := d.entries[strings.ToLower(name)]; e != nil {
				return "there is a " + e.noun() + " " + d.String() + "." + e.name.Text
			}
		}
	}
	return ""
}

func segments(path syntax.Path) []syntax.Name {
	return append(slices.Clone(path.Qualifiers), path.Name)
}

// vacancy returns the database in which a table or view of this name can be made. It is nil if there is none,
// which is an error unless the name is taken and the statement says IF NOT EXISTS.
func (a *analyzer) vacancy(path syntax.Path, ifNotExists bool) *database {
	d := a.findDatabase(path.Qualifiers...)
	if d == nil {
		return nil
	}
	if s := a.streams[strings.ToLower(path.Text)]; s != nil && d == a.catalogs.current {
		a.Report(diag.Duplicate, path.At, "it comes from "+a.Position(s.name.At), "stream %s already exists", path.Text)
		return nil
	}
	earlier := d.entries[strings.ToLower(path.Text)]
	if earlier == nil {
		return d
	}
	if !ifNotExists {
		a.reportTaken(path.Name, earlier)
	}
	return nil
}

func (a *analyzer) reportTaken(name syntax.Name, earlier *entry) {
	a.Report(diag.Duplicate, name.At, "it comes from "+a.Position(earlier.name.At)+"; DROP "+strings.ToUpper(earlier.noun())+" removes it",
		"%s %s already exists", earlier.noun(), name.Text)
}

// maxNamespaces bounds the catalogs, and the databases of each.
const maxNamespaces = 1000

func (a *analyzer) createNamespace(s *syntax.CreateNamespace) {
	noun, taken, count := "catalog", a.catalogs.named(s.Name.Text) != nil, len(a.catalogs.all)
	var in *catalog
	if !s.Catalog {
		in = a.findCatalog(s.Name.Qualifiers...)
		if in == nil {
			return
		}
		noun, taken, count = "database", in.named(s.Name.Text) != nil, len(in.databases)
	} else if s.Name.Qualifiers != nil {
		a.findCatalog(segments(s.Name)...)
		return
	}
	switch {
	case taken && s.IfNotExists:
	case taken:
		a.Report(diag.Duplicate, s.Name.At, "", "%s %s already exists", noun, s.Name.Text)
	case count == maxNamespaces:
		a.Report(diag.TooLarge, s.Name.At, "", "there can be at most %s", diag.Plural(maxNamespaces, noun))
	case s.Catalog:
		a.catalogs.addCatalog(s.Name.Text, a.firstDatabase(s.Options))
	default:
		in.addDatabase(s.Name.Text)
	}
}

// firstDatabase checks the options of CREATE CATALOG, and returns the name of the database that it starts with.
func (a *analyzer) firstDatabase(options []syntax.Property) string {
	name := "default"
	for _, o := range options {
		switch key := strings.ToLower(o.Key.Text); {
		case key == "default-database":
			name = o.Value.Text
		case key == "type" && !strings.EqualFold(o.Value.Text, "generic_in_memory"):
			a.Report(diag.NotYet, o.Value.At, "a catalog is kept in memory, as 'generic_in_memory'; declare its tables with CREATE TABLE",
				"a catalog of type %q is not supported yet", o.Value.Text)
			return name
		case key != "type":
			a.Report(diag.UnknownProperty, o.Key.At, "its options are type and default-database", "a catalog has no option %q", o.Key.Text)
		}
	}
	return name
}

func (a *analyzer) use(s *syntax.Use) {
	if !s.Catalog {
		a.catalogs.current = cmp.Or(a.findDatabase(segments(s.Name)...), a.catalogs.current)
	} else if c := a.findCatalog(segments(s.Name)...); c != nil {
		a.catalogs.current = c.databases[0]
	}
}

func (a *analyzer) drop(s *syntax.Drop) {
	switch s.What {
	case "CATALOG":
		a.dropCatalog(s)
	case "DATABASE":
		a.dropDatabase(s)
	case "STREAM":
		a.dropStream(s)
	default:
		a.dropEntry(s)
	}
	clear(a.expansions) // a view finds its tables anew
}

func (a *analyzer) dropCatalog(s *syntax.Drop) {
	if s.IfExists && a.catalogs.named(s.Name.Text) == nil {
		return
	}
	if c := a.findCatalog(segments(s.Name)...); c == a.catalogs.current.catalog {
		a.Report(diag.Misplaced, s.Name.At, "USE CATALOG selects another", "catalog %s is in use", c.name)
	} else {
		a.catalogs.all = slices.DeleteFunc(a.catalogs.all, func(other *catalog) bool { return other == c })
	}
}

func (a *analyzer) dropDatabase(s *syntax.Drop) {
	c := a.findCatalog(s.Name.Qualifiers...)
	if c == nil || s.IfExists && c.named(s.Name.Text) == nil {
		return
	}
	switch d := a.findDatabase(segments(s.Name)...); {
	case d == nil:
	case d == a.catalogs.current:
		a.Report(diag.Misplaced, s.Name.At, "USE selects another", "database %s is in use", d.name)
	case d == c.databases[0]:
		a.Report(diag.Misplaced, s.Name.At, "", "the default database of catalog %s cannot be dropped", c.name)
	case len(d.entries) > 0 && !s.Cascade:
		a.Report(diag.Misplaced, s.Name.At, "add CASCADE to drop them too", "database %s still has tables or views", d.name)
	default:
		clear(d.entries)
		c.databases = slices.DeleteFunc(c.databases, func(other *database) bool { return other == d })
	}
}

func (a *analyzer) dropEntry(s *syntax.Drop) {
	if s.IfExists && a.catalogs.peek(s.Name) == nil {
		return
	}
	switch e := a.findEntry(s.Name); {
	case e == nil:
	case !strings.EqualFold(e.noun(), s.What):
		a.Report(diag.Misplaced, s.Name.At, "write DROP "+strings.ToUpper(e.noun()), "%s is a %s", e.name.Text, e.noun())
	default:
		delete(a.findDatabase(s.Name.Qualifiers...).entries, strings.ToLower(s.Name.Text))
	}
}
