package connector

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/beamcql/beamcql/internal/format"
	"github.com/beamcql/beamcql/internal/secret"
	"github.com/beamcql/beamcql/internal/types"
)

// values has properties by name, each of which prints as a script would give it.
type values map[string]any

func millis(n int64) string { return fmt.Sprint(n, "ms") }

// Check says why no script could have configured s.
func (s Source) Check() error {
	return Sources.rebuild(s.Name, s, Source{Name: s.Name}, values{
		"path": s.Path, EventTimeProperty: s.EventTime, "event.delay": millis(s.EventDelay), "event.idle": millis(s.EventIdle),
		"event.unit": map[int]string{0: "s", 3: "ms", 6: "us", 9: "ns"}[s.EventPrecision],
	})
}

// Check says why no script could have configured s for a stream with these columns.
func (s Sink) Check(columns types.Schema) error {
	for _, key := range s.KeyColumns() {
		if !slices.ContainsFunc(columns, func(c types.Column) bool { return strings.EqualFold(c.Name, key) }) {
			return fmt.Errorf("the key %.60q is not a column", key)
		}
	}
	blank := Sink{Name: s.Name, Shards: 1, PrintEvery: 1}
	if s.Name == ConsoleOutput {
		blank = Console
	}
	given := values{"path": s.Path, "ordered": !s.Unordered, "shards": s.Shards, "printFrequence": s.PrintEvery, "table": s.Table}
	if s.Key != "" {
		given["key"] = s.Key
	}
	s.Database.addTo(given)
	return Sinks.rebuild(s.Name, s, blank, given)
}

// Check says why no script could have configured d.
func (d DataSource) Check() error {
	given := values{"path": d.Path, "rows.max": d.MaxRows, "cache.size": d.CacheSize}
	if d.CacheTTL != 0 {
		given["cache.ttl"] = millis(d.CacheTTL)
	}
	d.Database.addTo(given)
	return DataSources.rebuild(d.Name, d, DataSource{Name: d.Name}, given)
}

// CheckFormat says why no script could have configured a format.
func CheckFormat(c format.Config) error {
	if spec, planned := Formats.Lookup(c.Name); planned && spec.Name == c.Name {
		return nil
	}
	return c.Check()
}

// addTo gives the properties of d. A password that is already hidden would be hidden anew, so d is first rid of those.
func (d *Database) addTo(given values) {
	if d.Password.Plain() {
		d.Password = ""
	}
	d.URL = secret.Ref(strings.ReplaceAll(string(d.URL), "${plain:", "${env:"))
	given["url"], given["userName"], given["password"] = d.URL, d.User, d.Password
	given["timeout"], given["retries"], given["pool.size"] = millis(d.Timeout), d.Retries, d.Connections
}

// rebuild sets the properties of a blank configuration, which must then equal want. So each limit is stated once, in its property.
// A connector that cannot run yet is taken as it is.
func (r Registry[C]) rebuild(name string, want, blank C, given values) error {
	spec, planned := r.Lookup(name)
	switch {
	case spec == nil || spec.Name != name:
		return fmt.Errorf("there is no %s %.60q", r.Role, name)
	case planned:
		return nil
	}
	for _, p := range spec.Properties {
		value, ok := given[p.Name]
		if !ok {
			continue
		}
		if err := p.Set(&blank, fmt.Sprint(value)); err != nil {
			return fmt.Errorf("property %s %w", p.Name, err)
		}
		if p.Secret && strings.Contains(fmt.Sprint(blank), "${plain:") {
			return fmt.Errorf("property %s holds a plain password; give it as ${env:NAME}", p.Name)
		}
	}
	if !reflect.DeepEqual(blank, want) {
		return fmt.Errorf("it has a value that %s does not take", name)
	}
	return nil
}
