// Package connector declares the sources, sinks, data sources and formats: their names, their properties and their text in the manual.
// It opens nothing; the transforms under transforms/io do.
package connector

import (
	"errors"
	"slices"
	"strings"

	"github.com/beamcql/beamcql/internal/extension"
	"github.com/beamcql/beamcql/internal/extension/property"
)

// Spec describes a connector or format whose properties fill in a C.
type Spec[C any] struct {
	Name       string
	Class      string // StreamCQL's class name after ClassPrefix, if it has one
	Doc        string
	Properties []Property[C]
	User       *User // nil for what is built in
}

// Has reports whether key names a property.
func (s *Spec[C]) Has(key string) bool {
	return slices.ContainsFunc(s.Properties, func(p Property[C]) bool { return p.Matches(key) })
}

// Property is one key of a Spec.
type Property[C any] = property.Of[C]

// ClassPrefix starts the names of StreamCQL's classes.
const ClassPrefix = "com.huawei.streaming."

// Registry is the connectors of one role.
type Registry[C any] struct {
	Role  string // "source", "sink", "data source" or "format"
	Specs []*Spec[C]
	// Users are those that the program has registered. It may be nil.
	Users *extension.Registry[*Spec[C]]
}

// all returns the specs that are built in, and then users'.
func (r Registry[C]) all() []*Spec[C] {
	specs := slices.Clone(r.Specs)
	if r.Users == nil {
		return specs
	}
	for _, name := range r.Users.Names() {
		if spec, _, fault := r.Users.Find(name); fault == nil {
			specs = append(specs, spec)
		}
	}
	return specs
}

// Lookup returns the spec with this name or class, in any case, or nil.
func (r Registry[C]) Lookup(name string) *Spec[C] {
	if r.Users != nil {
		if spec, found, fault := r.Users.Find(name); found && fault == nil {
			return spec
		}
	}
	for _, s := range r.Specs {
		if strings.EqualFold(name, s.Name) || s.Class != "" && strings.EqualFold(name, ClassPrefix+s.Class) {
			return s
		}
	}
	return nil
}

// Names returns the names of all the specs.
func (r Registry[C]) Names() []string {
	var names []string
	for _, s := range r.all() {
		names = append(names, s.Name)
	}
	return names
}

// Owner returns the first built-in spec that has a property for which is returns true, or nil.
func (r Registry[C]) Owner(is func(Property[C]) bool) *Spec[C] {
	for _, s := range r.Specs {
		if slices.ContainsFunc(s.Properties, is) {
			return s
		}
	}
	return nil
}

// HasLong reports whether key is the long name of a property of any spec.
func (r Registry[C]) HasLong(key string) bool {
	return r.Owner(func(p Property[C]) bool { return p.Long != "" && strings.EqualFold(key, p.Long) }) != nil
}

// HasSecret reports whether key names a secret property of any spec.
func (r Registry[C]) HasSecret(key string) bool {
	return r.Owner(func(p Property[C]) bool { return p.Secret && p.Matches(key) }) != nil
}

func setChoice(to *string, value string, choices ...string) error {
	i, err := property.OneOf(value, choices...)
	*to = choices[i]
	return err
}

// within returns the properties of a part of a configuration as those of the whole.
func within[C, P any](part func(*C) *P, properties ...Property[P]) []Property[C] {
	whole := make([]Property[C], len(properties))
	for i, p := range properties {
		whole[i] = Property[C]{
			Name: p.Name, Alias: p.Alias, Long: p.Long, Default: p.Default, Required: p.Required, Secret: p.Secret, Doc: p.Doc,
			Set: func(c *C, value string) error { return p.Set(part(c), value) },
		}
	}
	return whole
}

// unused returns properties that old scripts carry and that nothing needs. A long name is the prefix and the name.
func unused[C any](prefix string, names ...string) []Property[C] {
	properties := make([]Property[C], len(names))
	for i, name := range names {
		properties[i] = Property[C]{
			Name: name, Long: prefix + name, Doc: "Accepted for StreamCQL's scripts, and unused.",
			Set: func(*C, string) error { return nil },
		}
	}
	return properties
}

func setText(to *string, value string) error {
	if strings.TrimSpace(value) == "" {
		return errors.New("must not be empty")
	}
	*to = value
	return nil
}
