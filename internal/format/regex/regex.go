// Package regex is the format RegexSerDe, whose columns are the groups of a regular expression.
package regex

import (
	"errors"
	"fmt"
	"regexp"
	"slices"

	"github.com/beamcql/beamcql/internal/data/types"
	"github.com/beamcql/beamcql/internal/diag"
	"github.com/beamcql/beamcql/internal/extension"
	"github.com/beamcql/beamcql/internal/format"
)

// Name is the format's name in scripts.
const Name = "RegexSerDe"

// Options is the format, with its own properties.
type Options struct {
	Pattern string `json:"pattern,omitzero"`
}

var spec = &format.Spec{Spec: extension.Spec[format.Config]{
	Name: Name, Class: "serde." + Name,
	Doc: "Reads lines, such as those of a log, and cannot write. A line in which the pattern is not found is a bad row. " +
		"A group that is empty, or takes no part in the match, is NULL.",
	Properties: slices.Concat(
		[]format.Property{patternProperty, format.NullProperty()}, format.TextProperties, format.SpellingProperties),
}}

var patternProperty = format.Property{
	Name: "pattern", Required: true,
	Doc: "A regular expression in RE2's syntax, with a group for each column: in their order or, " +
		"if any is named as in `(?P<status>\\d+)`, by name. `^` and `$` make it match the whole line.",
	Set: func(c *format.Config, value string) error {
		options := format.Edit[Options](c)
		options.Pattern = value
		return format.Invalid(options.Check(*c))
	},
}

func (*Options) Spec() *format.Spec    { return spec }
func (*Options) Traits() format.Traits { return format.Traits{Text: true, Lenient: true} }

var errReadOnly = errors.New(Name + " can only read")

func (o *Options) Check(format.Config) error {
	_, err := regexp.Compile(o.Pattern)
	return err
}

func (o *Options) CheckColumns(_ format.Config, columns types.Schema, writing bool) error {
	if writing {
		return errReadOnly
	}
	_, _, err := compileGroups(o.Pattern, columns)
	return err
}

// compileGroups returns the group of each column: by name if the pattern names any, and otherwise by position.
func compileGroups(pattern string, columns types.Schema) (re *regexp.Regexp, groups []int, err error) {
	if re, err = regexp.Compile(pattern); err != nil {
		return nil, nil, err
	}
	groups = make([]int, len(columns))
	if !slices.ContainsFunc(re.SubexpNames(), func(name string) bool { return name != "" }) {
		if re.NumSubexp() != len(columns) {
			return nil, nil, fmt.Errorf("the pattern has %s for %s; (?:...) is a group that is no column",
				diag.Plural(re.NumSubexp(), "group"), diag.Plural(len(columns), "column"))
		}
		for i := range groups {
			groups[i] = i + 1
		}
		return re, groups, nil
	}
	names := format.NewKeyedFields(columns)
	for group, name := range re.SubexpNames() {
		switch column, like := names.Match(name); {
		case name == "":
		case like == format.NoMatch:
			return nil, nil, fmt.Errorf("the pattern's group %s is no column; declare it, or drop its name", name)
		case groups[column] != 0:
			return nil, nil, fmt.Errorf("the pattern has two groups for column %s", columns[column].Name)
		default:
			groups[column] = group
		}
	}
	if i := slices.Index(groups, 0); i >= 0 {
		return nil, nil, fmt.Errorf("the pattern names its groups, and has none for column %s", columns[i].Name)
	}
	return re, groups, nil
}

func (o *Options) NewDecoder(d *format.Settings, declared types.Schema, used []int) (format.Decoder, error) {
	re, groups, err := compileGroups(o.Pattern, declared)
	if err != nil {
		return nil, err
	}
	return &decoder{Cells: format.NewCells(d, declared, used), matcher: newMatcher(re), groups: groups}, nil
}

func (*Options) NewEncoder(*format.Settings, types.Schema) (format.Encoder, error) {
	return nil, errReadOnly
}

type decoder struct {
	format.Cells
	matcher *matcher
	groups  []int // by declared column
}

func (r *decoder) Decode(rec format.Record, _ int64, row int) error {
	bounds := r.matcher.match(rec.Text)
	if bounds == nil {
		return format.RecordErrorf(rec.Text, " does not match the pattern")
	}
	r.StartRow(row)
	for i := range r.Columns {
		c, value := &r.Columns[i], ""
		if group := 2 * r.groups[c.Index]; bounds[group] >= 0 {
			value = rec.Text[bounds[group]:bounds[group+1]]
		}
		if reason := r.SetText(c, row, value); reason != "" {
			return errors.New(reason)
		}
	}
	return nil
}
