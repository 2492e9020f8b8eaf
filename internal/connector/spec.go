package connector

import (
	"reflect"

	"github.com/beamcql/beamcql/internal/extension"
	"github.com/beamcql/beamcql/internal/extension/property"
	"github.com/beamcql/beamcql/internal/format"
)

// These are the types of package extension, as formats use them.
type (
	Spec[C any]     = extension.Spec[C]
	Registry[C any] = extension.Specs[C]
	Property[C any] = property.Of[C]
)

func setChoice(to *string, value string, choices ...string) error {
	i, err := property.OneOf(value, choices...)
	*to = choices[i]
	return err
}

// CheckFormat says why no script could have configured a format.
func CheckFormat(c format.Config) error {
	if err := Formats.CheckSaved(c.Name, c.Properties); err != nil {
		return err
	}
	return c.Check()
}

// AddFormat is AddSource for a format, which it also makes known to package format.
func AddFormat(name string, u *extension.User, open func(config reflect.Value) (format.Codec, error), fault error) error {
	shared := textProperties
	if u.Typed() {
		shared = []Property[format.Config]{encodingProperty}
	}
	fault = Formats.AddUser(Spec[format.Config]{Name: name, User: u, Properties: shared}, fault, func(c *format.Config) *extension.Values { return &c.Properties })
	if fault != nil {
		return fault
	}
	return format.Register(name, &format.User{Config: u.Config, Record: u.Record, Open: open})
}
