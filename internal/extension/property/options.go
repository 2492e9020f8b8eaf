package property

import (
	"fmt"
	"slices"
	"strings"

	"github.com/beamcql/beamcql/internal/data/types"
	"github.com/beamcql/beamcql/internal/diag"
)

// Pair is a key and its value as a script has them.
type Pair struct {
	Key, Value     string
	KeyAt, ValueAt diag.Span
}

// Assignment gives a property a value, whose ${conf:} and ${env:} are yet to be expanded.
type Assignment struct {
	Property, Value string
	At              diag.Span
	// Origin is what messages call it, such as "option 'topic'". It is empty for a property that a script sets by name.
	Origin string
}

// Table is what CREATE TABLE says, as far as connectors and formats need it.
type Table struct {
	Name    string
	At      diag.Span    // of the name
	Columns types.Schema // those of its records, and so neither computed nor metadata
	// ColumnsAt has the place of each column's name.
	ColumnsAt  []diag.Span
	PrimaryKey []string
	KeyAt      diag.Span // of the first column of the PrimaryKey
	With       []Pair
}

// Option returns one of the table's options as it is written.
func (t *Table) Option(key string) (Pair, bool) {
	i := slices.IndexFunc(t.With, func(p Pair) bool { return strings.EqualFold(p.Key, key) })
	if i < 0 {
		return Pair{}, false
	}
	return t.With[i], true
}

// Options turns a table's options into the Assignments for its connector or its format, for one use of the table.
// It reports each fault at the option that has it.
type Options struct {
	*diag.Reporter
	*Table
	Use Use
	// Prefix starts every key that the methods are given, as "csv." does for a format.
	Prefix string
	// Expand replaces ${conf:} and, unless the value is a secret, ${env:}. It is not ok after an error.
	Expand func(value string, at diag.Span, isSecret bool) (_ string, ok bool)
	// Known reports whether the table takes a key. One that it does not may be a misspelling of a key that is missing.
	Known func(key string) bool

	Assignments []Assignment
	// Failed is set once an option has had an error.
	Failed bool
}

// Report reports a diagnostic, and sets Failed unless that is a warning.
func (o *Options) Report(code diag.Code, at diag.Span, hint, format string, args ...any) {
	o.Reporter.Report(code, at, hint, format, args...)
	o.Failed = o.Failed || !code.Warning
}

// Apply assigns the properties that the table's options stand for: those of Flink's, and those given by their own names.
func (o *Options) Apply(flinks []Option, properties []string) {
	for _, written := range o.With {
		key, ok := strings.CutPrefix(strings.ToLower(written.Key), o.Prefix)
		if !ok {
			continue
		}
		if i := slices.IndexFunc(flinks, func(option Option) bool { return option.Matches(key) }); i >= 0 {
			o.apply(flinks[i], key, written)
		} else if i := slices.IndexFunc(properties, func(name string) bool { return strings.EqualFold(name, key) }); i >= 0 {
			o.Imply(properties[i], key, written.Value)
		}
	}
}

func (o *Options) apply(option Option, key string, written Pair) {
	switch {
	case option.Only != 0 && option.Only&o.Use == 0:
	case option.Absent && option.Allowed == nil:
		o.Report(diag.NotYet, written.KeyAt, option.Hint, "the option '%s' is not supported yet", written.Key)
	case option.Absent:
		value, ok := o.Value(key)
		if ok && !slices.ContainsFunc(option.Allowed, func(allowed string) bool { return strings.EqualFold(allowed, value) }) {
			o.Report(diag.NotYet, written.ValueAt, option.Hint, "'%s' = '%s' is not supported yet", written.Key, diag.Shorten(value, 40))
		}
	case option.Convert != nil:
		if value, ok := o.Converted(key, option.Convert); ok {
			o.Imply(option.Property, key, value)
		}
	case option.Property != "":
		o.Imply(option.Property, key, written.Value)
	}
}

// Has reports whether an option is given.
func (o *Options) Has(key string) bool {
	_, given := o.Option(o.Prefix + key)
	return given
}

// ValueAt returns the place of an option's value or, if it is not given, that of the table's name.
func (o *Options) ValueAt(key string) diag.Span {
	if written, given := o.Option(o.Prefix + key); given {
		return written.ValueAt
	}
	return o.At
}

// spelled returns a key as the script has it.
func (o *Options) spelled(key string) string {
	if written, given := o.Option(o.Prefix + key); given {
		return written.Key
	}
	return o.Prefix + key
}

// Imply assigns a property, unless it has a value already. A fault in the value is reported as that of an option.
func (o *Options) Imply(property, key, value string) {
	o.Assign(Assignment{Property: property, Value: value, At: o.ValueAt(key), Origin: "option '" + o.spelled(key) + "'"})
}

// Assign adds an assignment, unless its property has one already.
func (o *Options) Assign(a Assignment) {
	if !slices.ContainsFunc(o.Assignments, func(other Assignment) bool { return other.Property == a.Property }) {
		o.Assignments = append(o.Assignments, a)
	}
}

// Unassign takes back the assignment of a property.
func (o *Options) Unassign(property string) {
	o.Assignments = slices.DeleteFunc(o.Assignments, func(a Assignment) bool { return a.Property == property })
}

// Value returns an option's value, expanded. It is not ok if the option is left out, or after an error.
func (o *Options) Value(key string) (_ string, ok bool) { return o.value(key, false) }

// SecretValue is Value for an option that may hold a password, and so keeps its ${env:NAME}.
func (o *Options) SecretValue(key string) (_ string, ok bool) { return o.value(key, true) }

func (o *Options) value(key string, isSecret bool) (string, bool) {
	written, given := o.Option(o.Prefix + key)
	if !given {
		return "", false
	}
	value, ok := o.Expand(written.Value, written.ValueAt, isSecret)
	o.Failed = o.Failed || !ok
	return value, ok
}

// Converted is Value, after a conversion whose error completes "option 'key' ...".
func (o *Options) Converted(key string, convert func(string) (string, error)) (_ string, ok bool) {
	value, ok := o.Value(key)
	if !ok {
		return "", false
	}
	value, err := convert(value)
	if err != nil {
		o.Report(diag.BadProperty, o.ValueAt(key), "", "option '%s' %v", o.spelled(key), err)
	}
	return value, err == nil
}

// OneOf returns the choice that an option makes. The first is the default.
func (o *Options) OneOf(key string, choices ...string) string {
	chosen := 0
	o.Converted(key, func(value string) (_ string, err error) {
		chosen, err = OneOf(value, choices...)
		return value, err
	})
	return choices[chosen]
}

// IsTrue reads an option that is false by default.
func (o *Options) IsTrue(key string) bool { return o.OneOf(key, "false", "true") == "true" }

// Int reads an option into n, which it leaves alone if the option is left out or wrong.
func (o *Options) Int(key string, n *int64, least, most int64) (given bool) {
	_, given = o.Converted(key, func(value string) (string, error) { return value, SetInt(n, value, least, most) })
	return given
}

// Require reports that the table needs an option, unless it has it, and returns whether it has.
func (o *Options) Require(key, example string) bool {
	if o.Has(key) {
		return true
	}
	key = o.Prefix + key
	hint := fmt.Sprintf("add '%s' = '%s' to WITH (...)", key, example)
	for _, written := range o.With {
		if diag.DidYouMean(written.Key, []string{key}) != "" && !o.Known(written.Key) {
			hint = fmt.Sprintf("is '%s' meant to be '%s'?", written.Key, key)
		}
	}
	o.Report(diag.BadProperty, o.At, hint, "table %s needs the option '%s'", o.Name, key)
	return false
}

// Flink is a format under one of Flink's names.
type Flink struct {
	Name    string
	Options []Option // without the prefix, which is the name and a dot
	// Finish, unless nil, assigns the properties that no single option gives.
	Finish func(*Options)
}
