package analyze

import (
	"slices"
	"strings"

	"github.com/beamcql/beamcql/cql/internal/lower"
	"github.com/beamcql/beamcql/cql/internal/options"
	"github.com/beamcql/beamcql/cql/internal/syntax"
	"github.com/beamcql/beamcql/internal/data/types"
	"github.com/beamcql/beamcql/internal/diag"
)

// table is what CREATE TABLE declares. It has no operators until an application reads it or inserts into it.
type table struct {
	definition *syntax.CreateTable // with what LIKE or AS has added
	name       syntax.Name
	options    *options.Table // nil if the table is broken before they are read

	columns  types.Schema // all, in the order declared
	physical types.Schema // those that its records have
	key      []string     // the PRIMARY KEY, under the declared names
	time     int          // the index in columns of the WATERMARK's column, or -1
	delay    int64        // of the watermark, in milliseconds

	broken bool // it has had an error, so its uses report nothing more
}

func (a *analyzer) createTable(s *syntax.CreateTable) {
	var d *database
	if earlier := a.catalogs.peek(s.Name); s.Replace && earlier != nil && earlier.table != nil {
		d = a.findDatabase(s.Name.Qualifiers...)
		defer clear(a.expansions) // a view finds its tables anew
	} else {
		d = a.vacancy(s.Name, s.IfNotExists)
	}
	if d == nil {
		return
	}
	errorsBefore := a.Errors()
	t := &table{definition: s, name: s.Name.Name, time: -1}
	switch {
	case s.Like != nil:
		if merged := a.withLike(s); merged == nil || a.Errors() > errorsBefore {
			t.broken = true
		} else {
			t.definition = merged
			a.defineTable(t)
		}
	case s.As != nil:
		a.createTableAs(t)
	default:
		a.defineTable(t)
	}
	t.broken = t.broken || a.Errors() > errorsBefore
	d.entries[strings.ToLower(s.Name.Text)] = &entry{name: t.name, table: t}
}

// defineTable checks all that does not depend on whether the table is read or written.
func (a *analyzer) defineTable(t *table) {
	s, errorsBefore := t.definition, a.Errors()
	a.tableColumns(t)
	if a.Errors() == errorsBefore {
		a.primaryKey(t)
		a.watermark(t)
		for _, name := range s.PartitionedBy {
			a.tableColumn(t, name)
		}
	}
	t.options = a.resolver().CheckTable(s, t.physical, t.key)
}

func isPhysical(c syntax.TableColumn) bool { return c.Computed == nil && c.Metadata == nil }

func (a *analyzer) tableColumns(t *table) {
	written := t.definition.Columns
	definitions := make([]syntax.ColumnDef, len(written))
	for i, c := range written {
		definitions[i] = c.ColumnDef
		if c.Computed != nil {
			definitions[i].Type.Name.Text = "STRING" // until its expression is bound
		}
		isTime := t.definition.Watermark != nil && strings.EqualFold(t.definition.Watermark.Column.Text, c.Name.Text)
		if isTime && len(c.Type.Sizes) == 0 && strings.HasPrefix(strings.ToUpper(c.Type.Name.Text), "TIMESTAMP") {
			definitions[i].Type.Sizes = []syntax.Count{{Node: c.Type.Node, Value: 3}} // as many digits as a row's time has
		}
	}
	columns, ok := a.columns(definitions)
	t.columns = columns
	if !ok {
		return
	}
	for i, c := range written {
		if isPhysical(c) {
			t.physical = append(t.physical, t.columns[i])
		}
	}
	if t.physical == nil {
		a.Report(diag.ColumnCount, t.name.At, "give it a column with a type, as in (id BIGINT)", "table %s has no column of its own", t.name.Text)
		return
	}
	for i, term := range a.columnTerms(t) {
		t.columns[i].Type = term.Type
	}
}

// stored returns the columns that are not computed, with the physical ones first.
func (t *table) stored() types.Schema {
	columns := slices.Clone(t.physical)
	for i, c := range t.definition.Columns {
		if c.Metadata != nil {
			columns = append(columns, t.columns[i])
		}
	}
	return columns
}

// columnTerms returns how each column follows from the stored ones, or nil after an error.
func (a *analyzer) columnTerms(t *table) []term {
	stored := &relation{name: t.name.Text, noun: "table", names: t.stored().Names(), columns: identified(t.stored())}
	b := &binder{analyzer: a, source: stored, clause: "a computed column"}
	var terms []term
	for _, c := range t.definition.Columns {
		if c.Computed == nil {
			terms = append(terms, term{b.source.lookup(c.Name.Text), c.Name.At})
		} else if !a.readsComputed(t, c.Computed) {
			if e := b.bind(c.Computed); e != nil {
				terms = append(terms, term{lower.Typed(e, types.String), c.Computed.Span()})
			}
		}
	}
	if len(terms) < len(t.columns) {
		return nil
	}
	return terms
}

// readsComputed reports an error, and returns true, if the expression of a computed column reads another computed
// column.
func (a *analyzer) readsComputed(t *table, e syntax.Expr) (reads bool) {
	syntax.Walk(e, func(part syntax.Expr) bool {
		if name, ok := part.(*syntax.Ident); ok {
			if i := t.index(name.Text); i >= 0 && t.definition.Columns[i].Computed != nil {
				reads = true
				a.Report(diag.Misplaced, name.At, "repeat its expression, or compute this in a view", "a computed column cannot read the computed column %s", name.Text)
			}
		}
		return !reads
	})
	return reads
}

func (t *table) index(name string) int {
	if exact := t.columns.Index(name); exact >= 0 {
		return exact
	}
	return slices.IndexFunc(t.columns, func(c types.Column) bool { return strings.EqualFold(c.Name, name) })
}

// tableColumn returns the index of a column, or -1 after an error.
func (a *analyzer) tableColumn(t *table, name syntax.Name) int {
	i := t.index(name.Text)
	if i < 0 {
		a.Report(diag.UnknownColumn, name.At, diag.Choices(name.Text, "its columns are", t.columns.Names()), "table %s has no column %q", t.name.Text, name.Text)
	}
	return i
}

func (a *analyzer) primaryKey(t *table) {
	if !a.distinctColumns(t.definition.PrimaryKey) {
		return
	}
	for _, name := range t.definition.PrimaryKey {
		switch i := a.tableColumn(t, name); {
		case i < 0:
		case !isPhysical(t.definition.Columns[i]):
			a.Report(diag.Misplaced, name.At, "", "a PRIMARY KEY cannot have the computed or metadata column %s", name.Text)
		case a.groupable(t.columns[i].Type, name.At, "PRIMARY KEY"):
			t.key = append(t.key, t.columns[i].Name)
		}
	}
}

func (a *analyzer) watermark(t *table) {
	w := t.definition.Watermark
	if w == nil {
		return
	}
	t.time = a.tableColumn(t, w.Column)
	if t.time < 0 {
		return
	}
	if column := t.columns[t.time]; !column.Type.Kind.IsTimestamp() {
		a.Report(diag.TypeMismatch, w.Column.At, "add a computed column, such as ts AS TO_TIMESTAMP(text) or ts AS TO_TIMESTAMP_LTZ(millis, 3)",
			"a WATERMARK needs a TIMESTAMP, and column %s is %s", column.Name, column.Type)
		return
	}
	rest := w.Expr
	for {
		minus, ok := rest.(*syntax.Binary)
		if !ok || minus.Op != "-" {
			break
		}
		interval, ok := minus.Y.(*syntax.Interval)
		if !ok {
			break
		}
		t.delay, rest = t.delay+a.delay(interval), minus.X
	}
	if name, ok := rest.(*syntax.Ident); !ok || !strings.EqualFold(name.Text, w.Column.Text) {
		a.Report(diag.NotYet, w.Expr.Span(), "write it like "+w.Column.Text+" - INTERVAL '5' SECOND",
			"a watermark that is not its column less an interval is not supported yet")
	}
}

// delay returns the milliseconds by which a watermark trails.
func (a *analyzer) delay(interval *syntax.Interval) int64 {
	const day = 24 * 60 * 60 * 1000
	unit, count, ok := a.intervalCount(interval)
	switch {
	case !ok:
	case unit.Months > 0:
		a.Report(diag.BadLiteral, interval.At, "count it in days", "a watermark cannot trail by months, whose lengths vary")
	case count < 0:
		a.Report(diag.BadLiteral, interval.At, "", "a watermark cannot be ahead of its column")
	case unit.Days > 0 && count > MaxWindowDays, count > MaxWindowDays*day:
		a.Report(diag.BadLiteral, interval.At, "", "a watermark trails by at most %d days", MaxWindowDays)
	case unit.Days > 0:
		return count * day
	default:
		return count
	}
	return 0
}
