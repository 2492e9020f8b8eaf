// Package connector declares the sources, sinks, data sources and formats: their names, their properties and their text in the manual.
// It opens nothing; the transforms under transforms/io do.
package connector

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// Spec describes a connector or format whose properties fill in a C.
type Spec[C any] struct {
	Name       string
	Class      string // StreamCQL's class name after ClassPrefix, if it has one
	Doc        string
	Properties []Property[C]
}

// Property is one key of PROPERTIES or SET.
type Property[C any] struct {
	Name     string
	Long     string // StreamCQL's name, which is an alias and which SET gives a default for
	Default  string // given to Set if the property is left out, unless empty
	Required bool
	Secret   bool // its value is or may hold a password, so Set gets it with ${env:NAME} unexpanded
	Doc      string
	Set      func(config *C, value string) error // the error completes "property X ..."
}

// Matches reports whether key names p.
func (p Property[C]) Matches(key string) bool {
	return strings.EqualFold(key, p.Name) || p.Long != "" && strings.EqualFold(key, p.Long)
}

// ClassPrefix starts the names of StreamCQL's classes.
const ClassPrefix = "com.huawei.streaming."

// Registry is the connectors of one role.
type Registry[C any] struct {
	Role  string // "source", "sink", "data source" or "format"
	Specs []*Spec[C]
	// Planned are part of the language, so scripts that use them compile, but this version cannot run them.
	Planned []*Spec[C]
}

// Lookup returns the spec with this name or class, in any case, or nil.
func (r Registry[C]) Lookup(name string) (spec *Spec[C], planned bool) {
	for i, s := range slices.Concat(r.Specs, r.Planned) {
		if strings.EqualFold(name, s.Name) || s.Class != "" && strings.EqualFold(name, ClassPrefix+s.Class) {
			return s, i >= len(r.Specs)
		}
	}
	return nil, false
}

// Names returns the names of the specs that run.
func (r Registry[C]) Names() []string {
	var names []string
	for _, s := range r.Specs {
		names = append(names, s.Name)
	}
	return names
}

// Owner returns the first spec that has a property for which is returns true, or nil.
func (r Registry[C]) Owner(is func(Property[C]) bool) *Spec[C] {
	for _, s := range slices.Concat(r.Specs, r.Planned) {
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

// CheckRuns says so if a name is among the Planned.
func (r Registry[C]) CheckRuns(name string) error {
	if spec, planned := r.Lookup(name); planned {
		return fmt.Errorf("this version cannot run the %s %s yet", r.Role, spec.Name)
	}
	return nil
}

// OneOf returns the index of value among the choices, in any case.
func OneOf(value string, choices ...string) (int, error) {
	i := slices.IndexFunc(choices, func(choice string) bool { return strings.EqualFold(strings.TrimSpace(value), choice) })
	if i < 0 {
		last := len(choices) - 1
		return 0, fmt.Errorf("must be %s or %s", strings.Join(choices[:last], ", "), choices[last])
	}
	return i, nil
}

func setChoice(to *string, value string, choices ...string) error {
	i, err := OneOf(value, choices...)
	*to = choices[i]
	return err
}

// SetBool reads true or false.
func SetBool(to *bool, value string) error {
	i, err := OneOf(value, "true", "false")
	*to = i == 0
	return err
}

// SetInt reads a whole number from least to most.
func SetInt(to *int64, value string, least, most int64) error {
	n, err := strconv.ParseInt(strings.TrimSpace(value), 10, 64)
	if err != nil || n < least || n > most {
		return fmt.Errorf("must be a whole number from %d to %d", least, most)
	}
	*to = n
	return nil
}

// within returns the properties of a part of a configuration as those of the whole.
func within[C, P any](part func(*C) *P, properties ...Property[P]) []Property[C] {
	whole := make([]Property[C], len(properties))
	for i, p := range properties {
		whole[i] = Property[C]{
			Name: p.Name, Long: p.Long, Default: p.Default, Required: p.Required, Secret: p.Secret, Doc: p.Doc,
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
