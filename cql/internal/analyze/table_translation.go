package analyze

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/beamcql/beamcql/cql/internal/syntax"
	"github.com/beamcql/beamcql/internal/connector"
	"github.com/beamcql/beamcql/internal/data/types"
	"github.com/beamcql/beamcql/internal/diag"
	"github.com/beamcql/beamcql/internal/extension/property"
	"github.com/beamcql/beamcql/internal/format"
	"github.com/beamcql/beamcql/internal/plan"
)

// translation turns a table's options into the statement that would declare a stream for one use of it,
// so that tables and streams are configured and checked by the same code.
type translation struct {
	*analyzer
	table  *table
	use    use
	stream syntax.CreateStream
	// words are pairs: what messages about the stream would say, and what they say about the table instead.
	words  []string
	fields []connector.Field // of datagen
}

// translate returns nil after an error. at is where the table is used.
func (a *analyzer) translate(t *table, u use, at diag.Span) *translation {
	class, errorsBefore := t.kind.class(u), a.Errors()
	if class == "" {
		verb := map[use]string{reading: "read", writing: "inserted into", lookingUp: "looked up with FOR SYSTEM_TIME AS OF"}[u]
		a.Report(diag.WrongDirection, at, "", "table %s has the connector '%s', which cannot be %s", t.name.Text, t.connector, verb)
		return nil
	}
	if partitions := t.definition.PartitionedBy; partitions != nil {
		a.Report(diag.NotYet, partitions[0].At, "a folder's name, such as dt=2025-01-01, is no column: keep the values in the records", "PARTITIONED BY is not supported yet")
		return nil
	}
	name, _ := t.option("connector")
	x := &translation{analyzer: a, table: t, use: u, words: []string{"stream " + t.name.Text, "table " + t.name.Text, class, "connector '" + t.connector + "'"}}
	x.stream = syntax.CreateStream{Name: t.name, Kind: syntax.InputStream, Connector: &syntax.Class{Name: syntax.Name{Node: name.Node, Text: class}}}
	if u == writing {
		x.stream.Kind = syntax.OutputStream
	}
	for _, c := range t.definition.Columns {
		if isPhysical(c) {
			x.stream.Columns = append(x.stream.Columns, c.ColumnDef)
		}
	}
	x.options(x.stream.Connector, "", t.kind.Options, t.kind.properties(u))
	x.metadata()
	if t.format.TableFormat != nil {
		x.format()
	}
	if t.kind.finish != nil {
		t.kind.finish(x)
	}
	if a.Errors() > errorsBefore {
		return nil
	}
	return x
}

// options gives a class the properties that the table's options with a prefix stand for.
func (x *translation) options(class *syntax.Class, prefix string, flinks []Option, ours []string) {
	for _, written := range x.table.definition.Options {
		key, ok := strings.CutPrefix(strings.ToLower(written.Key.Text), prefix)
		if !ok {
			continue
		}
		i := slices.IndexFunc(flinks, func(o Option) bool { return o.matches(key) })
		if i < 0 {
			i = slices.IndexFunc(ours, func(name string) bool { return strings.EqualFold(name, key) })
			if i >= 0 {
				x.set(class, ours[i], written.Key.Text, written.Value)
			}
			continue
		}
		switch o := flinks[i]; {
		case o.only != 0 && o.only&x.use == 0:
		case o.Absent:
			x.refuse(written, o)
		case o.convert != nil:
			if value, ok := x.converted(written.Key.Text, o.convert); ok {
				x.set(class, o.Property, written.Key.Text, value)
			}
		case o.Property != "":
			x.set(class, o.Property, written.Key.Text, written.Value)
		}
	}
}

func (x *translation) refuse(written syntax.Property, o Option) {
	if o.Allowed == nil {
		x.Report(diag.NotYet, written.Key.At, o.hint, "the option '%s' is not supported yet", written.Key.Text)
	} else if value, ok := x.value(written.Key.Text); ok && !slices.ContainsFunc(o.Allowed, func(s string) bool { return strings.EqualFold(s, value.Text) }) {
		x.Report(diag.NotYet, value.At, o.hint, "'%s' = '%s' is not supported yet", written.Key.Text, diag.Shorten(value.Text, 40))
	}
}

// set gives a class a property, for which an option is to blame. An option that sets the property already wins.
func (x *translation) set(class *syntax.Class, name, option string, value syntax.Name) {
	if slices.ContainsFunc(class.Properties, func(p syntax.Property) bool { return p.Key.Text == name }) {
		return
	}
	class.Properties = append(class.Properties, syntax.Property{Key: syntax.Name{Node: value.Node, Text: name}, Value: value})
	x.words = append(x.words, "property "+name+" ", "option '"+option+"' ", name+": ", "option '"+option+"': ", "needs a "+name, "needs '"+option+"'")
}

// imply gives the connector a property that follows from an option, or from the table if that is not given.
func (x *translation) imply(name, option, text string) {
	value, given := x.table.option(option)
	value.Text = text
	if !given {
		value.Node = x.table.name.Node
	}
	x.set(x.stream.Connector, name, option, value)
}

// value returns an option's value, expanded. It is not ok if the option is left out, or after an error.
func (x *translation) value(key string) (_ syntax.Name, ok bool) {
	value, ok := x.table.option(key)
	if !ok {
		return value, false
	}
	return x.expand(value, false)
}

// converted is value, after a conversion whose error completes "option 'key' ...".
func (x *translation) converted(key string, convert func(string) (string, error)) (_ syntax.Name, ok bool) {
	value, ok := x.value(key)
	if !ok {
		return value, false
	}
	text, err := convert(value.Text)
	value.Text = text
	if err != nil {
		x.Report(diag.BadProperty, value.At, "", "option '%s' %v", key, err)
	}
	return value, err == nil
}

// oneOf returns the choice that an option makes. The first is the default.
func (x *translation) oneOf(key string, choices ...string) string {
	chosen := 0
	x.converted(key, func(value string) (_ string, err error) {
		chosen, err = property.OneOf(value, choices...)
		return value, err
	})
	return choices[chosen]
}

func (x *translation) isTrue(key string) bool { return x.oneOf(key, "false", "true") == "true" }

// integer reads an option into n, which it leaves alone if the option is left out or wrong.
func (x *translation) integer(key string, n *int64, least, most int64) (given bool) {
	_, given = x.converted(key, func(value string) (string, error) { return value, property.SetInt(n, value, least, most) })
	return given
}

func (x *translation) format() {
	f, t := x.table.format, x.table
	class := &syntax.Class{Name: syntax.Name{Node: syntax.Node{At: f.at}, Text: f.Format}}
	if f.Name == "csv" && x.isTrue(f.prefix+"disable-quote-character") {
		class.Name.Text = format.Simple
	}
	x.stream.SerDe = class
	x.words = append(x.words, class.Name.Text, "format '"+f.Name+"'")
	x.options(class, f.prefix, f.Options, propertyNames(connector.Formats, f.Format))
	constant := func(text string) syntax.Name { return syntax.Name{Node: class.Name.Node, Text: text} }
	switch f.Name {
	case "csv":
		if literal, given := t.option(f.prefix + "null-literal"); given && literal.Text != "" {
			x.set(class, "empty.strings", f.prefix+"null-literal", constant("keep"))
		}
		if class.Name.Text == format.CSV && x.use != writing {
			x.csvLines(class, constant)
		}
	case "json":
		if key := f.prefix + "timestamp-format.standard"; x.oneOf(key, "ISO-8601", "SQL") == "SQL" && x.use == writing {
			x.set(class, "timestamp.format", key, constant("yyyy-MM-dd HH:mm:ss.SSS"))
		}
	case rawFormat:
		x.raw(constant)
	}
}

// csvLines keeps a table from skipping lines that are rows in Flink, which knows neither headers nor empty rows.
func (x *translation) csvLines(class *syntax.Class, constant func(string) syntax.Name) {
	prefix := x.table.format.prefix
	x.set(class, "empty.rows", prefix+"empty.rows", constant("by-header"))
	isTyped := func(c types.Column) bool { return c.Type.Kind != types.String }
	if !slices.ContainsFunc(x.table.physical, isTyped) { // any line would be a valid row
		x.set(class, "header", prefix+"header", constant("complete"))
	}
}

// raw makes a whole line or message the value of one column.
func (x *translation) raw(constant func(string) syntax.Name) {
	columns, class := x.valueColumns(), x.stream.SerDe
	if len(columns) != 1 || columns[0].Type.Kind != types.String && (columns[0].Type.Kind != types.Bytes || !x.readsMessages()) {
		x.Report(diag.TypeMismatch, class.Name.At, "", "format 'raw' needs one column, which is a STRING")
		return
	}
	if x.readsMessages() {
		x.imply("value.column", "format", columns[0].Name)
		x.stream.SerDe = nil
		return
	}
	x.set(class, "separator", "format", constant("\x00"))
}

func (x *translation) readsMessages() bool { return x.use == reading && x.table.kind.Metadata != nil }

// metadata gives the stream the table's METADATA columns, after its physical ones.
func (x *translation) metadata() {
	t, seen := x.table, map[string]bool{}
	for _, c := range t.definition.Columns {
		if c.Metadata == nil {
			continue
		}
		key := strings.ToLower(c.Metadata.Text)
		switch name := t.kind.Metadata[key]; {
		case x.use == writing && c.Virtual:
		case x.use == writing:
			x.Report(diag.NotYet, c.Name.At, "add VIRTUAL, so that INSERT leaves it out", "writing a METADATA column is not supported yet")
		case name == "":
			x.Report(diag.NotYet, c.Metadata.At, diag.Choices(key, "its keys are", slices.Sorted(maps.Keys(t.kind.Metadata))),
				"the METADATA '%s' of connector '%s' is not supported yet", c.Metadata.Text, t.connector)
		case seen[key]:
			x.Report(diag.Duplicate, c.Metadata.At, "", "two columns have the METADATA '%s'", key)
		default:
			seen[key], x.stream.Columns = true, append(x.stream.Columns, c.ColumnDef)
			x.words = append(x.words, name, "METADATA '"+key+"'")
			x.set(x.stream.Connector, name, key, c.Name)
		}
	}
}

// jdbc gives a sink the table's key, so that a row replaces the one that has it.
func (x *translation) jdbc() {
	if x.use == writing && x.table.key != nil {
		x.imply("key", "PRIMARY KEY", strings.Join(x.table.key, ","))
	}
	if x.use == scanning {
		x.imply("rows.max", "rows.max", strconv.Itoa(MaxScannedRows))
	}
	x.words = append(x.words, "needs a cache.size", "needs 'lookup.partial-cache.max-rows'")
}

// tableInput returns the input that reads a table's records, or nil after an error.
func (a *analyzer) tableInput(t *table, at diag.Span, records *stream) (input *plan.Input) {
	if record := a.boundTo(t.name.Text, false); record != nil {
		if !a.suitsTable(t, record, records.columns, false) {
			return nil
		}
		return a.boundInput(records, record, nil)
	}
	x := a.translate(t, reading, at)
	if x == nil {
		return nil
	}
	a.Reworded(x.words, func() { input = a.input(&x.stream, records) })
	input.Source.Random.Fields = x.fields
	input.Source.Upserts = t.connector == upsertKafka // whose records replace each other in the topic's order, whatever their times
	input.Source.OnArrival = t.time < 0 && t.kind.Metadata != nil || input.Source.Upserts
	return input
}

// tableOutput returns the output that writes a table's records, or nil after an error.
func (a *analyzer) tableOutput(t *table, at diag.Span) (output *plan.Output) {
	if record := a.boundTo(t.name.Text, true); record != nil {
		a.suitsTable(t, record, t.physical, true)
		return boundOutput(t.physical)
	}
	if x := a.translate(t, writing, at); x != nil {
		records := &stream{name: t.name, kind: syntax.OutputStream, columns: t.physical}
		a.Reworded(x.words, func() { output = a.output(&x.stream, records) })
	}
	return output
}

// tableDataSource returns a table as something to look rows up in, or nil after an error. It also returns a database's name for the table.
func (a *analyzer) tableDataSource(t *table, u use, at diag.Span) (d *dataSource, tableName string) {
	if t.broken {
		return nil, ""
	}
	x, errorsBefore := a.translate(t, u, at), a.Errors()
	if x == nil {
		return nil, ""
	}
	d = &dataSource{name: t.name, config: connector.DataSource{Name: t.kind.DataSource}}
	spec := connector.DataSources.Lookup(d.config.Name)
	a.Reworded(x.words, func() {
		configure(a, spec, x.stream.Connector, &d.config)
		if x.stream.SerDe != nil {
			d.format = new(a.format(&x.stream, &stream{columns: t.physical}, d.config.Path))
		} else {
			a.refuseArrays(&x.stream, spec.Name)
		}
	})
	name, _ := x.converted("table-name", func(value string) (string, error) { return value, connector.CheckTableName(value) })
	if a.Errors() > errorsBefore {
		return nil, ""
	}
	return d, name.Text
}
