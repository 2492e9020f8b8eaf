package rdb

import (
	"slices"

	"github.com/beamcql/beamcql/internal/connector"
)

// DataSource is the configuration of Lookup.
type DataSource struct {
	Settings Settings `json:"database,omitzero"`
}

// Endpoint is for connector.Config. It does not show the URL, which may hold a password.
func (*DataSource) Endpoint() connector.Endpoint { return connector.Endpoint{} }

// DatabaseFile is for connector.Config.
func (c *DataSource) DatabaseFile(dir string) string { return c.Settings.file(dir) }

// CheckLinked is for connector.Config.
func (c *DataSource) CheckLinked() error { return c.Settings.checkLinked() }

// CheckCluster is for connector.Config.
func (c *DataSource) CheckCluster(cluster connector.Cluster) error {
	return c.Settings.checkCluster(cluster)
}

// Placeholders is for connector.Queryable. If only the environment names the database, the number is known if every dialect agrees.
func (c *DataSource) Placeholders(query string) (n int, known bool) {
	dialects := []Dialect{PostgreSQL, MySQL, SQLite}
	if dialect := DialectOf(string(c.Settings.URL)); dialect != "" {
		dialects = []Dialect{dialect}
	}
	n, known = dialects[0].Placeholders(query)
	return n, known && !slices.ContainsFunc(dialects[1:], func(dialect Dialect) bool {
		other, known := dialect.Placeholders(query)
		return !known || other != n
	})
}

// Connect is for connector.Queryable.
func (c *DataSource) Connect(dir, zone string, notice func(string)) (connector.Database, error) {
	pool, err := Open(c.Settings, Reading, dir, zone)
	if err != nil {
		return nil, err
	}
	if notice != nil {
		pool.RetryForever(notice)
	}
	return pool, nil
}
