package property

import (
	"slices"
	"strings"
)

// Use is a set of the things that a script does with a table.
type Use uint8

// The uses.
const (
	Reading Use = 1 << iota
	Writing
	LookingUp

	// Scanning is how a table that has no source is read: by one lookup, of all its rows.
	Scanning = Reading | LookingUp
)

// Option is one of Flink's options for a connector or a format.
// One that has no Property and is neither Own nor Absent only tunes Flink, and is accepted without effect.
type Option struct {
	Key      string // a # stands for any text
	Property string // the property that it sets, if any
	// Convert, unless nil, makes the property's value of the option's. Its error completes "option 'key' ...".
	Convert  func(value string) (string, error)
	Required bool
	Unless   string // a Required option may be left out if this other one is given
	Only     Use    // the uses for which it counts; 0 is all

	// Own means that the connector's or format's code reads it from the [Options].
	Own bool

	// Absent means that the option is refused, with the Hint, unless its value is Allowed.
	Absent  bool
	Allowed []string
	Hint    string
}

// Matches reports whether key names o, in any case.
func (o Option) Matches(key string) bool {
	before, after, varies := strings.Cut(strings.ToLower(o.Key), "#")
	key = strings.ToLower(key)
	if !varies {
		return key == before
	}
	return len(key) > len(before)+len(after) && strings.HasPrefix(key, before) && strings.HasSuffix(key, after)
}

// each returns a copy of an option for each word of keys.
func each(like Option, keys string) (options []Option) {
	for key := range strings.FieldsSeq(keys) {
		like.Key = key
		options = append(options, like)
	}
	return options
}

// Tuning returns options that are accepted without effect, one for each word of keys.
func Tuning(keys string) []Option { return each(Option{}, keys) }

// Own returns options that code reads, one for each word of keys.
func Own(keys string) []Option { return each(Option{Own: true}, keys) }

// Absent returns options that are refused for some uses unless they have an allowed value, one for each word of keys.
func Absent(only Use, keys, hint string, allowed ...string) []Option {
	return each(Option{Absent: true, Allowed: allowed, Only: only, Hint: hint}, keys)
}

// Choices returns a Convert for an option with a fixed set of values. pairs holds Flink's value and the property's in
// turn.
func Choices(pairs ...string) func(string) (string, error) {
	var flinks []string
	for pair := range slices.Chunk(pairs, 2) {
		flinks = append(flinks, pair[0])
	}
	return func(value string) (string, error) {
		i, err := OneOf(value, flinks...)
		return pairs[2*i+1], err
	}
}
