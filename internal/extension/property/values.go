package property

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/beamcql/beamcql/internal/diag/secret"
)

// The methods in this file bind a property to a field of its configuration, by giving it a Set and a Get.

// Text binds p to a string that must not be blank.
func (p Of[C]) Text(field func(*C) *string) Of[C] {
	return p.Parsed(field, func(value string) (string, error) {
		if strings.TrimSpace(value) == "" {
			return "", errors.New("must not be empty")
		}
		return value, nil
	})
}

// Parsed binds p to the string that parse makes of a value.
func (p Of[C]) Parsed(field func(*C) *string, parse func(value string) (string, error)) Of[C] {
	p.Set = func(config *C, value string) (err error) {
		*field(config), err = parse(value)
		return err
	}
	p.Get = func(config *C) (string, bool) { return *field(config), *field(config) != "" || p.isAlwaysSet() }
	return p
}

func (p Of[C]) isAlwaysSet() bool { return p.Required || p.Default != "" }

// Choice binds p to one of some words, which a script may write in any case.
func (p Of[C]) Choice(field func(*C) *string, choices ...string) Of[C] {
	return p.Parsed(field, func(value string) (string, error) {
		i, err := OneOf(value, choices...)
		return choices[i], err
	})
}

// Bool binds p to a boolean that is false by default.
func (p Of[C]) Bool(field func(*C) *bool) Of[C] {
	p.Default = "false"
	p.Set = func(config *C, value string) error { return SetBool(field(config), value) }
	p.Get = func(config *C) (string, bool) { return strconv.FormatBool(*field(config)), true }
	return p
}

// NegatedBool binds a property that is true by default to a field that says that it is false.
func (p Of[C]) NegatedBool(field func(*C) *bool) Of[C] {
	p.Default = "true"
	p.Set = func(config *C, value string) error {
		err := SetBool(field(config), value)
		*field(config) = !*field(config)
		return err
	}
	p.Get = func(config *C) (string, bool) { return strconv.FormatBool(!*field(config)), true }
	return p
}

// Int binds p to a whole number from least to most.
func (p Of[C]) Int(field func(*C) *int64, least, most int64) Of[C] {
	p.Set = func(config *C, value string) error { return SetInt(field(config), value, least, most) }
	p.Get = func(config *C) (string, bool) {
		return strconv.FormatInt(*field(config), 10), *field(config) != 0 || p.isAlwaysSet()
	}
	return p
}

// Millis binds p to a duration of at least so many milliseconds.
func (p Of[C]) Millis(field func(*C) *int64, least int64) Of[C] {
	p.Set = func(config *C, value string) error {
		d, ok := ParseDuration(value)
		if !ok || d < 0 {
			return errors.New("must be a duration such as 500ms, 5s, 2m, 1h or 1d")
		}
		if d.Milliseconds() < least {
			return fmt.Errorf("must be at least %dms", least)
		}
		*field(config) = d.Milliseconds()
		return nil
	}
	p.Get = func(config *C) (string, bool) {
		return strconv.FormatInt(*field(config), 10) + "ms", *field(config) != 0 || p.isAlwaysSet()
	}
	return p
}

// Password binds p to the reference that stands for a password.
func (p Of[C]) Password(field func(*C) *secret.Ref) Of[C] {
	p.Secret = true
	p.Set = func(config *C, value string) error {
		*field(config) = secret.Password(value)
		return nil
	}
	p.Get = func(config *C) (string, bool) { return string(*field(config)), true }
	return p
}

// Unused returns properties that StreamCQL's scripts carry and that nothing needs. A long name is the prefix and the name.
func Unused[C any](prefix string, names ...string) []Of[C] {
	properties := make([]Of[C], len(names))
	for i, name := range names {
		properties[i] = Of[C]{
			Name: name, Long: prefix + name, Doc: "Accepted for StreamCQL's scripts, and unused.",
			Set: func(*C, string) error { return nil },
		}
	}
	return properties
}

// Within returns the properties of a part of a configuration as those of the whole.
func Within[C, P any](part func(*C) *P, properties ...Of[P]) []Of[C] {
	whole := make([]Of[C], len(properties))
	for i, p := range properties {
		whole[i] = Of[C]{
			Name: p.Name, Alias: p.Alias, Long: p.Long, Default: p.Default, Required: p.Required, Secret: p.Secret, Doc: p.Doc,
			Set: func(config *C, value string) error { return p.Set(part(config), value) },
		}
		if p.Get != nil {
			whole[i].Get = func(config *C) (string, bool) { return p.Get(part(config)) }
		}
	}
	return whole
}
