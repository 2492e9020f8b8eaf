// Package connector declares the sources, sinks and formats: their names, their properties and their text in the manual.
// It opens nothing; the transforms under transforms/io do.
package connector

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// Spec describes a connector or format whose properties fill in a C.
type Spec[C any] struct {
	Name       string
	Class      string // StreamCQL's class name after classPrefix, if it has one
	Doc        string
	Properties []Property[C]
}

// Property is one key of PROPERTIES or SET.
type Property[C any] struct {
	Name     string
	Long     string // StreamCQL's name, which is an alias and which SET gives a default for
	Default  string // given to Set if the property is left out, unless empty
	Required bool
	Doc      string
	Set      func(config *C, value string) error // the error completes "property X ..."
}

// Matches reports whether key names p.
func (p Property[C]) Matches(key string) bool {
	return strings.EqualFold(key, p.Name) || p.Long != "" && strings.EqualFold(key, p.Long)
}

const classPrefix = "com.huawei.streaming."

// Registry is the connectors of one role.
type Registry[C any] struct {
	Role  string // "source", "sink" or "format"
	Specs []*Spec[C]
	// Planned are the names that are part of the language and that this version cannot run.
	Planned []*Spec[C]
}

// Lookup returns the spec with this name or class, in any case, or nil.
func (r Registry[C]) Lookup(name string) (spec *Spec[C], planned bool) {
	for i, s := range slices.Concat(r.Specs, r.Planned) {
		if strings.EqualFold(name, s.Name) || s.Class != "" && strings.EqualFold(name, classPrefix+s.Class) {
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

// HasLong reports whether key is the long name of a property of any spec.
func (r Registry[C]) HasLong(key string) bool {
	return slices.ContainsFunc(r.Specs, func(s *Spec[C]) bool {
		return slices.ContainsFunc(s.Properties, func(p Property[C]) bool { return p.Long != "" && strings.EqualFold(key, p.Long) })
	})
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
