package analyze

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/beamcql/beamcql/cql/internal/lower"
	"github.com/beamcql/beamcql/cql/internal/syntax"
	"github.com/beamcql/beamcql/internal/connector"
	"github.com/beamcql/beamcql/internal/diag"
	"github.com/beamcql/beamcql/internal/format"
	"github.com/beamcql/beamcql/internal/plan"
	"github.com/beamcql/beamcql/internal/types"
)

// lookupSpec finds a connector or format, or reports why it cannot.
func lookupSpec[C any](a *analyzer, registry connector.Registry[C], name syntax.Name) *connector.Spec[C] {
	spec, planned := registry.Lookup(name.Text)
	switch {
	case spec == nil:
		var planned []string
		for _, spec := range registry.Planned {
			planned = append(planned, spec.Name)
		}
		hint := cmp.Or(diag.DidYouMean(name.Text, slices.Concat(registry.Names(), planned)),
			diag.Choices(name.Text, "the "+registry.Role+"s are", registry.Names()))
		a.Report(diag.UnknownConnector, name.At, hint, "there is no %s %q", registry.Role, name.Text)
	case planned:
		a.Report(diag.NotYet, name.At, "this version has "+strings.Join(registry.Names(), " and "), "the %s %s is not supported yet", registry.Role, spec.Name)
		return nil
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
			if value, ok = a.expand(value); !ok {
				continue
			}
		} else if v, set := a.variables[strings.ToLower(p.Long)]; set && p.Long != "" {
			value, ok = v.Value, !v.broken
		} else {
			value.Text, ok = p.Default, p.Default != ""
		}
		if !ok && p.Required {
			a.Report(diag.BadProperty, class.Name.At, fmt.Sprintf("add PROPERTIES (%s = '...')", p.Name), "%s needs the property %s", spec.Name, p.Name)
		}
		if !ok {
			continue
		}
		if err := p.Set(config, value.Text); errors.Is(err, connector.ErrNotYet) {
			a.notYet(value.At, fmt.Sprintf("%s = %q", p.Name, value.Text))
		} else if err != nil {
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
		diag.Choices(key, "its properties are", names))
}

func owner[C any](key string, registry connector.Registry[C], keyword string) string {
	for _, spec := range registry.Specs {
		if slices.ContainsFunc(spec.Properties, func(p connector.Property[C]) bool { return p.Matches(key) }) {
			return fmt.Sprintf("it is a property of %s %s", keyword, spec.Name)
		}
	}
	return ""
}

// format returns the format of a stream whose connector has the given path.
func (a *analyzer) format(s *syntax.CreateStream, path string) format.Config {
	name, separator := connector.FormatOfPath(path)
	class := s.SerDe
	if class == nil {
		class = &syntax.Class{Name: syntax.Name{Node: s.Connector.Name.Node, Text: cmp.Or(name, a.defaultFormat)}}
	}
	config := format.Config{Separator: separator, Zone: a.settings.Zone}
	if spec := lookupSpec(a, connector.Formats, class.Name); spec != nil {
		config.Name = spec.Name
		configure(a, spec, class, &config)
	}
	for _, c := range s.Columns {
		if strings.EqualFold(c.Type.Name.Text, "ARRAY") && config.Name != "" {
			a.Report(diag.TypeMismatch, c.Type.At, "declare the column STRING; split() makes an array of text", "%s cannot hold an ARRAY", config.Name)
		}
	}
	return config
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
	input.Format = a.format(s, input.Source.Path)
	for _, p := range s.Connector.Properties {
		if strings.EqualFold(p.Key.Text, connector.EventTimeProperty) && !declared.broken && (input.Source.EventTime != "" || p.Value.Text == "") {
			input.Time = a.eventTime(input.Source, p.Value.At, declared)
			break
		}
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
	var e *lower.Expr
	if e = b.source.lookup(source.EventTime); e == nil { // a name such as "Order Date" needs no back quotes here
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
	checked := a.check(s.node.op.Schema, term{required(e, "the row's time"), at})
	checked[0].CQL = "event.time " + diag.Shorten(source.EventTime, 80)
	return &checked[0]
}

func required(e *lower.Expr, what string) *lower.Expr {
	return lower.Must("required", e, lower.String(what))
}

func (a *analyzer) output(s *syntax.CreateStream, declared *stream) *plan.Output {
	output := &plan.Output{Sink: connector.Console, Declared: declared.columns}
	spec := lookupSpec(a, connector.Sinks, s.Connector.Name)
	if spec == nil {
		return output
	}
	output.Sink.Name = spec.Name
	configure(a, spec, s.Connector, &output.Sink)
	if s.SerDe != nil || spec.Name != connector.ConsoleOutput {
		config := a.format(s, output.Sink.Path)
		output.Format = &config
	}
	if output.Sink.Path != "-" {
		a.claim(declared, "the file "+cleanPath(output.Sink.Path), s.Connector.Name.At)
	}
	return output
}
