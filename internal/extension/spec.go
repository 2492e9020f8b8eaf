package extension

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/beamcql/beamcql/internal/data/gotype"
	"github.com/beamcql/beamcql/internal/data/types"
	"github.com/beamcql/beamcql/internal/extension/property"
)

// ClassPrefix starts the names of StreamCQL's classes.
const ClassPrefix = "com.huawei.streaming."

// Spec describes a connector or format, built in or a user's, whose properties fill in a C.
type Spec[C any] struct {
	Name       string
	Class      string // StreamCQL's class name after ClassPrefix, if it has one
	Doc        string
	Properties []property.Of[C]
	// New returns the configuration before any property is set. If it is nil, that is the zero C.
	New  func() C
	User *User // nil for what is built in
}

// Has reports whether key names a property.
func (s *Spec[C]) Has(key string) bool {
	return slices.ContainsFunc(s.Properties, func(p property.Of[C]) bool { return p.Matches(key) })
}

// PropertyNames returns the name of each property. s may be nil.
func (s *Spec[C]) PropertyNames() (names []string) {
	if s == nil {
		return nil
	}
	for _, p := range s.Properties {
		names = append(names, p.Name)
	}
	return names
}

// SharedProperties returns those that do not come from a user's Config.
func (s *Spec[C]) SharedProperties() []property.Of[C] {
	if s.User == nil {
		return s.Properties
	}
	return s.Properties[len(s.User.Config.fields):]
}

// Specs is the connectors or formats of one role.
type Specs[C any] struct {
	Role  string // "source", "sink", "data source" or "format"
	Specs []*Spec[C]
	// Users are those that the program has registered.
	Users *Registry[*Spec[C]]
}

// Lookup returns the spec with this name or class, in any case, or nil.
func (r Specs[C]) Lookup(name string) *Spec[C] {
	if spec, found, fault := r.Users.Find(name); found && fault == nil {
		return spec
	}
	for _, s := range r.Specs {
		if strings.EqualFold(name, s.Name) || s.Class != "" && strings.EqualFold(name, ClassPrefix+s.Class) {
			return s
		}
	}
	return nil
}

// Names returns the names of the specs that are built in, and then of users'.
func (r Specs[C]) Names() []string {
	var names []string
	for _, s := range r.Specs {
		names = append(names, s.Name)
	}
	return append(names, r.Users.Names()...)
}

// Owner returns the first built-in spec with a property that satisfies a predicate, or nil.
func (r Specs[C]) Owner(is func(property.Of[C]) bool) *Spec[C] {
	for _, s := range r.Specs {
		if slices.ContainsFunc(s.Properties, is) {
			return s
		}
	}
	return nil
}

// HasLong reports whether key is the long name of a property of any built-in spec.
func (r Specs[C]) HasLong(key string) bool {
	return r.Owner(func(p property.Of[C]) bool { return p.Long != "" && strings.EqualFold(key, p.Long) }) != nil
}

// HasSecret reports whether key names a secret property of any built-in spec.
func (r Specs[C]) HasSecret(key string) bool {
	return r.Owner(func(p property.Of[C]) bool { return p.Secret && p.Matches(key) }) != nil
}

// User returns the user's connector or format of this name, or nil.
func (r Specs[C]) User(name string) *User {
	if spec := r.Lookup(name); spec != nil {
		return spec.User
	}
	return nil
}

// Fault returns what was wrong with the registration of a name.
func (r Specs[C]) Fault(name string) error {
	_, _, fault := r.Users.Find(name)
	return fault
}

// AddUser registers a user's spec or, if fault is not nil, that error. The spec gets the properties of the user's
// Config, stored in the Values that the function values finds. Of the properties that it already has, it keeps those
// whose names the Config does not use.
func (r Specs[C]) AddUser(spec Spec[C], fault error, values func(*C) *Values) error {
	if taken := r.Lookup(spec.Name); taken != nil && taken.User == nil {
		fault = fmt.Errorf("a built-in %s has that name", r.Role)
	}
	if fault != nil {
		return r.Users.Add(spec.Name, nil, fault)
	}
	shared := spec.Properties
	spec.Properties = Properties(spec.User.Config, values)
	for _, p := range shared {
		if !spec.Has(p.Name) {
			spec.Properties = append(spec.Properties, p)
		}
	}
	return r.Users.Add(spec.Name, &spec, nil)
}

// CheckSaved returns an error if a plan file names a spec that this program lacks, or gives a user's spec invalid
// values.
func (r Specs[C]) CheckSaved(name string, users Values) error {
	switch spec := r.Lookup(name); {
	case spec == nil || spec.Name != name:
		return cmp.Or(r.Fault(name), fmt.Errorf("there is no %s %.60q, built in or registered by this program", r.Role, name))
	case spec.User != nil:
		return spec.User.Config.Check(users)
	case len(users) > 0:
		return fmt.Errorf("it has a value that %s does not take", name)
	}
	return nil
}

// User is what the compiler knows of a source, sink or format that is written in Go.
type User struct {
	Config *Config
	Row    reflect.Type
	// Record describes Row's columns. It is nil for a connector whose elements are encoded records, and for a format
	// whose rows are map[string]string.
	Record *gotype.Record
	Live   bool // of a source
}

// NewUser describes a user's connector or format. If its row type is among the opaque ones, it has no Record.
func NewUser(row, config reflect.Type, opaque ...reflect.Type) (u *User, err error) {
	u = &User{Row: row}
	u.Config, err = ConfigOf(config)
	if err != nil || slices.Contains(opaque, row) {
		return u, err
	}
	if u.Record, err = gotype.RecordOf(row); err != nil {
		return u, fmt.Errorf("its row: %w", err)
	}
	return u, nil
}

// Typed reports whether the rows are Go values with columns of their own. u may be nil.
func (u *User) Typed() bool { return u != nil && u.Record != nil }

// Mismatch says why a stream's columns cannot be read from the user's rows, or written to them. It returns nil if they
// can. u may be nil.
func (u *User) Mismatch(columns types.Schema, writing bool) *gotype.Mismatch {
	if !u.Typed() {
		return nil
	}
	return u.Record.Check(columns, writing)
}
