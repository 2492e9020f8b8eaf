package connector

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/beamcql/beamcql/internal/data/types"
	"github.com/beamcql/beamcql/internal/diag/secret"
	"github.com/beamcql/beamcql/internal/extension"
	"github.com/beamcql/beamcql/internal/format"
)

// values has properties by name, each of which prints as a script would give it.
type values map[string]any

func millis(n int64) string { return fmt.Sprint(n, "ms") }

// Check says why no script could have configured s for a stream with these columns.
func (s Source) Check(columns types.Schema) error {
	_, unsuited := s.Envelope.Check(columns)
	if err := cmp.Or(Sources.checkProperties(s.Name, s.Properties), unsuited, s.CheckFeed(), s.Random.checkFields(columns)); err != nil {
		return err
	}
	given := values{
		"path": s.Path, EventTimeProperty: s.EventTime, "event.delay": millis(s.EventDelay), "event.idle": s.idleText(),
		"event.unit": map[int]string{0: "s", 3: "ms", 6: "us", 9: "ns"}[s.EventPrecision],
	}
	s.addFeed(given)
	return Sources.rebuild(s.Name, s, Source{
		Name: s.Name, Properties: s.Properties, Timed: s.Timed && s.Elements(), OnArrival: s.OnArrival && s.HasBroker(), Upserts: s.Upserts && s.Envelope.Key != "",
		Random: Random{Fields: s.Random.Fields},
	}, given)
}

// Check says why no script could have configured s for a stream with these columns.
func (s Sink) Check(columns types.Schema) error {
	for _, key := range s.KeyColumns() {
		if !slices.ContainsFunc(columns, func(c types.Column) bool { return strings.EqualFold(c.Name, key) }) {
			return fmt.Errorf("the key %.60q is not a column", key)
		}
	}
	if err := Sinks.checkProperties(s.Name, s.Properties); err != nil {
		return err
	}
	blank := Sink{Name: s.Name, Shards: 1, PrintEvery: 1, Properties: s.Properties}
	if s.Name == ConsoleOutput {
		blank = Console
	}
	if s.Name == FileOutput && slices.Contains([]Insert{InsertInto, CreateTableAs, InsertOverwrite}, s.Insert) {
		blank.Insert, blank.Keyed = s.Insert, s.Keyed
	}
	given := values{"path": s.Path, "ordered": !s.Unordered, "shards": s.Shards, "printFrequence": s.PrintEvery, "table": s.Table}
	if s.Key != "" {
		given["key"] = s.Key
	}
	if s.RollMillis != 0 {
		given["roll.interval"] = millis(s.RollMillis)
	}
	if s.RollBytes != 0 {
		given["roll.size"] = s.RollBytes
	}
	s.Database.addTo(given)
	s.addSending(given)
	return Sinks.rebuild(s.Name, s, blank, given)
}

// Check says why no script could have configured d.
func (d DataSource) Check() error {
	given := values{"path": d.Path, "rows.max": d.MaxRows, "cache.size": d.CacheSize}
	if d.CacheTTL != 0 {
		given["cache.ttl"] = millis(d.CacheTTL)
	}
	if err := DataSources.checkProperties(d.Name, d.Properties); err != nil {
		return err
	}
	d.Database.addTo(given)
	return DataSources.rebuild(d.Name, d, DataSource{Name: d.Name, Properties: d.Properties}, given)
}

// CheckFormat says why no script could have configured a format.
func CheckFormat(c format.Config) error {
	if err := Formats.checkProperties(c.Name, c.Properties); err != nil {
		return err
	}
	return c.Check()
}

// checkProperties requires a name to be known, and the values of users' properties to be those that its spec takes.
func (r Registry[C]) checkProperties(name string, users extension.Values) error {
	switch spec := r.Lookup(name); {
	case spec == nil || spec.Name != name:
		return cmp.Or(r.Fault(name), fmt.Errorf("there is no %s %.60q, built in or registered by this program", r.Role, name))
	case spec.User != nil:
		return spec.User.Config.Check(users)
	case len(users) > 0:
		return fmt.Errorf("it has a value that %s does not take", name)
	}
	return nil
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
func (r Registry[C]) rebuild(name string, want, blank C, given values) error {
	spec := r.Lookup(name)
	if spec == nil || spec.Name != name {
		return fmt.Errorf("there is no %s %.60q", r.Role, name)
	}
	properties := spec.Properties
	if spec.User != nil {
		properties = properties[spec.User.own:] // one of its own may have a built-in's name
	}
	for _, p := range properties {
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
