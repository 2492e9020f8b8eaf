package extension

import (
	"cmp"
	"fmt"
	"io/fs"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/beamcql/beamcql/internal/diag/secret"
	"github.com/beamcql/beamcql/internal/extension/property"
)

// Values are the properties of one use of an extension, as a plan carries them: by name in lower case, with a secret.Ref for each secret.
type Values = map[string]string

// Config describes a struct whose exported fields are an extension's properties.
type Config struct {
	Type   reflect.Type
	fields []field
	files  []int // the fields of type fs.FS
}

type field struct {
	index               int
	name, fallback, doc string
	required, secret    bool
	parse               parser
}

func (f field) key() string { return strings.ToLower(f.name) }

var (
	validProperty = regexp.MustCompile(`^\w+([.-]\w+)*$`)
	secretKeys    sync.Map
)

// ConfigOf reads a struct's fields and their tags: `cql:"name,required,secret"` or `cql:"-"`, `default:"..."` and `doc:"..."`.
// A string whose name has "password" in it is a secret without the tag.
func ConfigOf(t reflect.Type) (*Config, error) {
	if t.Kind() != reflect.Struct {
		return nil, fmt.Errorf("its configuration must be a struct, not %s", t)
	}
	c := &Config{Type: t}
	for i := range t.NumField() {
		if err := c.add(t.Field(i)); err != nil {
			return nil, fmt.Errorf("field %s of its configuration: %w", t.Field(i).Name, err)
		}
	}
	return c, nil
}

func (c *Config) add(declared reflect.StructField) error {
	tag, tagged := declared.Tag.Lookup("cql")
	switch {
	case tag == "-" || !declared.IsExported() && !tagged && !declared.Anonymous:
		return nil
	case !declared.IsExported():
		return fmt.Errorf("it is not exported; export it, or tag it %s", "`cql:\"-\"`")
	case declared.Type == reflect.TypeFor[fs.FS]():
		c.files = append(c.files, declared.Index[0])
		return nil
	}
	options := strings.Split(tag, ",")
	f := field{
		index: declared.Index[0], name: cmp.Or(options[0], declared.Name), fallback: declared.Tag.Get("default"), doc: declared.Tag.Get("doc"),
		required: slices.Contains(options[1:], "required"), secret: slices.Contains(options[1:], "secret"), parse: parserOf(declared.Type),
	}
	for _, option := range options[1:] {
		if option != "required" && option != "secret" {
			return fmt.Errorf("its tag has the option %q; the options are required and secret", option)
		}
	}
	isString := declared.Type.Kind() == reflect.String
	f.secret = f.secret || isString && secret.Names(f.name)
	switch {
	case f.parse == nil:
		return fmt.Errorf("a property cannot have the type %s", declared.Type)
	case !validProperty.MatchString(f.name):
		return fmt.Errorf("%q cannot be the name of a property", f.name)
	case slices.ContainsFunc(c.fields, func(other field) bool { return strings.EqualFold(other.name, f.name) }):
		return fmt.Errorf("another field is also the property %s", f.name)
	case f.secret && !isString:
		return fmt.Errorf("a secret must be a string, not %s", declared.Type)
	case f.fallback != "" && f.required:
		return fmt.Errorf("the property %s is required, and so cannot have a default", f.name)
	case f.fallback != "":
		if err := c.try(f, f.fallback); err != nil {
			return fmt.Errorf("its default %w", err)
		}
	}
	c.fields = append(c.fields, f)
	if f.secret {
		secretKeys.Store(f.key(), true)
	}
	return nil
}

// try checks that a value can be parsed. A secret is not checked, since its value is not known until the job runs.
func (c *Config) try(f field, text string) error {
	if f.secret {
		return nil
	}
	return f.parse(text, reflect.New(c.Type.Field(f.index).Type).Elem())
}

// IsSecret reports whether key names a secret property of any extension.
func IsSecret(key string) bool {
	_, found := secretKeys.Load(strings.ToLower(key))
	return found
}

// HasPlainSecret reports whether any value is a secret that was written in the script, which no other process can
// resolve.
func HasPlainSecret(values Values) bool {
	return slices.ContainsFunc(slices.Collect(maps.Values(values)), func(value string) bool { return secret.Ref(value).Plain() })
}

// ReadsFiles reports whether the struct has a field for the files of ADD FILE.
func (c *Config) ReadsFiles() bool { return len(c.files) > 0 }

// Properties returns the struct's fields as properties of a configuration C. Setting one checks its value, and stores
// it in the Values that the function values finds in C. Defaults are left to Build, so that a plan holds only what its
// script says.
func Properties[C any](c *Config, values func(*C) *Values) []property.Of[C] {
	properties := make([]property.Of[C], len(c.fields))
	for i, f := range c.fields {
		doc := f.doc
		if f.fallback != "" && !f.secret {
			doc = strings.TrimSpace(fmt.Sprintf("%s The default is %s.", doc, f.fallback))
		}
		properties[i] = property.Of[C]{Name: f.name, Required: f.required, Secret: f.secret, Doc: doc, Set: func(config *C, text string) error {
			if f.secret {
				text = string(secret.Password(text))
			}
			to := values(config)
			if *to == nil {
				*to = Values{}
			}
			(*to)[f.key()] = text
			return c.try(f, text)
		}}
		properties[i].Get = func(config *C) (string, bool) {
			text, given := (*values(config))[f.key()]
			return text, given
		}
	}
	return properties
}

// Check returns an error if no script could have given these values. It is for values that come from a plan file.
func (c *Config) Check(values Values) error {
	for _, name := range slices.Sorted(maps.Keys(values)) {
		i := slices.IndexFunc(c.fields, func(f field) bool { return f.key() == name })
		if i < 0 {
			return fmt.Errorf("there is no property %.60q", name)
		}
		if err := c.try(c.fields[i], values[name]); err != nil {
			return fmt.Errorf("property %s %w", name, err)
		}
	}
	for _, f := range c.fields {
		if _, given := values[f.key()]; f.required && !given {
			return fmt.Errorf("the property %s is missing", f.name)
		}
	}
	return nil
}

// Build returns the struct with its values, its defaults and its files. It reads secrets, so it is for workers.
func (c *Config) Build(values Values, files Files) (reflect.Value, error) {
	config := reflect.New(c.Type).Elem()
	if err := c.Check(values); err != nil {
		return config, err
	}
	for _, f := range c.fields {
		text, given := values[f.key()]
		if !given {
			text = f.fallback
			if text == "" {
				continue
			}
		}
		if f.secret {
			var err error
			if text, err = secret.Ref(text).Resolve(); err != nil {
				return config, fmt.Errorf("property %s: %w", f.name, err)
			}
		}
		if err := f.parse(text, config.Field(f.index)); err != nil {
			return config, fmt.Errorf("property %s %w", f.name, err)
		}
	}
	for _, i := range c.files {
		opened, err := files.Open()
		if err != nil {
			return config, err
		}
		config.Field(i).Set(reflect.ValueOf(opened))
	}
	return config, nil
}
