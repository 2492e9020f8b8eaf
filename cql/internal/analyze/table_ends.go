package analyze

import (
	"slices"
	"strings"

	"github.com/beamcql/beamcql/cql/internal/lower"
	"github.com/beamcql/beamcql/cql/internal/options"
	"github.com/beamcql/beamcql/cql/internal/syntax"
	"github.com/beamcql/beamcql/internal/connector"
	"github.com/beamcql/beamcql/internal/data/types"
	"github.com/beamcql/beamcql/internal/diag"
	"github.com/beamcql/beamcql/internal/expr/eval"
	"github.com/beamcql/beamcql/internal/extension/property"
	"github.com/beamcql/beamcql/internal/plan"
)

// readTable returns the rows of a table, or nil after an error. An application reads it once, for all its queries,
// except for those that give it options of their own.
func (a *analyzer) readTable(t *table, use syntax.Name, hinted []syntax.Property) *relation {
	if hinted != nil {
		t = a.withOptions(t, hinted)
	}
	if !t.broken && a.scans[t] == nil {
		a.scans[t] = a.scan(t, use)
	}
	rows := a.scans[t]
	if rows == nil {
		return nil
	}
	a.spend(len(t.columns) / 4)
	return &relation{name: t.name.Text, noun: "table", names: t.columns.Names(), columns: rows.op.Schema, node: rows}
}

// scan adds a table's input, and a functor that gives all its columns. That of the WATERMARK is the row's time.
func (a *analyzer) scan(t *table, use syntax.Name) *node {
	defer func(label plan.Label) { a.label = label }(a.label)
	a.label = plan.Label{Statement: a.Position(t.definition.At), Stream: t.name.Text}
	if t.options.Connector.Source == "" && t.options.Connector.DataSource != "" && a.boundTo(t.name.Text, false) == nil {
		return a.scanDatabase(t, use)
	}
	errorsBefore := a.Errors()
	records := &stream{name: t.name, kind: syntax.InputStream, columns: t.stored()}
	records.node = a.add(&plan.Pipe{}, identified(records.columns))
	records.node.stream, records.node.table = t.name.Text, t
	input, terms := a.tableInput(t, use.At, records), a.columnTerms(t)
	if input == nil || terms == nil || a.Errors() > errorsBefore {
		return nil
	}
	rows := records.node
	if t.options.Connector.Upserts {
		latest := &plan.Deduplicate{FromUpserts: input.Source.Upserts, Distribution: unsharded(0)}
		for _, name := range t.key {
			latest.Key = append(latest.Key, rows.op.Schema[t.physical.Index(name)].Name)
		}
		rows = a.add(latest, rows.op.Schema, rows)
	}
	records.node.op.Body = input
	a.setIdleTimeout(t, &input.Source)
	if t.time >= 0 && !input.Source.OnArrival {
		time := terms[t.time]
		input.Source.EventTime = t.columns[t.time].Name
		input.Source.EventDelay = t.delay
		input.TimeIsColumn = true
		input.Time = &a.check(records.node.op.Schema, term{required(lower.RowTime(time.Expr), "the row's time"), time.at})[0]
		input.Time.CQL = "WATERMARK FOR " + t.columns[t.time].Name
		input.WallTime = time.Type.Kind.IsZoneless()
		if time.Type.Kind.PerMilli() == 1 { // else it has more digits than the row's time
			terms[t.time] = term{Expr: asTimestamp(rowTimeColumn(eval.RowTime), input.WallTime).As(time.Type)}
		}
	}
	return a.functor(rows, identified(t.columns).Names(), terms)
}

// setIdleTimeout gives a live table Flink's idle timeout: its own option, or else the setting. In both, 0 turns idleness off.
func (a *analyzer) setIdleTimeout(t *table, source *connector.Source) {
	_, hasOption := t.options.Option("scan.watermark.idle-timeout")
	hasSetting := a.idleTimeout != nil && source.Traits().Polled && !source.IdleGiven()
	if hasSetting {
		source.SetIdle(*a.idleTimeout)
	}
	if (hasOption || hasSetting) && source.EventIdle == 0 {
		source.SetIdle(connector.NeverIdle)
	}
}

// scanDatabase is scan for a table that one query reads, when the job starts.
func (a *analyzer) scanDatabase(t *table, use syntax.Name) *node {
	if w := t.definition.Watermark; w != nil {
		a.Report(diag.NotYet, w.At, "leave it out, or copy the table to a file first", "reading a table that has the connector '%s' and a WATERMARK is not supported yet", t.options.Connector.Name)
		return nil
	}
	d, name := a.tableDataSource(t, property.Scanning, use.At)
	if d == nil {
		return nil
	}
	columns, found := identified(t.physical), types.Column{Name: a.generate("found"), Type: types.Boolean.Type()}
	all := &plan.Lookup{Name: t.name.Text, Source: d.config, Table: name, Declared: t.physical, Columns: columns.Names(), Found: found.Name}
	rows := a.filter(a.add(all, append(columns, found), a.oneRow()), term{lower.Column(found), use.At})
	return a.functor(rows, identified(t.columns).Names(), a.columnTerms(t))
}

// tableWriter is the output of a table in one application.
type tableWriter struct {
	configured plan.Output
	statement  connector.Insert
	inserts    []*node
	node       *node
}

// insertIntoTable feeds a table. s is nil if the query had an error.
func (a *analyzer) insertIntoTable(t *table, insert *syntax.Insert, s *selection) {
	if insert.Options != nil {
		t = a.withOptions(t, insert.Options)
	}
	if t.broken {
		return
	}
	creates := insert.At == t.definition.At
	switch {
	case !insert.Overwrite || canOverwrite(t):
	case !creates:
		a.Report(diag.NotYet, insert.Target.At, "write INSERT INTO", "INSERT OVERWRITE with the connector '%s' is not supported yet", t.options.Connector.Name)
	case !t.options.Connector.KeepsNothing:
		a.Report(diag.NotYet, insert.Target.At, "write CREATE TABLE, which adds to the rows that are there",
			"CREATE OR REPLACE TABLE with the connector '%s' is not supported yet", t.options.Connector.Name)
	}
	w, errorsBefore := a.writers[t], a.Errors()
	if w == nil {
		output := a.tableOutput(t, insert.Target.At)
		if output == nil || a.Errors() > errorsBefore {
			return
		}
		w = &tableWriter{configured: *output}
		a.writers[t] = w
	}
	if s == nil || !a.arrange(s, insert.Columns, "table "+t.name.Text, t.physical) {
		return
	}
	var rows *node
	a.Reworded([]string{" of stream ", " of table "}, func() { rows = a.project(s, t.physical, true) })
	if rows == nil {
		return
	}
	w.inserts = append(w.inserts, a.requireValues(t, rows))
	if len(w.inserts) == 1 {
		w.node = a.add(&plan.Output{}, nil)
	}
	switch {
	case insert.Overwrite:
		w.statement = connector.InsertOverwrite
	case w.statement != "": // an earlier statement of the job has decided
	case creates:
		w.statement = connector.CreateTableAs
	default:
		w.statement = connector.InsertInto
	}
	if overwriter, ok := w.configured.Sink.Config.(connector.Overwriter); ok {
		overwriter.SetInsert(w.statement, t.key != nil)
	}
	output := w.configured
	w.node.op.Body, w.node.inputs = &output, []*node{a.sinkInput(t, &output, w.inserts, insert.Target.At)}
}

// canOverwrite reports whether a table's sink can replace its rows.
func canOverwrite(t *table) bool {
	spec := connector.Sinks.Lookup(t.options.Connector.Sink)
	if spec == nil {
		return false
	}
	_, ok := spec.New().Config.(connector.Overwriter)
	return ok
}

// requireValues makes a bad row of NULL in a column that is NOT NULL.
func (a *analyzer) requireValues(t *table, rows *node) *node {
	var terms []term
	guarded := false
	for _, c := range t.definition.Columns {
		if !isPhysical(c) {
			continue
		}
		value := term{lower.Column(rows.op.Schema[len(terms)]), c.Name.At}
		if c.NotNull {
			value.Expr = required(value.Expr, "column "+c.Name.Text+" of table "+t.name.Text)
			guarded = true
		}
		terms = append(terms, value)
	}
	if !guarded {
		return rows
	}
	return a.functor(rows, rows.op.Schema.Names(), terms)
}

// withOptions returns a table whose options a hint has replaced or added to.
func (a *analyzer) withOptions(t *table, hinted []syntax.Property) *table {
	if t.broken {
		return t
	}
	changed, definition, errorsBefore := *t, *t.definition, a.Errors()
	for _, o := range hinted {
		if options.SecrecyOf(o.Key.Text) != options.Public || options.MayBeSecret(o.Key.Text) {
			a.Conceal(o.Value.At)
		}
	}
	changed.definition, definition.Options = &definition, overridden(definition.Options, hinted)
	changed.options = a.resolver().CheckTable(&definition, t.physical, t.key)
	changed.broken = a.Errors() > errorsBefore
	return &changed
}

func overridden(options, by []syntax.Property) []syntax.Property {
	kept := slices.DeleteFunc(slices.Clone(options), func(o syntax.Property) bool {
		return slices.ContainsFunc(by, func(other syntax.Property) bool { return strings.EqualFold(other.Key.Text, o.Key.Text) })
	})
	return append(kept, by...)
}
