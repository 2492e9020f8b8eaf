package analyze

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/beamcql/beamcql/cql/internal/lower"
	"github.com/beamcql/beamcql/cql/internal/syntax"
	"github.com/beamcql/beamcql/internal/connector"
	"github.com/beamcql/beamcql/internal/data/types"
	"github.com/beamcql/beamcql/internal/diag"
	"github.com/beamcql/beamcql/internal/expr/tree"
	"github.com/beamcql/beamcql/internal/format"
	"github.com/beamcql/beamcql/internal/plan"
)

// lookupSpec finds a connector or format, or reports why it cannot.
func lookupSpec[C any](a *analyzer, registry connector.Registry[C], name syntax.Name) *connector.Spec[C] {
	spec := registry.Lookup(name.Text)
	switch fault := registry.Fault(name.Text); {
	case fault != nil:
		a.Report(diag.UnknownConnector, name.At, "", "%v", fault)
		return nil
	case spec == nil:
		hint := diag.Choices(name.Text, "the "+registry.Role+"s are", registry.Names())
		if other := connector.DataSources.Lookup(name.Text); other != nil {
			hint = "it serves lookups: write CREATE DATASOURCE name SOURCE " + other.Name
		}
		a.Report(diag.UnknownConnector, name.At, hint, "there is no %s %q", registry.Role, name.Text)
	}
	return spec
}

// configure fills in config from a class's properties, then from SET, and then from the defaults.
func configure[C any](a *analyzer, spec *connector.Spec[C], class *syntax.Class, config *C) {
	var names []string
	for _, p := range spec.Properties {
		names = append(names, p.Name)
	}
	given := map[string]syntax.Name{}
	for _, p := range class.Properties {
		i := slices.IndexFunc(spec.Properties, func(known connector.Property[C]) bool { return known.Matches(p.Key.Text) })
		if i < 0 {
			if slices.ContainsFunc(spec.Properties, func(known connector.Property[C]) bool { return known.Secret }) {
				a.Conceal(p.Value.At) // it may be a password under another name
			}
			a.Report(diag.UnknownProperty, p.Key.At, propertyHint(p.Key.Text, names), "%s has no property %q", spec.Name, p.Key.Text)
		} else if _, twice := given[names[i]]; twice {
			a.Report(diag.Duplicate, p.Key.At, "", "property %s is given twice", names[i])
		} else {
			given[names[i]] = p.Value
		}
	}
	for _, p := range spec.Properties {
		value, ok := given[p.Name]
		if ok {
			if value, ok = a.expand(value, p.Secret); !ok {
				continue
			}
		} else if v, set := a.variables[strings.ToLower(p.Long)]; set && p.Long != "" {
			value = v.Value
			ok = !v.broken
			if ok && !p.Secret && a.secrecyOfSetting(strings.ToLower(p.Long)) != public { // a URL quotes it
				value.Text, ok = a.environment(value.At, value.Text)
			}
		} else {
			value.Text, ok = p.Default, p.Default != ""
		}
		if !ok && p.Required {
			a.Report(diag.BadProperty, class.Name.At, fmt.Sprintf("add PROPERTIES (%s = '...')", p.Name), "%s needs the property %s", spec.Name, p.Name)
		}
		if !ok {
			continue
		}
		if err := p.Set(config, value.Text); err != nil {
			a.Report(diag.BadProperty, value.At, origin(value.At), "property %s %v", p.Name, err)
		}
	}
}

// propertyHint also spots a property that stands in the wrong one of a stream's two lists.
func propertyHint(key string, names []string) string {
	if hint := diag.DidYouMean(key, names); hint != "" {
		return hint
	}
	return cmp.Or(
		owner(key, connector.Formats, "SERDE"), owner(key, connector.Sources, "SOURCE"), owner(key, connector.Sinks, "SINK"),
		owner(key, connector.DataSources, "the data source"),
		diag.Choices(key, "its properties are", names))
}

func owner[C any](key string, registry connector.Registry[C], keyword string) string {
	if spec := registry.Owner(func(p connector.Property[C]) bool { return p.Matches(key) }); spec != nil {
		return fmt.Sprintf("it is a property of %s %s", keyword, spec.Name)
	}
	return ""
}

// impliedFormat returns the format of a connector that names none, without properties.
func (a *analyzer) impliedFormat(of *syntax.Class, path string) *syntax.Class {
	name, _ := connector.FormatOfPath(path)
	return &syntax.Class{Name: syntax.Name{Node: of.Name.Node, Text: cmp.Or(name, a.defaultFormat)}}
}

func (a *analyzer) configureFormat(class *syntax.Class, path string) format.Config {
	byExtension, separator := connector.FormatOfPath(path)
	config := format.Config{Separator: separator, Zone: a.settings.Zone}
	if spec := lookupSpec(a, connector.Formats, class.Name); spec != nil {
		config.Name = spec.Name
		if spec.User != nil || spec.Name == format.CSV && separator == "," {
			config.Separator = ""
		}
		// A spreadsheet opens files, and no messages. It opens SimpleSerDe's only if they are named like CSV.
		config.GuardFormulas = path != "" && spec.Name == format.CSV || byExtension == format.CSV && spec.Name == format.Simple
		configure(a, spec, class, &config)
	}
	return config
}

func (a *analyzer) formatClass(s *syntax.CreateStream, path string) *syntax.Class {
	return cmp.Or(s.SerDe, a.impliedFormat(s.Connector, path))
}

// format returns the format of a stream whose connector has the given path.
func (a *analyzer) format(s *syntax.CreateStream, declared *stream, path string) format.Config {
	config := a.configureFormat(a.formatClass(s, path), path)
	if _, chosen := a.variables["streaming.serde.default"]; s.SerDe == nil && !chosen && s.Kind == syntax.InputStream {
		picked, _ := connector.FormatOfPath(path)
		config.Assumed = picked == ""
	}
	a.matchRow(s, declared, "the format "+config.Name, connector.Formats.User(config.Name))
	// Without its pattern or widths, a format has been reported already.
	if given := config.Pattern != "" || len(config.Widths) > 0 || config.Name != format.Regex && config.Name != format.Binary; given && !declared.broken && config.Check() == nil {
		if err := config.CheckColumns(declared.columns, s.Kind == syntax.OutputStream); err != nil {
			a.Report(diag.BadProperty, s.Name.At, "", "%v", err)
		}
	}
	if config.Name != "" && !connector.HoldsArrays(config.Name) {
		a.refuseArrays(s, config.Name)
	}
	return config
}

// matchRow checks a stream's columns against the Go type of a user's connector or format, if that has columns.
func (a *analyzer) matchRow(s *syntax.CreateStream, declared *stream, owner string, user *connector.User) {
	if declared.broken {
		return
	}
	if m := user.Mismatch(declared.columns, s.Kind == syntax.OutputStream); m != nil {
		at := s.Name.At
		if m.Column >= 0 {
			at = s.Columns[m.Column].Name.At
		}
		a.Report(diag.GoMismatch, at, m.Hint, "%s: %s", owner, m.Message)
	}
}

// userFormat returns the format of a user's connector, or nil if its elements have columns of their own.
func (a *analyzer) userFormat(s *syntax.CreateStream, declared *stream, owner string, user *connector.User) *format.Config {
	if user.Typed() {
		a.matchRow(s, declared, owner, user)
		if s.SerDe != nil {
			a.Report(diag.NoEffect, s.SerDe.Name.At, "", "%s has elements of type %s, so SERDE does nothing", owner, user.Row)
		}
		return nil
	}
	return new(a.messageFormat(s, declared, owner+" has a record in each element"))
}

// messageFormat returns the format of records that stand alone, for the reason that why gives.
func (a *analyzer) messageFormat(s *syntax.CreateStream, declared *stream, why string) format.Config {
	config := a.format(s, declared, "")
	if config.Header == format.HeaderPresent {
		a.Report(diag.BadProperty, cmp.Or(s.SerDe, s.Connector).Name.At, "", "%s, and only a file can have a header", why)
	}
	if !declared.broken {
		if err := config.CheckAlone(declared.columns, s.Kind == syntax.OutputStream); err != nil {
			a.Report(diag.BadProperty, s.Name.At, "", "%s: %v", why, err)
		}
	}
	if config.Root != "" && s.Kind != syntax.OutputStream {
		a.Report(diag.BadProperty, cmp.Or(s.SerDe, s.Connector).Name.At, "", "%s, and only a file can have a root", why)
	}
	return config
}

func (a *analyzer) refuseArrays(s *syntax.CreateStream, holder string) {
	for _, c := range s.Columns {
		a.refuseNested(c.Type, holder+" cannot hold")
	}
}

// valueOf returns the place of a property's value, or else that of the connector.
func valueOf(class *syntax.Class, property string) diag.Span {
	if i := slices.IndexFunc(class.Properties, func(p syntax.Property) bool { return strings.EqualFold(p.Key.Text, property) }); i >= 0 {
		return class.Properties[i].Value.At
	}
	return class.Name.At
}

// checkColumns reports the names that a connector's property has and its stream lacks.
func (a *analyzer) checkColumns(s *syntax.CreateStream, property string, names ...string) {
	at := valueOf(s.Connector, property)
	var columns []string
	for _, c := range s.Columns {
		columns = append(columns, c.Name.Text)
	}
	for i, name := range names {
		same := func(other string) bool { return strings.EqualFold(name, other) }
		if !slices.ContainsFunc(columns, same) {
			a.Report(diag.UnknownColumn, at, diag.Choices(name, "its columns are", columns), "%s: stream %s has no column %q", property, s.Name.Text, name)
			return
		}
		if slices.ContainsFunc(names[:i], same) {
			a.Report(diag.Duplicate, at, "", "%s names the column %s twice", property, name)
			return
		}
	}
}

func (a *analyzer) input(s *syntax.CreateStream, declared *stream) *plan.Input {
	input := &plan.Input{Declared: declared.columns}
	for i := range declared.columns {
		input.Decoded = append(input.Decoded, i)
	}
	spec := lookupSpec(a, connector.Sources, s.Connector.Name)
	if spec == nil {
		return input
	}
	input.Source.Name = spec.Name
	configure(a, spec, s.Connector, &input.Source)
	if input.Source.IsFeed() {
		input.Format = a.feed(s, declared, input.Source)
	} else if spec.User == nil {
		input.Format = a.format(s, declared, input.Source.Path)
	} else if config := a.userFormat(s, declared, "the source "+spec.Name, spec.User); config != nil {
		input.Format = *config
	}
	for _, p := range s.Connector.Properties {
		if strings.EqualFold(p.Key.Text, connector.EventTimeProperty) && !declared.broken && (input.Source.EventTime != "" || p.Value.Text == "") {
			input.Time = a.eventTime(input.Source, p.Value.At, declared)
			break
		}
	}
	if user := cmp.Or(connector.Formats.User(input.Format.Name), spec.User); user.Typed() && !declared.broken && user.Mismatch(declared.columns, false) == nil {
		a.taggedTime(input, user.Record, s.Connector.Name.At, declared)
	}
	if input.Source.Path == "-" {
		a.claim(declared, "standard input", s.Connector.Name.At)
	}
	return input
}

// eventTime binds the text of event.time, and reports its faults at the property's value.
func (a *analyzer) eventTime(source connector.Source, at diag.Span, s *stream) *plan.Expr {
	outer := a.Reporter
	a.Reporter = diag.NewReporter("", source.EventTime)
	b := &binder{analyzer: a, source: s.relation(), clause: connector.EventTimeProperty}
	var e *tree.Expr
	e = b.source.lookup(source.EventTime)
	if e == nil { // a name such as "Order Date" needs no back quotes here
		if parsed := syntax.ParseExpr(source.EventTime, a.Reporter); parsed != nil {
			e = b.bind(parsed)
		}
	}
	inner := a.Reporter
	a.Reporter = outer
	for _, d := range inner.Diagnostics() {
		a.Report(diag.Code{Name: d.Code, Warning: d.Warning}, at, d.Hint, "event.time: %s", d.Message)
	}
	switch {
	case e == nil:
		return nil
	case e.Type.Kind.IsInteger():
		e = lower.Must("to_timestamp_ltz", e, lower.Integer(int64(source.EventPrecision), types.Int))
	case e.Type.Kind == types.Timestamp || e.Type.Kind == types.Date:
		e = lower.Must("totimestamp", e)
	default:
		a.Report(diag.TypeMismatch, at, "declare the column TIMESTAMP, or convert it, as in totimestamp(x) or to_timestamp(x, 'pattern')",
			"event.time must be a TIMESTAMP, a DATE or an integer, not %s", e.Type)
		return nil
	}
	planned := a.planned(term{required(e, "the row's time"), at})
	planned.CQL = "event.time " + diag.Shorten(source.EventTime, 80)
	return &planned
}

func required(e *tree.Expr, what string) *tree.Expr {
	return lower.Must("required", e, lower.String(what))
}

func (a *analyzer) output(s *syntax.CreateStream, declared *stream) *plan.Output {
	output := &plan.Output{Sink: connector.Console, Declared: declared.columns}
	spec := lookupSpec(a, connector.Sinks, s.Connector.Name)
	if spec == nil {
		return output
	}
	output.Sink.Name = spec.Name
	if spec.Name != connector.ConsoleOutput {
		output.Sink.Path = ""
	}
	configure(a, spec, s.Connector, &output.Sink)
	switch {
	case spec.User != nil:
		output.Format = a.userFormat(s, declared, "the sink "+spec.Name, spec.User)
	case spec.Name == connector.RDBOutput:
		a.refuseArrays(s, spec.Name)
		a.checkColumns(s, "key", output.Sink.KeyColumns()...)
		if s.SerDe != nil {
			a.Report(diag.NoEffect, s.SerDe.Name.At, "", "%s writes typed values, so SERDE does nothing", spec.Name)
		}
	case spec.Name == connector.Blackhole:
		if s.SerDe != nil {
			a.Report(diag.NoEffect, s.SerDe.Name.At, "", "%s writes nothing, so SERDE does nothing", spec.Name)
		}
	case s.SerDe != nil || spec.Name != connector.ConsoleOutput:
		config := a.format(s, declared, output.Sink.Path)
		output.Format = &config
	}
	if output.Sink.Sends() {
		errorsBefore := a.Errors()
		a.checkColumns(s, "key", output.Sink.KeyColumns()...)
		if a.Errors() == errorsBefore && !declared.broken {
			if err := output.Sink.CheckSending(declared.columns, *output.Format); err != nil {
				a.Report(diag.BadProperty, s.Connector.Name.At, "", "%s: %v", spec.Name, err)
			}
		}
	}
	if output.Sink.Path != "-" && output.Sink.Path != "" {
		a.claim(declared, fileClaim(output.Sink.Path), s.Connector.Name.At)
	}
	return output
}
