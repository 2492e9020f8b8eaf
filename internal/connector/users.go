package connector

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/beamcql/beamcql/internal/data/gotype"
	"github.com/beamcql/beamcql/internal/data/types"
	"github.com/beamcql/beamcql/internal/extension"
	"github.com/beamcql/beamcql/internal/format"
)

// User is what the compiler knows of a source, sink or format that is written in Go.
type User struct {
	Config *extension.Config
	Row    reflect.Type
	// Record is Row as columns. It is nil for a connector whose elements are a format's records, and for a format of texts.
	Record *gotype.Record
	Live   bool // of a source

	own int // how many of its Spec's properties, from the first, are the Config's
}

// NewUser describes a connector or format. A row of one of the opaque types is not taken apart into columns.
func NewUser(row, config reflect.Type, opaque ...reflect.Type) (u *User, err error) {
	u = &User{Row: row}
	u.Config, err = extension.ConfigOf(config)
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

// Mismatch returns what keeps a stream's columns from being read from the rows, or written to them; or nil. u may be nil.
func (u *User) Mismatch(columns types.Schema, writing bool) *gotype.Mismatch {
	if !u.Typed() {
		return nil
	}
	return u.Record.Check(columns, writing)
}

// User returns the user's connector or format of this name, or nil.
func (r Registry[C]) User(name string) *User {
	if spec := r.Lookup(name); spec != nil {
		return spec.User
	}
	return nil
}

// Fault returns what was wrong with the registration of a name.
func (r Registry[C]) Fault(name string) (fault error) {
	if r.Users != nil {
		_, _, fault = r.Users.Find(name)
	}
	return fault
}

// add registers a user's spec, or its fault. The spec has the Config's properties, and then those of shared whose names are free.
func (r Registry[C]) add(name string, u *User, fault error, values func(*C) *extension.Values, shared ...Property[C]) error {
	if taken := r.Lookup(name); taken != nil && taken.User == nil || strings.EqualFold(name, PCollection) {
		fault = fmt.Errorf("a built-in %s has that name", r.Role)
	}
	if fault != nil {
		return r.Users.Add(name, nil, fault)
	}
	spec := &Spec[C]{Name: name, User: u, Properties: extension.Properties(u.Config, values)}
	u.own = len(spec.Properties)
	for _, p := range shared {
		if !spec.Has(p.Name) {
			spec.Properties = append(spec.Properties, p)
		}
	}
	return r.Users.Add(name, spec, nil)
}

// AddSource lets scripts name a user's source. With a fault, they get that instead.
func AddSource(name string, u *User, fault error) error {
	values := func(s *Source) *extension.Values { return &s.Properties }
	if fault == nil {
		for _, p := range extension.Properties(u.Config, values) {
			if BoundSource.Has(p.Name) {
				fault = fmt.Errorf("every source has the property %s, so its configuration cannot", p.Name)
			}
		}
	}
	return Sources.add(name, u, fault, values, eventProperties...)
}

// AddSink is AddSource for a sink.
func AddSink(name string, u *User, fault error) error {
	return Sinks.add(name, u, fault, func(s *Sink) *extension.Values { return &s.Properties })
}

// AddFormat is AddSource for a format, which it also makes known to package format.
func AddFormat(name string, u *User, open func(config reflect.Value) (format.Codec, error), fault error) error {
	shared := textProperties
	if u.Typed() {
		shared = []Property[format.Config]{encodingProperty}
	}
	fault = Formats.add(name, u, fault, func(c *format.Config) *extension.Values { return &c.Properties }, shared...)
	if fault != nil {
		return fault
	}
	return format.Register(name, &format.User{Config: u.Config, Record: u.Record, Open: open})
}
