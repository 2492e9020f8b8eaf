package analyze

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/beamcql/beamcql/cql/internal/syntax"
	"github.com/beamcql/beamcql/internal/connector"
	"github.com/beamcql/beamcql/internal/diag"
)

// option returns the value of one of a table's options, as it is written.
func (t *table) option(key string) (syntax.Name, bool) {
	for _, o := range t.definition.Options {
		if strings.EqualFold(o.Key.Text, key) {
			return o.Value, true
		}
	}
	return syntax.Name{}, false
}

// tableFormat is the format that a table's options name.
type tableFormat struct {
	*TableFormat
	at     diag.Span
	prefix string // of its options
}

// checkOptions finds a table's connector and format, and reports the options that are missing or unknown.
// Values are checked when the table is used, since most are only for reading or only for writing.
func (a *analyzer) checkOptions(t *table) {
	options, seen := t.definition.Options, map[string]bool{}
	for _, o := range options {
		if seen[strings.ToLower(o.Key.Text)] {
			a.Report(diag.Duplicate, o.Key.At, "", "option '%s' is given twice", o.Key.Text)
		}
		seen[strings.ToLower(o.Key.Text)] = true
	}
	t.kind = a.tableConnector(t)
	if t.kind == nil {
		return
	}
	t.connector = t.kind.Name
	if !a.findFormat(t) {
		return
	}
	known := t.optionNames()
	for _, o := range t.kind.Options {
		if o.Required && !seen[o.Key] && (o.Key != "topic" || !seen["topic-pattern"]) {
			a.missingOption(t, o.Key, "...")
		}
	}
	for _, o := range options {
		switch key := strings.ToLower(o.Key.Text); {
		case isAmong(known, key):
		case strings.HasPrefix(key, "properties.") && t.kind.Source == "KafkaInput":
			a.Report(diag.NoEffect, o.Key.At, diag.DidYouMean(key, known), "option '%s' is for Java's Kafka client, and changes nothing", o.Key.Text)
		default:
			if diag.DidYouMean(key, []string{"password"}) != "" {
				a.Conceal(o.Value.At)
			}
			a.Report(diag.UnknownProperty, o.Key.At, cmp.Or(diag.DidYouMean(key, known), diag.DidYouMean(t.format.prefix+key, known),
				"docs/flink-sql.md lists its options"), "connector '%s' has no option '%s'", t.connector, o.Key.Text)
		}
	}
}

func isAmong(optionNames []string, key string) bool {
	return slices.ContainsFunc(optionNames, func(name string) bool { return Option{Key: name}.matches(key) })
}

func (a *analyzer) missingOption(t *table, key, example string) {
	hint := fmt.Sprintf("add '%s' = '%s' to WITH (...)", key, example)
	for _, o := range t.definition.Options {
		if diag.DidYouMean(o.Key.Text, []string{key}) != "" && !isAmong(t.optionNames(), o.Key.Text) {
			hint = fmt.Sprintf("is '%s' meant to be '%s'?", o.Key.Text, key)
		}
	}
	a.Report(diag.BadProperty, t.name.At, hint, "table %s needs the option '%s'", t.name.Text, key)
}

// tableConnector returns the connector that a table names, or nil after an error. Any source or sink will do, under its own name.
func (a *analyzer) tableConnector(t *table) *TableConnector {
	name, given := t.option("connector")
	if _, old := t.option("connector.type"); old && !given {
		a.Report(diag.NotYet, t.name.At, "write 'connector' = ..., with the options of Flink 1.11 and later", "the option 'connector.type' is not supported yet")
		return nil
	} else if !given {
		a.missingOption(t, "connector", "filesystem")
		return nil
	}
	name, ok := a.expand(name, false)
	if !ok {
		return nil
	}
	var names []string
	for _, c := range TableConnectors {
		names = append(names, c.Name)
		if strings.EqualFold(c.Name, name.Text) {
			return c
		}
	}
	native := &TableConnector{Name: name.Text, Formats: []string{"format"}, native: true}
	if spec := connector.Sources.Lookup(name.Text); spec != nil {
		native.Source = spec.Name
	}
	if spec := connector.Sinks.Lookup(name.Text); spec != nil {
		native.Sink = spec.Name
	}
	switch fault := cmp.Or(connector.Sources.Fault(name.Text), connector.Sinks.Fault(name.Text)); {
	case fault != nil:
		a.Report(diag.UnknownConnector, name.At, "", "%v", fault)
	case native.Source != "" || native.Sink != "":
		return native
	case slices.Contains(AbsentConnectors, strings.ToLower(name.Text)):
		a.Report(diag.NotYet, name.At, "the connectors are "+strings.Join(names, ", ")+"; a Go program can register others",
			"the connector '%s' is not supported yet", name.Text)
	default:
		names = slices.Concat(names, connector.Sources.Users.Names(), connector.Sinks.Users.Names())
		a.Report(diag.UnknownConnector, name.At, diag.Choices(name.Text, "the connectors are", names), "there is no connector '%s'", name.Text)
	}
	return nil
}

// findFormat reports whether the table has a format, or needs none.
func (a *analyzer) findFormat(t *table) bool {
	t.format = tableFormat{}
	for _, key := range t.kind.Formats {
		name, given := t.option(key)
		if !given {
			continue
		}
		if t.format.TableFormat != nil {
			a.Report(diag.Duplicate, name.At, "", "give one of the options 'format' and 'value.format'")
			return false
		}
		found := a.formatNamed(name)
		if found == nil {
			return false
		}
		t.format = tableFormat{found, name.At, strings.TrimSuffix(key, "format") + strings.ToLower(found.Name) + "."}
	}
	if t.format.TableFormat == nil && t.kind.Formats != nil && !t.kind.native {
		path, _ := t.option("path")
		likely, _ := connector.FormatOfPath(path.Text)
		a.missingOption(t, t.kind.Formats[0], cmp.Or(strings.ToLower(strings.TrimSuffix(likely, "SerDe")), "json"))
		return false
	}
	return true
}

// formatNamed returns one of Flink's formats, or any format under its own name, or nil after an error.
func (a *analyzer) formatNamed(name syntax.Name) *TableFormat {
	name, ok := a.expand(name, false)
	if !ok {
		return nil
	}
	var names []string
	for _, f := range TableFormats {
		names = append(names, f.Name)
		if strings.EqualFold(f.Name, name.Text) {
			return f
		}
	}
	switch spec := connector.Formats.Lookup(name.Text); {
	case spec != nil:
		return &TableFormat{Name: name.Text, Format: spec.Name}
	case connector.Formats.Fault(name.Text) != nil:
		a.Report(diag.UnknownConnector, name.At, "", "%v", connector.Formats.Fault(name.Text))
	case slices.Contains(AbsentFormats, strings.ToLower(name.Text)):
		a.Report(diag.NotYet, name.At, "the formats are "+strings.Join(names, ", ")+"; a Go program can register others",
			"the format '%s' is not supported yet", name.Text)
	default:
		a.Report(diag.UnknownConnector, name.At, diag.Choices(name.Text, "the formats are", append(names, connector.Formats.Users.Names()...)),
			"there is no format '%s'", name.Text)
	}
	return nil
}

// optionNames returns the keys that a table takes: Flink's, and then the properties of what does the work.
func (t *table) optionNames() []string {
	if t.kind == nil {
		return nil
	}
	names := append([]string{"connector"}, t.kind.Formats...)
	for _, o := range t.kind.Options {
		names = append(names, o.Key)
	}
	if name, keyed := t.option("key.format"); keyed {
		names = append(names, "key."+name.Text+"."+ignoreParseErrors)
	}
	if f := t.format; f.TableFormat != nil {
		for _, o := range f.Options {
			names = append(names, f.prefix+o.Key)
		}
		for _, name := range propertyNames(connector.Formats, f.Format) {
			names = append(names, f.prefix+name)
		}
	}
	return slices.Concat(names, t.kind.properties(reading), t.kind.properties(writing), t.kind.properties(lookingUp))
}

// class returns the name of what serves one use of a table.
func (c *TableConnector) class(u use) string {
	return map[use]string{reading: c.Source, writing: c.Sink, lookingUp: c.DataSource, scanning: c.DataSource}[u]
}

// properties returns those of its class for one use that may stand among a table's options. A table's time is its WATERMARK.
func (c *TableConnector) properties(u use) []string {
	names := propertyNames(connector.DataSources, c.DataSource)
	switch u {
	case reading:
		names = propertyNames(connector.Sources, c.Source)
	case writing:
		names = propertyNames(connector.Sinks, c.Sink)
	}
	return slices.DeleteFunc(names, func(name string) bool {
		return name == connector.EventTimeProperty || name == "event.unit" || name == "event.delay"
	})
}

func propertyNames[C any](registry connector.Registry[C], class string) (names []string) {
	if spec := registry.Lookup(class); spec != nil {
		for _, p := range spec.Properties {
			names = append(names, p.Name)
		}
	}
	return names
}
