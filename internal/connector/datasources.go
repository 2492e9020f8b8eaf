package connector

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/beamcql/beamcql/internal/extension"
	"github.com/beamcql/beamcql/internal/extension/property"
)

// The names of the data sources.
const (
	RDBDataSource  = "RDBDataSource"
	FileDataSource = "FileDataSource"
)

// DataSource is a configured data source.
type DataSource struct {
	Name string `json:"name"`
	Path string `json:"path,omitzero"` // of a file

	// Properties are those of a user's data source, besides the answerProperties.
	Properties extension.Values `json:"properties,omitempty"`

	Database  Database `json:"database,omitzero"`
	MaxRows   int64    `json:"max_rows,omitzero"`     // that one query may return
	CacheSize int64    `json:"cache_size,omitzero"`   // in rows
	CacheTTL  int64    `json:"cache_ttl_ms,omitzero"` // in milliseconds; 0 is for the whole job
}

// BuiltIn reports whether d is not a user's.
func (d DataSource) BuiltIn() bool { return d.Name == RDBDataSource || d.Name == FileDataSource }

// DataSources is the registry of data sources.
var DataSources = Registry[DataSource]{
	Role: "data source", Users: &extension.Registry[*Spec[DataSource]]{Role: "data source"},
	Specs: []*Spec[DataSource]{
		{
			Name: RDBDataSource, Class: "datasource.RDBDataSource",
			Doc: "Runs a query on PostgreSQL, MySQL, MariaDB or SQLite for each row: `QUERY('select name from users where id = ?', s.id)`. " +
				"The result's columns are matched to SCHEMA by position.",
			Properties: slices.Concat(
				within(func(d *DataSource) *Database { return &d.Database }, databaseProperties("datasource.rdb.")...),
				[]Property[DataSource]{poolSize}, answerProperties, unused[DataSource]("datasource.rdb.", "driver", "decryptClass", "decryptType")),
		},
		{
			Name: FileDataSource,
			Doc: "Reads files once and holds them in memory. `QUERY('code', s.origin, ...)` pairs its columns with the values that they must equal. " +
				"The extension picks the [format](#formats), whose properties stand in the same list. A header's columns are matched to SCHEMA by name.",
			Properties: []Property[DataSource]{{
				Name: "path", Required: true, Doc: "A file, a folder or a glob, as for FileInput.",
				Set: func(d *DataSource, value string) error {
					if value == "-" {
						return errors.New("must be a file: a data source cannot read standard input")
					}
					return setPath(&d.Path, value)
				},
			}},
		},
	},
}

var poolSize = Property[DataSource]{
	Name: "pool.size", Default: "8", Doc: "The most connections, and so queries at once, of one worker process.",
	Set: func(d *DataSource, value string) error {
		return property.SetInt(&d.Database.Connections, value, 1, 256)
	},
}

// answerProperties are those of every data source that is asked about each row: a database, or a user's.
var answerProperties = []Property[DataSource]{
	{
		Name: "rows.max", Default: "10000", Doc: "The job fails if one query returns more rows than this.",
		Set: func(d *DataSource, value string) error { return property.SetInt(&d.MaxRows, value, 1, 10_000_000) },
	},
	{
		Name: "cache.size", Default: "0",
		Doc: "How many rows of answers a worker process keeps for each lookup; an empty answer counts as one. The least recently used go first.",
		Set: func(d *DataSource, value string) error { return property.SetInt(&d.CacheSize, value, 0, math.MaxInt32) },
	},
	{
		Name: "cache.ttl", Doc: "How long an answer is kept, by the wall clock, such as `10m`. By default until the job ends.",
		Set: func(d *DataSource, value string) error {
			if d.CacheSize == 0 {
				return errors.New("needs a cache.size")
			}
			return setPositiveDuration(&d.CacheTTL, value)
		},
	},
}

// AddDataSource is AddSource for a data source.
func AddDataSource(name string, u *User, fault error) error {
	values := func(d *DataSource) *extension.Values { return &d.Properties }
	if shared := (Spec[DataSource]{Properties: answerProperties}); fault == nil {
		for _, p := range extension.Properties(u.Config, values) {
			if shared.Has(p.Name) {
				fault = fmt.Errorf("every data source has the property %s, so its configuration cannot", p.Name)
			}
		}
	}
	return DataSources.add(name, u, fault, values, answerProperties...)
}

// Placeholders returns how many values a database's query takes. That is not known if it depends on a database
// that only the environment names, or if the query numbers its placeholders.
func (d DataSource) Placeholders(query string) (n int, known bool) {
	dialects := []Dialect{PostgreSQL, MySQL, SQLite}
	if dialect := DialectOf(string(d.Database.URL)); dialect != "" {
		dialects = []Dialect{dialect}
	}
	n, known = dialects[0].Placeholders(query)
	return n, known && !slices.ContainsFunc(dialects[1:], func(dialect Dialect) bool {
		other, known := dialect.Placeholders(query)
		return !known || other != n
	})
}
