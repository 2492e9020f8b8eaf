// Package property describes the keys of PROPERTIES and SET, for what is built in and for users' extensions alike.
//
// A connector or format declares each key once, as an [Of]. It declares Flink's names for those keys as [Option]s,
// and reads in code, from a table's [Options], whatever no single option says.
package property

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// Of is one property of a configuration of type C.
type Of[C any] struct {
	Name     string
	Alias    string // another name, which Doc mentions
	Long     string // StreamCQL's long name; it is an alias, and SET under it gives a default
	Default  string // given to Set if the property is left out, unless empty
	Required bool
	Secret   bool // its value is or may hold a password, so Set gets it with ${env:NAME} unexpanded
	Doc      string
	Set      func(config *C, value string) error // the error completes "property X ..."
	// Get is the inverse of Set, for checking a configuration that comes from a plan file. given is false if the property
	// was left out. Get is nil for a property that a plan does not hold, or that is checked in another way.
	Get func(config *C) (value string, given bool)
}

// Matches reports whether key names p.
func (p Of[C]) Matches(key string) bool {
	return strings.EqualFold(key, p.Name) || p.Alias != "" && strings.EqualFold(key, p.Alias) || p.Long != "" && strings.EqualFold(key, p.Long)
}

// Needs is the error of a property that requires another one, whose name it holds.
type Needs string

func (n Needs) Error() string { return "needs a " + string(n) }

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
