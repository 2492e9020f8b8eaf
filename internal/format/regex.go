package format

import (
	"errors"
	"fmt"
	"regexp"
	"slices"

	"github.com/beamcql/beamcql/internal/data/types"
	"github.com/beamcql/beamcql/internal/diag"
)

// regexFormat builds RegexSerDe, whose columns are the groups of a pattern.
type regexFormat struct{}

var errRegexReadsOnly = errors.New(Regex + " can only read")

func (regexFormat) check(c Config) error {
	_, err := regexp.Compile(c.Pattern)
	return err
}

func (regexFormat) checkColumns(c Config, columns types.Schema, writing bool) error {
	if writing {
		return errRegexReadsOnly
	}
	_, _, err := compileGroups(c.Pattern, columns)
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
	names := newKeyedFields(columns)
	for group, name := range re.SubexpNames() {
		switch column, like := names.match(name); {
		case name == "":
		case like == unlike:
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

func (regexFormat) newDecoder(c Config, d *dialect, declared types.Schema, used []int) (recordDecoder, error) {
	re, groups, err := compileGroups(c.Pattern, declared)
	if err != nil {
		return nil, err
	}
	return &regexDecoder{cells: newCells(d, declared, used), matcher: newMatcher(re), groups: groups}, nil
}

func (regexFormat) newEncoder(Config, *dialect, types.Schema) (recordEncoder, error) {
	return nil, errRegexReadsOnly
}

type regexDecoder struct {
	cells
	matcher *matcher
	groups  []int // by declared column
}

func (r *regexDecoder) decode(rec record, _ int64, row int) (reason string) {
	bounds := r.matcher.match(rec.text)
	if bounds == nil {
		return excerpt(rec.text) + " does not match the pattern"
	}
	r.startRow(row)
	for i := range r.columns {
		c, value := &r.columns[i], ""
		if group := 2 * r.groups[c.index]; bounds[group] >= 0 {
			value = rec.text[bounds[group]:bounds[group+1]]
		}
		if reason := r.setText(c, row, value); reason != "" {
			return reason
		}
	}
	return ""
}
