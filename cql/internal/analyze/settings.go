package analyze

import (
	"errors"
	"maps"
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/beamcql/beamcql/cql/internal/syntax"
	"github.com/beamcql/beamcql/internal/connector"
	"github.com/beamcql/beamcql/internal/diag"
	"github.com/beamcql/beamcql/internal/format"
	"github.com/beamcql/beamcql/internal/plan"
)

// Settings is what SET configures.
type Settings struct {
	plan.Settings
	DefaultFormat string
}

// SettingSpecs declares the keys of SET.
var SettingSpecs = []connector.Property[Settings]{
	{
		Name: "timezone", Long: "streaming.operator.timezone", Default: "UTC",
		Doc: "The zone of text without an offset, of date functions and of windows that count days: " +
			"a name such as `Europe/Oslo`, or an offset such as `GMT+08:00`.",
		Set: func(s *Settings, value string) error { return connector.SetZone(&s.Zone, value) },
	},
	{
		Name: "on.error", Default: "fail", Doc: "`fail` stops the job at a bad row. `skip` counts the row and goes on.",
		Set: func(s *Settings, value string) error {
			i, err := connector.OneOf(value, "fail", "skip")
			s.SkipBadRows = i == 1
			return err
		},
	},
	{
		Name: "on.error.max", Doc: "With `skip`, the job still fails if it has more bad rows than this.",
		Set: func(s *Settings, value string) error { return connector.SetInt(&s.MaxBadRows, value, 0, math.MaxInt64) },
	},
	{
		Name: "emit.on", Default: "arrival", Doc: "`arrival` emits for a group when a row enters it. `update` also emits when rows only leave.",
		Set: func(s *Settings, value string) error {
			i, err := connector.OneOf(value, "arrival", "update")
			s.EmitUpdates = i == 1
			return err
		},
	},
	{
		Name: "end.flush", Default: "true",
		Doc: "Whether the end of the input releases unfinished ROWS and TRIGGER BY batches, and what sort windows still hold.",
		Set: func(s *Settings, value string) error { return connector.SetBool(&s.EndFlush, value) },
	},
	{
		Name: "streaming.serde.default", Default: format.Simple,
		Doc: "The format of a stream that has no SERDE, unless its file ends in `.csv` or `.tsv`.",
		Set: func(s *Settings, value string) error {
			if spec, _ := connector.Formats.Lookup(value); spec == nil {
				return errors.New("must be a format, such as " + strings.Join(connector.Formats.Names(), " or "))
			}
			s.DefaultFormat = value
			return nil
		},
	},
}

// variable is the value of one key of SET.
type variable struct {
	syntax.Property
	overridden bool // it comes from outside the script, and has no position
}

// settingKey returns the key under which a setting is kept, whichever of its names is used.
func settingKey(key string) string {
	for _, spec := range SettingSpecs {
		if spec.Matches(key) {
			return spec.Name
		}
	}
	return strings.ToLower(key)
}

func (a *analyzer) override() {
	for key, value := range a.options.Overrides {
		a.variables[settingKey(key)] = variable{syntax.Property{Key: syntax.Name{Text: key}, Value: syntax.Name{Text: value}}, true}
	}
}

func (a *analyzer) set(s *syntax.Set) {
	key := settingKey(s.Key.Text)
	if a.variables[key].overridden {
		return
	}
	if value, ok := a.expand(s.Value); ok {
		a.variables[key] = variable{Property: syntax.Property{Key: s.Key, Value: value}}
	}
}

// readSettings applies every SET so far to the whole of the application in hand.
func (a *analyzer) readSettings() {
	settings := Settings{Settings: plan.Settings{MaxBadRows: -1}}
	for _, spec := range SettingSpecs {
		if spec.Default != "" {
			_ = spec.Set(&settings, spec.Default) // defaults are valid
		}
		if v, ok := a.variables[spec.Name]; ok {
			if err := spec.Set(&settings, v.Value.Text); err != nil {
				a.Report(diag.BadProperty, v.Value.At, v.origin(), "setting %s %v", spec.Name, err)
			}
		}
	}
	a.settings, a.defaultFormat = settings.Settings, settings.DefaultFormat
}

func (v variable) origin() string {
	if v.overridden {
		return "it was given outside the script, as by --set"
	}
	return ""
}

func (a *analyzer) warnOfUnreadSettings() {
	var known []string
	for _, spec := range SettingSpecs {
		known = append(known, spec.Name)
	}
	for _, key := range slices.Sorted(maps.Keys(a.variables)) {
		v := a.variables[key]
		if a.Errors() > 0 || a.expanded[key] || slices.Contains(known, key) ||
			connector.Sources.HasLong(key) || connector.Sinks.HasLong(key) || connector.Formats.HasLong(key) {
			continue
		}
		hint := diag.Choices(key, "the settings are", known)
		if v.overridden {
			hint = v.origin() + "; " + hint
		}
		a.Report(diag.UnknownProperty, v.Key.At, hint, "nothing reads the setting %q", v.Key.Text)
	}
}

var reference = regexp.MustCompile(`\$\{(?i:(conf|env)):([^}]*)\}`)

const maxValueBytes = 64 << 10

// expand replaces ${conf:key} and ${env:NAME} in a value.
func (a *analyzer) expand(value syntax.Name) (syntax.Name, bool) {
	errorsBefore, length := a.Errors(), len(value.Text)
	value.Text = reference.ReplaceAllStringFunc(value.Text, func(match string) string {
		parts := reference.FindStringSubmatch(match)
		text := a.lookup(value.At, strings.EqualFold(parts[1], "env"), parts[2])
		if length += len(text); length > maxValueBytes {
			return ""
		}
		return text
	})
	if length > maxValueBytes {
		a.Report(diag.TooLarge, value.At, "", "the value is longer than %d KiB", maxValueBytes>>10)
	}
	return value, a.Errors() == errorsBefore
}

func (a *analyzer) lookup(at diag.Span, inEnvironment bool, name string) string {
	if inEnvironment {
		text, ok := a.options.LookupEnv(name)
		if !ok {
			a.Report(diag.BadProperty, at, "", "the environment has no variable %s", name)
		}
		return text
	}
	key := settingKey(name)
	a.expanded[key] = true
	if v, ok := a.variables[key]; ok {
		return v.Value.Text
	}
	for _, spec := range SettingSpecs {
		if spec.Name == key {
			return spec.Default
		}
	}
	hint := diag.DidYouMean(name, slices.Sorted(maps.Keys(a.variables)))
	if hint == "" {
		hint = "give it with SET, or with --set " + name + "=VALUE"
	}
	a.Report(diag.BadProperty, at, hint, "there is no setting %q", name)
	return ""
}
