package connector

import (
	"regexp"
	"slices"

	"github.com/beamcql/beamcql/internal/format"
)

var readNullProperty = Property[format.Config]{
	Name: "null", Doc: "Further texts that are read as NULL, separated by commas, such as `NA,-`.", Set: nullProperty.Set,
}

var jsonSpec = &Spec[format.Config]{
	Name: format.JSON, Class: "serde." + format.JSON,
	Doc: "A record is an object, whose fields are matched to the columns by name. It writes one on each line. See [JSON](#json).",
	Properties: append([]Property[format.Config]{{
		Name: "root", Doc: "The dotted path of the array of records in a file, such as `data.items`. Its names must match exactly.",
		Set: func(c *format.Config, value string) error {
			c.Root = value
			return invalid(format.CheckRoot(value))
		},
	}, readNullProperty, ignoreErrorsProperty}, textProperties...),
}

var keyValueSpec = &Spec[format.Config]{
	Name: format.KeyValue, Class: "serde." + format.KeyValue,
	Doc: "A line of `k=v` pairs in any order, whose keys are matched as in [JSON](#json). A missing key or an empty value is NULL. " +
		"There is no quoting, so a value that holds the separator or a line break cannot be written, and is a bad row.",
	Properties: append([]Property[format.Config]{{
		Name: "separator", Long: "serde.keyvalueserde.separator", Default: ",", Doc: "What stands between the pairs.",
		Set: func(c *format.Config, value string) error {
			c.Separator = value
			return invalid(format.CheckSeparator(format.KeyValue, value))
		},
	}, readNullProperty}, textProperties...),
}

var regexSpec = &Spec[format.Config]{
	Name: format.Regex, Class: "serde." + format.Regex,
	Doc: "Reads lines, such as those of a log, and cannot write. A line in which the pattern is not found is a bad row. " +
		"A group that is empty, or takes no part in the match, is NULL.",
	Properties: append([]Property[format.Config]{{
		Name: "pattern", Required: true,
		Doc: "A regular expression in RE2's syntax, with a group for each column: in their order or, if any is named as in `(?P<status>\\d+)`, by name. " +
			"`^` and `$` make it match the whole line.",
		Set: func(c *format.Config, value string) error {
			c.Pattern = value
			_, err := regexp.Compile(value)
			return invalid(err)
		},
	}, readNullProperty}, textProperties...),
}

var binarySpec = &Spec[format.Config]{
	Name: format.Binary, Class: "serde." + format.Binary,
	Doc:        "Fields of fixed widths. See [binary records](#binary-records).",
	Properties: slices.Concat(binaryProperties, []Property[format.Config]{readNullProperty}, timeProperties),
}
