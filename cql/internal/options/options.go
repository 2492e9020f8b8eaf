// Package options turns what a script says about connectors and formats into their configurations.
//
// A stream names properties, and a table names Flink's options. Both become a [Class], a list of assignments to
// properties, each with the position and the name that a diagnostic shows. From there on, the same code configures and
// checks both.
//
// A function that finds a fault reports it as a diagnostic. It then returns nil or "not ok", so that its caller can skip
// the checks that would only report the same fault again.
//
// The package knows syntax and schemas. It knows nothing of queries or of the catalog.
package options

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/beamcql/beamcql/cql/internal/syntax"
	"github.com/beamcql/beamcql/internal/connector"
	_ "github.com/beamcql/beamcql/internal/connector/builtin" // the connectors that scripts can name
	"github.com/beamcql/beamcql/internal/data/dialect"
	"github.com/beamcql/beamcql/internal/diag"
	"github.com/beamcql/beamcql/internal/extension"
	"github.com/beamcql/beamcql/internal/extension/property"
)

// Script is what this package needs of the script that is being analyzed.
type Script interface {
	// Expand replaces ${conf:key} and, unless the value is a secret, ${env:NAME}. It is not ok after an error.
	Expand(value syntax.Name, isSecret bool) (_ syntax.Name, ok bool)
	// Setting returns what SET has given for a key, expanded in the same way. If expanding it fails, Setting reports
	// that, and the value is neither given nor ok.
	Setting(key string, isSecret bool) (_ syntax.Name, given, ok bool)
	// SharesClaim reports whether another stream has claimed a consumer group, and this one may commit to a group
	// derived from it instead.
	SharesClaim(resource string) bool
	// Claim gives a stream or table the sole use of a resource, such as a file.
	Claim(owner, resource string, at diag.Span)
	// RefuseNested reports an error if a type is an ARRAY, MAP or ROW. cannot starts the message: "CsvSerDe cannot hold".
	RefuseNested(t syntax.TypeName, cannot string) (ok bool)
}

// Resolver configures connectors and formats, and reports their faults.
type Resolver struct {
	*diag.Reporter
	Script  Script
	Zone    string
	Dialect dialect.Dialect
	// DefaultFormat is the format of a stream that names none. FormatChosen is true if it comes from SET.
	DefaultFormat string
	FormatChosen  bool
}

// Class is one use of a connector or format, with what the script gives it.
type Class struct {
	Name syntax.Name
	// Written are a stream's properties, whose keys are yet to be matched.
	Written []syntax.Property

	// The rest is set for a table.
	title       string // such as "connector 'kafka'"
	assignments []property.Assignment
	options     []property.Option
}

// ClassOf returns the Class that a stream, function or operator names, with its written properties.
func ClassOf(c *syntax.Class) Class { return Class{Name: c.Name, Written: c.Properties} }

// titled returns what messages call the class, given the name of its spec.
func (c Class) titled(name string) string { return cmp.Or(c.title, name) }

// origin returns the position of a property's value, and what messages call the property. If the script does not set
// the property, the position is that of the class's name.
func (c Class) origin(name string) (at diag.Span, label string) {
	for _, a := range c.assignments {
		if a.Property == name {
			return a.At, a.Origin
		}
	}
	for _, p := range c.Written {
		if strings.EqualFold(p.Key.Text, name) {
			return p.Value.At, name
		}
	}
	return c.Name.At, name
}

// findSpec returns a connector or format, or nil after an error.
func findSpec[C any](r Resolver, specs *extension.Specs[C], name syntax.Name) *extension.Spec[C] {
	if fault := specs.Fault(name.Text); fault != nil {
		r.Report(diag.UnknownConnector, name.At, "", "%v", fault)
		return nil
	}
	spec := specs.Lookup(name.Text)
	if spec == nil {
		hint := diag.Choices(name.Text, "the "+specs.Role+"s are", specs.Names())
		if other := connector.DataSources.Lookup(name.Text); other != nil {
			hint = "it serves lookups: write CREATE DATASOURCE name SOURCE " + other.Name
		}
		r.Report(diag.UnknownConnector, name.At, hint, "there is no %s %q", specs.Role, name.Text)
	}
	return spec
}

// Configure sets each property of config from the class, or else from SET, or else to its default.
// It reports every fault, and is ok if there was none.
func Configure[C any](r Resolver, spec *extension.Spec[C], class Class, config *C) (ok bool) {
	assignments, ok := matchWritten(r, spec, class.Written)
	assignments = append(assignments, class.assignments...)
	for _, p := range spec.Properties {
		ok = setProperty(r, spec.Name, class, p, assignments, config) && ok
	}
	return ok
}

// setProperty is Configure for one property.
func setProperty[C any](
	r Resolver, specName string, class Class, p property.Of[C], assignments []property.Assignment, config *C,
) (ok bool) {
	set := func(value syntax.Name, origin string) (ok bool) {
		err := p.Set(config, value.Text)
		if err != nil {
			r.reportValue(class, cmp.Or(origin, "property "+p.Name), value.At, err)
		}
		return err == nil
	}
	for _, a := range assignments {
		if a.Property == p.Name {
			value, ok := r.Script.Expand(nameAt(a.Value, a.At), p.Secret)
			return ok && set(value, a.Origin)
		}
	}
	value, given, ok := r.Script.Setting(p.Long, p.Secret)
	switch {
	case given:
		return set(value, "")
	case p.Default != "":
		return set(syntax.Name{Text: p.Default}, "") && ok
	case p.Required:
		r.reportMissing(class, specName, p.Name)
		return false
	}
	return ok
}

func nameAt(text string, at diag.Span) syntax.Name {
	return syntax.Name{Node: syntax.Node{At: at}, Text: text}
}

func (r Resolver) reportMissing(class Class, specName, name string) {
	if class.title != "" {
		r.Report(diag.BadProperty, class.Name.At, fmt.Sprintf("add '%s' = '...' to WITH (...)", name), "%s needs the option '%s'", class.title, name)
		return
	}
	r.Report(diag.BadProperty, class.Name.At, fmt.Sprintf("add PROPERTIES (%s = '...')", name), "%s needs the property %s", specName, name)
}

// reportValue reports the error of setting a property. origin is what the message calls the property.
func (r Resolver) reportValue(class Class, origin string, at diag.Span, err error) {
	if needed, ok := errors.AsType[property.Needs](err); ok {
		if i := slices.IndexFunc(class.options, func(o property.Option) bool { return o.Property == string(needed) }); i >= 0 {
			err = fmt.Errorf("needs '%s'", class.options[i].Key)
		}
	}
	r.Report(diag.BadProperty, at, OutsideHint(at), "%s %v", origin, err)
}

// OutsideHint returns the hint for a value that was given outside the script, and "" for any other position.
func OutsideHint(at diag.Span) string {
	if at == diag.Outside {
		return "it was given outside the script, as by --set"
	}
	return ""
}

// matchWritten finds the property of each key. An unknown key is a warning, and a repeated one an error.
func matchWritten[C any](r Resolver, spec *extension.Spec[C], written []syntax.Property) (assignments []property.Assignment, ok bool) {
	ok = true
	for _, p := range written {
		i := slices.IndexFunc(spec.Properties, func(known property.Of[C]) bool { return known.Matches(p.Key.Text) })
		if i < 0 {
			if slices.ContainsFunc(spec.Properties, func(known property.Of[C]) bool { return known.Secret }) {
				r.Conceal(p.Value.At) // it may be a password under another name
			}
			r.Report(diag.UnknownProperty, p.Key.At, propertyHint(p.Key.Text, spec.PropertyNames()), "%s has no property %q", spec.Name, p.Key.Text)
			continue
		}
		name := spec.Properties[i].Name
		if slices.ContainsFunc(assignments, func(a property.Assignment) bool { return a.Property == name }) {
			r.Report(diag.Duplicate, p.Key.At, "", "property %s is given twice", name)
			ok = false
			continue
		}
		assignments = append(assignments, property.Assignment{Property: name, Value: p.Value.Text, At: p.Value.At})
	}
	return assignments, ok
}

// propertyHint returns the hint for an unknown key: a near spelling, or else the connector or format that has such a
// property, or else the valid names.
func propertyHint(key string, names []string) string {
	return cmp.Or(
		diag.DidYouMean(key, names),
		ownerHint(key, formats, "SERDE"), ownerHint(key, connector.Sources, "SOURCE"), ownerHint(key, connector.Sinks, "SINK"),
		ownerHint(key, connector.DataSources, "the data source"),
		diag.Choices(key, "its properties are", names))
}

func ownerHint[C any](key string, specs *extension.Specs[C], keyword string) string {
	if spec := specs.Owner(func(p property.Of[C]) bool { return p.Matches(key) }); spec != nil {
		return fmt.Sprintf("it is a property of %s %s", keyword, spec.Name)
	}
	return ""
}

// IsLongName reports whether a key of SET gives the default of a property of some connector or format.
func IsLongName(key string) bool {
	return connector.Sources.HasLong(key) || connector.Sinks.HasLong(key) || connector.DataSources.HasLong(key) || formats.HasLong(key)
}
